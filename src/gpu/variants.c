// Chooses the faster variants of float32 primitives, from how a kernel uses them.
#include <math.h>

#include "core/dtype.h"
#include "gpu/packet.h"

static bool is_maths_function(const operation *op) {
  return op->dtype == WGOPS_F32 && primitives[op->prim].ulps > 0.5;
}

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
    case PRIM_ATAN:
    case PRIM_ERF:
    case PRIM_EXP:
    case PRIM_SQRT:
    case PRIM_TANH: return instruction->op.dtype == WGOPS_F32 && is_only_rounded(kernel, index);
    default:
      return only_rounds(&instruction->op) &&
             is_maths_function(&kernel->instructions[instruction->args[0]].op);
  }
}

static double constant_value(const operation *op) {
  return op->prim == PRIM_CONSTANT ? wgops_element_to_double(op->dtype, op->immediate) : NAN;
}

static bool is_whole_term(const kernel *kernel, int index) {
  const instruction *term = &kernel->instructions[index];
  if (term->op.prim == PRIM_CAST) {
    return dtype_is_integer(kernel->instructions[term->args[0]].op.dtype);
  }
  return term->op.prim == PRIM_RINT || constant_value(&term->op) == rint(constant_value(&term->op));
}

// Looks just far enough to see quantisation's rounded value plus its zero point.
static bool is_whole(const kernel *kernel, int index) {
  const instruction *sum = &kernel->instructions[index];
  if (sum->op.prim != PRIM_ADD) return is_whole_term(kernel, index);
  return is_whole_term(kernel, sum->args[0]) && is_whole_term(kernel, sum->args[1]);
}

operation packet_variant(const packet *packet, int index) {
  const kernel *kernel = packet->shader->kernel;
  operation op = kernel->instructions[index].op;
  if (is_coarse(kernel, index)) op.mode |= COARSE;
  if (op.prim == PRIM_CAST && is_whole(kernel, kernel->instructions[index].args[0]))
    op.mode |= WHOLE;
  return op;
}

// Whether there is such a variant, and arguments can be expected to suit it.
static bool is_mostly_usual(const shader *shader, const instruction *instruction) {
  switch (instruction->op.prim) {
    case PRIM_COS:
    case PRIM_LOG:
    case PRIM_LOG1P:
    case PRIM_SIN:
    case PRIM_SQRT: return true;
    case PRIM_DIV: return shader->target->habits.fuses_fma;
    case PRIM_POW: {
      double exponent = constant_value(&shader->kernel->instructions[instruction->args[1]].op);
      return shader->target->habits.fuses_fma && fabs(exponent) < 3 && exponent != rint(exponent);
    }
    default: return false;
  }
}

// The second is the first again if there is only one.
static void lane_arguments(const packet *packet, int index, int lane, code out_args[2]) {
  const instruction *instruction = &packet->shader->kernel->instructions[index];
  int last = primitives[instruction->op.prim].arg_count - 1;
  out_args[0] = packet_lane(packet, instruction->args[0], lane);
  out_args[1] = packet_lane(packet, instruction->args[last], lane);
}

static void assign_lanes(packet *packet, int index, const operation *op) {
  shader *shader = packet->shader;
  for (int lane = 0; lane < packet->lanes; lane++) {
    code args[2];
    lane_arguments(packet, index, lane, args);
    EMIT(shader, "    v%d_%d = ", index, lane);
    const char *names[] = {args[0].text, args[1].text};
    shader_fail(shader, wgsl_primitive(&shader->source, op, WGOPS_F32, names));
    EMIT(shader, ";\n");
  }
}

bool packet_compute_usual(packet *packet, int index) {
  shader *shader = packet->shader;
  operation op = packet_variant(packet, index);
  if (op.dtype != WGOPS_F32 || op.mode ||
      !is_mostly_usual(shader, &shader->kernel->instructions[index])) {
    return false;
  }
  packet->has_rare_cases = true;
  for (int lane = 0; lane < packet->lanes; lane++)
    EMIT(shader, "  var v%d_%d: u32;\n", index, lane);
  for (int lane = 0; lane < packet->lanes; lane++) {
    code args[2];
    lane_arguments(packet, index, lane, args);
    EMIT(shader, "%s%s_is_usual(from_bits(%s)", lane ? " & " : "  if takes_usual_way(",
         primitives[op.prim].name, args[0].text);
    if (primitives[op.prim].arg_count > 1) EMIT(shader, ", from_bits(%s)", args[1].text);
    EMIT(shader, ")");
  }
  EMIT(shader, ") {\n");
  assign_lanes(packet, index, &(operation){op.prim, op.dtype, .mode = USUAL});
  EMIT(shader, "  } else {\n");
  assign_lanes(packet, index, &op);
  EMIT(shader, "  }\n");
  return true;
}
