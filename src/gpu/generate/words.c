// Elements smaller than a word cost a shift and a mask each to unpack, and as much again to pack.
// Choices, bitwise operations and float16 conversions can skip that.
#include "gpu/generate/packet.h"

// Whether whole words of the value come cheaply.
static bool has_words(const packet *packet, int index) {
  return packet->forms[index] == PACKED ||
         (packet->forms[index] == PER_ROW && (!packet->period || packet->period == packet->lanes));
}

// One word of a value that is held per row. The WGSL function `fill` makes a word of one row's.
static code spread_rows(const packet *packet, const char *fill, int index, int bits, int word) {
  code first = code_of("%s(v%d_0, %du)", fill, index, bits);
  if (!packet->period) return first;
  return code_of("blend(%s(v%d_1, %du), %s, bits_below(i32(min(split, 32u)) * %d - %d))", fill,
                 index, bits, first.text, bits, word * 32);
}

code packet_word(packet *packet, int index, int word) {
  shader *shader = packet->shader;
  int bits = value_bits(packet->kernel, index);
  bool fills_words = bits * packet->lanes >= 32;
  if (packet->forms[index] == PACKED && fills_words) return code_of("v%d_%d", index, word);
  code name = code_of("word%d", shader->name_count++);
  EMIT(shader, "  let %s = ", name.text);
  if (bits == 64) {
    EMIT(shader, "%s.%c", packet_lane(packet, index, word / 2).text, "xy"[word % 2]);
  } else if (bits < 32 && fills_words && has_words(packet, index)) {
    EMIT(shader, "%s", spread_rows(packet, "repeated", index, bits, word).text);
  } else {
    int first = word * 32 / bits;
    EMIT(shader, "%s", packet_lane(packet, index, first).text);
    for (int lane = 1; lane * bits < 32 && lane < packet->lanes; lane++) {
      EMIT(shader, " | (%s << %du)", packet_lane(packet, index, first + lane).text, lane * bits);
    }
  }
  EMIT(shader, ";\n");
  return name;
}

// All ones in the lanes of that word where the bool holds.
static code choice_mask(const packet *packet, int condition, int bits, int word) {
  if (packet->forms[condition] == PER_ROW) {
    return spread_rows(packet, "all_ones_if", condition, bits, word);
  }
  if (bits == 8) return code_of("byte_masks(v%d_%d)", condition, word);
  return code_of("half_masks(byte_masks(v%d_%d) >> %du)", condition, word / 2, word % 2 * 16);
}

static code bitwise_word(packet *packet, const instruction *instruction, int bits, int word) {
  primitive prim = instruction->op.prim;
  const int *args = instruction->args;
  int first = prim == PRIM_SELECT;
  code a = packet_word(packet, args[first], word);
  if (prim == PRIM_NOT) {
    return code_of("%s ^ %#xu", a.text, instruction->op.dtype == WGOPS_BOOL ? 0x01010101U : ~0U);
  }
  code b = packet_word(packet, args[first + 1], word);
  if (instruction->op.mode & SELECT_DISJOINT) prim = PRIM_OR;
  if (prim == PRIM_SELECT) {
    return code_of("blend(%s, %s, %s)", b.text, a.text,
                   choice_mask(packet, args[0], bits, word).text);
  }
  return code_of("%s %c %s", a.text, prim == PRIM_AND ? '&' : prim == PRIM_OR ? '|' : '^', b.text);
}

static bool compute_bitwise(packet *packet, int index) {
  const instruction *instruction = &packet->kernel->instructions[index];
  int bits = value_bits(packet->kernel, index);
  bool varies = false;
  int first = instruction->op.mode & SELECT_DISJOINT ? 1 : 0;
  for (int arg = first; arg < primitives[instruction->op.prim].arg_count; arg++) {
    if (!has_words(packet, instruction->args[arg])) return false;
    varies |= packet->forms[instruction->args[arg]] == PACKED;
  }
  if (!varies || (bits != 8 && bits != 16) || bits * packet->lanes < 32) return false;
  for (int word = 0; word < packet_words(packet, index); word++) {
    code value = bitwise_word(packet, instruction, bits, word);
    EMIT(packet->shader, "  let v%d_%d = %s;\n", index, word, value.text);
  }
  packet->forms[index] = PACKED;
  return true;
}

static bool convert_halves(packet *packet, int index) {
  shader *shader = packet->shader;
  int arg = packet->kernel->instructions[index].args[0];
  const operation *from = &packet->kernel->instructions[arg].op;
  wgops_dtype to = packet->kernel->instructions[index].op.dtype;
  bool narrows = from->dtype == WGOPS_F32 && to == WGOPS_F16 && packet->forms[arg] != PER_ROW;
  bool widens = from->dtype == WGOPS_F16 && to == WGOPS_F32 && packet->forms[arg] == PACKED &&
                from->prim == PRIM_LOAD;
  if (!shader->target->habits.rounds_halves || packet->lanes < 2 || !(narrows || widens))
    return false;
  for (int lane = 0; lane < packet->lanes; lane += 2) {
    if (narrows) {
      EMIT(shader, "  let v%d_%d = pack2x16float(bitcast<vec2f>(vec2u(%s, %s)));\n", index,
           lane / 2, packet_lane(packet, arg, lane).text, packet_lane(packet, arg, lane + 1).text);
      continue;
    }
    for (int half = 0; half < 2; half++) {
      EMIT(shader, "  let v%d_%d = bitcast<u32>(unpack2x16float(v%d_%d).%c);\n", index, lane + half,
           arg, lane / 2, "xy"[half]);
    }
  }
  packet->forms[index] = PACKED;
  return true;
}

bool packet_compute_words(packet *packet, int index) {
  switch (packet->kernel->instructions[index].op.prim) {
    case PRIM_SELECT:
    case PRIM_AND:
    case PRIM_OR:
    case PRIM_XOR:
    case PRIM_NOT: return compute_bitwise(packet, index);
    case PRIM_CAST: return convert_halves(packet, index);
    default: return false;
  }
}
