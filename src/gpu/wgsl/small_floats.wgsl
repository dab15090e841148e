// Floats narrower than 32 bits, to and from float32. Arguments and results are bits.

// The code of `size`, a float32 magnitude, in a format with `digits` stored mantissa bits, rounded
// to nearest-even. It runs on past the format's largest, and higher bits are left to be masked.
fn narrow_magnitude(size: u32, digits: u32, bias: u32) -> u32 {
  let least = (128u - bias) << 23u;
  let binade = max(size, least) & F32_INFINITY;
  // The last bit of this float is worth the format's, so adding it rounds and counts the steps.
    // Starting the count at the bias turns float32's exponent into the format's.
  let scale = power_of_two(23 - i32(digits)) + f32(bias);
let steps = bitcast<u32>(fma(bitcast<f32>(binade), scale, bitcast<f32>(size)));
  return steps + (binade >> (23u - digits));
}

fn widen_magnitude(size: u32, digits: u32, bias: u32) -> u32 {
  let subnormal = bitcast<u32>(f32(size) * power_of_two(1 - i32(bias + digits)));
  let normal = (size << (23u - digits)) + ((127u - bias) << 23u);
  return select(normal, subnormal, size < (1u << digits));
}

fn pack_half(x: u32) -> u32 { return pack2x16float(vec2f(bitcast<f32>(x), 0.0)); }
fn unpack_half(x: u32) -> u32 { return bitcast<u32>(unpack2x16float(x).x); }

fn f32_to_f16(x: u32) -> u32 {
  if ROUNDS_HALVES { return pack_half(x); }
  let code = narrow_magnitude(min(x & ~SIGN_BIT, bitcast<u32>(65536.0f)), 10u, 15u) & 0x7fffu;
  return select(code, 0x7e00u, f32_is_nan(x)) | ((x >> 16u) & 0x8000u);
}

fn f16_to_f32(x: u32) -> u32 {
  if ROUNDS_HALVES { return unpack_half(x); }
  let size = x & 0x7fffu;
  let wide = widen_magnitude(size, 10u, 15u) | select(0u, F32_INFINITY, size >= 0x7c00u);
  return wide | ((x << 16u) & SIGN_BIT);
}

fn f32_to_bf16(x: u32) -> u32 { return select(round_right(x, 16u), 0x7fc0u, f32_is_nan(x)); }
fn bf16_to_f32(x: u32) -> u32 { return x << 16u; }

// For an inexact result, whose ties may go either way: adds half a last place. NaN stays NaN.
fn coarse_to_bf16(x: u32) -> u32 {
  if !FUSES_FMA { return f32_to_bf16(x); }
  let binade = bitcast<f32>(x & (SIGN_BIT | F32_INFINITY));
  return bitcast<u32>(fma(binade, 0x1p-8f, bitcast<f32>(x))) >> 16u;
}

// ---- Eight bits and fewer ----

const CAST_OVERFLOWS = 1u;  // These are cast_mode.
const CAST_E8M0_DOWN = 2u;
const CAST_E8M0_NEAREST = 4u;

// The codes are those of positive values. A `nan` equal to `sign` takes the place of -0.
struct TinyFloat { sign: u32, digits: u32, bias: u32, largest: u32, overflow: u32, nan: u32 }

const tiny_f8e4m3fn = TinyFloat(0x80u, 3u, 7u, 0x7eu, 0x7fu, 0x7fu);
const tiny_f8e4m3fnuz = TinyFloat(0x80u, 3u, 8u, 0x7fu, 0x80u, 0x80u);
const tiny_f8e5m2 = TinyFloat(0x80u, 2u, 15u, 0x7bu, 0x7cu, 0x7eu);
const tiny_f8e5m2fnuz = TinyFloat(0x80u, 2u, 16u, 0x7fu, 0x80u, 0x80u);
const tiny_f4e2m1 = TinyFloat(0x8u, 1u, 1u, 0x7u, 0x7u, 0x8u);  // Has no NaN, and gives -0 for one.

fn lacks_negative_zero(tiny: TinyFloat) -> bool { return tiny.nan == 0x80u; }

fn f32_to_tiny(x: u32, tiny: TinyFloat, mode: u32) -> u32 {
  let too_large = select(tiny.largest, tiny.overflow, (mode & CAST_OVERFLOWS) != 0u);
  let limit = bitcast<f32>(widen_magnitude(too_large, tiny.digits, tiny.bias));
  let size = bitcast<u32>(min(abs(from_bits(x)), limit));
    let rounded = narrow_magnitude(size, tiny.digits, tiny.bias);
  let kept = (tiny.sign - 1u) | tiny.nan;
  let code = select(rounded, tiny.nan, x * 2u > F32_INFINITY * 2u) & kept;
  let sign = (x >> countLeadingZeros(tiny.sign)) & tiny.sign;
  return select(code | sign, 0u, lacks_negative_zero(tiny) & (code == 0u));
}

fn tiny_to_f32(x: u32, tiny: TinyFloat) -> u32 {
  let code = x & ~tiny.sign;
  let special = select(F32_NAN, F32_INFINITY, (code == tiny.overflow) & (code != tiny.nan));
  let is_special = (code > tiny.largest) | (lacks_negative_zero(tiny) & (x == tiny.sign));
  let size = select(widen_magnitude(code, tiny.digits, tiny.bias), special, is_special);
  return size | select(0u, SIGN_BIT, x != code);
}

// A bare exponent, whose least value is the float32 subnormal with these bits.
const E8M0_LEAST = 0x400000u;

fn f32_to_e8m0(x: u32, mode: u32) -> u32 {
  let size = x & ~SIGN_BIT;
  let normalised = select(size, (size - E8M0_LEAST) * 2u, size < 2u * E8M0_LEAST);
  var carry = select(0x7fffffu, 0x400000u, (mode & CAST_E8M0_NEAREST) != 0u);
  carry = select(carry, 0u, (mode & CAST_E8M0_DOWN) != 0u);
  let overflows = (mode & CAST_OVERFLOWS) != 0u;
  let code = min((normalised + carry) >> 23u, select(0xfeu, 0xffu, overflows));
  let too_small = size < E8M0_LEAST;
  return select(select(code, 0u, too_small), 0xffu, f32_is_nan(x) | (too_small & overflows));
}

fn e8m0_to_f32(x: u32) -> u32 { return select(max(x << 23u, E8M0_LEAST), F32_NAN, x == 0xffu); }
