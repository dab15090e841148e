// Reductions and scans in every way of dividing rows between threads and tiles.
#include <string.h>

#include "core/numbers.h"
#include "support/trial.h"

enum { ROUNDS = 12, MOST_ELEMENTS = 40000 };

static const wgops_dtype floats[] = {WGOPS_F32, WGOPS_F32, WGOPS_F16, WGOPS_BF16};
static const wgops_dtype numbers[] = {WGOPS_F32, WGOPS_F16, WGOPS_I32,
                                      WGOPS_U32, WGOPS_I64, WGOPS_U64};

static void finish_tuned(trial *t, wgops_value result, int round) {
  wgops_tuning tuning = {0};
  int *knobs = tuning.knobs;
  knobs[WGOPS_ROW_THREADS] = 1 << random_int(0, 10);
  knobs[WGOPS_WORKGROUP_SIZE] = 32 << random_int(0, 3);
  knobs[WGOPS_VECTORS_PER_THREAD] = 1 << random_int(0, 2);
  knobs[WGOPS_VECTOR_BYTES] = 4 << random_int(0, 2);
  knobs[WGOPS_TILE] = 16 << random_int(0, 8);
  if (round % 3) t->tuning = &tuning;
  for (int knob = 0; t->tuning && knob < WGOPS_KNOB_COUNT; knob++) {
    if (knobs[knob]) trial_note(t, "\n  %s %d", wgops_knob_name((wgops_knob)knob), knobs[knob]);
  }
  trial_finish(t, result, NULL, ON_CPUS | (round % 2 ? ON_GPU : ON_DEFAULT_LIMITS));
  t->tuning = NULL;
}

static wgops_shape any_shape(void) { return random_shape((int)random_int(1, 4), MOST_ELEMENTS); }

static int64_t any_axis(trial *t, wgops_shape shape) {
  int64_t axis = random_int(0, shape.rank - 1);
  trial_note(t, "\n  axis %d", (int)axis);
  return axis;
}

// A tensor of that shape that is read as it is, through a window, or through a gather.
static wgops_value any_source(trial *t, wgops_dtype dtype, wgops_shape shape) {
  int64_t axis = any_axis(t, shape), size = shape.dims[axis];
  int64_t way = size > 1 ? random_int(0, 3) : 0;
  shape.dims[axis] = way < 2 ? size : random_int(1, size - 1);
  wgops_value x = trial_input(t, random_integers(dtype, shape, 0, 9));
  if (way < 2) return x;
  if (way == 2) {
    wgops_tensor *indices = random_integers(WGOPS_I32, WGOPS_SHAPE(size), 0, shape.dims[axis] - 1);
    return wgops_gather(t->graph, x, trial_input(t, indices), (int)axis);
  }
  shape.dims[axis] = size - shape.dims[axis];
  return APPLY(t, OP("Concat", INT_ATTR("axis", axis)), x,
               trial_input(t, random_integers(dtype, shape, 0, 9)));
}

static wgops_value reduce_any_axes(trial *t, const char *op, wgops_value x, int rank) {
  int64_t axes[WGOPS_MAX_RANK];
  int count = 0;
  for (int axis = 0; axis < rank; axis++) {
    if (random_int(0, 1)) axes[count++] = axis;
  }
  trial_note(t, "\n  %s", op);
  for (int i = 0; i < count; i++) trial_note(t, " %d", (int)axes[i]);
  return APPLY(t, OP(op, INTS_ATTR("axes", axes, count)), x);
}

static void sums_take_any_axes_and_source(void **state) {
  for (int round = 0; round < ROUNDS; round++) {
    trial t = trial_begin(round);
    wgops_shape shape = any_shape();
    wgops_value x = any_source(&t, RANDOM_PICK(numbers), shape);
    finish_tuned(&t, reduce_any_axes(&t, "ReduceSum", x, shape.rank), round);
  }
}

static void extremes_take_any_values(void **state) {
  for (int round = 0; round < ROUNDS; round++) {
    trial t = trial_begin(round);
    wgops_shape shape = any_shape();
    wgops_dtype dtype = round % 4 ? all_dtypes[random_int(0, STANDARD_DTYPE_COUNT - 1)] : WGOPS_F32;
    wgops_value x = trial_input(&t, random_tensor(dtype, shape));
    const char *op = random_int(0, 1) ? "ReduceMin" : "ReduceMax";
    finish_tuned(&t, reduce_any_axes(&t, op, x, shape.rank), round);
  }
}

static void softmax_takes_any_axis_and_source(void **state) {
  for (int round = 0; round < ROUNDS; round++) {
    trial t = trial_begin(round);
    wgops_shape shape = any_shape();
    wgops_value x = any_source(&t, RANDOM_PICK(floats), shape);
    finish_tuned(&t, APPLY(&t, OP("Softmax", INT_ATTR("axis", any_axis(&t, shape))), x), round);
  }
}

// Every bit of a small result is checked, since neighbouring rows share its words.
static void points_are_stored_in_any_dtype(void **state) {
  for (int round = 0; round < ROUNDS; round++) {
    trial t = trial_begin(round);
    wgops_shape shape = any_shape();
    wgops_value x = any_source(&t, WGOPS_I32, shape);
    wgops_value max = reduce_any_axes(&t, "ReduceMax", x, shape.rank);
    wgops_value gap = wgops_binary(t.graph, "Sub", max, x);
    finish_tuned(&t, wgops_cast(t.graph, gap, RANDOM_PICK(all_dtypes)), round);
  }
}

static void running_sums_take_any_axis_and_source(void **state) {
  for (int round = 0; round < ROUNDS; round++) {
    trial t = trial_begin(round);
    wgops_shape shape = any_shape();
    wgops_value x = any_source(&t, RANDOM_PICK(numbers), shape);
    wgops_value axis = trial_constant(&t, SCALAR(WGOPS_I64, any_axis(&t, shape)));
    wgops_op *op = OP("CumSum", INT_ATTR("exclusive", !random_int(0, 3)),
                      INT_ATTR("reverse", !random_int(0, 3)));
    finish_tuned(&t, APPLY(&t, op, x, axis), round);
  }
}

// A CPU keeps the first of these rows whole and cuts the second, and a GPU cuts both.
static void long_rows_are_right_whole_or_cut(void **state) {
  const char *ops[] = {"ArgMax", "ArgMin", "Softmax", "ReduceSum"};
  for (int round = 0; round < 2 * COUNT_OF(ops); round++) {
    trial t = trial_begin(round);
    wgops_shape shape = WGOPS_SHAPE(round % 2 ? 270001 : 50257);
    bool has_nans = round < 2;
    wgops_tensor *x =
        has_nans ? random_tensor(WGOPS_F32, shape) : random_integers(WGOPS_F32, shape, -9, 9);
    trial_finish(&t, APPLY(&t, &(wgops_op){ops[round / 2]}, trial_input(&t, x)), NULL,
                 ON_CPUS | ON_GPU);
  }
}

// The loop that makes a row's terms also folds them, in blocks that overlap where it is ragged.
static void rows_end_anywhere_in_a_block(void **state) {
  const char *ops[] = {"ReduceSum", "ReduceMin",       "ReduceMax",
                       "ReduceL1",  "ReduceSumSquare", "ArgMax"};
  const wgops_dtype dtypes[] = {WGOPS_F32, WGOPS_F16, WGOPS_I8, WGOPS_U8};
  const int64_t lengths[] = {31, 32, 33, 64, 65, 95, 131, 2081, 4200, 16390};
  for (int round = 0; round < COUNT_OF(ops) * COUNT_OF(dtypes) * COUNT_OF(lengths); round++) {
    trial t = trial_begin(round);
    int op = round % COUNT_OF(ops), rest = round / COUNT_OF(ops);
    wgops_dtype dtype = dtypes[rest % COUNT_OF(dtypes)];
    wgops_shape shape = WGOPS_SHAPE(3, lengths[rest / COUNT_OF(dtypes)]);
    bool only_compares = strstr(ops[op], "Max") || strstr(ops[op], "Min");
    wgops_tensor *x = only_compares && random_int(0, 1) ? random_tensor(dtype, shape)
                                                        : random_ordinary(dtype, shape);
    wgops_op *along = OP(ops[op], INT_ATTR(ops[op][0] == 'A' ? "axis" : "axes", 1));
    trial_finish(&t, APPLY(&t, along, trial_input(&t, x)), NULL, ON_CPUS);
  }
}

// One element takes nearly all, and the shares of the rest pass through the least normal floats.
static void softmax_fades_to_zero(void **state) {
  double logits[400] = {0};
  for (int i = 1; i < COUNT_OF(logits); i++) logits[i] = -80 - i / 16.0;
  trial t = trial_begin(0);
  wgops_value x = trial_input(&t, tensor_of(WGOPS_F32, WGOPS_SHAPE(COUNT_OF(logits)), logits));
  trial_finish(&t, wgops_unary(t.graph, "Softmax", x), NULL, EVERYWHERE);
}

// The divisors just past each row are zeros that the slice may leave out.
static void only_real_points_fault(void **state) {
  enum { ROWS = 3, WIDTH = 41 };
  double divisors[ROWS * (WIDTH + 1)];
  for (int i = 0; i < COUNT_OF(divisors); i++) divisors[i] = i % (WIDTH + 1) < WIDTH;
  for (int64_t first = 0; first < 2; first++) {
    trial t = trial_begin(0);
    wgops_value all = trial_input(&t, tensor_of(WGOPS_I32, WGOPS_SHAPE(ROWS, WIDTH + 1), divisors));
    wgops_value some =
        APPLY(&t, &(wgops_op){"Slice"}, all, trial_constant(&t, VECTOR(WGOPS_I64, 0, first)),
              trial_constant(&t, VECTOR(WGOPS_I64, ROWS, first + WIDTH)));
    wgops_value x = trial_input(&t, random_integers(WGOPS_I32, WGOPS_SHAPE(ROWS, WIDTH), 0, 9));
    wgops_op *sum = OP("ReduceSum", INTS_ATTR("axes", (int64_t[]){1}, 1));
    t.status = first ? WGOPS_BAD_VALUE : WGOPS_OK;
    trial_finish(&t, APPLY(&t, sum, wgops_binary(t.graph, "Div", x, some)), NULL, EVERYWHERE);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sums_take_any_axes_and_source),
      cmocka_unit_test(extremes_take_any_values),
      cmocka_unit_test(softmax_takes_any_axis_and_source),
      cmocka_unit_test(points_are_stored_in_any_dtype),
      cmocka_unit_test(running_sums_take_any_axis_and_source),
      cmocka_unit_test(long_rows_are_right_whole_or_cut),
      cmocka_unit_test(rows_end_anywhere_in_a_block),
      cmocka_unit_test(softmax_fades_to_zero),
      cmocka_unit_test(only_real_points_fault),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
