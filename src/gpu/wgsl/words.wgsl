// Elements smaller than a word, and whole words of them.

// The element numbered `index` in a tensor, given the word that holds it.
fn field(word: u32, index: u32, bits: u32) -> u32 {
  return low_bits(word >> ((index * bits) & 31u), bits);
}

// The reverse: an element moved to its place in an otherwise empty word.
fn in_field(value: u32, index: u32, bits: u32) -> u32 {
  return low_bits(value, bits) << ((index * bits) & 31u);
}

// The 32 bits that start `shift` bits into `low` and run on into `high`.
fn funnel(low: u32, high: u32, shift: u32) -> u32 {
  return (low >> shift) | ((high << 1u) << (31u - shift));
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
