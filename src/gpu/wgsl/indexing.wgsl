// Finding elements: in the grid, in a tensor, and within a word.

const NOWHERE = 0xffffffffu;

// Grids are folded into two dimensions once they pass the limit on one.
fn workgroup_number(id: vec3u, grid: vec3u) -> u32 { return id.x + id.y * grid.x; }

// x / d for x < 2^30, given the halves of ceil(2^(30 + shift) / d) and shift = ceil(log2(d)).
// WGSL cannot take the high word of a product, and within these bounds no partial sum overflows.
fn divide(x: u32, high: u32, low: u32, shift: u32) -> u32 {
  let top = x >> 16u;
  let bottom = x & 0xffffu;
  let middle = top * low + bottom * high + ((bottom * low) >> 16u);
  return (((top * high) << 2u) + (middle >> 14u)) >> shift;
}

fn position(index: vec2u, extent: u32, wraps: bool) -> u32 {
  let from_end = index.x + extent;
  let negative = wraps & (index.y == ~0u) & (from_end < index.x);
  let within = (index.y == 0u) & (index.x < extent);
  return select(select(NOWHERE, from_end, negative), index.x, within);
}

// The element numbered `index` in a tensor, given the word that holds it.
fn field(word: u32, index: u32, bits: u32) -> u32 {
  return (word >> ((index * bits) & 31u)) & ((1u << bits) - 1u);
}

// The reverse: an element moved to its place in an otherwise empty word.
fn in_field(value: u32, index: u32, bits: u32) -> u32 {
  return (value & ((1u << bits) - 1u)) << ((index * bits) & 31u);
}

// The 32 bits that start `shift` bits into `low` and run on into `high`.
fn funnel(low: u32, high: u32, shift: u32) -> u32 {
  return (low >> shift) | ((high << 1u) << (31u - shift));
}

// The first and the end of the lanes whose columns, counted on from `column`, are in [begin, end).
fn lanes_between(begin: u32, end: u32, column: u32, lanes: i32) -> vec2i {
  return clamp(vec2i(vec2u(begin, end) - column), vec2i(), vec2i(lanes));
}

// A word with the bits from range.x up to range.y set. The range may reach past either end.
fn bits_between(range: vec2i) -> u32 {
  let below = select((vec2u(1u) << vec2u(clamp(range, vec2i(), vec2i(31)))) - 1u, vec2u(~0u),
                     range > vec2i(31));
  return below.y & ~below.x;
}

// A thread reports once, at its end, so that no branch stands between its loads.
var<private> noted_fault = 0u;

fn note_fault(happened: bool, code: u32) { noted_fault = select(noted_fault, code, happened); }

fn report_fault() {
  if noted_fault != 0u { atomicMax(&faults[0], noted_fault); }
}
