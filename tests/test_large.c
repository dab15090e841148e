// Work past WebGPU's limits on a grid, a binding and a buffer.
#include <string.h>

#include "support/trial.h"

enum { MIB = 1 << 20, DEFAULT_BINDING = 128 * MIB, DEFAULT_BUFFER = 256 * MIB };

static void a_grid_can_pass_65535_workgroups(void **state) {
  enum { WORKGROUP = 32, VECTOR_BYTES = 16 };
  trial t = trial_begin(0);
  wgops_shape shape = WGOPS_SHAPE(65536 * WORKGROUP * VECTOR_BYTES / 4 + 1001);
  wgops_value x = trial_input(&t, random_bytes(WGOPS_I32, shape));
  trial_output(&t, wgops_cast(t.graph, x, WGOPS_F32), NULL);

  wgops_plan *plan = NULL;
  wgops_tensor *output = NULL, *result = NULL;
  wgops_tuning tuning = {{[WGOPS_WORKGROUP_SIZE] = WORKGROUP, [WGOPS_VECTORS_PER_THREAD] = 1}};
  assert_ok(wgops_compile(test_device(ON_DEFAULT_LIMITS), t.graph, &plan));
  assert_ok(wgops_plan_run(plan, t.inputs, 1, &output, 1));
  assert_ok(wgops_plan_tune(plan, 0, &tuning));
  wgops_tensor *poison = guarded_tensor(WGOPS_F32, shape);
  assert_ok(wgops_tensor_write(output, wgops_tensor_data(poison), wgops_tensor_bytes(poison)));
  assert_ok(wgops_plan_run(plan, t.inputs, 1, &output, 1));
  assert_ok(wgops_tensor_copy(output, NULL, &result));

  wgops_verdict verdict;
  assert_ok(wgops_reference_check(t.graph, t.inputs, &result, NULL, &verdict));
  assert_int_equal(verdict.checked, shape.dims[0]);
  assert_int_equal(verdict.wrong, 0);
  wgops_tensor_release(result);
  wgops_tensor_release(poison);
  wgops_tensor_release(output);
  wgops_plan_release(plan);
  trial_end(&t);
}

static void a_map_can_read_past_one_binding(void **state) {
  trial t = trial_begin(0);
  wgops_value x =
      trial_input(&t, random_bytes(WGOPS_I64, WGOPS_SHAPE(DEFAULT_BINDING / 8 + 12345)));
  trial_finish(&t, wgops_cast(t.graph, x, WGOPS_I8), NULL, ON_BEST_CPU | ON_DEFAULT_LIMITS);
}

static void a_broadcast_can_write_past_one_binding(void **state) {
  trial t = trial_begin(0);
  wgops_value condition = trial_input(&t, random_bytes(WGOPS_BOOL, WGOPS_SHAPE(2, 1, 2903)));
  wgops_value x = trial_input(&t, random_bytes(WGOPS_F64, WGOPS_SHAPE(2999, 1)));
  wgops_value y = trial_input(&t, random_bytes(WGOPS_F64, WGOPS_SHAPE(2903)));
  trial_finish(&t, wgops_where(t.graph, condition, x, y), NULL, ON_BEST_CPU | ON_GPUS);
}

static void check_gather(wgops_dtype dtype, wgops_shape shape, int axis, int64_t count,
                         unsigned kinds) {
  trial t = trial_begin(0);
  int64_t size = shape.dims[axis];
  wgops_value table = trial_input(&t, random_bytes(dtype, shape));
  wgops_value indices =
      trial_input(&t, random_integers(WGOPS_I64, WGOPS_SHAPE(count), -size, size - 1));
  trial_finish(&t, wgops_gather(t.graph, table, indices, axis), NULL, kinds);
}

static void a_gather_can_read_past_one_binding(void **state) {
  check_gather(WGOPS_F32, WGOPS_SHAPE(300000, 127), 0, 4000, ON_BEST_CPU | ON_GPUS);
  check_gather(WGOPS_U8, WGOPS_SHAPE(3, 50000001), 1, 50000, ON_BEST_CPU | ON_DEFAULT_LIMITS);
}

static void a_gather_can_write_past_one_binding(void **state) {
  check_gather(WGOPS_I64, WGOPS_SHAPE(50, 1001), 0, 17000, ON_BEST_CPU | ON_DEFAULT_LIMITS);
}

static void a_table_past_one_buffer_is_refused_only_where_it_cannot_fit(void **state) {
  trial t = trial_begin(0);
  const int64_t rows = DEFAULT_BUFFER / 512 + 1, second_binding = DEFAULT_BINDING / 512;
  wgops_value table = trial_input(&t, random_bytes(WGOPS_F32, WGOPS_SHAPE(rows, 128)));
  wgops_value indices =
      trial_input(&t, VECTOR(WGOPS_I32, 0, -1, second_binding - 1, second_binding));
  trial_output(&t, wgops_gather(t.graph, table, indices, 0), NULL);
  trial_run(&t, ON_GPU);

  wgops_plan *plan = NULL;
  wgops_tensor *output = NULL;
  wgops_status status = wgops_compile(test_device(ON_DEFAULT_LIMITS), t.graph, &plan);
  if (status == WGOPS_OK) status = wgops_plan_run(plan, t.inputs, 2, &output, 1);
  assert_status(status, WGOPS_UNSUPPORTED);
  assert_non_null(strstr(wgops_last_error(), "268435456"));
  wgops_plan_release(plan);
  trial_end(&t);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_grid_can_pass_65535_workgroups),
      cmocka_unit_test(a_map_can_read_past_one_binding),
      cmocka_unit_test(a_broadcast_can_write_past_one_binding),
      cmocka_unit_test(a_gather_can_read_past_one_binding),
      cmocka_unit_test(a_gather_can_write_past_one_binding),
      cmocka_unit_test(a_table_past_one_buffer_is_refused_only_where_it_cannot_fit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
