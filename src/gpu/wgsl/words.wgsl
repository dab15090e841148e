// Elements smaller than a word, and whole words of them.

// The element numbered `index` in a tensor, given the word that holds it.
fn field(word: u32, index: u32, bits: u32) -> u32 {
  return low_bits(word >> ((index * bits) & 31u), bits);
}

// The reverse: an element moved to its place in an otherwise empty word.
fn in_field(value: u32, index: u32, bits: u32) -> u32 {
  return low_bits(value, bits) << ((index * bits) & 31u);
}

// The words that start `shift` bits into `low` and run on into `high`. The shift wraps at their
// size. Two aligned loads and these choices cost less than a load for each word.
fn funnel(low: u32, high: u32, shift: u32) -> u32 {
  return (low >> (shift & 31u)) | ((high << 1u) << (~shift & 31u));
}

// The other way: `high` moved up, with the top of `low` beneath it.
fn funnel_left(low: u32, high: u32, shift: u32) -> u32 { return (high << shift) | ((low >> 1u) >> ~shift); }

fn funnel_1(low: u32, high: u32, shift: u32) -> array<u32, 1> {
  return array(funnel(low, high, shift));
}

fn funnel_2(low: vec2u, high: vec2u, shift: u32) -> vec2u {
  let words = select(vec3u(low, high.x), vec3u(low.y, high), (shift & 32u) != 0u);
  return vec2u(funnel(words.x, words.y, shift), funnel(words.y, words.z, shift));
}

fn funnel_4(low: vec4u, high: vec4u, shift: u32) -> vec4u {
  let far = (shift & 64u) != 0u;
  let first = select(low.xy, low.zw, far);
  let second = select(low.zw, high.xy, far);
  let third = select(high.xy, high.zw, far);
  return vec4u(funnel_2(first, second, shift), funnel_2(second, third, shift));
}

// A word with its lowest `count` bits set. Any count will do.
fn bits_below(count: i32) -> u32 {
  return select((1u << u32(max(count, 0))) - 1u, ~0u, count > 31);
}

fn bits_between(range: vec2i) -> u32 { return bits_below(range.y) & ~bits_below(range.x); }

fn blend(if_clear: u32, if_set: u32, mask: u32) -> u32 {
  return (if_clear & ~mask) | (if_set & mask);
}

fn repeated(element: u32, bits: u32) -> u32 { return element * (~0u / low_bits(~0u, bits)); }
fn all_ones_if(condition: u32, bits: u32) -> u32 { return select(0u, ~0u, condition != 0u); }

// All ones in each byte that is not zero.
fn byte_masks(bools: u32) -> u32 {
  return (((((bools & 0x7f7f7f7fu) + 0x7f7f7f7fu) | bools) >> 7u) & 0x01010101u) * 0xffu;
}

// Stretches the masks in the two low bytes to 16 bits each.
fn half_masks(masks: u32) -> u32 { return ((masks & 1u) | ((masks & 0x100u) << 8u)) * 0xffffu; }
