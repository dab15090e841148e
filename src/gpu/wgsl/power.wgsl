// Float32 Pow.

// log2|x| for a finite, nonzero x, to about 30 bits: the sum of a leading_half() and the rest.
fn long_log2(x: f32) -> vec2f {
  const SLOPE_HIGH = 0x1.716p1f;  // 2 / ln(2) in two parts.
  const SLOPE_LOW = -0x1.7135a8p-12f;
  let bits = normalised(x);
  let k = nearest_exponent(bits);
  // log(1 + f) = 2 atanh(s), where s = f / (2 + f).
  let f = opaque(without_exponent(bits, k) - 1.0);
  let inverse = 1.0 / (2.0 + f);
  let s_high = leading_half(f * inverse);
  let s_low = residual(ordered_fma(s_high, -2.0, f), s_high, f) * inverse;
  let s = opaque(s_high + s_low);
  let curve = s * s * quadratic(s * s, 0.4310624, 0.57675004, 0.9617983);
  let small = opaque(fma(s, curve + SLOPE_LOW, s_low * SLOPE_HIGH));
  let high = leading_half(fma(s_high, SLOPE_HIGH, f32(k)) + small);
  return vec2f(high, opaque(ordered_fma(s_high, SLOPE_HIGH, f32(k) - high) + small));
}

// A power within its error of a whole number may be one, as 9^0.5 is.
fn snapped(power: f32, error: f32) -> f32 {
  return select(power, round(power), abs(power - round(power)) < power * error);
}

// |x|^y for a finite, nonzero x and a finite y.
fn pow_of_magnitude(x: f32, y: f32) -> f32 {
  let logarithm = long_log2(x);
  let rough = y * (logarithm.x + logarithm.y);
  if abs(rough) > 200.0 { return from_bits(select(0u, F32_INFINITY, rough > 0.0)); }
  let n = round(rough);
  let y_high = leading_half(y);
  var fraction = ordered_fma(y_high, logarithm.x, -n);
  fraction = ordered_fma(y, logarithm.y, ordered_fma(opaque(y - y_high), logarithm.x, fraction));
  return snapped(scaled(1.0 + expm1_near_zero(fraction * LN2), small_integer(n)), 0x1p-22f);
}

// x^n for n below 16, which covers every whole result that a float holds, but for powers of two.
fn pow_by_squares(x: f32, n: u32) -> f32 {
  let square = x * x;
  let fourth = square * square;
  let factors = select(vec4f(1.0), vec4f(x, square, fourth, fourth * fourth),
                       (vec4u(n) & vec4u(1u, 2u, 4u, 8u)) != vec4u());
  return factors.x * factors.y * factors.z * factors.w;
}

// An exponent below 3 magnifies little, so a plain logarithm will do. The limit on the base keeps
// the result normal, and small enough to tell whole numbers apart.
fn pow_is_usual(x: f32, y: f32) -> bool {
  let y_fits = (magnitude_bits(y) < bitcast<u32>(3.0f)) & (round(y) != y);
  let k = nearest_exponent(bitcast<i32>(x));
  let x_fits = is_between(x, 0x1p-40f, 0x1p40f) & (y * f32(k) < 16.0);
  return FUSES_FMA & y_fits & (x_fits | ((bitcast<u32>(x) == 0u) & (y > 0.0)));
}

fn usual_pow(x: f32, y: f32) -> f32 {
  let k = nearest_exponent(bitcast<i32>(x));
  let logarithm = log1p_near_zero(opaque(without_exponent(bitcast<i32>(x), k) - 1.0));
  let n = round(y * f32(k));
  let fraction = fma(y * LOG2_E, logarithm, fma(y, f32(k), -n));
  let power = bitcast<f32>(bitcast<i32>(exp2(fraction)) + (small_integer(n) << 23u));
  return select(snapped(power, 0x1p-21f), 0.0, bitcast<u32>(x) == 0u);
}

// |x|^y where either is zero, infinite or NaN.
fn pow_at_limits(x: f32, y: f32) -> f32 {
  if (bitcast<u32>(x) == F32_ONE) | (magnitude_bits(y) == 0u) { return 1.0; }
  let grows = (magnitude_bits(x) > F32_ONE) == (bitcast<i32>(y) > 0);
  let size = select(from_bits(select(0u, F32_INFINITY, grows)), 1.0, magnitude_bits(x) == F32_ONE);
  return nan_if(is_nan(x) | is_nan(y), size);
}

fn pow_f32(x: f32, y: f32) -> f32 {
  if pow_is_usual(x, y) { return usual_pow(x, y); }
  let n = u32(y) & 15u;
  if i32_to_f32(n) == bitcast<u32>(y) { return pow_by_squares(x, n); }

  let is_ordinary = is_finite_nonzero(x) & is_finite_nonzero(y);
  var size: f32;
  if is_ordinary { size = pow_of_magnitude(x, y); } else { size = pow_at_limits(x, y); }
  if bitcast<i32>(x) >= 0 { return size; }
  let whole = (round(y) == y) & (magnitude_bits(y) >= F32_ONE);
  let odd = whole & (round(0.5 * y) != 0.5 * y);
  return nan_if(is_ordinary & !whole, select(size, neg_f32(size), odd));
}
