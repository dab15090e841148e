// The conversions of a block that other loops build in.
#pragma once

#include <math.h>

#include "cpu/simd/vector.h"

typedef U16 F16;

// For what the compiler cannot find alone: `statement` converts a vector's worth at `i`.
#define VECTOR_BLOCK(name, Out, In, statement)            \
  BLOCK_FUNCTION(                                         \
      name, Out, for (int i = 0; i < LANES; i += WORDS) { \
        const In *from = (const In *)in->data[0];         \
        Out *to = out;                                    \
        statement;                                        \
      })

#define UNARY_BLOCK(name, Out, In, result) \
  BLOCK_FUNCTION(                          \
      name, Out, EACH_LANE_OF_BLOCK {      \
        In x = ARGUMENT(In, 0);            \
        out[lane] = (Out)(result);         \
      })

// ---- From bytes -------------------------------------------------------------------------------

#ifdef X86
#define WIDENED(type)    \
  X86(cvt##type##_epi32) \
  (WORDS == 16 ? _mm_loadu_si128((const void *)(from + i)) : _mm_loadu_si64(from + i))
#define WIDEN_BYTES(T, type)                                              \
  VECTOR_BLOCK(T##_to_U32, U32, T, *(integers *)(to + i) = WIDENED(type)) \
  VECTOR_BLOCK(T##_to_F32, F32, T, X86(storeu_ps)(to + i, X86(cvtepi32_ps)(WIDENED(type))))
#else
#define WIDEN_BYTES(T, type) UNARY_BLOCK(T##_to_U32, U32, T, x) UNARY_BLOCK(T##_to_F32, F32, T, x)
#endif
WIDEN_BYTES(U8, epu8)
WIDEN_BYTES(I8, epi8)

// ---- To integers ------------------------------------------------------------------------------

// NaN gives zero. `highest` may round up to a power of two, which is the first value past it.
#define SATURATE(F, T, lowest, highest)                                            \
  INLINE T saturate_##F##_##T(F x) {                                               \
    if (sizeof(T) < 4 && sizeof(F) == 4)                                           \
      return (T)(I32)within((F32)(x == x ? x : 0), (F32)(lowest), (F32)(highest)); \
    F raised = x > (F)(lowest) ? x : (F)(lowest);                                  \
    F number = (lowest) == 0 || x == x ? raised : 0;                               \
    return number >= (F)(highest) ? (highest) : (T)number;                         \
  }                                                                                \
  UNARY_BLOCK(F##_to_##T, T, F, saturate_##F##_##T(x))

#ifdef X86
// Packing takes a word from each of four vectors in turn, within each 16 bytes.
#define PACKED_WORD(i, parts) ((i) % (parts)*4 + (i) / (parts))

// Four vectors of 32-bit integers as one of bytes, saturated.
INLINE integers packed_bytes(const integers whole[4], bool is_signed) {
  integers low = X86(packs_epi32)(whole[0], whole[1]), high = X86(packs_epi32)(whole[2], whole[3]);
  vector bytes = (vector)(is_signed ? X86(packs_epi16)(low, high) : X86(packus_epi16)(low, high));
  return (integers)__builtin_shufflevector(bytes, bytes, EACH_WORD(PACKED_WORD, WORDS / 4));
}

INLINE vector nan_to_zero(vector x) {
  return (vector)(AS(U32, x) & ~AS(U32, is_nan(WGOPS_F32, x)));
}

// Packing saturates, so it is enough to keep NaNs and large numbers from the conversion.
INLINE void narrow_four_vectors(void *to, const F32 *from, bool is_signed) {
  integers whole[4];
  for (int64_t k = 0; k < 4; k++) {
    vector x = X86(loadu_ps)(from + k * WORDS);
    whole[k] =
        X86(cvttps_epi32)(X86(min_ps)(X86(set1_ps)(UINT8_MAX), is_signed ? nan_to_zero(x) : x));
  }
  *(integers *)to = packed_bytes(whole, is_signed);
}

BLOCK_FUNCTION(F32_to_U8, U8, narrow_four_vectors(out, (const F32 *)in->data[0], false);)
BLOCK_FUNCTION(F32_to_I8, I8, narrow_four_vectors(out, (const F32 *)in->data[0], true);)
#else
SATURATE(F32, U8, 0, UINT8_MAX)
SATURATE(F32, I8, INT8_MIN, INT8_MAX)
#endif

// ---- To and from float16 ----------------------------------------------------------------------

#ifdef X86
VECTOR_BLOCK(F16_to_F32, F32, U16,
             X86(storeu_ps)(to + i, X86(cvtph_ps)(*(const halves *)(from + i))))
VECTOR_BLOCK(F32_to_F16, U16, F32, *(halves *)(to + i) = X86(cvtps_ph)(X86(loadu_ps)(from + i), 0))
#else
enum { F16_REBIAS = (127 - 15) << 23 };

INLINE U32 widen_f16(U32 half) {
  U32 code = half & 0x7FFF;
  U32 normal = (code << 13) + (code >= 0x7C00 ? 2 * F16_REBIAS : F16_REBIAS);
  U32 subnormal = bits_of((F32)(I32)code * 0x1p-24F);
  return (code < 0x400 ? subnormal : normal) | (half ^ code) << 16;
}

INLINE U32 round_to_f16(F32 x) {
  F32 size = fabsf(x);
  U32 bits = bits_of(size);
  U32 normal = (bits - F16_REBIAS + 0xFFF + (bits >> 13 & 1)) >> 13;
  // The last place of 0.5 is that of a subnormal float16, so the addition does the rounding.
  U32 subnormal = bits_of(size + 0.5F) - bits_of(0.5F);
  U32 finite = size < 0x1p-14F ? subnormal : normal;
  U32 beyond = x == x ? 0x7C00 : 0x7E00;
  return (size < 0x1p16F ? finite : beyond) | (bits_of(x) ^ bits) >> 16;
}

UNARY_BLOCK(F16_to_F32, F32, U16, float_of(widen_f16(x)))
UNARY_BLOCK(F32_to_F16, U16, F32, round_to_f16(x))
#endif
