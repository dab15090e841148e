// Circular functions and their inverses.

const HALF_PI = 1.5707964f;

// |x| = quarters * pi/2 + angle, with the angle within about pi/4. Only quarters % 4 is kept right.
struct Turn { quarters: u32, angle: f32 }

// Multiplies by just those 96 bits of 2/pi that bear on the last two whole bits and the fraction.
fn reduce_huge_angle(size: u32) -> Turn {
  var two_over_pi = array(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u,
                          0x3c439041u, 0xfe5163abu);
  let first_bit = (size >> 23u) - 120u;
  let i = first_bit / 32u;
  let first = left_u64(vec2u(two_over_pi[i + 1u], two_over_pi[i]), first_bit % 32u).y;
  let middle = left_u64(vec2u(two_over_pi[i + 2u], two_over_pi[i + 1u]), first_bit % 32u).y;
  let last = left_u64(vec2u(two_over_pi[i + 3u], two_over_pi[i + 2u]), first_bit % 32u).y;
  let digits = significand(i32(size));
  let turns = add_u64(mul_wide(digits, middle), vec2u(mul_wide(digits, last).y, digits * first));

  let fraction = left_u64(turns, 2u);  // Signed, so from the nearest quarter.
  let zeros = leading_zeros_u64(abs_i64(fraction));
  let radians_bits = mul_wide(left_u64(abs_i64(fraction), zeros).y, 0xc90fdaa2u).y;  // By pi/2.
  let angle = times_sign(f32(radians_bits) * power_of_two(-31 - i32(zeros)), from_bits(fraction.y));
  return Turn((turns.y >> 30u) + (fraction.y >> 31u), nan_if(size >= F32_INFINITY, angle));
}

fn angle_is_usual(x: f32) -> bool {
  return magnitude_bits(x) <= bitcast<u32>(select(256.0f, 131072.0f, FUSES_FMA));
}

fn reduce_usual_angle(x: f32) -> Turn {
  // pi/2 in three parts. Without a fused fma they are short, so that their products are exact.
  let parts = select(vec3f(0x1.922p0f, -0x1.2aeep-18f, -0x1.e973dcp-35f),
                     vec3f(0x1.921fb6p0f, -0x1.777a5cp-25f, -0x1.ee59dap-50f), FUSES_FMA);
  let n = round(abs(x) * (1.0 / HALF_PI));
  let rest = ordered_fma(-n, parts.y, ordered_fma(-n, parts.x, abs(x)));
  return Turn(u32(small_integer(n)), ordered_fma(-n, parts.z, rest));
}

fn reduce_angle(x: f32) -> Turn {
  if angle_is_usual(x) { return reduce_usual_angle(x); }
  return reduce_huge_angle(magnitude_bits(x));
}

// The sine of the turn and `ahead` more quarters.
fn sine_ahead(turn: Turn, ahead: u32) -> f32 {
  let quarters = turn.quarters + ahead;
  let r = turn.angle;
  let s = r * r;
  let sine = fma(s * quadratic(s, -0.0001950554, 0.008332095, -0.16666654), r, r);
  let cosine = cubic(s, fma(s, 2.441208e-05, -0.001388713), 0.04166664, -0.5, 1.0);
  return times_sign(select(sine, cosine, (quarters & 1u) != 0u), from_bits(quarters << 30u));
}

fn sin_is_usual(x: f32) -> bool { return angle_is_usual(x); }
fn usual_sin(x: f32) -> f32 { return times_sign(sine_ahead(reduce_usual_angle(x), 0u), x); }
fn sin_f32(x: f32) -> f32 { return times_sign(sine_ahead(reduce_angle(x), 0u), x); }

fn cos_is_usual(x: f32) -> bool { return angle_is_usual(x); }
fn usual_cos(x: f32) -> f32 { return sine_ahead(reduce_usual_angle(x), 1u); }
fn cos_f32(x: f32) -> f32 { return sine_ahead(reduce_angle(x), 1u); }

fn tan_f32(x: f32) -> f32 {
  let turn = reduce_angle(x);
  let r = turn.angle;
  let s = r * r;
  var p = cubic(s, 0.009771275, 0.0024681196, 0.024835883, 0.053297956);
  p = quadratic(s, p, 0.1334016, 0.33333105);
  let tangent = fma(s * p, r, r);
  let rough = 1.0 / tangent;
  let cotangent = fma(residual(1.0, tangent, rough), rough, rough);
  return times_sign(select(tangent, -cotangent, (turn.quarters & 1u) != 0u), x);
}

fn is_steep(x: f32) -> bool { return abs(x) > 0.57; }

// acos|x| where the curves are steep, as twice the arcsine of sqrt((1 - |x|) / 2); else asin|x|.
fn lesser_arc(x: f32) -> f32 {
  let s = select(x * x, opaque(fma(abs(x), -0.5, 0.5)), is_steep(x));
  let t = select(abs(x), 2.0 * moderate_sqrt(s), is_steep(x));
  let p = quadratic(s, quadratic(s, 0.052538462, 0.017567659, 0.046915013), 0.07482966, 0.16667075);
  return nan_if(magnitude_bits(x) > F32_ONE, fma(s * p, t, t));
}

fn asin_f32(x: f32) -> f32 {
  let arc = lesser_arc(x);
  return times_sign(select(arc, HALF_PI - arc, is_steep(x)), x);
}

fn acos_f32(x: f32) -> f32 {
  let arc = times_sign(lesser_arc(x), x);
  return select(HALF_PI - arc, select(0.0, 2.0 * HALF_PI, x < 0.0) + arc, is_steep(x));
}

fn atan_f32(x: f32) -> f32 {
  let inverted = abs(x) > 1.0;
  let t = select(abs(x), 1.0 / abs(x), inverted);
  let s = t * t;
  var p = cubic(s, 0.0029203598, -0.01636652, 0.043209426, -0.075519934);
  p = fma(s, cubic(s, p, 0.10665893, -0.14211024, 0.19993769), -0.33333153);
  let angle = fma(s * p, t, t);
  return times_sign(select(angle, HALF_PI - angle, inverted), x);
}
