// Chooses how rows fall into packets, threads and workgroups.
#include <stdlib.h>

#include "core/numbers.h"
#include "gpu/generate/rows.h"

enum {
  MOST_LANES = 8,
  MOST_HELD = 32,        // Elements of a row in one thread's registers;
  MOST_HELD_WHOLE = 52,  // or so many, if that spares reading the row again.
  SUBGROUP_THREADS = 32,
  SECTOR_BYTES = 32,
  LINE_BYTES = 128,
  // About as many as keep a large device busy.
  BUSY_THREADS = 3 << 16,
  BUSY_WORKGROUPS = 128,
};

static const int row_thread_counts[] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 0};
static const int slot_limits[] = {1, 2, 4, 8, 16, 0};

static int64_t power_of_two_above(int64_t x) { return (int64_t)1 << ceil_log2(x); }

// The axis along which the most bits are read and written in order.
static int closest_axis(const kernel *kernel) {
  int64_t traffic[MAX_AXES] = {0};
  for (int i = 0; i < kernel->count; i++) {
    const instruction *move = &kernel->instructions[i];
    if (!is_move(move)) continue;
    int64_t bits = wgops_dtype_bits(move->op.dtype);
    int64_t least = INT64_MAX;
    int closest = 0;
    for (int axis = 0; axis < kernel->rank; axis++) {
      int64_t stride = llabs(move->access->strides[axis]);
      if (move->axes >> axis & 1) bits *= kernel->extents[axis];
      if (!stride || stride > least) continue;
      least = stride;
      closest = axis;
    }
    if (least < INT64_MAX) traffic[closest] += bits / least;
  }
  int best = kernel->rank - 1;
  for (int axis = best - 1; axis >= 0; axis--) {
    bool may_move = kernel->family != FAMILY_SCAN || kernel->roles[axis] == AXIS_KEPT;
    if (may_move && traffic[axis] > traffic[best]) best = axis;
  }
  return best;
}

// Guards are dropped, since a value that is held for later phases has to be right everywhere.
static void rearrange_kernel(shader *shader) {
  kernel *copy = arena_copy(&shader->arena, shader->kernel, sizeof *copy);
  if (!copy || kernel_copy(shader->kernel, &shader->arena, copy) != WGOPS_OK) {
    shader_fail(shader, fail_no_memory());
    return;
  }
  for (int axis = closest_axis(copy); axis < copy->rank - 1; axis++) kernel_swap_axes(copy, axis);
  for (int i = 0; i < copy->count; i++) copy->instructions[i].guard = -1;
  shader->kernel = copy;
}

static bool is_contiguous_move(const packet *packet, const instruction *move) {
  return is_move(move) && move->access->strides[packet->last] == 1;
}

// The move whose vectors are the most worth aligning: a store, or else the largest load.
static void choose_anchor(packet *packet) {
  int best = 0;
  for (int i = 0; i < packet->kernel->count; i++) {
    const instruction *move = &packet->kernel->instructions[i];
    if (!is_contiguous_move(packet, move) || move->access->term_count) continue;
    int worth = __builtin_popcount(move->axes) + (move->op.prim == PRIM_STORE ? MAX_AXES : 0);
    if (worth > best) packet->anchor = *move->access;
    best = (int)max64(best, worth);
  }
}

static void choose_lanes(row_walk *walk) {
  const kernel *kernel = walk->kernel;
  packet *packet = &walk->packet;
  int64_t widest = 0;
  int64_t widest_store = 0;
  int64_t widest_total = 0;
  for (int i = 0; i < kernel->count; i++) {
    const instruction *instruction = &kernel->instructions[i];
    int bits = wgops_dtype_bits(instruction->op.dtype);
    if (is_combining(instruction->op.prim)) widest_total = max64(widest_total, bits);
    if (!is_contiguous_move(packet, instruction)) continue;
    if (instruction->op.prim == PRIM_STORE) widest_store = max64(widest_store, bits);
    widest = max64(widest, bits);
  }
  int64_t width = packet->width;
  int64_t lane_bits = max64(widest, walk->side_by_side ? widest_total : 0);
  int64_t most = widest ? 128 / clamp64(lane_bits, 128 / MOST_LANES, 128) : 1;
  int64_t dividing = min64(width & -width, most);
  // Stores that overhang are written a word at a time, so neighbours should have a word each.
  int64_t overhanging = widest_store ? clamp64(32 / widest_store, 1, most) : most;
  bool may_overhang = !walk->side_by_side && width >= 8 * overhanging;
  int64_t lanes = may_overhang && overhanging > dividing ? overhanging : dividing;
  int bytes = shader_knob(walk->shader, WGOPS_VECTOR_BYTES, vector_sizes,
                          (int)clamp64(lanes * widest / 8, 4, 16));
  lanes = clamp64(8 * bytes / max64(widest, 1), 1, may_overhang ? most : dividing);
  packet->lanes = (int)lanes;
  packet->overhangs = width % lanes;
  if (packet->overhangs) choose_anchor(packet);
  walk->abreast = walk->side_by_side ? packet->lanes : 1;
  walk->total_bits = (int)widest_total * walk->abreast;
}

int most_overhang(const packet *packet) {
  return packet->lanes -
         run_alignment(packet->kernel, &packet->anchor, packet->last, packet->lanes);
}

int64_t packets_along(const row_walk *walk, int axis) {
  const packet *packet = &walk->packet;
  if (axis < packet->last) return walk->kernel->extents[axis];
  return ceil_div(packet->width + most_overhang(packet), packet->lanes);
}

static bool reads_row_once(const kernel *kernel) {
  int passes = kernel->family == FAMILY_REDUCE && has_point_stores(kernel);
  for (int i = 0; i < kernel->count; i++) passes += is_combining(kernel->instructions[i].op.prim);
  return passes == 1;
}

// Neighbours that are needed to cover so many bytes of 32-bit elements.
static int64_t threads_to_cover(const row_walk *walk, int64_t bytes) {
  return ceil_div(bytes, 4LL * walk->packet.lanes);
}

// Sharing a row costs time, so it gets only the threads that fill the device, or that it takes to
// hold it in registers between passes.
static int64_t usual_threads(const row_walk *walk, int64_t largest_workgroup) {
  const kernel *kernel = walk->kernel;
  // Threads of rows side by side are in different subgroups, which makes sharing dearer still.
  int slots = walk->side_by_side ? 10 : walk->packet.lanes == 1 ? 8 : 4;
  int64_t to_hold = power_of_two_above(ceil_div(walk->length, slots));
  int64_t to_fill =
      power_of_two_above(ceil_div(BUSY_THREADS / (walk->side_by_side ? 3 : 1), walk->count));
  int64_t least = reads_row_once(kernel) ? 1 : to_hold;
  int64_t most = power_of_two_above(ceil_div(walk->length, 4));
  if (walk->side_by_side) {
    int64_t bytes =
        clamp64(walk->count / BUSY_WORKGROUPS * 4 * walk->packet.lanes, SECTOR_BYTES, LINE_BYTES);
    int64_t neighbours = power_of_two_above(min64(threads_to_cover(walk, bytes), walk->count));
    return min64(clamp64(to_fill, least, most), largest_workgroup / neighbours);
  }
  least = max64(least, min64(to_hold, SUBGROUP_THREADS));
  if (has_point_stores(kernel))
    least = max64(least, min64(power_of_two_above(walk->length),
                               2 * min64(threads_to_cover(walk, SECTOR_BYTES), 4)));
  most = max64(most, min64(power_of_two_above(walk->length), SUBGROUP_THREADS));
  // Two smaller workgroups fit where one of the largest does, and one computes while the other
  // waits.
  bool halves = walk->count > BUSY_WORKGROUPS &&
                walk->length * walk->packet.lanes <= largest_workgroup / 2 * MOST_HELD;
  return min64(clamp64(to_fill, least, most),
               largest_workgroup >> (halves && largest_workgroup > 256));
}

static void choose_threads(row_walk *walk) {
  shader *shader = walk->shader;
  int largest = 1 << floor_log2(min64(shader->target->max_workgroup_size, 1024));
  walk->threads =
      shader_knob(shader, WGOPS_ROW_THREADS, row_thread_counts, (int)usual_threads(walk, largest));
  int64_t neighbours =
      walk->side_by_side ? min64(walk->count, threads_to_cover(walk, LINE_BYTES)) : 1;
  // Workgroups start at a limited rate, so many threads go in larger ones.
  int smallest = walk->count * walk->threads >= BUSY_THREADS ? 256 : 128;
  int size =
      shader_knob(shader, WGOPS_WORKGROUP_SIZE, workgroup_sizes,
                  (int)clamp64(walk->threads * power_of_two_above(neighbours), smallest, largest));
  walk->workgroup_size = (int)max64(size, walk->threads);
}

static void choose_slots(row_walk *walk) {
  int64_t needed = ceil_div(walk->length, walk->threads);
  bool saves_reading =
      !reads_row_once(walk->kernel) && needed * walk->packet.lanes <= MOST_HELD_WHOLE;
  int most = saves_reading ? 16 : (int)min64(MOST_HELD / walk->packet.lanes, 16);
  // Here each slot has an exchange between threads to itself.
  if (walk->kernel->family == FAMILY_SCAN && !walk->side_by_side) most = 4;
  int limit = shader_knob(walk->shader, WGOPS_VECTORS_PER_THREAD, slot_limits, most);
  walk->laps = ceil_div(needed, limit);
  walk->slots = (int)ceil_div(needed, walk->laps);
}

void choose_row_layout(row_walk *walk, shader *shader) {
  rearrange_kernel(shader);
  const kernel *kernel = shader->kernel;
  walk->shader = shader;
  walk->kernel = kernel;
  walk->packet = packet_of(shader);
  walk->side_by_side = kernel->roles[walk->packet.last] == AXIS_KEPT;
  choose_lanes(walk);
  walk->count = walk->length = 1;
  for (int axis = 0; axis < kernel->rank; axis++) {
    *(kernel->roles[axis] == AXIS_KEPT ? &walk->count : &walk->length) *= packets_along(walk, axis);
  }
  choose_threads(walk);
  choose_slots(walk);
}
