#include "cpu/worker.h"

#include <string.h>

#include "core/numbers.h"
#include "cpu/access.h"
#include "cpu/compute.h"

// ---- Scratch memory ---------------------------------------------------------------------------

// The odd cache lines keep slots from falling on the same cache sets.
static int64_t slot_bytes(const grid *grid) {
  return round_up(grid->rows * grid->columns, BLOCK) * (int64_t)sizeof(int64_t) + 320;
}

static int64_t values_bytes(const program *program) {
  return round_up(program->steps.count * (int64_t)sizeof(value), 64);
}

int64_t worker_bytes(const program *program, const grid *grid) {
  return values_bytes(program) + slot_bytes(grid) * (2 * program->steps.count + 1);
}

static char *ensure_slot(worker *worker, char **slot) {
  if (*slot) return *slot;
  if (worker->free_slots) {
    *slot = worker->free_slots;
    memcpy((void *)&worker->free_slots, (void *)*slot, sizeof(char *));
  } else {
    *slot = worker->unused_slots;
    worker->unused_slots += slot_bytes(worker->grid);
  }
  return *slot;
}

static void free_slot(worker *worker, char **slot) {
  if (!*slot) return;
  memcpy((void *)*slot, (void *)&worker->free_slots, sizeof(char *));
  worker->free_slots = *slot;
  *slot = NULL;
}

char *worker_slot(worker *worker, int step) {
  return ensure_slot(worker, &worker->values[step].slot);
}

// An argument that nothing else uses, and that goes stale with its user, is not worth keeping. So
// a long chain of steps stays in a few slots, and in the nearest cache.
void worker_release_args(worker *worker, const step *user) {
  for (int k = 0; k < user->arg_count; k++) {
    const step *arg = &worker->program->steps.items[user->args[k]];
    if (arg->uses > 1 || arg->axes != user->axes) continue;
    value *value = &worker->values[user->args[k]];
    value->is_current = false;
    free_slot(worker, &value->slot);
    free_slot(worker, &value->packed_slot);
  }
}

target worker_place(worker *worker, int step, bool by_row, bool by_column, const target *home) {
  int size = worker->program->steps.items[step].size;
  int64_t rows = by_row ? worker->tile.rows : 1, columns = by_column ? worker->tile.columns : 1;
  bool at_home = home && home->rows == rows && home->columns == columns &&
                 (rows == 1 || rows_are_long(worker, columns) || home->pitch == columns * size);
  char *data = at_home ? home->data : worker_slot(worker, step);
  int64_t pitch = at_home ? home->pitch : columns * size;
  worker->values[step].view = (view){data, by_row ? pitch : 0, by_column ? size : 0, NULL};
  return (target){data, pitch, rows, columns, size};
}

const view *worker_pack(worker *worker, int step, int64_t rows, int64_t columns) {
  value *value = &worker->values[step];
  if (value->packed_rows >= rows && value->packed_columns == columns) return &value->packed;
  int size = worker->program->steps.items[step].size;
  target copy = {ensure_slot(worker, &value->packed_slot), columns * size, rows, columns, size};
  worker->program->simd->moves->copy(&copy, &value->view);
  value->packed = (view){copy.data, varies_by_row(&value->view) ? copy.pitch : 0, size, NULL};
  value->packed_rows = rows;
  value->packed_columns = columns;
  return &value->packed;
}

// ---- Steps ------------------------------------------------------------------------------------

static void run_step(worker *worker, int index, const target *home) {
  static const char truth[2] = {false, true};
  const step *step = &worker->program->steps.items[index];
  view *result = &worker->values[index].view;
  switch (step->kind) {
    case STEP_LOOP: compute_loop(worker, index, home); break;
    case STEP_SELECT: compute_select(worker, index, home); break;
    case STEP_LOAD: tile_load(worker, index, home); break;
    case STEP_INDEX: tile_indices(worker, index); break;
    case STEP_CONSTANT: result->data = (const char *)&step->constant; break;
    case STEP_SCALAR: result->data = (const char *)&worker->scalars[step->constant]; break;
    case STEP_INSIDE: result->data = &truth[tile_is_inside(worker, step->source->access)]; break;
    case STEP_COMBINED: break;
  }
}

const view *worker_evaluate(worker *worker, int step, const target *home) {
  value *value = &worker->values[step];
  if (!value->is_current) {
    run_step(worker, step, home);
    value->is_current = true;
    value->packed_rows = 0;
  }
  return &value->view;
}

void worker_fill(worker *worker, int step, const target *home) {
  const view *value = worker_evaluate(worker, step, home);
  if (value->data != home->data) worker->program->simd->moves->copy(home, value);
}

const view *worker_rows(worker *worker, int step) {
  const view *view = worker_evaluate(worker, step, NULL);
  if (view->step == worker->program->steps.items[step].size) return view;
  return worker_pack(worker, step, varies_by_row(view) ? worker->tile.rows : 1,
                     worker->tile.columns);
}

void worker_give(worker *worker, int step, view view) {
  value *value = &worker->values[step];
  value->view = view;
  value->is_current = true;
  value->packed_rows = 0;
}

void worker_start(worker *worker, void *scratch) {
  worker->values = memset(scratch, 0, (size_t)values_bytes(worker->program));
  worker->spare_slot = (char *)scratch + values_bytes(worker->program);
  worker->unused_slots = worker->spare_slot + slot_bytes(worker->grid);
  worker->free_slots = NULL;
  worker->fault = NULL;
  worker->stream = NULL;
  worker->totals = NULL;
  worker->ahead.count = 0;
}

void worker_forget(worker *worker, uint32_t moved) {
  worker->ahead.count = 0;
  const program *program = worker->program;
  for (int i = 0; i < program->steps.count; i++) {
    if (program->steps.items[i].axes & moved) worker->values[i].is_current = false;
  }
}
