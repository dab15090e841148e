#include "cpu/program.h"

#include "core/dtype.h"
#include "core/numbers.h"

int program_add(program *program, step step) {
  if (program->status != WGOPS_OK) return 0;
  for (int k = 0; k < step.arg_count; k++) {
    struct step *arg = &program->steps.items[step.args[k]];
    arg->uses++;
    step.axes |= arg->axes;
  }
  program->status = LIST_PUSH(&program->arena, &program->steps, step);
  return program->steps.count - 1;
}

void program_drop_args(program *program, const step *user) {
  for (int k = 0; k < user->arg_count; k++) {
    step *arg = &program->steps.items[user->args[k]];
    if (--arg->uses == 0) program_drop_args(program, arg);
  }
}

static loop *loop_of(const simd *simd, const operation *op, wgops_dtype operand) {
  switch (op->prim) {
    case PRIM_SELECT: return simd->arithmetic->select[floor_log2(tile_element_size(op->dtype))];
    case PRIM_POSITION: return simd->arithmetic->position[!!(op->mode & POSITION_WRAPS)][operand];
    default: break;
  }
  loop *exact = simd->arithmetic->scalar[op->prim][operand];
  if (exact || (operand != WGOPS_F32 && operand != WGOPS_F64)) return exact;
  return operand == WGOPS_F32 ? simd->maths->f32[op->prim] : simd->maths->f64[op->prim];
}

// `steps_of` has the step that gives each earlier instruction's value.
static int add_loop(program *program, const instruction *instruction, const int *steps_of) {
  const operation *op = &instruction->op;
  wgops_dtype operand = program->kernel->instructions[instruction->args[0]].op.dtype;
  step step = {.kind = op->prim == PRIM_SELECT ? STEP_SELECT : STEP_LOOP,
               .size = tile_element_size(op->dtype),
               .arg_count = primitives[op->prim].arg_count,
               .loop = loop_of(program->simd, op, operand),
               .operand = operand,
               .prim = op->prim,
               .mode = op->mode,
               .cost = primitives[op->prim].cost - 1,
               .constant = (int64_t)op->immediate,
               .fault = op->fault};
  for (int k = 0; k < step.arg_count; k++) step.args[k] = steps_of[instruction->args[k]];
  if (!step.loop) {
    program->status = fail(WGOPS_UNSUPPORTED, "the CPU has no %s for %s", primitives[op->prim].name,
                           wgops_dtype_name(operand));
  }
  return program_add(program, step);
}

static int add_load(program *program, const instruction *instruction, const int *steps_of) {
  const element_access *access = instruction->access;
  step load = {.kind = STEP_LOAD,
               .size = tile_element_size(instruction->op.dtype),
               .axes = instruction->axes,
               .source = instruction,
               .has_window = access_windowed_axes(program->kernel, access),
               .packed_bits = wgops_dtype_bits(instruction->op.dtype) % 8};
  load.arg_count = access->term_count;
  for (int t = 0; t < load.arg_count; t++) load.args[t] = steps_of[access->terms[t].position];
  return program_add(program, load);
}

static int add_source(program *program, step_kind kind, const instruction *instruction) {
  return program_add(program, (step){.kind = kind,
                                     .size = tile_element_size(instruction->op.dtype),
                                     .axes = instruction->axes,
                                     .constant = (int64_t)instruction->op.immediate,
                                     .source = instruction});
}

// Equal constants share a step, so that a pattern can take them as one operand.
static int add_constant(program *program, const instruction *instruction) {
  for (int i = 0; i < program->steps.count; i++) {
    const step *step = &program->steps.items[i];
    if (step->kind == STEP_CONSTANT && step->source->op.dtype == instruction->op.dtype &&
        step->source->op.immediate == instruction->op.immediate)
      return i;
  }
  return add_source(program, STEP_CONSTANT, instruction);
}

static int add_combined(program *program, const instruction *instruction, int first_arg) {
  uint32_t reduced = kernel_axes(program->kernel, AXIS_REDUCED);
  uint32_t all = (1U << program->kernel->rank) - 1;
  primitive prim = instruction->op.prim;
  int index = program_add(program, (step){.kind = STEP_COMBINED,
                                          .size = tile_element_size(instruction->op.dtype),
                                          .args = {first_arg},
                                          .arg_count = prim != PRIM_DOT,
                                          .source = instruction});
  // Its value is laid out along all of these, even where its argument repeats.
  program->steps.items[index].axes = prim == PRIM_SCAN ? all : all & ~reduced;
  return index;
}

static int add_store(program *program, const instruction *instruction, int value) {
  wgops_dtype dtype = program->kernel->instructions[instruction->args[0]].op.dtype;
  program->steps.items[value].uses++;
  program->status = LIST_PUSH(&program->arena, &program->stores,
                              (store){instruction, value, wgops_dtype_bits(dtype)});
  return value;
}

static int add_instruction(program *program, const instruction *instruction, const int *steps_of) {
  const operation *op = &instruction->op;
  int first = instruction->args[0];
  switch (op->prim) {
    case PRIM_CONSTANT: return add_constant(program, instruction);
    case PRIM_SCALAR: return add_source(program, STEP_SCALAR, instruction);
    case PRIM_INSIDE: return add_source(program, STEP_INSIDE, instruction);
    case PRIM_INDEX: return add_source(program, STEP_INDEX, instruction);
    case PRIM_LOAD: return add_load(program, instruction, steps_of);
    case PRIM_STORE: return add_store(program, instruction, steps_of[first]);
    case PRIM_REDUCE:
    case PRIM_SCAN:
    case PRIM_DOT: return add_combined(program, instruction, steps_of[first]);
    case PRIM_BITCAST: return steps_of[first];
    case PRIM_CAST:
      return program_add_cast(program, steps_of[first],
                              program->kernel->instructions[first].op.dtype, op->dtype, op->mode);
    default: return add_loop(program, instruction, steps_of);
  }
}

wgops_status program_build(const kernel *kernel, const simd *simd, program *out_program) {
  *out_program = (program){.kernel = kernel, .simd = simd};
  int *steps_of = ARENA_NEW(&out_program->arena, int, kernel->count);
  if (!steps_of) return WGOPS_OUT_OF_MEMORY;
  for (int i = 0; i < kernel->count; i++) {
    steps_of[i] = add_instruction(out_program, &kernel->instructions[i], steps_of);
    TRY(out_program->status);
  }
  program_merge_steps(out_program);
  program_tabulate(out_program);
  return out_program->status;
}
