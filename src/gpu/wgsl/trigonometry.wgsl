// Circular functions and their inverses. Polynomials are minimax fits for relative error.

const HALF_PI = 1.5707964f;

fn atan_f32(x: f32) -> f32 {
  let inverted = abs(x) > 1.0;
  let t = select(abs(x), 1.0 / abs(x), inverted);
  let s = t * t;
  var p = fma(s, 0.0029203598, -0.01636652);
  p = fma(s, p, 0.043209426);
  p = fma(s, p, -0.075519934);
  p = fma(s, p, 0.10665893);
  p = fma(s, p, -0.14211024);
  p = fma(s, p, 0.19993769);
  p = fma(s, p, -0.33333153);
  let angle = fma(s * p, t, t);
  return times_sign(select(angle, HALF_PI - angle, inverted), x);
}
