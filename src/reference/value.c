#include "reference/value.h"

#include <math.h>

#include "core/dtype.h"

double real_apply(primitive prim, double a, double b) {
  static double (*const functions[PRIM_COUNT])(double) = {
      [PRIM_ABS] = fabs,    [PRIM_FLOOR] = floor, [PRIM_CEIL] = ceil,   [PRIM_RINT] = rint,
      [PRIM_SQRT] = sqrt,   [PRIM_EXP] = exp,     [PRIM_EXPM1] = expm1, [PRIM_LOG] = log,
      [PRIM_LOG1P] = log1p, [PRIM_SIN] = sin,     [PRIM_COS] = cos,     [PRIM_TAN] = tan,
      [PRIM_ASIN] = asin,   [PRIM_ACOS] = acos,   [PRIM_ATAN] = atan,   [PRIM_SINH] = sinh,
      [PRIM_COSH] = cosh,   [PRIM_TANH] = tanh,   [PRIM_ASINH] = asinh, [PRIM_ACOSH] = acosh,
      [PRIM_ATANH] = atanh, [PRIM_ERF] = erf,
  };
  switch (prim) {
    case PRIM_ADD: return a + b;
    case PRIM_SUB: return a - b;
    case PRIM_MUL: return a * b;
    case PRIM_DIV: return a / b;
    case PRIM_REM: return fmod(a, b);
    case PRIM_POW: return pow(a, b);
    case PRIM_NEG: return -a;
    case PRIM_MIN: return a < b || isnan(a) ? a : b;
    case PRIM_MAX: return a > b || isnan(a) ? a : b;
    case PRIM_EQUAL: return a == b;
    case PRIM_LESS: return a < b;
    case PRIM_LESS_EQUAL: return a <= b;
    default: return functions[prim](a);
  }
}

static uint64_t integer_power(uint64_t base, uint64_t exponent, bool is_signed) {
  if (is_signed && (int64_t)exponent < 0 && base != 1 && base != UINT64_MAX) return 0;
  uint64_t power = 1;
  for (; exponent; exponent >>= 1, base *= base) {
    if (exponent & 1) power *= base;
  }
  return power;
}

static uint64_t integer_quotient(uint64_t a, uint64_t b, bool is_signed) {
  if (!is_signed) return a / b;
  return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

// The result has yet to be wrapped to its dtype.
static uint64_t integer_apply(primitive prim, wgops_dtype dtype, uint64_t a_bits, uint64_t b_bits) {
  bool is_signed = dtype_is_signed(dtype);
  uint64_t a = (uint64_t)element_to_int(dtype, a_bits), b = (uint64_t)element_to_int(dtype, b_bits);
  bool is_less = is_signed ? (int64_t)a < (int64_t)b : a < b;
  switch (prim) {
    case PRIM_ADD: return a + b;
    case PRIM_SUB: return a - b;
    case PRIM_MUL: return a * b;
    case PRIM_DIV: return b ? integer_quotient(a, b, is_signed) : 0;
    case PRIM_REM: return b ? a - integer_quotient(a, b, is_signed) * b : 0;
    case PRIM_POW: return integer_power(a, b, is_signed);
    case PRIM_NEG: return -a;
    case PRIM_ABS: return is_signed && (int64_t)a < 0 ? -a : a;
    case PRIM_MIN: return is_less ? a : b;
    case PRIM_MAX: return is_less ? b : a;
    case PRIM_EQUAL: return a == b;
    case PRIM_LESS: return is_less;
    case PRIM_LESS_EQUAL: return is_less || a == b;
    case PRIM_AND: return a & b;
    case PRIM_OR: return a | b;
    case PRIM_XOR: return a ^ b;
    case PRIM_SHIFT_LEFT: return b_bits < 64 ? a_bits << b_bits : 0;
    case PRIM_SHIFT_RIGHT: return b_bits < 64 ? a_bits >> b_bits : 0;
    default: return dtype == WGOPS_BOOL ? !a : ~a;
  }
}

static uint64_t position_of(const operation *op, int64_t index) {
  if (index < 0 && op->mode & POSITION_WRAPS) index += (int64_t)op->immediate;
  return (uint64_t)index < op->immediate ? (uint64_t)index : NOWHERE;
}

// Where a result jumps, extra precision in an argument would only move the jump.
static bool is_stepped(const operation *op) {
  return op->dtype == WGOPS_BOOL || op->prim == PRIM_REM || op->prim == PRIM_FLOOR ||
         op->prim == PRIM_CEIL || op->prim == PRIM_RINT;
}

double value_real(wgops_dtype dtype, const value *value) {
  return value->is_computed ? value->real : wgops_element_to_double(dtype, value->bits);
}

static double real_argument(const operation *op, wgops_dtype dtype, const value *arg) {
  return is_stepped(op) ? wgops_element_to_double(dtype, arg->bits) : value_real(dtype, arg);
}

static void cast(const operation *op, wgops_dtype from, const value *arg, value *result) {
  result->bits = arg->is_computed && op->mode & CAST_IMPLIED
                     ? element_from_double(op->dtype, arg->real, op->mode)
                     : element_cast(from, op->dtype, arg->bits, op->mode);
  result->is_computed = dtype_is_float(op->dtype);
  if (result->is_computed) result->real = wgops_element_to_double(op->dtype, result->bits);
}

bool value_apply(const expr *expr, const value *args, value *out_value) {
  const operation *op = &expr->op;
  wgops_dtype from = expr->args[0]->op.dtype;
  *out_value = (value){0};
  if (op->prim == PRIM_CAST) {
    cast(op, from, &args[0], out_value);
  } else if (op->prim == PRIM_BITCAST) {
    out_value->bits = args[0].bits;
  } else if (op->prim == PRIM_POSITION) {
    out_value->bits = position_of(op, element_to_int(from, args[0].bits));
    return out_value->bits != NOWHERE;
  } else if (dtype_is_float(from)) {
    out_value->real = real_apply(op->prim, real_argument(op, from, &args[0]),
                                 expr->args[1] ? real_argument(op, from, &args[1]) : 0);
    out_value->bits = element_from_double(op->dtype, out_value->real, 0);
    out_value->is_computed = op->dtype == from;
  } else {
    uint64_t b = expr->args[1] ? args[1].bits : 0;
    uint64_t result = integer_apply(op->prim, from, args[0].bits, b);
    out_value->bits = element_cast(WGOPS_U64, op->dtype, result, 0);
    return b || (op->prim != PRIM_DIV && op->prim != PRIM_REM);
  }
  return true;
}
