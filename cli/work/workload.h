// A graph with tensors for its inputs and what is expected of its outputs. A spec's case, a model
// and an operator on the command line all become one.
#pragma once

#include "common.h"

// Values are numbered from 1: the sources, then what nodes give. 0 skips an input or an output.
typedef struct source {
  const char *name;
  wgops_tensor *tensor;  // On the host or the CPU.
  bool is_constant;
} source;

typedef struct node {
  wgops_op op;
  int *inputs, *outputs;
  int input_count, output_count;
} node;

typedef struct output {
  const char *name;
  int value;
  // Each of these is optional.
  wgops_dtype dtype;
  const wgops_shape *shape;
  wgops_tensor *expected;
  const wgops_tolerance *tolerance;
} output;

typedef struct workload {
  owner *owner;
  source *sources;
  node *nodes;  // None when the graph comes from a file.
  output *outputs;
  int source_count, node_count, output_count, value_count;
  bool must_fail;
  bool is_whole_model;  // Too deep for errors to be bounded step by step, and slow to check.

  wgops_graph *graph;
  wgops_tensor **inputs;  // The sources that are not constant.
  int input_count;
} workload;

// Makes the graph of the sources, nodes and outputs. Its faults show when it is compiled.
void workload_build_graph(workload *work);

// Makes `op` the only node, with every source and output matched to one of its own: by name,
// ignoring case, and else by position. Sources without names, and outputs if there are none, get
// those of `op`.
wgops_status workload_apply(workload *work, const wgops_op *op);

// Takes a model's graph and outputs. Sources go to its inputs by name, or in order if that is NULL.
wgops_status workload_bind_model(workload *work, wgops_graph *graph);

// As wgops_parameter_index(), but an entry that repeats has no one place, so it gives -1.
int signature_find(const char *list, const char *name);
