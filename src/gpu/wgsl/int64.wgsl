// 64-bit integers as a vec2u, low word first.

fn add_u64(a: vec2u, b: vec2u) -> vec2u {
  let low = a.x + b.x;
  return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn sub_u64(a: vec2u, b: vec2u) -> vec2u {
  return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn neg_u64(a: vec2u) -> vec2u { return sub_u64(vec2u(), a); }

// Negates `a` if the top bit of `sign_word` is set.
fn signed_u64(a: vec2u, sign_word: u32) -> vec2u {
  return select(a, neg_u64(a), sign_word >= SIGN_BIT);
}

fn abs_i64(a: vec2u) -> vec2u { return signed_u64(a, a.y); }

// The whole product, from 16-bit halves.
fn mul_wide(a: u32, b: u32) -> vec2u {
  let a_low = a & 0xffffu;
  let b_low = b & 0xffffu;
  let first = (a >> 16u) * b_low + ((a_low * b_low) >> 16u);
  let second = a_low * (b >> 16u) + (first & 0xffffu);
  return vec2u(a * b, (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u));
}

fn mul_u64(a: vec2u, b: vec2u) -> vec2u {
  return mul_wide(a.x, b.x) + vec2u(0u, a.x * b.y + a.y * b.x);
}

// These two take a count below 64. WGSL's own shifts take theirs modulo 32.
fn left_u64(a: vec2u, count: u32) -> vec2u {
  let low = a.x << count;
  return select(vec2u(low, (a.y << count) | ((a.x >> 1u) >> ~count)), vec2u(0u, low), count >= 32u);
}

fn right_u64(a: vec2u, count: u32) -> vec2u {
  let high = a.y >> count;
  let low = (a.x >> count) | ((a.y << 1u) << ~count);
  return select(vec2u(low, high), vec2u(high, 0u), count >= 32u);
}

fn leading_zeros_u64(a: vec2u) -> u32 {
  return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u);
}
