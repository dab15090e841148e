// A LOAD while it is being emitted for a packet.
#pragma once

#include "gpu/generate/packet.h"

typedef struct load {
  packet *packet;
  shader *shader;
  int index;
  const instruction *instruction;
  const element_access *access;
  int bits;   // Of an element.
  int words;  // That a packet of them takes.
  bound_memory memory;
} load;

// Whether a place needs its element read at all; `axes` are those of the window to test.
code load_is_wanted(const load *load, uint32_t axes, place at);
// Whether every position is somewhere.
code load_is_found(const load *load, place at);
// The index in `row`, but for the terms that vary from lane to lane.
index_sum load_row_index(const load *load, int row, bool with_column);

// For contiguous loads of small elements that need not be aligned.
bool can_load_runs(const load *load);
value_form load_runs(load *load);
