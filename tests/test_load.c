// Long use and large graphs: what is cached stays bounded, and what is warm makes nothing new.
#include <malloc.h>

#include "support/trial.h"

static const unsigned both_kinds[] = {ON_BEST_CPU, ON_GPU};

#ifdef __SANITIZE_ADDRESS__
size_t __sanitizer_get_current_allocated_bytes(void);
static int64_t heap_bytes(void) { return (int64_t)__sanitizer_get_current_allocated_bytes(); }
#else
static int64_t heap_bytes(void) { return (int64_t)(mallinfo2().uordblks + mallinfo2().hblkhd); }
#endif

static void call_with_length(wgops_device *device, const char *op, int64_t length) {
  wgops_tensor *x = NULL, *y = NULL;
  assert_ok(wgops_tensor_create(device, WGOPS_F32, WGOPS_SHAPE(length), NULL, &x));
  assert_ok(wgops_call(device, &(wgops_op){.name = op}, &x, 1, &y, 1));
  wgops_tensor_release(y);
  wgops_tensor_release(x);
}

// The heap must not grow once a fifth of the rounds have filled the caches. Nothing waits.
static void assert_flat(wgops_device *device, int rounds, int distinct_lengths) {
  if (device == test_device(ON_GPU)) fill_encoder_pool(device);
  int64_t settled = 0;
  for (int round = 0; round < rounds; round++) {
    if (round == rounds / 5) {
      assert_ok(wgops_device_wait(device));
      settled = heap_bytes();
    }
    call_with_length(device, "Abs", 1 + round % distinct_lengths);
  }
  assert_ok(wgops_device_wait(device));
  assert_int_in_range(heap_bytes() - settled, INT64_MIN, (1 << 20) - 1);
}

static void a_million_calls_keep_memory_flat(void **state) {
  (void)state;
  for (int i = 0; i < 2; i++) assert_flat(test_device(both_kinds[i]), 1000000, 2);
}

static void ten_thousand_shapes_keep_memory_flat(void **state) {
  (void)state;
  for (int i = 0; i < 2; i++) {
    // Once through for the buffer pool, which holds a few of each size.
    for (int length = 1; length <= 10000; length += 32) {
      call_with_length(test_device(both_kinds[i]), "Abs", length);
    }
    assert_flat(test_device(both_kinds[i]), 10000, 10000);
  }
}

static void a_hundred_lengths_share_pipelines(void **state) {
  (void)state;
  wgops_device *device = test_device(ON_GPU);
  int64_t before = wgops_device_counters(device).pipelines;
  for (int64_t i = 1; i <= 100; i++) call_with_length(device, "Neg", i * i * i + i);
  assert_int_in_range(wgops_device_counters(device).pipelines - before, 1, 5);
}

// Each link is shared by the next two nodes and reversed, so that kernels and temporaries abound.
static wgops_plan *compile_chain(wgops_device *device, int nodes) {
  wgops_graph *graph = wgops_graph_create();
  wgops_value x = wgops_input(graph, "x", WGOPS_F32, WGOPS_SHAPE(16, 16));
  for (int i = 0; i < nodes / 3; i++) {
    wgops_value bent = wgops_unary(graph, "Tanh", x);
    x = wgops_binary(graph, "Add", bent, wgops_unary(graph, "Transpose", bent));
  }
  wgops_output(graph, "y", x);
  wgops_plan *plan = NULL;
  assert_ok(wgops_compile(device, graph, &plan));
  wgops_graph_release(graph);
  return plan;
}

static void a_plans_memory_is_linear_in_its_nodes(void **state) {
  (void)state;
  int64_t bytes[2];
  for (int i = 0; i < 2; i++) {
    int64_t before = heap_bytes();
    wgops_plan *plan = compile_chain(test_device(ON_BEST_CPU), i ? 10000 : 1000);
    bytes[i] = heap_bytes() - before;
    wgops_plan_release(plan);
  }
  assert_int_in_range(bytes[1], bytes[0], 12 * bytes[0]);
}

static void a_warm_plan_makes_nothing(void **state) {
  (void)state;
  wgops_device *device = test_device(ON_GPU);
  wgops_plan *plan = compile_chain(device, 30);
  wgops_tensor *x = random_tensor(WGOPS_F32, WGOPS_SHAPE(16, 16)), *y = NULL;
  wgops_counters warm = {0};
  for (int run = 0; run < 50; run++) {
    if (run == 2) warm = wgops_device_counters(device);
    assert_ok(wgops_plan_run(plan, &x, 1, &y, 1));
  }
  wgops_counters now = wgops_device_counters(device);
  assert_int_equal(now.buffers, warm.buffers);
  assert_int_equal(now.pipelines, warm.pipelines);
  assert_int_equal(now.bind_groups, warm.bind_groups);
  assert_int_equal(now.schedules, warm.schedules);
  assert_true(now.dispatches > warm.dispatches);
  wgops_tensor_release(x);
  wgops_tensor_release(y);
  wgops_plan_release(plan);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_million_calls_keep_memory_flat),
      cmocka_unit_test(ten_thousand_shapes_keep_memory_flat),
      cmocka_unit_test(a_hundred_lengths_share_pipelines),
      cmocka_unit_test(a_plans_memory_is_linear_in_its_nodes),
      cmocka_unit_test(a_warm_plan_makes_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
