#include "cpu/compute.h"

#include <string.h>

#include "core/numbers.h"

// What stands for the operands past a step's last, so that a loop can read them all.
static const uint64_t unused_block[BLOCK];
static const view unused = {.data = (const char *)unused_block};

// Less than a block goes through a whole one, so as to touch nothing past the tensors' ends.
__attribute__((noinline)) static bool run_short(const worker *worker, const step *step,
                                                const target *out, operands *in) {
  _Alignas(CACHE_LINE) char blocks[MAX_OPERANDS + 1][BLOCK * sizeof(uint64_t)];
  const simd *simd = worker->program->simd;
  for (int k = 0; k < step->arg_count; k++) {
    view *arg = &in->views[k];
    if (!arg->step) continue;
    target padded = {blocks[k], 0, 1, simd->arithmetic->block, (int)arg->step};
    simd->moves->copy(&padded, &(view){.data = view_row(arg, 0)});
    memcpy(blocks[k], view_row(arg, 0), (size_t)(out->columns * arg->step));
    *arg = target_view(&padded);
  }
  in->scattered = NULL;
  bool faulted = step->loop(&(target){blocks[MAX_OPERANDS], 0, 1, out->columns, out->size}, in);
  memcpy(out->data, blocks[MAX_OPERANDS], (size_t)(out->columns * out->size));
  return faulted;
}

// Streaming between blocks overlaps it with the reads and the arithmetic.
static bool run_streaming(worker *worker, const step *step, const target *out, operands *in) {
  char *to = worker->stream->data;
  worker->stream = NULL;
  int64_t head = (int64_t)(-(uintptr_t)to % CACHE_LINE);
  backlog backlog = {to + head, out->data + head};
  in->backlog = &backlog;
  bool faulted = step->loop(out, in);
  memcpy(to, out->data, (size_t)head);
  int64_t rest = out->data + out->rows * out->columns * out->size - backlog.from;
  memcpy(backlog.to, backlog.from, (size_t)rest);
  return faulted;
}

static bool can_stream(const worker *worker, int index, const target *out) {
  const target *to = worker->stream;
  return to && index == worker->streamed_step && to->rows == out->rows &&
         to->columns == out->columns && (to->rows == 1 || to->pitch == out->pitch) &&
         out->rows * out->columns >= BLOCK;
}

static bool is_flat(const view *view, const target *shape, int size) {
  return !view->rows && (shape->columns == 1 || view->step == size) &&
         (shape->rows == 1 || view->pitch == shape->columns * size);
}

// Whether the ragged ends of rows cost less than a pass that would copy them together.
static bool suits_rows(const worker *worker, const step *step, int64_t columns) {
  enum { COST_OF_A_ROW = 160 };
  int64_t spare = -columns & (worker->program->simd->arithmetic->block - 1);
  return rows_are_long(worker, columns) &&
         COST_OF_A_ROW + spare * (step->cost + 1) <= columns * COST_OF_A_PASS;
}

// Results that are folded and not kept must never be asked for again, so they must change with
// every tile.
static bool can_fold(const worker *worker, int index) {
  const step *step = &worker->program->steps.items[index];
  return worker->totals && index == worker->folded_step && step->folds &&
         step->axes == (1U << worker->grid->rank) - 1 &&
         rows_are_long(worker, worker->tile.columns);
}

// Lays an argument out for a loop over the whole of `out`, or over each of its rows.
static inline view laid_out(worker *worker, int arg, const target *out, bool row_by_row) {
  const view *given = &worker->values[arg].view;
  int size = worker->program->steps.items[arg].size;
  if (row_by_row ? given->step == size : is_flat(given, out, size))
    return (view){given->data, given->pitch, size, given->rows};
  bool repeats = row_by_row ? !given->step : is_uniform(given);
  int64_t rows = varies_by_row(given) || (!row_by_row && !repeats) ? out->rows : 1;
  int64_t columns = repeats ? worker->program->simd->arithmetic->block : out->columns;
  const view *packed = worker_pack(worker, arg, rows, columns);
  return (view){packed->data, packed->pitch, repeats ? 0 : size, NULL};
}

void compute_loop(worker *worker, int index, const target *home) {
  const step *steps = worker->program->steps.items, *step = &steps[index];
  const bool folds = can_fold(worker, index);
  bool by_row = folds, by_column = folds, flat = true;
  for (int k = 0; k < step->arg_count; k++) {
    const view *arg = worker_evaluate(worker, step->args[k], NULL);
    by_row |= varies_by_row(arg);
    by_column |= arg->step != 0;
  }
  target out = worker_place(worker, index, by_row, by_column, home);
  bool has_gaps = out.rows > 1 && out.pitch != out.columns * out.size;
  for (int k = 0; k < step->arg_count; k++) {
    const view *arg = &worker->values[step->args[k]].view;
    flat &= is_uniform(arg) || is_flat(arg, &out, steps[step->args[k]].size);
  }
  bool row_by_row = has_gaps || folds || (!flat && suits_rows(worker, step, out.columns));
  operands in;
  in.constant = step->constant;
  in.table = step->table;
  in.scattered = NULL;
  in.ahead = &worker->ahead;
  in.ahead_bytes = step->ahead_bytes;
  in.backlog = NULL;
  in.totals = folds ? worker->totals : NULL;
  in.keeps = step->uses > 1;
  if (folds) worker->totals = NULL;
  for (int k = 0; k < step->arg_count; k++) {
    in.views[k] = laid_out(worker, step->args[k], &out, row_by_row);
    if (in.views[k].rows) in.scattered = &in.views[k];
  }
  for (int k = step->arg_count; k < MAX_OPERANDS; k++) in.views[k] = unused;
  bool streams = can_stream(worker, index, &out);
  if (!row_by_row) out = (target){out.data, 0, 1, out.rows * out.columns, out.size};
  bool faulted = streams                              ? run_streaming(worker, step, &out, &in)
                 : rows_are_long(worker, out.columns) ? step->loop(&out, &in)
                                                      : run_short(worker, step, &out, &in);
  if (faulted && !worker->fault) worker->fault = step->fault;
  worker_release_args(worker, step);
}

// Lists the rows that the condition picks. Each side has adjacent elements, or one is uniform.
static void pick_rows(worker *worker, int index, const view *condition, view sides[2]) {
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
  worker->values[index].view = (view){.step = size, .rows = rows};
}

// A condition that holds for whole rows passes them on without reading them.
void compute_select(worker *worker, int index, const target *home) {
  const step *step = &worker->program->steps.items[index];
  const view *condition = worker_evaluate(worker, step->args[0], NULL);
  if (!condition->step && (!varies_by_row(condition) || worker->tile.rows == 1)) {
    int taken = step->args[*view_row(condition, 0) ? 1 : 2];
    worker->values[index].view = *worker_evaluate(worker, taken, home);
    return;
  }
  if (!condition->step && worker->tile.columns >= BLOCK / 4) {
    view sides[2] = {*worker_evaluate(worker, step->args[2], NULL),
                     *worker_evaluate(worker, step->args[1], NULL)};
    int adjacent = (sides[0].step == step->size) + (sides[1].step == step->size);
    if (adjacent && adjacent + is_uniform(&sides[0]) + is_uniform(&sides[1]) == 2) {
      pick_rows(worker, index, condition, sides);
      return;
    }
  }
  compute_loop(worker, index, home);
}
