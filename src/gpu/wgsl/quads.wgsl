// A product's arithmetic for each dtype. A quad is four numbers, made from their bits in memory.

fn quad_of_f32(bits: vec4u) -> vec4f { return bitcast<vec4f>(bits); }
fn quad_of_u32(bits: vec4u) -> vec4u { return bits; }
fn quad_of_u64(bits: Quad) -> Quad { return bits; }

// The bits of four 16-bit floats are three words, and how far into them the floats start. Shifting
// them into line is left until they are needed, so that other work can hide the wait for memory.
fn halves_in(bits: vec4u) -> vec2u {
  return vec2u(funnel(bits.x, bits.y, bits.w), funnel(bits.y, bits.z, bits.w));
}

fn join_halves(a: u32, b: u32, c: u32, d: u32) -> vec4u {
  return vec4u(a | (b << 16u), c | (d << 16u), 0u, 0u);
}

fn quad_of_f16(bits: vec4u) -> vec4f {
  let pairs = halves_in(bits);
  if ROUNDS_HALVES { return vec4f(unpack2x16float(pairs.x), unpack2x16float(pairs.y)); }
  return quad_of_f32(vec4u(f16_to_f32(pairs.x & 0xffffu), f16_to_f32(pairs.x >> 16u),
                           f16_to_f32(pairs.y & 0xffffu), f16_to_f32(pairs.y >> 16u)));
}

fn quad_of_bf16(bits: vec4u) -> vec4f {
  let pairs = halves_in(bits);
  return quad_of_f32(vec4u(pairs << vec2u(16u), pairs & vec2u(0xffff0000u)).xzyw);
}

fn multiply_add_f32(a: f32, b: vec4f, sum: vec4f) -> vec4f { return fma(vec4f(a), b, sum); }
fn multiply_add_u32(a: u32, b: vec4u, sum: vec4u) -> vec4u { return a * b + sum; }

fn multiply_add_u64(a: vec2u, b: Quad, sum: Quad) -> Quad {
  return Quad(add_u64(mul_u64(a, b[0]), sum[0]), add_u64(mul_u64(a, b[1]), sum[1]),
              add_u64(mul_u64(a, b[2]), sum[2]), add_u64(mul_u64(a, b[3]), sum[3]));
}
