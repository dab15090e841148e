// Interval arithmetic over what the documented accuracy lets an executor give.
#include <float.h>
#include <math.h>

#include "core/dtype.h"
#include "reference/value.h"

// The arguments at which a primitive can be least or greatest: a range's ends, and zero.
typedef struct extremes {
  double at[3];
  int count;
} extremes;

static bool is_below(double a, double b) { return a < b || (a == b && signbit(a) && !signbit(b)); }

static double round_to(wgops_dtype dtype, double x, unsigned mode) {
  if (dtype == WGOPS_F32) return (float)x;
  return wgops_element_to_double(dtype, element_from_double(dtype, x, mode));
}

static bool may_be_flushed(wgops_dtype dtype, double x) {
  return x != 0 && fabs(x) < (dtype == WGOPS_F64 ? DBL_MIN : FLT_MIN);
}

static double last_place(wgops_dtype dtype, double x) {
  int digits = dtype == WGOPS_F64 ? 53 : dtype == WGOPS_F32 ? 24 : dtype == WGOPS_F16 ? 11 : 8;
  int least_exponent = dtype == WGOPS_F64 ? -1022 : dtype == WGOPS_F16 ? -14 : -126;
  return ldexp(1, (int)fmax(logb(x), least_exponent) + 1 - digits);
}

static void include(value *range, double x) {
  range->is_unknown |= !isnan(x) != !isnan(range->low);
  if (is_below(x, range->low)) range->low = x;
  if (is_below(range->high, x)) range->high = x;
}

static void include_zeros(value *range) {
  include(range, -0.0);
  include(range, 0.0);
}

// Includes all that is within `ulps` of x and has its sign. Rounding adds the last half.
static void include_near(value *range, wgops_dtype dtype, double x, double ulps) {
  double error = ulps > 0.5 && isfinite(x) && x != 0 ? (ulps - 0.5) * last_place(dtype, x) : 0;
  double inner = fabs(x) - error, outer = fabs(x) + error;
  include(range, round_to(dtype, copysign(inner < 0 ? 0 : inner, x), 0));
  include(range, round_to(dtype, copysign(outer, x), 0));
  if (may_be_flushed(dtype, inner)) include_zeros(range);
}

static value with_range(wgops_dtype dtype, const value *value) {
  struct value range = *value;
  if (!range.is_computed) range.low = range.high = wgops_element_to_double(dtype, range.bits);
  return range;
}

static extremes extremes_of(wgops_dtype dtype, const value *arg, bool flushes) {
  value range = with_range(dtype, arg);
  if (flushes && (may_be_flushed(dtype, range.low) || may_be_flushed(dtype, range.high))) {
    include_zeros(&range);
  }
  int count = !is_below(range.low, range.high)             ? 1
              : !signbit(range.low) || signbit(range.high) ? 2
                                                           : 3;
  return (extremes){{range.low, range.high, 0}, count};
}

static bool spans_zero(const extremes *x) { return x->count == 3; }

// Whether the primitive can jump between the extremes, and be alike at all of them.
static bool can_jump(primitive prim, const extremes *a, const extremes *b) {
  if (a->count == 1 && b->count == 1) return false;
  switch (prim) {
    case PRIM_DIV: return spans_zero(b);
    case PRIM_REM: return true;
    case PRIM_POW: return spans_zero(a) || (a->at[0] < 0 && b->count > 1);
    case PRIM_TAN: return a->at[1] - a->at[0] > 1 || tan(a->at[0]) > tan(a->at[1]);
    case PRIM_EQUAL: return a->at[0] <= b->at[1] && b->at[0] <= a->at[1];
    default: return false;
  }
}

static double rough_ulps(primitive prim, double a, double result) {
  double ulps = primitives[prim].ulps;
  switch (prim) {
    case PRIM_EXP: return ulps + 2 * fmin(fabs(a), 128);
    case PRIM_ERF: return fmax(ulps, 0x1p-22 / last_place(WGOPS_F32, result));
    case PRIM_DIV: return 3;
    default: return ulps;
  }
}

// Small whole results are exact for roots and powers, and at zero and infinity.
static double ulps_at(const operation *op, double a, double result) {
  bool is_special = op->prim == PRIM_SQRT || op->prim == PRIM_POW || a == 0 || isinf(a);
  if (is_special && fabs(result) <= 1024 && result == rint(result)) return 0;
  return op->mode & ROUGH ? rough_ulps(op->prim, a, result) : primitives[op->prim].ulps;
}

static void include_point(const operation *op, double a, double b, value *result) {
  double x = real_apply(op->prim, a, b);
  if (op->dtype == WGOPS_BOOL) {
    result->is_unknown |= x != (double)result->bits;
    return;
  }
  include_near(result, op->dtype, x, ulps_at(op, a, x));
  if (op->prim == PRIM_DIV && op->mode & ROUGH && fabs(b) > 0x1p126) include(result, x * 0);
  if (op->prim == PRIM_MUL) include(result, x);  // A fused multiply-add leaves it unrounded.
  if ((op->prim == PRIM_MIN || op->prim == PRIM_MAX) && a == 0 && b == 0) include_zeros(result);
}

static void propagate_arithmetic(const expr *expr, const value *args, value *result) {
  primitive prim = expr->op.prim;
  wgops_dtype from = expr->args[0]->op.dtype;
  extremes a = extremes_of(from, &args[0], true);
  extremes b = expr->args[1] ? extremes_of(from, &args[1], true) : (extremes){.count = 1};
  result->is_unknown |= can_jump(prim, &a, &b);
  for (int i = 0; i < a.count; i++) {
    for (int j = 0; j < b.count; j++) include_point(&expr->op, a.at[i], b.at[j], result);
  }
  if ((prim == PRIM_SIN || prim == PRIM_COS) && a.count > 1) {
    // A crest between the ends rises at most this far above them.
    double width = a.at[1] - a.at[0], crest = width * width / 8;
    include(result, result->low - crest);
    include(result, result->high + crest);
  }
}

static void propagate_cast(const expr *expr, const value *arg, value *result) {
  const operation *op = &expr->op, *source = &expr->args[0]->op;
  extremes a = extremes_of(source->dtype, arg, false);
  for (int i = 0; i < a.count; i++) {
    if (!result->is_computed) {
      result->is_unknown |= element_from_double(op->dtype, a.at[i], op->mode) != result->bits;
      continue;
    }
    include(result, round_to(op->dtype, a.at[i], op->mode));
    if (op->mode & CAST_IMPLIED) include(result, a.at[i]);
  }
  // Maths functions of 16-bit floats are held to one of their own last places. Where the argument
  // is itself uncertain, part of that is allowed at each end.
  if (op->mode & CAST_IMPLIED && is_inexact(source) && is_below(arg->low, arg->high)) {
    include_near(result, op->dtype, arg->real, 1);
    include_near(result, op->dtype, arg->low, 0.75);
    include_near(result, op->dtype, arg->high, 0.75);
  }
}

void range_propagate(const expr *expr, const value *args, value *result) {
  wgops_dtype from = expr->args[0]->op.dtype;
  result->is_unknown = args[0].is_unknown || (expr->args[1] && args[1].is_unknown);
  if (result->is_computed) {
    result->low = result->high = wgops_element_to_double(expr->op.dtype, result->bits);
  }
  if (result->is_unknown || !dtype_is_float(from)) return;
  if (expr->op.prim == PRIM_BITCAST) {
    result->is_unknown = args[0].is_computed &&
                         (isnan(args[0].low) || element_from_double(from, args[0].low, 0) !=
                                                    element_from_double(from, args[0].high, 0));
  } else if (expr->op.prim == PRIM_CAST) {
    propagate_cast(expr, &args[0], result);
  } else {
    propagate_arithmetic(expr, args, result);
  }
}

void range_join(wgops_dtype dtype, const value *other, value *result) {
  result->is_unknown |= other->is_unknown;
  if (!dtype_is_float(dtype)) {
    result->is_unknown |= other->bits != result->bits;
    return;
  }
  *result = with_range(dtype, result);
  if (!result->is_computed) result->real = result->low;
  result->is_computed = true;
  value range = with_range(dtype, other);
  include(result, range.low);
  include(result, range.high);
}

double range_radius(wgops_dtype dtype, const value *value) {
  if (value->is_unknown) return INFINITY;
  double real = value_real(dtype, value);
  extremes ends = extremes_of(dtype, value, true);
  if (isnan(real) || isnan(ends.at[0])) return isnan(real) && isnan(ends.at[0]) ? 0 : INFINITY;
  if (ends.at[0] == real && ends.at[1] == real) return 0;
  return fmax(fabs(real - ends.at[0]), fabs(real - ends.at[1]));
}

void range_around(wgops_dtype dtype, double radius, value *result) {
  result->low = round_to(dtype, result->real - radius, 0);
  result->high = round_to(dtype, result->real + radius, 0);
  if (fabs(result->real) <= radius) include_zeros(result);
  result->is_unknown |= !isfinite(radius);
}

bool range_allows(wgops_dtype dtype, const value *expected, uint64_t actual_bits) {
  if (expected->is_unknown || actual_bits == expected->bits) return true;
  if (!expected->is_computed) return false;
  double actual = wgops_element_to_double(dtype, actual_bits);
  if (isnan(actual) || isnan(expected->low)) return isnan(actual) && isnan(expected->low);
  return !is_below(actual, round_to(dtype, expected->low, CAST_OVERFLOWS)) &&
         !is_below(round_to(dtype, expected->high, CAST_OVERFLOWS), actual);
}
