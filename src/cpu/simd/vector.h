// Explicit vectors, for loops that carry values in registers. One type holds lanes of any dtype of
// 32 or 64 bits; the `dtype` and `prim` arguments are constants once these are inlined.
#pragma once

#include <string.h>

#include "cpu/simd/loop.h"

#define VECTOR_OF(T) T __attribute__((vector_size(VECTOR_BYTES)))
#define AS(T, v) ((VECTOR_OF(T))(v))

typedef VECTOR_OF(F32) vector;
typedef F32 loose_vector __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
// What x86's instructions take for integers of any width, and for a vector's worth of float16.
typedef long long integers __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
typedef long long halves __attribute__((vector_size(VECTOR_BYTES / 2), aligned(1), may_alias));

// Lists `f(i, n)` for each 32-bit word of a vector.
#define FOUR_WORDS(f, i, n) f(i, n), f((i) + 1, n), f((i) + 2, n), f((i) + 3, n)
#if VECTOR_BYTES == 64
#define EACH_WORD(f, n) \
  FOUR_WORDS(f, 0, n), FOUR_WORDS(f, 4, n), FOUR_WORDS(f, 8, n), FOUR_WORDS(f, 12, n)
#elif VECTOR_BYTES == 32
#define EACH_WORD(f, n) FOUR_WORDS(f, 0, n), FOUR_WORDS(f, 4, n)
#else
#define EACH_WORD(f, n) FOUR_WORDS(f, 0, n)
#endif

enum { WORDS = VECTOR_BYTES / 4 };
enum { LONGEST_CHAIN = 64 };  // Of additions, as rounding errors grow with it.

INLINE int64_t lane_bytes(wgops_dtype dtype) {
  return dtype == WGOPS_F64 || dtype == WGOPS_I64 || dtype == WGOPS_U64 ? 8 : 4;
}

// ---- Moves ------------------------------------------------------------------------------------

INLINE vector load_vector(const char *from) { return *(const loose_vector *)from; }
INLINE void store_vector(char *to, vector v) { *(loose_vector *)to = v; }

#define REPEATED(i, value) (value)

INLINE vector broadcast(wgops_dtype dtype, const char *element) {
  if (lane_bytes(dtype) == 8) return (vector)((VECTOR_OF(U64)){0} + *(const U64 *)element);
  return (vector){EACH_WORD(REPEATED, *(const F32 *)element)};
}

INLINE vector blend(vector mask, vector set, vector clear) {
  return (vector)((AS(U32, mask) & AS(U32, set)) | (~AS(U32, mask) & AS(U32, clear)));
}

#define BYTE_OFFSET(i, n) ((i) * (n))

INLINE vector first_bytes(int64_t bytes) {
  return (vector)((VECTOR_OF(I32)){EACH_WORD(BYTE_OFFSET, 4)} < (I32)bytes);
}

// These two touch no more than `bytes`, and the rest of a load is zero.
INLINE vector load_part(const char *from, int64_t bytes) {
  if (bytes >= VECTOR_BYTES) return load_vector(from);
#if VECTOR_BYTES == 64
  return _mm512_maskz_loadu_ps((__mmask16)((1 << bytes / 4) - 1), from);
#elif VECTOR_BYTES == 32
  return _mm256_maskload_ps((const F32 *)from, (__m256i)first_bytes(bytes));
#else
  vector part = {0};
  memcpy(&part, from, (size_t)bytes);
  return part;
#endif
}

INLINE void store_part(char *to, vector v, int64_t bytes) {
  bytes >= VECTOR_BYTES ? store_vector(to, v) : (void)memcpy(to, &v, (size_t)bytes);
}

// ---- Arithmetic -------------------------------------------------------------------------------

// Signed integers are taken as unsigned, so that they wrap.
#define IN_LANES(dtype, formula)                     \
  ((dtype) == WGOPS_F32     ? (vector)(formula(F32)) \
   : (dtype) == WGOPS_F64   ? (vector)(formula(F64)) \
   : lane_bytes(dtype) == 4 ? (vector)(formula(U32)) \
                            : (vector)(formula(U64)))

#define SUM(T) AS(T, a) + AS(T, b)
#define DIFFERENCE(T) AS(T, a) - AS(T, b)
#define PRODUCT(T) AS(T, a) * AS(T, b)
#define PRODUCT_PLUS(T) PRODUCT(T) + AS(T, c)
#define IS_NAN(T) AS(T, a) != AS(T, a)

INLINE vector add(wgops_dtype dtype, vector a, vector b) { return IN_LANES(dtype, SUM); }
INLINE vector multiply(wgops_dtype dtype, vector a, vector b) { return IN_LANES(dtype, PRODUCT); }
INLINE vector is_nan(wgops_dtype dtype, vector a) { return IN_LANES(dtype, IS_NAN); }

INLINE vector subtract(wgops_dtype dtype, vector a, vector b) {
  return IN_LANES(dtype, DIFFERENCE);
}

INLINE vector multiply_add(wgops_dtype dtype, vector a, vector b, vector c) {
  return IN_LANES(dtype, PRODUCT_PLUS);
}

INLINE vector is_less(wgops_dtype dtype, vector a, vector b) {
  switch (dtype) {
    case WGOPS_F32: return (vector)(a < b);
    case WGOPS_F64: return (vector)(AS(F64, a) < AS(F64, b));
    case WGOPS_I32: return (vector)(AS(I32, a) < AS(I32, b));
    case WGOPS_U32: return (vector)(AS(U32, a) < AS(U32, b));
    case WGOPS_I64: return (vector)(AS(I64, a) < AS(I64, b));
    default: return (vector)(AS(U64, a) < AS(U64, b));
  }
}

// MIN or MAX, which gives `a` where either is NaN.
INLINE vector extreme(primitive prim, wgops_dtype dtype, vector a, vector b) {
#ifdef X86
#define EITHER(type, T) \
  (vector)(prim == PRIM_MIN ? X86(min_##type)((T)b, (T)a) : X86(max_##type)((T)b, (T)a))
  if (dtype == WGOPS_F32) return EITHER(ps, vector);
  if (dtype == WGOPS_I32) return EITHER(epi32, integers);
  if (dtype == WGOPS_U32) return EITHER(epu32, integers);
#endif
  return blend(prim == PRIM_MIN ? is_less(dtype, b, a) : is_less(dtype, a, b), b, a);
}

// ADD, MUL, MIN or MAX.
INLINE vector combine(primitive prim, wgops_dtype dtype, vector a, vector b) {
  if (prim == PRIM_ADD) return add(dtype, a, b);
  if (prim == PRIM_MUL) return multiply(dtype, a, b);
  vector best = extreme(prim, dtype, a, b);
#if VECTOR_BYTES == 64
  if (dtype == WGOPS_F32) return _mm512_mask_mov_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), best);
#endif
  return (vector)(AS(U32, best) | AS(U32, is_nan(dtype, b)));  // All ones is a NaN too.
}

INLINE vector neutral_sum(wgops_dtype dtype) {
  if (dtype == WGOPS_F64) return (vector) - (VECTOR_OF(F64)){0};
  return dtype == WGOPS_F32 ? -(vector){0} : (vector){0};
}

#define EXCHANGED(i, words) (((i) ^ (words)) % WORDS)
#define COMBINE_AT(words) \
  v = combine(prim, dtype, v, __builtin_shufflevector(v, v, EACH_WORD(EXCHANGED, words)))

// Combines a vector's lanes into one element.
INLINE void store_combined(primitive prim, wgops_dtype dtype, char *to, vector v) {
  if (WORDS > 8) COMBINE_AT(8);
  if (WORDS > 4) COMBINE_AT(4);
  COMBINE_AT(2);
  if (lane_bytes(dtype) == 4) COMBINE_AT(1);
  memcpy(to, &v, (size_t)lane_bytes(dtype));
}

// The entries of a table by dtype, of what comes out the same for signed and unsigned integers.
#define LANE_ENTRIES(name)                                                      \
  [WGOPS_F32] = name##_F32, [WGOPS_F64] = name##_F64, [WGOPS_I32] = name##_U32, \
  [WGOPS_U32] = name##_U32, [WGOPS_I64] = name##_U64, [WGOPS_U64] = name##_U64
#define EACH_LANE(X, ...) \
  X(F32, __VA_ARGS__) X(F64, __VA_ARGS__) X(U32, __VA_ARGS__) X(U64, __VA_ARGS__)
