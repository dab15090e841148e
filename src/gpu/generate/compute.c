// Emits a packet's instructions, a lane or a row at a time unless there is a faster way.
#include "core/dtype.h"
#include "gpu/generate/packet.h"
#include "gpu/generate/primitives.h"

static value_form form_of(const packet *packet, const instruction *instruction) {
  primitive prim = instruction->op.prim;
  if (prim == PRIM_INDEX && instruction->access->strides[packet->last]) return PER_LANE;
  if (prim == PRIM_INSIDE && packet_is_cut(packet, instruction->access)) return PER_LANE;
  for (int arg = 0; arg < primitives[prim].arg_count; arg++) {
    if (packet->forms[instruction->args[arg]] != PER_ROW) return PER_LANE;
  }
  return PER_ROW;
}

static code uniform_half(shader *shader, const operation *op, int half) {
  if (op->prim == PRIM_SCALAR) return shader_blank_uniform(shader, (int)op->immediate, half);
  return shader_uniform(shader, (uint32_t)(op->immediate >> 32 * half));
}

static code uniform_value(shader *shader, const operation *op) {
  code low = uniform_half(shader, op, 0);
  if (wgops_dtype_bits(op->dtype) <= 32) return low;
  return code_of("vec2u(%s, %s)", low.text, uniform_half(shader, op, 1).text);
}

// Constants are uniforms, so that shaders serve any values; but a 64-bit shift is costly unless the
// compiler knows how far it goes.
static bool is_wide_shift_count(const kernel *kernel, int index) {
  const operation *op = &kernel->instructions[index].op;
  if (op->prim != PRIM_CONSTANT || value_bits(kernel, index) < 64 || op->immediate >= 64) {
    return false;
  }
  for (int i = index + 1; i < kernel->count; i++) {
    const instruction *user = &kernel->instructions[i];
    bool shifts = user->op.prim == PRIM_SHIFT_LEFT || user->op.prim == PRIM_SHIFT_RIGHT;
    if (shifts && user->args[1] == index) return true;
  }
  return false;
}

static code index_at(packet *packet, const instruction *instruction, place at) {
  const element_access *access = instruction->access;
  index_sum sum =
      sum_start(packet->shader, wgops_dtype_bits(instruction->op.dtype) > 32, access->offset);
  for (int axis = 0; axis <= packet->last; axis++) {
    sum_add(&sum, packet_coordinate(packet, axis, at).text, access->strides[axis]);
  }
  return sum.name;
}

static code is_real(const packet *packet, place at) {
  if (at.lane >= 0 && packet->overhangs) {
    return code_of("live & %s", packet_has_lane(packet, at.lane).text);
  }
  if (!packet->has_flat || (at.lane <= 0 && at.row <= 0)) return (code){"live"};
  if (at.lane > 0) return code_of("(%du < real_lanes)", at.lane);
  return code_of("live & (row%d < %s)", at.row,
                 shader_uniform(packet->shader, (uint32_t)packet->height).text);
}

// Neither a lane past the end nor a value computed from skipped loads may fault.
static void emit_fault(packet *packet, int index, place at) {
  shader *shader = packet->shader;
  const instruction *instruction = &packet->kernel->instructions[index];
  const char *words = wgsl_words(value_bits(packet->kernel, index));
  code bad =
      instruction->op.prim == PRIM_POSITION
          ? code_of("(%s == NOWHERE)", packet_value(packet, index, at).text)
          : code_of("all(%s == %s())", packet_value(packet, instruction->args[1], at).text, words);
  code real = is_real(packet, at);
  code needed = {""};
  if (instruction->guard >= 0 && packet->forms[instruction->guard] == PER_ROW) {
    needed = code_of(" & (%s %s 0u)", packet_value(packet, instruction->guard, at).text,
                     instruction->guard_value ? "!=" : "==");
  }
  uint32_t fault = shader_fault_code(shader, instruction->op.fault);
  EMIT(shader, "  note_fault(%s & %s%s, %uu);\n", bad.text, real.text, needed.text, fault);
}

static bool is_float_sum(const operation *op) {
  return op->dtype == WGOPS_F32 && (op->prim == PRIM_ADD || op->prim == PRIM_SUB);
}

// Drivers turn `x - x` into zero, `(x + y) - y` into x, and a conversion to float16 and back into
// nothing, unless an argument is hidden from them.
static bool must_hide(const kernel *kernel, const instruction *user, int arg) {
  const operation *used = &kernel->instructions[user->args[arg]].op;
  if (user->op.prim == PRIM_CAST) return used->dtype == WGOPS_F16 && used->prim != PRIM_LOAD;
  return is_float_sum(&user->op) &&
         (is_float_sum(used) || (arg == 1 && user->args[0] == user->args[1]));
}

static code value_at(packet *packet, int index, place at) {
  shader *shader = packet->shader;
  const kernel *kernel = packet->kernel;
  const instruction *instruction = &kernel->instructions[index];
  operation op = variant_of(kernel, index);
  code args[MAX_ARGS];
  wgops_dtype arg_dtype = op.dtype;
  for (int arg = 0; arg < primitives[op.prim].arg_count; arg++) {
    args[arg] = packet_value(packet, instruction->args[arg], at);
    if (must_hide(kernel, instruction, arg)) {
      args[arg] = code_of("(%s ^ %s)", args[arg].text, shader_hidden_zero(shader).text);
    }
    arg_dtype = kernel->instructions[instruction->args[arg]].op.dtype;
  }
  if (is_wide_shift_count(kernel, index)) return code_of("vec2u(%du, 0u)", (int)op.immediate);
  switch (op.prim) {
    case PRIM_CONSTANT:
    case PRIM_SCALAR: return at.row ? code_of("v%d_0", index) : uniform_value(shader, &op);
    case PRIM_INSIDE:
      return code_of("u32(%s)", packet_in_window(packet, instruction->access, UINT32_MAX, at).text);
    case PRIM_INDEX: return index_at(packet, instruction, at);
    case PRIM_POSITION:
      return code_of("position_%s(%s, %s, %s)", dtype_short_name(arg_dtype), args[0].text,
                     shader_size(shader, (int64_t)op.immediate).text,
                     op.mode & POSITION_WRAPS ? "true" : "false");
    default: return wgsl_primitive(shader, &op, arg_dtype, args);
  }
}

static void emit_value(packet *packet, int index, place at) {
  code value = value_at(packet, index, at);
  EMIT(packet->shader, "  let %s = %s;\n", packet_value(packet, index, at).text, value.text);
  if (packet->kernel->instructions[index].op.fault) emit_fault(packet, index, at);
}

void packet_compute(packet *packet, int index) {
  const instruction *instruction = &packet->kernel->instructions[index];
  if (instruction->op.prim == PRIM_LOAD) {
    packet_load(packet, index);
    return;
  }
  if (packet_compute_words(packet, index)) return;
  packet->forms[index] = form_of(packet, instruction);
  if (packet->forms[index] == PER_ROW) {
    for (int row = 0; row < packet_rows(packet); row++) emit_value(packet, index, (place){row, -1});
  } else if (!packet_compute_usual(packet, index)) {
    for (int lane = 0; lane < packet->lanes; lane++) emit_value(packet, index, (place){-1, lane});
  }
}
