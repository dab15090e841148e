// The primitives in WGSL. A value is its bits: a u32, zero-extended, or a vec2u for 64-bit dtypes
// with the low word first. Nothing here needs an optional feature.
#pragma once

#include "core/text.h"
#include "ir/primitive.h"

// What a device does beyond WGSL's promises. All false is right everywhere.
typedef struct wgsl_habits {
  bool fuses_fma;      // fma() rounds once.
  bool rounds_halves;  // pack2x16float() and its inverse convert as Cast must.
  bool exp2_keeps_nan;
} wgsl_habits;

// One more bit of an operation's `mode`: it marks a float32 maths function whose result only goes
// to a 16-bit float, and the cast that takes it there.
enum { COARSE = 2 * SELECT_DISJOINT };

// Appends a WGSL expression for a scalar primitive, SELECT, CAST or BITCAST. `args` are names of
// values, and `arg_dtype` is the last one's dtype. Faults are left to the caller.
// Float64 arithmetic is WGOPS_UNSUPPORTED.
wgops_status wgsl_primitive(text *shader, const operation *op, wgops_dtype arg_dtype,
                            const char *const *args);
wgops_status refuse_float64(primitive prim);
