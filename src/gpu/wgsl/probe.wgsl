// Tests for a device's habits. `zero` is a zero that the compiler cannot see, so that the device
// computes the answers.

// The last bit of (1 + 2^-12)^2 survives only if the product is not rounded.
fn probe_fma(zero: u32) -> bool {
  let x = bitcast<f32>(0x3f800800u + zero);
  return fma(x, x, bitcast<f32>(0xbf801000u + zero)) == 0x1p-24f;
}

fn probe_exp2(zero: u32) -> bool { return is_nan(exp2(bitcast<f32>(F32_NAN + zero))); }

// Compares the built-in conversions with ours at ties, subnormals, overflow, infinity and NaN.
fn probe_halves(zero: u32) -> bool {
  var edges = array(0u, 0x33000000u, 0x33000001u, 0x33c00000u, 0x387fe000u, 0x3f801000u,
                    0x3f801001u, 0x3f803000u, 0x477fefffu, 0x477ff000u, 0x7f7fffffu, F32_INFINITY);
  var agree = f32_is_nan(unpack_half(pack_half(F32_INFINITY + 1u + zero) ^ zero));
  for (var i = zero; i < 24u; i++) {
    let x = edges[i / 2u] | (i << 31u);
    let narrow = f32_to_f16(x);
    let wide = f16_to_f32(narrow);
    agree &= (pack_half(x) == narrow) & (unpack_half(narrow) == wide);
    agree &= unpack_half(pack_half(x) ^ zero) == wide;
  }
  return agree;
}
