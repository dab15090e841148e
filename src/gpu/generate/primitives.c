// Every primitive is a call into wgsl/, where only six "hub" dtypes have functions: narrower ones
// are widened on the way in and narrowed on the way out.
#include "gpu/generate/primitives.h"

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

static code call(const char *function, code x) { return code_of("%s(%s)", function, x.text); }

static code call_with(const char *function, code x, int number) {
  return code_of("%s(%s, %du)", function, x.text, number);
}

static code convert(code x, wgops_dtype from, wgops_dtype to) {
  if (from == to) return x;
  return code_of("%s_to_%s(%s)", dtype_short_name(from), dtype_short_name(to), x.text);
}

static code widen_to_hub(code x, wgops_dtype dtype) {
  int bits = wgops_dtype_bits(dtype);
  if (bits >= 32) return x;
  if (dtype_is_signed(dtype)) return call_with("extend_sign", x, bits);
  if (!dtype_is_float(dtype)) return x;
  if (dtype == WGOPS_F8E8M0) return call("e8m0_to_f32", x);
  if (bits <= 8) return code_of("tiny_to_f32(%s, tiny_%s)", x.text, dtype_short_name(dtype));
  return convert(x, dtype, WGOPS_F32);
}

static code wrap_to_width(code x, wgops_dtype dtype) {
  int bits = dtype == WGOPS_BOOL ? 1 : wgops_dtype_bits(dtype);
  return bits < 32 ? call_with("low_bits", x, bits) : x;
}

// ---- Casts, of a value already widened to its hub ---------------------------------------------

static code cast_integer(code x, wgops_dtype from, wgops_dtype to) {
  bool from_wide = wgops_dtype_bits(from) == 64, to_wide = wgops_dtype_bits(to) == 64;
  if (to_wide && !from_wide) {
    return convert(x, hub_of(from), dtype_is_signed(from) ? WGOPS_I64 : WGOPS_U64);
  }
  return wrap_to_width(from_wide && !to_wide ? call("low_word", x) : x, to);
}

// Types under a byte wrap, and the others saturate.
static code cast_float_to_integer(code x, wgops_dtype hub, wgops_dtype to) {
  int bits = wgops_dtype_bits(to);
  if (bits < 8) return wrap_to_width(convert(x, hub, WGOPS_I32), to);
  if (bits > 16) return convert(x, hub, to);
  if (hub == WGOPS_F64) x = call("f64_to_f32_odd", x);
  return call_with(dtype_is_signed(to) ? "f32_to_signed" : "f32_to_unsigned", x, bits);
}

static code cast_to_small_float(code x, wgops_dtype from, wgops_dtype to, unsigned mode) {
  // Integers that float32 must round are out of range for all but these two.
  bool has_range = to == WGOPS_BF16 || to == WGOPS_F8E8M0;
  if (from == WGOPS_F64 || (has_range && dtype_is_integer(from) && wgops_dtype_bits(from) >= 32)) {
    x = code_of("%s_to_f32_odd(%s)", dtype_short_name(from), x.text);
  } else {
    x = convert(x, hub_of(from), WGOPS_F32);
  }
  if (to == WGOPS_F8E8M0) return call_with("f32_to_e8m0", x, (int)mode);
  if (wgops_dtype_bits(to) <= 8) {
    return code_of("f32_to_tiny(%s, tiny_%s, %uu)", x.text, dtype_short_name(to), mode);
  }
  return to == WGOPS_BF16 && mode & COARSE ? call("coarse_to_bf16", x) : convert(x, WGOPS_F32, to);
}

static code cast(code x, wgops_dtype from, wgops_dtype to, unsigned mode) {
  if (from == to) return x;
  x = widen_to_hub(x, from);
  if (from == WGOPS_BOOL) x = convert(x, WGOPS_U32, WGOPS_BOOL);  // Any byte but zero is true.
  wgops_dtype hub = hub_of(from);
  if (to == WGOPS_BOOL) return convert(x, dtype_is_float(from) ? hub : unsigned_hub(from), to);
  if (to == WGOPS_F32 || to == WGOPS_F64) return convert(x, hub, to);
  if (dtype_is_float(to)) return cast_to_small_float(x, from, to, mode);
  return dtype_is_float(from) ? cast_float_to_integer(x, hub, to) : cast_integer(x, from, to);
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
static code call_scalar(const operation *op, wgops_dtype dtype, const code *args) {
  primitive prim = op->prim;
  bool as_unsigned = !dtype_is_float(dtype) && !heeds_sign(prim);
  wgops_dtype hub = as_unsigned ? unsigned_hub(dtype) : hub_of(dtype);
  code list = {""};
  for (int i = 0; i < primitives[prim].arg_count; i++) {
    code arg = as_unsigned ? args[i] : widen_to_hub(args[i], dtype);
    if (hub == WGOPS_F32) arg = call("from_bits", arg);
    list = i ? code_of("%s, %s", list.text, arg.text) : arg;
  }
  bool is_narrow = (prim == PRIM_DIV || prim == PRIM_REM) && wgops_dtype_bits(dtype) <= 16;
  code result =
      code_of("%s%s_%s(%s)", is_narrow ? "narrow_" : variant_prefix(op->mode),
              primitives[prim].name, dtype_short_name(is_narrow ? WGOPS_I32 : hub), list.text);
  if (compares(prim)) return call("u32", result);
  return hub == WGOPS_F32 ? call("bitcast<u32>", result) : wrap_to_width(result, dtype);
}

void refuse_float64(shader *shader, primitive prim) {
  shader_fail(shader,
              fail(WGOPS_UNSUPPORTED,
                   "WebGPU has no float64 arithmetic (%s); use the CPU device, or cast to float32",
                   primitives[prim].name));
}

code wgsl_primitive(shader *shader, const operation *op, wgops_dtype arg_dtype, const code *args) {
  if (op->mode & SELECT_DISJOINT) return code_of("(%s | %s)", args[1].text, args[2].text);
  switch (op->prim) {
    case PRIM_SELECT:
      return code_of("select(%s, %s, %s != 0u)", args[2].text, args[1].text, args[0].text);
    case PRIM_CAST: return cast(args[0], arg_dtype, op->dtype, op->mode);
    case PRIM_BITCAST: return args[0];
    default:
      if (arg_dtype == WGOPS_F64 && !takes_float64(op->prim)) refuse_float64(shader, op->prim);
      return call_scalar(op, arg_dtype, args);
  }
}
