// Operators that combine the elements along axes.
#include "ops/statistics.h"

// Drops the reduced axes unless the node keeps them.
static expr *keep_or_drop(call *call, expr *x, uint32_t axes) {
  if (call_int(call, "keepdims")) return x;
  wgops_shape shape = {0};
  for (int axis = 0; axis < x->shape.rank; axis++) {
    if (!(axes >> axis & 1)) shape_append(&shape, x->shape.dims[axis]);
  }
  return expr_reshape(call->b, x, &shape);
}

// ---- Reduce* ----------------------------------------------------------------------------------

typedef expr *reduction(builder *b, expr *x, uint32_t axes);

static expr *lower_reduction(call *call, reduction *reduce) {
  builder *b = call->b;
  expr *x = call->in[0];
  expr *listed = call->in[1] && call->in[1]->count ? call->in[1] : NULL;
  uint32_t axes = call_read_axes(call, listed, x->shape.rank).mask;
  if (!listed && call_int(call, "noop_with_empty_axes")) axes = 0;
  // Widening would change the limits that an empty MIN or MAX gives.
  expr *result = reduce(b, x->count ? widen_for_sums(b, x) : widen(b, x), axes);
  result = expr_cast(b, result, x->op.dtype, dtype_is_float(x->op.dtype) ? CAST_IMPLIED : 0);
  return keep_or_drop(call, result, axes);
}

static expr *as_float(builder *b, expr *x) {
  return expr_cast(b, x, wgops_dtype_bits(x->op.dtype) == 64 ? WGOPS_F64 : WGOPS_F32, 0);
}

static expr *max_along(builder *b, expr *x, uint32_t axes) {
  return reduce_along(b, PRIM_MAX, x, axes);
}

static expr *min_along(builder *b, expr *x, uint32_t axes) {
  return reduce_along(b, PRIM_MIN, x, axes);
}

static expr *product_along(builder *b, expr *x, uint32_t axes) {
  return reduce_along(b, PRIM_MUL, x, axes);
}

static expr *sum_square_along(builder *b, expr *x, uint32_t axes) {
  return sum_along(b, EXPR(b, MUL, x, x), axes);
}

static expr *l1_along(builder *b, expr *x, uint32_t axes) {
  return sum_along(b, EXPR(b, ABS, x), axes);
}

static expr *l2_along(builder *b, expr *x, uint32_t axes) {
  return EXPR(b, SQRT, sum_square_along(b, as_float(b, x), axes));
}

static expr *log_sum_along(builder *b, expr *x, uint32_t axes) {
  return EXPR(b, LOG, sum_along(b, as_float(b, x), axes));
}

static expr *log_sum_exp_along(builder *b, expr *x, uint32_t axes) {
  exponentials rows = exponentials_along(b, as_float(b, x), axes, true);
  return EXPR(b, ADD, EXPR(b, LOG, rows.sum), rows.shift);
}

static expr *lower_l1(call *call) { return lower_reduction(call, l1_along); }
static expr *lower_l2(call *call) { return lower_reduction(call, l2_along); }
static expr *lower_log_sum(call *call) { return lower_reduction(call, log_sum_along); }
static expr *lower_log_sum_exp(call *call) { return lower_reduction(call, log_sum_exp_along); }
static expr *lower_max(call *call) { return lower_reduction(call, max_along); }
static expr *lower_mean(call *call) { return lower_reduction(call, mean_along); }
static expr *lower_min(call *call) { return lower_reduction(call, min_along); }
static expr *lower_product(call *call) { return lower_reduction(call, product_along); }
static expr *lower_sum(call *call) { return lower_reduction(call, sum_along); }
static expr *lower_sum_square(call *call) { return lower_reduction(call, sum_square_along); }

// ---- Others -----------------------------------------------------------------------------------

static expr *lower_pool(call *call, reduction *reduce) {
  expr *x = call->in[0];
  expr *pooled = reduce(call->b, widen(call->b, x), axis_span(2, x->shape.rank));
  return narrow(call->b, pooled, x->op.dtype);
}

static expr *lower_average_pool(call *call) { return lower_pool(call, mean_along); }
static expr *lower_max_pool(call *call) { return lower_pool(call, max_along); }

static expr *lower_place(call *call, primitive prim) {
  expr *x = call->in[0];
  int axis = call_axis(call, call_int(call, "axis"), x->shape.rank);
  if (!x->shape.dims[axis]) return call_invalid(call, "axis %d is empty", axis);
  expr *place = place_of_best(call->b, prim, x, axis, call_int(call, "select_last_index"));
  return keep_or_drop(call, expr_cast(call->b, place, WGOPS_I64, 0), 1U << axis);
}

static expr *lower_arg_max(call *call) { return lower_place(call, PRIM_MAX); }
static expr *lower_arg_min(call *call) { return lower_place(call, PRIM_MIN); }

static expr *lower_cum_sum(call *call) {
  builder *b = call->b;
  expr *x = call->in[0];
  int axis = call_axis(call, call_read_int(call, call->in[1]), x->shape.rank);
  int64_t length = x->shape.dims[axis];
  bool is_reversed = call_int(call, "reverse");
  if (is_reversed) x = slice_axis(b, x, axis, length - 1, length, -1);
  x = scan_along(b, widen_for_sums(b, x), axis, call_int(call, "exclusive"));
  wgops_dtype dtype = call->in[0]->op.dtype;
  x = expr_cast(b, x, dtype, dtype_is_float(dtype) ? CAST_IMPLIED : 0);
  return is_reversed ? slice_axis(b, x, axis, length - 1, length, -1) : x;
}

// clang-format off
#define REDUCTION(name, dtypes, function) \
  {name, 1, "data axes?", {dtypes, INDICES}, .lower = (function), \
   .attrs = "keepdims=1 noop_with_empty_axes=0"}

const op_row reduction_ops[] = {
    REDUCTION("ReduceL1", NUMBERS, lower_l1),
    REDUCTION("ReduceL2", NUMBERS, lower_l2),
    REDUCTION("ReduceLogSum", NUMBERS, lower_log_sum),
    REDUCTION("ReduceLogSumExp", NUMBERS, lower_log_sum_exp),
    REDUCTION("ReduceMax", NUMBERS | BOOLS, lower_max),
    REDUCTION("ReduceMean", NUMBERS, lower_mean),
    REDUCTION("ReduceMin", NUMBERS | BOOLS, lower_min),
    REDUCTION("ReduceProd", NUMBERS, lower_product),
    REDUCTION("ReduceSum", NUMBERS, lower_sum),
    REDUCTION("ReduceSumSquare", NUMBERS, lower_sum_square),
    {"GlobalAveragePool", 1, "x", {FLOATS}, .lower = lower_average_pool},
    {"GlobalMaxPool", 1, "x", {FLOATS}, .lower = lower_max_pool},
    {"ArgMax", 1, "data", {NUMBERS}, .lower = lower_arg_max,
     .attrs = "axis=0 keepdims=1 select_last_index=0"},
    {"ArgMin", 1, "data", {NUMBERS}, .lower = lower_arg_min,
     .attrs = "axis=0 keepdims=1 select_last_index=0"},
    {"CumSum", 11, "x axis", {NUMBERS, INDICES}, .lower = lower_cum_sum,
     .attrs = "exclusive=0 reverse=0"},
    {0},
};
// clang-format on
