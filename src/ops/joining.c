// Operators that lay tensors side by side.
#include "ops/call.h"

// A balanced tree, so that finding an element's part takes few comparisons.
static expr *join_all(builder *b, expr *const *parts, int count, int axis) {
  if (count == 1) return parts[0];
  expr *first = join_all(b, parts, count / 2, axis);
  return expr_join(b, first, join_all(b, parts + count / 2, count - count / 2, axis), axis);
}

static expr *lower_concat(call *call) {
  const expr *first = call->in[0];
  int axis = call_axis(call, call_int(call, "axis"), first->shape.rank);
  for (int i = 1; i < call->node->inputs.count; i++) {
    wgops_shape shape = call->in[i]->shape;
    shape.dims[axis] = first->shape.dims[axis];
    if (shape_equal(&shape, &first->shape)) continue;
    return call_invalid(call, "cannot join %s and %s along axis %d", SHAPE_TEXT(first),
                        SHAPE_TEXT(call->in[i]), axis);
  }
  return join_all(call->b, call->in, call->node->inputs.count, axis);
}

typedef enum pad_mode { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_WRAP } pad_mode;

static expr *pad_with_value(builder *b, expr *x, int axis, int64_t before, int64_t after,
                            expr *value) {
  wgops_shape margin = x->shape;
  margin.dims[axis] = before;
  x = expr_join(b, expr_broadcast(b, value, &margin), x, axis);
  margin.dims[axis] = after;
  return expr_join(b, x, expr_broadcast(b, value, &margin), axis);
}

static expr *pad_from_itself(builder *b, expr *x, int axis, int64_t before, int64_t after,
                             pad_mode mode) {
  int64_t length = x->shape.dims[axis];
  if (!length)
    return builder_fail(b, WGOPS_INVALID, "axis %d is empty, with nothing to repeat", axis);
  wgops_dtype dtype = index_dtype(before + 2 * length + after);
  expr *last = expr_number(b, dtype, (double)(length - 1));
  expr *at = expr_index(b, dtype, &WGOPS_SHAPE(before + length + after));
  at = EXPR(b, SUB, at, expr_number(b, dtype, (double)before));
  if (mode == PAD_EDGE || length == 1) {
    at = EXPR(b, MIN, EXPR(b, MAX, at, expr_number(b, dtype, 0)), last);
  } else {
    expr *period = expr_number(b, dtype, (double)(mode == PAD_WRAP ? length : 2 * (length - 1)));
    if (max64(before, after) >= length) at = EXPR(b, REM, at, period);
    if (mode == PAD_WRAP)
      at = EXPR(b, SELECT, EXPR(b, LESS, last, at), EXPR(b, SUB, at, period), at);
    if (mode == PAD_REFLECT)
      at = EXPR(b, SUB, last, EXPR(b, ABS, EXPR(b, SUB, last, EXPR(b, ABS, at))));
  }
  return take_known(b, x, axis, at);
}

static expr *pad_value(call *call) {
  wgops_dtype dtype = call->in[0]->op.dtype;
  expr *value = call->in[2] && call->in[2]->count ? call->in[2] : call_constant(call, "value");
  if (!value) return expr_bits(call->b, dtype, 0);
  return expr_cast(call->b, expr_reshape(call->b, value, &scalar_shape), dtype, 0);
}

static expr *lower_pad(call *call) {
  builder *b = call->b;
  expr *x = call->in[0];
  pad_mode mode = (pad_mode)call_choice(call, "mode", "constant edge reflect wrap");
  int_list pads = call_read_ints(call, call->in[1]);
  axis_list axes = call_read_axes(call, call->in[3], x->shape.rank);
  if (pads.count != 2 * axes.count) {
    return call_invalid(call, "%d axes take %d pads, not %d", axes.count, 2 * axes.count,
                        pads.count);
  }
  for (int i = 0; i < axes.count; i++) {
    int axis = axes.items[i];
    int64_t before = clamp64(pads.items[i], -2 * MAX_ELEMENTS, 2 * MAX_ELEMENTS);
    int64_t after = clamp64(pads.items[axes.count + i], -2 * MAX_ELEMENTS, 2 * MAX_ELEMENTS);
    int64_t kept = x->shape.dims[axis] + min64(before, 0) + min64(after, 0);
    if (kept < 0) return call_invalid(call, "the pads remove more than axis %d holds", axis);
    x = expr_slice(b, x, axis, -min64(before, 0), kept, 1);
    before = max64(before, 0);
    after = max64(after, 0);
    if (!before && !after) continue;
    x = mode == PAD_CONSTANT ? pad_with_value(b, x, axis, before, after, pad_value(call))
                             : pad_from_itself(b, x, axis, before, after, mode);
  }
  return x;
}

// clang-format off
const op_row joining_ops[] = {
    {"Concat", 4, "inputs...", {ANY}, .lower = lower_concat, .attrs = "axis"},
    {"Pad", 2, "data pads constant_value? axes?", {ANY, INDICES, ANY, INDICES}, .lower = lower_pad,
     .attrs = "mode=constant value?"},
    {0},
};
// clang-format on
