// Logarithms, and the functions made from them.

// The k for which x / 2^k lies between sqrt(1/2) and sqrt(2), from x's bits.
fn nearest_exponent(bits: i32) -> i32 { return (bits - 0x3f3504f3) >> 23u; }
fn without_exponent(bits: i32, k: i32) -> f32 { return bitcast<f32>(bits - (k << 23u)); }

// log(1 + f) for 1 + f in that range.
fn log1p_near_zero(f: f32) -> f32 {
  var p = cubic(f, 0.087425716, -0.14312837, 0.14917445, -0.16569693);
  p = fma(f, cubic(f, p, 0.19962054, -0.25001794, 0.3333395), -0.4999999);
  return fma(f * f, p, f);
}

// log((1 + f) * 2^k).
fn log_of_parts(f: f32, k: i32) -> f32 { return ordered_fma(f32(k), LN2, log1p_near_zero(f)); }

fn log_of_bits(bits: i32) -> f32 {
  let k = nearest_exponent(bits);
  return log_of_parts(opaque(without_exponent(bits, k) - 1.0), k);
}

fn log_is_usual(x: f32) -> bool { return is_between(x, 0x1p-126f, F32_LARGEST); }
fn usual_log(x: f32) -> f32 { return log_of_bits(bitcast<i32>(x)); }

fn log_f32(x: f32) -> f32 {
  if magnitude_bits(x) == 0u { return from_bits(SIGN_BIT | F32_INFINITY); }
  if bitcast<u32>(x) >= F32_INFINITY { return nan_if(bitcast<i32>(x) < 0, x); }
  return log_of_bits(normalised(x));
}

// log((1 + x) * 2^shift) for a finite x above -1. The rounded 1 + x only chooses the exponent.
fn log1p_in_range(x: f32, shift: i32) -> f32 {
  let k = nearest_exponent(bitcast<i32>(1.0 + x));
  let offset = opaque(power_of_two(-min(k, 126)) - 1.0);
  return log_of_parts(opaque(without_exponent(bitcast<i32>(x), k) + offset), k + shift);
}

fn log1p_is_usual(x: f32) -> bool { return is_between(x, 0.0, 1.0); }

fn usual_log1p(x: f32) -> f32 {
  let p = cubic(x, 0.0053645386, -0.030064719, 0.0792029, -0.13753673);
  return fma(x * x, fma(x, cubic(x, p, 0.191536, -0.24857152, 0.3332132), -0.49999648), x);
}

fn log1p_f32(x: f32) -> f32 {
  if log1p_is_usual(x) { return usual_log1p(x); }
  const MINUS_ONE = SIGN_BIT | F32_ONE;
  let bits = bitcast<u32>(x);
  var y = select(log1p_in_range(x, 0), x, bits == F32_INFINITY);
  y = select(y, from_bits(SIGN_BIT | F32_INFINITY), bits == MINUS_ONE);
  return unless_tiny(x, nan_if(bits > MINUS_ONE, y));
}

// log(1 + excess), where 1 + excess tends to twice `size`, which takes over when it is large.
fn inverse_hyperbolic(size: f32, excess: f32) -> f32 {
  let large = size > 0x1p26f;
  let y = log1p_in_range(select(excess, size, large), i32(large));
  return select(y, size, magnitude_bits(size) >= F32_INFINITY);
}

fn asinh_f32(x: f32) -> f32 {
  let s = x * x;
  let excess = abs(x) + s / (1.0 + sqrt(1.0 + s));
  return unless_tiny(x, times_sign(inverse_hyperbolic(abs(x), excess), x));
}

fn acosh_f32(x: f32) -> f32 {
  let t = opaque(x - 1.0);
  let y = inverse_hyperbolic(x, t + moderate_sqrt(fma(t, t, 2.0 * t)));
  return nan_if(bitcast<i32>(x) < i32(F32_ONE), y);
}

fn atanh_f32(x: f32) -> f32 {
  let size = abs(x);
  let y = 0.5 * log1p_in_range(2.0 * fma(size, size / (1.0 - size), size), 0);
  let with_pole = select(y, from_bits(F32_INFINITY), magnitude_bits(x) == F32_ONE);
  return unless_tiny(x, nan_if(magnitude_bits(x) > F32_ONE, times_sign(with_pole, x)));
}
