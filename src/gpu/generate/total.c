// The running results of REDUCEs and SCANs, which are known by the number of their instruction.
#include <math.h>

#include "gpu/generate/primitives.h"
#include "gpu/generate/rows.h"

// What combines two elements. Float32 extremes are found among keys, as one integer instruction.
static operation combining_op(const row_walk *walk, int index) {
  const operation *op = &walk->kernel->instructions[index].op;
  primitive prim = op->prim == PRIM_SCAN ? PRIM_ADD : (primitive)op->immediate;
  bool has_keys =
      op->dtype == WGOPS_F32 && !(op->mode & ROUGH) && (prim == PRIM_MIN || prim == PRIM_MAX);
  return (operation){.prim = prim, .dtype = has_keys ? WGOPS_U32 : op->dtype, .mode = op->mode};
}

// Passes the value through `{verb}_min` or `{verb}_max` if the instruction works on keys.
static code keyed(const row_walk *walk, int index, const char *verb, code value) {
  operation op = combining_op(walk, index);
  if (op.dtype == walk->kernel->instructions[index].op.dtype) return value;
  return code_of("%s_%s(%s)", verb, primitives[op.prim].name, value.text);
}

static code element_of(const row_walk *walk, int index, const char *total, int row) {
  int words = value_bits(walk->kernel, index) / 32;
  if (words * 32 == walk->total_bits) return code_of("%s", total);
  return code_of("%s.%.*s", total, words, &"xyzw"[(ptrdiff_t)row * words]);
}

// Ends a `Total(` that has all its elements.
static void close_total(const row_walk *walk, int index) {
  for (int bits = value_bits(walk->kernel, index) * walk->abreast; bits < walk->total_bits;
       bits += 32) {
    EMIT(walk->shader, "0u, ");
  }
  EMIT(walk->shader, ")");
}

static uint64_t identity_bits(const operation *op) {
  static const double identities[] = {
      [PRIM_MUL] = 1, [PRIM_MIN] = INFINITY, [PRIM_MAX] = -INFINITY};
  return wgops_element_from_double(op->dtype, identities[op->prim]);
}

static void declare_functions(const row_walk *walk, int index) {
  shader *shader = walk->shader;
  operation op = combining_op(walk, index);
  uint64_t identity = identity_bits(&op);
  EMIT(shader, "const IDENTITY_%d = Total(", index);
  for (int row = 0; row < walk->abreast; row++) {
    EMIT(shader, "%#xu, ", (uint32_t)identity);
    if (value_bits(walk->kernel, index) > 32) EMIT(shader, "%#xu, ", (uint32_t)(identity >> 32));
  }
  close_total(walk, index);
  EMIT(shader, ";\nfn combine_%d(a: Total, b: Total) -> Total {\n  return Total(", index);
  for (int row = 0; row < walk->abreast; row++) {
    const code args[] = {element_of(walk, index, "a", row), element_of(walk, index, "b", row)};
    EMIT(shader, "%s, ", wgsl_primitive(shader, &op, op.dtype, args).text);
  }
  close_total(walk, index);
  EMIT(shader, ";\n}\n\n");
}

void total_declare(row_walk *walk) {
  shader *shader = walk->shader;
  const kernel *kernel = shader->kernel;
  EMIT(shader, "alias Total = %s;\n", wgsl_words(walk->total_bits));
  for (int i = 0; i < kernel->count; i++) {
    if (is_combining(kernel->instructions[i].op.prim)) declare_functions(walk, i);
  }
  EMIT(shader, "fn combine(which: u32, a: Total, b: Total) -> Total {\n");
  for (int i = 0; i < kernel->count; i++) {
    if (!is_combining(kernel->instructions[i].op.prim)) continue;
    EMIT(shader, "  if which == %du { return combine_%d(a, b); }\n", i, i);
  }
  EMIT(shader, "  return a;\n}\n\n");
}

int total_shares(row_walk *walk, int index) {
  shader *shader = walk->shader;
  const packet *packet = &walk->packet;
  int arg = shader->kernel->instructions[index].args[0];
  int count = packet->lanes / walk->abreast;
  for (int share = 0; share < count; share++) {
    EMIT(shader, "  let share_%d = select(IDENTITY_%d, Total(", share, index);
    for (int row = 0; row < walk->abreast; row++) {
      EMIT(shader, "%s, ",
           keyed(walk, index, "key_for", packet_lane(packet, arg, share + row)).text);
    }
    close_total(walk, index);
    EMIT(shader, ", %s);\n", packet->overhangs ? packet_has_lane(packet, share).text : "true");
  }
  return count;
}

code total_of(text *out, int index, const char *prefix, int count) {
  int next = 0;
  for (; next + 1 < count; next += 2, count++) {
    text_add(out, "  let %s_%d = combine_%d(%s_%d, %s_%d);\n", prefix, count, index, prefix, next,
             prefix, next + 1);
  }
  return code_of("%s_%d", prefix, next);
}

void total_extract(row_walk *walk, int index, const char *total, int lane) {
  code element = element_of(walk, index, total, walk->side_by_side ? lane : 0);
  EMIT(walk->shader, "  let v%d_%d = %s;\n", index, lane,
       keyed(walk, index, "value_of", element).text);
}

code total_pool(const row_walk *walk, int index, const char *total) {
  if (walk->shader->uses_subgroups) {
    return code_of("pool_with_subgroups(%du, %s, thread, subgroup_size)", index, total);
  }
  return code_of("pool_in_memory(%du, Pooled(Total(), %s), thread, SPACING)", index, total);
}
