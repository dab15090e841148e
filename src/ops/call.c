#include "ops/call.h"

#include <inttypes.h>
#include <math.h>

#include "core/element.h"
#include "core/tensor.h"

static bool is_whole(double value) { return value == trunc(value) && fabs(value) < 0x1p63; }

double call_float(call *call, const char *attr) {
  const wgops_attr *given = node_attr(call->node, attr);
  if (given && given->type == WGOPS_ATTR_FLOAT) return given->f;
  if (given && given->type == WGOPS_ATTR_INT) return (double)given->i;
  call_invalid(call, "attribute '%s' must be a number", attr);
  return 0;
}

int64_t call_int(call *call, const char *attr) {
  const wgops_attr *given = node_attr(call->node, attr);
  if (given && given->type == WGOPS_ATTR_INT) return given->i;
  double value = call_float(call, attr);
  if (is_whole(value)) return (int64_t)value;
  call_invalid(call, "attribute '%s' must be a whole number, not %g", attr, value);
  return 0;
}

wgops_dtype call_dtype(call *call, const char *attr, wgops_dtype fallback) {
  const wgops_attr *given = node_attr(call->node, attr);
  wgops_dtype dtype = WGOPS_F32;
  if (call->b->status != WGOPS_OK) return dtype;
  if (given && given->type == WGOPS_ATTR_TEXT) {
    builder_keep(call->b, wgops_dtype_parse(given->text, &dtype));
    return dtype;
  }
  int64_t number = given ? call_int(call, attr) : 0;
  if (!number && fallback) return fallback;
  builder_keep(call->b, dtype_from_number(number, &dtype));
  return dtype;
}

int call_choice(call *call, const char *attr, const char *choices) {
  const wgops_attr *given = node_attr(call->node, attr);
  bool is_text = given && given->type == WGOPS_ATTR_TEXT;
  int choice = is_text ? wgops_parameter_index(choices, given->text) : -1;
  if (choice < 0) call_invalid(call, "attribute '%s' must be one of: %s", attr, choices);
  return choice < 0 ? 0 : choice;
}

expr *call_constant(call *call, const char *attr) {
  const wgops_attr *given = node_attr(call->node, attr);
  if (!given) return NULL;
  builder *b = call->b;
  switch (given->type) {
    case WGOPS_ATTR_INT: return expr_data(b, WGOPS_I64, &scalar_shape, &given->i);
    case WGOPS_ATTR_FLOAT: return expr_data(b, WGOPS_F64, &scalar_shape, &given->f);
    case WGOPS_ATTR_INTS: return expr_data(b, WGOPS_I64, &WGOPS_SHAPE(given->count), given->ints);
    case WGOPS_ATTR_FLOATS:
      return expr_data(b, WGOPS_F64, &WGOPS_SHAPE(given->count), given->floats);
    case WGOPS_ATTR_TENSOR: return expr_tensor(b, given->tensor);
    default: return call_invalid(call, "attribute '%s' must be numbers, not text", attr);
  }
}

int_list call_read_ints(call *call, expr *x) {
  const void *data = x ? expr_read(call->b, x) : NULL;
  int64_t *items = data ? builder_alloc(call->b, x->count * (int64_t)sizeof *items) : NULL;
  if (!items) return (int_list){0};
  for (int64_t i = 0; i < x->count; i++) {
    uint64_t bits = wgops_element_load(x->op.dtype, data, i);
    items[i] = (int64_t)element_cast(x->op.dtype, WGOPS_I64, bits, 0);
    double value = wgops_element_to_double(x->op.dtype, bits);
    if (value != trunc(value)) call_invalid(call, "%g is not a whole number", value);
  }
  return (int_list){(int)x->count, items};
}

int64_t call_read_int(call *call, expr *x) {
  if (x->count != 1) call_invalid(call, "expected one number, not shape %s", SHAPE_TEXT(x));
  int_list list = call_read_ints(call, x);
  return list.count ? list.items[0] : 0;
}

wgops_shape call_read_shape(call *call, expr *x) {
  int_list dims = call_read_ints(call, x);
  wgops_shape shape = {0};
  for (int i = 0; i < dims.count; i++) shape_append(&shape, dims.items[i]);
  return shape.rank <= WGOPS_MAX_RANK || builder_accepts(call->b, &shape) ? shape : scalar_shape;
}

int call_axis(call *call, int64_t axis, int rank) {
  if (axis >= -rank && axis < rank) return (int)(axis < 0 ? axis + rank : axis);
  call_invalid(call, "axis %" PRId64 " is out of range for rank %d", axis, rank);
  return 0;
}

axis_list call_read_axes(call *call, expr *x, int rank) {
  int_list given = call_read_ints(call, x);
  axis_list axes = {0};
  for (int i = 0; i < (x ? given.count : rank); i++) {
    int axis = x ? call_axis(call, given.items[i], rank) : i;
    if (axes.mask >> axis & 1) call_invalid(call, "axis %d is given twice", axis);
    if (call->b->status != WGOPS_OK) break;
    axes.items[axes.count++] = axis;
    axes.mask |= 1U << axis;
  }
  return axes;
}

expr *widen(builder *b, expr *x) {
  bool is_narrow = dtype_is_float(x->op.dtype) && wgops_dtype_bits(x->op.dtype) < 32;
  return is_narrow ? expr_cast(b, x, WGOPS_F32, 0) : x;
}

expr *narrow(builder *b, expr *x, wgops_dtype dtype) {
  return x->op.dtype == WGOPS_BOOL ? x : expr_cast(b, x, dtype, CAST_IMPLIED);
}

expr *apply_roughly(builder *b, primitive prim, expr *const args[MAX_ARGS]) {
  expr *result = expr_apply(b, prim, args);
  if (result->op.prim == prim && result->op.dtype == WGOPS_F32) result->op.mode = ROUGH;
  return result;
}
