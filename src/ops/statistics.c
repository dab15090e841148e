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

static expr *shift_for(builder *b, expr *x, uint32_t axes, bool shifts_finitely) {
  expr *max = reduce_along(b, PRIM_MAX, x, axes);
  return shifts_finitely ? nearest_finite(b, max) : max;
}

exponentials exponentials_along(builder *b, expr *x, uint32_t axes, bool shifts_finitely) {
  chunks chunks = chunks_along(b, x, axes);
  if (!chunks.x) {
    exponentials rows = shifted_by(b, x, shift_for(b, x, axes, shifts_finitely));
    rows.sum = sum_along(b, rows.each, axes);
    return rows;
  }
  expr *maxima = reduce_chunks(b, PRIM_MAX, chunks);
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

static moments whole_moments(builder *b, expr *x, uint32_t axes, expr *own_variance) {
  expr *mean = mean_along(b, x, axes);
  expr *centred = EXPR(b, SUB, x, mean);
  expr *squares = EXPR(b, MUL, centred, centred);
  if (own_variance) squares = EXPR(b, ADD, squares, own_variance);
  return (moments){mean, centred, mean_along(b, squares, axes)};
}

moments moments_along(builder *b, expr *x, uint32_t axes) {
  chunks chunks = chunks_along(b, x, axes);
  // Only chunks of equal weight merge so simply.
  if (!chunks.x || chunks.overlap) return whole_moments(b, x, axes, NULL);
  moments parts = whole_moments(b, chunks.x, WITHIN_CHUNKS, NULL);
  moments merged = whole_moments(b, parts.mean, ACROSS_CHUNKS, parts.variance);
  wgops_shape shape = reduced_shape(x->shape, axes);
  expr *mean = expr_reshape(b, merged.mean, &shape);
  return (moments){mean, EXPR(b, SUB, x, mean), expr_reshape(b, merged.variance, &shape)};
}
