// Facts about element types.
#pragma once

#include "wgops_lab.h"

// "f32", "i8" and so on.
const char *dtype_short_name(wgops_dtype dtype);
// Checks one of ONNX's numbers for dtypes, and refuses strings and complex numbers by name.
wgops_status dtype_from_number(int64_t number, wgops_dtype *out_dtype);

static inline bool dtype_is_float(wgops_dtype dtype) {
  return wgops_dtype_classify(dtype) == WGOPS_CLASS_FLOAT;
}

static inline bool dtype_is_signed(wgops_dtype dtype) {
  return wgops_dtype_classify(dtype) == WGOPS_CLASS_SIGNED;
}

static inline bool dtype_is_integer(wgops_dtype dtype) {
  return dtype_is_signed(dtype) || wgops_dtype_classify(dtype) == WGOPS_CLASS_UNSIGNED;
}

// The whole bytes that `count` elements take.
static inline int64_t dtype_bytes(wgops_dtype dtype, int64_t count) {
  return (count * wgops_dtype_bits(dtype) + 7) / 8;
}
