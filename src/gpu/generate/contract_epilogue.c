// The map that follows a product.
#include "core/numbers.h"
#include "gpu/generate/contract.h"
#include "gpu/generate/packet.h"

// Small elements that rows of odd width leave unaligned still go in quads, which may overhang.
static packet choose_packet(const product *product) {
  const kernel *kernel = product->shader->kernel;
  packet packet = packet_of(product->shader);
  packet.lanes = QUAD;
  bool has_small_runs = product->right.outer.count == 1;
  int widest = 0;
  for (int i = 0; i < kernel->count; i++) {
    if (!is_store(kernel, i)) continue;
    const instruction *store = &kernel->instructions[i];
    widest = (int)max64(widest, wgops_dtype_bits(store->op.dtype));
    has_small_runs &= store->access->strides[packet.last] == 1;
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
    sum_add_coordinates(&sum, instruction->access->strides, packet->kernel->rank, 0);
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
