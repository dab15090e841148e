// Every primitive is a call into wgsl/, where only six "hub" dtypes have functions: narrower ones
// are widened on the way in and narrowed on the way out.
#include "gpu/primitives.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/dtype.h"

static wgops_dtype unsigned_hub(wgops_dtype dtype) {
  return wgops_dtype_bits(dtype) == 64 ? WGOPS_U64 : WGOPS_U32;
}

static wgops_dtype hub_of(wgops_dtype dtype) {
  bool wide = wgops_dtype_bits(dtype) == 64;
  if (dtype_is_float(dtype)) return wide ? WGOPS_F64 : WGOPS_F32;
  if (dtype_is_signed(dtype)) return wide ? WGOPS_I64 : WGOPS_I32;
  return unsigned_hub(dtype);
}

// Makes `value` the first argument of a call. `format` gives the call without it, as "f(" or
// "f(, 8u".
__attribute__((format(printf, 2, 3))) static void pass_to(text *value, const char *format, ...) {
  char call[64];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(call, sizeof call, format, arguments);
  va_end(arguments);
  int opening = (int)strcspn(call, "(") + 1;
  text result = {.failed = value->failed};
  text_add(&result, "%.*s%s%s)", opening, call, text_string(value), call + opening);
  text_free(value);
  *value = result;
}

static void convert(text *value, wgops_dtype from, wgops_dtype to) {
  if (from != to) pass_to(value, "%s_to_%s(", dtype_short_name(from), dtype_short_name(to));
}

static void widen_to_hub(text *value, wgops_dtype dtype) {
  int bits = wgops_dtype_bits(dtype);
  if (bits >= 32) return;
  if (dtype_is_signed(dtype)) {
    pass_to(value, "extend_sign(, %du", bits);
  } else if (dtype == WGOPS_F8E8M0) {
    pass_to(value, "e8m0_to_f32(");
  } else if (dtype_is_float(dtype) && bits <= 8) {
    pass_to(value, "tiny_to_f32(, tiny_%s", dtype_short_name(dtype));
  } else if (dtype_is_float(dtype)) {
    convert(value, dtype, WGOPS_F32);
  }
}

static void wrap_to_width(text *value, wgops_dtype dtype) {
  int bits = dtype == WGOPS_BOOL ? 1 : wgops_dtype_bits(dtype);
  if (bits < 32) pass_to(value, "low_bits(, %du", bits);
}

// ---- Casts, of a value already widened to its hub ---------------------------------------------

static void cast_integer(text *value, wgops_dtype from, wgops_dtype to) {
  bool from_wide = wgops_dtype_bits(from) == 64, to_wide = wgops_dtype_bits(to) == 64;
  if (from_wide && !to_wide) pass_to(value, "low_word(");
  if (to_wide && !from_wide) {
    convert(value, hub_of(from), dtype_is_signed(from) ? WGOPS_I64 : WGOPS_U64);
  }
  wrap_to_width(value, to);
}

static void cast_float_to_integer(text *value, wgops_dtype hub, wgops_dtype to) {
  int bits = wgops_dtype_bits(to);
  if (bits == 8 || bits == 16) {
    if (hub == WGOPS_F64) pass_to(value, "f64_to_f32_odd(");
    pass_to(value, "f32_to_%s(, %du", dtype_is_signed(to) ? "signed" : "unsigned", bits);
  } else {
    convert(value, hub, bits < 8 ? WGOPS_I32 : to);  // Types under a byte wrap.
    wrap_to_width(value, to);
  }
}

static void cast_to_small_float(text *value, wgops_dtype from, wgops_dtype to, unsigned mode) {
  // Integers that float32 must round are out of range for all but these two.
  bool has_range = to == WGOPS_BF16 || to == WGOPS_F8E8M0;
  if (from == WGOPS_F64 || (has_range && dtype_is_integer(from) && wgops_dtype_bits(from) >= 32)) {
    pass_to(value, "%s_to_f32_odd(", dtype_short_name(from));
  } else {
    convert(value, hub_of(from), WGOPS_F32);
  }
  if (to == WGOPS_F8E8M0) {
    pass_to(value, "f32_to_e8m0(, %uu", mode);
  } else if (wgops_dtype_bits(to) <= 8) {
    pass_to(value, "f32_to_tiny(, tiny_%s, %uu", dtype_short_name(to), mode);
  } else if (to == WGOPS_BF16 && mode & COARSE) {
    pass_to(value, "coarse_to_bf16(");
  } else {
    convert(value, WGOPS_F32, to);
  }
}

static void cast(text *value, wgops_dtype from, wgops_dtype to, unsigned mode) {
  if (from == to) return;
  widen_to_hub(value, from);
  if (from == WGOPS_BOOL) convert(value, WGOPS_U32, WGOPS_BOOL);  // Any byte but zero is true.
  wgops_dtype hub = hub_of(from);
  if (to == WGOPS_BOOL) {
    convert(value, dtype_is_float(from) ? hub : unsigned_hub(from), to);
  } else if (to == WGOPS_F32 || to == WGOPS_F64) {
    convert(value, hub, to);
  } else if (dtype_is_float(to)) {
    cast_to_small_float(value, from, to, mode);
  } else if (dtype_is_float(from)) {
    cast_float_to_integer(value, hub, to);
  } else {
    cast_integer(value, from, to);
  }
}

// ---- Scalar primitives ------------------------------------------------------------------------

static bool compares(primitive prim) {
  return prim == PRIM_EQUAL || prim == PRIM_LESS || prim == PRIM_LESS_EQUAL;
}

static bool orders(primitive prim) {
  return prim == PRIM_LESS || prim == PRIM_LESS_EQUAL || prim == PRIM_MIN || prim == PRIM_MAX;
}

// For the others, signed integers use the unsigned function.
static bool heeds_sign(primitive prim) {
  return orders(prim) || prim == PRIM_DIV || prim == PRIM_REM || prim == PRIM_POW ||
         prim == PRIM_ABS;
}

static bool takes_float64(primitive prim) {
  return orders(prim) || prim == PRIM_EQUAL || prim == PRIM_NEG || prim == PRIM_ABS;
}

static const char *variant_prefix(unsigned mode) {
  return mode & COARSE ? "coarse_" : mode & ROUGH ? "rough_" : "";
}

// Calls NAME_HUB(). Float32 functions take and give an f32, and comparisons give a bool.
static void call_scalar(text *value, const operation *op, wgops_dtype dtype,
                        const char *const *args) {
  primitive prim = op->prim;
  bool as_unsigned = !dtype_is_float(dtype) && !heeds_sign(prim);
  wgops_dtype hub = as_unsigned ? unsigned_hub(dtype) : hub_of(dtype);
  bool is_narrow = (prim == PRIM_DIV || prim == PRIM_REM) && wgops_dtype_bits(dtype) <= 16;
  text_add(value, "%s%s_%s(", is_narrow ? "narrow_" : variant_prefix(op->mode),
           primitives[prim].name, dtype_short_name(is_narrow ? WGOPS_I32 : hub));
  for (int i = 0; i < primitives[prim].arg_count; i++) {
    text arg = {0};
    text_add(&arg, "%s", args[i]);
    if (!as_unsigned) widen_to_hub(&arg, dtype);
    if (hub == WGOPS_F32) pass_to(&arg, "from_bits(");
    text_add(value, "%s%s", i ? ", " : "", text_string(&arg));
    value->failed |= arg.failed;
    text_free(&arg);
  }
  text_add(value, ")");
  if (compares(prim)) {
    pass_to(value, "u32(");
  } else if (hub == WGOPS_F32) {
    pass_to(value, "bitcast<u32>(");
  } else {
    wrap_to_width(value, dtype);
  }
}

wgops_status refuse_float64(primitive prim) {
  return fail(WGOPS_UNSUPPORTED,
              "WebGPU has no float64 arithmetic (%s); use the CPU device, or cast to float32",
              primitives[prim].name);
}

wgops_status wgsl_primitive(text *shader, const operation *op, wgops_dtype arg_dtype,
                            const char *const *args) {
  text value = {0};
  if (op->mode & SELECT_DISJOINT) {
    text_add(&value, "(%s | %s)", args[1], args[2]);
  } else if (op->prim == PRIM_SELECT) {
    text_add(&value, "select(%s, %s, %s != 0u)", args[2], args[1], args[0]);
  } else if (op->prim == PRIM_CAST || op->prim == PRIM_BITCAST) {
    text_add(&value, "%s", args[0]);
    if (op->prim == PRIM_CAST) cast(&value, arg_dtype, op->dtype, op->mode);
  } else if (arg_dtype == WGOPS_F64 && !takes_float64(op->prim)) {
    return refuse_float64(op->prim);
  } else {
    call_scalar(&value, op, arg_dtype, args);
  }
  text_add(shader, "%s", text_string(&value));
  shader->failed |= value.failed;
  text_free(&value);
  return text_status(shader);
}
