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

// A thread has one or two blocks each way, a team apart. An array of them compiles far slower.
var<private> sums_below: QuadBlock;
var<private> sums_beside: QuadBlock;
var<private> sums_opposite: QuadBlock;

// Where a block is, along the rows or columns and along the depth. Neighbours adjoin in memory.
fn staged_block(number: u32, blocks: u32, along_depth: bool) -> vec2u {
  return select(vec2u(number % blocks, number / blocks),
                vec2u(number / STEP_BLOCKS, number % STEP_BLOCKS), along_depth);
}

fn left_block(number: u32) -> vec2u {
  return staged_block(number, TILE_ROW_BLOCKS, LEFT_ALONG_DEPTH);
}

fn right_block(number: u32) -> vec2u {
  return staged_block(number - LEFT_BLOCKS, TILE_COLUMN_BLOCKS, RIGHT_ALONG_DEPTH);
}

// Whether a thread's i-th block is below `end`, in a form that is a constant where it can be.
fn copies_below(seat: Seat, i: u32, end: u32) -> bool {
  let first = i * WORKGROUP_SIZE;
  return (first + WORKGROUP_SIZE <= end) | ((first < end) & (first + seat.thread < end));
}

fn fetch_block(seat: Seat, i: u32) {
  let number = i * WORKGROUP_SIZE + seat.thread;
  if copies_below(seat, i, LEFT_BLOCKS) {
    let at = vec2u(seat.corner.x, seat.depth) + left_block(number) * 4u;
    fetched_blocks[i] = read_left(vec3u(at, seat.corner.z));
  } else if copies_below(seat, i, STAGED_BLOCKS) {
    let at = vec2u(seat.corner.y, seat.depth) + right_block(number) * 4u;
    fetched_blocks[i] = read_right(vec3u(at, seat.corner.z));
  }
}

fn stage_quads(bits: QuadBlockBits, along_depth: bool, at: vec2u, depth: u32) {
  let quads = unpack_block(bits, along_depth, depth + at.y * 4u);
  let turn = at.y / SPLITS;
  let split = at.y % SPLITS;
  staged_quads[0][turn][split][at.x] = quads[0];
  staged_quads[1][turn][split][at.x] = quads[1];
  staged_quads[2][turn][split][at.x] = quads[2];
  staged_quads[3][turn][split][at.x] = quads[3];
}

fn stage_block(seat: Seat, i: u32) {
  let number = i * WORKGROUP_SIZE + seat.thread;
  if copies_below(seat, i, LEFT_BLOCKS) {
    stage_quads(fetched_blocks[i], LEFT_ALONG_DEPTH, left_block(number), seat.depth);
  } else if copies_below(seat, i, STAGED_BLOCKS) {
    let at = right_block(number) + vec2u(TILE_ROW_BLOCKS, 0u);
    stage_quads(fetched_blocks[i], RIGHT_ALONG_DEPTH, at, seat.depth);
  }
}

fn load_staged(turn: u32, split: u32, slot: u32) -> QuadBlock {
  return QuadBlock(staged_quads[0][turn][split][slot], staged_quads[1][turn][split][slot],
                   staged_quads[2][turn][split][slot], staged_quads[3][turn][split][slot]);
}

fn multiply_staged(seat: Seat, turn: u32) {
  let slots = seat.block + vec2u(0u, TILE_ROW_BLOCKS);
  let left = load_staged(turn, seat.split, slots.x);
  let right = load_staged(turn, seat.split, slots.y);
  block_sums = add_block_product(block_sums, left, right);
  if THREAD_ROWS == 1u { return; }
  let lower = load_staged(turn, seat.split, slots.x + TEAM_SHAPE.x);
  sums_below = add_block_product(sums_below, lower, right);
  if THREAD_COLUMNS == 1u { return; }
  let farther = load_staged(turn, seat.split, slots.y + TEAM_SHAPE.y);
  sums_beside = add_block_product(sums_beside, left, farther);
  sums_opposite = add_block_product(sums_opposite, lower, farther);
}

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
    seat.corner = corner + vec3u((block + TEAM_SHAPE * vec2u(i & 1u, i >> 1u)) * 4u, 0u);
    if SPLITS > 1u && i > 0u { workgroupBarrier(); }
    finish_block(seat);
    block_sums = sums_below;
    sums_below = sums_beside;
    sums_beside = sums_opposite;
  }
}
