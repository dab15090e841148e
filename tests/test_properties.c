// Single operators on random shapes, dtypes and values, on every executor.
#include "core/numbers.h"
#include "support/trial.h"

enum { ROUNDS = 400, MOST_ELEMENTS = 40000 };

// Compiling shaders is slow, so the GPUs take turns at some of the rounds.
static unsigned kinds_for(int round) {
  return ON_CPUS | (round % 10 == 0 ? ON_GPU : 0) | (round % 10 == 5 ? ON_DEFAULT_LIMITS : 0);
}

static wgops_shape any_shape(int least_rank, int most_rank, int64_t most_elements) {
  return random_shape((int)random_int(least_rank, most_rank), most_elements);
}

static wgops_value any_source(trial *trial, wgops_tensor *tensor) {
  return random_int(0, 4) ? trial_input(trial, tensor) : trial_constant(trial, tensor);
}

static void gather_takes_any_axis_and_index_rank(void **state) {
  for (int round = 0; round < ROUNDS; round++) {
    trial t = trial_begin(round);
    wgops_shape shape = any_shape(1, 4, MOST_ELEMENTS / 10);
    int axis = (int)random_int(-shape.rank, shape.rank - 1);
    int64_t size = shape.dims[(axis + shape.rank) % shape.rank];
    wgops_dtype index_dtype = random_int(0, 1) ? WGOPS_I32 : WGOPS_I64;
    wgops_shape index_shape = any_shape(0, 3, min64(20 * size, 5000));
    wgops_value data = any_source(&t, random_tensor(RANDOM_PICK(all_dtypes), shape));
    wgops_value indices =
        any_source(&t, random_integers(index_dtype, index_shape, -size, size - 1));
    trial_note(&t, "\n  axis %d", axis);
    trial_finish(&t, wgops_gather(t.graph, data, indices, axis), NULL, kinds_for(round));
  }
}

static void where_broadcasts_every_input(void **state) {
  for (int round = 0; round < ROUNDS; round++) {
    trial t = trial_begin(round);
    wgops_shape shape = any_shape(0, 6, MOST_ELEMENTS);
    wgops_dtype dtype = RANDOM_PICK(all_dtypes);
    wgops_value condition = any_source(&t, random_tensor(WGOPS_BOOL, random_broadcast(shape)));
    wgops_value x = any_source(&t, random_tensor(dtype, random_broadcast(shape)));
    wgops_value y = any_source(&t, random_tensor(dtype, random_broadcast(shape)));
    trial_finish(&t, wgops_where(t.graph, condition, x, y), NULL, kinds_for(round));
  }
}

static void atan_is_accurate_in_every_float(void **state) {
  for (int round = 0; round < ROUNDS / 2; round++) {
    trial t = trial_begin(round);
    wgops_dtype dtype = all_dtypes[random_int(0, 3)];
    wgops_value x = trial_input(&t, random_tensor(dtype, any_shape(0, 3, MOST_ELEMENTS)));
    unsigned kinds = dtype == WGOPS_F64 ? ON_CPUS : kinds_for(round);
    trial_finish(&t, wgops_unary(t.graph, "Atan", x), NULL, kinds);
  }
}

static void embedding_takes_any_width_and_float_pair(void **state) {
  static const wgops_dtype id_dtypes[] = {WGOPS_I32, WGOPS_U32, WGOPS_I64};
  for (int round = 0; round < ROUNDS; round++) {
    trial t = trial_begin(round);
    wgops_shape shape = random_shape(2, MOST_ELEMENTS);
    int64_t transpose = random_int(0, 1), vocab = shape.dims[transpose];
    int64_t count = random_int(1, 40), offset = random_int(0, 5);
    wgops_dtype to = all_dtypes[random_int(0, 3)];
    wgops_value table = any_source(&t, random_tensor(all_dtypes[random_int(0, 3)], shape));
    wgops_shape id_shape = WGOPS_SHAPE(count + offset + random_int(0, 3));
    wgops_value ids = trial_input(&t, random_integers(RANDOM_PICK(id_dtypes), id_shape, -1, vocab));
    wgops_value first = any_source(&t, SCALAR(WGOPS_I64, offset));
    wgops_op *op = OP("Embedding", INT_ATTR("to", to), INT_ATTR("transpose", transpose),
                      INT_ATTR("count", count));
    trial_note(&t, "\n  transpose %d", (int)transpose);
    trial_finish(&t, APPLY(&t, op, table, ids, first), NULL, kinds_for(round));
  }
}

static void cast_takes_every_pair(void **state) {
  for (int from = 0; from < DTYPE_COUNT; from++) {
    trial t = trial_begin(from);
    wgops_value x = trial_input(&t, random_tensor(all_dtypes[from], WGOPS_SHAPE(8192 + from)));
    for (int to = 0; to < DTYPE_COUNT; to++) {
      trial_output(&t, wgops_cast(t.graph, x, all_dtypes[to]), NULL);
    }
    trial_run(&t, from < STANDARD_DTYPE_COUNT ? EVERYWHERE : ON_CPUS | ON_GPU);
    trial_end(&t);
  }
}

static void cast_to_float8_follows_its_attributes(void **state) {
  static const char *const roundings[] = {"up", "down", "nearest"};
  trial t = trial_begin(0);
  wgops_value x = trial_input(&t, random_tensor(WGOPS_F32, WGOPS_SHAPE(8191)));
  for (wgops_dtype to = WGOPS_F8E4M3FN; to <= WGOPS_F8E5M2FNUZ; to++) {
    trial_output(&t, APPLY(&t, OP("Cast", INT_ATTR("to", to), INT_ATTR("saturate", 0)), x), NULL);
  }
  for (int i = 0; i < 2 * COUNT_OF(roundings); i++) {
    wgops_op *op = OP("Cast", INT_ATTR("to", WGOPS_F8E8M0), INT_ATTR("saturate", i % 2),
                      TEXT_ATTR("round_mode", roundings[i / 2]));
    trial_output(&t, APPLY(&t, op, x), NULL);
  }
  trial_run(&t, EVERYWHERE);
  trial_end(&t);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(gather_takes_any_axis_and_index_rank),
      cmocka_unit_test(where_broadcasts_every_input),
      cmocka_unit_test(atan_is_accurate_in_every_float),
      cmocka_unit_test(embedding_takes_any_width_and_float_pair),
      cmocka_unit_test(cast_takes_every_pair),
      cmocka_unit_test(cast_to_float8_follows_its_attributes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
