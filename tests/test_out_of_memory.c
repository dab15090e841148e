// Fails each of wgops's own allocations in turn. The linker sends them here.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/trial.h"

static int64_t allocations_left = -1;  // Before the one that fails; negative for never.
static bool has_failed;

static bool fails_now(void) {
  bool fails = __atomic_fetch_sub(&allocations_left, 1, __ATOMIC_RELAXED) == 0;
  if (fails) has_failed = true;
  return fails;
}

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*): the linker's names.
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes);
int __real_posix_memalign(void **out_memory, size_t alignment, size_t bytes);

void *__wrap_malloc(size_t bytes) { return fails_now() ? NULL : __real_malloc(bytes); }

void *__wrap_calloc(size_t count, size_t bytes) {
  return fails_now() ? NULL : __real_calloc(count, bytes);
}

void *__wrap_realloc(void *memory, size_t bytes) {
  return fails_now() ? NULL : __real_realloc(memory, bytes);
}

int __wrap_posix_memalign(void **out_memory, size_t alignment, size_t bytes) {
  return fails_now() ? ENOMEM : __real_posix_memalign(out_memory, alignment, bytes);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl*)

// Each attempt must succeed or name the cause, and the last, with nothing failing, must succeed.
static void fail_each_allocation(wgops_status (*attempt)(const void *context),
                                 const void *context) {
  int64_t refusals = 0;
  has_failed = true;
  for (int64_t spared = 0; has_failed; spared++) {
    has_failed = false;
    allocations_left = spared;
    wgops_status status = attempt(context);
    allocations_left = -1;
    if (status == WGOPS_OK) continue;
    refusals++;
    if (!has_failed || status != WGOPS_OUT_OF_MEMORY || !strstr(wgops_last_error(), "memory")) {
      fail_msg("allocation %lld gave status %d: %s", (long long)spared, status, wgops_last_error());
    }
  }
  assert_true(refusals > 0);
}

static wgops_status open_device(const void *name) {
  wgops_device *device = NULL;
  wgops_status status = wgops_device_open(&(wgops_device_options){.name = name}, &device);
  wgops_device_release(device);
  return status;
}

static void opening_a_device(void **state) {
  (void)state;
  fail_each_allocation(open_device, "cpu");
  fail_each_allocation(open_device, "gpu");
}

// A gather, a product, a reduction and a join: every family, with weights and temporaries.
static wgops_graph *small_model(wgops_tensor *weights) {
  wgops_graph *graph = wgops_graph_create();
  wgops_value ids = wgops_input(graph, "ids", WGOPS_I32, WGOPS_SHAPE(-1));
  wgops_value table = wgops_constant(graph, weights);
  wgops_value product = wgops_binary(graph, "MatMul", wgops_gather(graph, table, ids, 0), table);
  wgops_value shares = wgops_unary(graph, "Softmax", product);
  wgops_value sums = wgops_apply(graph, OP("CumSum", INT_ATTR("axis", 1)), &shares, 1, NULL, 1);
  wgops_value both[] = {sums, sums};
  wgops_output(graph, "y", wgops_apply(graph, OP("Concat", INT_ATTR("axis", 0)), both, 2, NULL, 1));
  return graph;
}

static wgops_status run_model(const void *kind) {
  enum { WIDTH = 16 };
  static const float elements[WIDTH * WIDTH] = {1, 2, 3};
  wgops_device *device = test_device(*(const unsigned *)kind);
  wgops_tensor *weights = NULL, *ids = NULL, *y = NULL, *doubled = NULL;
  wgops_plan *plan = NULL;
  float result[4][WIDTH];
  wgops_status status =
      wgops_tensor_create(NULL, WGOPS_F32, WGOPS_SHAPE(WIDTH, WIDTH), elements, &weights);
  wgops_graph *graph = status ? NULL : small_model(weights);
  if (!status)
    status = wgops_tensor_create(NULL, WGOPS_I32, WGOPS_SHAPE(2), (int32_t[]){0, 1}, &ids);
  if (!status) status = wgops_compile(device, graph, &plan);
  if (!status) status = wgops_plan_run(plan, &ids, 1, &y, 1);
  if (!status) {
    status =
        wgops_call(device, &(wgops_op){.name = "Add"}, (wgops_tensor *[]){y, y}, 2, &doubled, 1);
  }
  if (!status) status = wgops_tensor_read(doubled, result, sizeof result);
  if (!status) assert_float_equal(result[2][WIDTH - 1], 2, 1e-5);
  wgops_plan_release(plan);
  wgops_graph_release(graph);
  wgops_tensor *tensors[] = {weights, ids, y, doubled};
  for (int i = 0; i < 4; i++) wgops_tensor_release(tensors[i]);
  return status;
}

static void running_a_model(void **state) {
  (void)state;
  static const unsigned kinds[] = {ON_BEST_CPU, ON_GPU};
  for (int i = 0; i < 2; i++) {
    test_device(kinds[i]);
    fail_each_allocation(run_model, &kinds[i]);
  }
}

static wgops_status save_and_load(const void *path) {
  wgops_tensor *saved = NULL, *loaded = NULL;
  wgops_named_tensor *named = NULL;
  int count = 0;
  wgops_status status = wgops_tensor_create(NULL, WGOPS_I8, WGOPS_SHAPE(3), "abc", &saved);
  if (!status) status = wgops_npy_save(path, saved);
  if (!status) status = wgops_npy_load(path, &loaded);
  if (!status) status = wgops_safetensors_save(path, &(wgops_named_tensor){"x", loaded}, 1);
  if (!status) status = wgops_safetensors_load(path, &named, &count);
  if (!status) assert_memory_equal(wgops_tensor_data(named[0].tensor), "abc", 3);
  wgops_named_tensors_release(named, count);
  wgops_tensor_release(loaded);
  wgops_tensor_release(saved);
  return status;
}

static void saving_and_loading(void **state) {
  (void)state;
  char path[] = "/tmp/wgops-XXXXXX";
  close(mkstemp(path));
  fail_each_allocation(save_and_load, path);
  unlink(path);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(opening_a_device),
      cmocka_unit_test(running_a_model),
      cmocka_unit_test(saving_and_loading),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
