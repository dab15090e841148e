// A packet's loads, each in the widest way that its access allows.
#include <string.h>

#include "core/numbers.h"
#include "gpu/generate/load.h"

static bool term_varies(const load *load, int t) {
  return load->packet->forms[load->access->terms[t].position] != PER_ROW;
}

static bool has_varying_term(const load *load) {
  for (int t = 0; t < load->access->term_count; t++) {
    if (term_varies(load, t)) return true;
  }
  return false;
}

static bool waits_for_memory(const kernel *kernel, int index) {
  bool waits[MAX_INSTRUCTIONS];
  for (int i = 0; i <= index; i++) {
    const instruction *value = &kernel->instructions[i];
    waits[i] = value->op.prim == PRIM_LOAD && value->axes;
    for (int arg = 0; arg < primitives[value->op.prim].arg_count; arg++)
      waits[i] |= waits[value->args[arg]];
  }
  return waits[index];
}

// Skipping makes a load wait for its guard, which pays only if it saves real traffic. A guard that
// differs between lanes is likely to spare whole packets if it comes from the coordinates alone.
static bool is_worth_skipping(const load *load) {
  const kernel *kernel = load->packet->kernel;
  int guard = load->instruction->guard;
  if (guard < 0) return false;
  if (load->packet->forms[guard] != PER_ROW &&
      (waits_for_memory(kernel, guard) || kernel_can_fault(kernel) ||
       kernel->instructions[guard].op.prim == PRIM_INSIDE))
    return false;
  return access_span(kernel, load->access) > kernel_points(kernel) / 4;
}

code load_is_wanted(const load *load, uint32_t axes, place at) {
  code inside = packet_in_window(load->packet, load->access, axes, at);
  if (!is_worth_skipping(load)) return inside;
  int guard = load->instruction->guard;
  bool is_for_all_lanes = at.lane < 0 && load->packet->forms[guard] != PER_ROW;
  code name = code_of("wanted%d", load->shader->name_count++);
  EMIT(load->shader, "  let %s = %s & (false", name.text, inside.text);
  for (int lane = 0; lane < (is_for_all_lanes ? load->packet->lanes : 1); lane++) {
    EMIT(load->shader, " | (%s %s 0u)",
         packet_value(load->packet, guard, is_for_all_lanes ? (place){-1, lane} : at).text,
         load->instruction->guard_value ? "!=" : "==");
  }
  EMIT(load->shader, ");\n");
  return name;
}

// Reading first and discarding after is safe in WGSL, and keeps a branch out from between the two
// dependent loads.
code load_is_found(const load *load, place at) {
  code found = {"true"};
  for (int t = 0; t < load->access->term_count; t++) {
    code name = code_of("found%d", load->shader->name_count++);
    EMIT(load->shader, "  let %s = %s & (%s != NOWHERE);\n", name.text, found.text,
         packet_value(load->packet, load->access->terms[t].position, at).text);
    found = name;
  }
  return found;
}

index_sum load_row_index(const load *load, int row, bool with_column) {
  const element_access *access = load->access;
  index_sum sum = memory_start(&load->memory);
  sum_add_coordinates(&sum, access->strides, load->packet->last + with_column, row);
  for (int t = 0; t < access->term_count; t++) {
    if (term_varies(load, t)) continue;
    sum_add(&sum, code_of("v%d_%d", access->terms[t].position, row).text, access->terms[t].stride);
  }
  return sum;
}

// Declares `name` as what `read` gives where that is wanted and found, and as zero elsewhere.
static void emit_read(const load *load, const char *name, int bits, code read, code wanted,
                      code found) {
  const char *type = wgsl_words(bits);
  bool always = strcmp(wanted.text, "true") == 0;
  if (always) {
    EMIT(load->shader, "  let %s = ", name);
  } else {
    EMIT(load->shader, "  var %s = %s();\n  if %s { %s = ", name, type, wanted.text, name);
  }
  if (load->access->term_count) {
    EMIT(load->shader, "select(%s(), %s, %s)", type, read.text, found.text);
  } else {
    EMIT(load->shader, "%s", read.text);
  }
  EMIT(load->shader, always ? ";\n" : "; }\n");
}

static void emit_element(const load *load, const index_sum *sum, place at) {
  emit_read(load, code_of("v%d_%d", load->index, at.lane < 0 ? at.row : at.lane).text, load->bits,
            memory_element(&load->memory, sum), load_is_wanted(load, UINT32_MAX, at),
            load_is_found(load, at));
}

static value_form load_per_row(load *load) {
  load->memory = bind_memory(load->shader, load->index, load->bits);
  for (int row = 0; row < packet_rows(load->packet); row++) {
    index_sum sum = load_row_index(load, row, false);
    emit_element(load, &sum, (place){row, -1});
  }
  return PER_ROW;
}

bool turns_share_vectors(const kernel *kernel, const element_access *access, int axis, int turns) {
  return access->strides[axis] == 1 && run_alignment(kernel, access, axis, turns) == turns &&
         !access->term_count && !access_windowed_axes(kernel, access);
}

// Every turn reads the same vectors. The compiler does so only once if their indices are the same
// to the letter, so `turn` has no part in them.
static value_form load_across_turns(load *load) {
  const packet *packet = load->packet;
  const int64_t *strides = load->access->strides;
  int bits = load->bits * packet->turns;
  load->memory = bind_memory(load->shader, load->index, bits);
  index_sum sum = memory_start(&load->memory);
  for (int axis = 0; axis <= packet->last; axis++) {
    sum_add(&sum, axis == packet->stacked_axis ? "stack_start" : code_of("x%d_0", axis).text,
            strides[axis]);
  }
  for (int lane = 0; lane < packet->lanes; lane++) {
    if (lane) sum_add(&sum, "1u", strides[packet->last]);
    code word = memory_unit(&load->memory, &sum, 0);
    if (bits > 32) word = code_of("%s[turn * %du / 32u]", word.text, load->bits);
    code place = bits < 32 ? code_of("%s + turn", sum_low(&sum).text) : (code){"turn"};
    if (load->bits < 32) word = code_of("field(%s, %s, %du)", word.text, place.text, load->bits);
    EMIT(load->shader, "  let v%d_%d = %s;\n", load->index, lane, word.text);
  }
  return PER_LANE;
}

static value_form load_per_lane(load *load) {
  const element_access *access = load->access;
  load->memory = bind_memory(load->shader, load->index, load->bits);
  code starts = code_of("start%d", load->index);
  for (int row = 0; row < packet_rows(load->packet); row++) {
    index_sum start = load_row_index(load, row, false);
    EMIT(load->shader, "  let %s_%d = %s;\n", starts.text, row, start.name.text);
  }
  for (int lane = 0; lane < load->packet->lanes; lane++) {
    place at = {-1, lane};
    index_sum sum = {load->shader, load->memory.wide,
                     packet_row_of(load->packet, starts.text, lane)};
    sum_add(&sum, packet_coordinate(load->packet, load->packet->last, at).text,
            access->strides[load->packet->last]);
    for (int t = 0; t < access->term_count; t++) {
      if (!term_varies(load, t)) continue;
      sum_add(&sum, packet_lane(load->packet, access->terms[t].position, lane).text,
              access->terms[t].stride);
    }
    emit_element(load, &sum, at);
  }
  return PER_LANE;
}

// Whole aligned vectors. A dense load has those even where packets cross rows.
static value_form load_vectors(load *load, bool dense) {
  int unit_bits = (int)min64(32LL * load->words, 128);
  load->memory = bind_memory(load->shader, load->index, unit_bits);
  index_sum sum = dense ? memory_start(&load->memory) : load_row_index(load, 0, false);
  dense ? sum_add(&sum, "flat", 1) : packet_add_aligned_column(load->packet, &sum);
  place at = {0, -1};
  code wanted = load->packet->period ? (code){"true"} : load_is_wanted(load, UINT32_MAX, at);
  code found = load_is_found(load, at);
  for (int word = 0; word < load->words; word++) {
    code unit = code_of("unit%d_%d", load->index, word / 4);
    if (word % 4 == 0) {
      emit_read(load, unit.text, unit_bits, memory_unit(&load->memory, &sum, word / 4), wanted,
                found);
    }
    EMIT(load->shader, "  let v%d_%d = %s", load->index, word, unit.text);
    if (unit_bits > 32) EMIT(load->shader, ".%c", "xyzw"[word % 4]);
    if (packet_bits(load->packet, load->index) < 32) {
      EMIT(load->shader, " >> ((%s * %du) & 31u)", sum_low(&sum).text, load->bits);
    }
    EMIT(load->shader, ";\n");
  }
  return PACKED;
}

static bool is_shared_by_turns(const load *load) {
  const packet *packet = load->packet;
  return packet->stacked_axis >= 0 && packet->stacked_axis < packet->last && load->bits <= 32 &&
         turns_share_vectors(packet->kernel, load->access, packet->stacked_axis, packet->turns);
}

static value_form emit_load(load *load) {
  const packet *packet = load->packet;
  const element_access *access = load->access;
  int64_t stride = access->strides[packet->last];
  bool gathers_lanes = has_varying_term(load);
  if (!stride && !gathers_lanes && !packet_is_cut(packet, access)) return load_per_row(load);
  if (packet->has_flat && access_is_dense(packet->kernel, access) &&
      access->offset % packet->lanes == 0) {
    return load_vectors(load, true);
  }
  if (stride != 1 || gathers_lanes) {
    return is_shared_by_turns(load) ? load_across_turns(load) : load_per_lane(load);
  }
  if (packet_is_aligned(packet, access) && !packet_is_cut(packet, access)) {
    return load_vectors(load, false);
  }
  return can_load_runs(load) ? load_runs(load) : load_per_lane(load);
}

void packet_load(packet *packet, int index) {
  const instruction *instruction = &packet->kernel->instructions[index];
  packet->forms[index] = emit_load(&(load){.packet = packet,
                                           .shader = packet->shader,
                                           .index = index,
                                           .instruction = instruction,
                                           .access = instruction->access,
                                           .bits = value_bits(packet->kernel, index),
                                           .words = packet_words(packet, index)});
}
