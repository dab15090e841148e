// A packet's stores. Each writes whole words that no other thread shares, unless it is one small
// element, which is merged into its word.
#include "core/numbers.h"
#include "gpu/address.h"
#include "gpu/packet.h"

static int element_bits(const packet *packet, int index) {
  return wgops_dtype_bits(packet->shader->kernel->instructions[index].op.dtype);
}

const char *packet_store_type(const packet *packet, int index) {
  return wgsl_words(element_bits(packet, index) * packet->lanes);
}

static void pack_word(packet *packet, int value, int bits, int word) {
  shader *shader = packet->shader;
  if (packet->forms[value] == PACKED && bits * packet->lanes >= 32) {
    EMIT(shader, "v%d_%d", value, word);
  } else if (bits == 64) {
    EMIT(shader, "%s.%c", packet_lane(packet, value, word / 2).text, "xy"[word % 2]);
  } else {
    int per_word = (int)min64(32 / bits, packet->lanes);
    EMIT(shader, "%s", packet_lane(packet, value, word * per_word).text);
    for (int lane = 1; lane < per_word; lane++) {
      EMIT(shader, " | (%s << %du)", packet_lane(packet, value, word * per_word + lane).text,
           lane * bits);
    }
  }
}

void packet_pack(packet *packet, int index) {
  int bits = element_bits(packet, index);
  EMIT(packet->shader, "%s(", packet_store_type(packet, index));
  for (int word = 0; word * 32 < bits * packet->lanes; word++) {
    if (word) EMIT(packet->shader, ", ");
    pack_word(packet, packet->shader->kernel->instructions[index].args[0], bits, word);
  }
  EMIT(packet->shader, ")");
}

void packet_store(packet *packet, int index, const char *value, const char *flat) {
  shader *shader = packet->shader;
  int bits = element_bits(packet, index);
  bool shares_word = bits * packet->lanes < 32;
  bound_memory memory =
      bind_memory(shader, index, shares_word ? 32 : bits * packet->lanes, shares_word);
  int64_t offset = shader->kernel->instructions[index].access->offset;
  index_sum sum = sum_start(shader, false, offset - memory.first_element);
  sum_add(&sum, flat, 1);
  code unit = memory_unit(&memory, &sum, 0);
  if (!shares_word) {
    EMIT(shader, "  %s = %s;\n", unit.text, value);
    return;
  }
  const char *at = sum.name.text;
  EMIT(shader, "  atomicAnd(&%s, ~in_field(~0u, %s, %du));\n", unit.text, at, bits);
  EMIT(shader, "  atomicOr(&%s, in_field(%s, %s, %du));\n", unit.text, value, at, bits);
}
