// Finding elements: in the grid, in a tensor, and within a word.

const NOWHERE = 0xffffffffu;

// Grids are folded into two dimensions once they pass the limit on one.
fn workgroup_number(id: vec3u, grid: vec3u) -> u32 { return id.x + id.y * grid.x; }

fn ceil_log2(x: u32) -> u32 { return firstLeadingBit(x - 1u) + 1u; }

// (x * factor) >> 30, for x < 2^30 and factor <= 2^31: the first step of dividing by a reciprocal.
// WGSL cannot take the high word of a product, and within these bounds no partial sum overflows.
fn scale_down(x: u32, factor: u32) -> u32 {
  let high = factor >> 16u;
  let low = factor & 0xffffu;
  let top = x >> 16u;
  let bottom = x & 0xffffu;
  let middle = top * low + bottom * high + ((bottom * low) >> 16u);
  return ((top * high) << 2u) + (middle >> 14u);
}

fn position_u32(index: u32, extent: u32, wraps: bool) -> u32 {
  return select(NOWHERE, index, index < extent);
}

fn position_i32(index: u32, extent: u32, wraps: bool) -> u32 {
  let from_start = select(NOWHERE, index + extent, wraps);
  return position_u32(select(index, from_start, index >= SIGN_BIT), extent, false);
}

fn position_i64(index: vec2u, extent: u32, wraps: bool) -> u32 {
  let from_start = add_u64(index, vec2u(select(0u, extent, wraps & (index.y >= SIGN_BIT)), 0u));
  return select(NOWHERE, from_start.x, less_u64(from_start, vec2u(extent, 0u)));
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
