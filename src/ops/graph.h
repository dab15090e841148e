// A graph as it was built: operators that are checked against their rows, but not yet lowered.
#pragma once

#include <stdatomic.h>

#include "ops/table.h"

typedef struct node_input {
  wgops_value value;
  const wgops_attr *stand_in;  // Where there is no value; or NULL.
} node_input;

typedef struct node {
  const op_row *row;
  const char *label;
  int opset;
  LIST(wgops_attr) attrs;          // With defaults filled in.
  LIST(node_input) inputs;         // At least as many as the row lists.
  int first_output, output_count;  // Its outputs are consecutive values.
} node;

// Where a value comes from: a constant if there is a tensor, else an input or a node.
typedef struct source {
  wgops_tensor *tensor;
  int input;  // Or -1.
} source;

typedef struct graph_output {
  const wgops_port *port;
  wgops_value value;
} graph_output;

struct wgops_graph {
  atomic_int references;
  atomic_bool frozen;
  uint32_t number;  // Which its values carry.
  wgops_status status;
  char error[2048];
  arena arena;
  LIST(wgops_tensor *) retained;
  LIST(source) values;  // By id; the first is no value.
  LIST(node) nodes;     // Each after those that it reads.
  LIST(const wgops_port *) inputs;
  LIST(graph_output) outputs;
};

static inline bool graph_has_value(const wgops_graph *graph, wgops_value value) {
  return value.graph == graph->number && value.id > 0 && value.id < graph->values.count;
}

// Returns the first error, and makes its message the current one.
wgops_status graph_status(const wgops_graph *graph);
// Holds a reference to `*tensor` for as long as the graph lasts. A small one on a GPU is swapped
// for a copy on the host, where it can be folded.
wgops_status graph_retain(wgops_graph *graph, wgops_tensor **tensor);
// As wgops_output(), with what is declared of the output's dtype and shape.
void graph_output_port(wgops_graph *graph, const wgops_port *port, wgops_value value);

// Checks dtypes, shapes and named dimensions. `arena` is for scratch.
wgops_status graph_check_inputs(const wgops_graph *graph, wgops_tensor *const *inputs,
                                arena *arena);
bool graph_has_open_input(const wgops_graph *graph);

// Checks a use of an operator against its row, and copies it into the graph's arena.
wgops_status node_create(wgops_graph *graph, const wgops_op *op, const wgops_value *inputs,
                         int input_count, int output_count, node *out_node);
// NULL if it is absent and has no default.
const wgops_attr *node_attr(const node *node, const char *name);
// Puts the operator and label before the current error message, if `status` is an error.
wgops_status node_blame(const node *node, wgops_status status);
