// A schedule is a graph planned for one set of input shapes: kernels in order, and their memory.
#pragma once

#include "core/shape.h"
#include "core/tensor.h"
#include "ir/kernel.h"

typedef struct tensor_type {
  wgops_dtype dtype;
  wgops_shape shape;
} tensor_type;

static inline int64_t type_bytes(const tensor_type *type) {
  return dtype_bytes(type->dtype, shape_count(&type->shape));
}

typedef struct schedule_input {
  tensor_type type;
  bool is_scalar;        // One element on the host, which kernels get as a run-time scalar.
  bool is_loaded;        // Some kernel loads it.
  const void *elements;  // If the schedule holds only for these; else NULL.
} schedule_input;

// Either a constant of the graph, or elements that lowering worked out.
typedef struct schedule_constant {
  wgops_tensor *tensor;
  const void *data;
  int64_t bytes;
} schedule_constant;

typedef struct step {
  kernel kernel;
  const char *operators;
  executable *executable;
} step;

// Instructions number their buffers: inputs first, then outputs, constants and temporaries.
typedef struct schedule {
  arena arena;
  int input_count, output_count;
  schedule_input *inputs;
  tensor_type *outputs;
  LIST(schedule_constant) constants;
  LIST(int64_t) temporaries;  // Their sizes in bytes. Each holds several values in turn.
  LIST(step) steps;

  // What a plan binds to the schedule.
  buffer *buffers;
  uint64_t *scalars;
  wgops_tensor **made;  // The outputs that the run in progress has created.
  struct span *spans;   // Room for find_overlap().
} schedule;

static inline int first_constant(const schedule *s) { return s->input_count + s->output_count; }
static inline int first_temporary(const schedule *s) {
  return first_constant(s) + s->constants.count;
}
static inline int buffer_count(const schedule *s) {
  return first_temporary(s) + s->temporaries.count;
}

// One host element can be passed to kernels by value, so it needs no upload.
static inline bool tensor_is_scalar(const wgops_tensor *tensor) {
  return !tensor->device && tensor->count == 1;
}

typedef struct schedule_options {
  const profile *profile;
  bool takes_scalars;  // Wherever an input is one.
  bool node_by_node;   // Every node's outputs go through memory.
} schedule_options;

// Fills a zeroed schedule, but makes no executable. The caller frees its arena, also on failure.
// With NULL `inputs` it goes by the graph's ports, and adds no outputs if they leave something
// open.
wgops_status schedule_build(const wgops_graph *graph, wgops_tensor *const *inputs,
                            const schedule_options *options, schedule *out_schedule);
// Its last step: renumbers the instructions' buffers from expression ids to the schedule's own.
wgops_status schedule_place_values(schedule *schedule, expr_graph *graph);
