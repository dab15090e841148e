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

fn shift_left_u64(a: vec2u, count: vec2u) -> vec2u {
  return select(vec2u(), left_u64(a, count.x), less_u64(count, vec2u(64u, 0u)));
}

fn shift_right_u64(a: vec2u, count: vec2u) -> vec2u {
  return select(vec2u(), right_u64(a, count.x), less_u64(count, vec2u(64u, 0u)));
}

fn and_u64(a: vec2u, b: vec2u) -> vec2u { return a & b; }
fn or_u64(a: vec2u, b: vec2u) -> vec2u { return a | b; }
fn xor_u64(a: vec2u, b: vec2u) -> vec2u { return a ^ b; }
fn not_u64(a: vec2u) -> vec2u { return ~a; }

fn equal_u64(a: vec2u, b: vec2u) -> bool { return all(a == b); }
fn less_u64(a: vec2u, b: vec2u) -> bool { return select(a.y < b.y, a.x < b.x, a.y == b.y); }
fn less_equal_u64(a: vec2u, b: vec2u) -> bool { return !less_u64(b, a); }
fn min_u64(a: vec2u, b: vec2u) -> vec2u { return select(b, a, less_u64(a, b)); }
fn max_u64(a: vec2u, b: vec2u) -> vec2u { return select(a, b, less_u64(a, b)); }
fn abs_u64(a: vec2u) -> vec2u { return a; }

fn less_i64(a: vec2u, b: vec2u) -> bool {
  return select(less_i32(a.y, b.y), a.x < b.x, a.y == b.y);
}

fn less_equal_i64(a: vec2u, b: vec2u) -> bool { return !less_i64(b, a); }
fn min_i64(a: vec2u, b: vec2u) -> vec2u { return select(b, a, less_i64(a, b)); }
fn max_i64(a: vec2u, b: vec2u) -> vec2u { return select(a, b, less_i64(a, b)); }

// The quotient in xy and the remainder in zw; both zero for a zero divisor.
fn divide_u64(a: vec2u, b: vec2u) -> vec4u {
  if ((a.y | b.y) == 0u) | equal_u64(b, vec2u()) {
    return vec4u(div_u32(a.x, b.x), 0u, rem_u32(a.x, b.x), 0u);
  }
  var quotient = vec2u();
  var left = a;
  for (var place = i32(leading_zeros_u64(b) - leading_zeros_u64(a)); place >= 0; place--) {
    let part = left_u64(b, u32(place));
    let fits = less_equal_u64(part, left);
    left = select(left, sub_u64(left, part), fits);
    quotient = left_u64(quotient, 1u) | vec2u(u32(fits), 0u);
  }
  return vec4u(quotient, left);
}

fn div_u64(a: vec2u, b: vec2u) -> vec2u { return divide_u64(a, b).xy; }
fn rem_u64(a: vec2u, b: vec2u) -> vec2u { return divide_u64(a, b).zw; }
fn rem_i64(a: vec2u, b: vec2u) -> vec2u { return signed_u64(rem_u64(abs_i64(a), abs_i64(b)), a.y); }

fn div_i64(a: vec2u, b: vec2u) -> vec2u {
  return signed_u64(div_u64(abs_i64(a), abs_i64(b)), a.y ^ b.y);
}

fn pow_u64(a: vec2u, b: vec2u) -> vec2u {
  var product = vec2u(1u, 0u);
  var square = a;
  for (var bits = b; (bits.x | bits.y) != 0u; bits = right_u64(bits, 1u)) {
    product = select(product, mul_u64(product, square), (bits.x & 1u) != 0u);
    square = mul_u64(square, square);
  }
  return product;
}

fn pow_i64(a: vec2u, b: vec2u) -> vec2u {
  let negative = b.y >= SIGN_BIT;
  let power = pow_u64(a, select(b, b & vec2u(1u, 0u), negative));
  return select(power, vec2u(), negative & !equal_u64(abs_i64(a), vec2u(1u, 0u)));
}
