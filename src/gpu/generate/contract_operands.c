// Reads a product's operands, a quad at a time.
#include "core/dtype.h"
#include "gpu/generate/contract.h"

void emit_numbers(shader *shader, wgops_dtype dtype) {
  int bits = wgops_dtype_bits(dtype);
  bool is_float = dtype_is_float(dtype);
  const char *sum = is_float ? "f32" : bits == 64 ? "u64" : "u32";
  const char *number = bits == 64 ? "vec2u" : sum;
  EMIT(shader, "alias Quad = %s;\nalias QuadBits = %s;\nconst NUMBER_ONE = %s(%s);\n",
       bits == 64 ? "array<vec2u, 4>" : code_of("vec4<%s>", sum).text,
       bits == 64 ? "Quad" : "vec4u", number, bits == 64 ? "1, 0" : "1");
  EMIT(shader, "fn quad_of(bits: QuadBits) -> Quad { return quad_of_%s(bits); }\n",
       is_float ? dtype_short_name(dtype) : sum);
  EMIT(shader,
       "fn multiply_add(a: %s, b: Quad, sum: Quad) -> Quad { return multiply_add_%s(a, b, sum); "
       "}\n\n",
       number, sum);
}

// Emits a function that joins what `part` reads at four places, along the depth or across it.
static void emit_four_reads(shader *shader, const char *name, const char *type, const char *join,
                            const char *part, bool deep) {
  EMIT(shader, "fn %s(at: vec3u) -> %s {\n  return %s(", name, type, join);
  for (int i = 0; i < QUAD; i++) {
    EMIT(shader, "\n    %s(at + vec3u(%du, %du, 0u)),", part, deep ? 0 : i, deep ? i : 0);
  }
  EMIT(shader, ");\n}\n\n");
}

// The index at `at`, held back so that `run` places along a quad are real.
static index_sum locate_operand(const product *product, const operand *operand,
                                const bound_memory *memory, int run) {
  shader *shader = product->shader;
  locate_group(shader, product->batches, "at.z", 1);
  locate_group(shader, operand->outer, "at.x", operand->along_depth ? 1 : run);
  if (product->has_whole_steps) {
    EMIT(shader, "  let x%d_0 = at.y;\n", product->depth.first);
  } else {
    locate_group(shader, product->depth, "at.y", operand->along_depth ? run : 1);
  }
  index_sum sum = memory_start(memory);
  const kernel *kernel = shader->kernel;
  sum_add_coordinates(&sum, kernel->instructions[operand->load].access->strides, kernel->rank, 0);
  return sum;
}

// The QuadBits of contiguous elements, as an aligned vector or else as the units under them.
static code read_run(const bound_memory *memory, const index_sum *first, bool is_vector) {
  bool has_halves = memory->element_bits == 16;
  code units = memory_unit(memory, first, 0);
  if (is_vector) return has_halves ? code_of("QuadBits(%s, 0u, 0u)", units.text) : units;
  code last = has_halves ? code_of("%s * 16u", sum_low(first).text) : memory_unit(memory, first, 3);
  return code_of("QuadBits(%s, %s, %s, %s)", units.text, memory_unit(memory, first, 1).text,
                 memory_unit(memory, first, 2).text, last.text);
}

void emit_operand_reader(const product *product, const operand *operand, const char *name) {
  shader *shader = product->shader;
  const element_access *access = shader->kernel->instructions[operand->load].access;
  int bits = value_bits(shader->kernel, operand->load);
  bool deep = operand->along_depth;
  axis_group along = deep ? product->depth : operand->outer;
  bool is_vector = bits <= 32 && has_vectors(shader->kernel, access, along, QUAD);
  bool is_run = is_vector || (along.count == 1 && access->strides[along.first] == 1);
  int run = is_vector ? QUAD : 1;
  bound_memory memory = bind_memory(shader, operand->load, bits * run);

  code element = code_of("%s_element", name);
  code quad = code_of("%s_quad", name);
  EMIT(shader, "fn %s(at: vec3u) -> %s {\n", (is_run ? quad : element).text,
       is_run ? "QuadBits" : wgsl_words(bits));
  index_sum sum = locate_operand(product, operand, &memory, run);
  EMIT(shader, "  return %s;\n}\n\n",
       (is_run ? read_run(&memory, &sum, is_vector) : memory_element(&memory, &sum)).text);
  const char *join = bits == 16 ? "join_halves" : "QuadBits";
  if (!is_run) emit_four_reads(shader, quad.text, "QuadBits", join, element.text, deep);
  emit_four_reads(shader, name, "QuadBlockBits", "QuadBlockBits", quad.text, !deep);
}
