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
       bits == 64 ? "Quad" : wgsl_words(bits * QUAD), number, bits == 64 ? "1, 0" : "1");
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

void emit_operand_reader(const product *product, const operand *operand, const char *name,
                         bool whole_steps) {
  shader *shader = product->shader;
  const instruction *load = &shader->kernel->instructions[operand->load];
  int bits = wgops_dtype_bits(load->op.dtype);
  bool deep = operand->along_depth;
  bool vectors = bits <= 32 && has_vectors(shader->kernel, load->access,
                                           deep ? product->depth : operand->outer, QUAD);
  int run = vectors ? QUAD : 1;
  bound_memory memory = bind_memory(shader, operand->load, bits * run);

  code element = code_of("%s_element", name);
  code quad = code_of("%s_quad", name);
  EMIT(shader, "fn %s(at: vec3u) -> %s {\n", (vectors ? quad : element).text,
       wgsl_words(memory.unit_bits));
  locate_group(shader, product->batches, "at.z", 1);
  locate_group(shader, operand->outer, "at.x", deep ? 1 : run);
  if (whole_steps) {
    EMIT(shader, "  let x%d_0 = at.y;\n", product->depth.first);
  } else {
    locate_group(shader, product->depth, "at.y", deep ? run : 1);
  }
  index_sum sum = memory_start(&memory);
  sum_add_coordinates(&sum, load->access->strides, shader->kernel->rank, 0);
  EMIT(shader, "  return %s;\n}\n\n",
       (vectors ? memory_unit(&memory, &sum, 0) : memory_element(&memory, &sum)).text);
  const char *join = bits == 16 ? "join_halves" : "QuadBits";
  if (!vectors) emit_four_reads(shader, quad.text, "QuadBits", join, element.text, deep);
  emit_four_reads(shader, name, "QuadBlockBits", "QuadBlockBits", quad.text, !deep);
}
