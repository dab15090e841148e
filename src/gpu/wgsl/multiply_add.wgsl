// The arithmetic ceiling: independent chains of multiply-adds in registers, 128 to a round.
// uniforms[0].x is the number of rounds.

fn multiply_add_8_times(x: vec4f, k: vec4f) -> vec4f {
  let half = fma(fma(fma(fma(x, k, k), k, k), k, k), k, k);
  return fma(fma(fma(fma(half, k, k), k, k), k, k), k, k);
}

fn multiply_add_rounds(thread: u32) {
  let k = f32(thread) * vec4f(0.001, 0.0011, 0.0012, 0.0013);
  var a = k;
  var b = k + 1.0;
  for (var round = 0u; round < uniforms[0].x; round++) {
    a = multiply_add_8_times(multiply_add_8_times(a, k), k);
    b = multiply_add_8_times(multiply_add_8_times(b, k), k);
  }
  // This never holds, but keeps the work from being optimised away.
  if dot(a, b) < 0.0 { multiply_add_sink[0] = a; }
}
