// The conversions of a block that other loops build in.
#pragma once

#include <math.h>

#include "cpu/simd/loop.h"

typedef U16 F16;

// For what the compiler cannot find alone: `statement` converts a vector's worth at `i`.
#define VECTOR_BLOCK(name, Out, In, statement)                       \
  BLOCK_FUNCTION(                                                    \
      name, Out, for (int i = 0; i < LANES; i += VECTOR_BYTES / 4) { \
        const In *from = (const In *)in->data[0];                    \
        Out *to = out;                                               \
        statement;                                                   \
      })

#define UNARY_BLOCK(name, Out, In, result) \
  BLOCK_FUNCTION(                          \
      name, Out, EACH_LANE_OF_BLOCK {      \
        In x = ARGUMENT(In, 0);            \
        out[lane] = (Out)(result);         \
      })

// ---- From bytes -------------------------------------------------------------------------------

#if VECTOR_BYTES == 32
#define WIDEN_BYTES(T, widen)                                                          \
  VECTOR_BLOCK(T##_to_U32, U32, T,                                                     \
               _mm256_storeu_si256((void *)(to + i), widen(_mm_loadu_si64(from + i)))) \
  VECTOR_BLOCK(T##_to_F32, F32, T,                                                     \
               _mm256_storeu_ps(to + i, _mm256_cvtepi32_ps(widen(_mm_loadu_si64(from + i)))))
#else
#define WIDEN_BYTES(T, widen) UNARY_BLOCK(T##_to_U32, U32, T, x) UNARY_BLOCK(T##_to_F32, F32, T, x)
#endif
WIDEN_BYTES(U8, _mm256_cvtepu8_epi32)
WIDEN_BYTES(I8, _mm256_cvtepi8_epi32)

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

#if VECTOR_BYTES == 32
// Four vectors of 32-bit integers as one of bytes, saturated.
INLINE __m256i packed_bytes(const __m256i whole[4], bool is_signed) {
  __m256i low = _mm256_packs_epi32(whole[0], whole[1]),
          high = _mm256_packs_epi32(whole[2], whole[3]);
  __m256i bytes = is_signed ? _mm256_packs_epi16(low, high) : _mm256_packus_epi16(low, high);
  return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

// Packing saturates, so it is enough to keep NaNs and large numbers from the conversion.
INLINE void narrow_four_vectors(void *to, const F32 *from, bool is_signed) {
  __m256i whole[4];
  for (int64_t k = 0; k < 4; k++) {
    __m256 x = _mm256_loadu_ps(from + 8 * k);
    if (is_signed) x = _mm256_and_ps(x, _mm256_cmp_ps(x, x, _CMP_ORD_Q));
    whole[k] = _mm256_cvttps_epi32(_mm256_min_ps(_mm256_set1_ps(UINT8_MAX), x));
  }
  _mm256_storeu_si256(to, packed_bytes(whole, is_signed));
}

BLOCK_FUNCTION(F32_to_U8, U8, narrow_four_vectors(out, (const F32 *)in->data[0], false);)
BLOCK_FUNCTION(F32_to_I8, I8, narrow_four_vectors(out, (const F32 *)in->data[0], true);)
#else
SATURATE(F32, U8, 0, UINT8_MAX)
SATURATE(F32, I8, INT8_MIN, INT8_MAX)
#endif

// ---- To and from float16 ----------------------------------------------------------------------

#if defined(__AVX512F__)
VECTOR_BLOCK(F16_to_F32, F32, U16,
             _mm512_storeu_ps(to + i,
                              _mm512_cvtph_ps(_mm256_loadu_si256((const void *)(from + i)))))
VECTOR_BLOCK(F32_to_F16, U16, F32,
             _mm256_storeu_si256((void *)(to + i), _mm512_cvtps_ph(_mm512_loadu_ps(from + i), 0)))
#elif defined(__F16C__)
VECTOR_BLOCK(F16_to_F32, F32, U16,
             _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(from + i)))))
VECTOR_BLOCK(F32_to_F16, U16, F32,
             _mm_storeu_si128((void *)(to + i), _mm256_cvtps_ph(_mm256_loadu_ps(from + i), 0)))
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
