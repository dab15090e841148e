// How loops are written: as scalar C over one block, which the compiler turns into vectors.
#pragma once

#include <string.h>

#include "core/numbers.h"
#include "cpu/simd.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define FOR_THIS_ISA(name) name##_avx512
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define FOR_THIS_ISA(name) name##_avx2
#define VECTOR_BYTES 32
#else
#define FOR_THIS_ISA(name) name##_portable
#define VECTOR_BYTES 16
#endif

#define INLINE static inline __attribute__((always_inline))

// Named as the dtypes are, for macros to paste.
typedef uint8_t U8;
typedef uint16_t U16;
typedef uint32_t U32;
typedef uint64_t U64;
typedef int8_t I8;
typedef int16_t I16;
typedef int32_t I32;
typedef int64_t I64;
typedef float F32;
typedef double F64;

#define BITS_AS(To, From, x) \
  (((union {                 \
     From from;              \
     To to;                  \
   }){x})                    \
       .to)

INLINE U32 bits_of(F32 x) { return BITS_AS(U32, F32, x); }
INLINE F32 float_of(U32 bits) { return BITS_AS(F32, U32, bits); }

// These pass a NaN in `x` through. GCC makes one instruction of each only if it cannot see the
// limit.
INLINE F32 at_most(F32 x, F32 limit) { return limit + opaque_zero < x ? limit + opaque_zero : x; }
INLINE F32 at_least(F32 x, F32 limit) { return limit + opaque_zero > x ? limit + opaque_zero : x; }
INLINE F32 within(F32 x, F32 low, F32 high) { return at_most(at_least(x, low), high); }

// Operand `k` from element `i` on, as far as the end of that element's block.
#define OPERAND(Type, k, i) ((const Type *)in->data[k] + ((i) & (in->walks[k] | (BLOCK - 1))))

INLINE void stream_line(char *to, const char *from) {
#if defined(__AVX512F__)
  _mm512_stream_si512((void *)to, _mm512_loadu_si512(from));
#elif defined(__AVX2__)
  _mm256_stream_si256((void *)to, _mm256_loadu_si256((const void *)from));
  _mm256_stream_si256((void *)(to + 32), _mm256_loadu_si256((const void *)(from + 32)));
#else
  memcpy(to, from, CACHE_LINE);
#endif
}

INLINE void stream_block(char *to, const char *from, int64_t block, int64_t size) {
  for (int64_t i = 0; i < size * BLOCK; i += CACHE_LINE)
    stream_line(to + block * size + i, from + block * size + i);
}

// Runs `statement` for each block, which may set `faulted`, and keeps memory busy between them. The
// copy of the operands lets the compiler keep them in registers.
#define BLOCK_LOOP(name, Out, ...)                                             \
  static bool name(void *restrict out, const operands *given, int64_t count) { \
    const operands in[1] = {*given};                                           \
    const char *ahead = in->ahead;                                             \
    U32 faulted = 0;                                                           \
    for (int64_t block = 0; block < count; block += BLOCK) {                   \
      for (int64_t i = 0; i < in->ahead_lines; i++, ahead += CACHE_LINE)       \
        __builtin_prefetch(ahead);                                             \
      __VA_ARGS__                                                              \
      if (__builtin_expect(in->streamed != NULL, false))                       \
        stream_block(in->streamed, out, block, sizeof(Out));                   \
    }                                                                          \
    return faulted;                                                            \
  }

// Defines a loop that gives `result` for each element, after `arguments` are declared.
#define LOOP(name, Out, arguments, result)                                              \
  BLOCK_LOOP(                                                                           \
      name, Out, _Pragma("GCC unroll 8") for (int64_t lane = 0; lane < BLOCK; lane++) { \
        arguments;                                                                      \
        ((Out *)out)[block + lane] = (Out)(result);                                     \
      })

#define ARGUMENT(Type, k) ((const Type *)in->data[k] + (block & in->walks[k]))[lane]
#define UNARY(name, Out, In, result) LOOP(name, Out, In x = ARGUMENT(In, 0), result)
#define BINARY(name, Out, In, result) \
  LOOP(name, Out, In x = ARGUMENT(In, 0); In y = ARGUMENT(In, 1), result)

// Runs the statement that follows for each `i` of the block that is below `count`.
#define UP_TO_COUNT for (int64_t i = block; i < min64(block + BLOCK, count); i++)

// For what has no vector form, or must not look past `count`.
#define ONE_BY_ONE(name, Type, result)                         \
  BLOCK_LOOP(                                                  \
      name, Type, UP_TO_COUNT {                                \
        Type x = *OPERAND(Type, 0, i);                         \
        __attribute__((unused)) Type y = *OPERAND(Type, 1, i); \
        ((Type *)out)[i] = (Type)(result);                     \
      })
