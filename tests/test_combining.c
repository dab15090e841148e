// Reductions, norms, running sums and products on random shapes and dtypes, on every executor.
#include <math.h>

#include "core/shape.h"
#include "support/operators.h"

enum { ROUNDS = 240, MOST_ELEMENTS = 30000 };

// Compiling shaders is slow, so the GPUs take turns at some of the rounds.
static unsigned kinds_for(int round, const wgops_op *op, wgops_dtype dtype) {
  unsigned gpus = round % 12 == 0 ? ON_GPU : round % 12 == 6 ? ON_DEFAULT_LIMITS : 0;
  return (round % 4 ? ON_BEST_CPU : ON_CPUS) | (needs_float64(op, dtype) ? 0 : gpus);
}

static wgops_dtype any_dtype(void) {
  return all_dtypes[random_int(0, random_int(0, 2) ? 3 : STANDARD_DTYPE_COUNT - 1)];
}

// Wild values soon make a row all NaN, so only some tensors have them.
static typed_value any_input(trial *trial, wgops_dtype dtype, wgops_shape shape) {
  return typed_input(trial, (random_int(0, 3) ? random_ordinary : random_tensor)(dtype, shape));
}

static void finish_if_taken(trial *trial, int round, const wgops_op *op, const typed_value *args,
                            int count, int *taken) {
  typed_value y;
  if (try_apply(trial, op, args, count, &y)) {
    trial_output(trial, y.value, NULL);
    trial_run(trial, kinds_for(round, op, args[0].dtype));
    ++*taken;
  }
  trial_end(trial);
}

static void reductions_take_any_axes(void **state) {
  int taken = 0;
  for (int round = 0; round < ROUNDS; round++) {
    trial t = trial_begin(round);
    typed_value x = any_input(&t, any_dtype(), random_shape((int)random_int(0, 5), MOST_ELEMENTS));
    int64_t axes[WGOPS_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < x.shape.rank; axis++) {
      if (random_int(0, 1)) axes[count++] = axis;
    }
    wgops_op *op = OP(any_operator(&reduction_operators), INTS_ATTR("axes", axes, count));
    finish_if_taken(&t, round, op, &x, 1, &taken);
  }
  assert_true(taken > ROUNDS / 2);
}

static void row_operators_take_any_axis(void **state) {
  int taken = 0;
  for (int round = 0; round < ROUNDS; round++) {
    trial t = trial_begin(round);
    typed_value x = any_input(&t, any_dtype(), random_shape((int)random_int(1, 4), MOST_ELEMENTS));
    int64_t axis = random_int(-x.shape.rank, x.shape.rank - 1);
    finish_if_taken(&t, round, OP(any_operator(&axis_operators), INT_ATTR("axis", axis)), &x, 1,
                    &taken);
  }
  assert_true(taken > ROUNDS / 2);
}

static void norms_take_any_shape(void **state) {
  int taken = 0;
  for (int round = 0; round < ROUNDS / 2; round++) {
    trial t = trial_begin(round);
    wgops_dtype dtype = all_dtypes[random_int(0, 3)];
    wgops_shape shape = random_shape((int)random_int(2, 4), MOST_ELEMENTS), weights = {0};
    int axis = (int)random_int(0, shape.rank - 1), kind = (int)random_int(0, 2);
    bool is_by_channel = kind == 2;
    shape_extend(&weights, &shape, is_by_channel ? 1 : axis, is_by_channel ? 2 : shape.rank);
    typed_value args[3];
    for (int i = 0; i < 3; i++) args[i] = any_input(&t, dtype, i ? weights : shape);
    const wgops_op *ops[] = {OP("RMSNormalization", INT_ATTR("axis", axis)),
                             OP("LayerNormalization", INT_ATTR("axis", axis)),
                             &(wgops_op){"InstanceNormalization"}};
    finish_if_taken(&t, round, ops[kind], args, kind ? 3 : 2, &taken);
  }
  assert_int_equal(taken, ROUNDS / 2);
}

static void products_broadcast_and_transpose(void **state) {
  int taken = 0;
  for (int round = 0; round < ROUNDS; round++) {
    trial t = trial_begin(round);
    wgops_dtype dtype = any_dtype();
    bool is_gemm = round % 5 < 2;
    wgops_shape batch = random_shape(is_gemm ? 0 : (int)random_int(0, 2), 6);
    wgops_shape sizes = random_shape(3, 4 * MOST_ELEMENTS);
    typed_value args[2];
    bool flips[2];
    for (int i = 0; i < 2; i++) {
      wgops_shape shape = random_broadcast(batch);
      flips[i] = is_gemm && random_int(0, 1);
      shape_append(&shape, sizes.dims[i + flips[i]]);
      shape_append(&shape, sizes.dims[i + !flips[i]]);
      args[i] = any_input(&t, dtype, shape);
    }
    wgops_op *gemm = OP("Gemm", INT_ATTR("transA", flips[0]), INT_ATTR("transB", flips[1]));
    finish_if_taken(&t, round, is_gemm ? gemm : &(wgops_op){"MatMul"}, args, 2, &taken);
  }
  assert_true(taken > ROUNDS / 2);
}

static void a_long_sum_of_equal_terms_does_not_drift(void **state) {
  static const wgops_shape shapes[] = {{2, {1, 1000003}}, {2, {130, 20000}}, {3, {1, 60000, 8}}};
  for (int i = 0; i < 3; i++) {
    trial t = trial_begin(i);
    wgops_tensor *x = guarded_tensor(WGOPS_F32, shapes[i]);
    for (int64_t j = 0; j < wgops_tensor_count(x); j++) ((float *)wgops_tensor_data(x))[j] = 0.1F;
    wgops_value sum = APPLY(&t, OP("ReduceSum", INT_ATTR("axes", 1)), trial_input(&t, x));
    trial_finish(&t, sum, NULL, ON_BEST_CPU | ON_GPUS);
  }
}

// Checks the reference's own product of that size, after moving its last element by `error`.
static wgops_verdict check_product(int64_t size, float error) {
  trial t = trial_begin(0);
  wgops_value a = trial_input(&t, random_ordinary(WGOPS_F32, WGOPS_SHAPE(size, size)));
  trial_output(&t, wgops_binary(t.graph, "MatMul", a, a), NULL);
  wgops_tensor *y = NULL;
  assert_ok(wgops_reference_run(t.graph, t.inputs, &y));
  ((float *)wgops_tensor_data(y))[size * size - 1] += error;
  wgops_verdict verdict;
  assert_ok(wgops_reference_check(t.graph, t.inputs, &y, NULL, &verdict));
  assert_true(verdict.product_operations == 2 * pow((double)size, 3));
  assert_int_equal(verdict.bytes_read, 4 * size * size);
  wgops_tensor_release(y);
  trial_end(&t);
  return verdict;
}

static void the_check_allows_rounding_but_not_a_lost_term(void **state) {
  assert_int_equal(check_product(64, 1e-4F).wrong, 0);
  wgops_verdict whole = check_product(64, 0.01F), sampled = check_product(800, 1);
  assert_int_equal(whole.wrong, 1);
  assert_int_equal(whole.checked, 64 * 64);
  assert_int_equal(sampled.wrong, 1);
  assert_int_in_range(sampled.checked, 800 * 200, 800 * 600);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(reductions_take_any_axes),
      cmocka_unit_test(row_operators_take_any_axis),
      cmocka_unit_test(norms_take_any_shape),
      cmocka_unit_test(products_broadcast_and_transpose),
      cmocka_unit_test(a_long_sum_of_equal_terms_does_not_drift),
      cmocka_unit_test(the_check_allows_rounding_but_not_a_lost_term),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
