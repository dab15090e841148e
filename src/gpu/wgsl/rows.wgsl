// Threads that share rows, for reductions and scans. Generated code supplies the constants, the
// type Total, combine() and last_packet(). `which` tells combine() the instruction that is meant.

// Threads next to each other take packets next to each other in memory: of one row, or else of
// rows that lie side by side, which puts the threads of a row this far apart.
const WORKGROUP_ROWS = WORKGROUP_SIZE / ROW_THREADS;
const SPACING = 1u + (WORKGROUP_ROWS - 1u) * u32(SIDE_BY_SIDE);
const SPAN = SPACING * ROW_THREADS;

var<private> own_row: u32;
var<private> own_turn: u32;

fn join_row(group: u32, thread: u32) {
  own_row = group * WORKGROUP_ROWS + thread / SPAN + thread % SPACING;
  own_turn = thread / SPACING % ROW_THREADS;
}

fn lap_count() -> u32 { return select(1u, last_packet() / (ROW_THREADS * SLOTS) + 1u, LOOPS); }

// A scan goes through the row in order. Otherwise each slot has a part of the row for all its laps,
// so that only the first and last slots meet the ends.
const SLOTS_IN_ORDER = IN_ORDER && SIDE_BY_SIDE;

fn packet_number(lap: u32, slot: u32) -> u32 {
  if SLOTS_IN_ORDER { return (lap * ROW_THREADS + own_turn) * SLOTS + slot; }
  return select(slot * lap_count() + lap, lap * SLOTS + slot, IN_ORDER) * ROW_THREADS + own_turn;
}

// Whether every thread's packet in that slot is sure to be within the row.
fn is_full(slot: u32) -> bool { return !(IN_ORDER && (LOOPS || SIDE_BY_SIDE)) && slot + 1u < SLOTS; }

// ---- Within a thread --------------------------------------------------------------------------

// Laps are combined in blocks, so that a long sum does not add small numbers to a large one.
const BLOCK_LAPS = 32u;

var<private> past_blocks: Total;
var<private> this_block: Total;

fn start_blocks(identity: Total) {
  past_blocks = identity;
  this_block = identity;
}

fn total_of_blocks(which: u32) -> Total { return combine(which, past_blocks, this_block); }

fn add_to_blocks(which: u32, identity: Total, lap: u32, total: Total) {
  this_block = combine(which, this_block, total);
  if lap % BLOCK_LAPS == BLOCK_LAPS - 1u {
    past_blocks = total_of_blocks(which);
    this_block = identity;
  }
}

// ---- Between threads --------------------------------------------------------------------------

// Groups of a row's threads merge in pairs until one is left. The order is fixed, so results repeat
// exactly. Only scans use `before`: the sum over the group's earlier threads.
struct Pooled { before: Total, total: Total }

fn merged(which: u32, own: Pooled, other: Total, is_later: bool) -> Pooled {
  let before = select(own.before, combine(which, other, own.before), is_later);
  return Pooled(before, combine(which, own.total, other));
}

var<workgroup> pool: array<Total, WORKGROUP_SIZE>;

// Merges twice between barriers, starting with groups whose threads are `nearest` apart.
fn pool_in_memory(which: u32, start: Pooled, thread: u32, nearest: u32) -> Pooled {
  var own = start;
  own = merge_in_memory(which, own, thread, nearest);
  own = merge_in_memory(which, own, thread, nearest * 4u);
  own = merge_in_memory(which, own, thread, nearest * 16u);
  own = merge_in_memory(which, own, thread, nearest * 64u);
  return merge_in_memory(which, own, thread, nearest * 256u);
}

fn merge_in_memory(which: u32, start: Pooled, thread: u32, near: u32) -> Pooled {
  if near >= SPAN { return start; }
  pool[thread] = start.total;
  workgroupBarrier();
  var own = merged(which, start, pool[thread ^ near], (thread & near) != 0u);
  let far = near * 2u;
  if far < SPAN {
    let other = combine(which, pool[thread ^ far], pool[thread ^ far ^ near]);
    own = merged(which, own, other, (thread & far) != 0u);
  }
  workgroupBarrier();
  return own;
}

fn merge_in_subgroup(which: u32, own: Pooled, thread: u32, apart: u32, end: u32) -> Pooled {
  if apart < SPACING || apart >= end { return own; }
  return merged(which, own, subgroupShuffleXor(own.total, apart), (thread & apart) != 0u);
}

// Merges the groups whose threads are less than `end` apart.
fn pool_in_subgroup(which: u32, total: Total, thread: u32, end: u32) -> Pooled {
  var own = Pooled(Total(), total);
  own = merge_in_subgroup(which, own, thread, 1u, end);
  own = merge_in_subgroup(which, own, thread, 2u, end);
  own = merge_in_subgroup(which, own, thread, 4u, end);
  own = merge_in_subgroup(which, own, thread, 8u, end);
  return merge_in_subgroup(which, own, thread, 16u, end);
}

fn pool_with_subgroups(which: u32, total: Total, thread: u32, subgroup_size: u32) -> Pooled {
  let reach = min(subgroup_size, 32u);
  let own = pool_in_subgroup(which, total, thread, min(SPAN, reach));
  let groups = max(SPAN / reach, 1u);
  if SPACING > 1u || groups <= 4u || groups > reach {
    return pool_in_memory(which, own, thread, max(SPACING, reach));
  }
  // Every subgroup pools the totals of all the row's groups, one in each thread.
  let group = thread / reach;
  if thread % reach == 0u { pool[group] = own.total; }
  workgroupBarrier();
  let row = pool_in_subgroup(which, pool[group - group % groups + thread % groups], thread, groups);
  workgroupBarrier();
  return Pooled(combine(which, subgroupShuffle(row.before, group % groups), own.before), row.total);
}
