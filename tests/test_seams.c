// Tensors that lie in several buffers, on a GPU whose buffers are made small.
#include <string.h>

#include "core/numbers.h"
#include "support/trial.h"

// Two seams, and a ragged end.
enum { BYTES = 2 * SMALL_BUFFER + 4321 };

static int64_t count_of(wgops_dtype dtype) { return (int64_t)BYTES * 8 / wgops_dtype_bits(dtype); }

static wgops_value matrix(trial *trial, wgops_dtype dtype, int64_t width) {
  return trial_input(trial, random_ordinary(dtype, WGOPS_SHAPE(count_of(dtype) / width, width)));
}

static void bytes_come_back_as_they_went(void **state) {
  const int64_t sizes[] = {SMALL_BUFFER, SMALL_BUFFER + 1, BYTES, (16 << 20) + BYTES};
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    wgops_tensor *sent = random_bytes(WGOPS_U8, WGOPS_SHAPE(sizes[i])), *there = NULL, *back = NULL;
    assert_ok(wgops_tensor_copy(sent, test_device(ON_SMALL_BUFFERS), &there));
    assert_ok(wgops_tensor_copy(there, NULL, &back));
    assert_memory_equal(wgops_tensor_data(back), wgops_tensor_data(sent), sizes[i]);
    wgops_tensor_release(back);
    wgops_tensor_release(there);
    wgops_tensor_release(sent);
  }
}

static void casts_meet_their_seams_at_different_places(void **state) {
  const wgops_dtype pairs[][2] = {{WGOPS_U8, WGOPS_I8},
                                  {WGOPS_F32, WGOPS_F16},
                                  {WGOPS_I4, WGOPS_I8},
                                  {WGOPS_I16, WGOPS_U4},
                                  {WGOPS_I32, WGOPS_I64}};
  for (int i = 0; i < COUNT_OF(pairs); i++) {
    trial t = trial_begin(i);
    wgops_value x = matrix(&t, pairs[i][0], 1);
    trial_finish(&t, wgops_cast(t.graph, x, pairs[i][1]), NULL, ON_SMALL_BUFFERS);
  }
}

static void a_gather_reads_and_writes_every_row(void **state) {
  const wgops_dtype dtypes[] = {WGOPS_U8, WGOPS_F16, WGOPS_F32, WGOPS_I64};
  for (int i = 0; i < COUNT_OF(dtypes); i++) {
    trial t = trial_begin(i);
    int64_t width = i % 2 ? 96 : 101, rows = count_of(dtypes[i]) / width;
    wgops_value table = matrix(&t, dtypes[i], width);
    wgops_tensor *ids = guarded_tensor(WGOPS_I64, WGOPS_SHAPE(rows));
    for (int64_t row = 0; row < rows; row++) ((int64_t *)wgops_tensor_data(ids))[row] = -1 - row;
    trial_finish(&t, wgops_gather(t.graph, table, trial_input(&t, ids), 0), NULL, ON_SMALL_BUFFERS);
  }
}

// Along axis 0, each row of a result reaches through every buffer. Odd rows of halves share words.
static void every_family_crosses_seams(void **state) {
  const wgops_op *ops[] = {OP("Pad", INTS_ATTR("pads", ((int64_t[]){1, 3, 1, 1}), 4)),
                           &(wgops_op){"Transpose"},
                           OP("ReduceMax", INT_ATTR("axes", 0)),
                           OP("Softmax", INT_ATTR("axis", 1)),
                           OP("Softmax", INT_ATTR("axis", 0)),
                           OP("CumSum", INT_ATTR("axis", 0)),
                           OP("CumSum", INT_ATTR("axis", 1))};
  for (int i = 0; i < COUNT_OF(ops); i++) {
    trial t = trial_begin(i);
    wgops_value x = i % 2 ? matrix(&t, WGOPS_F16, 171) : matrix(&t, WGOPS_F32, 120);
    trial_finish(&t, APPLY(&t, ops[i], x), NULL, ON_SMALL_BUFFERS);
  }
}

static void a_product_crosses_seams(void **state) {
  const wgops_shape rights[] = {{2, {40, 44}}, {3, {3, 40, 17}}};
  for (int i = 0; i < COUNT_OF(rights); i++) {
    trial t = trial_begin(i);
    wgops_dtype dtype = i ? WGOPS_F16 : WGOPS_F32;
    wgops_value left = matrix(&t, dtype, 40);
    wgops_value right = trial_input(&t, random_ordinary(dtype, rights[i]));
    trial_finish(&t, wgops_binary(t.graph, "MatMul", left, right), NULL, ON_SMALL_BUFFERS);
  }
}

static void the_ceiling_copies_every_byte(void **state) {
  wgops_device *device = test_device(ON_SMALL_BUFFERS);
  wgops_shape shape = WGOPS_SHAPE(BYTES);
  wgops_tensor *bytes = random_bytes(WGOPS_U8, shape), *from = NULL, *to = NULL, *back = NULL;
  assert_ok(wgops_tensor_copy(bytes, device, &from));
  assert_ok(wgops_tensor_create(device, WGOPS_U8, shape, NULL, &to));
  assert_ok(wgops_copy_run(device, 0, from, to));
  assert_ok(wgops_tensor_copy(to, NULL, &back));
  assert_memory_equal(wgops_tensor_data(back), wgops_tensor_data(bytes), BYTES);
  wgops_tensor_release(back);
  wgops_tensor_release(to);
  wgops_tensor_release(from);
  wgops_tensor_release(bytes);
}

static void a_users_shader_cannot_bind_several_buffers(void **state) {
  wgops_device *device = test_device(ON_SMALL_BUFFERS);
  wgops_binding binding = {0};
  assert_ok(wgops_tensor_create(device, WGOPS_U8, WGOPS_SHAPE(BYTES), NULL, &binding.tensor));
  wgops_shader_options options = {"", "main", "own.wgsl", .bindings = &binding, .binding_count = 1};
  wgops_shader *shader = NULL;
  assert_status(wgops_shader_create(device, &options, &shader), WGOPS_UNSUPPORTED);
  assert_non_null(strstr(wgops_last_error(), "binding 0 is past the limit of 32768 bytes"));
  wgops_tensor_release(binding.tensor);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(bytes_come_back_as_they_went),
      cmocka_unit_test(casts_meet_their_seams_at_different_places),
      cmocka_unit_test(a_gather_reads_and_writes_every_row),
      cmocka_unit_test(every_family_crosses_seams),
      cmocka_unit_test(a_product_crosses_seams),
      cmocka_unit_test(the_ceiling_copies_every_byte),
      cmocka_unit_test(a_users_shader_cannot_bind_several_buffers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
