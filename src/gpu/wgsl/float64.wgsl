// What can be done to float64 bits without arithmetic.

fn neg_f64(x: vec2u) -> vec2u { return vec2u(x.x, x.y ^ SIGN_BIT); }
fn abs_f64(x: vec2u) -> vec2u { return vec2u(x.x, x.y & ~SIGN_BIT); }

// An int64 that is ordered as x is.
fn rank_f64(x: vec2u) -> vec2u { return signed_u64(abs_f64(x), x.y); }

fn equal_f64(a: vec2u, b: vec2u) -> bool {
  return equal_u64(rank_f64(a), rank_f64(b)) & !f64_is_nan(a);
}

fn less_f64(a: vec2u, b: vec2u) -> bool {
  return less_i64(rank_f64(a), rank_f64(b)) & !(f64_is_nan(a) | f64_is_nan(b));
}

fn less_equal_f64(a: vec2u, b: vec2u) -> bool { return less_f64(a, b) | equal_f64(a, b); }
fn min_f64(a: vec2u, b: vec2u) -> vec2u { return select(b, a, less_f64(a, b) | f64_is_nan(a)); }
fn max_f64(a: vec2u, b: vec2u) -> vec2u { return select(b, a, less_f64(b, a) | f64_is_nan(a)); }
