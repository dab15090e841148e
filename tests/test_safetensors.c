#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "wgops.h"

static char path[] = "/tmp/wgops-safetensors-XXXXXX";
static const uint8_t elements[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

static int make_file(void **state) {
  (void)state;
  return close(mkstemp(path));
}

static int remove_file(void **state) {
  (void)state;
  return unlink(path);
}

static void write_file(const char *header) {
  FILE *file = fopen(path, "wb");
  assert_non_null(file);
  fwrite(&(uint64_t){strlen(header)}, sizeof(uint64_t), 1, file);
  fputs(header, file);
  fwrite(elements, 1, sizeof elements, file);
  fclose(file);
}

static void tensors_survive_a_round_trip(void **state) {
  (void)state;
  wgops_named_tensor saved[] = {{"\"odd\"", NULL}, {"é", NULL}, {"scalar", NULL}, {"empty", NULL}};
  wgops_tensor_create(NULL, WGOPS_U8, WGOPS_SHAPE(3), elements, &saved[0].tensor);
  wgops_tensor_create(NULL, WGOPS_BF16, WGOPS_SHAPE(2, 3), elements, &saved[1].tensor);
  wgops_tensor_create(NULL, WGOPS_I64, (wgops_shape){0}, elements, &saved[2].tensor);
  wgops_tensor_create(NULL, WGOPS_F32, WGOPS_SHAPE(0, 2), elements, &saved[3].tensor);
  assert_int_equal(wgops_safetensors_save(path, saved, 4), WGOPS_OK);
  assert_int_equal(wgops_safetensors_save(path, (wgops_named_tensor[]){saved[0], saved[0]}, 2),
                   WGOPS_INVALID);

  wgops_named_tensor *loaded = NULL;
  int count = 0;
  assert_int_equal(wgops_safetensors_load(path, &loaded, &count), WGOPS_OK);
  assert_int_equal(count, 4);
  const int widest_first[] = {2, 3, 1, 0};
  for (int i = 0; i < count; i++) {
    wgops_named_tensor original = saved[widest_first[i]];
    const wgops_tensor *tensor = loaded[i].tensor;
    assert_string_equal(loaded[i].name, original.name);
    assert_int_equal(wgops_tensor_dtype(tensor), wgops_tensor_dtype(original.tensor));
    assert_int_equal(wgops_tensor_shape(tensor)->rank, wgops_tensor_shape(original.tensor)->rank);
    assert_int_equal(wgops_tensor_count(tensor), wgops_tensor_count(original.tensor));
    assert_memory_equal(wgops_tensor_data(tensor), elements, wgops_tensor_bytes(tensor));
    wgops_tensor_release(original.tensor);
  }
  wgops_named_tensors_release(loaded, count);
}

static void metadata_and_unaligned_tensors_load(void **state) {
  (void)state;
  write_file(
      "{\"__metadata__\":{},\"w\":{\"dtype\":\"F32\",\"shape\":[2],\"data_offsets\":[2,10]}}");
  wgops_named_tensor *loaded = NULL;
  int count = 0;
  assert_int_equal(wgops_safetensors_load(path, &loaded, &count), WGOPS_OK);
  assert_int_equal(count, 1);
  assert_int_equal((uintptr_t)wgops_tensor_data(loaded->tensor) % sizeof(float), 0);
  assert_memory_equal(wgops_tensor_data(loaded->tensor), elements + 2, 8);
  wgops_named_tensors_release(loaded, count);
}

static void damage_is_named(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"[", "header is damaged"},
      {"{\"w\":{\"dtype\":\"F32\",\"shape\":[8],\"data_offsets\":[0,32]}}", "cut short"},
      {"{\"w\":{\"dtype\":\"F32\",\"shape\":[3],\"data_offsets\":[0,8]}}", "12 bytes, not 8"},
      {"{\"w\":{\"dtype\":\"F32\",\"shape\":[1],\"data_offsets\":[-4,0]}}", "offsets are damaged"},
      {"{\"w\":{\"dtype\":\"C64\",\"shape\":[1],\"data_offsets\":[0,8]}}", "'C64'"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    write_file(cases[i][0]);
    wgops_named_tensor *loaded = NULL;
    assert_int_not_equal(wgops_safetensors_load(path, &loaded, &(int){0}), WGOPS_OK);
    assert_null(loaded);
    assert_non_null(strstr(wgops_last_error(), cases[i][1]));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(tensors_survive_a_round_trip),
      cmocka_unit_test(metadata_and_unaligned_tensors_load),
      cmocka_unit_test(damage_is_named),
  };
  return cmocka_run_group_tests(tests, make_file, remove_file);
}
