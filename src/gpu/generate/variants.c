// Chooses the faster variants of float32 primitives, from how a kernel uses them.
#include <math.h>

#include "core/dtype.h"
#include "gpu/generate/packet.h"
#include "gpu/generate/primitives.h"

static bool only_rounds(const operation *op) {
  return op->prim == PRIM_CAST && op->mode & CAST_IMPLIED && wgops_dtype_bits(op->dtype) == 16;
}

static bool is_only_rounded(const kernel *kernel, int index) {
  for (int i = index + 1; i < kernel->count; i++) {
    const instruction *user = &kernel->instructions[i];
    for (int arg = 0; arg < primitives[user->op.prim].arg_count; arg++) {
      if (user->args[arg] == index && !only_rounds(&user->op)) return false;
    }
  }
  return true;
}

static bool is_coarse(const kernel *kernel, int index) {
  const instruction *instruction = &kernel->instructions[index];
  switch (instruction->op.prim) {
    case PRIM_ACOSH:
    case PRIM_ASINH:
    case PRIM_ATAN:
    case PRIM_ATANH:
    case PRIM_ERF:
    case PRIM_EXP:
    case PRIM_POW:
    case PRIM_SQRT:
    case PRIM_TANH: return instruction->op.dtype == WGOPS_F32 && is_only_rounded(kernel, index);
    default:
      return only_rounds(&instruction->op) &&
             is_inexact(&kernel->instructions[instruction->args[0]].op);
  }
}

operation variant_of(const kernel *kernel, int index) {
  operation op = kernel->instructions[index].op;
  if (is_coarse(kernel, index)) op.mode |= COARSE;
  return op;
}

// ---- One test for a packet's rare arguments ---------------------------------------------------

static double constant_value(const operation *op) {
  return op->prim == PRIM_CONSTANT ? wgops_element_to_double(op->dtype, op->immediate) : NAN;
}

static bool is_whole(const kernel *kernel, const instruction *term) {
  if (term->op.prim == PRIM_CAST) {
    return dtype_is_integer(kernel->instructions[term->args[0]].op.dtype);
  }
  return constant_value(&term->op) == rint(constant_value(&term->op));
}

// WGSL's usual_NAME() gives an instruction's bits without a branch, if NAME_is_usual().
typedef struct shortcut {
  const char *name;  // NULL for none.
  int args[MAX_ARGS], arg_count;
  code more_args;
} shortcut;

// One step for a division, its rounding, a zero point if any, and a cast to 8 or 16 bits.
static shortcut quantisation(const kernel *kernel, int index) {
  const instruction *all = kernel->instructions, *cast = &all[index];
  int bits = wgops_dtype_bits(cast->op.dtype);
  if (cast->op.prim != PRIM_CAST || !dtype_is_integer(cast->op.dtype) || bits < 8 || bits > 16) {
    return (shortcut){0};
  }
  const instruction *sum = &all[cast->args[0]];
  bool has_zero = sum->op.prim == PRIM_ADD && is_whole(kernel, &all[sum->args[1]]);
  const instruction *rounding = has_zero ? &all[sum->args[0]] : sum;
  if (rounding->op.prim != PRIM_RINT) return (shortcut){0};
  const instruction *division = &all[rounding->args[0]];
  if (division->op.prim != PRIM_DIV || division->op.dtype != WGOPS_F32 || division->op.mode)
    return (shortcut){0};
  int lowest = dtype_is_signed(cast->op.dtype) ? -(1 << (bits - 1)) : 0;
  return (shortcut){"quantize",
                    {division->args[0], division->args[1], sum->args[1]},
                    2 + has_zero,
                    code_of("%s, %d.0, %du", has_zero ? "" : ", 0.0", lowest, bits)};
}

static bool is_part_of_quantisation(const kernel *kernel, const instruction *division) {
  for (int i = 0; i < kernel->count; i++) {
    shortcut whole = quantisation(kernel, i);
    if (whole.name && whole.args[0] == division->args[0] && whole.args[1] == division->args[1])
      return true;
  }
  return false;
}

// Whether the primitive has a usual way, and its arguments can be expected to suit it.
static bool is_mostly_usual(const shader *shader, const instruction *instruction) {
  bool fuses_fma = shader->target->habits.fuses_fma;
  switch (instruction->op.prim) {
    case PRIM_COS:
    case PRIM_LOG:
    case PRIM_LOG1P:
    case PRIM_SIN:
    case PRIM_SQRT: return true;
    case PRIM_DIV: return fuses_fma && !is_part_of_quantisation(shader->kernel, instruction);
    case PRIM_POW: {
      double exponent = constant_value(&shader->kernel->instructions[instruction->args[1]].op);
      return fuses_fma && fabs(exponent) < 3 && exponent != rint(exponent);
    }
    default: return false;
  }
}

static shortcut shortcut_for(const shader *shader, int index, const operation *op) {
  const instruction *instruction = &shader->kernel->instructions[index];
  if (op->dtype == WGOPS_F32 && !op->mode && is_mostly_usual(shader, instruction)) {
    const primitive_info *info = &primitives[op->prim];
    return (shortcut){
        info->name, {instruction->args[0], instruction->args[1]}, .arg_count = info->arg_count};
  }
  return shader->target->habits.fuses_fma ? quantisation(shader->kernel, index) : (shortcut){0};
}

static void emit_arguments(packet *packet, const shortcut *shortcut, int lane) {
  for (int arg = 0; arg < shortcut->arg_count; arg++) {
    EMIT(packet->shader, "%sfrom_bits(%s)", arg ? ", " : "(",
         packet_lane(packet, shortcut->args[arg], lane).text);
  }
  EMIT(packet->shader, "%s)", shortcut->more_args.text);
}

static void emit_long_way(packet *packet, int index, const operation *op, int lane) {
  shader *shader = packet->shader;
  const int *args = shader->kernel->instructions[index].args;
  const code values[] = {packet_lane(packet, args[0], lane),
                         packet_lane(packet, args[primitives[op->prim].arg_count - 1], lane)};
  EMIT(shader, "    v%d_%d = %s;\n", index, lane,
       wgsl_primitive(shader, op, WGOPS_F32, values).text);
}

bool packet_compute_usual(packet *packet, int index) {
  shader *shader = packet->shader;
  operation op = variant_of(packet->kernel, index);
  shortcut shortcut = shortcut_for(shader, index, &op);
  if (!shortcut.name) return false;
  packet->has_rare_cases = true;
  for (int lane = 0; lane < packet->lanes; lane++)
    EMIT(shader, "  var v%d_%d: u32;\n", index, lane);
  for (int lane = 0; lane < packet->lanes; lane++) {
    EMIT(shader, "%s%s_is_usual", lane ? " & " : "  if takes_usual_way(", shortcut.name);
    emit_arguments(packet, &shortcut, lane);
  }
  EMIT(shader, ") {\n");
  for (int lane = 0; lane < packet->lanes; lane++) {
    EMIT(shader, "    v%d_%d = bitcast<u32>(usual_%s", index, lane, shortcut.name);
    emit_arguments(packet, &shortcut, lane);
    EMIT(shader, ");\n");
  }
  EMIT(shader, "  } else {\n");
  for (int lane = 0; lane < packet->lanes; lane++) emit_long_way(packet, index, &op, lane);
  EMIT(shader, "  }\n");
  return true;
}
