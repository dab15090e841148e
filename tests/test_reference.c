// The checker must fail what is wrong as surely as it passes what is right.
#include <math.h>

#include "support/trial.h"

// Ends the trial and takes over `actual`.
static wgops_verdict judge(trial *trial, wgops_value value, wgops_tensor *actual,
                           const wgops_tolerance *tolerance) {
  trial_output(trial, value, actual);
  wgops_verdict verdict;
  assert_ok(wgops_reference_check(trial->graph, trial->inputs, &actual, &tolerance, &verdict));
  trial_end(trial);
  return verdict;
}

// A scalar `steps` representable values further from zero than `value`.
static wgops_tensor *beside(wgops_dtype dtype, double value, int steps) {
  wgops_tensor *tensor = SCALAR(dtype, value);
  wgops_element_store(dtype, wgops_tensor_data(tensor), 0,
                      wgops_element_from_double(dtype, value) + steps);
  return tensor;
}

static bool unary_passes(const char *op, double x, wgops_tensor *actual) {
  trial t = trial_begin(0);
  wgops_value input = trial_input(&t, SCALAR(wgops_tensor_dtype(actual), x));
  return !judge(&t, wgops_unary(t.graph, op, input), actual, NULL).wrong;
}

static bool binary_passes(const char *op, double a, double b, wgops_tensor *actual) {
  trial t = trial_begin(0);
  wgops_value first = trial_input(&t, SCALAR(wgops_tensor_dtype(actual), a));
  wgops_value second = trial_input(&t, SCALAR(wgops_tensor_dtype(actual), b));
  return !judge(&t, wgops_binary(t.graph, op, first, second), actual, NULL).wrong;
}

static void maths_functions_are_held_to_their_bounds(void **state) {
  assert_true(unary_passes("Atan", 3, beside(WGOPS_F32, atan(3), 3)));
  assert_false(unary_passes("Atan", 3, beside(WGOPS_F32, atan(3), 5)));
  assert_false(unary_passes("Atan", 3, beside(WGOPS_F32, atan(3), -5)));
  assert_true(unary_passes("Atan", 3, beside(WGOPS_F16, atan(3), 1)) !=
              unary_passes("Atan", 3, beside(WGOPS_F16, atan(3), -1)));
  assert_false(unary_passes("Atan", 3, beside(WGOPS_F16, atan(3), 2)));
}

static void special_values_are_exact_but_for_nan_payloads(void **state) {
  assert_false(unary_passes("Atan", -0.0, SCALAR(WGOPS_F32, 0)));
  assert_false(unary_passes("Atan", NAN, SCALAR(WGOPS_F32, 0)));
  assert_false(unary_passes("Atan", 1, SCALAR(WGOPS_F32, NAN)));
  assert_true(unary_passes("Atan", NAN, beside(WGOPS_F32, -NAN, 7)));
  assert_true(unary_passes("Atan", 1e-40, SCALAR(WGOPS_F32, 0)));
}

static void lone_arithmetic_is_exact(void **state) {
  assert_true(binary_passes("Div", 1, 3, beside(WGOPS_F32, 1.0 / 3, 0)));
  for (int steps = -1; steps <= 1; steps += 2) {
    assert_false(binary_passes("Div", 1, 3, beside(WGOPS_F32, 1.0 / 3, steps)));
    assert_false(binary_passes("Mul", 4097, 4099, beside(WGOPS_F32, 4097.0 * 4099, steps)));
    assert_false(binary_passes("Add", 2048, 1.25, beside(WGOPS_F16, 2049.25, steps)));
    assert_false(unary_passes("Sqrt", 49, beside(WGOPS_F32, 7, steps)));
  }
}

static bool multiply_add_passes(double actual) {
  trial t = trial_begin(0);
  wgops_value x = trial_input(&t, SCALAR(WGOPS_F32, 4097));
  wgops_value square = wgops_binary(t.graph, "Mul", x, x);
  wgops_value sum =
      wgops_binary(t.graph, "Sub", square, trial_input(&t, SCALAR(WGOPS_F32, 0x1p24)));
  return !judge(&t, sum, SCALAR(WGOPS_F32, actual), NULL).wrong;
}

static void a_multiply_add_may_be_fused_or_not(void **state) {
  assert_true(multiply_add_passes(8192));
  assert_true(multiply_add_passes(8193));
  assert_false(multiply_add_passes(8194));
}

static void only_values_at_a_step_are_exempt(void **state) {
  trial t = trial_begin(0);
  wgops_value angle = wgops_unary(t.graph, "Atan", trial_input(&t, VECTOR(WGOPS_F32, tan(1), 9)));
  wgops_verdict verdict =
      judge(&t, wgops_cast(t.graph, angle, WGOPS_I32), VECTOR(WGOPS_I32, 5, 5), NULL);
  assert_int_equal(verdict.wrong, 1);
  assert_int_equal(verdict.index, 1);
  assert_int_equal(verdict.expected_bits, 1);
  assert_int_equal(verdict.actual_bits, 5);
}

static void moves_are_checked_bit_for_bit(void **state) {
  trial t = trial_begin(0);
  wgops_value data = trial_input(&t, VECTOR(WGOPS_F32, NAN, -0.0, 1e-40));
  wgops_value moved = wgops_gather(t.graph, data, trial_input(&t, VECTOR(WGOPS_I32, 0, 1, 2)), 0);
  assert_int_equal(judge(&t, moved, VECTOR(WGOPS_F32, -NAN, 0, 0), NULL).wrong, 3);
}

static void a_tolerance_replaces_the_ranges(void **state) {
  trial t = trial_begin(0);
  wgops_value x =
      wgops_cast(t.graph, trial_input(&t, VECTOR(WGOPS_F16, 100, 100, INFINITY)), WGOPS_F32);
  wgops_tolerance tolerance = {.absolute = 0.5, .relative = 0.01};
  assert_int_equal(judge(&t, x, VECTOR(WGOPS_F32, 101.4, 101.6, 1e38), &tolerance).wrong, 2);
}

static void only_the_sectors_that_are_needed_count_as_read(void **state) {
  trial t = trial_begin(0);
  wgops_value table = trial_input(&t, guarded_tensor(WGOPS_F32, WGOPS_SHAPE(100, 16)));
  wgops_value rows = wgops_gather(t.graph, table, trial_input(&t, VECTOR(WGOPS_I32, 7, 50, 7)), 0);
  wgops_value unused = trial_input(&t, guarded_tensor(WGOPS_F32, WGOPS_SHAPE(3, 16)));
  wgops_value chosen = wgops_where(t.graph, trial_input(&t, SCALAR(WGOPS_BOOL, 1)), rows, unused);
  wgops_verdict verdict = judge(&t, chosen, guarded_tensor(WGOPS_F32, WGOPS_SHAPE(3, 16)), NULL);
  assert_int_equal(verdict.bytes_read, 2 * 64 + 32 + 32);
  assert_int_equal(verdict.bytes_written, 3 * 64);
}

static void deep_graphs_that_share_values_take_linear_time(void **state) {
  trial t = trial_begin(0);
  wgops_value condition = trial_input(&t, VECTOR(WGOPS_BOOL, 0, 1));
  for (int i = 0; i < 10000; i++) condition = wgops_where(t.graph, condition, condition, condition);
  assert_int_equal(judge(&t, condition, VECTOR(WGOPS_BOOL, 0, 0), NULL).wrong, 1);
}

static void a_slice_of_a_vast_join_costs_only_its_own_elements(void **state) {
  trial t = trial_begin(0);
  wgops_value x = trial_input(&t, VECTOR(WGOPS_I32, 1, 2, 3));
  for (int i = 0; i < 40; i++) x = APPLY(&t, OP("Concat", INT_ATTR("axis", 0)), x, x);
  x = APPLY(&t, OP("Slice", INT_ATTR("starts", -4), INT_ATTR("ends", INT64_MAX)), x);
  trial_finish(&t, x, VECTOR(WGOPS_I32, 3, 1, 2, 3), ON_BEST_CPU);
}

// Isolating the second kernel stands for a first one that writes nothing.
static void poison_exposes_an_intermediate_that_is_not_written(void **state) {
  const unsigned kinds[] = {ON_BEST_CPU, ON_GPU};
  trial t = trial_begin(0);
  wgops_value x = trial_input(&t, VECTOR(WGOPS_I32, 1, 2, 3));
  trial_output(&t, wgops_unary(t.graph, "Abs", wgops_unary(t.graph, "Neg", x)), NULL);
  for (int i = 0; i < 2; i++) {
    wgops_plan *plan = NULL;
    wgops_tensor *input = NULL, *y = NULL;
    int32_t result[3];
    assert_ok(wgops_tensor_copy(t.inputs[0], test_device(kinds[i]), &input));
    assert_ok(wgops_compile_unfused(test_device(kinds[i]), t.graph, &plan));
    for (int run = 0; run < 3; run++) {
      if (run == 1) wgops_plan_isolate(plan, 1);
      if (run == 2) assert_ok(wgops_plan_poison(plan, 0x11));
      assert_ok(wgops_plan_run(plan, &input, 1, &y, 1));
      assert_ok(wgops_tensor_read(y, result, sizeof result));
      assert_int_equal(result[2], run < 2 ? 3 : 0x11111111);
    }
    wgops_tensor_release(y);
    wgops_tensor_release(input);
    wgops_plan_release(plan);
  }
  trial_end(&t);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(maths_functions_are_held_to_their_bounds),
      cmocka_unit_test(special_values_are_exact_but_for_nan_payloads),
      cmocka_unit_test(lone_arithmetic_is_exact),
      cmocka_unit_test(a_multiply_add_may_be_fused_or_not),
      cmocka_unit_test(only_values_at_a_step_are_exempt),
      cmocka_unit_test(moves_are_checked_bit_for_bit),
      cmocka_unit_test(a_tolerance_replaces_the_ranges),
      cmocka_unit_test(only_the_sectors_that_are_needed_count_as_read),
      cmocka_unit_test(deep_graphs_that_share_values_take_linear_time),
      cmocka_unit_test(a_slice_of_a_vast_join_costs_only_its_own_elements),
      cmocka_unit_test(poison_exposes_an_intermediate_that_is_not_written),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
