#include "reference/evaluation.h"

#include <stdlib.h>

#include "core/dtype.h"
#include "core/host_memory.h"
#include "core/numbers.h"
#include "core/team.h"
#include "reference/sums.h"

enum { MOST_STEPS_PER_ELEMENT = 64, ELEMENTS_PER_THREAD = 8192 };

int threads_for(int64_t count) {
  return (int)clamp64(count / ELEMENTS_PER_THREAD, 1, host_thread_limit());
}

// ---- One element ------------------------------------------------------------------------------

static uint64_t load(const step *step, int64_t index) {
  wgops_dtype dtype = step->expr->op.dtype;
  if (step->sectors_read) {
    atomic_bool *read = &step->sectors_read[index * wgops_dtype_bits(dtype) / 8 / SECTOR_BYTES];
    if (!*read) atomic_store_explicit(read, true, memory_order_relaxed);
  }
  return wgops_element_load(dtype, step->data, index);
}

int64_t layout_apply(const layout *layout, int64_t index) {
  int64_t result = layout->offset;
  for (int axis = layout->rank - 1; axis > 0; axis--) {
    result += index % layout->extents[axis] * layout->strides[axis];
    index /= layout->extents[axis];
  }
  return layout->rank ? result + index * layout->strides[0] : result;
}

static void view(const step *step, int64_t index, bool with_range, value *out_value) {
  value position = {0};
  if (step->args[1]) step_element(step->args[1], index, with_range, &position);
  if (position.bits == NOWHERE) {
    *out_value = (value){0};
  } else {
    int64_t source = layout_apply(step->expr->layout, index);
    source += (int64_t)position.bits * step->expr->step;
    step_element(step->args[0], source, with_range, out_value);
  }
  out_value->is_unknown |= position.is_unknown;
}

static void join(const step *step, int64_t index, bool with_range, value *out_value) {
  int64_t first = step->expr->length, second = step->expr->step;
  int64_t row = index / (first + second), column = index % (first + second);
  int64_t source = column < first ? row * first + column : row * second + column - first;
  step_element(step->args[column >= first], source, with_range, out_value);
}

static void choose(const step *step, int64_t index, bool with_range, value *out_value) {
  value condition, other;
  step_element(step->args[0], index, with_range, &condition);
  step_element(step->args[condition.bits ? 1 : 2], index, with_range, out_value);
  if (!with_range || !condition.is_unknown) return;
  step_element(step->args[condition.bits ? 2 : 1], index, true, &other);
  range_join(step->expr->op.dtype, &other, out_value);
}

// Returns false for a fault.
static bool apply(const step *step, int64_t index, bool with_range, value *out_value) {
  value args[2];
  step_element(step->args[0], index, with_range, &args[0]);
  if (step->args[1]) step_element(step->args[1], index, with_range, &args[1]);
  bool is_valid = value_apply(step->expr, args, out_value);
  if (with_range) range_propagate(step->expr, args, out_value);
  return is_valid;
}

// What one node passes to the next is rounded.
static void round_result(const expr *expr, value *result) {
  if (result->is_computed && expr->is_result) {
    result->real = wgops_element_to_double(expr->op.dtype, result->bits);
  }
}

void step_element(const step *step, int64_t index, bool with_range, value *out_value) {
  if (step->stored) {
    *out_value = step->stored[index];
    return;
  }
  const operation *op = &step->expr->op;
  switch (op->prim) {
    case PRIM_CONSTANT: *out_value = (value){.bits = op->immediate}; return;
    case PRIM_INDEX:
      *out_value = (value){.bits = element_cast(WGOPS_I64, op->dtype, (uint64_t)index, 0)};
      return;
    case PRIM_LOAD: *out_value = (value){.bits = load(step, index)}; return;
    case PRIM_VIEW: view(step, index, with_range, out_value); break;
    case PRIM_JOIN: join(step, index, with_range, out_value); break;
    case PRIM_SELECT: choose(step, index, with_range, out_value); break;
    case PRIM_REDUCE: reduce_element(step, index, with_range, out_value); break;
    case PRIM_DOT: dot_element(step, index, with_range, out_value); break;
    default: apply(step, index, with_range, out_value);
  }
  round_result(step->expr, out_value);
}

uint64_t step_bits(const step *step, int64_t index) {
  value element;
  step_element(step, index, false, &element);
  return element.bits;
}

// ---- Finding and preparing the steps ----------------------------------------------------------

static void release_arguments(step *user) {
  dot_release(user);
  for (int i = 0; i < MAX_ARGS && user->args[i]; i++) {
    step *arg = user->args[i];
    if (--arg->users) continue;
    if (!arg->stored) release_arguments(arg);
    free(arg->stored);
    arg->stored = NULL;
  }
}

static wgops_status store(const evaluation *evaluation, step *step) {
  int64_t count = step->expr->count;
  void *memory = NULL;
  TRY(host_allocate(count * (int64_t)sizeof(value), &memory));
  value *elements = memory;
  if (step->expr->op.prim == PRIM_SCAN) {
    scan_elements(step, evaluation->keeps_ranges, elements);
    for (int64_t i = 0; i < count; i++) round_result(step->expr, &elements[i]);
  } else {
#pragma omp parallel for num_threads(threads_for(max64(count, step->expr->args[0]->count)))
    for (int64_t i = 0; i < count; i++) {
      step_element(step, i, evaluation->keeps_ranges, &elements[i]);
    }
  }
  step->stored = elements;
  step->cost = 1;
  step->terms = 0;
  release_arguments(step);
  return WGOPS_OK;
}

// Tries every element, since an unfused executor would, whichever of them the roots need.
static bool has_fault(const step *step) {
  bool found = false;
#pragma omp parallel for num_threads(threads_for(step->expr->count)) reduction(|| : found)
  for (int64_t i = 0; i < step->expr->count; i++) {
    value unused;
    found = found || !apply(step, i, false, &unused);
  }
  return found;
}

static int64_t sector_count(const expr *load) {
  return ceil_div(dtype_bytes(load->op.dtype, load->count), SECTOR_BYTES);
}

static wgops_status prepare_load(evaluation *evaluation, step *step) {
  const expr *load = step->expr;
  bool is_input = load->input >= 0 && evaluation->inputs;
  const wgops_tensor *tensor = is_input ? evaluation->inputs[load->input] : load->tensor;
  step->data = load->data ? load->data : wgops_tensor_data(tensor);
  if (!step->data) return fail(WGOPS_INVALID, "the reference reads only host and CPU tensors");
  if (!evaluation->is_checking) return WGOPS_OK;
  step->sectors_read = ARENA_NEW(&evaluation->arena, atomic_bool, sector_count(load));
  return step->sectors_read ? WGOPS_OK : WGOPS_OUT_OF_MEMORY;
}

static bool is_worth_storing(const evaluation *evaluation, const step *step) {
  switch (step->expr->op.prim) {
    case PRIM_REDUCE:
    case PRIM_SCAN: return true;
    case PRIM_DOT:
      return !evaluation->is_checking || step->expr->count <= MOST_CHECKED_TERMS / step->terms;
    default: return step->cost > MOST_STEPS_PER_ELEMENT;
  }
}

static wgops_status prepare(evaluation *evaluation, step *step) {
  const expr *expr = step->expr;
  step->cost = 1;
  if (expr->op.prim == PRIM_LOAD) return prepare_load(evaluation, step);
  bool takes_one = expr->op.prim == PRIM_JOIN;
  for (int i = 0; i < MAX_ARGS && expr->args[i]; i++) {
    const struct step *arg = step->args[i] = &evaluation->steps[expr->args[i]->id];
    step->cost = takes_one ? (int)max64(step->cost, 1 + arg->cost) : step->cost + arg->cost;
    step->terms = takes_one ? max64(step->terms, arg->terms) : step->terms + arg->terms;
  }
  if (expr->op.prim == PRIM_DOT) {
    TRY(dot_prepare(step, evaluation->keeps_ranges));
    step->cost = 1;
    step->terms = expr->length;
  }
  if (expr->op.fault && !evaluation->is_checking && !evaluation->fault && has_fault(step)) {
    evaluation->fault = expr->op.fault;
  }
  return is_worth_storing(evaluation, step) ? store(evaluation, step) : WGOPS_OK;
}

static void add_user(evaluation *evaluation, const expr *expr) {
  evaluation->steps[expr->id].expr = expr;
  evaluation->steps[expr->id].users++;
}

wgops_status evaluation_begin(evaluation *evaluation, const expr_graph *graph) {
  evaluation->steps = ARENA_NEW(&evaluation->arena, step, graph->exprs.count);
  if (!evaluation->steps) return WGOPS_OUT_OF_MEMORY;
  evaluation->count = graph->exprs.count;
  for (int i = 0; i < graph->output_count; i++) add_user(evaluation, graph->outputs[i]);
  for (int id = evaluation->count - 1; id >= 0; id--) {
    const expr *user = evaluation->steps[id].expr;
    for (int i = 0; user && i < MAX_ARGS && user->args[i]; i++) add_user(evaluation, user->args[i]);
  }
  for (int id = 0; id < evaluation->count; id++) {
    if (evaluation->steps[id].expr) TRY(prepare(evaluation, &evaluation->steps[id]));
  }
  return WGOPS_OK;
}

wgops_status evaluation_end(evaluation *evaluation, wgops_status status) {
  for (int i = 0; i < evaluation->count; i++) {
    free(evaluation->steps[i].stored);
    dot_release(&evaluation->steps[i]);
  }
  arena_free(&evaluation->arena);
  TRY(status);
  return evaluation->fault ? fail(WGOPS_BAD_VALUE, "%s", evaluation->fault) : WGOPS_OK;
}

int64_t evaluation_bytes_read(const evaluation *evaluation) {
  int64_t sectors = 0;
  for (int i = 0; i < evaluation->count; i++) {
    const step *step = &evaluation->steps[i];
    int64_t count = step->sectors_read ? sector_count(step->expr) : 0;
    for (int64_t j = 0; j < count; j++) sectors += step->sectors_read[j];
  }
  return sectors * SECTOR_BYTES;
}

double evaluation_product_operations(const evaluation *evaluation) {
  double operations = 0;
  for (int i = 0; i < evaluation->count; i++) {
    const expr *expr = evaluation->steps[i].expr;
    if (expr && expr->op.prim == PRIM_DOT)
      operations += 2 * (double)expr->count * (double)expr->length;
  }
  return operations;
}
