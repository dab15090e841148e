// The tuning cache, as a stored format and as a file that several processes share.
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/trial.h"

static char cache_file[128];

// A plan of one kernel, on a device of its own that has just read the cache.
static wgops_plan *open_plan(int64_t length, bool untuned) {
  wgops_device *device = NULL;
  wgops_plan *plan = NULL;
  assert_ok(wgops_device_open(&(wgops_device_options){.name = "cpu", .untuned = untuned}, &device));
  wgops_graph *graph = wgops_graph_create();
  wgops_value x = wgops_input(graph, "x", WGOPS_F32, WGOPS_SHAPE(length));
  wgops_output(graph, "y", wgops_unary(graph, "Atan", x));
  assert_ok(wgops_compile(device, graph, &plan));
  wgops_graph_release(graph);
  wgops_device_release(device);
  return plan;
}

static int tile_for(int64_t length, bool untuned) {
  wgops_plan *plan = open_plan(length, untuned);
  wgops_kernel_info info;
  assert_ok(wgops_plan_kernel(plan, 0, &info));
  wgops_plan_release(plan);
  return info.tuning.knobs[WGOPS_TILE];
}

enum { ODD_TILE = 256 };

static wgops_status remember_tile(int64_t length) {
  wgops_plan *plan = open_plan(length, true);
  assert_ok(wgops_plan_tune(plan, 0, &(wgops_tuning){.knobs[WGOPS_TILE] = ODD_TILE}));
  wgops_status status = wgops_plan_remember(plan, 0);
  wgops_plan_release(plan);
  return status;
}

static void write_cache(const char *text) {
  FILE *file = fopen(cache_file, "w");
  fputs(text, file);
  fclose(file);
}

static void a_tuning_serves_its_class_of_shapes(void **state) {
  (void)state;
  assert_ok(remember_tile(100000));
  assert_int_equal(tile_for(100001, false), ODD_TILE);
  assert_int_not_equal(tile_for(100000, true), ODD_TILE);
  assert_int_not_equal(tile_for(1000000, false), ODD_TILE);
}

static void forgetting_removes_only_that_entry(void **state) {
  (void)state;
  assert_ok(remember_tile(100000));
  assert_ok(remember_tile(300000));
  wgops_plan *plan = open_plan(100000, true);
  for (int i = 0; i < 2; i++) assert_ok(wgops_plan_forget(plan, 0));
  wgops_plan_release(plan);
  assert_int_not_equal(tile_for(100000, false), ODD_TILE);
  assert_int_equal(tile_for(300000, false), ODD_TILE);
}

static void writers_at_once_lose_nothing(void **state) {
  (void)state;
  enum { WRITERS = 12 };
  for (int i = 0; i < WRITERS; i++) {
    if (!fork()) _exit((int)remember_tile(4096LL << i));
  }
  for (int i = 0, status = 0; i < WRITERS; i++) assert_true(wait(&status) > 0 && status == 0);
  for (int i = 0; i < WRITERS; i++) assert_int_equal(tile_for(4096LL << i, false), ODD_TILE);
}

static void a_damaged_cache_is_ignored_and_replaced(void **state) {
  (void)state;
  const char *damaged[] = {"", "{\"format\": 1, \"dev", "[1]", "{\"format\": 1, \"devices\": 7}"};
  for (int i = 0; i < 4; i++) {
    write_cache(damaged[i]);
    assert_int_not_equal(tile_for(100000, false), ODD_TILE);
    assert_ok(remember_tile(100000));
    assert_int_equal(tile_for(100000, false), ODD_TILE);
  }
}

static void a_newer_format_is_left_alone(void **state) {
  (void)state;
  write_cache("{\"format\": 2}");
  assert_status(remember_tile(100000), WGOPS_UNSUPPORTED);
  assert_non_null(strstr(wgops_last_error(), "newer"));
}

// Users' caches hold this key, so a change to how keys are made needs a migration.
static void format_1_opens(void **state) {
  (void)state;
  wgops_device_info cpu;
  wgops_device_list(&cpu, 1);
  char text[1024];
  snprintf(text, sizeof text,
           "{\"format\": 1, \"devices\": {\"%s; %s\": "
           "{\"a555686efe7e6f8d points=2^16 row=2^16\": {\"TILE\": 256}}}}",
           cpu.name, cpu.driver);
  write_cache(text);
  assert_int_equal(tile_for(100000, false), ODD_TILE);
}

int main(void) {
  omp_set_num_threads(1);  // As in a forked child; the thread count is part of a device's key.
  char folder[] = "/tmp/wgops-XXXXXX";
  setenv("XDG_CACHE_HOME", mkdtemp(folder), 1);
  snprintf(cache_file, sizeof cache_file, "%s/wgops/tuning.json", folder);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_tuning_serves_its_class_of_shapes),
      cmocka_unit_test(forgetting_removes_only_that_entry),
      cmocka_unit_test(writers_at_once_lose_nothing),
      cmocka_unit_test(a_damaged_cache_is_ignored_and_replaced),
      cmocka_unit_test(a_newer_format_is_left_alone),
      cmocka_unit_test(format_1_opens),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  const char *made[] = {"wgops/tuning.json", "wgops/tuning.json.lock", "wgops", ""};
  for (int i = 0; i < 4; i++) {
    snprintf(cache_file, sizeof cache_file, "%s/%s", folder, made[i]);
    remove(cache_file);
  }
  return failures;
}
