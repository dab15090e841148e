// Elementary functions of a float32, free of branches so that loops over them become vectors.
// The polynomials are minimax fits for relative error on the ranges named.
#pragma once

#include <math.h>

#include "cpu/simd/loop.h"

#define LN2 0.693147181F
// Few enough bits that its product with an exponent is exact, and the rest.
#define LN2_HIGH 0.693359375F
#define LN2_LOW (-2.12194440e-4F)

// Coefficients come lowest power first.
#define POLYNOMIAL(x, ...) \
  horner(x, (const F32[]){__VA_ARGS__}, sizeof((const F32[]){__VA_ARGS__}) / sizeof(F32))

INLINE F32 horner(F32 x, const F32 *coefficients, size_t count) {
  F32 sum = coefficients[count - 1];
#pragma GCC unroll 16
  for (size_t i = count - 1; i > 0; i--) sum = sum * x + coefficients[i - 1];
  return sum;
}

// These pass a NaN in `x` through.
INLINE F32 at_most(F32 x, F32 limit) { return limit < x ? limit : x; }
INLINE F32 at_least(F32 x, F32 limit) { return limit > x ? limit : x; }

INLINE F32 with_sign_of(F32 x, F32 positive) {
  return float_of(bits_of(positive) | (bits_of(x) & 0x80000000));
}

INLINE F32 power_of_two(I32 exponent) { return float_of((U32)(exponent + 127) << 23); }

// e^x = 2^exponent * (1 + excess)
typedef struct exponential {
  I32 exponent;
  F32 excess;
} exponential;

INLINE exponential split_exp(F32 x) {
  const F32 rounder = 0x1.8p23F;  // Its last place is 1.
  F32 shifted = x * 1.44269504F + rounder, whole = shifted - rounder;
  F32 r = x - whole * LN2_HIGH - whole * LN2_LOW;  // |r| <= ln(2) / 2
  F32 tail =
      POLYNOMIAL(r, 0.49999997F, 0.166665435F, 0.0416672006F, 0.00836653821F, 0.00138825178F);
  return (exponential){(I32)(bits_of(shifted) - bits_of(rounder)), r + r * r * tail};
}

// e^x * 2^shift. Scaling in two halves reaches both the subnormals and infinity.
INLINE F32 scaled_exp(F32 x, I32 shift) {
  const F32 limit = 104;
  // Compilers find the instruction for a minimum of integers, but not for one of floats.
  I32 size = (I32)bits_of(fabsf(x)), most = (I32)bits_of(limit);
  exponential e = split_exp(with_sign_of(x, float_of((U32)(size < most ? size : most))));
  I32 exponent = e.exponent + shift;
  // Masks make much of some inputs very negative, and a product that underflows can be slow.
  F32 first = float_of(bits_of(power_of_two(exponent >> 1)) & -(U32)(x > -limit));
  F32 result = (e.excess * first + first) * power_of_two(exponent - (exponent >> 1));
  return float_of(bits_of(result) | -(U32)(x != x));
}

INLINE F32 exp_f32(F32 x) { return scaled_exp(x, 0); }

// A `tame_` function gives the same results as its namesake in less time, but only where
// `is_tame_for_` it holds.
INLINE bool is_tame_for_exp(F32 x) { return fabsf(x) < 86; }

INLINE F32 tame_exp(F32 x) {
  exponential e = split_exp(x);
  F32 scale = power_of_two(e.exponent);
  return e.excess * scale + scale;
}

INLINE bool is_tame_for_expm1(F32 x) { return is_tame_for_exp(x); }

// Halving the scale keeps it finite just below overflow.
INLINE F32 tame_expm1(F32 x) {
  exponential e = split_exp(x);
  F32 half = power_of_two(e.exponent - 1);
  F32 result = 2 * (half * e.excess + (half - 0.5F));
  return fabsf(x) < 0x1p-25F ? x : result;
}

INLINE F32 expm1_f32(F32 x) { return tame_expm1(at_most(at_least(x, -86), 89)); }

INLINE F32 tanh_f32(F32 x) {
  exponential e = split_exp(2 * at_most(fabsf(x), 10));
  F32 scale = power_of_two(e.exponent), expm1 = scale * e.excess + (scale - 1);
  return with_sign_of(x, expm1 / (expm1 + 2));
}

INLINE F32 cosh_f32(F32 x) {
  F32 half = scaled_exp(fabsf(x), -1);
  return half + 0.25F / half;
}

INLINE F32 sinh_f32(F32 x) {
  F32 a = fabsf(x), half = scaled_exp(a, -1), square = a * a;
  F32 below_one =
      a + a * square * POLYNOMIAL(square, 0.166667163F, 0.00833028369F, 0.000203721938F);
  return with_sign_of(x, a < 1 ? below_one : half - 0.25F / half);
}

// log(x * 2^shift) + correction, for a positive normal x.
INLINE F32 log_of_normal(F32 x, I32 shift, F32 correction) {
  I32 exponent = (I32)(bits_of(x) - bits_of(0.707106781F)) >> 23;
  F32 f = float_of(bits_of(x) - ((U32)exponent << 23)) - 1;  // sqrt(1/2) <= 1 + f < sqrt(2)
  F32 tail = POLYNOMIAL(f, -0.499999881F, 0.333333254F, -0.250015825F, 0.200019762F, -0.166090772F,
                        0.141817793F, -0.132429764F, 0.129046902F, -0.0762210861F);
  F32 whole = (F32)(exponent + shift);
  return whole * LN2 + (f + (f * f * tail + correction));
}

INLINE F32 with_log_limits(F32 x, F32 result) {
  F32 limit = x == 0 ? -INFINITY : x;
  limit = x < 0 ? NAN : limit;
  return ((x > 0) & (x < INFINITY)) ? result : limit;
}

INLINE F32 log_f32(F32 x) {
  bool subnormal = x < 0x1p-126F;
  return with_log_limits(x, log_of_normal(subnormal ? x * 0x1p24F : x, subnormal ? -24 : 0, -0.0F));
}

INLINE bool is_tame_for_log(F32 x) { return (x >= 0x1p-126F) & (x < INFINITY); }
INLINE F32 tame_log(F32 x) { return log_of_normal(x, 0, -0.0F); }

// log((1 + x) * 2^shift), for a finite x above -1. The correction restores what 1 + x loses.
INLINE F32 finite_log1p(F32 x, I32 shift) {
  F32 sum = 1 + x;
  return log_of_normal(sum, shift, (x - (sum - 1)) / sum);
}

INLINE F32 scaled_log1p(F32 x, I32 shift) { return with_log_limits(1 + x, finite_log1p(x, shift)); }
INLINE F32 log1p_f32(F32 x) { return x == 0 ? x : scaled_log1p(x, 0); }
INLINE bool is_tame_for_log1p(F32 x) { return (x > -1) & (x < INFINITY); }
INLINE F32 tame_log1p(F32 x) { return with_sign_of(x, finite_log1p(x, 0)); }

// Past this, squares could overflow, and both asinh and acosh are log(2x).
#define LARGE_ARGUMENT 0x1p30F

INLINE F32 asinh_f32(F32 x) {
  F32 a = fabsf(x), moderate = a + a * a / (1 + sqrtf(1 + a * a));
  bool large = a > LARGE_ARGUMENT;
  return with_sign_of(x, scaled_log1p(large ? a : moderate, large));
}

INLINE F32 acosh_f32(F32 x) {
  F32 t = x - 1, moderate = t + sqrtf(t * t + 2 * t);
  bool large = x > LARGE_ARGUMENT;
  F32 result = scaled_log1p(large ? x : moderate, large);
  return x < 1 ? NAN : result;
}

INLINE F32 atanh_f32(F32 x) {
  F32 a = fabsf(x);
  return with_sign_of(x, 0.5F * scaled_log1p(2 * a / (1 - a), 0));
}

INLINE F32 atan_f32(F32 x) {
  F32 a = fabsf(x), t = at_most(1 / a, a), square = t * t;  // 0 <= t <= 1
  F32 tail = POLYNOMIAL(square, -0.333331525F, 0.199937731F, -0.142110556F, 0.106660046F,
                        -0.0755221397F, 0.0432118587F, -0.0163679272F, 0.00292069186F);
  F32 angle = t + t * square * tail;
  return with_sign_of(x, a > 1 ? 1.57079633F - angle : angle);
}

INLINE F32 erf_f32(F32 x) {
  const F32 rounds_to_one = 3.92F;
  F32 a = fabsf(x), square = a * a;
  F32 above = POLYNOMIAL(square, 1.12837911F, 0.190406516F, 0.052748736F, 0.00376562076F,
                         0.000284883077F, 2.05009042e-06F);
  F32 below = POLYNOMIAL(square, 1, 0.502076149F, 0.114109136F, 0.0149692241F, 0.00116253691F,
                         3.80917627e-05F);
  F32 ratio = at_most(a * above / below, 1);
  return with_sign_of(x, a > rounds_to_one ? 1 : ratio);
}
