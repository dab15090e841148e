// The primitives whose results are approximate.
#include <sleef.h>
#include <string.h>

#include "core/numbers.h"
#include "cpu/simd/elementary.h"

// SLEEF names a function by the lanes in its vector.
#if defined(__AVX512F__)
#define SLEEF_F32(name, ulps) Sleef_##name##f16_##ulps##avx512f
#define SLEEF_F64(name, ulps) Sleef_##name##d8_##ulps##avx512f
#elif defined(__AVX2__)
#define SLEEF_F32(name, ulps) Sleef_##name##f8_##ulps##avx2
#define SLEEF_F64(name, ulps) Sleef_##name##d4_##ulps##avx2
#elif defined(__SSE2__) || defined(__aarch64__)
#define SLEEF_F32(name, ulps) Sleef_##name##f4_##ulps
#define SLEEF_F64(name, ulps) Sleef_##name##d2_##ulps
#else
#define SLEEF_F32(name, ulps) Sleef_##name##f_##ulps
#define SLEEF_F64(name, ulps) Sleef_##name##_##ulps
#define LANES_OF(T) T
#endif

#ifndef LANES_OF
#define LANES_OF(T) T __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias))
#endif
typedef LANES_OF(F32) lanes_F32;
typedef LANES_OF(F64) lanes_F64;

#define LANES_AT(T, k) (*(const lanes_##T *)&ARGUMENT(T, k))
#define SLEEF_BLOCK(block_name, name, T, ulps, ...)                                                \
  BLOCK_FUNCTION(                                                                                  \
      block_name, T,                                                                               \
      for (int64_t lane = 0; lane < in->count; lane += (int64_t)(sizeof(lanes_##T) / sizeof(T))) { \
        lanes_##T result = SLEEF_##T(name, ulps)(__VA_ARGS__);                                     \
        memcpy(out + lane, &result, sizeof result);                                                \
      })

#define SLEEF_LOOP(name, T, ...) \
  SLEEF_BLOCK(name##_##T, name, T, __VA_ARGS__) LOOP_OF_BLOCKS(name##_##T, T)

#define TAME_F32(name) TAMED(name##_F32, is_tame_for_##name(x), tame_##name(x), name##_f32(x))
#define OWN_F32(name) UNARY(name##_F32, F32, F32, name##_f32(x))
#ifndef FP_FAST_FMAF
#define ANGLE_F32(name) SLEEF_LOOP(name, F32, u35, LANES_AT(F32, 0))
#else
// A tame angle gives the same bits whatever else the block holds, which SLEEF does not promise.
#define ANGLE_F32(name)                                                                        \
  SLEEF_BLOCK(any_##name##_F32, name, F32, u35, LANES_AT(F32, 0))                              \
  BLOCK_LOOP(name##_F32, F32, {                                                                \
    F32 any[LANES];                                                                            \
    U32 wild = 0;                                                                              \
    EACH_LANE_OF_BLOCK WITH_FLOATS_OF_LANE(out[lane] = tame_##name(x);                         \
                                           wild |= is_tame_angle(x) ? 0 : UINT32_MAX);         \
    if (!wild) return 0;                                                                       \
    any_##name##_F32_block(any, &(block){{in->data[0]}, .count = LANES});                      \
    EACH_LANE_OF_BLOCK WITH_FLOATS_OF_LANE(out[lane] =                                         \
                                               where(is_tame_angle(x), out[lane], any[lane])); \
  })
#endif
#define SLEEF_F64_LOOP(name) SLEEF_LOOP(name, F64, u10, LANES_AT(F64, 0))
#define LIBM_F64(name) ONE_BY_ONE(name##_F64, F64, F64, name(x))

// X(NAME, name, float32 loop, float64 loop). Where SLEEF's float64 functions overflow before the
// true ones do, libm's stand in.
#define FUNCTIONS(X)                        \
  X(EXP, exp, TAME_F32, SLEEF_F64_LOOP)     \
  X(EXPM1, expm1, TAME_F32, SLEEF_F64_LOOP) \
  X(LOG, log, TAME_F32, SLEEF_F64_LOOP)     \
  X(LOG1P, log1p, TAME_F32, LIBM_F64)       \
  X(SIN, sin, ANGLE_F32, SLEEF_F64_LOOP)    \
  X(COS, cos, ANGLE_F32, SLEEF_F64_LOOP)    \
  X(TAN, tan, ANGLE_F32, SLEEF_F64_LOOP)    \
  X(ASIN, asin, OWN_F32, SLEEF_F64_LOOP)    \
  X(ACOS, acos, OWN_F32, SLEEF_F64_LOOP)    \
  X(ATAN, atan, OWN_F32, SLEEF_F64_LOOP)    \
  X(SINH, sinh, OWN_F32, LIBM_F64)          \
  X(COSH, cosh, OWN_F32, LIBM_F64)          \
  X(TANH, tanh, OWN_F32, SLEEF_F64_LOOP)    \
  X(ASINH, asinh, OWN_F32, LIBM_F64)        \
  X(ACOSH, acosh, OWN_F32, LIBM_F64)        \
  X(ATANH, atanh, OWN_F32, SLEEF_F64_LOOP)  \
  X(ERF, erf, OWN_F32, SLEEF_F64_LOOP)

#define DEFINE(NAME, name, f32_loop, f64_loop) f32_loop(name) f64_loop(name)
FUNCTIONS(DEFINE)
SLEEF_LOOP(pow, F64, u10, LANES_AT(F64, 0), LANES_AT(F64, 1))

// In stages, since the processor cannot overlap chains as long as the whole.
BLOCK_LOOP(pow_F32, F32, {
  F64 exponents[LANES];
  U32 wild = 0;
  EACH_LANE_OF_BLOCK WITH_FLOATS_OF_LANE(exponents[lane] = exponent_of_power(x, y));
  EACH_LANE_OF_BLOCK out[lane] = (F32)exp2_f64(exponents[lane]);
  EACH_LANE_OF_BLOCK WITH_FLOATS_OF_LANE(wild |= is_tame_for_pow(x, y) ? 0 : UINT32_MAX);
  if (wild) {
    EACH_LANE_OF_BLOCK WITH_FLOATS_OF_LANE(out[lane] = any_power(x, y, out[lane]));
  }
})

#define ENTRY(NAME, name, ...) .f32[PRIM_##NAME] = name##_F32, .f64[PRIM_##NAME] = name##_F64,
// There are enough independent chains to keep two units of four cycles' latency busy.
static float multiply_add(int64_t count) {
  enum { CHAINS = 12, WIDTH = VECTOR_BYTES / sizeof(F32) };
  typedef F32 chain __attribute__((vector_size(VECTOR_BYTES)));
  chain chains[CHAINS];
  for (int i = 0; i < CHAINS; i++) chains[i] = (chain){(F32)i};
  for (int64_t round = count / CHAINS / WIDTH; round > 0; round--) {
    _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) chains[i] = chains[i] * 0.9F + 0.1F;
  }
  for (int i = 1; i < CHAINS; i++) chains[0] += chains[i];
  return chains[0][0];
}

const maths_loops FOR_THIS_ISA(maths) = {.multiply_add = multiply_add,
                                         FUNCTIONS(ENTRY) ENTRY(POW, pow, )};
