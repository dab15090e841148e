// The primitives in WGSL. A value is its bits: a u32, zero-extended, or a vec2u for 64-bit dtypes
// with the low word first. Nothing here needs an optional feature.
#pragma once

#include "gpu/generate/shader.h"

// One more bit of an operation's `mode`: it marks a float32 maths function whose result only goes
// to a 16-bit float, and the cast that takes it there.
enum { COARSE = 2 * SELECT_DISJOINT };

// A WGSL expression for a scalar primitive, SELECT, CAST or BITCAST. `arg_dtype` is the last
// argument's dtype. Faults are left to the caller, and float64 arithmetic fails the shader.
code wgsl_primitive(shader *shader, const operation *op, wgops_dtype arg_dtype, const code *args);
void refuse_float64(shader *shader, primitive prim);
