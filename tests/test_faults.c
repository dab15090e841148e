// Misuse and bad luck give a status and a message, and never an abort.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "gpu/runtime.h"
#include "support/trial.h"

#define assert_refused(call, status, words)                                           \
  do {                                                                                \
    assert_status(call, status);                                                      \
    if (!strstr(wgops_last_error(), words)) fail_msg("said: %s", wgops_last_error()); \
  } while (0)

static const wgops_op negate = {.name = "Neg"};
static const unsigned both_kinds[] = {ON_BEST_CPU, ON_GPU};

static wgops_tensor *ones_on(wgops_device *device) {
  wgops_tensor *tensor = NULL;
  assert_ok(wgops_tensor_create(device, WGOPS_F32, WGOPS_SHAPE(3), (float[]){1, 1, 1}, &tensor));
  return tensor;
}

static wgops_device *open_named(const char *name) {
  wgops_device *device = NULL;
  assert_ok(wgops_device_open(&(wgops_device_options){.name = name}, &device));
  return device;
}

static void assert_still_works(wgops_device *device) {
  wgops_tensor *x = ones_on(device), *y = NULL;
  float result[3];
  assert_ok(wgops_call(device, &negate, &x, 1, &y, 1));
  assert_ok(wgops_tensor_read(y, result, sizeof result));
  assert_true(result[2] == -1);
  wgops_tensor_release(x);
  wgops_tensor_release(y);
}

static void a_tensor_too_large_is_refused(void **state) {
  (void)state;
  for (int i = 0; i < 2; i++) {
    wgops_device *device = test_device(both_kinds[i]);
    wgops_tensor *x = ones_on(device), *huge = NULL;
    wgops_status made = wgops_tensor_create(device, WGOPS_F64, WGOPS_SHAPE(1LL << 50), NULL, &huge);
    assert_true(made == WGOPS_UNSUPPORTED || made == WGOPS_OUT_OF_MEMORY);
    assert_non_null(strstr(wgops_last_error(), "9007199254740992 bytes"));
    const int64_t shape[] = {1LL << 48, 3};
    wgops_status ran =
        wgops_call(device, OP("Expand", INTS_ATTR("shape", shape, 2)), &x, 1, &huge, 1);
    assert_true(ran == WGOPS_UNSUPPORTED || ran == WGOPS_OUT_OF_MEMORY);
    assert_non_null(strstr(wgops_last_error(), "bytes"));
    assert_null(huge);
    wgops_tensor_release(x);
    assert_still_works(device);
  }
}

static void tensors_of_another_device_are_refused(void **state) {
  (void)state;
  wgops_device *gpu = test_device(ON_GPU), *other = test_device(ON_DEFAULT_LIMITS);
  wgops_tensor *here = ones_on(gpu), *there = ones_on(other), *host = ones_on(NULL), *y = NULL;
  assert_refused(wgops_call(gpu, &negate, &there, 1, &y, 1), WGOPS_INVALID, "another device");
  assert_refused(wgops_call(test_device(ON_BEST_CPU), &negate, &here, 1, &y, 1), WGOPS_INVALID,
                 "another device");
  assert_refused(wgops_call(gpu, &negate, &here, 1, &there, 1), WGOPS_INVALID, "not on the plan's");
  assert_refused(wgops_call(gpu, &negate, &here, 1, &host, 1), WGOPS_INVALID, "not on the plan's");
  assert_still_works(gpu);
  wgops_tensor_release(here);
  wgops_tensor_release(there);
  wgops_tensor_release(host);
}

static void an_output_may_not_overlap_an_input(void **state) {
  (void)state;
  for (int i = 0; i < 2; i++) {
    wgops_device *device = test_device(both_kinds[i]);
    wgops_tensor *x = ones_on(device);
    assert_refused(wgops_call(device, &negate, &x, 1, &x, 1), WGOPS_INVALID, "overlaps");
    wgops_tensor_release(x);
    assert_still_works(device);
  }
  float memory[5] = {0};
  wgops_tensor *front = NULL, *back = NULL;
  assert_ok(wgops_tensor_borrow(WGOPS_F32, WGOPS_SHAPE(3), memory, NULL, NULL, &front));
  assert_ok(wgops_tensor_borrow(WGOPS_F32, WGOPS_SHAPE(3), memory + 2, NULL, NULL, &back));
  assert_refused(wgops_call(test_device(ON_BEST_CPU), &negate, &front, 1, &back, 1), WGOPS_INVALID,
                 "overlaps");
  wgops_tensor_release(front);
  wgops_tensor_release(back);
}

// The outputs lie side by side in a shuffled order, with the input after them.
static void one_overlap_among_many_outputs_is_found(void **state) {
  enum { COUNT = 1000 };
  static float memory[2 * COUNT + 2];
  wgops_graph *graph = wgops_graph_create();
  wgops_value x = wgops_input(graph, "x", WGOPS_F32, WGOPS_SHAPE(2));
  wgops_tensor *tensors[COUNT + 1], *astride = NULL;
  for (int64_t n = 0; n <= COUNT; n++) {
    float *start = memory + 2 * (n < COUNT ? n * 37 % COUNT : n);
    assert_ok(wgops_tensor_borrow(WGOPS_F32, WGOPS_SHAPE(2), start, NULL, NULL, &tensors[n]));
    if (n < COUNT) wgops_output(graph, "y", x);
  }
  assert_ok(wgops_tensor_borrow(WGOPS_F32, WGOPS_SHAPE(2), memory + 701, NULL, NULL, &astride));
  wgops_plan *plan = NULL;
  assert_ok(wgops_compile(test_device(ON_BEST_CPU), graph, &plan));
  assert_ok(wgops_plan_run(plan, &tensors[COUNT], 1, tensors, COUNT));
  assert_refused(wgops_plan_run(plan, &astride, 1, tensors, COUNT), WGOPS_INVALID, "overlaps");
  wgops_tensor_release(tensors[5]);
  tensors[5] = astride;
  assert_refused(wgops_plan_run(plan, &tensors[COUNT], 1, tensors, COUNT), WGOPS_INVALID,
                 "overlaps");
  for (int n = 0; n <= COUNT; n++) wgops_tensor_release(tensors[n]);
  wgops_plan_release(plan);
  wgops_graph_release(graph);
}

static void missing_arguments_are_named(void **state) {
  (void)state;
  wgops_device *device = test_device(ON_BEST_CPU);
  wgops_tensor *x = ones_on(device), *none = NULL, *y = NULL;
  float too_few[2];
  assert_refused(wgops_call(NULL, &negate, &x, 1, &y, 1), WGOPS_INVALID, "device");
  assert_refused(wgops_call(device, NULL, &x, 1, &y, 1), WGOPS_INVALID, "op");
  assert_refused(wgops_call(device, &negate, &none, 1, &y, 1), WGOPS_INVALID, "Neg");
  assert_refused(wgops_call(device, &negate, &x, 1, NULL, 1), WGOPS_INVALID, "outputs");
  assert_refused(wgops_plan_run(NULL, &x, 1, &y, 1), WGOPS_INVALID, "plan");
  assert_string_equal(wgops_last_error(), "plan is NULL");
  assert_refused(wgops_tensor_read(x, too_few, sizeof too_few), WGOPS_INVALID, "12 bytes");
  wgops_tensor_release(x);
}

static void negative_counts_are_refused(void **state) {
  (void)state;
  wgops_device *device = test_device(ON_BEST_CPU);
  wgops_tensor *x = ones_on(device), *y = NULL;
  const wgops_op softmax = {"Softmax", &(wgops_attr){.name = "axis"}, .attr_count = -1};
  assert_refused(wgops_call(device, &softmax, &x, 1, &y, 1), WGOPS_INVALID, "negative");
  assert_refused(wgops_call(device, &negate, &x, -1, &y, 1), WGOPS_INVALID, "negative");
  assert_refused(wgops_safetensors_save("/dev/null", &(wgops_named_tensor){"x", x}, -1),
                 WGOPS_INVALID, "negative");
  for (int i = 0; i < 3; i++) {
    wgops_graph *graph = wgops_graph_create();
    wgops_value value = wgops_constant(graph, x);
    const wgops_op *op = i == 0 ? &softmax : &negate;
    wgops_output(graph, "y",
                 wgops_apply(graph, op, &value, i == 1 ? -1 : 1, NULL, i == 2 ? -1 : 1));
    wgops_plan *plan = NULL;
    assert_refused(wgops_compile(device, graph, &plan), WGOPS_INVALID, "negative");
    wgops_graph_release(graph);
  }
  wgops_tensor_release(x);
}

static void an_export_needs_distinct_names(void **state) {
  (void)state;
  wgops_tensor *inputs[] = {ones_on(NULL), ones_on(NULL)};
  for (int repeats_input = 0; repeats_input < 2; repeats_input++) {
    wgops_graph *graph = wgops_graph_create();
    wgops_output(graph, "y", wgops_input(graph, "x", WGOPS_F32, WGOPS_SHAPE(3)));
    wgops_output(graph, repeats_input ? "z" : "y",
                 wgops_input(graph, repeats_input ? "x" : "w", WGOPS_F32, WGOPS_SHAPE(3)));
    assert_refused(wgops_export(graph, inputs, 2, "/dev/null/plan"), WGOPS_INVALID,
                   repeats_input ? "two inputs are named 'x'" : "two outputs are named 'y'");
    wgops_graph_release(graph);
  }
  wgops_tensor_release(inputs[0]);
  wgops_tensor_release(inputs[1]);
}

// With work still queued, and the one result that is kept read last.
static void release_in_order(const char *device_name, int order) {
  wgops_device *device = open_named(device_name);
  wgops_tensor *x = ones_on(device), *y = NULL;
  wgops_graph *graph = wgops_graph_create();
  wgops_output(graph, "y", wgops_unary(graph, "Neg", wgops_constant(graph, x)));
  wgops_plan *plan = NULL;
  assert_ok(wgops_compile(device, graph, &plan));
  assert_ok(wgops_plan_run(plan, NULL, 0, &y, 1));
  int left[] = {0, 1, 2, 3};
  for (int count = 4; count; order /= count--) {
    int chosen = left[order % count];
    left[order % count] = left[count - 1];
    if (chosen == 0) wgops_device_release(device);
    if (chosen == 1) wgops_tensor_release(x);
    if (chosen == 2) wgops_graph_release(graph);
    if (chosen == 3) wgops_plan_release(plan);
  }
  float result[3];
  assert_ok(wgops_tensor_read(y, result, sizeof result));
  assert_true(result[0] == -1);
  wgops_tensor_release(y);
}

static void objects_are_released_in_any_order(void **state) {
  (void)state;
  for (int order = 0; order < 24; order++) {
    release_in_order("cpu", order);
    release_in_order("gpu", order);
  }
}

static void a_lost_device_is_reported(void **state) {
  (void)state;
  for (int queued = 0; queued < 2; queued++) {
    wgops_device *device = open_named("gpu");
    wgops_tensor *x = ones_on(device), *y = NULL, *large = NULL;
    float result[3];
    assert_still_works(device);
    if (queued) assert_ok(wgops_call(device, &negate, &x, 1, &y, 1));
    wgpuDeviceDestroy(gpu_of(device)->device);
    assert_refused(wgops_tensor_read(x, result, sizeof result), WGOPS_DEVICE_FAILED, "lost");
    assert_refused(wgops_call(device, &negate, &x, 1, &y, 1), WGOPS_DEVICE_FAILED, "lost");
    assert_refused(wgops_tensor_write(x, result, sizeof result), WGOPS_DEVICE_FAILED, "lost");
    assert_refused(wgops_tensor_create(device, WGOPS_U8, WGOPS_SHAPE(1 << 20), NULL, &large),
                   WGOPS_DEVICE_FAILED, "lost");
    assert_refused(wgops_device_wait(device), WGOPS_DEVICE_FAILED, "lost");
    wgops_tensor_release(x);
    wgops_tensor_release(y);
    wgops_device_release(device);
  }
}

static void without_a_driver_there_is_the_cpu(void **state) {
  (void)state;
  const char *setting = getenv("VK_DRIVER_FILES");
  char *drivers = setting ? strdup(setting) : NULL;
  setenv("VK_DRIVER_FILES", "/no/such/driver.json", 1);
  wgops_device *device = NULL;
  assert_int_equal(wgops_device_list(NULL, 0), 1);
  assert_refused(wgops_device_open(&(wgops_device_options){.name = "gpu"}, &device),
                 WGOPS_DEVICE_FAILED, "driver");
  device = open_named("auto");
  assert_int_equal(wgops_device_describe(device)->kind, WGOPS_DEVICE_CPU);
  wgops_device_release(device);
  drivers ? setenv("VK_DRIVER_FILES", drivers, 1) : unsetenv("VK_DRIVER_FILES");
  free(drivers);
}

static void a_full_disk_leaves_the_old_file(void **state) {
  (void)state;
  char folder[] = "/tmp/wgops-XXXXXX";
  char path[64];
  snprintf(path, sizeof path, "%s/x.npy", mkdtemp(folder));
  wgops_tensor *small = ones_on(NULL), *large = random_bytes(WGOPS_U8, WGOPS_SHAPE(1 << 20));
  assert_ok(wgops_npy_save(path, small));
  assert_refused(wgops_npy_save("/dev/full", large), WGOPS_IO_FAILED, "No space");

  struct rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max});
  wgops_status status = wgops_npy_save(path, large);
  setrlimit(RLIMIT_FSIZE, &usual);
  assert_refused(status, WGOPS_IO_FAILED, "too large");

  wgops_tensor *kept = NULL;
  assert_ok(wgops_npy_load(path, &kept));
  assert_int_equal(wgops_tensor_count(kept), 3);
  unlink(path);
  assert_int_equal(rmdir(folder), 0);  // So no partial file is left either.
  wgops_tensor_release(kept);
  wgops_tensor_release(small);
  wgops_tensor_release(large);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_tensor_too_large_is_refused),
      cmocka_unit_test(tensors_of_another_device_are_refused),
      cmocka_unit_test(an_output_may_not_overlap_an_input),
      cmocka_unit_test(one_overlap_among_many_outputs_is_found),
      cmocka_unit_test(missing_arguments_are_named),
      cmocka_unit_test(negative_counts_are_refused),
      cmocka_unit_test(an_export_needs_distinct_names),
      cmocka_unit_test(objects_are_released_in_any_order),
      cmocka_unit_test(a_lost_device_is_reported),
      cmocka_unit_test(without_a_driver_there_is_the_cpu),
      cmocka_unit_test(a_full_disk_leaves_the_old_file),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
