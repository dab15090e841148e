// The primitives in WGSL. A value is its bits: a u32, zero-extended, or a vec2u for 64-bit dtypes
// with the low word first. Nothing here needs an optional feature.
#pragma once

#include "core/text.h"
#include "ir/primitive.h"

// What a device does beyond WGSL's promises. All false is right everywhere.
typedef struct wgsl_habits {
  bool fuses_fma;      // fma() rounds once.
  bool rounds_halves;  // pack2x16float() and its inverse convert as Cast must.
} wgsl_habits;

// Faster variants of some float32 primitives, chosen by more bits of an operation's `mode`.
enum {
  COARSE = 64,  // A maths function bound only for a 16-bit float, or the cast to that.
  USUAL = 128,  // The same bits without a branch, for arguments that pass WGSL's NAME_is_usual().
  WHOLE = 256,  // A cast of a float that has no fraction.
};

// Appends a WGSL expression for a scalar primitive, SELECT, CAST or BITCAST. `args` are names of
// values, and `arg_dtype` is the last one's dtype. Faults are left to the caller.
// Float64 arithmetic is WGOPS_UNSUPPORTED.
wgops_status wgsl_primitive(text *shader, const operation *op, wgops_dtype arg_dtype,
                            const char *const *args);
wgops_status refuse_float64(primitive prim);
