// The map family: chooses how points fall into packets and threads, and fills in wgsl/map.wgsl.
#include <stdlib.h>

#include "core/numbers.h"
#include "gpu/address.h"
#include "gpu/packet.h"

enum { MOST_LANES = 16, TILE_THREADS = 256 };

static const int vector_counts[] = {1, 2, 4, 0};
static const int tile_widths[] = {2, 4, 8, 16, 32, 0};

// An axis along which a load stays close, while the last axis scatters it; or -1.
static int close_axis(const kernel *kernel, const element_access *access) {
  int last = kernel->rank - 1;
  if (llabs(access->strides[last]) <= 1) return -1;
  for (int axis = 0; axis < last; axis++) {
    if (llabs(access->strides[axis]) == 1) return axis;
  }
  for (int t = 0; t < access->term_count; t++) {
    uint32_t axes = kernel->instructions[access->terms[t].position].axes;
    if (access->terms[t].stride == 1 && axes && floor_log2(axes) < last) return floor_log2(axes);
  }
  return -1;
}

static int transposed_axis(const kernel *kernel) {
  // Rows shorter than a tile share their sectors as they are, and tiles need room for their slack.
  if (kernel->extents[kernel->rank - 1] <= MOST_LANES || kernel_points(kernel) > 1 << 29) return -1;
  int axis = -1;
  for (int i = 0; i < kernel->count && axis < 0; i++) {
    const instruction *load = &kernel->instructions[i];
    if (load->op.prim == PRIM_LOAD) axis = close_axis(kernel, load->access);
  }
  return axis;
}

static int choose_lanes(shader *shader) {
  const kernel *kernel = shader->kernel;
  int last = kernel->rank - 1;
  int widest = 8;
  int widest_store = 1;
  int narrowest_store = 64;
  int64_t store_offsets = 0;
  for (int i = 0; i < kernel->count; i++) {
    const instruction *move = &kernel->instructions[i];
    int bits = wgops_dtype_bits(move->op.dtype);
    if (move->op.prim == PRIM_STORE) {
      widest_store = (int)max64(widest_store, bits);
      narrowest_store = (int)min64(narrowest_store, bits);
      store_offsets |= move->access->offset;
    } else if (move->op.prim == PRIM_LOAD && move->access->strides[last] == 1) {
      widest = (int)max64(widest, min64(bits, 32));
    }
  }
  int vector_bits = 8 * shader_knob(shader, WGOPS_VECTOR_BYTES, vector_sizes, 16);
  int fewest = (int)ceil_div(32, narrowest_store);
  int lanes = (int)clamp64(vector_bits / max64(widest, widest_store), fewest, MOST_LANES);
  // A packet that stays within a row is worth being narrower.
  int narrowest = (int)max64(lanes / 2, 64 / narrowest_store);
  for (int narrower = lanes; last && narrower >= narrowest; narrower /= 2) {
    if (kernel->extents[last] % narrower) continue;
    lanes = narrower;
    break;
  }
  return store_offsets % lanes ? 1 : lanes;
}

// Sends neighbouring threads over a tile of two axes, so that loads and stores both use whole
// sectors. Emits the coordinates and `flat`, and returns the number of packets with the tiles'
// slack.
static int64_t locate_in_tiles(packet *packet, int tall_axis) {
  shader *shader = packet->shader;
  const kernel *kernel = shader->kernel;
  int last = kernel->rank - 1;
  int64_t across = ceil_div(kernel->extents[last], packet->lanes);
  int64_t down = kernel->extents[tall_axis];
  int usual_width = down < 16 ? 32 : (int)max64(16 / packet->lanes, 4);
  int64_t width = min64(shader_knob(shader, WGOPS_TILE, tile_widths, usual_width), across);
  int64_t height = ceil_div(down, ceil_div(down, TILE_THREADS / width));
  int64_t count = round_up(across, width) * round_up(down, height);
  shader_divide(shader, "number", width, "in_tiles", "tile_x");
  shader_divide(shader, "in_tiles", height, "tile", "tile_y");
  shader_divide(shader, "tile", ceil_div(across, width), "tile_row", "left");
  shader_divide(shader, "tile_row", ceil_div(down, height), "rest", "top");
  EMIT(shader, "  let across = left * %s + tile_x;\n", shader_size(shader, width).text);
  EMIT(shader, "  let down = top * %s + tile_y;\n", shader_size(shader, height).text);
  code last_x = shader_size(shader, across - 1);
  code last_y = shader_size(shader, down - 1);
  EMIT(shader, "  live = live && across <= %s && down <= %s;\n", last_x.text, last_y.text);
  // The coordinates of a row, which for ragged packets only serve to find where it starts.
  const char *x = packet->period ? "y" : "x";
  EMIT(shader, "  let %s%d_0 = min(down, %s);\n", x, tall_axis, last_y.text);
  code rest = {"rest"};
  index_sum start = sum_start(shader, false, 0);
  for (int64_t axis = last - 1, stride = kernel->extents[last]; axis >= 0;
       stride *= kernel->extents[axis--]) {
    code coordinate = code_of("%s%d_0", x, (int)axis);
    if (axis != tall_axis) {
      code above = code_of("above%d", (int)axis);
      shader_divide(shader, rest.text, kernel->extents[axis], above.text, coordinate.text);
      count *= kernel->extents[axis];
      rest = above;
    }
    sum_add(&start, coordinate.text, stride);
  }
  EMIT(shader, "  let %s%d_0 = min(across, %s) * %du;\n", x, last, last_x.text, packet->lanes);
  if (!packet->period) {
    EMIT(shader, "  let flat = %s + x%d_0;\n", start.name.text, last);
    return count;
  }
  // A ragged packet belongs to the row that it starts in.
  EMIT(shader, "  let end = %s + %s;\n", start.name.text,
       shader_size(shader, kernel->extents[last]).text);
  EMIT(shader, "  let aligned = (%s + y%d_0 + %du) & ~%du;\n", start.name.text, last,
       packet->lanes - 1, packet->lanes - 1);
  EMIT(shader, "  live = live && aligned < end;\n  let flat = select(0u, aligned, live);\n");
  packet_locate(packet);
  return count;
}

static bool is_store(const kernel *kernel, int index) {
  return kernel->instructions[index].op.prim == PRIM_STORE;
}

// Emits `Packet`, compute_packet() and store_packet(), and returns how many packets there are.
static int64_t emit_packet_functions(packet *packet, int tall_axis) {
  shader *shader = packet->shader;
  const kernel *kernel = shader->kernel;
  EMIT(shader, "struct Packet { live: bool, flat: u32");
  for (int i = 0; i < kernel->count; i++) {
    if (is_store(kernel, i)) EMIT(shader, ", v%d: %s", i, packet_store_type(packet, i));
  }
  // Threads past the end repeat the last packet, so that no branch holds back their loads.
  EMIT(shader, " }\n\nfn compute_packet(wanted: u32) -> Packet {\n");
  EMIT(shader, "  let number = min(wanted, last_packet());\n  var live = number == wanted;\n");
  int64_t count = ceil_div(kernel_points(kernel), packet->lanes);
  if (tall_axis >= 0) {
    count = locate_in_tiles(packet, tall_axis);
  } else {
    EMIT(shader, "  let flat = number * %du;\n", packet->lanes);
    packet_locate(packet);
  }
  for (int i = 0; i < kernel->count; i++) {
    if (is_store(kernel, i)) {
      code packed = packet_pack(packet, i);
      EMIT(shader, "  let v%d = %s;\n", i, packed.text);
    } else {
      packet_compute(packet, i);
    }
  }
  EMIT(shader, "  return Packet(live, flat");
  for (int i = 0; i < kernel->count; i++) {
    if (is_store(kernel, i)) EMIT(shader, ", v%d", i);
  }
  EMIT(shader, ");\n}\n\nfn store_packet(packet: Packet) {\n  if !packet.live { return; }\n");
  index_sum flat = {.name = {"packet.flat"}};
  for (int i = 0; i < kernel->count; i++) {
    if (is_store(kernel, i)) packet_store(packet, i, code_of("packet.v%d", i).text, &flat);
  }
  EMIT(shader, "}\n\nfn last_packet() -> u32 { return %s; }\n\n",
       shader_uniform(shader, (uint32_t)count - 1).text);
  return count;
}

// More loads in flight hide latency, once there are enough threads to fill the device, and most of
// all behind long arithmetic. Past the cache, though, memory is fastest when read strictly in
// order.
static int usual_vectors_per_thread(const packet *packet, int64_t packets) {
  const kernel *kernel = packet->shader->kernel;
  int cost = 0;
  bool is_lengthy = false;  // Then its arithmetic hides latency already, and needs the registers.
  int widest_load = 0;
  for (int i = 0; i < kernel->count; i++) {
    const operation *op = &kernel->instructions[i].op;
    if (packet->forms[i] == PER_ROW) continue;
    cost += primitives[op->prim].cost * packet->lanes;
    is_lengthy |= primitives[op->prim].cost >= 30;
    if (op->prim == PRIM_LOAD && packet->forms[i] == PACKED) {
      widest_load = (int)max64(widest_load, (int64_t)wgops_dtype_bits(op->dtype) * packet->lanes);
    }
  }
  if (packets >= 1 << 20 && cost > 128) return is_lengthy ? 2 : 4;
  if (packets >= 1 << 21 && widest_load >= 128) return 1;
  return packets >= 1 << 18 ? 2 : 1;
}

void generate_map(shader *shader) {
  const kernel *kernel = shader->kernel;
  int tall_axis = transposed_axis(kernel);
  packet packet = {.shader = shader, .lanes = choose_lanes(shader)};
  int64_t width = kernel->extents[kernel->rank - 1];
  if (kernel->rank > 1 && width % packet.lanes) packet.period = (int)min64(width, packet.lanes);
  shader->name = tall_axis >= 0      ? "map/tiles"
                 : kernel->rank == 1 ? "map/flat"
                 : packet.period     ? "map/ragged"
                                     : "map/rows";

  int64_t packets = emit_packet_functions(&packet, tall_axis);
  int vectors = shader_knob(shader, WGOPS_VECTORS_PER_THREAD, vector_counts,
                            usual_vectors_per_thread(&packet, packets));
  int size = shader_knob(shader, WGOPS_WORKGROUP_SIZE, workgroup_sizes, vectors == 4 ? 128 : 256);
  shader->workgroups = ceil_div(packets, (int64_t)size * vectors);
  code body = code_of("map_%d(group, thread);", vectors);
  // A value that is wrong for a while must not raise a fault.
  if (packet.has_rare_cases && !shader->faults.count) {
    body = code_of("is_hasty = true;\n  %s\n  mend_map(group, thread, %du);", body.text, vectors);
  }
  shader_main(shader, size, body.text);
}
