// The map family: fills in wgsl/map.wgsl.
#include "gpu/generate/map.h"

// Ends a function that gives a `Packet`, once the packet is located.
static void emit_computation(packet *packet) {
  shader *shader = packet->shader;
  const kernel *kernel = shader->kernel;
  if (kernel_can_fault(kernel)) {
    EMIT(shader, "  let real_lanes = select(0u, %s - flat, live);\n",
         shader_uniform(shader, (uint32_t)kernel_points(kernel)).text);
  }
  for (int i = 0; i < kernel->count; i++) {
    if (is_store(kernel, i)) {
      code packed = packet_pack(packet, i);
      EMIT(shader, "  let v%d = %s;\n", i, packed.text);
    } else {
      packet_compute(packet, i);
    }
  }
  EMIT(shader, "  return Packet(live, flat");
  for (int i = 0; i < kernel->count; i++) {
    if (is_store(kernel, i)) EMIT(shader, ", v%d", i);
  }
  EMIT(shader, ");\n}\n\n");
}

static void emit_storing(packet *packet) {
  shader *shader = packet->shader;
  const kernel *kernel = shader->kernel;
  EMIT(shader, "struct Packet { live: bool, flat: u32");
  for (int i = 0; i < kernel->count; i++) {
    if (is_store(kernel, i)) EMIT(shader, ", v%d: %s", i, packet_store_type(packet, i));
  }
  EMIT(shader, " }\n\nfn store_packet(packet: Packet) {\n  if !packet.live { return; }\n");
  index_sum flat = {.name = {"packet.flat"}};
  for (int i = 0; i < kernel->count; i++) {
    if (is_store(kernel, i)) packet_store(packet, i, code_of("packet.v%d", i).text, &flat);
  }
  EMIT(shader, "}\n\n");
}

static void emit_seams(const map_layout *layout) {
  shader *shader = layout->packet.shader;
  packet seam = layout->packet;
  seam.is_shifted = false;
  seam.period = seam.lanes;
  EMIT(shader, "fn compute_seam(row: u32) -> Packet {\n");
  locate_seam(&seam);
  emit_computation(&seam);
  shader->workgroups = interleave_seams(layout, shader->workgroups);
}

void generate_map(shader *shader) {
  map_layout layout = choose_map_layout(shader);
  packet *packet = &layout.packet;
  shader->name = layout.tall_axis >= 0                  ? "map/tiles"
                 : !packet->last                        ? "map/flat"
                 : packet->period || packet->is_shifted ? "map/ragged"
                                                        : "map/rows";
  shader_constant(shader, "TURNS", packet->turns);
  EMIT(shader, "\nfn compute_packet(group: u32, thread: u32, turn: u32) -> Packet {\n");
  shader->workgroups = locate_map_packet(&layout);
  emit_computation(packet);
  emit_storing(packet);
  // A value that is wrong for a while must not raise a fault.
  bool hurries = packet->has_rare_cases && !shader->faults.count;
  EMIT(shader, "fn map_packets(group: u32, thread: u32) {\n%s  map_%d(group, thread);\n%s}\n\n",
       hurries ? "  is_hasty = true;\n" : "", packet->turns,
       hurries ? "  mend_map(group, thread);\n" : "");
  if (packet->is_shifted) emit_seams(&layout);
  shader_main(
      shader, layout.workgroup_size,
      packet->is_shifted ? "map_with_seams(group, thread);" : "map_packets(group, thread);");
}
