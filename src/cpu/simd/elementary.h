// Elementary functions of a float32, free of branches so that loops over them become vectors.
// The polynomials are minimax fits for relative error on the ranges named.
#pragma once

#include <math.h>

#include "cpu/simd/loop.h"

#define LOG2E 1.44269504F
#define LN2 0.693147181F
// Few enough bits that its product with an exponent is exact, and the rest.
#define LN2_HIGH 0.693359375F
#define LN2_LOW (-2.12194440e-4F)

// Spelled out, so that it is one instruction even where the compiler may not contract.
#ifdef FP_FAST_FMAF
INLINE F32 times_plus(F32 a, F32 b, F32 c) { return fmaf(a, b, c); }
#else
INLINE F32 times_plus(F32 a, F32 b, F32 c) { return a * b + c; }
#endif

// Coefficients come lowest power first.
#define POLYNOMIAL(x, ...) \
  horner(x, (const F32[]){__VA_ARGS__}, sizeof((const F32[]){__VA_ARGS__}) / sizeof(F32))

INLINE F32 horner(F32 x, const F32 *coefficients, size_t count) {
  F32 sum = coefficients[count - 1];
#pragma GCC unroll 16
  for (size_t i = count - 1; i > 0; i--) sum = times_plus(sum, x, coefficients[i - 1]);
  return sum;
}

INLINE F32 with_sign_of(F32 x, F32 positive) {
  return float_of(bits_of(positive) | (bits_of(x) & 0x80000000));
}

// Unlike `?:`, this never has the compiler repeat what follows it for each side.
INLINE F32 where(bool condition, F32 x, F32 y) {
  U32 mask = -(U32)condition;
  return float_of((bits_of(x) & mask) | (bits_of(y) & ~mask));
}

INLINE F32 power_of_two(I32 exponent) { return float_of((U32)(exponent + 127) << 23); }

// The whole number n nearest a product, and 2^(n + shift), which is zero or infinite at either end.
typedef struct octave {
  F32 whole, scale;
} octave;

INLINE octave octave_of(F32 x, F32 factor, I32 shift) {
  const F32 rounder = 0x1.8p23F + (F32)(127 + shift);  // Its last place is 1.
  F32 shifted = times_plus(x, factor, rounder);
  return (octave){shifted - rounder, float_of(bits_of(shifted) << 23)};
}

// e^x / 2^whole - 1
INLINE F32 exp_excess(F32 x, F32 whole) {
  F32 r = x - whole * LN2_HIGH - whole * LN2_LOW;  // |r| <= ln(2) / 2
  return r *
         POLYNOMIAL(r, 1, 0.49999997F, 0.166665435F, 0.0416672006F, 0.00836653821F, 0.00138825178F);
}

// e^x * 2^shift. Scaling in two halves reaches both the subnormals and infinity.
INLINE F32 scaled_exp(F32 x, I32 shift) {
  const F32 limit = 104;
  F32 limited = within(x, -limit, limit), whole = octave_of(limited, LOG2E, 0).whole;
  I32 exponent = (I32)(whole == whole ? whole : 0) + shift;
  // Masks make much of some inputs very negative, and a product that underflows can be slow.
  F32 first = float_of(bits_of(power_of_two(exponent >> 1)) & -(U32)(x > -limit));
  return (exp_excess(limited, whole) * first + first) * power_of_two(exponent - (exponent >> 1));
}

// Taking the octave below makes the scale zero or infinite just where the result leaves the normal
// floats. The offset is a shade under half an octave, so that e^0 is exactly 1.
INLINE F32 rough_exp_f32(F32 x) {
  F32 limited = within(x, -87.5F, 89);
  octave below = octave_of(limited - 0.3465735F, LOG2E, 0);
  F32 f = times_plus(limited, LOG2E, -below.whole);  // 0 <= f <= 1
  return below.scale * POLYNOMIAL(f, 1, 0.693151295F, 0.240164444F, 0.0557999164F, 0.00901702698F,
                                  0.00186713168F);
}

INLINE F32 exp_f32(F32 x) { return scaled_exp(x, 0); }

// A `tame_` function gives the same results as its namesake in less time, but only where
// `is_tame_for_` it holds.
INLINE bool is_tame_for_exp(F32 x) { return fabsf(x) < 86; }

INLINE F32 tame_exp(F32 x) {
  octave near = octave_of(x, LOG2E, 0);
  return exp_excess(x, near.whole) * near.scale + near.scale;
}

INLINE bool is_tame_for_expm1(F32 x) { return is_tame_for_exp(x); }

// Halving the scale keeps it finite just below overflow.
INLINE F32 tame_expm1(F32 x) {
  octave half = octave_of(x, LOG2E, -1);
  F32 result = 2 * (half.scale * exp_excess(x, half.whole) + (half.scale - 0.5F));
  return fabsf(x) < 0x1p-25F ? x : result;
}

INLINE F32 expm1_f32(F32 x) { return tame_expm1(within(x, -86, 89)); }

INLINE F32 tanh_f32(F32 x) {
  F32 a = at_most(fabsf(x), 10);
  octave near = octave_of(a, 2 * LOG2E, 0);
  F32 r = times_plus(near.whole, -LN2 / 2, a);  // |r| <= ln(2) / 4
  F32 excess =
      r * POLYNOMIAL(r, 2, 1.99999988F, 1.33332348F, 0.66667521F, 0.267729223F, 0.088848114F);
  F32 expm1 = times_plus(near.scale, excess, near.scale - 1);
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

INLINE bool is_tame_for_sqrt(F32 x) { return (x == 0) | ((x > 0x1p-80F) & (x < 0x1p120F)); }

// Refines the root and half its reciprocal together, from a guess made by halving the exponent.
INLINE F32 tame_sqrt(F32 x) {
  F32 guess = float_of(0x5F376000 - (bits_of(x) >> 1)), root = x * guess, half = 0.5F * guess;
  for (int round = 0; round < 2; round++) {
    F32 error = times_plus(-root, half, 0.5F);
    root = times_plus(root, error, root);
    half = times_plus(half, error, half);
  }
  return times_plus(times_plus(-root, root, x), half, root);
}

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

// asin(|x|) up to a half, and beyond that acos(|x|) / 2.
INLINE F32 small_arc(F32 x) {
  F32 a = fabsf(x), rest = 0.5F - 0.5F * a, root = sqrtf(rest);
  F32 square = a * a < rest ? a * a : rest, sine = a < root ? a : root;  // 0 <= square <= 1/4
  return sine + sine * square *
                    POLYNOMIAL(square, 0.166667521F, 0.0749529749F, 0.0454703793F, 0.0241795033F,
                               0.0421663299F);
}

INLINE F32 asin_f32(F32 x) {
  F32 arc = small_arc(x);
  return with_sign_of(x, where(fabsf(x) > 0.5F, (F32)M_PI_2 - 2 * arc, arc));
}

INLINE F32 acos_f32(F32 x) {
  F32 arc = with_sign_of(x, small_arc(x)), far_end = where(x < 0, (F32)M_PI, 0);
  return where(fabsf(x) > 0.5F, far_end + 2 * arc, (F32)M_PI_2 - arc);
}

INLINE F32 atan_f32(F32 x) {
  F32 a = fabsf(x), t = a < 1 / a ? a : 1 / a, square = t * t;  // 0 <= t <= 1
  F32 tail = POLYNOMIAL(square, -0.333331525F, 0.199937731F, -0.142110556F, 0.106660046F,
                        -0.0755221397F, 0.0432118587F, -0.0163679272F, 0.00292069186F);
  F32 angle = times_plus(t * square, tail, t);
  return with_sign_of(x, a > 1 ? (F32)M_PI_2 - angle : angle);
}

INLINE F32 erf_f32(F32 x) {
  const F32 past_one = 4.25F;  // Where the ratio has surely reached it.
  F32 limited = within(x, -past_one, past_one), square = limited * limited;
  F32 above = POLYNOMIAL(square, 1.12837911F, 0.190406516F, 0.052748736F, 0.00376562076F,
                         0.000284883077F, 2.05009042e-06F);
  F32 below = POLYNOMIAL(square, 1, 0.502076149F, 0.114109136F, 0.0149692241F, 0.00116253691F,
                         3.80917627e-05F);
  return within(limited * above / below, -1, 1);
}

// ---- Angles -----------------------------------------------------------------------------------

// These need a fused multiply-add, to take whole quarter turns off exactly enough.
INLINE bool is_tame_angle(F32 x) { return fabsf(x) < 8192; }

// An angle less a whole number n of `quarters` and `offset` more; `sign` has n's last bit on top.
typedef struct turn {
  F32 rest;
  U32 sign;
} turn;

INLINE turn turn_of(F32 x, F32 quarters, F32 offset) {
  const F32 rounder = 0x1.8p23F;
  F32 shifted = times_plus(x, (F32)M_2_PI / quarters, -offset / quarters) + rounder;
  F32 taken = times_plus(shifted - rounder, quarters, offset);
  F32 rest = times_plus(taken, 1.71512451e-15F,
                        times_plus(taken, 4.37113883e-08F, times_plus(taken, -1.57079637F, x)));
  return (turn){rest, bits_of(shifted) << 31};
}

INLINE F32 sine_of(turn turn) {
  F32 r = float_of(bits_of(turn.rest) ^ turn.sign), square = r * r;  // |r| <= pi / 2
  return r +
         r * square *
             POLYNOMIAL(square, -0.166666597F, 0.00833306089F, -0.000198092181F, 2.60488218e-06F);
}

INLINE F32 tame_sin(F32 x) { return x == 0 ? x : sine_of(turn_of(x, 2, 0)); }
INLINE F32 tame_cos(F32 x) { return x == 0 ? 1 : sine_of(turn_of(x, 2, -1)); }

INLINE F32 tame_tan(F32 x) {
  turn turn = turn_of(x, 1, 0);
  F32 r = turn.rest, square = r * r;  // |r| <= pi / 4
  F32 tangent = r + r * square *
                        POLYNOMIAL(square, 0.333331496F, 0.133390024F, 0.0533941053F, 0.0244924873F,
                                   0.0030183089F, 0.00944644213F);
  return x == 0 ? x : turn.sign ? -1 / tangent : tangent;
}

// ---- Powers -----------------------------------------------------------------------------------
// The exponent magnifies the logarithm's error, so both steps are Taylor series in double
// precision.

// For a positive number that is not subnormal as a double.
INLINE F64 log2_f64(F64 x) {
  U64 bits = BITS_AS(U64, F64, x);
  U64 biased = (bits + (BITS_AS(U64, F64, 1) - BITS_AS(U64, F64, M_SQRT1_2))) >> 52;
  F64 whole = BITS_AS(F64, U64, biased | BITS_AS(U64, F64, 0x1p52)) - (0x1p52 + 1023);
  F64 m = BITS_AS(F64, U64, bits - ((biased - 1023) << 52));  // sqrt(1/2) <= m < sqrt(2)
  F64 s = (m - 1) / (m + 1), square = s * s, sum = 0;
  _Pragma("GCC unroll 8") for (int n = 11; n > 0; n -= 2) sum =
      (n < 11 ? sum * square : -0.0) + 2 * M_LOG2E / n;
  return whole + s * sum;
}

// For |x| < 1000.
INLINE F64 exp2_f64(F64 x) {
  const F64 rounder = 0x1.8p52 + 1023;
  F64 shifted = x + rounder, r = (x - (shifted - rounder)) * M_LN2, term = 1.0 / 5040, sum = term;
  _Pragma("GCC unroll 8") for (int n = 7; n > 0; n--) sum = sum * r + (term *= n);
  return sum * BITS_AS(F64, U64, BITS_AS(U64, F64, shifted) << 52);
}

// Past 2^200 either way, a float32 is zero or infinite.
INLINE F64 exponent_of_power(F32 x, F32 y) {
  const F64 limit = 200 + (F64)opaque_zero;
  F64 exponent = y * log2_f64(fabsf(x));
  exponent = limit < exponent ? limit : exponent;
  return -limit > exponent ? -limit : exponent;
}

INLINE bool is_tame_for_pow(F32 x, F32 y) {
  return (x > 0) & (x < INFINITY) & (fabsf(y) < INFINITY);
}

// `size` is 2 to the exponent_of_power().
INLINE F32 any_power(F32 x, F32 y, F32 size) {
  F32 a = fabsf(x), limited = within(y, -0x1p24F, 0x1p24F);
  size = where((a == 0) | (a == INFINITY), where((a == 0) == (y < 0), INFINITY, 0), size);
  size = where(a == 1, 1, size);
  I32 whole = (I32)where(y == y, limited, 0);
  bool is_whole = (F32)whole == limited;
  F32 result = float_of(bits_of(size) | (bits_of(x) & (U32)whole << 31 & -(U32)is_whole));
  result = where((x != x) | (y != y) | ((x < 0) & (a < INFINITY) & !is_whole), NAN, result);
  return where((x == 1) | (y == 0), 1, result);
}
