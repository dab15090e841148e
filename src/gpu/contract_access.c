// How a product meets memory: the quads of its operands, and the map that follows it.
#include "core/numbers.h"
#include "gpu/contract.h"
#include "gpu/packet.h"

// Declares the group's coordinates. `index` is held back so that `run` places from it are real.
static void locate_group(shader *shader, axis_group group, const char *index, int run) {
  if (!group.count) return;
  code rest = code_of("within%d", group.first);
  EMIT(shader, "  let %s = min(%s, %s);\n", rest.text, index,
       shader_size(shader, group.extent - run).text);
  for (int axis = group.first + group.count - 1; axis > group.first; axis--) {
    shader_take_digit(shader, &rest, shader->kernel->extents[axis], code_of("x%d_0", axis).text);
  }
  EMIT(shader, "  let x%d_0 = %s;\n", group.first, rest.text);
}

static void add_coordinates(index_sum *sum, const int64_t *strides) {
  for (int axis = 0; axis < sum->shader->kernel->rank; axis++) {
    sum_add(sum, code_of("x%d_0", axis).text, strides[axis]);
  }
}

// Whether runs of `length` along the group are aligned vectors in memory.
static bool has_vectors(const kernel *kernel, const element_access *access, axis_group group,
                        int length) {
  int last = group.first + group.count - 1;
  if (!group.count || access->strides[last] != 1) return false;
  int64_t multiples = access->offset | kernel->extents[last];
  for (int axis = 0; axis < kernel->rank; axis++) {
    if (axis != last) multiples |= access->strides[axis];
  }
  return multiples % length == 0;
}

// ---- Operands ---------------------------------------------------------------------------------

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
  int unit_bits = (int)max64((int64_t)bits * run, 32);
  bound_memory memory = bind_memory(shader, operand->load, unit_bits, false);

  code element = code_of("%s_element", name);
  code quad = code_of("%s_quad", name);
  EMIT(shader, "fn %s(at: vec3u) -> %s {\n", (vectors ? quad : element).text,
       wgsl_words(unit_bits));
  locate_group(shader, product->batches, "at.z", 1);
  locate_group(shader, operand->outer, "at.x", deep ? 1 : run);
  if (whole_steps) {
    EMIT(shader, "  let x%d_0 = at.y;\n", product->depth.first);
  } else {
    locate_group(shader, product->depth, "at.y", deep ? run : 1);
  }
  index_sum sum = sum_start(shader, memory.wide, load->access->offset - memory.first_element);
  add_coordinates(&sum, load->access->strides);
  EMIT(shader, "  return %s;\n}\n\n",
       (vectors ? memory_unit(&memory, &sum, 0) : memory_element(&memory, &sum)).text);
  const char *join = bits == 16 ? "join_halves" : "QuadBits";
  if (!vectors) emit_four_reads(shader, quad.text, "QuadBits", join, element.text, deep);
  emit_four_reads(shader, name, "QuadBlockBits", "QuadBlockBits", quad.text, !deep);
}

// ---- The epilogue -----------------------------------------------------------------------------

// Small elements that rows of odd width leave unaligned still go in quads, which may overhang.
static packet choose_packet(const product *product) {
  static const element_access row_starts = {0};
  const kernel *kernel = product->shader->kernel;
  packet packet = {.shader = product->shader, .lanes = QUAD, .anchor = &row_starts};
  bool has_small_runs = product->right.outer.count == 1;
  int widest = 0;
  for (int i = 0; i < kernel->count; i++) {
    if (!is_store(kernel, i)) continue;
    const instruction *store = &kernel->instructions[i];
    widest = (int)max64(widest, wgops_dtype_bits(store->op.dtype));
    has_small_runs &= store->access->strides[kernel->rank - 1] == 1;
    while (packet.lanes > 1 &&
           (packet.lanes * widest > 128 ||
            !has_vectors(kernel, store->access, product->right.outer, packet.lanes))) {
      packet.lanes /= 2;
    }
  }
  packet.overhangs = has_small_runs && packet.lanes * widest < 32;
  if (packet.overhangs) packet.lanes = QUAD;
  return packet;
}

// Packets past an edge repeat real ones, so that no branch holds back their loads.
static void locate_packet(const product *product, const packet *packet) {
  shader *shader = product->shader;
  const axis_group groups[] = {product->left.outer, product->right.outer, product->batches};
  EMIT(shader, "  let live = all(at < vec3u(");
  for (int i = 0; i < COUNT_OF(groups); i++) {
    EMIT(shader, "%s, ", groups[i].count ? shader_size(shader, groups[i].extent).text : "1u");
  }
  EMIT(shader, "));\n");
  locate_group(shader, product->batches, "at.z", 1);
  locate_group(shader, product->left.outer, "at.x", 1);
  locate_group(shader, product->right.outer, "at.y", packet->overhangs ? 1 : packet->lanes);
  if (packet->overhangs) {
    EMIT(shader, "  let width = %s;\n  let is_whole = false;\n  let aligned_column = at.y;\n",
         shader_size(shader, product->right.outer.extent).text);
  }
  if (!product->depth.first) EMIT(shader, "  let x0_0 = 0u;\n");
}

static void emit_instruction(const product *product, packet *packet, int index) {
  shader *shader = product->shader;
  const instruction *instruction = &shader->kernel->instructions[index];
  if (index == product->dot) {
    packet->forms[index] = PER_LANE;
    for (int lane = 0; lane < packet->lanes; lane++) {
      EMIT(shader, "  let v%d_%d = bitcast<%s>(sums[first + %du]);\n", index, lane,
           wgsl_words(wgops_dtype_bits(instruction->op.dtype)), lane);
    }
  } else if (instruction->op.prim == PRIM_STORE) {
    code packed = packet_pack(packet, index);
    index_sum sum = sum_start(shader, spans_bindings(shader, index), 0);
    add_coordinates(&sum, instruction->access->strides);
    EMIT(shader, "  packet.v%d = %s;\n  packet.at%d = %s;\n", index, packed.text, index,
         sum.name.text);
  } else if (index != product->left.load && index != product->right.load) {
    packet_compute(packet, index);
  }
}

int emit_epilogue(const product *product) {
  shader *shader = product->shader;
  const kernel *whole = shader->kernel;
  kernel map = *whole;  // Without the depth.
  map.extents[product->depth.first] = 1;
  map.rank = (int)max64(whole->rank - 1, 1);
  shader->kernel = &map;

  packet packet = choose_packet(product);
  EMIT(shader, "struct Packet { live: bool, count: u32");
  for (int i = 0; i < map.count; i++) {
    if (!is_store(&map, i)) continue;
    EMIT(shader, ", at%d: %s, v%d: %s", i, spans_bindings(shader, i) ? "vec2u" : "u32", i,
         packet_store_type(&packet, i));
  }
  EMIT(shader, " }\n\nfn compute_packet(at: vec3u, sums: Quad, first: u32) -> Packet {\n");
  locate_packet(product, &packet);
  EMIT(shader, "  var packet: Packet;\n  packet.live = live;\n");
  if (packet.overhangs) EMIT(shader, "  packet.count = min(width - at.y, %du);\n", QUAD);
  for (int i = 0; i < map.count; i++) emit_instruction(product, &packet, i);
  EMIT(shader, "  return packet;\n}\n\n");
  EMIT(shader, "fn store_packet(packet: Packet) {\n  if !packet.live { return; }\n");
  for (int i = 0; i < map.count; i++) {
    if (!is_store(&map, i)) continue;
    index_sum at = {shader, spans_bindings(shader, i), code_of("packet.at%d", i)};
    code value = code_of("packet.v%d", i);
    packet.overhangs ? packet_store_run(&packet, i, value.text, &at, "packet.count")
                     : packet_store(&packet, i, value.text, &at);
  }
  EMIT(shader, "}\n\n");
  shader->kernel = whole;
  return packet.lanes;
}
