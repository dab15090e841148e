// Products whose operands pass through workgroup memory, a step of the depth at a time. The next
// step's loads are in flight during the arithmetic. See contract.wgsl for the terms.

const STEP_BLOCKS = STEP_DEPTH / 4u;
const TEAM_SHAPE = vec2u(TILE_ROW_BLOCKS / THREAD_ROWS, TILE_COLUMN_BLOCKS / THREAD_COLUMNS);
const LEFT_BLOCKS = TILE_ROW_BLOCKS * STEP_BLOCKS;
const STAGED_BLOCKS = LEFT_BLOCKS + TILE_COLUMN_BLOCKS * STEP_BLOCKS;

// A line holds the left operand's quads at one depth, and then the right one's. Each index is
// clamped by itself, so those that are constants where it counts have dimensions of their own.
alias StagedLines = array<array<Quad, STAGED_PITCH>, SPLITS>;
var<workgroup> staged_quads: array<array<StagedLines, STEP_BLOCKS / SPLITS>, 4>;
var<private> fetched_blocks: array<QuadBlockBits, (STAGED_BLOCKS - 1u) / WORKGROUP_SIZE + 1u>;

// An operand's block, along its rows or columns and along the depth. Neighbours adjoin in memory.
fn staged_block(is_left: bool, number: u32) -> vec2u {
  if runs_along_depth(is_left) { return vec2u(number / STEP_BLOCKS, number % STEP_BLOCKS); }
  let blocks = select(TILE_COLUMN_BLOCKS, TILE_ROW_BLOCKS, is_left);
  return vec2u(number % blocks, number / blocks);
}

// Whether a thread's i-th block is below `end`, in a form that is a constant where it can be.
fn copies_below(seat: Seat, i: u32, end: u32) -> bool {
  let first = i * WORKGROUP_SIZE;
  return (first + WORKGROUP_SIZE <= end) | ((first < end) & (first + seat.thread < end));
}

fn fetch_block(seat: Seat, i: u32) {
  let number = i * WORKGROUP_SIZE + seat.thread;
  if copies_below(seat, i, LEFT_BLOCKS) {
    let at = staged_block(true, number) * 4u;
    fetched_blocks[i] = read_block(true, seat.corner, at.x, seat.depth + at.y);
  } else if copies_below(seat, i, STAGED_BLOCKS) {
    let at = staged_block(false, number - LEFT_BLOCKS) * 4u;
    fetched_blocks[i] = read_block(false, seat.corner, at.x, seat.depth + at.y);
  }
}

fn stage_quads(bits: QuadBlockBits, is_left: bool, number: u32, depth: u32) {
  let at = staged_block(is_left, number);
  let quads = unpack_block(bits, is_left, depth + at.y * 4u);
  let slot = at.x + select(TILE_ROW_BLOCKS, 0u, is_left);
  staged_quads[0][at.y / SPLITS][at.y % SPLITS][slot] = quads[0];
  staged_quads[1][at.y / SPLITS][at.y % SPLITS][slot] = quads[1];
  staged_quads[2][at.y / SPLITS][at.y % SPLITS][slot] = quads[2];
  staged_quads[3][at.y / SPLITS][at.y % SPLITS][slot] = quads[3];
}

fn stage_block(seat: Seat, i: u32) {
  let number = i * WORKGROUP_SIZE + seat.thread;
  if copies_below(seat, i, LEFT_BLOCKS) {
    stage_quads(fetched_blocks[i], true, number, seat.depth);
  } else if copies_below(seat, i, STAGED_BLOCKS) {
    stage_quads(fetched_blocks[i], false, number - LEFT_BLOCKS, seat.depth);
  }
}

// A thread has one or two blocks each way, a team apart.
fn multiply_staged(seat: Seat, depth: u32) {
  let line = &staged_quads[depth % 4u][depth / 4u][seat.split];
  let near = seat.block + vec2u(0u, TILE_ROW_BLOCKS);
  let far = near + TEAM_SHAPE * (vec2u(THREAD_ROWS, THREAD_COLUMNS) - 1u);
  let left = array((*line)[near.x], (*line)[far.x]);
  let right = array((*line)[near.y], (*line)[far.y]);
  add_outer_product(0u, left[0], right[0]);
  if THREAD_COLUMNS > 1u { add_outer_product(1u, left[0], right[1]); }
  if THREAD_ROWS > 1u { add_outer_product(THREAD_COLUMNS, left[1], right[0]); }
  if THREAD_ROWS * THREAD_COLUMNS > 2u { add_outer_product(3u, left[1], right[1]); }
}

fn shift_block(seat: Seat, i: u32) { block_sums[i] = block_sums[i + 1u]; }

fn contract_staged(group: u32, thread: u32) {
  // Four neighbours cover 2 x 2 blocks, which lets workgroup memory serve them in pairs.
  let pair = thread % TEAM_SIZE / 2u;
  let block = vec2u(pair / TEAM_SHAPE.y * 2u + thread % 2u, pair % TEAM_SHAPE.y);
  let corner = tile_corner(group);
  var seat = Seat(thread, thread / TEAM_SIZE % SPLITS, block, corner, 0u);
  each_fetch_block(seat);
  for (var next = STEP_DEPTH; ; next += STEP_DEPTH) {
    each_stage_block(seat);
    workgroupBarrier();
    seat.depth = next;
    if next < product_depth() { each_fetch_block(seat); }
    each_multiply_staged(seat);
    if next >= product_depth() { break; }
    workgroupBarrier();
  }
  // A loop, so that the rest of the kernel is compiled for one block only.
  for (var i = 0u; i < THREAD_ROWS * THREAD_COLUMNS; i++) {
    let at = block + TEAM_SHAPE * vec2u(i / THREAD_COLUMNS, i % THREAD_COLUMNS);
    seat.corner = corner + vec3u(at * 4u, 0u);
    if SPLITS > 1u && i > 0u { workgroupBarrier(); }
    finish_block(seat);
    each_shift_block(seat);
  }
}
