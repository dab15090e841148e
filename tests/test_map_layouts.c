// The GPU's layouts for large maps, which a tuning brings about at small sizes.
#include "core/numbers.h"
#include "support/trial.h"

enum { ROUNDS = 24 };

static const wgops_dtype dtypes[] = {WGOPS_U8, WGOPS_F16, WGOPS_F32, WGOPS_I64};

static trial tuned_trial(int round, wgops_tuning *tuning) {
  trial t = trial_begin(round);
  *tuning = (wgops_tuning){{[WGOPS_VECTORS_PER_THREAD] = 2 << random_int(0, 1),
                            [WGOPS_WORKGROUP_SIZE] = 32 << random_int(0, 3),
                            [WGOPS_BAKED_EXTENTS] = (int)random_int(1, 2)}};
  t.tuning = tuning;
  return t;
}

static unsigned kinds_for(int round) { return round % 8 < 4 ? ON_GPU : ON_DEFAULT_LIMITS; }

static void broadcasts_take_any_width(void **state) {
  for (int round = 0; round < 2 * ROUNDS; round++) {
    wgops_tuning tuning;
    trial t = tuned_trial(round, &tuning);
    int64_t width = round < ROUNDS ? 16 * random_int(1, 9) : random_int(128, 300);
    wgops_shape shape = WGOPS_SHAPE(random_int(1, 8), random_int(2, 70), width);
    wgops_dtype dtype = dtypes[round % COUNT_OF(dtypes)];
    wgops_value condition = trial_input(&t, random_tensor(WGOPS_BOOL, random_broadcast(shape)));
    wgops_value x = trial_input(&t, random_tensor(dtype, shape));
    shape.dims[random_int(0, 1)] = 1;
    wgops_value y = trial_input(&t, random_tensor(dtype, shape));
    trial_finish(&t, wgops_where(t.graph, condition, x, y), NULL, kinds_for(round));
  }
}

static void transposes_take_any_width(void **state) {
  static const int64_t order[] = {0, 2, 1};
  for (int round = 0; round < ROUNDS; round++) {
    wgops_tuning tuning;
    trial t = tuned_trial(round, &tuning);
    wgops_shape shape = WGOPS_SHAPE(random_int(1, 3), random_int(17, 140), random_int(2, 200));
    for (int axis = 1; axis < 3 && round % 3 == 0; axis++)
      shape.dims[axis] = round_up(shape.dims[axis], 16);
    wgops_value x = trial_input(&t, random_tensor(dtypes[round % COUNT_OF(dtypes)], shape));
    trial_finish(&t, APPLY(&t, OP("Transpose", INTS_ATTR("perm", order, 3)), x), NULL,
                 kinds_for(round));
  }
}

static void windows_take_any_width(void **state) {
  for (int round = 0; round < ROUNDS; round++) {
    wgops_tuning tuning;
    trial t = tuned_trial(round, &tuning);
    int64_t rows = random_int(2, 300);
    wgops_value parts[2];
    for (int i = 0; i < 2; i++) {
      wgops_shape shape = WGOPS_SHAPE(rows, random_int(1, 200));
      parts[i] = trial_input(&t, random_tensor(dtypes[round % 3], shape));
    }
    trial_finish(&t, APPLY(&t, OP("Concat", INT_ATTR("axis", 1)), parts[0], parts[1]), NULL,
                 kinds_for(round));
  }
}

static void triangles_skip_only_what_they_drop(void **state) {
  for (int round = 0; round < ROUNDS; round++) {
    wgops_tuning tuning;
    trial t = tuned_trial(round, &tuning);
    wgops_shape shape = WGOPS_SHAPE(2, random_int(1, 200), random_int(4, 200) << round % 3);
    wgops_value x = trial_input(&t, random_tensor(dtypes[round % COUNT_OF(dtypes)], shape));
    wgops_value k = trial_input(&t, SCALAR(WGOPS_I64, random_int(-20, 20)));
    trial_finish(&t, APPLY(&t, OP("Trilu", INT_ATTR("upper", random_int(0, 1))), x, k), NULL,
                 kinds_for(round));
  }
}

// Threads past the end read zeros, which would be faults as divisors.
static void only_real_points_fault(void **state) {
  for (int round = 0; round < ROUNDS; round++) {
    wgops_tuning tuning;
    trial t = tuned_trial(round, &tuning);
    wgops_shape shape =
        WGOPS_SHAPE(random_int(1, 9), random_int(1, 40), round % 2 ? random_int(1, 80) : 128);
    wgops_value x = trial_input(&t, random_tensor(WGOPS_I32, shape));
    wgops_tensor *divisors = random_integers(WGOPS_I32, random_broadcast(shape), 1, 9);
    if (round % 3 == 0) {
      ((int32_t *)wgops_tensor_data(divisors))[wgops_tensor_count(divisors) - 1] = 0;
      t.status = WGOPS_BAD_VALUE;
    }
    wgops_value y = trial_input(&t, divisors);
    trial_finish(&t, APPLY(&t, &(wgops_op){"Div"}, x, y), NULL, kinds_for(round));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(broadcasts_take_any_width),
      cmocka_unit_test(transposes_take_any_width),
      cmocka_unit_test(windows_take_any_width),
      cmocka_unit_test(triangles_skip_only_what_they_drop),
      cmocka_unit_test(only_real_points_fault),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
