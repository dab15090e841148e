// Each elementwise operator alone, in each dtype that it takes, on every executor.
#include <string.h>

#include "core/dtype.h"
#include "core/numbers.h"
#include "support/operators.h"

enum { COUNT = 3001 };

// All operators of one dtype share a graph, so that the GPU has few shaders to compile.
static void check_dtype(wgops_dtype dtype, const operator_list *list, unsigned kinds) {
  trial t = trial_begin(dtype);
  typed_value args[2];
  for (int i = 0; i < 2; i++) args[i] = typed_input(&t, random_tensor(dtype, WGOPS_SHAPE(COUNT)));
  for (int i = 0; i < list->count; i++) {
    typed_value result;
    if (!try_apply(&t, &list->ops[i], args, list->arg_count, &result)) continue;
    trial_output(&t, result.value, NULL);
    if (divides_integers(&list->ops[i], dtype)) t.status = WGOPS_BAD_VALUE;
  }
  assert_true(t.output_count > 0);
  trial_run(&t, kinds);
  trial_end(&t);
}

static void check_everywhere(const operator_list *list) {
  for (int i = 0; i < STANDARD_DTYPE_COUNT; i++) {
    check_dtype(all_dtypes[i], list, ON_CPUS);
    if (all_dtypes[i] != WGOPS_F64) check_dtype(all_dtypes[i], list, ON_GPU);
  }
}

static void unary_operators_match_the_reference(void **state) {
  check_everywhere(&unary_operators);
}
static void binary_operators_match_the_reference(void **state) {
  check_everywhere(&binary_operators);
}

// Shader compilers use identities that hold for real numbers but not for floats.
static void algebra_is_not_simplified(void **state) {
  static const char *const ops[] = {"Add", "Sub", "Mul", "Div"};
  trial t = trial_begin(0);
  wgops_value x = trial_input(&t, random_tensor(WGOPS_F32, WGOPS_SHAPE(COUNT)));
  wgops_value y = trial_input(&t, random_tensor(WGOPS_F32, WGOPS_SHAPE(COUNT)));
  for (int i = 0; i < COUNT_OF(ops); i++) {
    trial_output(&t, wgops_binary(t.graph, ops[i], x, x), NULL);
    wgops_value both = wgops_binary(t.graph, ops[i], x, y);
    trial_output(&t, wgops_binary(t.graph, ops[i ^ 1], both, y), NULL);
  }
  trial_run(&t, EVERYWHERE);
  trial_end(&t);
}

// These are divided as floats, where a whole quotient could come out just short.
static void every_narrow_integer_divides_exactly(void **state) {
  static const wgops_dtype dtypes[] = {WGOPS_I8, WGOPS_U8, WGOPS_I16, WGOPS_U16};
  for (int i = 0; i < COUNT_OF(dtypes); i++) {
    trial t = trial_begin(i);
    int bits = wgops_dtype_bits(dtypes[i]);
    wgops_tensor *all = random_tensor(WGOPS_I32, WGOPS_SHAPE(1 << bits));
    for (int32_t n = 0; n < 1 << bits; n++) ((int32_t *)wgops_tensor_data(all))[n] = n;
    wgops_value x = wgops_cast(t.graph, trial_input(&t, all), dtypes[i]);
    wgops_tensor *some = random_integers(WGOPS_I32, WGOPS_SHAPE(bits == 8 ? 999 : 9, 1), -127, 127);
    *(int32_t *)wgops_tensor_data(some) = 0;
    wgops_value y = wgops_cast(t.graph, trial_input(&t, some), dtypes[i]);
    t.status = WGOPS_BAD_VALUE;
    trial_output(&t, wgops_binary(t.graph, "Mod", x, y), NULL);
    trial_finish(&t, wgops_binary(t.graph, "Div", x, y), NULL, ON_GPU | ON_CPUS);
  }
}

// So are blocks of int64 that are all small enough. The magnitudes pass through that limit.
static void int64_divides_exactly_at_every_magnitude(void **state) {
  enum { COUNT = 999 };
  for (int bits = 2; bits < 63; bits += bits >= 28 && bits < 34 ? 1 : 13) {
    trial t = trial_begin(bits);
    const int64_t limit = (int64_t)1 << bits;
    wgops_tensor *dividends = random_integers(WGOPS_I64, WGOPS_SHAPE(COUNT), -limit, limit - 1);
    wgops_tensor *divisors = random_integers(WGOPS_I64, WGOPS_SHAPE(COUNT), -limit, limit - 1);
    int64_t *xs = wgops_tensor_data(dividends), *ys = wgops_tensor_data(divisors);
    for (int i = 0; i < COUNT; i++) ys[i] >>= i % bits;
    xs[0] = -limit, ys[0] = -1, ys[1] = 0;
    wgops_value x = trial_input(&t, dividends), y = trial_input(&t, divisors);
    t.status = WGOPS_BAD_VALUE;
    trial_output(&t, wgops_binary(t.graph, "Mod", x, y), NULL);
    trial_finish(&t, wgops_binary(t.graph, "Div", x, y), NULL, EVERYWHERE);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(unary_operators_match_the_reference),
      cmocka_unit_test(binary_operators_match_the_reference),
      cmocka_unit_test(every_narrow_integer_divides_exactly),
      cmocka_unit_test(int64_divides_exactly_at_every_magnitude),
      cmocka_unit_test(algebra_is_not_simplified),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
