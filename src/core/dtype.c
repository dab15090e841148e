#include "core/dtype.h"

#include <strings.h>

#include "core/numbers.h"
#include "core/text.h"

static const struct {
  const char *name, *short_name;
  int bits;
  wgops_dtype_class class;
  const char *nickname;  // From C or PyTorch. Its width varies, so it leads only to a suggestion.
} dtypes[WGOPS_DTYPE_END] = {
    [WGOPS_BOOL] = {"bool", "bool", 8, WGOPS_CLASS_BOOL},
    [WGOPS_U2] = {"uint2", "u2", 2, WGOPS_CLASS_UNSIGNED},
    [WGOPS_U4] = {"uint4", "u4", 4, WGOPS_CLASS_UNSIGNED},
    [WGOPS_U8] = {"uint8", "u8", 8, WGOPS_CLASS_UNSIGNED},
    [WGOPS_U16] = {"uint16", "u16", 16, WGOPS_CLASS_UNSIGNED},
    [WGOPS_U32] = {"uint32", "u32", 32, WGOPS_CLASS_UNSIGNED},
    [WGOPS_U64] = {"uint64", "u64", 64, WGOPS_CLASS_UNSIGNED},
    [WGOPS_I2] = {"int2", "i2", 2, WGOPS_CLASS_SIGNED},
    [WGOPS_I4] = {"int4", "i4", 4, WGOPS_CLASS_SIGNED},
    [WGOPS_I8] = {"int8", "i8", 8, WGOPS_CLASS_SIGNED},
    [WGOPS_I16] = {"int16", "i16", 16, WGOPS_CLASS_SIGNED, "short"},
    [WGOPS_I32] = {"int32", "i32", 32, WGOPS_CLASS_SIGNED, "int"},
    [WGOPS_I64] = {"int64", "i64", 64, WGOPS_CLASS_SIGNED, "long"},
    [WGOPS_F4E2M1] = {"float4e2m1", "f4e2m1", 4, WGOPS_CLASS_FLOAT},
    [WGOPS_F8E4M3FN] = {"float8e4m3fn", "f8e4m3fn", 8, WGOPS_CLASS_FLOAT},
    [WGOPS_F8E4M3FNUZ] = {"float8e4m3fnuz", "f8e4m3fnuz", 8, WGOPS_CLASS_FLOAT},
    [WGOPS_F8E5M2] = {"float8e5m2", "f8e5m2", 8, WGOPS_CLASS_FLOAT},
    [WGOPS_F8E5M2FNUZ] = {"float8e5m2fnuz", "f8e5m2fnuz", 8, WGOPS_CLASS_FLOAT},
    [WGOPS_F8E8M0] = {"float8e8m0", "f8e8m0", 8, WGOPS_CLASS_FLOAT},
    [WGOPS_F16] = {"float16", "f16", 16, WGOPS_CLASS_FLOAT, "half"},
    [WGOPS_BF16] = {"bfloat16", "bf16", 16, WGOPS_CLASS_FLOAT},
    [WGOPS_F32] = {"float32", "f32", 32, WGOPS_CLASS_FLOAT, "float"},
    [WGOPS_F64] = {"float64", "f64", 64, WGOPS_CLASS_FLOAT, "double"},
};

static unsigned row_of(wgops_dtype dtype) {
  return (unsigned)dtype < WGOPS_DTYPE_END ? dtype : WGOPS_NO_DTYPE;
}

int wgops_dtype_bits(wgops_dtype dtype) { return dtypes[row_of(dtype)].bits; }

wgops_dtype_class wgops_dtype_classify(wgops_dtype dtype) { return dtypes[row_of(dtype)].class; }

const char *wgops_dtype_name(wgops_dtype dtype) {
  return wgops_dtype_bits(dtype) ? dtypes[dtype].name : "unknown";
}

const char *dtype_short_name(wgops_dtype dtype) { return dtypes[row_of(dtype)].short_name; }

wgops_status wgops_dtype_parse(const char *name, wgops_dtype *out_dtype) {
  REQUIRE(name);
  REQUIRE(out_dtype);
  suggestion suggestion = {.typed = name};
  const char *meant = NULL;
  for (wgops_dtype dtype = 0; dtype < WGOPS_DTYPE_END; dtype++) {
    if (!dtypes[dtype].name) continue;
    if (strcasecmp(name, dtypes[dtype].name) == 0 ||
        strcasecmp(name, dtypes[dtype].short_name) == 0) {
      *out_dtype = dtype;
      return WGOPS_OK;
    }
    const char *spellings[] = {dtypes[dtype].name, dtypes[dtype].short_name,
                               dtypes[dtype].nickname};
    for (int i = 0; i < COUNT_OF(spellings) && spellings[i]; i++) {
      if (suggestion_offer(&suggestion, spellings[i])) meant = dtypes[dtype].name;
    }
  }
  if (strcasecmp(name, "string") == 0 || strncasecmp(name, "complex", 7) == 0) {
    return fail(WGOPS_UNSUPPORTED, "%.64s tensors are not supported", name);
  }
  return fail(WGOPS_INVALID, "unknown dtype '%.64s'; the nearest name is '%s'", name, meant);
}

wgops_status dtype_from_number(int64_t number, wgops_dtype *out_dtype) {
  static const char *const refused[] = {[8] = "string", [14] = "complex64", [15] = "complex128"};
  if (number <= WGOPS_NO_DTYPE || number >= WGOPS_DTYPE_END) {
    return fail(WGOPS_INVALID, "%lld is not a dtype", (long long)number);
  }
  if (!dtypes[number].name) return wgops_dtype_parse(refused[number], out_dtype);
  *out_dtype = (wgops_dtype)number;
  return WGOPS_OK;
}
