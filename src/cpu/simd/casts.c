// Conversions between the common dtypes, and the pieces that the rest are made of.
#include <math.h>

#include "cpu/simd/casts.h"

#define VECTOR_LOOP(name, Out, ...) VECTOR_BLOCK(name, Out, __VA_ARGS__) LOOP_OF_BLOCKS(name, Out)

LOOP_OF_BLOCKS(F16_to_F32, F32)
LOOP_OF_BLOCKS(F32_to_F16, F16)
LOOP_OF_BLOCKS(F32_to_U8, U8)
LOOP_OF_BLOCKS(F32_to_I8, I8)
LOOP_OF_BLOCKS(U8_to_F32, F32)
LOOP_OF_BLOCKS(I8_to_F32, F32)
LOOP_OF_BLOCKS(U8_to_U32, U32)
LOOP_OF_BLOCKS(I8_to_U32, U32)

// ---- Integers ---------------------------------------------------------------------------------

#define CONVERT(From, To) UNARY(From##_to_##To, To, From, x)
#define RESIZE(narrow, wide)  \
  CONVERT(U##narrow, U##wide) \
  CONVERT(I##narrow, U##wide) \
  CONVERT(U##wide, U##narrow)

#define EACH_RESIZE(X) X(8, 16) X(8, 64) X(16, 32) X(16, 64) X(32, 64)
EACH_RESIZE(RESIZE)
CONVERT(U32, U8)

#define BY_SIZE(T)                                         \
  UNARY(any_bit_##T, U8, T, (T)(x & (T)in->constant) != 0) \
  UNARY(look_up_##T, T, U8, ((const T *)in->table)[x])

BY_SIZE(U8)
BY_SIZE(U16)
BY_SIZE(U32)
BY_SIZE(U64)

// Results are joined into words, as there are fewer slots for stores than for anything else.
#define WIDE_LOOK_UP(T)                                                                 \
  BLOCK_LOOP(                                                                           \
      look_up_wide_##T, T,                                                              \
      UNROLLED for (int first = 0; first < LANES; first += 8 / (int)sizeof(T)) {        \
        U64 word = 0;                                                                   \
        UNROLLED for (int k = 0; k < 8 / (int)sizeof(T); k++) {                         \
          word |= (U64)((const T *)in->table)[((const U16 *)in->data[0])[first + k]]    \
                  << 8 * (int)sizeof(T) * k;                                            \
        }                                                                               \
        __asm__("" : "+r"(word)); /* Keeps the compiler from making vectors of this. */ \
        memcpy(out + first, &word, sizeof word);                                        \
      })
WIDE_LOOK_UP(U8)
WIDE_LOOK_UP(U16)

UNARY(low_bits, U8, U8, x &(U8)in->constant)
UNARY(extend_sign, U8, U8, (x ^ (U8)in->constant) - (U8)in->constant)

// ---- Between integers and floats --------------------------------------------------------------

#define WITH_FLOAT(T, lowest, highest, F) \
  CONVERT(T, F) SATURATE(F, T, lowest, highest) LOOP_OF_BLOCKS(F##_to_##T, T)
#define WITH_FLOATS(...) WITH_FLOAT(__VA_ARGS__, F32) WITH_FLOAT(__VA_ARGS__, F64)

#define EACH_PLAIN_INTEGER(X)  \
  X(U16, 0, UINT16_MAX)        \
  X(U64, 0, UINT64_MAX)        \
  X(I16, INT16_MIN, INT16_MAX) \
  X(I64, INT64_MIN, INT64_MAX)
EACH_PLAIN_INTEGER(WITH_FLOATS)
WITH_FLOAT(U8, 0, UINT8_MAX, F64)
WITH_FLOAT(I8, INT8_MIN, INT8_MAX, F64)
WITH_FLOAT(U32, 0, UINT32_MAX, F64)
WITH_FLOAT(I32, INT32_MIN, INT32_MAX, F64)

#ifdef X86
// The signed conversion gives just the top bit for what is past its range.
INLINE integers saturate_signed(vector x) {
  return X86(cvttps_epi32)(nan_to_zero(x)) ^ (integers)(x >= 0x1p31F);
}

INLINE integers saturate_unsigned(vector x) {
  vector positive = X86(max_ps)(x, (vector){0});
#if VECTOR_BYTES == 64
  return _mm512_cvttps_epu32(positive);
#else
  integers low = _mm256_cvttps_epi32(positive), high = _mm256_cvttps_epi32(x - 0x1p31F);
  return low | (high & _mm256_srai_epi32(low, 31)) | (integers)(x >= 0x1p32F);
#endif
}

CONVERT(U32, F32)
CONVERT(I32, F32)
VECTOR_LOOP(F32_to_U32, U32, F32,
            *(integers *)(to + i) = saturate_unsigned(X86(loadu_ps)(from + i)))
VECTOR_LOOP(F32_to_I32, I32, F32, *(integers *)(to + i) = saturate_signed(X86(loadu_ps)(from + i)))
#else
WITH_FLOAT(I32, INT32_MIN, INT32_MAX, F32)
WITH_FLOAT(U32, 0, UINT32_MAX, F32)
#endif

// Clears the low `count` bits, and sets the next one if any of them was set.
#define STICKY(x, count) \
  (((x) | (((x) & ((1U << (count)) - 1)) + ((1U << (count)) - 1))) >> (count) << (count))

UNARY(sticky_u64_to_f64, F64, U64, x >> 53 ? STICKY(x, 11) : x)
UNARY(sticky_i64_to_f64, F64, U64, (I64)((x + (1ULL << 53)) >> 54 ? STICKY(x, 11) : x))

// ---- Between floats ---------------------------------------------------------------------------

CONVERT(F32, F64)
CONVERT(F64, F32)

INLINE U32 sticky_f32(F64 x) {
  F32 nearest = (F32)x;
  U32 toward_zero = bits_of(nearest) - (fabs((F64)nearest) > fabs(x));
  return toward_zero | ((F64)nearest != x);
}

UNARY(sticky_f64_to_f32, U32, F64, sticky_f32(x))

INLINE U32 round_to_bf16(F32 x) {
  U32 bits = bits_of(x);
  return (x == x ? bits + 0x7FFF + (bits >> 16 & 1) : bits | 0x400000) >> 16;
}

UNARY(F32_to_BF16, U16, F32, round_to_bf16(x))
UNARY(BF16_to_F32, U32, U16, (U32)x << 16)
UNARY(look_up_f32, U8, U32,
      ((const U8 *)in->table)[STICKY(x, 32 - F32_KEY_BITS) >> (32 - F32_KEY_BITS)])

#define PAIR(From, To, loop) [WGOPS_##From][WGOPS_##To] = loop,
#define BOTH_WAYS(A, B) PAIR(A, B, A##_to_##B) PAIR(B, A, B##_to_##A)
#define TO_EITHER_SIGN(From, bits, loop) PAIR(From, U##bits, loop) PAIR(From, I##bits, loop)
#define RESIZE_PAIRS(narrow, wide)                        \
  TO_EITHER_SIGN(U##narrow, wide, U##narrow##_to_U##wide) \
  TO_EITHER_SIGN(I##narrow, wide, I##narrow##_to_U##wide) \
  TO_EITHER_SIGN(U##wide, narrow, U##wide##_to_U##narrow) \
  TO_EITHER_SIGN(I##wide, narrow, U##wide##_to_U##narrow)
#define FLOAT_PAIRS(T, ...) BOTH_WAYS(T, F32) BOTH_WAYS(T, F64)

const cast_loops FOR_THIS_ISA(casts) = {
    .direct = {EACH_RESIZE(RESIZE_PAIRS) RESIZE_PAIRS(8, 32) EACH_PLAIN_INTEGER(FLOAT_PAIRS)
                   FLOAT_PAIRS(U8, ) FLOAT_PAIRS(I8, ) FLOAT_PAIRS(U32, ) FLOAT_PAIRS(I32, )
                       BOTH_WAYS(F32, F64) BOTH_WAYS(F32, F16) BOTH_WAYS(F32, BF16)},
    .any_bit = {any_bit_U8, any_bit_U16, any_bit_U32, any_bit_U64},
    .look_up = {look_up_U8, look_up_U16, look_up_U32, look_up_U64},
    .look_up_wide = {look_up_wide_U8, look_up_wide_U16},
    .look_up_cost = 8 + VECTOR_BYTES / 4,
    .look_up_f32 = look_up_f32,
    .low_bits = low_bits,
    .extend_sign = extend_sign,
    .sticky_f64_to_f32 = sticky_f64_to_f32,
    .sticky_i64_to_f64 = sticky_i64_to_f64,
    .sticky_u64_to_f64 = sticky_u64_to_f64,
};
