// Sums on the CPU have the same bits however many threads share them.
#include "support/trial.h"

enum { ROUNDS = 40, MOST_ELEMENTS = 200000 };

static wgops_tensor *run_with(const trial *t, int threads) {
  wgops_device *device = NULL;
  wgops_plan *plan = NULL;
  wgops_tensor *output = NULL;
  wgops_device_options options = {.name = "cpu", .threads = threads, .untuned = true};
  assert_ok(wgops_device_open(&options, &device));
  assert_ok(wgops_compile(device, t->graph, &plan));
  assert_ok(wgops_plan_run(plan, t->inputs, t->input_count, &output, 1));
  wgops_plan_release(plan);
  wgops_device_release(device);
  return output;
}

static void finish_on_any_threads(trial *t, wgops_value result) {
  trial_output(t, result, NULL);
  wgops_tensor *alone = run_with(t, 1), *shared = run_with(t, 0);
  assert_memory_equal(wgops_tensor_data(alone), wgops_tensor_data(shared),
                      wgops_tensor_bytes(alone));
  wgops_tensor_release(alone);
  wgops_tensor_release(shared);
  trial_end(t);
}

static void rows_do_not_depend_on_threads(void **state) {
  for (int round = 0; round < ROUNDS; round++) {
    trial t = trial_begin(round);
    wgops_value x = trial_input(&t, random_ordinary(WGOPS_F32, random_shape(3, MOST_ELEMENTS)));
    int64_t axis = random_int(0, 2);
    const wgops_op *ops[] = {OP("ReduceSum", INT_ATTR("axes", axis)),
                             OP("Softmax", INT_ATTR("axis", axis)),
                             OP("CumSum", INT_ATTR("axis", axis))};
    finish_on_any_threads(&t, APPLY(&t, ops[round % 3], x));
  }
}

static void products_do_not_depend_on_threads(void **state) {
  for (int round = 0; round < ROUNDS; round++) {
    trial t = trial_begin(round);
    int64_t rows = random_int(1, round % 2 ? 16 : 200), depth = random_int(1, 600);
    int64_t columns = random_int(1, 500), flips = random_int(0, 1);
    wgops_shape weights = flips ? WGOPS_SHAPE(columns, depth) : WGOPS_SHAPE(depth, columns);
    wgops_value a = trial_input(&t, random_ordinary(WGOPS_F32, WGOPS_SHAPE(rows, depth)));
    wgops_value b = trial_input(&t, random_ordinary(WGOPS_F32, weights));
    finish_on_any_threads(&t, APPLY(&t, OP("Gemm", INT_ATTR("transB", flips)), a, b));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(rows_do_not_depend_on_threads),
      cmocka_unit_test(products_do_not_depend_on_threads),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
