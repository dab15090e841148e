// Logarithms, and the functions made from them.

// The k for which x / 2^k lies between sqrt(1/2) and sqrt(2), from x's bits.
fn nearest_exponent(bits: i32) -> i32 { return (bits - 0x3f3504f3) >> 23u; }
fn without_exponent(bits: i32, k: i32) -> f32 { return bitcast<f32>(bits - (k << 23u)); }

// log((1 + f) * 2^k) for 1 + f in that range.
fn log_of_parts(f: f32, k: i32) -> f32 {
  var p = cubic(f, 0.087425716, -0.14312837, 0.14917445, -0.16569693);
  p = fma(f, cubic(f, p, 0.19962054, -0.25001794, 0.3333395), -0.4999999);
  return ordered_fma(f32(k), LN2, fma(f * f, p, f));
}

fn log_f32(x: f32) -> f32 {
  var bits = bitcast<i32>(x);
  if u32(bits) - F32_LEAST_NORMAL >= F32_INFINITY - F32_LEAST_NORMAL {
    if magnitude_bits(x) == 0u { return from_bits(SIGN_BIT | F32_INFINITY); }
    if u32(bits) >= F32_INFINITY { return nan_if(bits < 0, x); }
    bits = normalised(x);
  }
  let k = nearest_exponent(bits);
  return log_of_parts(opaque(without_exponent(bits, k) - 1.0), k);
}

// log((1 + x) * 2^shift) for a finite x above -1. The rounded 1 + x only chooses the exponent.
fn log1p_in_range(x: f32, shift: i32) -> f32 {
  let k = nearest_exponent(bitcast<i32>(1.0 + x));
  let offset = opaque(power_of_two(-min(k, 126)) - 1.0);
  return log_of_parts(opaque(without_exponent(bitcast<i32>(x), k) + offset), k + shift);
}

fn log1p_f32(x: f32) -> f32 {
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
