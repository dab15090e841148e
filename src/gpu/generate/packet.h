// Writes a kernel's instructions as straight-line WGSL for one packet: `lanes` points that follow
// each other in row-major order, where a row is a run along the last axis.
#pragma once

#include "gpu/generate/address.h"

// How a value is held.
typedef enum value_form {
  PER_ROW,   // The same in all the lanes of a row: `v{instruction}_{row}`.
  PER_LANE,  // `v{instruction}_{lane}`.
  PACKED,    // As in memory: `v{instruction}_{word}`.
} value_form;

// The family first declares:
//   live             whether the packet is real, and so may fault
//   x{axis}_{row}    each row's coordinates; but for the last axis, what lane 0's would be there
//   flat             if `has_flat`, the row-major number of lane 0, a multiple of `lanes`
//   real_lanes       if `has_flat` and it can fault, how many points are left; 0 unless it is live
//   stack_start      if turns are stacked along an outer axis, the first one's coordinate there
//   split            if ragged, how many points are left in the first row
//   width, is_whole  if it overhangs, the last axis's extent, and whether it is sure to be within
//   aligned_column   likewise, its number in the row times `lanes`
typedef struct packet {
  shader *shader;
  const kernel *kernel;
  int last;               // Its last axis.
  int64_t width, height;  // The length of its rows, and their number.
  int lanes;
  bool has_flat;
  // Packets start where its index is a multiple of `lanes`. Left zero, they start with each row.
  element_access anchor;
  // Where the lanes do not divide a row, one of the next three holds.
  // Ragged packets run on into later rows. This is the width, or the lane count if that is less.
  int period;
  bool is_shifted;  // Only those that lie wholly within a row are taken.
  bool overhangs;   // They may hang over either end of their one row, with nonsense in those lanes.
  // A thread of a map takes `turns` packets, and declares which is this `turn`. They may follow
  // each other along an axis, to share loads or arithmetic; or `stacked_axis` is -1.
  int turns, stacked_axis;
  value_form forms[MAX_INSTRUCTIONS];
  bool has_rare_cases;  // Whether its code heeds WGSL's is_hasty.
} packet;

// Either one row of the packet or one lane: the other number is -1.
typedef struct place {
  int row, lane;
} place;

// A packet of the shader's kernel, whose layout is yet to be chosen.
packet packet_of(shader *shader);
// How many rows a packet can touch.
int packet_rows(const packet *packet);
// What all the lanes of an instruction's value take when they are packed.
int packet_bits(const packet *packet, int index);
int packet_words(const packet *packet, int index);

// The anchor's index at the start of the first row, less a multiple of `lanes`.
code packet_row_start(const packet *packet);
// One lane of an instruction's value.
code packet_lane(const packet *packet, int index, int lane);
// A row has a value only in the form PER_ROW.
code packet_value(const packet *packet, int index, place at);
code packet_coordinate(const packet *packet, int axis, place at);
// Picks `{prefix}_{row}` for the row that the lane is in.
code packet_row_of(const packet *packet, const char *prefix, int lane);
// Whether a lane of a packet that overhangs is within the row.
code packet_has_lane(const packet *packet, int lane);
// Whether the elements of every packet follow each other from a multiple of the lane count.
bool packet_is_aligned(const packet *packet, const element_access *access);
// Moves such an access's index from the start of the row to the packet.
void packet_add_aligned_column(const packet *packet, index_sum *sum);
// Whether the window cuts through packets, rather than between them.
bool packet_is_cut(const packet *packet, const element_access *access);
// Whether the point is in the window along `axes`.
code packet_in_window(packet *packet, const element_access *access, uint32_t axes, place at);

// ---- compute.c ----

// Emits any instruction but a STORE.
void packet_compute(packet *packet, int index);

// ---- words.c: small elements, worked on a whole word at a time ----

// Emits the instruction that way if it can, and says whether it did.
bool packet_compute_words(packet *packet, int index);
// One word of the packet as in memory, whatever the value's form.
code packet_word(packet *packet, int index, int word);

// ---- variants.c: faster variants of float32 primitives ----

// The instruction's operation, marked COARSE where that will do.
operation variant_of(const kernel *kernel, int index);
// Emits all the lanes behind one test for rare arguments if it can, and says whether it did.
bool packet_compute_usual(packet *packet, int index);

// ---- load.c and store.c ----

void packet_load(packet *packet, int index);
// Whether one vector would hold a lane's elements for all the turns along that axis.
bool turns_share_vectors(const kernel *kernel, const element_access *access, int axis, int turns);
// The WGSL type of the packet as the STORE will write it, and the code that makes one.
const char *packet_store_type(const packet *packet, int index);
code packet_pack(packet *packet, int index);
// Writes `value`, of that type, for the packet whose first point has number `flat`.
void packet_store(packet *packet, int index, const char *value, const index_sum *flat);
// The same for the first `count` lanes of elements under a word, which may start anywhere.
void packet_store_run(packet *packet, int index, const char *value, const index_sum *first,
                      const char *count);
// Emits a STORE with any strides, to happen if `live`. The packet must not be ragged.
void packet_store_strided(packet *packet, int index, const char *live);
