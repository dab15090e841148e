// Each elementwise operator alone, in each dtype that it takes, on every executor.
#include <string.h>

#include "core/dtype.h"
#include "support/operators.h"

enum { COUNT = 3001 };

// All operators of one dtype share a graph, so that the GPU has few shaders to compile.
static void check_dtype(wgops_dtype dtype, const operator_list *list, unsigned kinds) {
  trial t = trial_begin(dtype);
  typed_value args[2];
  for (int i = 0; i < 2; i++) args[i] = typed_input(&t, random_tensor(dtype, WGOPS_SHAPE(COUNT)));
  for (int i = 0; i < list->count; i++) {
    // Shrink takes wide integers through float64, which a GPU refuses.
    if (!strcmp(list->ops[i].name, "Shrink") && dtype_is_integer(dtype) && kinds & ON_GPUS)
      continue;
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
    if (all_dtypes[i] != WGOPS_F64) check_dtype(all_dtypes[i], list, ON_GPUS);
  }
}

static void unary_operators_match_the_reference(void **state) {
  check_everywhere(&unary_operators);
}
static void binary_operators_match_the_reference(void **state) {
  check_everywhere(&binary_operators);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(unary_operators_match_the_reference),
      cmocka_unit_test(binary_operators_match_the_reference),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
