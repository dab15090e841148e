// Integers of up to 32 bits, as a u32. Signed ones arrive sign-extended.

fn add_u32(a: u32, b: u32) -> u32 { return a + b; }
fn sub_u32(a: u32, b: u32) -> u32 { return a - b; }
fn mul_u32(a: u32, b: u32) -> u32 { return a * b; }
fn neg_u32(a: u32) -> u32 { return 0u - a; }
fn and_u32(a: u32, b: u32) -> u32 { return a & b; }
fn or_u32(a: u32, b: u32) -> u32 { return a | b; }
fn xor_u32(a: u32, b: u32) -> u32 { return a ^ b; }
fn not_u32(a: u32) -> u32 { return ~a; }
fn shift_left_u32(a: u32, count: u32) -> u32 { return select(0u, a << count, count < 32u); }
fn shift_right_u32(a: u32, count: u32) -> u32 { return select(0u, a >> count, count < 32u); }

fn abs_u32(a: u32) -> u32 { return a; }
fn min_u32(a: u32, b: u32) -> u32 { return min(a, b); }
fn max_u32(a: u32, b: u32) -> u32 { return max(a, b); }
fn equal_u32(a: u32, b: u32) -> bool { return a == b; }
fn less_u32(a: u32, b: u32) -> bool { return a < b; }
fn less_equal_u32(a: u32, b: u32) -> bool { return a <= b; }
fn div_u32(a: u32, b: u32) -> u32 { return select(a / b, 0u, b == 0u); }
fn rem_u32(a: u32, b: u32) -> u32 { return a % b; }  // WGSL defines a % 0 as 0.
fn pow_u32(a: u32, b: u32) -> u32 { return pow_u64(u32_to_u64(a), u32_to_u64(b)).x; }

// Negates `a` if the top bit of `sign_word` is set.
fn signed_u32(a: u32, sign_word: u32) -> u32 { return select(a, 0u - a, sign_word >= SIGN_BIT); }

fn abs_i32(a: u32) -> u32 { return signed_u32(a, a); }
fn min_i32(a: u32, b: u32) -> u32 { return u32(min(i32(a), i32(b))); }
fn max_i32(a: u32, b: u32) -> u32 { return u32(max(i32(a), i32(b))); }
fn less_i32(a: u32, b: u32) -> bool { return i32(a) < i32(b); }
fn less_equal_i32(a: u32, b: u32) -> bool { return i32(a) <= i32(b); }
// On magnitudes, since some drivers get a signed % wrong.
fn div_i32(a: u32, b: u32) -> u32 { return signed_u32(div_u32(abs_i32(a), abs_i32(b)), a ^ b); }
fn rem_i32(a: u32, b: u32) -> u32 { return signed_u32(rem_u32(abs_i32(a), abs_i32(b)), a); }
fn pow_i32(a: u32, b: u32) -> u32 { return pow_i64(i32_to_i64(a), i32_to_i64(b)).x; }

// Of 16 bits or fewer, signed or not, and right only in those bits. The factor lifts a whole
// quotient clear of the float's error, and the sum moves it to the foot of the significand.
fn narrow_quotient(a: u32, b: u32) -> u32 {
  return bitcast<u32>(trunc(f32(i32(a)) * 0x1.00001p0f / f32(i32(b))) + 0x1.8p23f);
}

fn narrow_div_i32(a: u32, b: u32) -> u32 { return select(narrow_quotient(a, b), 0u, b == 0u); }
fn narrow_rem_i32(a: u32, b: u32) -> u32 { return select(a - narrow_quotient(a, b) * b, 0u, b == 0u); }
