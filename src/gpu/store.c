// A packet's stores. Each writes whole words that no other thread shares, unless it is one small
// element, which is merged into its word.
#include "gpu/address.h"
#include "gpu/packet.h"

static int element_bits(const packet *packet, int index) {
  return wgops_dtype_bits(packet->shader->kernel->instructions[index].op.dtype);
}

const char *packet_store_type(const packet *packet, int index) {
  return wgsl_words(element_bits(packet, index) * packet->lanes);
}

code packet_pack(packet *packet, int index) {
  int value = packet->shader->kernel->instructions[index].args[0];
  code words = packet_word(packet, value, 0);
  for (int word = 1; word * 32 < element_bits(packet, index) * packet->lanes; word++) {
    words = code_of("%s, %s", words.text, packet_word(packet, value, word).text);
  }
  return code_of("%s(%s)", packet_store_type(packet, index), words.text);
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
