// What the float32 functions share. Drivers compile as if with fast-math and flush subnormals, so
// special values are found by their bits. Polynomials are minimax fits.

const F32_LEAST_NORMAL = 0x800000u;
const F32_LARGEST = 0x1.fffffep127f;
const F32_ONE = 0x3f800000u;

// Unlike a bare bitcast, this may be given the constant bits of an infinity or a NaN.
fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }

fn magnitude_bits(x: f32) -> u32 { return bitcast<u32>(x) & ~SIGN_BIT; }
fn is_nan(x: f32) -> bool { return f32_is_nan(bitcast<u32>(x)); }
fn is_finite_nonzero(x: f32) -> bool { return magnitude_bits(x) - 1u < F32_INFINITY - 1u; }
fn nan_if(invalid: bool, x: f32) -> f32 { return select(x, from_bits(F32_NAN), invalid); }

// Whether low <= x <= high, for limits that are not negative. Reliably false for NaN and -0.
fn is_between(x: f32, low: f32, high: f32) -> bool {
  return bitcast<u32>(x) - bitcast<u32>(low) <= bitcast<u32>(high) - bitcast<u32>(low);
}

// Negates `x` if `source` has its sign bit set.
fn times_sign(x: f32, source: f32) -> f32 {
  return from_bits(bitcast<u32>(x) ^ (bitcast<u32>(source) & SIGN_BIT));
}

// For a function that is x near zero: gives x where that is tiny or NaN, and `y` elsewhere.
fn unless_tiny(x: f32, y: f32) -> f32 {
  const TINY = 0x33000000u;
  return select(y, x, magnitude_bits(x) - TINY > F32_INFINITY - TINY);
}

// The bits that a finite, nonzero |x| would have if the exponent field could go below one.
fn normalised(x: f32) -> i32 {
  let size = magnitude_bits(x);
  return select(i32(size), bitcast<i32>(f32(size)) - (149 << 23u), size < F32_LEAST_NORMAL);
}

// The 24-bit integer that such bits hold, leading one included.
fn significand(bits: i32) -> u32 { return (u32(bits) & 0x7fffffu) | 0x800000u; }

// x * 2^n for a positive, normal x. Subnormal results become zero.
fn scaled(x: f32, n: i32) -> f32 {
  let bits = bitcast<i32>(x);
  let exponent = (bits >> 23u) + n;
  let size = select(u32(bits + (n << 23u)), F32_INFINITY, exponent > 254);
  return from_bits(select(size, 0u, exponent < 1));
}

// Coefficients come highest first. Pass one result as the first coefficient of the next for more.
fn quadratic(x: f32, a: f32, b: f32, c: f32) -> f32 { return fma(x, fma(x, a, b), c); }
fn cubic(x: f32, a: f32, b: f32, c: f32, d: f32) -> f32 { return fma(x, quadratic(x, a, b, c), d); }

// ---- Rare arguments ----

// A hasty thread takes every argument as usual, which leaves no branch to hold back its loads. If
// one was not, it must do its work again without haste.
var<private> is_hasty: bool;
var<private> saw_rare_case: bool;

fn takes_usual_way(is_usual: bool) -> bool {
  saw_rare_case |= !is_usual;
  return is_hasty | is_usual;
}

// ---- Arithmetic whose order matters ----

// A finite x, through an operation that no compiler can regroup a sum across.
fn opaque(x: f32) -> f32 { return min(x, F32_LARGEST); }

// a * b + c. Where fma() is only a product and a sum, they are kept apart from their neighbours.
fn ordered_fma(a: f32, b: f32, c: f32) -> f32 {
  if FUSES_FMA { return fma(a, b, c); }
  return opaque(opaque(a * b) + opaque(c));
}

// The first 12 bits of x. The product of two such is exact.
fn leading_half(x: f32) -> f32 { return from_bits(bitcast<u32>(x) & 0xfffff000u); }

// c - a * b for c near a * b, without rounding the product.
fn residual(c: f32, a: f32, b: f32) -> f32 {
  if FUSES_FMA { return fma(-a, b, c); }
  let a_high = leading_half(a);
  let b_high = leading_half(b);
  let a_low = opaque(a - a_high);
  let b_low = opaque(b - b_high);
  let rest = ordered_fma(-a_high, b_low, ordered_fma(-a_high, b_high, c));
  return ordered_fma(-a_low, b_low, ordered_fma(-a_low, b_high, rest));
}

// The square root of zero, or of an x from 2^-64 to 2^127: one Newton step from the hardware's.
fn moderate_sqrt(x: f32) -> f32 {
  let inverse = inverseSqrt(max(x, 0x1p-64f));
  let root = opaque(x * inverse);  // Or drivers see a root, and take its square to be x.
  return fma(residual(x, root, root), 0.5 * inverse, root);
}
