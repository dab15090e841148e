// Casts among the six hub types (i32, u32, i64, u64, f32, f64), through which all others go.
// Arguments and results are bits. A cast named `_odd` rounds to odd: it truncates, and sets the
// last bit if that lost anything, so that rounding again to a narrower float is still right.

const SIGN_BIT = 0x80000000u;
const F32_INFINITY = 0x7f800000u;
const F32_NAN = 0x7fc00000u;
const F64_INFINITY = 0x7ff00000u;  // The high word.

// Compilers assume that floats are never NaN, so ask the bits.
fn f32_is_nan(x: u32) -> bool { return (x & ~SIGN_BIT) > F32_INFINITY; }
fn f64_is_nan(x: vec2u) -> bool { return ((x.y & ~SIGN_BIT) | min(x.x, 1u)) > F64_INFINITY; }

// 2^n, for n from -126 to 127.
fn power_of_two(n: i32) -> f32 { return bitcast<f32>((n + 127) << 23u); }

// x / 2^count, rounded to nearest-even, for a count from 1 to 31.
fn round_right(x: u32, count: u32) -> u32 {
  return (x + ((1u << (count - 1u)) - 1u) + ((x >> count) & 1u)) >> count;
}

// Clears the bits of `mask`, a run of low bits, rounding to odd.
fn round_odd(x: u32, mask: u32) -> u32 { return (x | ((x & mask) + mask)) & ~mask; }

// ---- To bool, and between integers ----

fn u32_to_bool(x: u32) -> u32 { return min(x, 1u); }
fn u64_to_bool(x: vec2u) -> u32 { return u32_to_bool(x.x | x.y); }
fn f32_to_bool(x: u32) -> u32 { return u32_to_bool(x & ~SIGN_BIT); }
fn f64_to_bool(x: vec2u) -> u32 { return u32_to_bool(x.x | (x.y & ~SIGN_BIT)); }

fn extend_sign(x: u32, width: u32) -> u32 {
  return u32(i32(x << (32u - width)) >> (32u - width));
}

fn low_bits(x: u32, width: u32) -> u32 { return x & ((1u << width) - 1u); }
fn low_word(x: vec2u) -> u32 { return x.x; }
fn u32_to_u64(x: u32) -> vec2u { return vec2u(x, 0u); }
fn i32_to_i64(x: u32) -> vec2u { return vec2u(x, u32(i32(x) >> 31u)); }

// ---- Integers to floats ----

// In halves, since some devices round a u32 twice if its top bit is set.
fn u32_to_f32(x: u32) -> u32 { return bitcast<u32>(fma(f32(x >> 16u), 65536.0, f32(x & 0xffffu))); }
fn i32_to_f32(x: u32) -> u32 { return bitcast<u32>(f32(i32(x))); }

fn u32_to_f32_odd(x: u32) -> u32 {
  return u32_to_f32(round_odd(x, 0xffu >> min(countLeadingZeros(x), 8u)));
}

fn i32_to_f32_odd(x: u32) -> u32 { return u32_to_f32_odd(abs_i32(x)) | (x & SIGN_BIT); }

// The leading 32 bits of x, rounded to odd, and what their float's exponent field then lacks.
fn leading_word(x: vec2u) -> vec2u {
  let zeros = countLeadingZeros(x.y);
  let shifted = left_u64(x, zeros);
  return vec2u(shifted.y | min(shifted.x, 1u), (32u - zeros) << 23u);
}

fn u64_to_f32(x: vec2u) -> u32 {
  let leading = leading_word(x);
  return u32_to_f32(leading.x) + leading.y;
}

fn u64_to_f32_odd(x: vec2u) -> u32 {
  let leading = leading_word(x);
  return u32_to_f32_odd(leading.x) + leading.y;
}

fn i64_to_f32(x: vec2u) -> u32 { return u64_to_f32(abs_i64(x)) | (x.y & SIGN_BIT); }
fn i64_to_f32_odd(x: vec2u) -> u32 { return u64_to_f32_odd(abs_i64(x)) | (x.y & SIGN_BIT); }

fn u64_to_f64(x: vec2u) -> vec2u {
  let zeros = leading_zeros_u64(x);
  let shifted = left_u64(x, zeros & 63u);
  // The leading one adds to the exponent, as does a carry out of the rounding.
  let kept = right_u64(shifted & vec2u(~0xfffu, ~0u), 11u);
  let rest = vec2u(round_right(shifted.x & 0xfffu, 11u), (1085u - zeros) << 20u);
  return select(add_u64(kept, rest), vec2u(), zeros == 64u);
}

fn i64_to_f64(x: vec2u) -> vec2u { return u64_to_f64(abs_i64(x)) | vec2u(0u, x.y & SIGN_BIT); }
fn u32_to_f64(x: u32) -> vec2u { return u64_to_f64(u32_to_u64(x)); }
fn i32_to_f64(x: u32) -> vec2u { return i64_to_f64(i32_to_i64(x)); }

// ---- Between float32 and float64 ----

fn f32_to_f64(x: u32) -> vec2u {
  let size = x & ~SIGN_BIT;
  // A subnormal's bits are an integer, 2^149 times its value.
  let subnormal = size < 0x800000u;
  let normal = select(size, i32_to_f32(size), subnormal);
  var bias = select(896u << 20u, (896u - 149u) << 20u, subnormal);
  bias = select(bias, 1792u << 20u, size >= F32_INFINITY);
  let high = select((normal >> 3u) + bias, 0u, size == 0u);
  return vec2u(normal << 29u, high | (x & SIGN_BIT));
}

fn narrow_f64(x: vec2u, to_odd: bool) -> u32 {
  let exponent = i32((x.y >> 20u) & 0x7ffu) - 896;
  // 31 bits with the leading one, of which a normal result keeps 24.
  let digits = 0x40000000u | ((x.y & 0xfffffu) << 10u) | (x.x >> 22u) | min(x.x << 10u, 1u);
  let count = u32(clamp(8 - exponent, 7, 31));
  var kept = select(round_right(digits, count), 0u, exponent < -23);
  if to_odd { kept = (round_odd(digits, (1u << count) - 1u) >> count) * f64_to_bool(x); }
  let size = min(kept + (u32(clamp(exponent - 1, 0, 254)) << 23u), F32_INFINITY);
  return select(size, F32_NAN, f64_is_nan(x)) | (x.y & SIGN_BIT);
}

fn f64_to_f32(x: vec2u) -> u32 { return narrow_f64(x, false); }
fn f64_to_f32_odd(x: vec2u) -> u32 { return narrow_f64(x, true); }

// ---- Floats to integers: toward zero, saturating, and zero for NaN ----

// WGSL's conversions saturate at the last integer that a float holds, short of the true limit.
fn f32_to_i32(x: u32) -> u32 {
  let value = bitcast<f32>(x);
  return select(select(u32(i32(value)), ~SIGN_BIT, value >= 0x1p31f), 0u, f32_is_nan(x));
}

fn f32_to_u32(x: u32) -> u32 {
  return select(select(u32(bitcast<f32>(x)), ~0u, x >= 0x4f800000u), 0u, x > F32_INFINITY);
}

// The last bits of the integer nearest to x, which is below 2^22. WGSL's own conversion is slower.
fn nearest_bits(x: f32, width: u32) -> u32 { return low_bits(bitcast<u32>(x + 0x1.8p23f), width); }

// These two take a width of at most 16.
fn f32_to_signed(x: u32, width: u32) -> u32 {
  let limit = f32(1u << (width - 1u));
  let held = clamp(bitcast<f32>(x), -limit, limit - 1.0);
  return nearest_bits(trunc(select(held, 0.0, f32_is_nan(x))), width);
}

fn f32_to_unsigned(x: u32, width: u32) -> u32 {
  let limit = bitcast<u32>(f32((1u << width) - 1u));
  return nearest_bits(trunc(bitcast<f32>(select(min(x, limit), 0u, x > F32_INFINITY))), width);
}

// digits * 2^(exponent - 63), where digits has its top bit set.
fn truncate_digits(digits: vec2u, exponent: i32) -> vec2u {
  let whole = select(right_u64(digits, u32(63 - exponent) & 63u), vec2u(), exponent < 0);
  return select(whole, vec2u(~0u), exponent > 63);
}

// These two give the magnitude.
fn truncate_f32(x: u32) -> vec2u {
  let whole = truncate_digits(vec2u(0u, (x << 8u) | SIGN_BIT), i32((x >> 23u) & 0xffu) - 127);
  return select(whole, vec2u(), f32_is_nan(x));
}

fn truncate_f64(x: vec2u) -> vec2u {
  let digits = left_u64(x, 11u) | vec2u(0u, SIGN_BIT);
  return select(truncate_digits(digits, i32((x.y >> 20u) & 0x7ffu) - 1023), vec2u(), f64_is_nan(x));
}

fn saturate_i64(size: vec2u, sign_word: u32) -> vec2u {
  let limit = select(vec2u(~0u, ~SIGN_BIT), vec2u(0u, SIGN_BIT), sign_word >= SIGN_BIT);
  return select(signed_u64(size, sign_word), limit, size.y >= SIGN_BIT);
}

fn f32_to_i64(x: u32) -> vec2u { return saturate_i64(truncate_f32(x), x); }
fn f64_to_i64(x: vec2u) -> vec2u { return saturate_i64(truncate_f64(x), x.y); }
fn f32_to_u64(x: u32) -> vec2u { return select(truncate_f32(x), vec2u(), x >= SIGN_BIT); }
fn f64_to_u64(x: vec2u) -> vec2u { return select(truncate_f64(x), vec2u(), x.y >= SIGN_BIT); }

fn f64_to_i32(x: vec2u) -> u32 {
  let wide = f64_to_i64(x);
  return select(~SIGN_BIT + (x.y >> 31u), wide.x, wide.y == i32_to_i64(wide.x).y);
}

fn f64_to_u32(x: vec2u) -> u32 {
  let wide = f64_to_u64(x);
  return select(~0u, wide.x, wide.y == 0u);
}
