// The map family: map_layout.c chooses a layout, and map_locate.c finds each thread's packets.
#pragma once

#include "gpu/generate/packet.h"

typedef struct map_layout {
  packet packet;
  int workgroup_size;
  // An outer axis, or -1. Neighbouring threads cover a tile that is tall along it, so that a
  // transposing load and its store both use whole sectors.
  int tall_axis;
  int tile_width;  // In packets.
} map_layout;

map_layout choose_map_layout(shader *shader);

// Within a function of `group`, `thread` and `turn`, emits a packet's declarations. Returns the
// number of workgroups.
int64_t locate_map_packet(const map_layout *layout);

// A "seam" is a packet that crosses from one row to the next. A layout of shifted packets leaves
// them to workgroups of their own, which spares all other threads the code for two rows.

// Within a function of `row`, emits the declarations for the seam at that row's end.
void locate_seam(const packet *seam);
// Emits what WGSL's map_with_seams() needs, and returns the number of workgroups in all.
int64_t interleave_seams(const map_layout *layout, int64_t other_workgroups);
