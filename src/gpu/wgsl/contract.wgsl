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

var<private> block_sums: QuadBlock;

// ---- Arithmetic ----

fn quad_at_depth(quad: Quad, depth: u32) -> Quad {
  if depth < product_depth() { return quad; }
  return Quad();
}

// A quad for each depth. This is apart from reading, so that other work can hide the wait.
fn unpack_block(bits: QuadBlockBits, along_depth: bool, depth: u32) -> QuadBlock {
  var b = QuadBlock(quad_of(bits[0]), quad_of(bits[1]), quad_of(bits[2]), quad_of(bits[3]));
  if along_depth {
    b = QuadBlock(
      Quad(b[0][0], b[1][0], b[2][0], b[3][0]), Quad(b[0][1], b[1][1], b[2][1], b[3][1]),
      Quad(b[0][2], b[1][2], b[2][2], b[3][2]), Quad(b[0][3], b[1][3], b[2][3], b[3][3]));
  }
  if WHOLE_STEPS { return b; }
  return QuadBlock(quad_at_depth(b[0], depth), quad_at_depth(b[1], depth + 1u),
                   quad_at_depth(b[2], depth + 2u), quad_at_depth(b[3], depth + 3u));
}

fn add_outer_product(sums: QuadBlock, left: Quad, right: Quad) -> QuadBlock {
  return QuadBlock(multiply_add(left[0], right, sums[0]), multiply_add(left[1], right, sums[1]),
                   multiply_add(left[2], right, sums[2]), multiply_add(left[3], right, sums[3]));
}

fn add_block_product(sums: QuadBlock, left: QuadBlock, right: QuadBlock) -> QuadBlock {
  let half = add_outer_product(add_outer_product(sums, left[0], right[0]), left[1], right[1]);
  return add_outer_product(add_outer_product(half, left[2], right[2]), left[3], right[3]);
}

// ---- Finishing ----

var<workgroup> split_sums: array<array<Quad, select(1u, WORKGROUP_SIZE, SPLITS > 1u)>, BLOCK_ROWS>;
var<private> finished_packets: array<Packet, FINISHED_ROWS * 4u / PACKET_LANES>;

fn share_row(seat: Seat, row: u32) { split_sums[row][seat.thread] = block_sums[row]; }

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
    block_sums[row] = sum;
  } else {
    block_sums[row] = multiply_add(NUMBER_ONE, sum, block_sums[row]);
  }
}

fn finish_packet(seat: Seat, i: u32) {
  let row = i * PACKET_LANES / 4u;
  let column = i * PACKET_LANES % 4u;
  let at = seat.corner + vec3u(first_finished_row(seat) + row, column, 0u);
  finished_packets[i] = compute_packet(at, block_sums[row], column);
}

fn write_packet(seat: Seat, i: u32) { store_packet(finished_packets[i]); }

// Runs the rest of the kernel on `block_sums`, which lies at the seat's corner.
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
  let left = read_left(vec3u(seat.corner.x, depth, seat.corner.z));
  let right = read_right(vec3u(seat.corner.y, depth, seat.corner.z));
  block_sums = add_block_product(block_sums, unpack_block(left, LEFT_ALONG_DEPTH, depth),
                                 unpack_block(right, RIGHT_ALONG_DEPTH, depth));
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
