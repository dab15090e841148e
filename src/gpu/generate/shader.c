#include "gpu/generate/shader.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "core/numbers.h"
#include "core/table.h"

const gpu_target default_gpu_target = {
    .profile = {.max_bindings = 8, .max_binding_bytes = 128 << 20, .binding_alignment = 256},
    .segment_bytes = (int64_t)2 << 30,  // Drivers that state no limit still have one, near 4 GiB.
    .max_workgroup_size = 256,
    .max_workgroup_bytes = 16384,
};

const int workgroup_sizes[] = {32, 64, 128, 256, 512, 1024, 0};
const int vector_sizes[] = {4, 8, 16, 0};

enum { UNIFORM_EXTENTS = 1, BAKED_EXTENTS = 2 };

// These take the place of the library's functions, and are an instruction or two each.
static const char with_u64[] =
    "fn scale_down(x: u32, by: u32) -> u32 { return u32((u64(x << 2u) * u64(by)) >> 32u); }\n"
    "fn as_u64(a: vec2u) -> u64 { return (u64(a.y) << 32u) | u64(a.x); }\n"
    "fn less_u64(a: vec2u, b: vec2u) -> bool { return as_u64(a) < as_u64(b); }\n"
    "fn bits_below(count: i32) -> u32 { return ~u32(~0lu << u32(clamp(count, 0, 32))); }\n"
    "fn funnel(low: u32, high: u32, shift: u32) -> u32 {\n"
    "  return u32(as_u64(vec2u(low, high)) >> (shift & 31u));\n"
    "}\n";

code code_of(const char *format, ...) {
  code code;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(code.text, sizeof code.text, format, arguments);
  va_end(arguments);
  return code;
}

void shader_fail(shader *shader, wgops_status status) {
  if (shader->status == WGOPS_OK) shader->status = status;
}

int shader_knob(shader *shader, wgops_knob knob, const int *choices, int fallback) {
  int *value = &shader->tuning.knobs[knob];
  shader->choices[knob] = choices;
  const int *choice = choices;
  while (*choice && *choice != *value) choice++;
  if (*value && !*choice) {
    shader_fail(shader, fail(WGOPS_UNSUPPORTED, "%s cannot be %d", wgops_knob_name(knob), *value));
  }
  if (!*choice) *value = fallback;
  return *value;
}

static code uniform_at(int word) { return code_of("uniforms[%d].%c", word / 4, "xyzw"[word % 4]); }

code shader_uniform(shader *shader, uint32_t value) {
  int word = shader->uniforms.count;
  shader_fail(shader, LIST_PUSH(&shader->arena, &shader->uniforms, value));
  return uniform_at(word);
}

code shader_hidden_zero(shader *shader) {
  if (shader->zero_word) return uniform_at(shader->zero_word - 1);
  shader->zero_word = shader->uniforms.count + 1;
  return shader_uniform(shader, 0);
}

code shader_blank_uniform(shader *shader, int scalar, int half) {
  shader_blank blank = {shader->uniforms.count, scalar, half};
  shader_fail(shader, LIST_PUSH(&shader->arena, &shader->blanks, blank));
  return shader_uniform(shader, 0);
}

static bool is_baked(const shader *shader) {
  return shader->tuning.knobs[WGOPS_BAKED_EXTENTS] == BAKED_EXTENTS;
}

code shader_size(shader *shader, int64_t value) {
  if (is_baked(shader)) return code_of("%" PRIu32 "u", (uint32_t)value);
  return shader_uniform(shader, (uint32_t)value);
}

void shader_divide(shader *shader, const char *dividend, int64_t divisor, const char *quotient,
                   const char *remainder) {
  code size = shader_size(shader, divisor);
  EMIT(shader, "  let %s = ", quotient);
  if (is_baked(shader)) {
    EMIT(shader, "%s / %s;\n", dividend, size.text);
  } else {
    code factor = shader_size(shader, ceil_div((int64_t)1 << (30 + ceil_log2(divisor)), divisor));
    EMIT(shader, "scale_down(%s, %s) >> ceil_log2(%s);\n", dividend, factor.text, size.text);
  }
  EMIT(shader, "  let %s = %s - %s * %s;\n", remainder, dividend, quotient, size.text);
}

void shader_take_digit(shader *shader, code *rest, int64_t base, const char *digit) {
  code above = code_of("above%d", shader->name_count++);
  shader_divide(shader, rest->text, base, above.text, digit);
  *rest = above;
}

void shader_take_coordinates(shader *shader, code number, int first, int count, int row) {
  for (int axis = first + count - 1; axis > first; axis--) {
    code name = code_of("x%d_%d", axis, row);
    shader_take_digit(shader, &number, shader->kernel->extents[axis], name.text);
  }
  EMIT(shader, "  let x%d_%d = %s;\n", first, row, number.text);
}

int shader_constant(shader *shader, const char *name, int64_t value) {
  EMIT(shader, "const %s = %du;\n", name, (int)value);
  return (int)value;
}

void shader_flag(shader *shader, const char *name, bool value) {
  EMIT(shader, "const %s = %s;\n", name, value ? "true" : "false");
}

void shader_bind(shader *shader, const char *name, const char *element_type,
                 shader_binding binding) {
  shader_fail(shader, LIST_PUSH(&shader->arena, &shader->bindings, binding));
  text_add(&shader->declarations, "@group(0) @binding(%d) var<storage, %s> %s: array<%s>;\n",
           shader->bindings.count, binding.writable ? "read_write" : "read", name, element_type);
}

uint32_t fault_code(const char *fault) { return (uint32_t)hash_bytes(fault, strlen(fault)) | 1; }

uint32_t shader_fault_code(shader *shader, const char *fault) {
  if (!shader->faults.count) {
    shader_bind(shader, "faults", "atomic<u32>", (shader_binding){FAULT_BUFFER, .writable = true});
  }
  shader_fail(shader, LIST_PUSH(&shader->arena, &shader->faults, fault));
  return fault_code(fault);
}

void shader_main(shader *shader, int workgroup_size, const char *body) {
  if (workgroup_size > shader->target->max_workgroup_size) {
    shader_fail(shader,
                fail(WGOPS_UNSUPPORTED, "workgroups of %d are past the device's limit of %d",
                     workgroup_size, shader->target->max_workgroup_size));
  }
  EMIT(shader,
       "const WORKGROUP_SIZE = %du;\n\n"
       "@compute @workgroup_size(WORKGROUP_SIZE)\n"
       "fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u,\n"
       "        @builtin(local_invocation_index) thread: u32%s) {\n"
       "  let group = workgroup_number(id, grid);\n"
       "  %s\n%s}\n\n",
       workgroup_size, shader->uses_subgroups ? ", @builtin(subgroup_size) subgroup_size: u32" : "",
       body, shader->faults.count ? "  report_fault();\n" : "");
}

void fold_workgroups(int64_t count, uint32_t out_grid[3]) {
  out_grid[1] = (uint32_t)ceil_div(count, MAX_GROUPS_PER_AXIS);
  out_grid[0] = (uint32_t)ceil_div(count, out_grid[1]);
  out_grid[2] = 1;
}

wgops_status shader_finish(shader *shader) {
  const gpu_target *target = shader->target;
  while ((!shader->uniforms.count || shader->uniforms.count % 4) && shader->status == WGOPS_OK) {
    shader_uniform(shader, 0);
  }
  EMIT(shader, "@group(0) @binding(0) var<uniform> uniforms: array<vec4u, %d>;\n%s",
       shader->uniforms.count / 4, text_string(&shader->declarations));
  EMIT(shader, "%s\n", target->has_u64 ? with_u64 : "");
  shader_flag(shader, "FUSES_FMA", target->habits.fuses_fma);
  shader_flag(shader, "ROUNDS_HALVES", target->habits.rounds_halves);
  shader_flag(shader, "EXP2_KEEPS_NAN", target->habits.exp2_keeps_nan);
  for (int knob = 0; knob < WGOPS_KNOB_COUNT; knob++) {
    if (!shader->choices[knob]) shader->tuning.knobs[knob] = 0;
  }
  TRY(shader->status);
  if (shader->bindings.count > target->profile.max_bindings) {
    return fail(WGOPS_UNSUPPORTED, "its tensors span %d bindings, past the device's limit of %d",
                shader->bindings.count, target->profile.max_bindings);
  }
  TRY(text_status(&shader->declarations));
  return text_status(&shader->source);
}

wgops_status shader_generate(shader *shader) {
  static const int extent_choices[] = {UNIFORM_EXTENTS, BAKED_EXTENTS, 0};
  const kernel *kernel = shader->kernel;
  // Literal strides and divisors save up to a tenth of a large kernel, and pipelines are still
  // shared between lengths of the first axis.
  bool is_worth_baking = kernel->has_fixed_shape && kernel->family != FAMILY_CONTRACT &&
                         kernel->rank > 1 && kernel_points(kernel) >= 1 << 17;
  shader_knob(shader, WGOPS_BAKED_EXTENTS, extent_choices,
              is_worth_baking ? BAKED_EXTENTS : UNIFORM_EXTENTS);
  shader->work = kernel_points(kernel);
  switch (kernel->family) {
    case FAMILY_MAP: generate_map(shader); break;
    case FAMILY_REDUCE: generate_reduce(shader); break;
    case FAMILY_SCAN: generate_scan(shader); break;
    case FAMILY_CONTRACT: generate_contract(shader); break;
  }
  return shader_finish(shader);
}

void shader_free(shader *shader) {
  text_free(&shader->source);
  text_free(&shader->declarations);
  arena_free(&shader->arena);
}
