#include "gpu/packet.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "gpu/address.h"

static bool holds_whole_rows(const packet *packet) {
  return packet->period < packet->lanes && packet->lanes % packet->period == 0;
}

static bool divides_rows(const packet *packet) {
  return !packet->period && !packet->is_shifted && !packet->overhangs;
}

int packet_rows(const packet *packet) {
  if (!packet->period) return 1;
  if (holds_whole_rows(packet)) return packet->lanes / packet->period;
  return (packet->lanes - 2) / packet->period + 2;
}

// Emits the coordinates along the outer axes of the row numbered `row{row}`.
static void locate_row(shader *shader, int row) {
  const kernel *kernel = shader->kernel;
  code rest = code_of("row%d", row);
  for (int axis = kernel->rank - 2; axis > 0; axis--) {
    shader_take_digit(shader, &rest, kernel->extents[axis], code_of("x%d_%d", axis, row).text);
  }
  EMIT(shader, "  let x0_%d = %s;\n", row, rest.text);
}

void packet_locate(const packet *packet) {
  shader *shader = packet->shader;
  int last = shader->kernel->rank - 1;
  if (!last) {
    EMIT(shader, "  let x0_0 = flat;\n");
    return;
  }
  int64_t width = shader->kernel->extents[last];
  shader_divide(shader, "flat", width, "row0", code_of("x%d_0", last).text);
  locate_row(shader, 0);
  if (!packet->period) return;

  EMIT(shader, "  let width = %s;\n", shader_size(shader, width).text);
  EMIT(shader, "  let split = width - x%d_0;\n", last);
  for (int row = 1; row < packet_rows(packet); row++) {
    EMIT(shader, "  let row%d = row0 + %du;\n", row, row);
    EMIT(shader, "  let x%d_%d = x%d_%d - width;\n", last, row, last, row - 1);
    locate_row(shader, row);
  }
}

code packet_row_start(const packet *packet) {
  index_sum start = sum_start(packet->shader, false, packet->anchor->offset % packet->lanes);
  for (int axis = 0; axis < packet->shader->kernel->rank - 1; axis++) {
    sum_add(&start, code_of("x%d_0", axis).text, packet->anchor->strides[axis]);
  }
  return start.name;
}

code packet_row_of(const packet *packet, const char *prefix, int lane) {
  if (!packet->period) return code_of("%s_0", prefix);
  int row = lane / packet->period;
  if (lane % packet->period == 0 || holds_whole_rows(packet)) return code_of("%s_%d", prefix, row);
  return code_of("select(%s_%d, %s_%d, split <= %du)", prefix, row, prefix, row + 1,
                 lane % packet->period);
}

code packet_lane(const packet *packet, int index, int lane) {
  if (packet->forms[index] == PER_ROW)
    return packet_row_of(packet, code_of("v%d", index).text, lane);
  int bits = wgops_dtype_bits(packet->shader->kernel->instructions[index].op.dtype);
  if (packet->forms[index] == PER_LANE || bits == 32) return code_of("v%d_%d", index, lane);
  if (bits == 64) return code_of("vec2u(v%d_%d, v%d_%d)", index, 2 * lane, index, 2 * lane + 1);
  return code_of("field(v%d_%d, %du, %du)", index, lane * bits / 32, lane, bits);
}

code packet_value(const packet *packet, int index, place at) {
  return at.lane < 0 ? code_of("v%d_%d", index, at.row) : packet_lane(packet, index, at.lane);
}

code packet_coordinate(const packet *packet, int axis, place at) {
  if (at.lane < 0) return code_of("x%d_%d", axis, at.row);
  code x = packet_row_of(packet, code_of("x%d", axis).text, at.lane);
  bool steps = at.lane && axis == packet->shader->kernel->rank - 1;
  return steps ? code_of("(%s + %du)", x.text, at.lane) : x;
}

code packet_has_lane(const packet *packet, int lane) {
  int last = packet->shader->kernel->rank - 1;
  return code_of("(is_whole | (x%d_0 + %du < width))", last, lane);
}

bool packet_is_aligned(const packet *packet, const element_access *access) {
  const kernel *kernel = packet->shader->kernel;
  int last = kernel->rank - 1;
  // Shifted packets must load as the ragged ones between them do, since the two share bindings.
  if ((packet->period || packet->is_shifted) && !access_is_dense(kernel, access)) return false;
  const element_access *anchor = divides_rows(packet) ? &(element_access){0} : packet->anchor;
  int64_t gaps = access->offset - anchor->offset;
  for (int axis = 0; axis < last; axis++) gaps |= access->strides[axis] - anchor->strides[axis];
  for (int t = 0; t < access->term_count; t++) gaps |= access->terms[t].stride;
  return access->strides[last] == 1 && gaps % packet->lanes == 0;
}

// A compiler that sees both parts to be aligned works out the first just once for a row.
void packet_add_aligned_column(const packet *packet, index_sum *sum) {
  sum_align(sum, packet->lanes);
  int last = packet->shader->kernel->rank - 1;
  sum_add(sum, packet->overhangs ? "aligned_column" : code_of("x%d_0", last).text, 1);
}

bool packet_is_cut(const packet *packet, const element_access *access) {
  const kernel *kernel = packet->shader->kernel;
  int last = kernel->rank - 1;
  bool ends_between =
      access->end[last] % packet->lanes == 0 || access->end[last] == kernel->extents[last];
  return access_windowed_axes(kernel, access) >> last & 1 &&
         (!divides_rows(packet) || access->begin[last] % packet->lanes || !ends_between);
}

code packet_in_window(packet *packet, const element_access *access, uint32_t axes, place at) {
  shader *shader = packet->shader;
  const kernel *kernel = shader->kernel;
  code inside = {"true"};
  axes &= access_windowed_axes(kernel, access);
  for (int axis = 0; axis < kernel->rank; axis++) {
    if (!(axes >> axis & 1)) continue;
    code x = packet_coordinate(packet, axis, at);
    code begin = shader_size(shader, access->begin[axis]);
    code length = shader_size(shader, access->end[axis] - access->begin[axis]);
    code name = code_of("inside%d", shader->name_count++);
    EMIT(shader, "  let %s = %s & (%s - %s < %s);\n", name.text, inside.text, x.text, begin.text,
         length.text);
    inside = name;
  }
  return inside;
}

static value_form form_of(const packet *packet, const instruction *instruction) {
  int last = packet->shader->kernel->rank - 1;
  if (instruction->op.prim == PRIM_INDEX && instruction->access->strides[last]) return PER_LANE;
  if (instruction->op.prim == PRIM_INSIDE && packet_is_cut(packet, instruction->access)) {
    return PER_LANE;
  }
  for (int arg = 0; arg < primitives[instruction->op.prim].arg_count; arg++) {
    if (packet->forms[instruction->args[arg]] != PER_ROW) return PER_LANE;
  }
  return PER_ROW;
}

static code uniform_value(shader *shader, const operation *op) {
  code halves[2];
  int count = wgops_dtype_bits(op->dtype) > 32 ? 2 : 1;
  for (int half = 0; half < count; half++) {
    halves[half] = op->prim == PRIM_SCALAR
                       ? shader_blank_uniform(
                             shader, (shader_blank){.scalar = (int)op->immediate, .half = half})
                       : shader_uniform(shader, (uint32_t)(op->immediate >> 32 * half));
  }
  return count == 1 ? halves[0] : code_of("vec2u(%s, %s)", halves[0].text, halves[1].text);
}

// Constants are uniforms, so that shaders serve any values; but a 64-bit shift is costly unless the
// compiler knows how far it goes.
static bool is_wide_shift_count(const kernel *kernel, int index) {
  const operation *op = &kernel->instructions[index].op;
  if (op->prim != PRIM_CONSTANT || wgops_dtype_bits(op->dtype) < 64 || op->immediate >= 64)
    return false;
  for (int i = index + 1; i < kernel->count; i++) {
    const instruction *user = &kernel->instructions[i];
    bool shifts = user->op.prim == PRIM_SHIFT_LEFT || user->op.prim == PRIM_SHIFT_RIGHT;
    if (shifts && user->args[1] == index) return true;
  }
  return false;
}

static code index_at(packet *packet, const instruction *instruction, place at) {
  const element_access *access = instruction->access;
  int last = packet->shader->kernel->rank - 1;
  index_sum sum =
      sum_start(packet->shader, wgops_dtype_bits(instruction->op.dtype) > 32, access->offset);
  for (int axis = 0; axis <= last; axis++) {
    sum_add(&sum, packet_coordinate(packet, axis, at).text, access->strides[axis]);
  }
  return sum.name;
}

// The value of an instruction without arguments; otherwise empty.
static code plain_value(packet *packet, int index, place at) {
  const instruction *instruction = &packet->shader->kernel->instructions[index];
  if (is_wide_shift_count(packet->shader->kernel, index)) {
    return code_of("vec2u(%du, 0u)", (int)instruction->op.immediate);
  }
  switch (instruction->op.prim) {
    case PRIM_CONSTANT:
    case PRIM_SCALAR:
      return at.row ? code_of("v%d_0", index) : uniform_value(packet->shader, &instruction->op);
    case PRIM_INSIDE:
      return code_of("u32(%s)", packet_in_window(packet, instruction->access, UINT32_MAX, at).text);
    case PRIM_INDEX: return index_at(packet, instruction, at);
    default: return (code){""};
  }
}

static void emit_position(shader *shader, const operation *op, wgops_dtype from,
                          const char *index) {
  EMIT(shader, "position_%s(%s, %s, %s)", dtype_short_name(from), index,
       shader_size(shader, (int64_t)op->immediate).text,
       op->mode & POSITION_WRAPS ? "true" : "false");
}

static code is_real(const packet *packet, place at) {
  shader *shader = packet->shader;
  if (at.lane >= 0 && packet->overhangs) {
    return code_of("live & %s", packet_has_lane(packet, at.lane).text);
  }
  if (!packet->has_flat || (at.lane <= 0 && at.row <= 0)) return (code){"live"};
  int64_t points = kernel_points(shader->kernel);
  int64_t rows = points / shader->kernel->extents[shader->kernel->rank - 1];
  return code_of(
      "live & (%s < %s)", at.lane < 0 ? code_of("row%d", at.row).text : "flat",
      shader_uniform(shader, (uint32_t)(at.lane < 0 ? rows : max64(points - at.lane, 0))).text);
}

// Neither a lane past the end nor a value computed from skipped loads may fault.
static void emit_fault(packet *packet, int index, place at) {
  shader *shader = packet->shader;
  const instruction *instruction = &shader->kernel->instructions[index];
  const char *words = wgsl_words(wgops_dtype_bits(instruction->op.dtype));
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

static void emit_value(packet *packet, int index, place at) {
  shader *shader = packet->shader;
  const instruction *instruction = &shader->kernel->instructions[index];
  const operation *op = &instruction->op;
  code args[MAX_ARGS] = {0};
  wgops_dtype arg_dtype = op->dtype;
  for (int arg = 0; arg < primitives[op->prim].arg_count; arg++) {
    args[arg] = packet_value(packet, instruction->args[arg], at);
    if (must_hide(shader->kernel, instruction, arg)) {
      args[arg] = code_of("(%s ^ %s)", args[arg].text, shader_hidden_zero(shader).text);
    }
    arg_dtype = shader->kernel->instructions[instruction->args[arg]].op.dtype;
  }
  code plain = plain_value(packet, index, at);
  EMIT(shader, "  let %s = ", packet_value(packet, index, at).text);
  if (*plain.text) {
    EMIT(shader, "%s", plain.text);
  } else if (op->prim == PRIM_POSITION) {
    emit_position(shader, op, arg_dtype, args[0].text);
  } else {
    const char *names[] = {args[0].text, args[1].text, args[2].text};
    operation variant = packet_variant(packet, index);
    shader_fail(shader, wgsl_primitive(&shader->source, &variant, arg_dtype, names));
  }
  EMIT(shader, ";\n");
  if (op->fault) emit_fault(packet, index, at);
}

void packet_compute(packet *packet, int index) {
  const instruction *instruction = &packet->shader->kernel->instructions[index];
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
