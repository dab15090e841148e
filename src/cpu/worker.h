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
  char *slot;     // Scratch memory for the view, if it has needed any.
  target packed;  // A copy without gaps or repeats, in a slot of its own; stale if it has no rows.
} value;

typedef struct worker {
  const program *program;
  const grid *grid;
  const buffer *buffers;
  const uint64_t *scalars;
  tile tile;
  const char *fault;

  value *values;
  // Slots hold a tile of any dtype. Those given back form a list, and are the first to be reused.
  char *unused_slots, *free_slots;
} worker;

// The scratch memory that each worker needs.
int64_t worker_bytes(const program *program, const grid *grid);
// Goes to a first tile, once the first four fields are set.
void worker_start(worker *worker, void *scratch, int64_t tile_number);
void worker_advance(worker *worker);

// The value of a step on this tile. Given `home`, it may be computed straight into that.
const view *worker_evaluate(worker *worker, int step, const target *home);
// The value with its elements adjacent, as `rows` by `columns`.
const target *worker_pack(worker *worker, int step, int64_t rows, int64_t columns);
// Scratch memory for a step's value.
char *worker_slot(worker *worker, int step);

static inline bool varies_by_row(const view *view) { return view->rows || view->pitch; }

// Where to compute a step that varies as told: at `home` if that suits, else in its slot.
target worker_place(worker *worker, int step, bool by_row, bool by_column, const target *home);

// Rows that are at least this long are worth a loop each, to save copying them together.
enum { LONG_ROW = 2 * BLOCK };

static inline view view_of(const target *target, bool by_row, bool by_column) {
  return (view){target->data, by_row ? target->pitch : 0, by_column ? target->size : 0, NULL};
}
