// Finds each packet of a row, and frames the functions and loops that work on it.
#include "gpu/generate/rows.h"

#include "core/numbers.h"

// Takes `number` apart into the coordinates of the axes with that role. Along the last axis, it
// gives a packet's number as `across`.
static void emit_coordinates(const row_walk *walk, axis_role role, const char *number) {
  shader *shader = walk->shader;
  int last = walk->packet.last;
  uint32_t axes = kernel_axes(walk->kernel, role);
  code rest = code_of("%s", number);
  for (int axis = last; axis >= 0; axis--) {
    if (!(axes >> axis & 1)) continue;
    code name = axis == last ? (code){"across"} : code_of("x%d_0", axis);
    if (axes & ((1U << axis) - 1)) {
      shader_take_digit(shader, &rest, packets_along(walk, axis), name.text);
    } else {
      EMIT(shader, "  let %s = %s;\n", name.text, rest.text);
    }
  }
}

// Whether a slot is one of those whose packets never overhang.
static code is_whole(const row_walk *walk) {
  int64_t width = walk->packet.width;
  if (!walk->packet.overhangs || width < kernel_extent(walk->kernel, AXIS_REDUCED) ||
      (walk->laps > 1 && walk->kernel->family == FAMILY_SCAN)) {
    return (code){"false"};
  }
  return code_of("(slot >= %du) & (slot < %du)", most_overhang(&walk->packet) > 0,
                 (int)(width / walk->packet.lanes / walk->threads / walk->laps));
}

// Packets past a row's end repeat its last, and rows past the end read nonsense, so that no branch
// holds back their loads.
static void emit_locate(const row_walk *walk) {
  shader *shader = walk->shader;
  const packet *packet = &walk->packet;
  int last = packet->last;
  EMIT(shader, "struct Spot { in_row: bool, live: bool, is_whole: bool, width: u32, across: u32");
  for (int axis = 0; axis <= last; axis++) EMIT(shader, ", x%d: u32", axis);
  EMIT(shader, " }\n\nfn locate(lap: u32, slot: u32) -> Spot {\n");
  EMIT(shader, "  let wanted = packet_number(lap, slot);\n");
  EMIT(shader, "  let number = select(min(wanted, last_packet()), wanted, is_full(slot));\n");
  emit_coordinates(walk, AXIS_KEPT, "own_row");
  emit_coordinates(walk, AXIS_REDUCED, "number");
  code start = most_overhang(packet) ? packet_row_start(packet) : (code){"0u"};
  EMIT(shader, "  let x%d_0 = across * %du - (%s & %du);\n", last, packet->lanes, start.text,
       packet->lanes - 1);
  EMIT(shader, "  return Spot(number == wanted, own_row < %s, ",
       shader_uniform(shader, (uint32_t)walk->count).text);
  EMIT(shader, "%s, %s, across", is_whole(walk).text, shader_size(shader, packet->width).text);
  for (int axis = 0; axis <= last; axis++) EMIT(shader, ", x%d_0", axis);
  EMIT(shader, ");\n}\n\nfn last_packet() -> u32 { return %s; }\n\n",
       shader_size(shader, walk->length - 1).text);
}

void walk_begin(row_walk *walk, shader *shader) {
  choose_row_layout(walk, shader);
  shader->uses_subgroups = shader->target->has_subgroups && walk->threads > 1;
  shader->workgroups = ceil_div(walk->count * walk->threads, walk->workgroup_size);
  shader_constant(shader, "ROW_THREADS", walk->threads);
  shader_constant(shader, "SLOTS", walk->slots);
  shader_flag(shader, "LOOPS", walk->laps > 1);
  shader_flag(shader, "SIDE_BY_SIDE", walk->side_by_side);
  shader_flag(shader, "IN_ORDER", walk->kernel->family == FAMILY_SCAN);
  emit_locate(walk);
  total_declare(walk);
  ADD_TO_BODY(walk, "join_row(group, thread);\n");
}

void walk_end(row_walk *walk) {
  shader_fail(walk->shader, text_status(&walk->body));
  shader_main(walk->shader, walk->workgroup_size, text_string(&walk->body));
  text_free(&walk->body);
}

code walk_open_function(row_walk *walk, bool gives_total) {
  shader *shader = walk->shader;
  code name = code_of("phase%d", shader->name_count++);
  EMIT(shader, "fn %s(lap: u32, slot: u32) %s{\n", name.text, gives_total ? "-> Total " : "");
  EMIT(shader, "  let spot = locate(lap, slot);\n");
  EMIT(shader,
       "  let live = spot.live;\n  let is_whole = spot.is_whole;\n  let width = spot.width;\n");
  EMIT(shader, "  let aligned_column = spot.across * %du;\n", walk->packet.lanes);
  for (int axis = 0; axis < shader->kernel->rank; axis++) {
    EMIT(shader, "  let x%d_0 = spot.x%d;\n", axis, axis);
  }
  return name;
}

void walk_open_laps(row_walk *walk) {
  if (walk->laps > 1) ADD_TO_BODY(walk, "  for (var lap = 0u; lap < lap_count(); lap++) {\n");
}

void walk_close_laps(row_walk *walk) {
  if (walk->laps == 1) return;
  ADD_TO_BODY(walk, "  }\n");
  phase_forget_points(walk);
}
