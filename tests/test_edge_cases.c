// Small inputs that runtimes tend to get wrong, each with its answer written out.
#include <math.h>

#include "support/trial.h"

static void check_gather(wgops_tensor *data, wgops_tensor *indices, int axis, wgops_status status,
                         wgops_tensor *expected) {
  trial t = trial_begin(0);
  t.status = status;
  wgops_value rows = wgops_gather(t.graph, trial_input(&t, data), trial_input(&t, indices), axis);
  trial_finish(&t, rows, expected, EVERYWHERE);
}

static void check_where(wgops_tensor *condition, wgops_tensor *x, wgops_tensor *y,
                        wgops_tensor *expected) {
  trial t = trial_begin(0);
  wgops_value chosen =
      wgops_where(t.graph, trial_input(&t, condition), trial_input(&t, x), trial_input(&t, y));
  trial_finish(&t, chosen, expected, EVERYWHERE);
}

static void check_cast(wgops_tensor *x, wgops_tensor *expected) {
  trial t = trial_begin(0);
  wgops_value cast = wgops_cast(t.graph, trial_input(&t, x), wgops_tensor_dtype(expected));
  trial_finish(&t, cast, expected, EVERYWHERE);
}

static wgops_tensor *one_word(wgops_dtype dtype, uint64_t bits) {
  wgops_tensor *tensor = guarded_tensor(dtype, WGOPS_SHAPE(1));
  wgops_element_store(dtype, wgops_tensor_data(tensor), 0, bits);
  return tensor;
}

static void gather_counts_negative_indices_from_the_end(void **state) {
  check_gather(VECTOR(WGOPS_F32, 2, 4, 6, 8), VECTOR(WGOPS_I64, -4, -1, -2), 0, WGOPS_OK,
               VECTOR(WGOPS_F32, 2, 8, 6));
}

static void gather_gives_zero_and_an_error_out_of_range(void **state) {
  check_gather(VECTOR(WGOPS_F32, 2, 4), VECTOR(WGOPS_I32, 1, 2, -3), 0, WGOPS_BAD_VALUE,
               VECTOR(WGOPS_F32, 4, 0, 0));
  // The low half alone would be in range.
  check_gather(VECTOR(WGOPS_F32, 2, 4), VECTOR(WGOPS_I64, 0x1p32 + 1), 0, WGOPS_BAD_VALUE,
               VECTOR(WGOPS_F32, 0));
  check_gather(guarded_tensor(WGOPS_I8, WGOPS_SHAPE(0)), VECTOR(WGOPS_I32, 0), 0, WGOPS_BAD_VALUE,
               VECTOR(WGOPS_I8, 0));
}

static void gather_drops_the_axis_for_a_scalar_index(void **state) {
  check_gather(TENSOR(WGOPS_I16, WGOPS_SHAPE(2, 3), 1, 2, 3, 4, 5, 6), SCALAR(WGOPS_I64, 2), 1,
               WGOPS_OK, VECTOR(WGOPS_I16, 3, 6));
}

static void gather_moves_rows_that_straddle_words(void **state) {
  wgops_shape shape = WGOPS_SHAPE(3, 3);
  check_gather(TENSOR(WGOPS_BOOL, shape, 1, 1, 0, 0, 0, 1, 1, 0, 0), VECTOR(WGOPS_I32, 2, 0, 1), 0,
               WGOPS_OK, TENSOR(WGOPS_BOOL, shape, 1, 0, 0, 1, 1, 0, 0, 0, 1));
}

static void moves_keep_signalling_nans_and_subnormals(void **state) {
  const uint64_t signalling = 0xFF800123;
  check_gather(one_word(WGOPS_F32, signalling), VECTOR(WGOPS_I32, 0), 0, WGOPS_OK,
               one_word(WGOPS_F32, signalling));
  check_where(VECTOR(WGOPS_BOOL, 0), VECTOR(WGOPS_F16, 1), one_word(WGOPS_F16, 0x7C01),
              one_word(WGOPS_F16, 0x7C01));
  check_where(VECTOR(WGOPS_BOOL, 1, 0), SCALAR(WGOPS_F32, -0.0), SCALAR(WGOPS_F32, 0x1p-149),
              VECTOR(WGOPS_F32, -0.0, 0x1p-149));
}

static void where_broadcasts_one_branch(void **state) {
  check_where(VECTOR(WGOPS_BOOL, 0, 1, 1, 0, 0, 1, 0), VECTOR(WGOPS_F32, 1, 2, 3, 4, 5, 6, 7),
              VECTOR(WGOPS_F32, -9), VECTOR(WGOPS_F32, -9, 2, 3, -9, -9, 6, -9));
}

static void empty_tensors_give_empty_results(void **state) {
  wgops_shape none = WGOPS_SHAPE(0, 2);
  check_where(guarded_tensor(WGOPS_BOOL, WGOPS_SHAPE(0, 1)), VECTOR(WGOPS_F32, 1, 2),
              SCALAR(WGOPS_F32, 3), guarded_tensor(WGOPS_F32, none));
  check_gather(TENSOR(WGOPS_F32, WGOPS_SHAPE(1, 2), 1, 2),
               guarded_tensor(WGOPS_I64, WGOPS_SHAPE(0)), 0, WGOPS_OK,
               guarded_tensor(WGOPS_F32, none));
  check_cast(guarded_tensor(WGOPS_F32, none), guarded_tensor(WGOPS_I8, none));
}

static void cast_to_bool_is_false_only_for_zeros(void **state) {
  check_cast(VECTOR(WGOPS_F32, 0, -0.0, 0x1p-149, NAN, 0.25), VECTOR(WGOPS_BOOL, 0, 0, 1, 1, 1));
  check_cast(VECTOR(WGOPS_I64, 0, 0x1p32, 256), VECTOR(WGOPS_BOOL, 0, 1, 1));
}

static void cast_to_a_narrower_float_rounds_once_to_even(void **state) {
  check_cast(VECTOR(WGOPS_F32, 2049, 2051, 2049.001, 65519.99, -65520, 0x1p-25, 0x1.8p-24),
             VECTOR(WGOPS_F16, 2048, 2052, 2050, 65504, -INFINITY, 0, 0x1p-23));
  check_cast(VECTOR(WGOPS_F64, 2049 + 0x1p-30), VECTOR(WGOPS_F16, 2050));
  check_cast(VECTOR(WGOPS_I32, 0x1p30 + 0x1p22 + 1), VECTOR(WGOPS_BF16, 0x1p30 + 0x1p23));
  check_cast(one_word(WGOPS_I64, 0x1000001000000001), VECTOR(WGOPS_F32, 0x1p60 + 0x1p37));
  check_cast(VECTOR(WGOPS_F16, -2.75), VECTOR(WGOPS_F32, -2.75));
}

static void cast_to_an_integer_truncates_and_saturates(void **state) {
  check_cast(VECTOR(WGOPS_F32, -7, 4e9, 1e10, NAN, 0.9),
             VECTOR(WGOPS_U32, 0, 4e9, UINT32_MAX, 0, 0));
  check_cast(VECTOR(WGOPS_F32, 0x1p31, -INFINITY, NAN, -1.9),
             VECTOR(WGOPS_I32, INT32_MAX, INT32_MIN, 0, -1));
  check_cast(VECTOR(WGOPS_F32, 0x1p40, -3.5), VECTOR(WGOPS_I64, 0x1p40, -3));
  check_cast(VECTOR(WGOPS_F32, 0x1p63), one_word(WGOPS_I64, INT64_MAX));
  check_cast(VECTOR(WGOPS_F16, 300, -300), VECTOR(WGOPS_I8, 127, -128));
}

static void cast_between_integers_wraps(void **state) {
  check_cast(VECTOR(WGOPS_I32, 130, -2, 515), VECTOR(WGOPS_I8, -126, -2, 3));
  check_cast(VECTOR(WGOPS_I8, -1), one_word(WGOPS_U64, UINT64_MAX));
}

static void cast_to_the_smallest_types_follows_onnx(void **state) {
  check_cast(VECTOR(WGOPS_F32, 1e6, -INFINITY, 0.3, 0x1p-10),
             VECTOR(WGOPS_F8E4M3FN, 448, -448, 0.3125, 0));
  check_cast(VECTOR(WGOPS_F32, -0.0), one_word(WGOPS_F8E5M2FNUZ, 0));
  check_cast(VECTOR(WGOPS_F32, 2.5, 3.5, 100), VECTOR(WGOPS_F4E2M1, 2, 4, 6));
  check_cast(VECTOR(WGOPS_F32, 4.5), one_word(WGOPS_F8E8M0, 130));
  check_cast(VECTOR(WGOPS_F32, 9, -10, 2.7), VECTOR(WGOPS_I4, -7, 6, 2));
}

static void atan_keeps_special_values(void **state) {
  trial t = trial_begin(0);
  wgops_value x = trial_input(&t, VECTOR(WGOPS_F32, -0.0, 1e-20, 1, -INFINITY, NAN));
  trial_finish(&t, wgops_unary(t.graph, "Atan", x),
               VECTOR(WGOPS_F32, -0.0, 1e-20, M_PI_4, -M_PI_2, NAN), EVERYWHERE);
}

static void embedding_gives_zero_rows_without_an_error(void **state) {
  trial t = trial_begin(0);
  wgops_value table = trial_input(&t, TENSOR(WGOPS_F32, WGOPS_SHAPE(3, 2), 1, 2, 3, 4, 5, 6));
  wgops_value ids = trial_input(&t, VECTOR(WGOPS_I32, 0, 1, -1, 2));
  wgops_op *op = OP("Embedding", INT_ATTR("to", WGOPS_F16), INT_ATTR("transpose", 1),
                    INT_ATTR("index_offset", 1));
  trial_finish(&t, APPLY(&t, op, table, ids),
               TENSOR(WGOPS_F16, WGOPS_SHAPE(3, 3), 2, 4, 6, 0, 0, 0, 0, 0, 0), EVERYWHERE);
}

static void check_quantize(wgops_tensor *x, wgops_tensor *zero, wgops_tensor *expected) {
  trial t = trial_begin(0);
  wgops_value scale = trial_input(&t, SCALAR(WGOPS_F32, 6));
  wgops_value y = APPLY(&t, &(wgops_op){.name = "QuantizeLinear"}, trial_input(&t, x), scale,
                        trial_input(&t, zero));
  trial_finish(&t, y, expected, EVERYWHERE);
}

static void quantize_rounds_ties_to_even_and_saturates(void **state) {
  check_quantize(VECTOR(WGOPS_F32, 3, 9, -15, -21, 1e-30, 1e9, -1e9, 747), SCALAR(WGOPS_I8, 3),
                 VECTOR(WGOPS_I8, 3, 5, 1, -1, 3, 127, -128, 127));
  check_quantize(VECTOR(WGOPS_F32, 15, -50, 4e5, 1e4), SCALAR(WGOPS_U16, 7),
                 VECTOR(WGOPS_U16, 9, 0, 65535, 1674));
  check_quantize(VECTOR(WGOPS_F32, NAN, INFINITY, -3e38, 15), SCALAR(WGOPS_U8, 7),
                 VECTOR(WGOPS_U8, 0, 255, 0, 9));
}

static void check_shrink(double bias, double lambd, wgops_tensor *x, wgops_tensor *expected) {
  trial t = trial_begin(0);
  const wgops_op *shrink =
      OP("Shrink", {"bias", WGOPS_ATTR_FLOAT, .f = bias}, {"lambd", WGOPS_ATTR_FLOAT, .f = lambd});
  trial_finish(&t, APPLY(&t, shrink, trial_input(&t, x)), expected, EVERYWHERE);
}

static void shrink_truncates_and_saturates_integers(void **state) {
  check_shrink(2.5, 1.5, VECTOR(WGOPS_I32, -7, -2, -1, 1, 2, 7, 0x1p30 + 9),
               VECTOR(WGOPS_I32, -4, 0, 0, 0, 0, 4, 0x1p30 + 6));
  check_shrink(-3, 0, VECTOR(WGOPS_I8, -127, -1, 0, 126), VECTOR(WGOPS_I8, -128, -4, 0, 127));
  check_shrink(5.5, 0.5, VECTOR(WGOPS_U32, 0, 3, 8), VECTOR(WGOPS_U32, 0, 0, 2));
  check_shrink(1, 0, one_word(WGOPS_I64, INT64_MAX - 2), one_word(WGOPS_I64, INT64_MAX - 3));
}

static void is_inf_detects_the_signs_asked_for(void **state) {
  for (int signs = 0; signs < 8; signs++) {
    int negative = signs & 1, positive = signs >> 1 & 1;
    trial t = trial_begin(signs);
    wgops_tensor *x = VECTOR(signs < 4 ? WGOPS_F32 : WGOPS_F16, -INFINITY, INFINITY, NAN, 65504);
    wgops_op *op =
        OP("IsInf", INT_ATTR("detect_negative", negative), INT_ATTR("detect_positive", positive));
    trial_finish(&t, APPLY(&t, op, trial_input(&t, x)),
                 VECTOR(WGOPS_BOOL, negative, positive, 0, 0), EVERYWHERE);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(gather_counts_negative_indices_from_the_end),
      cmocka_unit_test(gather_gives_zero_and_an_error_out_of_range),
      cmocka_unit_test(gather_drops_the_axis_for_a_scalar_index),
      cmocka_unit_test(gather_moves_rows_that_straddle_words),
      cmocka_unit_test(moves_keep_signalling_nans_and_subnormals),
      cmocka_unit_test(is_inf_detects_the_signs_asked_for),
      cmocka_unit_test(where_broadcasts_one_branch),
      cmocka_unit_test(empty_tensors_give_empty_results),
      cmocka_unit_test(cast_to_bool_is_false_only_for_zeros),
      cmocka_unit_test(cast_to_a_narrower_float_rounds_once_to_even),
      cmocka_unit_test(cast_to_an_integer_truncates_and_saturates),
      cmocka_unit_test(cast_between_integers_wraps),
      cmocka_unit_test(cast_to_the_smallest_types_follows_onnx),
      cmocka_unit_test(atan_keeps_special_values),
      cmocka_unit_test(quantize_rounds_ties_to_even_and_saturates),
      cmocka_unit_test(shrink_truncates_and_saturates_integers),
      cmocka_unit_test(embedding_gives_zero_rows_without_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
