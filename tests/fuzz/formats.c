// Files of tensors, and models.
#include <stdlib.h>

#include "fuzz.h"
#include "plan/plan.h"

enum { MOST_POINTS = 1 << 16 };

static bool is_small(const schedule *schedule) {
  for (int i = 0; i < schedule->steps.count; i++) {
    if (kernel_points(&schedule->steps.items[i].kernel) > MOST_POINTS) return false;
  }
  return true;
}

static void release_all(wgops_tensor **tensors, int count) {
  for (int i = 0; i < count; i++) wgops_tensor_release(tensors[i]);
  free(tensors);
}

void run_if_small(wgops_device *cpu, wgops_graph *graph, wgops_tensor *const *inputs) {
  wgops_plan *plan = NULL;
  schedule *schedule = NULL;
  if (wgops_compile(cpu, graph, &plan) == WGOPS_OK &&
      plan_schedule_for(plan, inputs, &schedule) == WGOPS_OK && is_small(schedule)) {
    int count = schedule->output_count;
    wgops_tensor **outputs = calloc((size_t)count + 1, sizeof(void *));
    wgops_plan_run(plan, inputs, schedule->input_count, outputs, count);
    wgops_device_wait(cpu);
    release_all(outputs, count);
  }
  wgops_plan_release(plan);
}

// Copying it shows whether all of its bytes are there.
static void touch(const wgops_tensor *tensor) {
  wgops_tensor *copy = NULL;
  wgops_tensor_copy(tensor, NULL, &copy);
  wgops_tensor_release(copy);
}

void fuzz_npy(wgops_device *cpu, const char *path) {
  (void)cpu;
  wgops_tensor *tensor = NULL;
  if (wgops_npy_load(path, &tensor) == WGOPS_OK) touch(tensor);
  wgops_tensor_release(tensor);
}

void fuzz_safetensors(wgops_device *cpu, const char *path) {
  (void)cpu;
  wgops_named_tensor *tensors = NULL;
  int count = 0;
  wgops_safetensors_load(path, &tensors, &count);
  for (int i = 0; i < count; i++) touch(tensors[i].tensor);
  wgops_named_tensors_release(tensors, count);
}

// Ones, in a shape that the port takes. NULL if that is too large.
static wgops_tensor *input_for(const wgops_port *port) {
  wgops_dtype dtype = port->dtype ? port->dtype : WGOPS_F32;
  wgops_shape shape = port->shape.rank < 0 ? WGOPS_SHAPE(3) : port->shape;
  for (int axis = 0; axis < shape.rank; axis++) {
    if (shape.dims[axis] < 0) shape.dims[axis] = 3;
  }
  wgops_tensor *tensor = NULL;
  if (wgops_tensor_create(NULL, dtype, shape, NULL, &tensor) != WGOPS_OK) return NULL;
  uint64_t one = wgops_element_from_double(dtype, 1);
  for (int64_t i = 0; i < wgops_tensor_count(tensor); i++) {
    wgops_element_store(dtype, wgops_tensor_data(tensor), i, one);
  }
  return tensor;
}

void fuzz_onnx(wgops_device *cpu, const char *path) {
  wgops_graph *graph = NULL;
  if (wgops_onnx_load(path, &graph) != WGOPS_OK) return;
  int count = wgops_graph_input_count(graph);
  wgops_tensor **inputs = calloc((size_t)count + 1, sizeof(void *));
  int made = 0;
  while (made < count && (inputs[made] = input_for(wgops_graph_input(graph, made)))) made++;
  if (made == count) {
    run_if_small(cpu, graph, inputs);
  } else {
    wgops_plan *plan = NULL;
    wgops_compile(cpu, graph, &plan);
    wgops_plan_release(plan);
  }
  release_all(inputs, made);
  wgops_graph_release(graph);
}
