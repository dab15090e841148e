#include "gpu/generate/address.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "gpu/generate/loose.h"

static code size_of_width(const index_sum *sum, int64_t value) {
  code low = shader_size(sum->shader, value);
  if (!sum->wide) return low;
  return code_of("vec2u(%s, %s)", low.text, shader_size(sum->shader, value >> 32).text);
}

// Gives the sum its next value, under a new name.
static void become(index_sum *sum, code value) {
  sum->name = code_of("at%d", sum->shader->name_count++);
  EMIT(sum->shader, "  let %s = %s;\n", sum->name.text, value.text);
}

static void add(index_sum *sum, code addend) {
  become(sum, code_of(sum->wide ? "add_u64(%s, %s)" : "%s + %s", sum->name.text, addend.text));
}

index_sum sum_start(shader *shader, bool wide, int64_t value) {
  index_sum sum = {.shader = shader, .wide = wide};
  become(&sum, value ? size_of_width(&sum, value) : code_of("%s()", wgsl_words(wide ? 64 : 32)));
  return sum;
}

static void add_product(index_sum *sum, const char *widen, const char *factor, int64_t stride) {
  if (!stride) return;
  if (sum->wide) {
    add(sum, code_of("mul_u64(%s(%s), %s)", widen, factor, size_of_width(sum, stride).text));
  } else if (stride == 1) {
    add(sum, code_of("%s", factor));
  } else {
    add(sum, code_of("%s * %s", factor, size_of_width(sum, stride).text));
  }
}

void sum_add(index_sum *sum, const char *factor, int64_t stride) {
  add_product(sum, "u32_to_u64", factor, stride);
}

void sum_add_signed(index_sum *sum, const char *factor, int64_t stride) {
  add_product(sum, "i32_to_i64", factor, stride);
}

void sum_add_coordinates(index_sum *sum, const int64_t *strides, int axis_count, int row) {
  for (int axis = 0; axis < axis_count; axis++) {
    sum_add(sum, code_of("x%d_%d", axis, row).text, strides[axis]);
  }
}

void sum_join(index_sum *sum, const index_sum *addend) {
  add(sum, code_of(sum->wide && !addend->wide ? "u32_to_u64(%s)" : "%s", addend->name.text));
}

void sum_align(index_sum *sum, int multiple) {
  const char *name = sum->name.text;
  become(sum, code_of(sum->wide ? "%s & vec2u(~%du, ~0u)" : "%s & ~%du", name, multiple - 1));
}

code sum_low(const index_sum *sum) {
  return code_of("%s%s", sum->name.text, sum->wide ? ".x" : "");
}

int run_alignment(const kernel *kernel, const element_access *access, int axis, int most) {
  int64_t starts = access->offset | most;
  for (int other = 0; other < kernel->rank; other++) {
    if (other != axis) starts |= access->strides[other];
  }
  return (int)(starts & -starts);
}

const char *wgsl_words(int bits) { return bits <= 32 ? "u32" : bits <= 64 ? "vec2u" : "vec4u"; }

static code unit_of(const bound_memory *memory, const char *name, const char *unit) {
  if (!memory->loose) return code_of("%s[%s]", name, unit);
  return memory->atomic ? code_of("%s_words[%s(%s)]", name, name, unit)
                        : code_of("%s(%s)", name, unit);
}

code memory_at(const bound_memory *memory, const char *unit) {
  return unit_of(memory, memory->name.text, unit);
}

static void add_write(text *out, const bound_memory *memory, const char *name, const char *unit,
                      const char *value) {
  text_add(out, memory->loose ? "  %s(%s, %s);\n" : "  %s[%s] = %s;\n", name, unit, value);
}

static void add_merge(text *out, const char *word, const char *value, const char *mask) {
  text_add(out, "  atomicAnd(&%s, ~%s);\n  atomicOr(&%s, %s & %s);\n", word, mask, word, value,
           mask);
}

// Declares a function that reaches through several bindings, each a power of two in size.
static void declare_wide(const bound_memory *memory, int count, bool is_store) {
  shader *shader = memory->shader;
  const char *name = memory->name.text;
  const char *type = wgsl_words(memory->unit_bits);
  int shift = floor_log2(shader->target->profile.max_binding_bytes * 8 / memory->unit_bits);
  text *out = &shader->declarations;
  text_add(out, is_store ? "fn %s(unit: vec2u, value: %s" : "fn %s(unit: vec2u) -> %s {\n", name,
           type);
  if (is_store) text_add(out, "%s) {\n", memory->atomic ? ", mask: u32" : "");
  text_add(out, "  let at = unit.x & %uu;\n  switch right_u64(unit, %du).x {\n", (1U << shift) - 1,
           shift);
  for (int i = 1; i <= count; i++) {
    code part = code_of("%s_%d", name, i % count);
    text_add(out, "    %s: {", i < count ? code_of("case %du", i).text : "default");
    if (!is_store) {
      text_add(out, " return %s; ", unit_of(memory, part.text, "at").text);
    } else if (memory->atomic) {
      add_merge(out, unit_of(memory, part.text, "at").text, "value", "mask");
    } else {
      add_write(out, memory, part.text, "at", "value");
    }
    text_add(out, "}\n");
  }
  text_add(out, "  }\n}\n");
}

// How many bindings it takes to cover an instruction's access, from the byte `out_start` on.
static int count_bindings(const shader *shader, const instruction *move, int64_t *out_start) {
  const profile *profile = &shader->target->profile;
  int64_t low = 0;
  int64_t high = 0;
  access_bounds(shader->kernel, move->access, &low, &high);
  int64_t end = dtype_bytes(move->op.dtype, high + 1);
  // From the buffer's start where that reaches, so that bind groups serve any shape.
  *out_start = end <= profile->max_binding_bytes ? 0 : low * wgops_dtype_bits(move->op.dtype) / 8;
  // A binding lies in one buffer, so where two of those meet, bindings must too.
  int64_t segment = shader->target->segment_bytes;
  bool crosses_seam = *out_start / segment != (end - 1) / segment;
  *out_start -=
      *out_start % (crosses_seam ? profile->max_binding_bytes : profile->binding_alignment);
  return (int)ceil_div(end - *out_start, profile->max_binding_bytes);
}

bool spans_bindings(const shader *shader, int index) {
  int64_t start = 0;
  return count_bindings(shader, &shader->kernel->instructions[index], &start) > 1;
}

bound_memory bind_memory(shader *shader, int index, int bits) {
  const instruction *move = &shader->kernel->instructions[index];
  const profile *profile = &shader->target->profile;
  int element_bits = wgops_dtype_bits(move->op.dtype);
  int64_t start = 0;
  int count = count_bindings(shader, move, &start);
  bool is_store = move->op.prim == PRIM_STORE;
  bound_memory memory = {.shader = shader,
                         .name = code_of("%s%d", is_store ? "store" : "load", index),
                         .element_bits = element_bits,
                         .unit_bits = (int)max64(bits, 32),
                         .offset = move->access->offset - start * 8 / element_bits,
                         .wide = count > 1,
                         .atomic = is_store && bits < 32,
                         .loose = shader->loose[index]};
  if (shader->bound[index]) return memory;
  shader->bound[index] = true;
  for (int part = 0; part < count; part++) {
    code name = memory.wide ? code_of("%s_%d", memory.name.text, part) : memory.name;
    shader_binding binding = {move->buffer, start + part * profile->max_binding_bytes,
                              .writable = is_store};
    if (memory.loose) {
      loose_bind(&memory, name.text, binding);
    } else {
      shader_bind(shader, name.text, memory.atomic ? "atomic<u32>" : wgsl_words(bits), binding);
    }
  }
  if (memory.wide) declare_wide(&memory, count, is_store);
  return memory;
}

index_sum memory_start(const bound_memory *memory) {
  return sum_start(memory->shader, memory->wide, memory->offset);
}

static code unit_number(const bound_memory *memory, const index_sum *index, int units_on) {
  int shift = floor_log2(memory->unit_bits / memory->element_bits);
  if (memory->wide) {
    return code_of("add_u64(right_u64(%s, %du), vec2u(%du, 0u))", index->name.text, shift,
                   units_on);
  }
  code unit = shift ? code_of("(%s >> %du)", index->name.text, shift) : index->name;
  return units_on ? code_of("%s + %du", unit.text, units_on) : unit;
}

code memory_unit(const bound_memory *memory, const index_sum *index, int units_on) {
  code unit = unit_number(memory, index, units_on);
  return memory->wide ? code_of("%s(%s)", memory->name.text, unit.text)
                      : memory_at(memory, unit.text);
}

void memory_write(const bound_memory *memory, const index_sum *index, const char *value) {
  code unit = unit_number(memory, index, 0);
  if (memory->wide) {
    EMIT(memory->shader, "  %s(%s, %s);\n", memory->name.text, unit.text, value);
  } else {
    add_write(&memory->shader->source, memory, memory->name.text, unit.text, value);
  }
}

void memory_merge(const bound_memory *memory, const index_sum *index, int words_on,
                  const char *value, const char *mask) {
  shader *shader = memory->shader;
  code word = unit_number(memory, index, words_on);
  if (memory->wide) {
    EMIT(shader, "  %s(%s, %s, %s);\n", memory->name.text, word.text, value, mask ? mask : "~0u");
  } else if (mask) {
    add_merge(&shader->source, memory_at(memory, word.text).text, value, mask);
  } else {
    EMIT(shader, "  atomicStore(&%s, %s);\n", memory_at(memory, word.text).text, value);
  }
}

code memory_element(const bound_memory *memory, const index_sum *index) {
  code unit = memory_unit(memory, index, 0);
  if (memory->element_bits >= 32) return unit;
  return code_of("field(%s, %s, %du)", unit.text, sum_low(index).text, memory->element_bits);
}
