// Work along axes. An executor gives a row to one workgroup or thread at most, so these cut rows
// into chunks where there are too few to keep a device busy.
#pragma once

#include "ops/call.h"

// A bit for each axis from `first` to `end - 1`.
static inline uint32_t axis_span(int first, int end) {
  return first < end ? (1U << end) - (1U << first) : 0;
}

// Casts to a dtype that REDUCE and SCAN take.
expr *widen_for_sums(builder *b, expr *x);

// These leave a 1 in place of each axis whose bit is set.
wgops_shape reduced_shape(wgops_shape shape, uint32_t axes);
expr *reduce_along(builder *b, primitive prim, expr *x, uint32_t axes);
expr *sum_along(builder *b, expr *x, uint32_t axes);
expr *mean_along(builder *b, expr *x, uint32_t axes);

// Rows as [outer, chunk, place, inner]. Each chunk runs `overlap` places into the next.
typedef struct chunks {
  expr *x;  // NULL where rows are better left whole.
  int64_t overlap;
} chunks;

enum { ACROSS_CHUNKS = 1 << 1, WITHIN_CHUNKS = 1 << 2 };

chunks chunks_along(builder *b, expr *x, uint32_t axes);
// All of `axes`; or, if they are not adjacent and rows are worth cutting, only their last run.
uint32_t first_stage_axes(const builder *b, const expr *x, uint32_t axes);
// Reduces each chunk, leaving out what it shares with the one before.
expr *reduce_chunks(builder *b, primitive prim, chunks chunks);

// How many elements of each chunk that takes, in their own dtype.
expr *chunk_lengths(builder *b, chunks chunks);

// The place of each element along `axis`, in a shape that broadcasts to `shape`.
expr *index_along(builder *b, wgops_dtype dtype, const wgops_shape *shape, int axis);
// The place of the first MIN or MAX, or of the last. A NaN beats every number.
expr *place_of_best(builder *b, primitive prim, expr *x, int axis, bool takes_last);

// Running sums that leave out each element itself if `is_exclusive`.
expr *scan_along(builder *b, expr *x, int axis, bool is_exclusive);
