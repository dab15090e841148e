// Matrix products: every way of tiling them, of reading them and of storing them.
// Operands are small integers, whose sums are exact in any order.
#include <math.h>
#include <string.h>

#include "core/numbers.h"
#include "support/trial.h"

static wgops_value small_input(trial *t, wgops_dtype dtype, wgops_shape shape) {
  return trial_input(t, random_integers(dtype, shape, -3, 3));
}

static wgops_value transposed(trial *t, wgops_value x, wgops_shape order) {
  return APPLY(t, OP("Transpose", INTS_ATTR("perm", order.dims, order.rank)), x);
}

// Stored by rows or by columns, and sometimes shared by the whole batch.
static wgops_value matrices(trial *t, wgops_dtype dtype, int64_t batch, int64_t rows,
                            int64_t columns) {
  if (!random_int(0, 3)) batch = 1;
  if (random_int(0, 1)) return small_input(t, dtype, WGOPS_SHAPE(batch, rows, columns));
  return transposed(t, small_input(t, dtype, WGOPS_SHAPE(batch, columns, rows)),
                    WGOPS_SHAPE(0, 2, 1));
}

static wgops_value product(trial *t, wgops_value a, wgops_value b) {
  return wgops_binary(t->graph, "MatMul", a, b);
}

static void any_size_layout_and_dtype_is_right(void **state) {
  static const wgops_dtype dtypes[] = {WGOPS_F32, WGOPS_F16, WGOPS_BF16, WGOPS_I32, WGOPS_I64};
  static const int64_t sizes[] = {1, 1, 3, 4, 17, 32, 66, 132};
  static const int64_t depths[] = {2, 4, 37, 64, 300, 1027};
  for (int seed = 0; seed < 20; seed++) {
    trial t = trial_begin((uint64_t)seed);
    wgops_dtype dtype = dtypes[seed % COUNT_OF(dtypes)];
    int64_t depth = RANDOM_PICK(depths);
    wgops_value a = matrices(&t, dtype, 3, RANDOM_PICK(sizes), depth);
    wgops_value b = matrices(&t, dtype, 3, depth, RANDOM_PICK(sizes));
    trial_finish(&t, product(&t, a, b), NULL, ON_CPUS | (seed % 2 ? ON_GPU : ON_DEFAULT_LIMITS));
  }
}

// The CPU has loops for each number of rows, and reads float16 in place if it is whole vectors.
static void few_rows_take_any_width(void **state) {
  static const int64_t sizes[] = {64, 96, 130, 352};
  for (int seed = 0; seed < 56; seed++) {
    trial t = trial_begin((uint64_t)seed);
    wgops_dtype dtype = seed % 2 ? WGOPS_F16 : WGOPS_F32;
    int64_t depth = RANDOM_PICK(sizes);
    wgops_value a = matrices(&t, dtype, 1, 1 + seed % 7, depth);
    trial_finish(&t, product(&t, a, matrices(&t, dtype, 1, depth, RANDOM_PICK(sizes))), NULL,
                 ON_CPUS);
  }
}

// Rows of odd width share words, whose other bytes each store must leave alone.
static void small_results_take_any_width(void **state) {
  static const wgops_dtype dtypes[] = {WGOPS_F16, WGOPS_I8, WGOPS_BOOL, WGOPS_I4};
  for (int seed = 0; seed < 12; seed++) {
    trial t = trial_begin((uint64_t)seed);
    int64_t width = 2 * random_int(1, 40) + 1;
    wgops_value a = matrices(&t, WGOPS_F32, 2, random_int(1, 40), 8);
    wgops_value b = matrices(&t, WGOPS_F32, 2, 8, width);
    wgops_value bias =
        wgops_cast(t.graph, small_input(&t, WGOPS_F16, WGOPS_SHAPE(width)), WGOPS_F32);
    wgops_value sum = wgops_binary(t.graph, "Add", product(&t, a, b), bias);
    trial_finish(&t, wgops_cast(t.graph, sum, dtypes[seed % COUNT_OF(dtypes)]), NULL, ON_GPU);
  }
}

static void check_tuning(const trial *t, wgops_plan *plan, wgops_tensor *output,
                         const wgops_tuning *tuning) {
  assert_ok(wgops_plan_tune(plan, 0, tuning));
  wgops_tensor *host = guarded_tensor(wgops_tensor_dtype(output), *wgops_tensor_shape(output));
  assert_ok(wgops_tensor_write(output, wgops_tensor_data(host), wgops_tensor_bytes(host)));
  assert_ok(wgops_plan_run(plan, t->inputs, t->input_count, &output, 1));
  assert_ok(wgops_tensor_read(output, wgops_tensor_data(host), wgops_tensor_bytes(host)));
  wgops_verdict verdict;
  assert_ok(wgops_reference_check(t->graph, t->inputs, &host, NULL, &verdict));
  assert_int_equal(verdict.wrong, 0);
  wgops_tensor_release(host);
}

#define TILES(m, n, k, blocks, splits)                                      \
  {                                                                         \
    {                                                                       \
      [WGOPS_TILE_M] = (m), [WGOPS_TILE_N] = (n), [WGOPS_TILE_K] = (k),     \
      [WGOPS_VECTORS_PER_THREAD] = (blocks), [WGOPS_ROW_THREADS] = (splits) \
    }                                                                       \
  }

static void every_kind_of_tile_gives_the_same_result(void **state) {
  static const wgops_tuning tunings[] = {
      TILES(128, 128, 8, 4, 1), TILES(64, 96, 4, 4, 1), TILES(32, 48, 4, 2, 2),
      TILES(16, 4, 4, 1, 16),   TILES(4, 64, 4, 1, 1),  TILES(4, 8, 8, 1, 128),
  };
  trial t = trial_begin(0);
  wgops_value a = small_input(&t, WGOPS_F32, WGOPS_SHAPE(133, 140));
  wgops_value b = small_input(&t, WGOPS_F32, WGOPS_SHAPE(140, 164));
  wgops_value bias = small_input(&t, WGOPS_F32, WGOPS_SHAPE(164));
  trial_output(&t, wgops_binary(t.graph, "Add", product(&t, a, b), bias), NULL);

  wgops_plan *plan = NULL;
  wgops_tensor *output = NULL;
  assert_ok(wgops_compile(test_device(ON_DEFAULT_LIMITS), t.graph, &plan));
  assert_ok(wgops_plan_run(plan, t.inputs, t.input_count, &output, 1));
  assert_int_equal(wgops_plan_kernel_count(plan), 1);
  for (int i = 0; i < COUNT_OF(tunings); i++) check_tuning(&t, plan, output, &tunings[i]);
  assert_status(wgops_plan_tune(plan, 0, &(wgops_tuning)TILES(128, 128, 32, 4, 1)),
                WGOPS_UNSUPPORTED);
  wgops_tensor_release(output);
  wgops_plan_release(plan);
  trial_end(&t);
}

static void results_can_be_stored_by_heads(void **state) {
  const wgops_shape orders[] = {WGOPS_SHAPE(0, 2, 1, 3), WGOPS_SHAPE(0, 2, 3, 1)};
  for (int i = 0; i < 4; i++) {
    trial t = trial_begin(0);
    wgops_dtype dtype = i % 2 ? WGOPS_F16 : WGOPS_F32;
    wgops_value x = small_input(&t, dtype, WGOPS_SHAPE(2, 19, 24));
    wgops_value weights = small_input(&t, dtype, WGOPS_SHAPE(24, 36));
    wgops_value shape = trial_constant(&t, VECTOR(WGOPS_I64, 2, 19, 3, 12));
    wgops_value heads = wgops_binary(t.graph, "Reshape", product(&t, x, weights), shape);
    trial_finish(&t, transposed(&t, heads, orders[i / 2]), NULL, ON_CPUS | ON_DEFAULT_LIMITS);
  }
}

// Tiles repeat the last depth where they overhang, and infinity times zero would be NaN.
static void an_infinity_at_the_last_depth_stays_one(void **state) {
  trial t = trial_begin(0);
  wgops_value a = trial_input(&t, VECTOR(WGOPS_F32, 1, 2, INFINITY));
  wgops_value b = trial_input(&t, VECTOR(WGOPS_F32, 1, 2, 3));
  trial_finish(&t, product(&t, a, b), SCALAR(WGOPS_F32, INFINITY), ON_CPUS | ON_GPU);
}

static void weights_can_span_two_bindings(void **state) {
  trial t = trial_begin(0);
  wgops_value x = small_input(&t, WGOPS_I32, WGOPS_SHAPE(1, 672));
  wgops_value weights = trial_input(&t, random_bytes(WGOPS_I32, WGOPS_SHAPE(672, 50257)));
  trial_finish(&t, product(&t, x, weights), NULL, ON_DEFAULT_LIMITS);
}

// Tiles overhang the edges, where a sum that belongs to no result must not be taken for a divisor.
static void only_real_results_can_fault(void **state) {
  trial t = trial_begin(0);
  wgops_value a = trial_input(&t, TENSOR(WGOPS_I32, WGOPS_SHAPE(2, 4), 1, 2, 3, 4, 0, 0, 0, 0));
  wgops_value b = trial_input(&t, VECTOR(WGOPS_I32, 1, 1));
  wgops_value sums = product(&t, b, a);
  wgops_value offsets = trial_input(&t, VECTOR(WGOPS_I32, 0, 0, 0, 1));
  wgops_value divisors = wgops_binary(t.graph, "Sub", sums, offsets);
  trial_finish(&t, wgops_binary(t.graph, "Div", sums, divisors), VECTOR(WGOPS_I32, 1, 1, 1, 1),
               ON_CPUS | ON_GPU);
}

static void a_batch_can_pass_65535_workgroups(void **state) {
  trial t = trial_begin(0);
  wgops_value a = small_input(&t, WGOPS_F32, WGOPS_SHAPE(65599, 9, 2));
  wgops_value b = small_input(&t, WGOPS_F32, WGOPS_SHAPE(65599, 2, 9));
  trial_finish(&t, product(&t, a, b), NULL, ON_GPU);
}

static void float64_is_sent_to_the_cpu(void **state) {
  trial t = trial_begin(0);
  wgops_value x = small_input(&t, WGOPS_F64, WGOPS_SHAPE(5, 5));
  trial_output(&t, product(&t, x, x), NULL);
  wgops_plan *plan = NULL;
  wgops_tensor *output = NULL;
  wgops_status status = wgops_compile(test_device(ON_GPU), t.graph, &plan);
  if (status == WGOPS_OK) status = wgops_plan_run(plan, t.inputs, 1, &output, 1);
  assert_status(status, WGOPS_UNSUPPORTED);
  assert_non_null(strstr(wgops_last_error(), "CPU device"));
  wgops_plan_release(plan);
  trial_end(&t);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_size_layout_and_dtype_is_right),
      cmocka_unit_test(few_rows_take_any_width),
      cmocka_unit_test(small_results_take_any_width),
      cmocka_unit_test(every_kind_of_tile_gives_the_same_result),
      cmocka_unit_test(results_can_be_stored_by_heads),
      cmocka_unit_test(an_infinity_at_the_last_depth_stays_one),
      cmocka_unit_test(weights_can_span_two_bindings),
      cmocka_unit_test(only_real_results_can_fault),
      cmocka_unit_test(a_batch_can_pass_65535_workgroups),
      cmocka_unit_test(float64_is_sent_to_the_cpu),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
