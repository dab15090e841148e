#include "cpu/compute.h"

#include <string.h>

#include "core/numbers.h"

// A step's loop with its arguments. Those past the last repeat the first, so all can be read.
typedef struct call {
  const step *step;
  int sizes[MAX_OPERANDS];
  const view *args[MAX_OPERANDS];
  operands in;
} call;

// Less than a block goes through a whole one, so as to touch nothing past the tensors' ends.
__attribute__((noinline)) static bool run_short(call *call, char *out, int64_t count) {
  _Alignas(CACHE_LINE) uint64_t blocks[MAX_OPERANDS + 1][BLOCK];
  const step *step = call->step;
  for (int k = 0; k < MAX_OPERANDS; k++) {
    if (k < step->arg_count) {
      memset(blocks[k], 0, BLOCK * (size_t)call->sizes[k]);
      memcpy(blocks[k], call->in.data[k], (size_t)(count * call->sizes[k]));
    }
    call->in.data[k] = blocks[k < step->arg_count ? k : 0];
  }
  bool faulted = step->loop(blocks[MAX_OPERANDS], &call->in, count);
  memcpy(out, blocks[MAX_OPERANDS], (size_t)(count * step->size));
  return faulted;
}

// Has the loop prefetch its share of the next tile. Returns for how many of `count` elements.
static inline int64_t take_lookahead(worker *worker, call *call, int64_t count) {
  int64_t lines = call->in.ahead_lines = worker->lookahead_count ? call->step->ahead_lines : 0;
  if (!lines) return count;
  lookahead *next = &worker->lookaheads[worker->lookahead_count - 1];
  call->in.ahead = next->data;
  int64_t blocks = count / BLOCK;
  if (next->lines <= lines * blocks) {
    worker->lookahead_count--;
    return max64(ceil_div(next->lines, lines), 1) * BLOCK;
  }
  next->data += lines * blocks * CACHE_LINE;
  next->lines -= lines * blocks;
  return count;
}

static inline void aim_operands(call *call, int64_t row, int64_t column) {
  for (int k = 0; k < MAX_OPERANDS; k++) {
    call->in.data[k] = view_row(call->args[k], row) + (column * call->sizes[k] & call->in.walks[k]);
  }
}

// A ragged end is done as a whole block that overlaps the one before.
static inline bool run_row(worker *worker, call *call, int64_t row, char *out, int64_t count) {
  const step *step = call->step;
  aim_operands(call, row, 0);
  if (count < BLOCK) return run_short(call, out, count);
  bool faulted = false;
  for (int64_t done = 0;;) {
    int64_t part = take_lookahead(worker, call, (count - done) & -BLOCK);
    faulted |= step->loop(out + done * step->size, &call->in, part);
    if (call->in.streamed) call->in.streamed += part * step->size;
    if (done + part == count) return faulted;
    done = min64(done + part, count - BLOCK);
    aim_operands(call, row, done);
  }
}

// Streaming between blocks overlaps it with the reads and the arithmetic. It takes whole lines.
static char *take_stream(worker *worker, int index, const target *out, bool row_by_row) {
  const target *to = worker->stream;
  if (!to || index != worker->streamed_step) return NULL;
  bool is_alike = to->rows == out->rows && to->columns == out->columns &&
                  (to->rows == 1 || to->pitch == out->pitch);
  int64_t run = row_by_row ? out->columns : out->rows * out->columns;
  if (!is_alike || run % BLOCK || (uintptr_t)to->data % CACHE_LINE) return NULL;
  worker->stream = NULL;
  return to->data;
}

static bool run_rows(worker *worker, call *call, const target *out) {
  bool faulted = false;
  for (int64_t row = 0; row < out->rows; row++) {
    view_prefetch(call->args[0], row, out->rows);
    faulted |= run_row(worker, call, row, out->data + row * out->pitch, out->columns);
  }
  return faulted;
}

static bool is_flat(const view *view, const target *shape, int size) {
  return !view->rows && (shape->columns == 1 || view->step == size) &&
         (shape->rows == 1 || view->pitch == shape->columns * size);
}

// Whether to repeat each row's value all along it, which saves a call and a ragged end for each.
static bool is_worth_spreading(const view *view, const target *shape) {
  enum { LONG_ROW = 4 * BLOCK };
  return !view->step && shape->columns < LONG_ROW;
}

// Lays an argument out for a loop over the whole of `out`, or over each of its rows.
static void lay_out(worker *worker, call *call, int k, const target *out, bool row_by_row) {
  const view *arg = call->args[k];
  call->in.walks[k] = -1;
  if (row_by_row ? arg->step == call->sizes[k] : is_flat(arg, out, call->sizes[k])) return;
  bool repeats = row_by_row ? !arg->step : is_uniform(arg);
  int64_t rows = varies_by_row(arg) || (!row_by_row && !repeats) ? out->rows : 1;
  call->args[k] = worker_pack(worker, call->step->args[k], rows, repeats ? BLOCK : out->columns);
  if (repeats) call->in.walks[k] = 0;
}

void compute_loop(worker *worker, int index, const target *home) {
  const step *steps = worker->program->steps.items, *step = &steps[index];
  call call;
  call.step = step;
  call.in.constant = step->constant;
  call.in.table = call.in.ahead = step->table;
  call.in.ahead_lines = 0;
  bool by_row = false, by_column = false;
  int count = 0;
  do {
    call.args[count] = worker_evaluate(worker, step->args[count], NULL);
    call.sizes[count] = steps[step->args[count]].size;
    by_row |= varies_by_row(call.args[count]);
    by_column |= call.args[count]->step != 0;
  } while (++count < step->arg_count);
  target out = worker_place(worker, index, by_row, by_column, home);
  bool flat = out.rows == 1 || out.pitch == out.columns * out.size;
  for (int k = 0; k < count; k++) {
    flat &= is_uniform(call.args[k]) || is_flat(call.args[k], &out, call.sizes[k]) ||
            is_worth_spreading(call.args[k], &out);
  }
  bool row_by_row = !flat && rows_are_long(out.columns);
  for (int k = 0; k < count; k++) lay_out(worker, &call, k, &out, row_by_row);
  for (int k = count; k < MAX_OPERANDS; k++) {
    call.args[k] = call.args[0];
    call.sizes[k] = call.sizes[0];
    call.in.walks[k] = call.in.walks[0];
  }
  call.in.streamed = take_stream(worker, index, &out, row_by_row);
  bool faulted = row_by_row ? run_rows(worker, &call, &out)
                            : run_row(worker, &call, 0, out.data, out.rows * out.columns);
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
