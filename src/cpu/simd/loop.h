// How loops are written: as scalar C over one block, which the compiler turns into vectors.
#pragma once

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

// Operand `k` from element `i` on, as far as the end of that element's block.
#define OPERAND(Type, k, i) ((const Type *)in->data[k] + ((i) & (in->walks[k] | (BLOCK - 1))))

// Runs `statement` for each block, and prefetches between them. The copy of the operands lets the
// compiler keep them in registers.
#define BLOCK_LOOP(name, statement)                                            \
  static bool name(void *restrict out, const operands *given, int64_t count) { \
    const operands in[1] = {*given};                                           \
    const char *ahead = in->ahead;                                             \
    for (int64_t block = 0; block < count; block += BLOCK) {                   \
      for (int64_t i = 0; i < in->ahead_lines; i++, ahead += CACHE_LINE)       \
        __builtin_prefetch(ahead);                                             \
      statement                                                                \
    }                                                                          \
    return false;                                                              \
  }

// Defines a loop that gives `result` for each element, after `arguments` are declared.
#define LOOP(name, Out, arguments, result)                                         \
  BLOCK_LOOP(                                                                      \
      name, _Pragma("GCC unroll 8") for (int64_t lane = 0; lane < BLOCK; lane++) { \
        arguments;                                                                 \
        ((Out *)out)[block + lane] = (Out)(result);                                \
      })

#define ARGUMENT(Type, k) ((const Type *)in->data[k] + (block & in->walks[k]))[lane]
#define UNARY(name, Out, In, result) LOOP(name, Out, In x = ARGUMENT(In, 0), result)
#define BINARY(name, Out, In, result) \
  LOOP(name, Out, In x = ARGUMENT(In, 0); In y = ARGUMENT(In, 1), result)

// For what has no vector form, or must not look past `count`: `result` may set `faulted`.
#define ONE_BY_ONE(name, Type, result)                                      \
  static bool name(void *restrict out, const operands *in, int64_t count) { \
    bool faulted = false;                                                   \
    for (int64_t i = 0; i < count; i++) {                                   \
      Type x = *OPERAND(Type, 0, i);                                        \
      __attribute__((unused)) Type y = *OPERAND(Type, 1, i);                \
      ((Type *)out)[i] = (Type)(result);                                    \
    }                                                                       \
    return faulted;                                                         \
  }
