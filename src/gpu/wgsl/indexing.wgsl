// Finding elements: in the grid, in a tensor, and within a word.

const NOWHERE = 0xffffffffu;

// Grids are folded into two dimensions once they pass the limit on one.
fn workgroup_number(id: vec3u, grid: vec3u) -> u32 { return id.x + id.y * grid.x; }

// x / d for x < 2^30, given ceil(2^(30 + shift) / d) and shift = ceil(log2(d)).
// WGSL cannot take the high word of a product, and within these bounds no partial sum overflows.
fn divide(x: u32, reciprocal: u32, shift: u32) -> u32 {
  let high = reciprocal >> 16u;
  let low = reciprocal & 0xffffu;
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

// The first and the end of the lanes whose columns, counted on from `column`, are in [begin, end).
fn lanes_between(begin: u32, end: u32, column: u32, lanes: i32) -> vec2i {
  return clamp(vec2i(vec2u(begin, end) - column), vec2i(), vec2i(lanes));
}

// A thread reports once, at its end, so that no branch stands between its loads.
var<private> noted_fault = 0u;

fn note_fault(happened: bool, code: u32) { noted_fault = select(noted_fault, code, happened); }

fn report_fault() {
  if noted_fault != 0u { atomicMax(&faults[0], noted_fault); }
}
