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

// Undoes widen_for_sums(). Only the rounding of a float may be left out.
static expr *narrow_sum(builder *b, expr *x, wgops_dtype dtype) {
  return expr_cast(b, x, dtype, dtype_is_float(dtype) ? CAST_IMPLIED : 0);
}

static expr *lower_reduction(call *call) {
  builder *b = call->b;
  expr *x = call->in[0];
  expr *listed = call->in[1] && call->in[1]->count ? call->in[1] : NULL;
  uint32_t axes = call_read_axes(call, listed, x->shape.rank).mask;
  if (!listed && call_int(call, "noop_with_empty_axes")) axes = 0;
  // Widening would change the limits that an empty MIN or MAX gives.
  expr *wide = x->count ? widen_for_sums(b, x) : widen(b, x);
  expr *result = statistic_along(b, (statistic)call->variant, wide, axes);
  return keep_or_drop(call, narrow_sum(b, result, x->op.dtype), axes);
}

static expr *lower_pool(call *call) {
  expr *x = widen(call->b, call->in[0]);
  uint32_t axes = axis_span(2, x->shape.rank);
  return narrow_to_input(call, statistic_along(call->b, (statistic)call->variant, x, axes));
}

static expr *lower_place(call *call) {
  expr *x = call->in[0];
  int axis = call_axis(call, call_int(call, "axis"), x->shape.rank);
  if (!x->shape.dims[axis]) return call_invalid(call, "axis %d is empty", axis);
  bool takes_last = call_int(call, "select_last_index");
  expr *place = place_of_best(call->b, (primitive)call->variant, x, axis, takes_last);
  return keep_or_drop(call, expr_cast(call->b, place, WGOPS_I64, 0), 1U << axis);
}

static expr *lower_cum_sum(call *call) {
  builder *b = call->b;
  expr *x = call->in[0];
  int axis = call_axis(call, call_read_int(call, call->in[1]), x->shape.rank);
  int64_t length = x->shape.dims[axis];
  bool is_reversed = call_int(call, "reverse");
  if (is_reversed) x = expr_slice(b, x, axis, length - 1, length, -1);
  x = scan_along(b, widen_for_sums(b, x), axis, call_int(call, "exclusive"));
  x = narrow_sum(b, x, call->in[0]->op.dtype);
  return is_reversed ? expr_slice(b, x, axis, length - 1, length, -1) : x;
}

// clang-format off
#define REDUCTION(name, dtypes, statistic) \
  {name, 1, "data axes?", {dtypes, INDICES}, .lower = lower_reduction, .variant = (statistic), \
   .attrs = "keepdims=1 noop_with_empty_axes=0"}

const op_row reduction_ops[] = {
    REDUCTION("ReduceL1", NUMBERS, L1),
    REDUCTION("ReduceL2", NUMBERS, L2),
    REDUCTION("ReduceLogSum", NUMBERS, LOG_SUM),
    REDUCTION("ReduceLogSumExp", NUMBERS, LOG_SUM_EXP),
    REDUCTION("ReduceMax", NUMBERS | BOOLS, GREATEST),
    REDUCTION("ReduceMean", NUMBERS, MEAN),
    REDUCTION("ReduceMin", NUMBERS | BOOLS, LEAST),
    REDUCTION("ReduceProd", NUMBERS, PRODUCT),
    REDUCTION("ReduceSum", NUMBERS, SUM),
    REDUCTION("ReduceSumSquare", NUMBERS, SUM_SQUARE),
    {"GlobalAveragePool", 1, "x", {FLOATS}, .lower = lower_pool, .variant = MEAN},
    {"GlobalMaxPool", 1, "x", {FLOATS}, .lower = lower_pool, .variant = GREATEST},
    {"ArgMax", 1, "data", {NUMBERS}, .lower = lower_place, .variant = PRIM_MAX,
     .attrs = "axis=0 keepdims=1 select_last_index=0"},
    {"ArgMin", 1, "data", {NUMBERS}, .lower = lower_place, .variant = PRIM_MIN,
     .attrs = "axis=0 keepdims=1 select_last_index=0"},
    {"CumSum", 11, "x axis", {NUMBERS, INDICES}, .lower = lower_cum_sum,
     .attrs = "exclusive=0 reverse=0"},
    {0},
};
// clang-format on
