// Exponentials, and the functions made from them.

const LN2 = 0.6931472f;
const LOG2_E = 1.442695f;

// e^r - 1 for |r| up to ln(2) / 2.
fn expm1_near_zero(r: f32) -> f32 {
  let p = quadratic(r, 0.0013870675, 0.008366265, 0.041667435);
  return fma(r * r, quadratic(r, p, 0.16666546, 0.49999997), r);
}

// A whole float below 2^22 as an integer, without the slow conversion.
fn small_integer(n: f32) -> i32 { return bitcast<i32>(n + 0x1.8p23f) - 0x4b400000; }

// e^x = (1 + excess) * 2^exponent.
struct Exponential { excess: f32, exponent: i32 }

fn split_exp(x: f32) -> Exponential {
  let n = round(x * LOG2_E);
  // ln(2) in two parts, the first short enough that its product is exact.
  let r = ordered_fma(n, -0x1.7f7d1cp-20f, ordered_fma(n, -0x1.62e4p-1f, x));
  return Exponential(expm1_near_zero(r), small_integer(n));
}

// e^x * 2^shift, if that is a normal number.
fn exp_in_range(x: f32, shift: i32) -> f32 {
  let parts = split_exp(x);
  return bitcast<f32>(bitcast<i32>(1.0 + parts.excess) + ((parts.exponent + shift) << 23u));
}

// Infinity where x is past `limit`, NaN where it is NaN, and `y` elsewhere.
fn unless_past(x: f32, limit: f32, y: f32) -> f32 {
  let negative_nan = bitcast<u32>(x) > (SIGN_BIT | F32_INFINITY);
  let past = (bitcast<i32>(x) > bitcast<i32>(limit)) | negative_nan;
  return select(y, x * 0x1p127f, past);
}

fn exp_f32(x: f32) -> f32 {
  return unless_past(x, 88.72283, select(exp_in_range(x, 0), 0.0, x < -87.33654));
}

fn expm1_f32(x: f32) -> f32 {
  let parts = split_exp(clamp(x, -20.0, 89.0));
  let half_scale = power_of_two(parts.exponent - 1);  // The whole of it might overflow.
  let half_result = opaque(ordered_fma(half_scale, parts.excess, half_scale - 0.5));
  return unless_tiny(x, 2.0 * half_result);
}

// (e^|x| + direction * e^-|x|) / 2.
fn hyperbolic(x: f32, direction: f32) -> f32 {
  let size = abs_f32(x);
  let half_exp = exp_in_range(size, -1);
  return unless_past(size, 89.415985, half_exp + 0.25 * direction / half_exp);
}

fn cosh_f32(x: f32) -> f32 { return hyperbolic(x, 1.0); }

fn sinh_f32(x: f32) -> f32 {
  let s = x * x;
  let near_zero = fma(s * quadratic(s, 0.00020372833, 0.008330274, 0.16666716), abs(x), abs(x));
  return times_sign(select(hyperbolic(x, -1.0), near_zero, magnitude_bits(x) < F32_ONE), x);
}

// Whether |x| is at least `size`, and reliably false for NaN.
fn is_at_least(x: f32, size: f32) -> bool {
  return magnitude_bits(x) - bitcast<u32>(size) <= F32_INFINITY - bitcast<u32>(size);
}

// In these two the hardware's exp2 is good enough, as it gives only a small distance from one.
fn tanh_f32(x: f32) -> f32 {
  let s = x * x;
  var p = cubic(s, 0.0013039792, -0.006860093, 0.020904148, -0.05372149);
  p = quadratic(s, p, 0.1333036, -0.33333212);
  let near_one = 1.0 - 2.0 / (exp2(min(abs(x), 10.0) * (2.0 * LOG2_E)) + 1.0);
  return times_sign(select(fma(s * p, abs(x), abs(x)), near_one, is_at_least(x, 0.9)), x);
}

fn erf_f32(x: f32) -> f32 {
  let s = x * x;
  var p = cubic(s, -0.00053545024, 0.0048644138, -0.026675565, 0.11279193);
  p = quadratic(s, p, -0.3761223, 1.1283791);
  let t = min(abs(x), 4.0);
  var log2_erfc = cubic(t, -0.001805646, 0.022475941, -0.13144301, -0.93884116);
  log2_erfc = quadratic(t, log2_erfc, -1.6160939, -0.0027088427);
  return times_sign(select(abs(x) * p, 1.0 - exp2(log2_erfc), is_at_least(x, 0.9)), x);
}
