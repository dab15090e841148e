// Whatever the tuning cache holds, results are right and a new entry can be stored.
#include "plan/tuning.h"

#include <jansson.h>
#include <stdlib.h>

#include "fuzz.h"

enum { SIDE = 19 };

static void must(bool holds) {
  if (holds) return;
  fprintf(stderr, "%s\n", wgops_last_error());
  abort();
}

static wgops_graph *graph_of(const char *op, int input_count) {
  wgops_graph *graph = wgops_graph_create();
  wgops_value x = wgops_input(graph, "x", WGOPS_F32, WGOPS_SHAPE(SIDE, SIDE));
  wgops_value inputs[] = {x, x};
  wgops_output(graph, "y",
               wgops_apply(graph, &(wgops_op){.name = op}, inputs, input_count, NULL, 1));
  return graph;
}

// Keys are hashes that no search would find, so the cache's first entry is given this kernel's.
static void lend_first_entry(wgops_device *cpu, wgops_plan *plan) {
  wgops_kernel_info kernel;
  must(wgops_plan_kernel(plan, 0, &kernel) == WGOPS_OK);
  json_object_set(cpu->tunings, kernel.key, json_object_iter_value(json_object_iter(cpu->tunings)));
}

static void check_tuned(wgops_device *cpu, wgops_graph *graph, wgops_tensor *x) {
  wgops_plan *plan = NULL;
  must(wgops_compile(cpu, graph, &plan) == WGOPS_OK);
  lend_first_entry(cpu, plan);
  wgops_plan_release(plan);
  wgops_tensor *y = NULL;
  wgops_verdict verdict;
  must(wgops_compile(cpu, graph, &plan) == WGOPS_OK);
  must(wgops_plan_run(plan, &x, 1, &y, 1) == WGOPS_OK);
  must(wgops_reference_check(graph, &x, &y, NULL, &verdict) == WGOPS_OK && !verdict.wrong);
  wgops_tensor_release(y);
  wgops_plan_release(plan);
  wgops_graph_release(graph);
}

static void check_each_family(wgops_device *cpu) {
  float elements[SIDE * SIDE];
  for (int i = 0; i < SIDE * SIDE; i++) elements[i] = (float)(i % 7);
  wgops_tensor *x = NULL;
  must(wgops_tensor_create(cpu, WGOPS_F32, WGOPS_SHAPE(SIDE, SIDE), elements, &x) == WGOPS_OK);
  check_tuned(cpu, graph_of("Transpose", 1), x);
  check_tuned(cpu, graph_of("Softmax", 1), x);
  check_tuned(cpu, graph_of("MatMul", 2), x);
  wgops_tensor_release(x);
}

void fuzz_tuning(wgops_device *cpu, const char *path) {
  (void)path;
  cpu->info = (wgops_device_info){WGOPS_DEVICE_CPU, "CPU", "any", cpu->info.max_tensor_bytes};
  tuning_cache_load(cpu);
  if (cpu->tunings) check_each_family(cpu);
  tuning_cache_free(cpu);
  wgops_status stored = tuning_cache_store(cpu, "key", &(wgops_tuning){.knobs[WGOPS_TILE] = 64});
  if (stored == WGOPS_UNSUPPORTED) return;  // A newer format.
  tuning_cache_load(cpu);
  must(stored == WGOPS_OK && json_object_get(cpu->tunings, "key"));
  tuning_cache_free(cpu);
}
