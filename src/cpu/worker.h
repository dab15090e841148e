// One thread's evaluation of a program, a tile at a time.
//
// A step's value is a view: a load points into its tensor, and what is the same along the rows or
// the columns is computed for just one. Values are computed on demand, so the side that a select
// does not take costs nothing, and they last until the tile moves along one of their axes.
#pragma once

#include "core/device.h"
#include "cpu/grid.h"
#include "cpu/program.h"

typedef struct value {
  view view;
  bool is_current;
  char *slot;   // Scratch memory for the view, if it has needed any.
  view packed;  // A copy with its elements adjacent, in a slot of its own.
  char *packed_slot;
  int64_t packed_rows, packed_columns;
} value;

typedef struct worker {
  const program *program;
  const grid *grid;
  const buffer *buffers;
  const uint64_t *scalars;
  tile tile;
  const char *fault;

  lookahead ahead;  // For the next tile.
  // Where a step's value is to go past the caches. A loop that does so clears it.
  const target *stream;
  int streamed_step;
  // Where the totals of a step's rows are to go. Again, a loop that does so clears it.
  char *totals;
  int folded_step;

  value *values;
  // Slots hold a tile of any dtype. Those given back form a list, and are the first to be reused.
  char *unused_slots, *free_slots;
  char *spare_slot;  // For a step's own use, once it has its arguments.
} worker;

// The scratch memory that each worker needs.
int64_t worker_bytes(const program *program, const grid *grid);
// Call this once the first four fields are set, and then give it a tile.
void worker_start(worker *worker, void *scratch);
// Forgets the values that change along some axes, after the tile has moved along them.
void worker_forget(worker *worker, uint32_t moved);
static inline void worker_advance(worker *worker, uint32_t axes) {
  worker_forget(worker, grid_advance(worker->grid, axes, &worker->tile));
}

// The value of a step on this tile. Given `home`, it may be computed straight into that.
const view *worker_evaluate(worker *worker, int step, const target *home);
// Leaves it at `home` in any case.
void worker_fill(worker *worker, int step, const target *home);
// An evaluated step's value without gaps or repeats, as `rows` by `columns`.
const view *worker_pack(worker *worker, int step, int64_t rows, int64_t columns);
// The value of a step on the whole tile, with the elements of each row adjacent.
const view *worker_rows(worker *worker, int step);
// Sets the value of a step on this tile.
void worker_give(worker *worker, int step, view view);
// Scratch memory for a step's value.
char *worker_slot(worker *worker, int step);
// Gives a step a view that varies as told, at `home` if that suits, and says where to fill it in.
target worker_place(worker *worker, int step, bool by_row, bool by_column, const target *home);
// Gives back the slots of those of a step's arguments that will not be needed again.
void worker_release_args(worker *worker, const step *user);

static inline bool varies_by_row(const view *view) { return view->rows || view->pitch; }
static inline bool is_uniform(const view *view) { return !varies_by_row(view) && !view->step; }

// Whether a loop can take rows one by one, to save copying them together.
static inline bool rows_are_long(const worker *worker, int64_t columns) {
  return columns >= worker->program->simd->arithmetic->block;
}
