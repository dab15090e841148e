// A packet's stores. A word that other threads write to as well is merged atomically.
#include "gpu/generate/packet.h"

const char *packet_store_type(const packet *packet, int index) {
  return wgsl_words(packet_bits(packet, index));
}

code packet_pack(packet *packet, int index) {
  int value = packet->kernel->instructions[index].args[0];
  code words = packet_word(packet, value, 0);
  for (int word = 1; word < packet_words(packet, index); word++) {
    words = code_of("%s, %s", words.text, packet_word(packet, value, word).text);
  }
  return code_of("%s(%s)", packet_store_type(packet, index), words.text);
}

// The memory of a STORE, and the index of its first element.
typedef struct destination {
  bound_memory memory;
  index_sum sum;
} destination;

static destination destination_of(shader *shader, int index, int bits) {
  bound_memory memory = bind_memory(shader, index, bits);
  return (destination){memory, memory_start(&memory)};
}

// Writes a whole unit, or else one small element.
static void write_value(const destination *to, const char *value, int bits) {
  if (bits >= 32) {
    memory_write(&to->memory, &to->sum, value);
    return;
  }
  code at = sum_low(&to->sum);
  memory_merge(&to->memory, &to->sum, 0,
               code_of("in_field(%s, %s, %du)", value, at.text, bits).text,
               code_of("in_field(~0u, %s, %du)", at.text, bits).text);
}

void packet_store(packet *packet, int index, const char *value, const index_sum *flat) {
  int bits = packet_bits(packet, index);
  destination to = destination_of(packet->shader, index, bits);
  sum_join(&to.sum, flat);
  write_value(&to, value, bits);
}

static void write_lanes(packet *packet, int index, const destination *to) {
  shader *shader = packet->shader;
  const instruction *store = &packet->kernel->instructions[index];
  int64_t stride = store->access->strides[packet->last];
  for (int lane = 0; lane < (stride ? packet->lanes : 1); lane++) {
    destination own = *to;
    if (lane) sum_add(&own.sum, code_of("%du", lane).text, stride);
    bool may_be_outside = stride && packet->overhangs;
    if (may_be_outside) EMIT(shader, "  if %s {\n", packet_has_lane(packet, lane).text);
    write_value(&own, packet_lane(packet, store->args[0], lane).text,
                value_bits(packet->kernel, index));
    if (may_be_outside) EMIT(shader, "  }\n");
  }
}

// Writes the bits of a word that `owned` gives the range of. Most words are owned whole.
static void write_part(const destination *to, int word, const char *value, const char *owned) {
  shader *shader = to->memory.shader;
  EMIT(shader, "  {\n  let mask = bits_between(%s - %d);\n  let value = %s;\n  if mask == ~0u {\n",
       owned, word * 32, value);
  memory_merge(&to->memory, &to->sum, word, "value", NULL);
  EMIT(shader, "  } else if mask != 0u {\n");
  memory_merge(&to->memory, &to->sum, word, "value", "mask");
  EMIT(shader, "  }\n  }\n");
}

void packet_store_run(packet *packet, int index, const char *value, const index_sum *first,
                      const char *count) {
  shader *shader = packet->shader;
  int bits = value_bits(packet->kernel, index);
  int words = packet_words(packet, index);
  destination to = destination_of(shader, index, bits);
  sum_join(&to.sum, first);
  EMIT(shader, "  {\n  let run = %s;\n  let shift = (%s * %du) & 31u;\n", value,
       sum_low(&to.sum).text, bits);
  EMIT(shader, "  let owned = vec2i(vec2u(0u, %s * %du) + shift);\n", count, bits);
  code before = {"0u"};
  for (int word = 0; word <= words; word++) {
    code own = word == words ? (code){"0u"} : words > 1 ? code_of("run[%d]", word) : (code){"run"};
    write_part(&to, word, code_of("funnel_left(%s, %s, shift)", before.text, own.text).text,
               "owned");
    before = own;
  }
  EMIT(shader, "  }\n");
}

// Only the packets at the ends of a row share words with another.
static void write_overhanging_words(packet *packet, int index, const destination *to) {
  shader *shader = packet->shader;
  int bits = value_bits(packet->kernel, index);
  EMIT(shader,
       "  let owned = select(lanes_between(0u, width, x%d_0, %d), vec2i(0, %d), is_whole) * %d;\n",
       packet->last, packet->lanes, packet->lanes, bits);
  for (int word = 0; word < packet_words(packet, index); word++) {
    write_part(to, word,
               packet_word(packet, packet->kernel->instructions[index].args[0], word).text,
               "owned");
  }
}

void packet_store_strided(packet *packet, int index, const char *live) {
  shader *shader = packet->shader;
  const element_access *access = packet->kernel->instructions[index].access;
  int bits = value_bits(packet->kernel, index);
  bool fills_words = packet_is_aligned(packet, access) && bits * packet->lanes >= 32;
  bool is_vector = fills_words && !packet->overhangs;
  int unit_bits = is_vector ? bits * packet->lanes : bits;
  EMIT(shader, "  if %s {\n", live);
  destination to = destination_of(shader, index, unit_bits);
  bool writes_words = is_vector || (fills_words && bits < 32);
  for (int axis = 0; axis < packet->kernel->rank - writes_words; axis++) {
    sum_add_signed(&to.sum, code_of("x%d_0", axis).text, access->strides[axis]);
  }
  if (writes_words) packet_add_aligned_column(packet, &to.sum);
  if (is_vector) {
    write_value(&to, packet_pack(packet, index).text, unit_bits);
  } else if (writes_words) {
    write_overhanging_words(packet, index, &to);
  } else {
    write_lanes(packet, index, &to);
  }
  EMIT(shader, "  }\n");
}
