// Building and lowering graphs, with the reference standing in for a device.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>
#undef fail  // The library has its own.

#include "ops/lower.h"
#include "reference/reference.h"
#include "wgops_lab.h"

#define INT_ATTR(key, value) \
  { .name = (key), .type = WGOPS_ATTR_INT, .i = (value) }
#define OP(op_name, ...)                             \
  (&(wgops_op){.name = (op_name),                    \
               .attrs = (wgops_attr[]){__VA_ARGS__}, \
               .label = "n",                         \
               .attr_count = sizeof((wgops_attr[]){__VA_ARGS__}) / sizeof(wgops_attr)})

static wgops_tensor *tensor(wgops_dtype dtype, wgops_shape shape, const void *data) {
  wgops_tensor *made = NULL;
  assert_int_equal(wgops_tensor_create(NULL, dtype, shape, data, &made), WGOPS_OK);
  return made;
}

static wgops_value constant(wgops_graph *graph, wgops_dtype dtype, wgops_shape shape,
                            const void *data) {
  wgops_tensor *made = tensor(dtype, shape, data);
  wgops_value value = wgops_constant(graph, made);
  wgops_tensor_release(made);
  return value;
}

static wgops_value floats(wgops_graph *graph, wgops_shape shape) {
  return wgops_input(graph, "x", WGOPS_F32, shape);
}

// Takes over the graph. Constants' tensors are gone afterwards, but the expressions remain.
static wgops_status lower(wgops_graph *graph, wgops_value y, wgops_tensor *const *inputs,
                          expr_graph *out_exprs) {
  *out_exprs = (expr_graph){0};
  wgops_output(graph, "y", y);
  wgops_status status = graph_freeze(graph);
  if (status == WGOPS_OK) {
    status = graph_lower(graph, inputs, reference_evaluate, false, out_exprs);
    wgops_graph_release(graph);
  }
  wgops_graph_release(graph);
  return status;
}

static expr output_of(const expr_graph *exprs) {
  return exprs->outputs ? *exprs->outputs[0] : (expr){0};
}

static void expect_refusal(wgops_graph *graph, wgops_value y, wgops_status status,
                           const char *message) {
  expr_graph exprs;
  assert_int_equal(lower(graph, y, NULL, &exprs), status);
  if (!strstr(wgops_last_error(), message)) assert_string_equal(wgops_last_error(), message);
  arena_free(&exprs.arena);
}

static void mistakes_are_named(void **state) {
  (void)state;
  wgops_graph *g = wgops_graph_create();
  wgops_value y = wgops_unary(g, "Atna", floats(g, WGOPS_SHAPE(2)));
  expect_refusal(g, wgops_unary(g, "Nothing", y), WGOPS_UNSUPPORTED, "'Atna' is not supported");

  g = wgops_graph_create();
  y = floats(g, WGOPS_SHAPE(2));
  y = wgops_apply(g, OP("Flatten", INT_ATTR("axes", 0)), &y, 1, NULL, 1);
  expect_refusal(g, y, WGOPS_INVALID,
                 "Flatten 'n': unknown attribute 'axes'; the nearest name is 'axis'");

  g = wgops_graph_create();
  y = wgops_unary(g, "Add", floats(g, WGOPS_SHAPE(2)));
  expect_refusal(g, y, WGOPS_INVALID, "Add: input 'b' is missing");

  g = wgops_graph_create();
  y = floats(g, WGOPS_SHAPE(2, 3));
  y = wgops_binary(g, "Add", y, floats(g, WGOPS_SHAPE(4)));
  expect_refusal(g, y, WGOPS_INVALID, "Add: shapes [2, 3] and [4] do not broadcast");

  g = wgops_graph_create();
  y = floats(g, WGOPS_SHAPE(2));
  expect_refusal(g, wgops_gather(g, y, y, 0), WGOPS_INVALID,
                 "input 'indices' is float32, but must be int32 or int64");

  g = wgops_graph_create();
  y = wgops_input(g, "x", WGOPS_U8, WGOPS_SHAPE(2));
  y = wgops_apply(g, OP("Clip", INT_ATTR("min", -1)), &y, 1, NULL, 1);
  expect_refusal(g, y, WGOPS_INVALID, "attribute 'min' does not fit uint8");

  g = wgops_graph_create();
  expect_refusal(g, wgops_cast(g, floats(g, WGOPS_SHAPE(2)), 8), WGOPS_UNSUPPORTED, "string");
  expect_refusal(NULL, floats(NULL, WGOPS_SHAPE(2)), WGOPS_OUT_OF_MEMORY, "NULL");
}

static void limits_are_named(void **state) {
  (void)state;
  wgops_graph *g = wgops_graph_create();
  wgops_value ids = wgops_input(g, "ids", WGOPS_I64, WGOPS_SHAPE(2));
  wgops_value y = wgops_gather(g, floats(g, WGOPS_SHAPE(UINT32_MAX)), ids, 0);
  expect_refusal(g, y, WGOPS_UNSUPPORTED, "past the limit of 2^32 - 2");

  g = wgops_graph_create();
  wgops_shape rank_9 = WGOPS_SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1);
  ids = wgops_input(g, "ids", WGOPS_I64, rank_9);
  expect_refusal(g, wgops_gather(g, floats(g, rank_9), ids, 0), WGOPS_UNSUPPORTED, "rank 17");

  g = wgops_graph_create();
  ids = wgops_input(g, "ids", WGOPS_I64, WGOPS_SHAPE(5000));
  y = wgops_gather(g, ids, constant(g, WGOPS_I64, WGOPS_SHAPE(1), &(int64_t){0}), 0);
  y = wgops_binary(g, "Reshape", floats(g, WGOPS_SHAPE(2)), y);
  expect_refusal(g, y, WGOPS_UNSUPPORTED, "5000 elements, past the limit of 4096");
}

static void shape_arithmetic_folds(void **state) {
  (void)state;
  wgops_graph *g = wgops_graph_create();
  wgops_value shape = wgops_unary(g, "Shape", floats(g, WGOPS_SHAPE(6, 7)));
  shape = wgops_gather(g, shape, constant(g, WGOPS_I64, WGOPS_SHAPE(2), (int64_t[]){-1, 0}), 0);
  expr_graph exprs;
  assert_int_equal(lower(g, wgops_binary(g, "Mul", shape, shape), NULL, &exprs), WGOPS_OK);
  assert_int_equal(output_of(&exprs).op.prim, PRIM_LOAD);
  assert_memory_equal(output_of(&exprs).data, ((int64_t[]){49, 36}), 2 * sizeof(int64_t));
  arena_free(&exprs.arena);
}

// Each graph has a value with the same id as the stranger's.
static void a_value_of_another_graph_is_refused(void **state) {
  (void)state;
  wgops_graph *home = wgops_graph_create(), *g = wgops_graph_create();
  wgops_value stranger = floats(home, WGOPS_SHAPE(2));
  wgops_graph_release(home);
  wgops_value sum = wgops_binary(g, "Add", floats(g, WGOPS_SHAPE(2)), stranger);
  expect_refusal(g, sum, WGOPS_INVALID, "input 'b' is not a value of this graph");

  g = wgops_graph_create();
  assert_int_equal(floats(g, WGOPS_SHAPE(2)).id, stranger.id);
  expect_refusal(g, stranger, WGOPS_INVALID, "is not a value of this graph");
}

static void a_bad_constant_is_left_for_the_kernel(void **state) {
  (void)state;
  wgops_graph *g = wgops_graph_create();
  wgops_value zero = constant(g, WGOPS_I32, WGOPS_SHAPE(1), &(int32_t){0});
  expr_graph exprs;
  assert_int_equal(lower(g, wgops_binary(g, "Div", zero, zero), NULL, &exprs), WGOPS_OK);
  assert_non_null(output_of(&exprs).op.fault);
  arena_free(&exprs.arena);
}

// The chain is far deeper than a stack could follow.
static void inputs_are_read_on_demand(void **state) {
  (void)state;
  wgops_tensor *inputs[] = {tensor(WGOPS_F32, WGOPS_SHAPE(6), NULL),
                            tensor(WGOPS_I64, WGOPS_SHAPE(2), (int64_t[]){3, 2})};
  for (int has_inputs = 0; has_inputs <= 1; has_inputs++) {
    wgops_graph *g = wgops_graph_create();
    wgops_value x = floats(g, WGOPS_SHAPE(6));
    wgops_value shape = wgops_input(g, "shape", WGOPS_I64, WGOPS_SHAPE(2));
    for (int i = 0; i < 100000; i++) shape = wgops_unary(g, "Neg", shape);
    expr_graph exprs;
    wgops_value y = wgops_binary(g, "Reshape", x, shape);
    assert_int_equal(lower(g, y, has_inputs ? inputs : NULL, &exprs), WGOPS_OK);
    assert_int_equal(exprs.outputs != NULL, has_inputs);
    if (exprs.outputs) {
      assert_string_equal(wgops_shape_format(&exprs.outputs[0]->shape).text, "[3, 2]");
      assert_null(exprs.read_inputs[0]);
      assert_memory_equal(exprs.read_inputs[1], wgops_tensor_data(inputs[1]), 2 * sizeof(int64_t));
    }
    arena_free(&exprs.arena);
  }
  wgops_tensor_release(inputs[0]);
  wgops_tensor_release(inputs[1]);
}

static void an_embeddings_offset_stays_a_run_time_value(void **state) {
  (void)state;
  assert_int_equal(op_runtime_input("ai.onnx.Embedding", "index_offset"), 2);
  assert_int_equal(op_runtime_input("Embedding", "count"), -1);
  wgops_graph *g = wgops_graph_create();
  wgops_value inputs[] = {constant(g, WGOPS_F32, WGOPS_SHAPE(2, 3), (float[]){1, 2, 3, 4, 5, 6}),
                          constant(g, WGOPS_I32, WGOPS_SHAPE(4), (int32_t[]){0, 2, -1, 1}),
                          wgops_input(g, "offset", WGOPS_I64, WGOPS_SHAPE(1))};
  const wgops_op *op = OP("Embedding", INT_ATTR("count", 2), INT_ATTR("transpose", 1));
  wgops_output(g, "rows", wgops_apply(g, op, inputs, 3, NULL, 1));

  for (int64_t at = 1; at <= 3; at += 2) {
    wgops_tensor *offset = tensor(WGOPS_I64, WGOPS_SHAPE(1), &at);
    wgops_tensor *rows = NULL;
    assert_int_equal(wgops_reference_run(g, &offset, &rows), at == 1 ? WGOPS_OK : WGOPS_BAD_VALUE);
    if (at == 1) assert_memory_equal(wgops_tensor_data(rows), ((float[]){3, 6, 0, 0}), 16);
    wgops_tensor_release(offset);
    wgops_tensor_release(rows);
  }
  expr_graph exprs;
  assert_int_equal(graph_lower(g, NULL, reference_evaluate, false, &exprs), WGOPS_OK);
  assert_non_null(exprs.outputs);
  arena_free(&exprs.arena);
  wgops_graph_release(g);
}

static void expect_bad_index(const char *op, wgops_shape data, wgops_shape indices,
                             const float *expected) {
  wgops_graph *g = wgops_graph_create();
  wgops_value x = constant(g, WGOPS_F32, data, (float[]){1, 2, 3, 4});
  wgops_value at = constant(g, WGOPS_I64, indices, (int64_t[]){0, 2, -1, -1});
  wgops_output(g, "y", wgops_binary(g, op, x, at));
  wgops_tensor *y = NULL;
  assert_int_equal(wgops_reference_run(g, (wgops_tensor *[]){NULL}, &y), WGOPS_BAD_VALUE);
  assert_non_null(strstr(wgops_last_error(), op));
  assert_memory_equal(wgops_tensor_data(y), expected, 2 * sizeof(float));
  wgops_tensor_release(y);
  wgops_graph_release(g);
}

static void bad_indices_give_zero_and_an_error(void **state) {
  (void)state;
  expect_bad_index("Gather", WGOPS_SHAPE(0), WGOPS_SHAPE(2), (float[]){0, 0});
  expect_bad_index("GatherElements", WGOPS_SHAPE(2), WGOPS_SHAPE(2), (float[]){1, 0});
  // Flattened, [0, 2] would be in range.
  expect_bad_index("GatherND", WGOPS_SHAPE(2, 2), WGOPS_SHAPE(2, 2), (float[]){0, 4});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(mistakes_are_named),
      cmocka_unit_test(a_value_of_another_graph_is_refused),
      cmocka_unit_test(limits_are_named),
      cmocka_unit_test(shape_arithmetic_folds),
      cmocka_unit_test(a_bad_constant_is_left_for_the_kernel),
      cmocka_unit_test(inputs_are_read_on_demand),
      cmocka_unit_test(an_embeddings_offset_stays_a_run_time_value),
      cmocka_unit_test(bad_indices_give_zero_and_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
