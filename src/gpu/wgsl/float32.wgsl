// Float32 arithmetic, and what the maths functions share.

// Unlike a bare bitcast, this may be given the constant bits of an infinity or a NaN.
fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }

fn magnitude_bits(x: f32) -> u32 { return bitcast<u32>(x) & ~SIGN_BIT; }

// Negates `x` if `source` has its sign bit set.
fn times_sign(x: f32, source: f32) -> f32 {
  return bitcast<f32>(bitcast<u32>(x) ^ (bitcast<u32>(source) & SIGN_BIT));
}
