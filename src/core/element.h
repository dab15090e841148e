// Single elements of any dtype, as their bits. The rest of the interface is in wgops_lab.h.
#pragma once

#include "wgops_lab.h"

// How a cast to an 8-bit float treats values that it cannot hold. Zero is ONNX's default.
typedef enum cast_mode {
  CAST_OVERFLOWS = 1,  // To infinity or NaN, where the default saturates.
  CAST_E8M0_DOWN = 2,  // To float8e8m0, where the default rounds up.
  CAST_E8M0_NEAREST = 4,
} cast_mode;

// The definition of Cast, which every executor must match bit for bit, NaN payloads aside.
// A float goes to an integer type under a byte by way of int32, so it wraps.
uint64_t element_cast(wgops_dtype from, wgops_dtype to, uint64_t bits, unsigned mode);

// The value of a bool or an integer, sign-extended where the dtype is signed.
int64_t element_to_int(wgops_dtype dtype, uint64_t bits);

// element_cast() from float64.
uint64_t element_from_double(wgops_dtype dtype, double value, unsigned mode);
