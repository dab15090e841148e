#include "ops/statistics.h"

#include <float.h>

static expr *nearest_finite(builder *b, expr *x) {
  double largest = x->op.dtype == WGOPS_F64 ? DBL_MAX : FLT_MAX;
  x = EXPR(b, MIN, x, expr_number(b, x->op.dtype, largest));
  return EXPR(b, MAX, x, expr_number(b, x->op.dtype, -largest));
}

static exponentials shifted_by(builder *b, expr *x, expr *shift) {
  expr *shifted = EXPR(b, SUB, x, shift);
  // Rounding that difference has already cost about as much as a rough EXP does.
  return (exponentials){shift, shifted, apply_roughly(b, PRIM_EXP, (expr *[MAX_ARGS]){shifted}),
                        NULL};
}

// A NaN in the row reaches the result by way of the sum, so its maximum need not keep one.
static expr *rough_max(expr *max, const expr *of) {
  if (max != of && max->op.prim == PRIM_REDUCE && max->op.dtype == WGOPS_F32) max->op.mode = ROUGH;
  return max;
}

static expr *shift_for(builder *b, expr *x, uint32_t axes, bool shifts_finitely) {
  expr *max = rough_max(reduce_along(b, PRIM_MAX, x, axes), x);
  return shifts_finitely ? nearest_finite(b, max) : max;
}

exponentials exponentials_along(builder *b, expr *x, uint32_t axes, bool shifts_finitely) {
  chunks chunks = chunks_along(b, x, axes);
  if (!chunks.x) {
    exponentials rows = shifted_by(b, x, shift_for(b, x, axes, shifts_finitely));
    rows.sum = sum_along(b, rows.each, axes);
    return rows;
  }
  expr *maxima = rough_max(reduce_chunks(b, PRIM_MAX, chunks), x);
  // A mask can leave a whole chunk at minus infinity, which must count as nothing.
  chunks.x = shifted_by(b, chunks.x, nearest_finite(b, maxima)).each;
  expr *sums = reduce_chunks(b, PRIM_ADD, chunks);
  expr *shift = shift_for(b, maxima, ACROSS_CHUNKS, shifts_finitely);
  exponentials weights = shifted_by(b, nearest_finite(b, maxima), shift);
  expr *sum = sum_along(b, EXPR(b, MUL, sums, weights.each), ACROSS_CHUNKS);
  wgops_shape shape = reduced_shape(x->shape, axes);
  exponentials rows = shifted_by(b, x, expr_reshape(b, shift, &shape));
  rows.sum = expr_reshape(b, sum, &shape);
  return rows;
}

static expr *squared_distance(builder *b, expr *x, expr *mean) {
  expr *centred = EXPR(b, SUB, x, mean);
  return EXPR(b, MUL, centred, centred);
}

// Each chunk's variance is about its own mean, so one kernel reads the rows.
static moments moments_of_chunks(builder *b, chunks chunks, int64_t length) {
  expr *lengths = chunk_lengths(b, chunks);
  expr *sums = reduce_chunks(b, PRIM_ADD, chunks);
  chunks.x = squared_distance(b, chunks.x, EXPR(b, DIV, sums, lengths));
  expr *squares = reduce_chunks(b, PRIM_ADD, chunks);
  expr *count = expr_number(b, sums->op.dtype, (double)length);
  expr *mean = EXPR(b, DIV, sum_along(b, sums, ACROSS_CHUNKS), count);
  expr *between = squared_distance(b, EXPR(b, DIV, sums, chunk_lengths(b, chunks)), mean);
  squares = EXPR(b, ADD, squares, EXPR(b, MUL, between, chunk_lengths(b, chunks)));
  return (moments){.mean = mean,
                   .variance = EXPR(b, DIV, sum_along(b, squares, ACROSS_CHUNKS), count)};
}

moments moments_along(builder *b, expr *x, uint32_t axes) {
  uint32_t first = first_stage_axes(b, x, axes);
  chunks chunks = chunks_along(b, x, axes);
  moments all = {0};
  if (chunks.x) {
    wgops_shape shape = reduced_shape(x->shape, axes);
    all = moments_of_chunks(b, chunks, x->count / shape_count(&shape));
    all.mean = expr_reshape(b, all.mean, &shape);
    all.variance = expr_reshape(b, all.variance, &shape);
  } else if (first != axes) {
    moments parts = moments_along(b, x, first);
    all.mean = mean_along(b, parts.mean, axes);
    expr *between = squared_distance(b, parts.mean, all.mean);
    all.variance = mean_along(b, EXPR(b, ADD, parts.variance, between), axes);
  } else {
    all.mean = mean_along(b, x, axes);
    all.variance = mean_along(b, squared_distance(b, x, all.mean), axes);
  }
  // A difference of its own, since a shared one could be stored between kernels.
  all.centred = EXPR(b, SUB, x, all.mean);
  return all;
}

static expr *as_float(builder *b, expr *x) {
  return expr_cast(b, x, wgops_dtype_bits(x->op.dtype) == 64 ? WGOPS_F64 : WGOPS_F32, 0);
}

expr *statistic_along(builder *b, statistic statistic, expr *x, uint32_t axes) {
  switch (statistic) {
    case MEAN: return mean_along(b, x, axes);
    case PRODUCT: return reduce_along(b, PRIM_MUL, x, axes);
    case LEAST: return reduce_along(b, PRIM_MIN, x, axes);
    case GREATEST: return reduce_along(b, PRIM_MAX, x, axes);
    case SUM_SQUARE: return sum_along(b, EXPR(b, MUL, x, x), axes);
    case L1: return sum_along(b, EXPR(b, ABS, x), axes);
    case L2: return EXPR(b, SQRT, statistic_along(b, SUM_SQUARE, as_float(b, x), axes));
    case LOG_SUM: return EXPR(b, LOG, sum_along(b, as_float(b, x), axes));
    case LOG_SUM_EXP: {
      exponentials rows = exponentials_along(b, as_float(b, x), axes, true);
      return EXPR(b, ADD, EXPR(b, LOG, rows.sum), rows.shift);
    }
    default: return sum_along(b, x, axes);
  }
}
