// Chooses how a map's points fall into packets, threads and workgroups.
#include <stdlib.h>

#include "core/numbers.h"
#include "gpu/generate/map.h"

enum {
  MOST_LANES = 16,
  NEIGHBOURS = 32,  // Threads whose packets should follow each other in memory.
  PACKETS_PER_LINE = 8,
  FEWEST_PER_SEAM = 8,  // Packets in a row, for its seam to be set apart.
  UNALIGNED_COST = 40,  // Of a packet's load, in simple operations.
};

static const int vector_counts[] = {1, 2, 4, 0};
static const int tile_widths[] = {2, 4, 8, 16, 32, 0};

// An axis along which a load stays close, while the last axis scatters it; or -1.
static int close_axis(const packet *packet, const element_access *access) {
  int last = packet->last;
  if (llabs(access->strides[last]) <= 1) return -1;
  for (int axis = 0; axis < last; axis++) {
    if (llabs(access->strides[axis]) == 1) return axis;
  }
  for (int t = 0; t < access->term_count; t++) {
    uint32_t axes = packet->kernel->instructions[access->terms[t].position].axes;
    if (access->terms[t].stride == 1 && axes && floor_log2(axes) < last) return floor_log2(axes);
  }
  return -1;
}

static int transposed_axis(const packet *packet) {
  const kernel *kernel = packet->kernel;
  // Rows shorter than a tile share their sectors as they are, and tiles need room for their slack.
  if (packet->width <= MOST_LANES || kernel_points(kernel) > 1 << 29) return -1;
  int axis = -1;
  for (int i = 0; i < kernel->count && axis < 0; i++) {
    const instruction *load = &kernel->instructions[i];
    if (load->op.prim == PRIM_LOAD) axis = close_axis(packet, load->access);
  }
  return axis;
}

static int choose_lanes(const packet *packet) {
  const kernel *kernel = packet->kernel;
  int widest = 8;
  int widest_store = 1;
  int narrowest_store = 64;
  int64_t store_offsets = 0;
  for (int i = 0; i < kernel->count; i++) {
    const instruction *move = &kernel->instructions[i];
    int bits = value_bits(kernel, i);
    if (move->op.prim == PRIM_STORE) {
      widest_store = (int)max64(widest_store, bits);
      narrowest_store = (int)min64(narrowest_store, bits);
      store_offsets |= move->access->offset;
    } else if (move->op.prim == PRIM_LOAD && move->access->strides[packet->last] == 1) {
      widest = (int)max64(widest, min64(bits, 32));
    }
  }
  int vector_bits = 8 * shader_knob(packet->shader, WGOPS_VECTOR_BYTES, vector_sizes, 16);
  int fewest = (int)ceil_div(32, narrowest_store);
  int lanes = (int)clamp64(vector_bits / max64(widest, widest_store), fewest, MOST_LANES);
  // A packet that stays within a row is worth being narrower.
  int narrowest = (int)max64(lanes / 2, 64 / narrowest_store);
  int64_t dividing = min64(packet->width & -packet->width, lanes);
  if (packet->last && dividing >= narrowest) lanes = (int)dividing;
  return store_offsets % lanes ? 1 : lanes;
}

static bool varies_by_lane(const packet *packet, const instruction *instruction) {
  return instruction->axes >> packet->last & 1;
}

// What turns along an outer axis would share: the loads that repeat along it.
typedef struct sharing {
  int axis;
  int bits;      // In a point.
  int64_t span;  // In elements. A large load gains the most, being too far to find in a cache.
} sharing;

static sharing sharing_along(const packet *packet, int axis, int turns) {
  const kernel *kernel = packet->kernel;
  sharing shared = {.axis = axis};
  bool wastes_turns = kernel->extents[axis] % turns && kernel->extents[axis] < 8LL * turns;
  if (wastes_turns || packet->anchor.strides[axis] < (int64_t)NEIGHBOURS * packet->lanes) {
    return shared;
  }
  for (int i = 0; i < kernel->count; i++) {
    const instruction *load = &kernel->instructions[i];
    if (load->op.prim != PRIM_LOAD || !varies_by_lane(packet, load) || load->axes >> axis & 1)
      continue;
    shared.bits += value_bits(kernel, i);
    shared.span += access_span(kernel, load->access);
  }
  return shared;
}

static sharing best_sharing(const packet *packet, int turns) {
  sharing best = {.axis = -1};
  for (int axis = packet->last - 1; axis >= 0 && !packet->period; axis--) {
    sharing shared = sharing_along(packet, axis, turns);
    if (shared.span > best.span) best = shared;
  }
  return best;
}

static bool is_unaligned_load(const packet *packet, const instruction *load) {
  return load->op.prim == PRIM_LOAD && varies_by_lane(packet, load) &&
         !packet_is_aligned(packet, load->access);
}

// More loads in flight hide latency, once there are enough threads to fill the device, and most of
// all behind long arithmetic. Past the cache, though, memory is fastest when read strictly in
// order.
static int usual_turns(const packet *packet) {
  const kernel *kernel = packet->kernel;
  int64_t packets = ceil_div(kernel_points(kernel), packet->lanes);
  int cost = 0;
  bool is_lengthy = false;  // Then its arithmetic hides latency already, and needs the registers.
  int widest_load = 0;
  for (int i = 0; i < kernel->count; i++) {
    const instruction *step = &kernel->instructions[i];
    if (!varies_by_lane(packet, step)) continue;
    cost += primitives[step->op.prim].cost * packet->lanes;
    if (is_unaligned_load(packet, step)) cost += UNALIGNED_COST;
    is_lengthy |= primitives[step->op.prim].cost >= 30;
    bool repeats = step->axes != (1U << kernel->rank) - 1;
    if (step->op.prim == PRIM_LOAD && !repeats && packet_is_aligned(packet, step->access)) {
      widest_load = (int)max64(widest_load, packet_bits(packet, i));
    }
  }
  if (packets >= 1 << 19 && best_sharing(packet, 4).bits * packet->lanes > 128) return 4;
  if (packets >= 1 << 20 && cost > 128) return is_lengthy ? 2 : 4;
  if (packets >= 1 << 21 && widest_load >= 128) return 1;
  return packets >= 1 << 18 ? 2 : 1;
}

// Turns help a transpose only by sharing its reads, as they do the words of small elements.
static int usual_turns_in_tiles(const packet *packet, int tall_axis) {
  const kernel *kernel = packet->kernel;
  if (packet->period || kernel_points(kernel) < (int64_t)packet->lanes << 16) return 1;
  for (int i = 0; i < kernel->count; i++) {
    const instruction *load = &kernel->instructions[i];
    if (load->op.prim != PRIM_LOAD || value_bits(kernel, i) > 32) continue;
    int turns = value_bits(kernel, i) < 16 ? 4 : 2;
    if (turns_share_vectors(kernel, load->access, tall_axis, turns)) return turns;
  }
  return 1;
}

// Small elements that start within a word take many instructions for each row that a packet meets,
// and as many again for a window.
static bool has_costly_seams(const packet *packet) {
  const kernel *kernel = packet->kernel;
  int cost = 0;
  for (int i = 0; i < kernel->count; i++) {
    const instruction *load = &kernel->instructions[i];
    if (is_unaligned_load(packet, load) && value_bits(kernel, i) < 32)
      cost += 1 + packet_is_cut(packet, load->access);
  }
  return cost > 1 && packet->width >= (int64_t)FEWEST_PER_SEAM * packet->lanes;
}

// Turns within one row share the reciprocal of a divisor that is the same along it.
static bool turns_share_a_divisor(const packet *packet) {
  const kernel *kernel = packet->kernel;
  if (packet->width % ((int64_t)packet->turns * packet->lanes * PACKETS_PER_LINE)) return false;
  for (int i = 0; i < kernel->count; i++) {
    const instruction *division = &kernel->instructions[i];
    if (division->op.prim != PRIM_DIV) continue;
    const instruction *divisor = &kernel->instructions[division->args[1]];
    if (divisor->axes && !varies_by_lane(packet, divisor)) return true;
  }
  return false;
}

map_layout choose_map_layout(shader *shader) {
  const kernel *kernel = shader->kernel;
  map_layout layout = {.packet = packet_of(shader)};
  packet *packet = &layout.packet;
  packet->lanes = choose_lanes(packet);
  packet->has_flat = true;
  packet->anchor = *kernel->instructions[kernel->count - 1].access;  // The last is always a STORE.
  if (packet->last && packet->width % packet->lanes) {
    packet->period = (int)min64(packet->width, packet->lanes);
  }
  layout.tall_axis = transposed_axis(packet);
  bool is_tiled = layout.tall_axis >= 0;
  packet->turns =
      shader_knob(shader, WGOPS_VECTORS_PER_THREAD, vector_counts,
                  is_tiled ? usual_turns_in_tiles(packet, layout.tall_axis) : usual_turns(packet));
  layout.workgroup_size =
      shader_knob(shader, WGOPS_WORKGROUP_SIZE, workgroup_sizes, packet->turns == 4 ? 128 : 256);
  // A small map takes as long as its slowest thread, which setting the seams apart does not help.
  if (packet->period && (is_tiled || (packet->turns > 1 && has_costly_seams(packet)))) {
    packet->is_shifted = true;
    packet->period = 0;
  }
  if (is_tiled) {
    int usual = kernel->extents[layout.tall_axis] < 16 ? 32 : (int)max64(16 / packet->lanes, 4);
    layout.tile_width = shader_knob(shader, WGOPS_TILE, tile_widths, usual);
    if (packet->turns > 1 && !packet->is_shifted) packet->stacked_axis = layout.tall_axis;
  } else if (packet->turns > 1 && !packet->is_shifted) {
    packet->stacked_axis =
        turns_share_a_divisor(packet) ? packet->last : best_sharing(packet, packet->turns).axis;
  }
  return layout;
}
