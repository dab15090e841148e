#include "cpu/worker.h"

#include <string.h>

#include "core/numbers.h"
#include "cpu/access.h"

// ---- Scratch memory ---------------------------------------------------------------------------

// The odd cache lines keep slots from falling on the same cache sets.
static int64_t slot_bytes(const grid *grid) {
  return round_up(grid->rows * grid->columns, BLOCK) * (int64_t)sizeof(int64_t) + 320;
}

static int64_t values_bytes(const program *program) {
  return round_up(program->steps.count * (int64_t)sizeof(value), 64);
}

int64_t worker_bytes(const program *program, const grid *grid) {
  return values_bytes(program) + 2 * slot_bytes(grid) * program->steps.count;
}

static char *ensure_slot(worker *worker, char **slot) {
  if (*slot) return *slot;
  if (worker->free_slots) {
    *slot = worker->free_slots;
    memcpy(&worker->free_slots, *slot, sizeof *slot);
  } else {
    *slot = worker->unused_slots;
    worker->unused_slots += slot_bytes(worker->grid);
  }
  return *slot;
}

static void free_slot(worker *worker, char **slot) {
  if (!*slot) return;
  memcpy(*slot, &worker->free_slots, sizeof *slot);
  worker->free_slots = *slot;
  *slot = NULL;
}

char *worker_slot(worker *worker, int step) {
  return ensure_slot(worker, &worker->values[step].slot);
}

// An argument that nothing else uses, and that goes stale with its user, is not worth keeping. So
// a long chain of steps stays in a few slots, and in the nearest cache.
static void release_args(worker *worker, const step *user) {
  for (int k = 0; k < user->arg_count; k++) {
    const step *arg = &worker->program->steps.items[user->args[k]];
    if (arg->uses > 1 || arg->axes != user->axes) continue;
    value *value = &worker->values[user->args[k]];
    value->is_current = false;
    free_slot(worker, &value->slot);
    free_slot(worker, &value->packed.data);
  }
}

target worker_place(worker *worker, int step, bool by_row, bool by_column, const target *home) {
  int size = worker->program->steps.items[step].size;
  int64_t rows = by_row ? worker->tile.rows : 1, columns = by_column ? worker->tile.columns : 1;
  if (home && home->rows == rows && home->columns == columns &&
      (rows == 1 || columns >= LONG_ROW || home->pitch == columns * size)) {
    return *home;
  }
  return (target){worker_slot(worker, step), columns * size, rows, columns, size};
}

const target *worker_pack(worker *worker, int step, int64_t rows, int64_t columns) {
  value *value = &worker->values[step];
  target *packed = &value->packed;
  if (packed->rows >= rows && packed->columns == columns) return packed;
  int size = worker->program->steps.items[step].size;
  *packed = (target){ensure_slot(worker, &packed->data), columns * size, rows, columns, size};
  worker->program->simd->moves->copy(packed, &value->view);
  return packed;
}

// ---- Loops ------------------------------------------------------------------------------------

static int arg_size(const worker *worker, const step *step, int k) {
  return worker->program->steps.items[step->args[k < step->arg_count ? k : 0]].size;
}

// Less than a block goes through a whole one, so as to touch nothing past the tensors' ends.
__attribute__((noinline)) static bool run_short(const worker *worker, const step *step, char *out,
                                                operands in, int64_t count) {
  _Alignas(64) uint64_t blocks[MAX_ARGS + 1][BLOCK];
  for (int k = 0; k < MAX_ARGS; k++) {
    if (k < step->arg_count) {
      size_t size = (size_t)arg_size(worker, step, k);
      memset(blocks[k], 0, BLOCK * size);
      memcpy(blocks[k], in.data[k], (size_t)count * size);
    }
    in.data[k] = blocks[k < step->arg_count ? k : 0];
  }
  bool faulted = step->loop(blocks[MAX_ARGS], &in, count);
  memcpy(out, blocks[MAX_ARGS], (size_t)(count * step->size));
  return faulted;
}

// A ragged end is done as a whole block that overlaps the one before.
static bool run_loop(const worker *worker, const step *step, char *out, const operands *in,
                     int64_t count) {
  if (count < BLOCK) return run_short(worker, step, out, *in, count);
  bool faulted = step->loop(out, in, count & -BLOCK);
  if (count % BLOCK == 0) return faulted;
  operands end = *in;
  for (int k = 0; k < MAX_ARGS; k++) {
    end.data[k] =
        (const char *)in->data[k] + ((count - BLOCK) * arg_size(worker, step, k) & in->walks[k]);
  }
  return step->loop(out + (count - BLOCK) * step->size, &end, BLOCK) || faulted;
}

static bool is_flat(const view *view, const target *shape, int size) {
  return !view->rows && (shape->columns == 1 || view->step == size) &&
         (shape->rows == 1 || view->pitch == shape->columns * size);
}

static bool is_uniform(const view *view) { return !varies_by_row(view) && !view->step; }

// Lays an argument out for a loop: flat, or with each row's elements adjacent. A step of zero
// in the result means one block, repeated.
static view operand_of(worker *worker, int arg, const target *out, bool row_by_row) {
  const view *view = &worker->values[arg].view;
  int size = worker->program->steps.items[arg].size;
  if (row_by_row ? view->step == size : is_flat(view, out, size)) {
    return (struct view){view->data, view->pitch, size, view->rows};
  }
  bool by_row = varies_by_row(view), repeats = row_by_row ? !view->step : is_uniform(view);
  int64_t rows = by_row || (!row_by_row && !repeats) ? out->rows : 1;
  return view_of(worker_pack(worker, arg, rows, repeats ? BLOCK : out->columns), by_row, !repeats);
}

static view compute(worker *worker, int index, const target *home) {
  const step *step = &worker->program->steps.items[index];
  bool by_row = false, by_column = false;
  for (int k = 0; k < step->arg_count; k++) {
    const view *arg = worker_evaluate(worker, step->args[k], NULL);
    by_row |= varies_by_row(arg);
    by_column |= arg->step != 0;
  }
  target out = worker_place(worker, index, by_row, by_column, home);
  bool flat = out.rows == 1 || out.pitch == out.columns * out.size;
  for (int k = 0; k < step->arg_count; k++) {
    const view *arg = &worker->values[step->args[k]].view;
    flat &= is_uniform(arg) || is_flat(arg, &out, arg_size(worker, step, k));
  }
  bool row_by_row = !flat && out.columns >= LONG_ROW;

  view args[MAX_ARGS];
  operands in = {.constant = step->constant, .table = step->table};
  for (int k = 0; k < MAX_ARGS; k++) {
    args[k] = k < step->arg_count ? operand_of(worker, step->args[k], &out, row_by_row) : args[0];
    in.walks[k] = args[k].step ? -1 : 0;
  }
  int64_t count = row_by_row ? out.columns : out.rows * out.columns;
  for (int64_t row = 0; row < (row_by_row ? out.rows : 1); row++) {
    for (int k = 0; k < MAX_ARGS; k++) in.data[k] = view_row(&args[k], row);
    bool faulted = run_loop(worker, step, out.data + row * out.pitch, &in, count);
    if (faulted && !worker->fault) worker->fault = step->fault;
  }
  release_args(worker, step);
  return view_of(&out, by_row, by_column);
}

// ---- Steps ------------------------------------------------------------------------------------

// Lists the rows that the condition picks. Each side has adjacent elements, or one is uniform.
static view pick_rows(worker *worker, int index, const view *condition, view sides[2]) {
  const tile *tile = &worker->tile;
  int size = worker->program->steps.items[index].size;
  const char **rows = (const char **)worker_slot(worker, index);
  for (int k = 0; k < 2; k++) {
    if (sides[k].step) continue;
    target row = {(char *)rows + round_up(tile->rows * 8, CACHE_LINE), 0, 1, tile->columns, size};
    worker->program->simd->moves->copy(&row, &sides[k]);
    sides[k].data = row.data;
  }
  for (int64_t row = 0; row < tile->rows; row++) {
    rows[row] = view_row(&sides[*view_row(condition, row) != 0], row);
  }
  return (view){.step = size, .rows = rows};
}

// A condition that holds for whole rows passes them on without reading them.
static view select_value(worker *worker, int index, const target *home) {
  const step *step = &worker->program->steps.items[index];
  const view *condition = worker_evaluate(worker, step->args[0], NULL);
  if (condition->step) return compute(worker, index, home);
  if (!varies_by_row(condition) || worker->tile.rows == 1) {
    return *worker_evaluate(worker, step->args[*view_row(condition, 0) ? 1 : 2], home);
  }
  view sides[2] = {*worker_evaluate(worker, step->args[2], NULL),
                   *worker_evaluate(worker, step->args[1], NULL)};
  int adjacent = (sides[0].step == step->size) + (sides[1].step == step->size);
  int uniform = is_uniform(&sides[0]) + is_uniform(&sides[1]);
  bool in_rows = adjacent && adjacent + uniform == 2 && worker->tile.columns >= BLOCK / 4;
  return in_rows ? pick_rows(worker, index, condition, sides) : compute(worker, index, home);
}

static view run_step(worker *worker, int index, const target *home) {
  static const char truth[2] = {false, true};
  const step *step = &worker->program->steps.items[index];
  switch (step->kind) {
    case STEP_LOOP: return compute(worker, index, home);
    case STEP_SELECT: return select_value(worker, index, home);
    case STEP_CONSTANT: return (view){.data = (const char *)&step->constant};
    case STEP_SCALAR: return (view){.data = (const char *)&worker->scalars[step->constant]};
    case STEP_INSIDE: return (view){.data = &truth[tile_is_inside(worker, step->source->access)]};
    case STEP_INDEX: return tile_indices(worker, index);
    default: return tile_load(worker, index, home);
  }
}

const view *worker_evaluate(worker *worker, int step, const target *home) {
  value *value = &worker->values[step];
  if (!value->is_current) {
    value->view = run_step(worker, step, home);
    value->is_current = true;
    value->packed.rows = 0;
  }
  return &value->view;
}

void worker_start(worker *worker, void *scratch, int64_t tile_number) {
  worker->values = memset(scratch, 0, (size_t)values_bytes(worker->program));
  worker->unused_slots = (char *)scratch + values_bytes(worker->program);
  worker->free_slots = NULL;
  worker->fault = NULL;
  grid_seek(worker->grid, tile_number, &worker->tile);
}

void worker_advance(worker *worker) {
  uint32_t moved = grid_advance(worker->grid, &worker->tile);
  const program *program = worker->program;
  for (int i = 0; i < program->steps.count; i++) {
    if (program->steps.items[i].axes & moved) worker->values[i].is_current = false;
  }
}
