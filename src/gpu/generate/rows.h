// What reductions and scans share: how threads divide the rows between them (rows*.c), the totals
// that they exchange (total.c), and the phases that the program is cut into (phase.c).
#pragma once

#include "gpu/generate/packet.h"

// The lanes of a packet run along the axis that is closest in memory, which becomes the kernel's
// last. If that axis is kept, each lane has a row to itself, and they go side by side.
//
// `threads` share a row. In each lap over it, a thread takes one packet for each of its `slots`.
typedef struct row_walk {
  shader *shader;
  const kernel *kernel;
  packet packet;
  bool side_by_side;
  int abreast;     // Rows in a packet.
  int64_t count;   // Of rows, where those side by side in a packet are one.
  int64_t length;  // Of a row, in packets.
  int workgroup_size, threads, slots;
  int64_t laps;  // With more than one, registers cannot hold the row.

  int total_bits;
  bool done[MAX_INSTRUCTIONS];
  bool has_registers[MAX_INSTRUCTIONS];
  // Emits the values of a REDUCE or SCAN within a phase.
  void (*emit_result)(struct row_walk *walk, int index);
  text body;  // Of the entry point.
} row_walk;

#define ADD_TO_BODY(walk, ...) text_add(&(walk)->body, __VA_ARGS__)

// ---- rows_layout.c ----

// Replaces the shader's kernel by one whose last axis is the closest in memory.
void choose_row_layout(row_walk *walk, shader *shader);
// How many lanes a row's first packet may start before the row does.
int most_overhang(const packet *packet);
int64_t packets_along(const row_walk *walk, int axis);

// ---- rows.c ----

// Chooses the layout, and emits what wgsl/rows.wgsl needs.
void walk_begin(row_walk *walk, shader *shader);
// Emits the entry point.
void walk_end(row_walk *walk);
// Opens a function of `lap` and `slot`, with the packet's declarations and `spot`.
code walk_open_function(row_walk *walk, bool gives_total);
// What the body does between these two, it does for each `lap`.
void walk_open_laps(row_walk *walk);
void walk_close_laps(row_walk *walk);

// ---- total.c: a `Total` has one element for each row of a packet ----

// Emits `Total`, and identity() and combine() for every REDUCE and SCAN.
void total_declare(row_walk *walk);
// Emits the packet's shares of the total of instruction `index` as `share_{n}`, and counts them.
int total_shares(row_walk *walk, int index);
// Combines `{prefix}_{n}` pairwise into `out`, and names the result.
code total_of(text *out, int index, const char *prefix, int count);
// Emits one row's element of the total as `v{index}_{lane}`.
void total_extract(row_walk *walk, int index, const char *total, int lane);
// Combines the total with those of the row's other threads, to give a `Pooled`.
code total_pool(const row_walk *walk, int index, const char *total);

// ---- phase.c: each phase is a function that the body calls for every slot ----

// Computes what is the same all along a row, and needs no REDUCE after instruction `last_reduced`.
void phase_of_rows(row_walk *walk, int last_reduced);
// Computes the argument of a REDUCE or SCAN. The body gets each slot's total as `part{index}_{n}`.
void phase_of_argument(row_walk *walk, int index);
bool has_point_stores(const kernel *kernel);
// These compute and write the results that each point has, and those that each row has.
void phase_of_point_stores(row_walk *walk);
void phase_of_row_stores(row_walk *walk);
// Forgets the values that a loop has left behind.
void phase_forget_points(row_walk *walk);
