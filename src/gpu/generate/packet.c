#include "gpu/generate/packet.h"

#include "core/numbers.h"

packet packet_of(shader *shader) {
  const kernel *kernel = shader->kernel;
  int64_t width = kernel->extents[kernel->rank - 1];
  return (packet){.shader = shader,
                  .kernel = kernel,
                  .last = kernel->rank - 1,
                  .width = width,
                  .height = kernel_points(kernel) / width,
                  .stacked_axis = -1};
}

static bool holds_whole_rows(const packet *packet) {
  return packet->period < packet->lanes && packet->lanes % packet->period == 0;
}

int packet_rows(const packet *packet) {
  if (!packet->period) return 1;
  if (holds_whole_rows(packet)) return packet->lanes / packet->period;
  return (packet->lanes - 2) / packet->period + 2;
}

int packet_bits(const packet *packet, int index) {
  return value_bits(packet->kernel, index) * packet->lanes;
}

int packet_words(const packet *packet, int index) {
  return (int)ceil_div(packet_bits(packet, index), 32);
}

code packet_row_start(const packet *packet) {
  index_sum start = sum_start(packet->shader, false, packet->anchor.offset % packet->lanes);
  sum_add_coordinates(&start, packet->anchor.strides, packet->last, 0);
  return start.name;
}

code packet_row_of(const packet *packet, const char *prefix, int lane) {
  if (!packet->period) return code_of("%s_0", prefix);
  int row = lane / packet->period;
  if (lane % packet->period == 0 || holds_whole_rows(packet)) return code_of("%s_%d", prefix, row);
  return code_of("select(%s_%d, %s_%d, split <= %du)", prefix, row, prefix, row + 1,
                 lane % packet->period);
}

code packet_lane(const packet *packet, int index, int lane) {
  if (packet->forms[index] == PER_ROW) {
    return packet_row_of(packet, code_of("v%d", index).text, lane);
  }
  int bits = value_bits(packet->kernel, index);
  if (packet->forms[index] == PER_LANE || bits == 32) return code_of("v%d_%d", index, lane);
  if (bits == 64) return code_of("vec2u(v%d_%d, v%d_%d)", index, 2 * lane, index, 2 * lane + 1);
  return code_of("field(v%d_%d, %du, %du)", index, lane * bits / 32, lane, bits);
}

code packet_value(const packet *packet, int index, place at) {
  return at.lane < 0 ? code_of("v%d_%d", index, at.row) : packet_lane(packet, index, at.lane);
}

code packet_coordinate(const packet *packet, int axis, place at) {
  if (at.lane < 0) return code_of("x%d_%d", axis, at.row);
  code x = packet_row_of(packet, code_of("x%d", axis).text, at.lane);
  bool steps = at.lane && axis == packet->last;
  return steps ? code_of("(%s + %du)", x.text, at.lane) : x;
}

code packet_has_lane(const packet *packet, int lane) {
  return code_of("(is_whole | (x%d_0 + %du < width))", packet->last, lane);
}

bool packet_is_aligned(const packet *packet, const element_access *access) {
  // Shifted packets must load as the ragged ones between them do, since the two share bindings.
  bool crosses_rows = packet->period || packet->is_shifted;
  if (crosses_rows && !access_is_dense(packet->kernel, access)) return false;
  int64_t gaps = access->offset - packet->anchor.offset;
  for (int axis = 0; axis < packet->last; axis++) {
    gaps |= access->strides[axis] - packet->anchor.strides[axis];
  }
  for (int t = 0; t < access->term_count; t++) gaps |= access->terms[t].stride;
  return access->strides[packet->last] == 1 && gaps % packet->lanes == 0;
}

// A compiler that sees both parts to be aligned works out the first just once for a row.
void packet_add_aligned_column(const packet *packet, index_sum *sum) {
  sum_align(sum, packet->lanes);
  sum_add(sum, packet->overhangs ? "aligned_column" : code_of("x%d_0", packet->last).text, 1);
}

bool packet_is_cut(const packet *packet, const element_access *access) {
  int64_t begin = access->begin[packet->last], end = access->end[packet->last];
  if (!(access_windowed_axes(packet->kernel, access) >> packet->last & 1)) return false;
  return packet->period || packet->is_shifted || packet->overhangs || begin % packet->lanes ||
         (end % packet->lanes && end != packet->width);
}

code packet_in_window(packet *packet, const element_access *access, uint32_t axes, place at) {
  shader *shader = packet->shader;
  code inside = {"true"};
  axes &= access_windowed_axes(packet->kernel, access);
  for (int axis = 0; axis <= packet->last; axis++) {
    if (!(axes >> axis & 1)) continue;
    code x = packet_coordinate(packet, axis, at);
    code begin = shader_size(shader, access->begin[axis]);
    code length = shader_size(shader, access->end[axis] - access->begin[axis]);
    code name = code_of("inside%d", shader->name_count++);
    EMIT(shader, "  let %s = %s & (%s - %s < %s);\n", name.text, inside.text, x.text, begin.text,
         length.text);
    inside = name;
  }
  return inside;
}
