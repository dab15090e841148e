// Float32 functions that lean on the hardware's exp2 and reciprocal, where less accuracy will do.

// Some devices, Chromium's software one among them, take a NaN for infinity.
fn rough_exp2(x: f32) -> f32 { return select(exp2(x), x, !EXP2_KEEPS_NAN & is_nan(x)); }

// ---- Steps of composite functions: see ROUGH in ir/primitive.h ----

fn rough_exp_f32(x: f32) -> f32 { return rough_exp2(x * LOG2_E); }
fn rough_div_f32(a: f32, b: f32) -> f32 { return a / b; }
fn rough_min_f32(a: f32, b: f32) -> f32 { return min(a, b); }
fn rough_max_f32(a: f32, b: f32) -> f32 { return max(a, b); }

// The polynomial is log2(erfc(t)) / t, and keeps falling past the range that it was fitted on.
fn rough_erf_f32(x: f32) -> f32 {
  let t = abs(x);
  var p = cubic(t, -3.9171777e-05, 0.00039730215, -0.0013429966, -0.0009957908);
  p = fma(t, cubic(t, p, 0.028429052, -0.14855239, -0.91840357), -1.6279093);
  return times_sign(1.0 - rough_exp2(t * p), x);
}

// ---- Results bound for a 16-bit float, whose relative error must stay under 2^-13 ----

fn coarse_exp_f32(x: f32) -> f32 { return rough_exp_f32(x); }
fn coarse_sqrt_f32(x: f32) -> f32 { return sqrt(x); }

// Below this a difference from one keeps too few bits, and a tangent line is close enough.
const COARSE_LINEAR = 0x1p-7f;

fn coarse_erf_f32(x: f32) -> f32 {
  return select(rough_erf_f32(x), x * 1.1283791, abs(x) < COARSE_LINEAR);
}

fn coarse_tanh_f32(x: f32) -> f32 {
  return select(1.0 - 2.0 / (rough_exp2(x * (2.0 * LOG2_E)) + 1.0), x, abs(x) < COARSE_LINEAR);
}

// An angle over its sine is a smooth function of its cosine, so no reduction is needed. The small
// term keeps the sine at one where x * x overflows.
fn coarse_atan_f32(x: f32) -> f32 {
  let cosine = inverseSqrt(fma(x, x, 1.0));
  let sine = saturate(abs(x) * (cosine + 0x1p-30f));
  let p = cubic(cosine, -0.06689248, 0.27574024, -0.5417444, 0.760122);
  return times_sign(sine * quadratic(cosine, p, -0.9980121, 1.570788), x);
}

// The number whose hyperbolic sine and cosine these are. Past 2^40 the cosine may be anything.
fn coarse_area(sine: f32, cosine: f32) -> f32 {
  let is_large = sine > 0x1p40f;
  let area = fma(log2(select(sine + cosine, sine, is_large)), LN2, select(0.0, LN2, is_large));
  return select(area, sine, !is_between(sine, COARSE_LINEAR, F32_LARGEST));
}

fn coarse_asinh_f32(x: f32) -> f32 {
  return times_sign(coarse_area(abs_f32(x), sqrt(fma(x, x, 1.0))), x);
}

fn coarse_acosh_f32(x: f32) -> f32 {
  let excess = opaque(x - 1.0);
  let sine = select(x, sqrt(excess * (x + 1.0)), bitcast<u32>(x) < bitcast<u32>(0x1p40f));
  return nan_if(bitcast<i32>(x) < i32(F32_ONE), coarse_area(sine, x));
}

fn coarse_atanh_f32(x: f32) -> f32 {
  let size = abs_f32(x);
  let area = select(0.5 * LN2 * log2((1.0 + size) / opaque(1.0 - size)), size, size < COARSE_LINEAR);
  let past = select(F32_NAN, F32_INFINITY, magnitude_bits(x) == F32_ONE);
  return times_sign(select(area, from_bits(past), magnitude_bits(x) >= F32_ONE), x);
}

fn coarse_pow_f32(x: f32, y: f32) -> f32 {
  let size = abs_f32(x);
  if !log_is_usual(size) | (magnitude_bits(y) >= bitcast<u32>(0x1p22f)) { return pow_f32(x, y); }
  let power = exp2(clamp(y * LOG2_E * usual_log(size), -200.0, 200.0));
  let of_negative = nan_if(!equal_f32(round(y), y), times_sign(power, from_bits(u32(small_integer(y)) << 31u)));
  return select(power, of_negative, bitcast<i32>(x) < 0);
}
