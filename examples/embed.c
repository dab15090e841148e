// Looks up rows of a table and converts them to float16, in one kernel on the best device.
#include <stdio.h>
#include <stdlib.h>

#include "wgops.h"

static void check(wgops_status status) {
  if (status == WGOPS_OK) return;
  fprintf(stderr, "%s\n", wgops_last_error());
  exit(1);
}

int main(void) {
  const float weights[3][2] = {{0.5F, 1}, {1.5F, 2}, {2.5F, 3}};
  const int64_t tokens[2] = {2, 0};

  wgops_device *device = NULL;
  wgops_tensor *table = NULL, *ids = NULL, *rows = NULL;
  check(wgops_device_open(NULL, &device));
  check(wgops_tensor_create(device, WGOPS_F32, WGOPS_SHAPE(3, 2), weights, &table));
  check(wgops_tensor_create(device, WGOPS_I64, WGOPS_SHAPE(2), tokens, &ids));

  // A graph keeps its first error for wgops_compile(), so these calls need no checks.
  wgops_graph *graph = wgops_graph_create();
  wgops_value input = wgops_input(graph, "ids", WGOPS_I64, WGOPS_SHAPE(2));
  wgops_value picked = wgops_gather(graph, wgops_constant(graph, table), input, 0);
  wgops_output(graph, "rows", wgops_cast(graph, picked, WGOPS_F16));

  wgops_plan *plan = NULL;
  uint16_t halves[4];
  check(wgops_compile(device, graph, &plan));
  check(wgops_plan_run(plan, &ids, 1, &rows, 1));
  check(wgops_tensor_read(rows, halves, sizeof halves));
  printf("%s: %04x %04x %04x %04x\n", wgops_device_describe(device)->name, halves[0], halves[1],
         halves[2], halves[3]);

  wgops_plan_release(plan);
  wgops_graph_release(graph);
  wgops_tensor_release(rows);
  wgops_tensor_release(ids);
  wgops_tensor_release(table);
  wgops_device_release(device);
  return 0;
}
