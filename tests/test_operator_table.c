// Gives every row of the table seeded, mostly senseless arguments. Each use must be refused with a
// message that names the operator, or lower to expressions that stay within their tensors.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#undef fail  // The library has its own.

#include "core/numbers.h"
#include "core/shape.h"
#include "ops/lower.h"
#include "ops/table.h"
#include "reference/reference.h"

enum { TRIES = 3000, MOST = 8 };

static int pick(int count) { return (int)(lrand48() % count); }

static int64_t any_number(void) {
  static const int64_t extremes[] = {INT64_MIN, INT64_MAX, INT32_MAX, 1LL << 40, -(1LL << 52), 17};
  return pick(8) ? pick(3) - (pick(4) ? 0 : 2) : extremes[pick(COUNT_OF(extremes))];
}

static wgops_dtype any_dtype(int allowed) {
  for (;;) {
    wgops_dtype dtype = (wgops_dtype)pick(WGOPS_DTYPE_END);
    if (wgops_dtype_bits(dtype) && allowed >> dtype & 1) return dtype;
  }
}

static wgops_value any_input(wgops_graph *graph, wgops_dtype dtype, bool is_constant) {
  wgops_shape shape = {.rank = is_constant ? pick(2) : pick(5)};
  for (int axis = 0; axis < shape.rank; axis++) shape.dims[axis] = pick(9) ? 1 + pick(4) : 0;
  if (!is_constant && !pick(8)) shape.dims[0] *= 1LL << 42;
  if (!is_constant) return wgops_input(graph, "x", dtype, shape);
  wgops_tensor *tensor = NULL;
  assert_int_equal(wgops_tensor_create(NULL, dtype, shape, NULL, &tensor), WGOPS_OK);
  for (int64_t i = 0; i < wgops_tensor_count(tensor); i++) {
    uint64_t bits = wgops_element_cast(WGOPS_I64, dtype, (uint64_t)any_number());
    wgops_element_store(dtype, wgops_tensor_data(tensor), i, bits);
  }
  wgops_value value = wgops_constant(graph, tensor);
  wgops_tensor_release(tensor);
  return value;
}

static wgops_value any_use(wgops_graph *graph, const op_row *row) {
  static const char *const words[] = {"LEFT", "tanh", "CRD", "edge", "reflect", "wrap"};
  wgops_parameter names[MOST];
  wgops_attr attrs[MOST];
  wgops_op op = {.name = row->name, .attrs = attrs};
  for (const char *list = op_row_info(row).attrs;
       wgops_parameter_next(&list, &names[op.attr_count]);) {
    const wgops_parameter *entry = &names[op.attr_count];
    wgops_attr attr = {entry->name, WGOPS_ATTR_INT, .i = any_number()};
    if (!pick(4))
      attr = (wgops_attr){entry->name, WGOPS_ATTR_TEXT, .text = words[pick(COUNT_OF(words))]};
    if (!entry->optional || pick(2)) attrs[op.attr_count++] = attr;
  }
  wgops_value inputs[MOST];
  int count = 0;
  wgops_dtype dtype = WGOPS_F32;
  wgops_parameter entry;
  for (const char *list = row->inputs; wgops_parameter_next(&list, &entry); count++) {
    if (row->dtypes[count]) dtype = any_dtype(row->dtypes[count]);
    inputs[count] = entry.optional && pick(2) ? (wgops_value){0}
                                              : any_input(graph, dtype, pick(4) < (count ? 3 : 1));
    if (entry.repeats) inputs[++count] = any_input(graph, dtype, false);
  }
  return wgops_apply(graph, &op, inputs, count, NULL, 1);
}

// From each place that the layout gives, `x` reads up to `ahead` elements further on.
static void check_reach(const expr *x, const expr *source, const layout *layout, int64_t ahead) {
  int64_t count = 1;
  int64_t low = layout->offset;
  int64_t high = low + ahead;
  for (int axis = 0; axis < layout->rank; axis++) {
    int64_t span = (layout->extents[axis] - 1) * layout->strides[axis];
    count *= layout->extents[axis];
    low += min64(span, 0);
    high += max64(span, 0);
  }
  assert_int_equal(count, x->count);
  assert_true(low >= 0 && high < source->count);
}

static void check_view(const expr *view) {
  const expr *position = view->args[1];
  if (position && position->op.prim == PRIM_VIEW) position = position->args[0];
  if (position && !position->op.immediate) return;  // It reads nothing.
  int64_t ahead = position ? ((int64_t)position->op.immediate - 1) * view->step : 0;
  check_reach(view, view->args[0], view->layout, ahead);
}

static void check_expr(const expr *x) {
  assert_int_equal(x->count, shape_count(&x->shape));
  if (x->op.prim == PRIM_VIEW) {
    check_view(x);
  } else if (x->op.prim == PRIM_JOIN) {
    assert_int_equal(x->count, x->args[0]->count + x->args[1]->count);
  } else if (x->op.prim == PRIM_REDUCE || x->op.prim == PRIM_DOT) {
    assert_true(x->length >= 2);
    check_reach(x, x->args[0], x->layout, (x->length - 1) * x->step);
    if (x->args[1]) check_reach(x, x->args[1], x->second_layout, (x->length - 1) * x->second_step);
  } else {
    for (int i = 0; i < MAX_ARGS && x->args[i]; i++) assert_int_equal(x->args[i]->count, x->count);
  }
}

// Returns whether it lowered.
static bool try_row(const op_row *row) {
  wgops_graph *graph = wgops_graph_create();
  wgops_output(graph, "y", any_use(graph, row));
  assert_int_equal(graph_freeze(graph), WGOPS_OK);
  expr_graph exprs;
  wgops_status status = graph_lower(graph, NULL, reference_evaluate, false, &exprs);
  if (status != WGOPS_OK) assert_memory_equal(wgops_last_error(), row->name, strlen(row->name));
  bool lowered = status == WGOPS_OK && exprs.outputs;
  for (int i = 0; lowered && i < exprs.exprs.count; i++) check_expr(exprs.exprs.items[i]);
  arena_free(&exprs.arena);
  wgops_graph_release(graph);
  wgops_graph_release(graph);
  return lowered;
}

static void every_row_lowers_soundly_or_refuses(void **state) {
  (void)state;
  wgops_op_info info;
  for (int index = 0; wgops_op_at(index, &info); index++) {
    const op_row *row = NULL;
    assert_int_equal(op_row_find(info.name, &row), WGOPS_OK);
    srand48(index);
    int lowered = 0;
    for (int i = 0; i < TRIES; i++) lowered += try_row(row);
    if (!lowered) assert_string_equal(row->name, "an operator that lowers at least once");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_row_lowers_soundly_or_refuses)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
