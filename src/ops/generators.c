// Operators that make values from shapes, attributes and each element's own place.
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "ops/call.h"

// ONNX's attributes hold float32.
static expr *value_of(call *call, const char *attr) {
  expr *value = call_constant(call, attr);
  bool is_tensor = node_attr(call->node, attr)->type == WGOPS_ATTR_TENSOR;
  bool is_float = value->op.dtype == WGOPS_F64 || strstr(attr, "float");
  return is_float && !is_tensor ? expr_cast(call->b, value, WGOPS_F32, 0) : value;
}

static expr *lower_constant(call *call) {
  if (call->node->attrs.count != 1) return call_invalid(call, "it takes exactly one attribute");
  return value_of(call, call->node->attrs.items[0].name);
}

static expr *lower_constant_of_shape(call *call) {
  builder *b = call->b;
  wgops_shape shape = call_read_shape(call, call->in[0]);
  expr *value = call_has(call, "value") ? value_of(call, "value") : expr_number(b, WGOPS_F32, 0);
  return expr_broadcast(b, expr_reshape(b, value, &scalar_shape), &shape);
}

static expr *lower_shape(call *call) {
  const wgops_shape *shape = &call->in[0]->shape;
  int64_t start = call_int(call, "start");
  int64_t end = call_has(call, "end") ? call_int(call, "end") : shape->rank;
  start = clamp64(start < 0 ? start + shape->rank : start, 0, shape->rank);
  end = clamp64(end < 0 ? end + shape->rank : end, start, shape->rank);
  return expr_data(call->b, WGOPS_I64, &WGOPS_SHAPE(end - start), shape->dims + start);
}

static expr *lower_size(call *call) {
  return expr_bits(call->b, WGOPS_I64, (uint64_t)call->in[0]->count);
}

// start + i * delta, for i below `count`.
static expr *progression(builder *b, expr *start, expr *delta, double count) {
  int64_t length = count > 0 ? (int64_t)fmin(count, 2 * (double)MAX_ELEMENTS) : 0;
  expr *index =
      expr_cast(b, expr_index(b, index_dtype(length), &WGOPS_SHAPE(length)), start->op.dtype, 0);
  return EXPR(b, ADD, start, EXPR(b, MUL, index, delta));
}

static expr *integer_range(call *call) {
  builder *b = call->b;
  int64_t start = call_read_int(call, call->in[0]);
  int64_t limit = call_read_int(call, call->in[1]);
  int64_t delta = call_read_int(call, call->in[2]);
  if (!delta) return call_invalid(call, "delta is zero");
  __int128 count = ((__int128)limit - start + delta - (delta > 0 ? 1 : -1)) / delta;
  bool is_short = min64(start, limit) >= INT32_MIN && max64(start, limit) <= INT32_MAX;
  wgops_dtype dtype = is_short ? WGOPS_I32 : WGOPS_I64;
  expr *first = expr_cast(b, expr_bits(b, WGOPS_I64, (uint64_t)start), dtype, 0);
  expr *step = expr_cast(b, expr_bits(b, WGOPS_I64, (uint64_t)delta), dtype, 0);
  return progression(b, first, step, (double)count);
}

static expr *float_range(call *call) {
  builder *b = call->b;
  wgops_dtype dtype = call->in[0]->op.dtype;
  double values[3] = {0};
  for (int i = 0; i < COUNT_OF(values); i++) {
    const void *data = expr_read(b, expr_reshape(b, call->in[i], &scalar_shape));
    if (data) values[i] = wgops_element_to_double(dtype, wgops_element_load(dtype, data, 0));
  }
  double count = ceil((values[1] - values[0]) / values[2]);
  if (!isfinite(count)) return call_invalid(call, "delta is zero, or the ends are not finite");
  return progression(b, widen(b, expr_number(b, dtype, values[0])),
                     widen(b, expr_number(b, dtype, values[2])), count);
}

static expr *lower_range(call *call) {
  wgops_dtype dtype = call->in[0]->op.dtype;
  if (dtype_is_float(dtype)) return narrow(call->b, float_range(call), dtype);
  return expr_cast(call->b, integer_range(call), dtype, 0);
}

// For each row of the matrices in `x`, the column where diagonal `k` crosses it.
static expr *diagonal_columns(call *call, const expr *x, int64_t k) {
  builder *b = call->b;
  if (x->shape.rank < 2) return call_invalid(call, "shape %s holds no matrix", SHAPE_TEXT(x));
  int64_t rows = x->shape.dims[x->shape.rank - 2];
  int64_t columns = x->shape.dims[x->shape.rank - 1];
  wgops_dtype dtype = index_dtype(rows + columns);
  return EXPR(b, ADD, expr_index(b, dtype, &WGOPS_SHAPE(rows, 1)),
              expr_number(b, dtype, (double)clamp64(k, -rows, columns)));
}

static expr *column_numbers(builder *b, const expr *x, wgops_dtype dtype) {
  return expr_index(b, dtype, &WGOPS_SHAPE(x->shape.dims[max64(x->shape.rank - 1, 0)]));
}

static expr *lower_eye_like(call *call) {
  builder *b = call->b;
  expr *x = call->in[0];
  expr *diagonal = diagonal_columns(call, x, call_int(call, "k"));
  expr *eye = EXPR(b, EQUAL, column_numbers(b, x, diagonal->op.dtype), diagonal);
  return expr_broadcast(b, expr_cast(b, eye, call_dtype(call, "dtype", x->op.dtype), 0), &x->shape);
}

static expr *lower_trilu(call *call) {
  builder *b = call->b;
  expr *x = call->in[0];
  expr *diagonal = diagonal_columns(call, x, call->in[1] ? call_read_int(call, call->in[1]) : 0);
  expr *column = column_numbers(b, x, diagonal->op.dtype);
  expr *kept = call_int(call, "upper") ? EXPR(b, LESS_EQUAL, diagonal, column)
                                       : EXPR(b, LESS_EQUAL, column, diagonal);
  return EXPR(b, SELECT, kept, x, expr_bits(b, x->op.dtype, 0));
}

static expr *lower_one_hot(call *call) {
  builder *b = call->b;
  expr *indices = call->in[0];
  if (indices->op.dtype != WGOPS_I32) indices = expr_cast(b, indices, WGOPS_I64, 0);
  int64_t depth = call_read_int(call, expr_cast(b, call->in[1], WGOPS_I64, 0));
  expr *values = expr_reshape(b, call->in[2], &WGOPS_SHAPE(2));
  int rank = indices->shape.rank;
  int axis = call_axis(call, call_int(call, "axis"), rank + 1);

  wgops_shape spaced = {0};
  shape_extend(&spaced, &indices->shape, 0, axis);
  shape_append(&spaced, 1);
  shape_extend(&spaced, &indices->shape, axis, rank);
  wgops_shape classes = WGOPS_SHAPE(depth);
  while (classes.rank <= rank - axis) shape_append(&classes, 1);

  expr *hot = expr_position(b, expr_reshape(b, indices, &spaced), depth, POSITION_WRAPS, NULL);
  expr *class = expr_cast(b, expr_index(b, index_dtype(depth), &classes), WGOPS_U32, 0);
  return EXPR(b, SELECT, EXPR(b, EQUAL, hot, class), expr_slice(b, values, 0, 1, 1, 1),
              expr_slice(b, values, 0, 0, 1, 1));
}

// clang-format off
const op_row generator_ops[] = {
    {"Constant", 1, "", {0}, .lower = lower_constant,
     .attrs = "value? value_float? value_floats? value_int? value_ints?"},
    {"ConstantOfShape", 9, "input", {INDICES}, .lower = lower_constant_of_shape, .attrs = "value?"},
    {"Shape", 1, "data", {ANY}, .lower = lower_shape, .attrs = "start=0 end?"},
    {"Size", 1, "data", {ANY}, .lower = lower_size},
    {"Range", 11, "start limit delta", {FLOATS | INDICES | TYPE(I16)}, .lower = lower_range},
    {"EyeLike", 9, "input", {ANY}, .lower = lower_eye_like, .attrs = "dtype? k=0"},
    {"Trilu", 14, "input k?", {ANY, INDICES}, .lower = lower_trilu, .attrs = "upper=1"},
    {"OneHot", 9, "indices depth values", {NUMBERS, NUMBERS, ANY}, .lower = lower_one_hot,
     .attrs = "axis=-1"},
    {0},
};
// clang-format on
