// Small elements that start anywhere in a word are cut from the aligned vectors around them.
#include "core/numbers.h"
#include "gpu/generate/load.h"

// Two-bit elements are left out because a binding holds more of them than an i32 counts.
bool can_load_runs(const load *load) {
  const packet *packet = load->packet;
  return load->bits >= 4 && load->bits < 32 && load->words <= 4 &&
         (!packet->period || packet->period == packet->lanes) &&
         !spans_bindings(load->shader, load->index);
}

// Reads the two vectors under one row's run of small elements, which may start anywhere.
static void read_run(const load *load, int row) {
  shader *shader = load->shader;
  place at = {row, -1};
  code run = code_of("run%d_%d", load->index, row);
  index_sum sum = load_row_index(load, row, true);
  bool is_cut = packet_is_cut(load->packet, load->access);
  code wanted = load_is_wanted(load, is_cut ? ~(1U << load->packet->last) : UINT32_MAX, at);
  code reached = row ? code_of("(split < %du)", load->packet->lanes) : (code){"true"};
  if (is_cut) {
    code begin = shader_size(shader, load->access->begin[load->packet->last]);
    code end = shader_size(shader, load->access->end[load->packet->last]);
    EMIT(shader, "  let %s_lanes = lanes_between(%s, %s, x%d_%d, %d);\n", run.text, begin.text,
         end.text, load->packet->last, row, load->packet->lanes);
    reached = code_of("(%s_lanes.x < %s_lanes.y)", run.text, run.text);
  }
  code found = load_is_found(load, at);
  const char *type = wgsl_words(load->memory.unit_bits);
  EMIT(shader, "  let %s_shift = %s * %du;\n", run.text, sum.name.text, load->bits);
  EMIT(shader, "  var %s_low = %s();\n  var %s_high = %s();\n", run.text, type, run.text, type);
  EMIT(shader, "  if %s & %s & %s {\n", wanted.text, reached.text, found.text);
  // Signed, as the second row's run would start before the row, and so perhaps before the tensor.
  EMIT(shader, "    let at = u32(i32(%s) >> %du);\n", sum.name.text,
       floor_log2(load->memory.unit_bits / load->bits));
  EMIT(shader, "    %s_low = %s;\n    %s_high = %s;\n  }\n", run.text,
       memory_at(&load->memory, "at").text, run.text, memory_at(&load->memory, "at + 1u").text);
}

// One word of a row's run, as it lies in the packet.
static code run_word(const load *load, int row, int word) {
  code run = code_of("run%d_%d", load->index, row);
  if (!word) {
    EMIT(load->shader, "  let %s = funnel_%d(%s_low, %s_high, %s_shift);\n", run.text, load->words,
         run.text, run.text, run.text);
  }
  if (!packet_is_cut(load->packet, load->access)) return code_of("%s[%d]", run.text, word);
  return code_of("%s[%d] & bits_between(%s_lanes * %d - %d)", run.text, word, run.text, load->bits,
                 word * 32);
}

// The second row is placed first, or compilers would not read it until the first had arrived.
value_form load_runs(load *load) {
  shader *shader = load->shader;
  int index = load->index;
  load->memory = bind_memory(shader, index, 32 * load->words);
  for (int row = 0; row < packet_rows(load->packet); row++) read_run(load, row);
  if (load->packet->period) {
    EMIT(shader, "  var second%d = vec4u();\n  var is_second%d = vec4u();\n", index, index);
    EMIT(shader, "  if split < %du {\n", load->packet->lanes);
    for (int word = 0; word < load->words; word++) {
      code part = run_word(load, 1, word);
      EMIT(shader, "  second%d[%d] = %s;\n", index, word, part.text);
      EMIT(shader, "  is_second%d[%d] = ~bits_below(i32(split) * %d - %d);\n", index, word,
           load->bits, word * 32);
    }
    EMIT(shader, "  }\n");
  }
  for (int word = 0; word < load->words; word++) {
    code part = run_word(load, 0, word);
    if (load->packet->period) {
      part =
          code_of("blend(%s, second%d[%d], is_second%d[%d])", part.text, index, word, index, word);
    }
    EMIT(shader, "  let v%d_%d = %s;\n", index, word, part.text);
  }
  return PACKED;
}
