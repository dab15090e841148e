// Threads past the end compute nonsense and do not store it. WGSL makes their reads harmless, and
// so no branch, and no wait for a uniform, holds back the loads of the others.
#include "core/numbers.h"
#include "gpu/generate/map.h"

enum { TILE_THREADS = 256 };

// Emits a packet's coordinates from `flat`.
static void locate_by_flat(const packet *packet) {
  shader *shader = packet->shader;
  int last = packet->last;
  if (!last) {
    EMIT(shader, "  let x0_0 = flat;\n");
    return;
  }
  shader_divide(shader, "flat", packet->width, "row0", code_of("x%d_0", last).text);
  shader_take_coordinates(shader, (code){"row0"}, 0, last, 0);
  if (!packet->period) return;

  EMIT(shader, "  let width = %s;\n", shader_size(shader, packet->width).text);
  EMIT(shader, "  let split = width - x%d_0;\n", last);
  for (int row = 1; row < packet_rows(packet); row++) {
    EMIT(shader, "  let row%d = row0 + %du;\n", row, row);
    EMIT(shader, "  let x%d_%d = x%d_%d - width;\n", last, row, last, row - 1);
    shader_take_coordinates(shader, code_of("row%d", row), 0, last, row);
  }
}

static int turns_along(const map_layout *layout, int axis) {
  return axis == layout->packet.stacked_axis ? layout->packet.turns : 1;
}

static int64_t threads_along(const map_layout *layout, int axis) {
  return ceil_div(layout->packet.kernel->extents[axis], turns_along(layout, axis));
}

// `place` is that of a thread, among so many along an outer axis.
static void emit_coordinate(const map_layout *layout, int axis, const char *place,
                            int64_t threads) {
  shader *shader = layout->packet.shader;
  int turns = turns_along(layout, axis);
  int64_t extent = shader->kernel->extents[axis];
  if (turns > 1) EMIT(shader, "  let stack_start = (%s) * TURNS;\n", place);
  EMIT(shader, "  let x%d_0 = %s;\n", axis, turns > 1 ? "stack_start + turn" : place);
  if (threads * turns == extent) return;
  EMIT(shader, "  live &= x%d_0 < %s;\n", axis, shader_uniform(shader, (uint32_t)extent).text);
}

// Emits `across` and the tall axis's coordinate. Returns how many threads cover those two axes.
static int64_t locate_in_tile(const map_layout *layout, code *rest, int64_t across) {
  shader *shader = layout->packet.shader;
  int64_t down = threads_along(layout, layout->tall_axis);
  int64_t width = min64(layout->tile_width, across);
  // Neighbours take rows whose packets start alike, and so read the same lines at the same time.
  int64_t stride = layout->packet.anchor.strides[layout->tall_axis] | layout->packet.lanes;
  int64_t apart = min64(layout->packet.lanes / (stride & -stride), down);
  int64_t most = max64(TILE_THREADS / width / apart, 1);
  int64_t alike = ceil_div(ceil_div(down, apart), ceil_div(down, most * apart));
  int64_t height = alike * apart;
  shader_take_digit(shader, rest, width, "tile_x");
  shader_take_digit(shader, rest, alike, "tile_y");
  if (apart > 1) shader_take_digit(shader, rest, apart, "between");
  shader_take_digit(shader, rest, ceil_div(across, width), "left");
  shader_take_digit(shader, rest, ceil_div(down, height), "top");
  EMIT(shader, "  let across = left * %s + tile_x;\n", shader_size(shader, width).text);
  code place = code_of("top * %s + tile_y", shader_size(shader, alike).text);
  if (apart > 1)
    place = code_of("(%s) * %s + between", place.text, shader_size(shader, apart).text);
  emit_coordinate(layout, layout->tall_axis, place.text, round_up(down, height));
  return round_up(across, width) * round_up(down, height);
}

// Emits the coordinate along an outer axis, and returns how many threads cover that axis.
static int64_t locate_along(const map_layout *layout, code *rest, int axis) {
  shader *shader = layout->packet.shader;
  int64_t threads = threads_along(layout, axis);
  code digit = *rest;
  if (axis) {
    digit = code_of("digit%d", axis);
    shader_take_digit(shader, rest, threads, digit.text);
  }
  emit_coordinate(layout, axis, digit.text, threads);
  return threads;
}

// Finds the row first, and then the packet within it. Returns how many numbers that takes.
static int64_t locate_by_row(const map_layout *layout) {
  const packet *packet = &layout->packet;
  shader *shader = packet->shader;
  int last = packet->last;
  int64_t count = packet->width / packet->lanes;
  code rest = {"number"};
  if (layout->tall_axis < 0) {
    count /= turns_along(layout, last);
    shader_take_digit(shader, &rest, count, "in_part");
    EMIT(shader, "  let across = in_part + turn * %s;\n",
         packet->stacked_axis == last ? shader_size(shader, count).text : "0u");
  } else {
    count = locate_in_tile(layout, &rest, count);
  }
  for (int axis = last - 1; axis >= 0; axis--) {
    if (axis != layout->tall_axis) count *= locate_along(layout, &rest, axis);
  }
  code start = packet_row_start(packet);
  EMIT(shader, "  let x%d_0 = across * %du + ((0u - %s) & %du);\n", last, packet->lanes, start.text,
       packet->is_shifted ? packet->lanes - 1 : 0);
  EMIT(shader, "  let flat = %s + x%d_0;\n", start.text, last);
  return count;
}

int64_t locate_map_packet(const map_layout *layout) {
  const packet *packet = &layout->packet;
  shader *shader = packet->shader;
  bool is_stacked = packet->stacked_axis >= 0;
  EMIT(shader, "  let wanted = %s * WORKGROUP_SIZE + thread;\n  var live = true;\n",
       is_stacked ? "group" : "(group * TURNS + turn)");
  // Compilers would put each turn's loads off until its store, if nothing else tied them to `live`.
  bool clamps = packet->turns > 1 && !packet->last && !kernel_can_fault(shader->kernel);
  EMIT(shader, "  let number = %s;\n", clamps ? "min(wanted, last_number())" : "wanted");
  int64_t count = ceil_div(kernel_points(shader->kernel), packet->lanes);
  if (is_stacked || layout->tall_axis >= 0) {
    count = locate_by_row(layout);
  } else {
    EMIT(shader, "  let flat = number * %du;\n", packet->lanes);
    locate_by_flat(packet);
  }
  if (packet->is_shifted || layout->tall_axis >= 0) {
    EMIT(shader, "  live &= x%d_0 <= %s;\n", packet->last,
         shader_size(shader, packet->width - packet->lanes).text);
  }
  EMIT(shader, "  live &= %s;\n", clamps ? "number == wanted" : "number <= last_number()");
  text_add(&shader->declarations, "fn last_number() -> u32 { return %s; }\n",
           shader_uniform(shader, (uint32_t)count - 1).text);
  return ceil_div(count, (int64_t)layout->workgroup_size * (is_stacked ? 1 : packet->turns));
}

void locate_seam(const packet *seam) {
  shader *shader = seam->shader;
  EMIT(shader, "  let end = (row + 1u) * %s;\n  let flat = end & ~%du;\n",
       shader_size(shader, seam->width).text, seam->lanes - 1);
  EMIT(shader, "  let live = (flat < end) & (row < %s);\n",
       shader_uniform(shader, (uint32_t)seam->height).text);
  locate_by_flat(seam);
}

// Seams are written at about the same time as their neighbours, while the cache holds both.
int64_t interleave_seams(const map_layout *layout, int64_t other_workgroups) {
  shader *shader = layout->packet.shader;
  int64_t rows = layout->packet.height;
  int64_t fewest = ceil_div(rows, layout->workgroup_size);
  int spacing = floor_log2(max64(other_workgroups / fewest, 1) + 1);
  int64_t count = max64(ceil_div(other_workgroups, ((int64_t)1 << spacing) - 1), fewest);
  EMIT(shader, "fn seam_spacing() -> u32 { return %s; }\n",
       shader_uniform(shader, (uint32_t)spacing).text);
  EMIT(shader, "fn seams_per_group() -> u32 { return %s; }\n\n",
       shader_uniform(shader, (uint32_t)ceil_div(rows, count)).text);
  return max64(count + other_workgroups, ((count - 1) << spacing) + 1);
}
