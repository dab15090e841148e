#include "ops/along.h"

// A "group" is the rows that one workgroup takes: a single row, or some columns side by side.
enum {
  COLUMNS_PER_GROUP = 32,
  ENOUGH_GROUPS = 128,
  MOST_GROUPS = 512,  // That cutting aims for.
  // These count the elements that one workgroup gets through in the time that cutting would add:
  // with one light pass over them, and with more work than that.
  WORTH_CUTTING_LIGHT = 65536,
  WORTH_CUTTING = 24576,
  SMALLEST_CHUNK = 1024,
  LARGEST_CACHED_ROW = 1 << 18,
  CHUNK_ALIGNMENT = 16,
};

expr *widen_for_sums(builder *b, expr *x) {
  if (wgops_dtype_bits(x->op.dtype) >= 32) return x;
  return expr_cast(b, x, dtype_is_float(x->op.dtype) ? WGOPS_F32 : WGOPS_I32, 0);
}

expr *index_along(builder *b, wgops_dtype dtype, const wgops_shape *shape, int axis) {
  wgops_shape line = WGOPS_SHAPE(shape->dims[axis]);
  for (int later = axis + 1; later < shape->rank; later++) shape_append(&line, 1);
  return expr_index(b, dtype, &line);
}

// ---- Rows and their chunks --------------------------------------------------------------------

// A tensor as three axes, of which the middle one is worked along.
typedef struct block {
  int64_t outer, length, inner;
} block;

static block block_of(const wgops_shape *shape, int first, int end) {
  return (block){shape_product(shape, 0, first), shape_product(shape, first, end),
                 shape_product(shape, end, shape->rank)};
}

// How far apart chunks start, chosen to leave the least over; or 0 to keep rows whole.
static int64_t chunk_stride(block block, int64_t worth_cutting) {
  int64_t columns = min64(block.inner, COLUMNS_PER_GROUP);
  int64_t groups = block.outer * ceil_div(block.inner, COLUMNS_PER_GROUP);
  if (!groups || groups >= ENOUGH_GROUPS) return 0;
  int64_t spared = block.length * columns / ENOUGH_GROUPS * (ENOUGH_GROUPS - groups);
  bool has_vectors =
      block.length * block.inner % 4 == 0;  // Without them a workgroup is half as fast.
  if (spared <= worth_cutting / (has_vectors ? 1 : 2)) return 0;
  int64_t least = max64(SMALLEST_CHUNK / columns, block.length / (MOST_GROUPS / groups));
  int64_t best = least = round_up(least, CHUNK_ALIGNMENT);
  int64_t most = least + min64(least, SMALLEST_CHUNK);
  for (int64_t stride = least; stride < most; stride += CHUNK_ALIGNMENT) {
    if (block.length % stride < block.length % best) best = stride;
  }
  return best;
}

static chunks cut(builder *b, expr *x, block block, int64_t stride, int64_t overlap) {
  wgops_shape shape =
      WGOPS_SHAPE(block.outer, block.length / stride, stride + overlap, block.inner);
  layout starts = layout_of(&shape);
  starts.strides[0] = block.length * block.inner;
  starts.strides[1] = stride * block.inner;
  return (chunks){expr_view(b, x, &shape, &starts), overlap};
}

wgops_shape reduced_shape(wgops_shape shape, uint32_t axes) {
  for (int axis = 0; axis < shape.rank; axis++) {
    if (axes >> axis & 1) shape.dims[axis] = 1;
  }
  return shape;
}

// The last run of axes that are reduced, or are 1 anyway.
typedef struct run {
  int first, end;
  block all;  // The tensor with every reduced axis brought into that run.
  bool is_all;
} run;

static run last_run(const expr *x, uint32_t axes) {
  wgops_shape shape = reduced_shape(x->shape, axes);
  int end = shape.rank;
  while (end && shape.dims[end - 1] == x->shape.dims[end - 1]) end--;
  int first = end;
  while (first && shape.dims[first - 1] == 1) first--;
  block all = block_of(&shape, end, end);
  all.length = x->count / max64(shape_count(&shape), 1);
  return (run){first, end, all, shape_product(&x->shape, first, end) == all.length};
}

static int64_t reduction_stride(const builder *b, block block, int64_t worth_cutting) {
  bool is_cached = b->caches_rows && block.length * block.inner <= LARGEST_CACHED_ROW;
  return is_cached ? 0 : chunk_stride(block, worth_cutting);
}

static chunks cut_run(builder *b, expr *x, run run, int64_t stride) {
  return stride && run.is_all ? cut(b, x, run.all, stride, run.all.length % stride) : (chunks){0};
}

chunks chunks_along(builder *b, expr *x, uint32_t axes) {
  run run = last_run(x, axes);
  return cut_run(b, x, run, reduction_stride(b, run.all, WORTH_CUTTING));
}

uint32_t first_stage_axes(const builder *b, const expr *x, uint32_t axes) {
  run run = last_run(x, axes);
  return !run.is_all && reduction_stride(b, run.all, WORTH_CUTTING)
             ? axes & axis_span(run.first, run.end)
             : axes;
}

// ---- Reductions -------------------------------------------------------------------------------

static expr *reduce_whole(builder *b, primitive prim, expr *x, block block,
                          const wgops_shape *shape) {
  rows rows = {x, {2, 0, {block.outer, block.inner}, {block.length * block.inner, 1}}, block.inner};
  return expr_reduce(b, prim, &rows, block.length, shape);
}

// How many places each chunk shares with the one before.
static expr *shared_places(builder *b, chunks chunks) {
  wgops_dtype dtype = index_dtype(chunks.x->shape.dims[2]);
  if (!chunks.overlap) return expr_number(b, dtype, 0);
  expr *is_later =
      EXPR(b, MIN, index_along(b, dtype, &chunks.x->shape, 1), expr_number(b, dtype, 1));
  return EXPR(b, MUL, is_later, expr_number(b, dtype, (double)chunks.overlap));
}

expr *chunk_lengths(builder *b, chunks chunks) {
  expr *shared = shared_places(b, chunks);
  expr *whole = expr_number(b, shared->op.dtype, (double)chunks.x->shape.dims[2]);
  return expr_cast(b, EXPR(b, SUB, whole, shared), chunks.x->op.dtype, 0);
}

expr *reduce_chunks(builder *b, primitive prim, chunks chunks) {
  expr *x = chunks.x;
  if (chunks.overlap && prim != PRIM_MIN && prim != PRIM_MAX) {
    expr *shared = shared_places(b, chunks);
    expr *is_shared = EXPR(b, LESS, index_along(b, shared->op.dtype, &x->shape, 2), shared);
    x = EXPR(b, SELECT, is_shared, expr_neutral(b, prim, x->op.dtype), x);
  }
  wgops_shape shape = reduced_shape(x->shape, WITHIN_CHUNKS);
  return b->status == WGOPS_OK ? reduce_whole(b, prim, x, block_of(&x->shape, 2, 3), &shape) : x;
}

// Moves the axes to just before axis `end`, which follows them all.
static expr *bring_together(builder *b, expr *x, uint32_t axes, int end) {
  layout dense = layout_of(&x->shape), moved = dense;
  int placed = 0;
  for (uint32_t wanted = 0; wanted <= 1; wanted++) {
    for (int axis = 0; axis < end; axis++) {
      if ((axes >> axis & 1) != wanted) continue;
      moved.extents[placed] = dense.extents[axis];
      moved.strides[placed++] = dense.strides[axis];
    }
  }
  return expr_view(b, x, &WGOPS_SHAPE(x->count), &moved);
}

expr *reduce_along(builder *b, primitive prim, expr *x, uint32_t axes) {
  wgops_shape shape = reduced_shape(x->shape, axes);
  if (!builder_accepts(b, &shape) || shape_equal(&shape, &x->shape)) return x;
  if (!x->count) return expr_broadcast(b, expr_neutral(b, prim, x->op.dtype), &shape);
  run run = last_run(x, axes);
  int64_t stride = reduction_stride(
      b, run.all, wgops_dtype_bits(x->op.dtype) > 32 ? WORTH_CUTTING : WORTH_CUTTING_LIGHT);
  chunks chunks = cut_run(b, x, run, stride);
  if (chunks.x) {
    return expr_reshape(b, reduce_along(b, prim, reduce_chunks(b, prim, chunks), ACROSS_CHUNKS),
                        &shape);
  }
  if (stride) {
    return reduce_along(b, prim, reduce_along(b, prim, x, axis_span(run.first, run.end)), axes);
  }
  return reduce_whole(b, prim, run.is_all ? x : bring_together(b, x, axes, run.end), run.all,
                      &shape);
}

expr *sum_along(builder *b, expr *x, uint32_t axes) { return reduce_along(b, PRIM_ADD, x, axes); }

expr *mean_along(builder *b, expr *x, uint32_t axes) {
  expr *sum = sum_along(b, x, axes);
  int64_t length = x->count / max64(sum->count, 1);
  return EXPR(b, DIV, sum, expr_number(b, sum->op.dtype, (double)length));
}

// ---- The place of the best --------------------------------------------------------------------

static expr *word(builder *b, uint32_t bits) { return expr_bits(b, WGOPS_U32, bits); }

// A uint32 that is greater the better an element of 32 bits is.
static expr *merit_of(builder *b, primitive prim, expr *x) {
  expr *bits = expr_bitcast(b, x, WGOPS_U32);
  expr *sign = word(b, 1U << 31);
  if (x->op.dtype != WGOPS_F32) {
    if (x->op.dtype == WGOPS_I32) bits = EXPR(b, XOR, bits, sign);
    return prim == PRIM_MAX ? bits : EXPR(b, NOT, bits);
  }
  expr *magnitude = EXPR(b, AND, bits, word(b, INT32_MAX));
  expr *is_good = prim == PRIM_MAX ? EXPR(b, LESS, bits, sign) : EXPR(b, LESS_EQUAL, sign, bits);
  expr *merit =
      EXPR(b, SELECT, is_good, EXPR(b, ADD, sign, magnitude), EXPR(b, SUB, sign, magnitude));
  expr *infinity = word(b, 0x7F800000);
  return EXPR(b, SELECT, EXPR(b, LESS, infinity, magnitude), word(b, UINT32_MAX), merit);
}

// Keys with the merit in the high word and the place in the low cost more, but take one pass.
static expr *place_by_key(builder *b, expr *merit, int axis, bool takes_last) {
  expr *flip = word(b, takes_last ? 0 : UINT32_MAX);
  expr *place = expr_bitcast(b, index_along(b, WGOPS_I32, &merit->shape, axis), WGOPS_U32);
  expr *low = expr_cast(b, EXPR(b, XOR, place, flip), WGOPS_U64, 0);
  expr *high = expr_cast(b, merit, WGOPS_U64, 0);
  expr *key = EXPR(b, OR, EXPR(b, SHIFT_LEFT, high, expr_number(b, WGOPS_U64, 32)), low);
  expr *best = expr_cast(b, reduce_along(b, PRIM_MAX, key, 1U << axis), WGOPS_U32, 0);
  return expr_bitcast(b, EXPR(b, XOR, best, flip), WGOPS_I32);
}

expr *place_of_best(builder *b, primitive prim, expr *x, int axis, bool takes_last) {
  x = widen_for_sums(b, x);
  wgops_dtype dtype = index_dtype(x->shape.dims[axis]);
  if (!b->caches_rows && wgops_dtype_bits(x->op.dtype) == 32) {
    x = merit_of(b, prim, x);
    prim = PRIM_MAX;
    bool is_cut = chunk_stride(block_of(&x->shape, axis, axis + 1), WORTH_CUTTING);
    if (is_cut && dtype == WGOPS_I32) return place_by_key(b, x, axis, takes_last);
  }
  expr *is_best = EXPR(b, EQUAL, x, reduce_along(b, prim, x, 1U << axis));
  primitive pick = takes_last ? PRIM_MAX : PRIM_MIN;
  expr *place = index_along(b, dtype, &x->shape, axis), *otherwise = expr_neutral(b, pick, dtype);
  if (dtype_is_float(x->op.dtype))
    otherwise = EXPR(b, SELECT, EXPR(b, EQUAL, x, x), otherwise, place);
  place = EXPR(b, SELECT, is_best, place, otherwise);
  return reduce_along(b, pick, place, 1U << axis);
}

// ---- Running sums -----------------------------------------------------------------------------

// Each element moves one place on, and a zero comes in.
static expr *delayed(builder *b, expr *x, int axis) {
  wgops_shape edge = reduced_shape(x->shape, 1U << axis);
  expr *rest = expr_slice(b, x, axis, 0, x->shape.dims[axis] - 1, 1);
  return expr_join(b, expr_constant(b, x->op.dtype, &edge, 0), rest, axis);
}

// Each chunk's own running sums, plus the totals of those before it; then likewise what is left.
static expr *scan_in_chunks(builder *b, expr *x, block block, int64_t stride) {
  int64_t left = block.length % stride, whole = block.length - left;
  chunks chunks = cut(b, x, block, stride, 0);
  expr *totals = reduce_chunks(b, PRIM_ADD, chunks);
  expr *sums = EXPR(b, ADD, expr_scan(b, chunks.x, 2), expr_scan(b, delayed(b, totals, 1), 1));
  sums = expr_reshape(b, sums, &WGOPS_SHAPE(block.outer, whole, block.inner));
  if (!left) return sums;
  x = expr_reshape(b, x, &WGOPS_SHAPE(block.outer, block.length, block.inner));
  expr *rest = expr_scan(b, expr_slice(b, x, 1, whole, left, 1), 1);
  return expr_join(b, sums, EXPR(b, ADD, rest, expr_slice(b, sums, 1, whole - 1, 1, 1)), 1);
}

// What is left over costs a scan two more kernels, so any fair divisor is a better stride.
static int64_t divisor_near(int64_t length, int64_t stride) {
  for (int64_t count = length / stride; count < 4 * length / stride; count++) {
    if (length % count == 0) return length / count;
  }
  return stride;
}

expr *scan_along(builder *b, expr *x, int axis, bool is_exclusive) {
  if (b->status != WGOPS_OK || !x->count) return x;
  if (is_exclusive) x = delayed(b, x, axis);
  block block = block_of(&x->shape, axis, axis + 1);
  int64_t stride = chunk_stride(block, WORTH_CUTTING);
  if (!stride) return expr_scan(b, x, axis);
  return expr_reshape(b, scan_in_chunks(b, x, block, divisor_near(block.length, stride)),
                      &x->shape);
}
