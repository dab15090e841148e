// The contract family. A thread sums 4 x 4 blocks of the product over its share of the depth: the
// workgroup is SPLITS teams, which take turns along the depth and add up their blocks at the end.
//
// Generated code supplies the numbers, the sizes, read_left(), read_right(), tile_corner(),
// compute_packet() and store_packet(). WGSL's loops carry hidden counters, so it also supplies
// each_NAME(seat), which calls NAME(seat, 0u), NAME(seat, 1u) and so on.

alias QuadBlock = array<Quad, 4>;
alias QuadBlockBits = array<QuadBits, 4>;

// Where a thread is working.
struct Seat {
  thread: u32,
  split: u32,
  block: vec2u,   // Its first, within the tile.
  corner: vec3u,  // A row, a column and a batch.
  depth: u32,
}

var<private> block_sums: array<QuadBlock, THREAD_ROWS * THREAD_COLUMNS>;

// ---- Operands ----

fn runs_along_depth(is_left: bool) -> bool {
  return select(RIGHT_ALONG_DEPTH, LEFT_ALONG_DEPTH, is_left);
}

// Four rows or columns, counted on from the corner's by `offset`, at four depths.
fn read_block(is_left: bool, corner: vec3u, offset: u32, depth: u32) -> QuadBlockBits {
  let next = select(vec3u(0u, 1u, 0u), vec3u(1u, 0u, 0u), runs_along_depth(is_left));
  if is_left {
    let at = vec3u(corner.x + offset, depth, corner.z);
    return QuadBlockBits(read_left(at), read_left(at + next), read_left(at + 2u * next),
                         read_left(at + 3u * next));
  }
  let at = vec3u(corner.y + offset, depth, corner.z);
  return QuadBlockBits(read_right(at), read_right(at + next), read_right(at + 2u * next),
                       read_right(at + 3u * next));
}

fn quad_at_depth(block: QuadBlock, is_left: bool, first_depth: u32, i: u32) -> Quad {
  if !WHOLE_STEPS && first_depth + i >= product_depth() { return Quad(); }
  if runs_along_depth(is_left) { return Quad(block[0][i], block[1][i], block[2][i], block[3][i]); }
  return block[i];
}

// A quad for each depth. This is apart from reading, so that other work can hide the wait.
fn unpack_block(bits: QuadBlockBits, is_left: bool, depth: u32) -> QuadBlock {
  let block = QuadBlock(quad_of(bits[0]), quad_of(bits[1]), quad_of(bits[2]), quad_of(bits[3]));
  return QuadBlock(
    quad_at_depth(block, is_left, depth, 0u), quad_at_depth(block, is_left, depth, 1u),
    quad_at_depth(block, is_left, depth, 2u), quad_at_depth(block, is_left, depth, 3u));
}

fn add_outer_product(block: u32, left: Quad, right: Quad) {
  block_sums[block][0] = multiply_add(left[0], right, block_sums[block][0]);
  block_sums[block][1] = multiply_add(left[1], right, block_sums[block][1]);
  block_sums[block][2] = multiply_add(left[2], right, block_sums[block][2]);
  block_sums[block][3] = multiply_add(left[3], right, block_sums[block][3]);
}

// ---- Finishing ----

var<workgroup> split_sums: array<array<Quad, select(1u, WORKGROUP_SIZE, SPLITS > 1u)>, BLOCK_ROWS>;
var<private> finished_packets: array<Packet, FINISHED_ROWS * 4u / PACKET_LANES>;

fn share_row(seat: Seat, row: u32) { split_sums[row][seat.thread] = block_sums[0][row]; }

// Adds the sum of the thread that is `seat.split` teams on.
fn fold_row(seat: Seat, row: u32) {
  let other = split_sums[row][seat.thread + seat.split * SPLIT_STRIDE];
  split_sums[row][seat.thread] = multiply_add(NUMBER_ONE, other, split_sums[row][seat.thread]);
}

// Each of the first few teams takes its own rows of the block.
fn first_finished_row(seat: Seat) -> u32 { return seat.split * FINISHED_ROWS; }

fn gather_split(seat: Seat, i: u32) {
  let row = i % FINISHED_ROWS;
  let split = i / FINISHED_ROWS;
  let owner = seat.thread + (split - seat.split) * SPLIT_STRIDE;
  let sum = split_sums[first_finished_row(seat) + row][owner];
  if split == 0u {
    block_sums[0][row] = sum;
  } else {
    block_sums[0][row] = multiply_add(NUMBER_ONE, sum, block_sums[0][row]);
  }
}

fn finish_packet(seat: Seat, i: u32) {
  let row = i * PACKET_LANES / 4u;
  let column = i * PACKET_LANES % 4u;
  let at = seat.corner + vec3u(first_finished_row(seat) + row, column, 0u);
  finished_packets[i] = compute_packet(at, block_sums[0][row], column);
}

fn write_packet(seat: Seat, i: u32) { store_packet(finished_packets[i]); }

// Runs the rest of the kernel on the first of `block_sums`, which lies at the seat's corner.
fn finish_block(seat: Seat) {
  if SPLITS > 1u {
    each_share_row(seat);
    workgroupBarrier();
    var partner = seat;
    for (var teams = SPLITS / 2u; teams >= GATHERED_SPLITS; teams /= 2u) {
      partner.split = teams;
      if seat.split < teams { each_fold_row(partner); }
      workgroupBarrier();
    }
  }
  if first_finished_row(seat) < BLOCK_ROWS {
    if SPLITS > 1u { each_gather_split(seat); }
    each_finish_packet(seat);
    each_write_packet(seat);
  }
}

// ---- Thin products, whose threads read straight from memory: a tile is one block ----

fn multiply_direct(seat: Seat, i: u32) {
  let depth = seat.depth + (i * SPLITS + seat.split) * 4u;
  let left = unpack_block(read_block(true, seat.corner, 0u, depth), true, depth);
  let right = unpack_block(read_block(false, seat.corner, 0u, depth), false, depth);
  add_outer_product(0u, left[0], right[0]);
  add_outer_product(0u, left[1], right[1]);
  add_outer_product(0u, left[2], right[2]);
  add_outer_product(0u, left[3], right[3]);
}

fn contract_direct(group: u32, thread: u32) {
  let member = select(thread % TEAM_SIZE, thread / SPLITS, SPLIT_STRIDE == 1u);
  let corner = tile_corner(group * TEAM_SIZE + member);
  let split = thread / SPLIT_STRIDE % SPLITS;
  for (var depth = 0u; depth < product_depth(); depth += STEP_DEPTH) {
    each_multiply_direct(Seat(thread, split, vec2u(), corner, depth));
  }
  finish_block(Seat(thread, split, vec2u(), corner, 0u));
}
