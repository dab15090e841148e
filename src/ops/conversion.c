// Operators that change the dtype: casts and quantisation.
#include <inttypes.h>

#include "core/element.h"
#include "ops/call.h"

enum {
  QUANTIZED = TYPE(U2) | TYPE(I2) | TYPE(U4) | TYPE(I4) | TYPE(U8) | TYPE(I8) | TYPE(U16) |
              TYPE(I16) | SMALL_FLOATS,
  REALS = TYPE(F16) | TYPE(BF16) | TYPE(F32),
  SCALES = REALS | TYPE(F8E8M0),
};

static unsigned overflow_mode(call *call) {
  return call_int(call, "saturate") ? 0 : CAST_OVERFLOWS;
}

static expr *cast_input(call *call, wgops_dtype to) {
  static const unsigned roundings[] = {0, CAST_E8M0_DOWN, CAST_E8M0_NEAREST};
  unsigned rounding = roundings[call_choice(call, "round_mode", "up down nearest")];
  return expr_cast(call->b, call->in[0], to, rounding | overflow_mode(call));
}

static expr *lower_cast(call *call) {
  return cast_input(call, call_dtype(call, "to", WGOPS_NO_DTYPE));
}

static expr *lower_cast_like(call *call) { return cast_input(call, call->in[1]->op.dtype); }

static expr *lower_bit_cast(call *call) {
  wgops_dtype from = call->in[0]->op.dtype;
  wgops_dtype to = call_dtype(call, "to", WGOPS_NO_DTYPE);
  if (wgops_dtype_bits(from) != wgops_dtype_bits(to)) {
    return call_invalid(call, "%s and %s differ in width", wgops_dtype_name(from),
                        wgops_dtype_name(to));
  }
  // A bool may only be 0 or 1.
  expr *bits = expr_bitcast(call->b, call->in[0], to == WGOPS_BOOL ? WGOPS_U8 : to);
  return expr_cast(call->b, bits, to, 0);
}

// Repeats each slice of `x` along the axis `block` times, to fill `shape`.
static expr *repeat_blocks(builder *b, expr *x, const wgops_shape *shape, int axis, int64_t block) {
  int64_t length = shape->dims[axis];
  if (length % block) {
    wgops_dtype dtype = index_dtype(max64(length, block));
    expr *index = expr_index(b, dtype, &WGOPS_SHAPE(length));
    index = EXPR(b, DIV, index, expr_number(b, dtype, (double)block));
    return take_known(b, x, axis, index);
  }
  int64_t inner = shape_product(shape, axis + 1, shape->rank);
  layout blocks = {3, 0, {shape_product(&x->shape, 0, axis + 1), block, inner}, {inner, 0, 1}};
  return expr_view(b, x, shape, &blocks);
}

// Gives each element of the first input its scale or zero point: per tensor, axis or block.
static expr *spread_parameter(call *call, expr *x) {
  builder *b = call->b;
  const wgops_shape *shape = &call->in[0]->shape;
  if (x->count == 1) return expr_reshape(b, x, &scalar_shape);
  int axis = call_axis(call, call_int(call, "axis"), shape->rank);
  int64_t block = min64(call_int(call, "block_size"), max64(shape->dims[axis], 1));
  wgops_shape expected = WGOPS_SHAPE(shape->dims[axis]);
  if (block > 0) {
    expected = *shape;
    expected.dims[axis] = ceil_div(shape->dims[axis], block);
  }
  if (!shape_equal(&x->shape, &expected)) {
    return call_invalid(call, "for x of shape %s, a scale or zero point has shape %s, not %s",
                        SHAPE_TEXT(call->in[0]), wgops_shape_format(&expected).text, SHAPE_TEXT(x));
  }
  if (block > 0) return repeat_blocks(b, x, shape, axis, block);
  while (expected.rank < shape->rank - axis) shape_append(&expected, 1);
  return expr_reshape(b, x, &expected);
}

// In float32, but with the value that it has in `dtype`.
static expr *rounded_to(builder *b, expr *x, wgops_dtype dtype) {
  return expr_cast(b, expr_cast(b, x, dtype, 0), WGOPS_F32, 0);
}

// Casts to integers under a byte wrap, where the others saturate by themselves.
static expr *saturate(builder *b, expr *x, wgops_dtype to) {
  if (!dtype_is_integer(to) || wgops_dtype_bits(to) >= 8) return x;
  int levels = 1 << wgops_dtype_bits(to);
  int lowest = dtype_is_signed(to) ? -levels / 2 : 0;
  x = EXPR(b, MAX, x, expr_number(b, WGOPS_F32, lowest));
  return EXPR(b, MIN, x, expr_number(b, WGOPS_F32, lowest + levels - 1));
}

static expr *lower_quantize(call *call) {
  builder *b = call->b;
  expr *scale = spread_parameter(call, call->in[1]);
  expr *zero = call->in[2];
  wgops_dtype to = call_dtype(call, "output_dtype", zero ? zero->op.dtype : WGOPS_U8);
  wgops_dtype precision =
      call_dtype(call, "precision", REALS >> scale->op.dtype & 1 ? scale->op.dtype : WGOPS_F32);
  if (!(QUANTIZED >> to & 1))
    return call_invalid(call, "cannot quantise to %s", wgops_dtype_name(to));
  if (!(FLOATS >> precision & 1)) {
    return call_invalid(call, "cannot divide in %s", wgops_dtype_name(precision));
  }
  expr *y = EXPR(b, DIV, rounded_to(b, call->in[0], precision), rounded_to(b, scale, precision));
  y = rounded_to(b, y, precision);
  if (dtype_is_integer(to)) y = EXPR(b, RINT, y);
  if (zero) y = EXPR(b, ADD, y, expr_cast(b, spread_parameter(call, zero), WGOPS_F32, 0));
  return expr_cast(b, saturate(b, y, to), to, overflow_mode(call));
}

static expr *lower_dequantize(call *call) {
  builder *b = call->b;
  expr *scale = spread_parameter(call, call->in[1]);
  expr *zero = call->in[2];
  wgops_dtype to =
      call_dtype(call, "output_dtype", REALS >> scale->op.dtype & 1 ? scale->op.dtype : WGOPS_F32);
  if (!(REALS >> to & 1))
    return call_invalid(call, "cannot dequantise to %s", wgops_dtype_name(to));
  expr *y = expr_cast(b, call->in[0], WGOPS_F32, 0);
  if (zero) y = EXPR(b, SUB, y, expr_cast(b, spread_parameter(call, zero), WGOPS_F32, 0));
  return narrow(b, EXPR(b, MUL, y, widen(b, scale)), to);
}

// clang-format off
const op_row conversion_ops[] = {
    {"Cast", 6, "input", {ANY}, .lower = lower_cast, .attrs = "to saturate=1 round_mode=up"},
    {"CastLike", 15, "input target_type", {ANY, ANY}, .lower = lower_cast_like,
     .attrs = "saturate=1 round_mode=up"},
    {"BitCast", 26, "input", {ANY}, .lower = lower_bit_cast, .attrs = "to"},
    {"QuantizeLinear", 10, "x y_scale y_zero_point?",
     {REALS | TYPE(I32), SCALES | TYPE(I32), QUANTIZED}, .lower = lower_quantize,
     .attrs = "axis=1 block_size=0 output_dtype=0 precision=0 saturate=1"},
    {"DequantizeLinear", 10, "x x_scale x_zero_point?",
     {QUANTIZED | TYPE(I32), SCALES, QUANTIZED | TYPE(I32)}, .lower = lower_dequantize,
     .attrs = "axis=1 block_size=0 output_dtype=0"},
    {0},
};
// clang-format on
