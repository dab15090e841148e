// Float32 arithmetic and comparisons.

fn add_f32(a: f32, b: f32) -> f32 { return a + b; }
fn sub_f32(a: f32, b: f32) -> f32 { return a - b; }
fn mul_f32(a: f32, b: f32) -> f32 { return a * b; }
fn neg_f32(x: f32) -> f32 { return from_bits(bitcast<u32>(x) ^ SIGN_BIT); }
fn abs_f32(x: f32) -> f32 { return from_bits(magnitude_bits(x)); }

// Compares as integers, which keeps subnormals. Most of the work is on `b`, often a constant.
fn is_below(a: f32, b: f32) -> bool {
  let flip = (bitcast<i32>(b) >> 31u) & 0x7fffffff;  // Negative floats are ordered backwards.
  return (bitcast<i32>(a) ^ flip) < (bitcast<i32>(b) ^ flip);
}

// A NaN in `a` is past the infinity of its sign, so only one sign needs a test.
fn min_f32(a: f32, b: f32) -> f32 {
  return select(b, a, (is_below(a, b) | (bitcast<i32>(a) > i32(F32_INFINITY))) & !is_nan(b));
}

fn max_f32(a: f32, b: f32) -> f32 {
  let negative_nan = bitcast<u32>(a) > (SIGN_BIT | F32_INFINITY);
  return select(a, b, (is_below(a, b) & !negative_nan) | is_nan(b));
}

// An integer that is ordered as x is, subnormals included.
fn rank_f32(x: f32) -> i32 {
  let size = i32(magnitude_bits(x));
  return select(size, -size, bitcast<i32>(x) < 0);
}

fn equal_f32(a: f32, b: f32) -> bool { return (rank_f32(a) == rank_f32(b)) & !is_nan(a); }

fn less_f32(a: f32, b: f32) -> bool {
  return (rank_f32(a) < rank_f32(b)) & !(is_nan(a) | is_nan(b));
}

fn less_equal_f32(a: f32, b: f32) -> bool {
  return (rank_f32(a) <= rank_f32(b)) & !(is_nan(a) | is_nan(b));
}

// A flushed subnormal would round to zero in both directions.
fn is_positive_subnormal(x: f32) -> bool { return bitcast<u32>(x) - 1u < F32_LEAST_NORMAL - 1u; }
fn floor_f32(x: f32) -> f32 { return select(floor(x), -1.0, is_positive_subnormal(neg_f32(x))); }
fn ceil_f32(x: f32) -> f32 { return select(ceil(x), 1.0, is_positive_subnormal(x)); }
fn rint_f32(x: f32) -> f32 { return round(x); }

// |a / b| for finite, nonzero arguments, correctly rounded by an integer remainder.
fn divide_significands(a: f32, b: f32) -> f32 {
  let a_bits = normalised(a);
  let b_bits = normalised(b);
  let divisor = significand(b_bits);
  let doubling = u32(significand(a_bits) < divisor);
  let dividend = significand(a_bits) << doubling;
  // The estimate is at most 8 too low, so what is left fits a word, though the products wrap.
  let estimate = u32(f32(dividend) / f32(divisor) * 0x1p23f) - 4u;
  let left = (dividend << 23u) - estimate * divisor;
  let quotient = estimate + (left + divisor / 2u) / divisor;
  return scaled(f32(quotient), (a_bits >> 23u) - (b_bits >> 23u) - 23 - i32(doubling));
}

// Whether a, b and 1 / b are finite and far from overflow. A sum is faster than more comparisons.
fn is_moderate_quotient(a: f32, b: f32) -> bool {
  return bitcast<u32>(abs(a) + (abs(b) + abs(1.0 / b))) < bitcast<u32>(0x1p60f);
}

// Such a quotient, given a fused fma. It is correctly rounded unless `a` is tiny, but may lose the
// sign of a zero.
fn moderate_quotient(a: f32, b: f32) -> f32 {
  let rough = 1.0 / b;
  let inverse = fma(fma(-b, rough, 1.0), rough, rough);
  let quotient = a * inverse;
  return fma(fma(-b, quotient, a), inverse, quotient);
}

fn div_is_usual(a: f32, b: f32) -> bool {
  let a_is_tiny = bitcast<u32>(a) * 2u - 1u < bitcast<u32>(0x1p-60f) * 2u;  // But not zero.
  return FUSES_FMA & !a_is_tiny & is_moderate_quotient(a, b);
}

fn usual_div(a: f32, b: f32) -> f32 {
  let sign = bitcast<u32>(a * b);  // A product is faster than a second bitwise operation.
  return from_bits(blend(bitcast<u32>(moderate_quotient(a, b)), sign, SIGN_BIT));
}

fn div_f32(a: f32, b: f32) -> f32 {
  if div_is_usual(a, b) { return usual_div(a, b); }
  var size: f32;
  if is_finite_nonzero(a) & is_finite_nonzero(b) {
    size = divide_significands(a, b);
  } else {
    size = from_bits(select(0u, F32_INFINITY, magnitude_bits(a) > magnitude_bits(b)));
    size = nan_if((magnitude_bits(a) == magnitude_bits(b)) | is_nan(a) | is_nan(b), size);
  }
  return times_sign(times_sign(size, a), b);
}

fn quantize_is_usual(x: f32, scale: f32, zero: f32, lowest: f32, width: u32) -> bool {
  return is_moderate_quotient(x, scale) & (abs(zero) < 0x1p20f);
}

// rint(x / scale) + zero, saturated to an integer of that width.
fn usual_quantize(x: f32, scale: f32, zero: f32, lowest: f32, width: u32) -> u32 {
  let highest = lowest + f32((1u << width) - 1u);
  let held = clamp(moderate_quotient(x, scale), lowest - zero, highest - zero);
  return low_bits(nearest_bits(held, width) + nearest_bits(zero, width), width);
}

// Long division of the significands, eight bits at a time.
fn rem_f32(a: f32, b: f32) -> f32 {
  let invalid = (magnitude_bits(a) >= F32_INFINITY) | (magnitude_bits(b) - 1u >= F32_INFINITY);
  if invalid | (magnitude_bits(a) < magnitude_bits(b)) { return nan_if(invalid, a); }
  let a_bits = normalised(a);
  let b_bits = normalised(b);
  var left = significand(a_bits);
  var places = u32((a_bits >> 23u) - (b_bits >> 23u));
  loop {
    let stride = min(places, 8u);
    left = (left << stride) % significand(b_bits);
    places -= stride;
    if places == 0u { break; }
  }
  return times_sign(select(scaled(f32(left), (b_bits >> 23u) - 150), 0.0, left == 0u), a);
}

fn sqrt_is_usual(x: f32) -> bool {
  return is_between(x, 0x1p-64f, 0x1p127f) | (bitcast<u32>(x) == 0u);
}

fn usual_sqrt(x: f32) -> f32 { return moderate_sqrt(x); }

fn sqrt_f32(x: f32) -> f32 {
  if sqrt_is_usual(x) { return usual_sqrt(x); }
  let bits = bitcast<u32>(x);
  if bits - 1u >= F32_INFINITY - 1u { return nan_if(bits > SIGN_BIT, x); }
  let halving = (normalised(x) >> 24u) - 63;
  return moderate_sqrt(bitcast<f32>(normalised(x) - (halving << 24u))) * power_of_two(halving);
}
