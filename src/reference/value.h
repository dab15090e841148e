// One element of an expression, and the primitives on such elements.
#pragma once

#include "core/element.h"
#include "ir/expr.h"

typedef struct value {
  uint64_t bits;  // The reference's result.
  // A float from arithmetic or a cast, rather than a move. The next three are only for those.
  bool is_computed;
  double real;       // Not yet rounded, within a node.
  double low, high;  // What a conforming executor may hold, with -0 below 0. NaN for any NaN.
  bool is_unknown;   // A step or a pole is within reach, so an executor may hold anything.
} value;

// Applies a scalar primitive, CAST, BITCAST or POSITION, and returns false for a fault. It leaves
// the range to range_propagate().
bool value_apply(const expr *expr, const value *args, value *out_value);
// A float, as precisely as the reference knows it.
double value_real(wgops_dtype dtype, const value *value);
// A scalar primitive in double precision. Comparisons give 0 or 1.
double real_apply(primitive prim, double a, double b);

// Gives the result of value_apply() its range, from those of the arguments.
void range_propagate(const expr *expr, const value *args, value *result);
// Widens the range of `result` for an executor that may have selected `other`.
void range_join(wgops_dtype dtype, const value *other, value *result);
// The furthest from the reference's own result that an executor may take a float to be.
double range_radius(wgops_dtype dtype, const value *value);
// Gives a computed float the range within `radius` of it.
void range_around(wgops_dtype dtype, double radius, value *result);
bool range_allows(wgops_dtype dtype, const value *expected, uint64_t actual_bits);
