#include "ops/graph.h"

#include <stdlib.h>

#include "core/shape.h"
#include "core/tensor.h"
#include "ir/builder.h"
#include "ops/lower.h"

// Keeps the first error and its message.
static bool keep(wgops_graph *graph, wgops_status status) {
  if (status != WGOPS_OK && graph->status == WGOPS_OK) {
    graph->status = status;
    snprintf(graph->error, sizeof graph->error, "%s", wgops_last_error());
  }
  return graph->status == WGOPS_OK;
}

static bool is_open(wgops_graph *graph) {
  if (!graph) return false;
  return keep(
      graph, graph->frozen ? fail(WGOPS_INVALID, "a compiled graph cannot be added to") : WGOPS_OK);
}

// The newest value, if adding it went well.
static wgops_value newest_value(wgops_graph *graph, wgops_status status) {
  return (wgops_value){keep(graph, status) ? graph->values.count - 1 : 0, graph->number};
}

wgops_graph *wgops_graph_create(void) {
  static atomic_uint created;
  wgops_graph *graph = calloc(1, sizeof *graph);
  if (!graph) return NULL;
  graph->number = ++created;
  graph->references = 1;
  keep(graph, LIST_PUSH(&graph->arena, &graph->values, (source){.input = -1}));
  return graph;
}

void wgops_graph_release(wgops_graph *graph) {
  if (!graph || atomic_fetch_sub(&graph->references, 1) > 1) return;
  for (int i = 0; i < graph->retained.count; i++) wgops_tensor_release(graph->retained.items[i]);
  arena_free(&graph->arena);
  free(graph);
}

wgops_status graph_status(const wgops_graph *graph) {
  return graph->status == WGOPS_OK ? WGOPS_OK : fail(graph->status, "%s", graph->error);
}

wgops_status graph_freeze(wgops_graph *graph) {
  if (!graph) return fail(WGOPS_OUT_OF_MEMORY, "the graph is NULL, as it is without host memory");
  TRY(graph_status(graph));
  if (!graph->outputs.count) return fail(WGOPS_INVALID, "the graph has no outputs");
  graph->frozen = true;
  atomic_fetch_add(&graph->references, 1);
  return WGOPS_OK;
}

// ---- Ports and constants ----------------------------------------------------------------------

static wgops_status check_port(const wgops_port *port) {
  if (!port || !port->name) return fail(WGOPS_INVALID, "an input or output has no name");
  if (port->dtype && !wgops_dtype_bits(port->dtype)) {
    return fail(WGOPS_INVALID, "'%s': %d is not a dtype", port->name, (int)port->dtype);
  }
  wgops_shape least = port->shape.rank == -1 ? scalar_shape : port->shape;
  for (int axis = 0; axis < WGOPS_MAX_RANK; axis++) {
    if (least.dims[axis] == -1) least.dims[axis] = 0;
  }
  return wgops_blame(shape_validate(&least), "'%s'", port->name);
}

static wgops_status copy_port(arena *arena, const wgops_port *port, const wgops_port **out_copy) {
  TRY(check_port(port));
  wgops_port *copy = ARENA_NEW(arena, wgops_port, 1);
  if (!copy) return WGOPS_OUT_OF_MEMORY;
  *copy = (wgops_port){arena_string(arena, port->name), port->dtype, port->shape, {0}};
  for (int axis = 0; axis < port->shape.rank; axis++) {
    if (!port->dim_names[axis]) continue;
    copy->dim_names[axis] = arena_string(arena, port->dim_names[axis]);
    if (!copy->dim_names[axis]) return WGOPS_OUT_OF_MEMORY;
  }
  *out_copy = copy;
  return copy->name ? WGOPS_OK : WGOPS_OUT_OF_MEMORY;
}

static wgops_status add_input(wgops_graph *graph, const wgops_port *port) {
  TRY(copy_port(&graph->arena, port, &port));
  TRY(LIST_PUSH(&graph->arena, &graph->inputs, port));
  return LIST_PUSH(&graph->arena, &graph->values, (source){.input = graph->inputs.count - 1});
}

wgops_value wgops_input_port(wgops_graph *graph, const wgops_port *port) {
  return is_open(graph) ? newest_value(graph, add_input(graph, port)) : (wgops_value){0};
}

wgops_value wgops_input(wgops_graph *graph, const char *name, wgops_dtype dtype,
                        wgops_shape shape) {
  return wgops_input_port(graph, &(wgops_port){.name = name, .dtype = dtype, .shape = shape});
}

wgops_status graph_retain(wgops_graph *graph, wgops_tensor **tensor) {
  if (!*tensor) return fail(WGOPS_INVALID, "a constant tensor is NULL");
  TRY(LIST_PUSH(&graph->arena, &graph->retained, NULL));
  if (!device_shares_host_memory((*tensor)->device) && (*tensor)->count <= MAX_FOLDED) {
    TRY(wgops_tensor_copy(*tensor, NULL, tensor));
  } else {
    wgops_tensor_retain(*tensor);
  }
  graph->retained.items[graph->retained.count - 1] = *tensor;
  return WGOPS_OK;
}

static wgops_status add_constant(wgops_graph *graph, wgops_tensor *tensor) {
  TRY(graph_retain(graph, &tensor));
  return LIST_PUSH(&graph->arena, &graph->values, (source){tensor, -1});
}

wgops_value wgops_constant(wgops_graph *graph, wgops_tensor *tensor) {
  return is_open(graph) ? newest_value(graph, add_constant(graph, tensor)) : (wgops_value){0};
}

static wgops_status add_output(wgops_graph *graph, const wgops_port *port, wgops_value value) {
  TRY(copy_port(&graph->arena, port, &port));
  if (!graph_has_value(graph, value)) {
    return fail(WGOPS_INVALID, "output '%s' is not a value of this graph", port->name);
  }
  return LIST_PUSH(&graph->arena, &graph->outputs, (graph_output){port, value});
}

void graph_output_port(wgops_graph *graph, const wgops_port *port, wgops_value value) {
  if (is_open(graph)) keep(graph, add_output(graph, port, value));
}

void wgops_output(wgops_graph *graph, const char *name, wgops_value value) {
  graph_output_port(graph, &(wgops_port){.name = name, .shape.rank = -1}, value);
}

int wgops_graph_input_count(const wgops_graph *graph) { return graph ? graph->inputs.count : 0; }

int wgops_graph_output_count(const wgops_graph *graph) { return graph ? graph->outputs.count : 0; }

const wgops_port *wgops_graph_input(const wgops_graph *graph, int index) {
  if (index < 0 || index >= wgops_graph_input_count(graph)) return NULL;
  return graph->inputs.items[index];
}

const wgops_port *wgops_graph_output(const wgops_graph *graph, int index) {
  if (index < 0 || index >= wgops_graph_output_count(graph)) return NULL;
  return graph->outputs.items[index].port;
}

// ---- Operators --------------------------------------------------------------------------------

static wgops_status add_node(wgops_graph *graph, const wgops_op *op, const wgops_value *inputs,
                             int input_count, int output_count) {
  node node;
  TRY(node_create(graph, op, inputs, input_count, output_count, &node));
  node.first_output = graph->values.count;
  for (int i = 0; i < output_count; i++) {
    TRY(LIST_PUSH(&graph->arena, &graph->values, (source){.input = -1}));
  }
  return LIST_PUSH(&graph->arena, &graph->nodes, node);
}

wgops_value wgops_apply(wgops_graph *graph, const wgops_op *op, const wgops_value *inputs,
                        int input_count, wgops_value *out_values, int output_count) {
  int count = output_count ? output_count : 1;
  bool added = is_open(graph) && keep(graph, add_node(graph, op, inputs, input_count, count));
  wgops_value first = {0};
  if (added) first = (wgops_value){graph->values.count - count, graph->number};
  for (int i = 0; out_values && i < output_count; i++) {
    out_values[i] = (wgops_value){added ? first.id + i : 0, first.graph};
  }
  return first;
}

const char *wgops_graph_operator(const wgops_graph *graph, int index) {
  if (!graph || index < 0 || index >= graph->nodes.count) return NULL;
  return graph->nodes.items[index].row->name;
}

static wgops_value apply_with_int(wgops_graph *graph, const char *op, const char *attr_name,
                                  int64_t value, const wgops_value *inputs, int input_count) {
  wgops_attr attr = {.name = attr_name, .type = WGOPS_ATTR_INT, .i = value};
  return wgops_apply(graph, &(wgops_op){.name = op, .attrs = &attr, .attr_count = 1}, inputs,
                     input_count, NULL, 1);
}

wgops_value wgops_gather(wgops_graph *graph, wgops_value data, wgops_value indices, int axis) {
  return apply_with_int(graph, "Gather", "axis", axis, (wgops_value[]){data, indices}, 2);
}

wgops_value wgops_cast(wgops_graph *graph, wgops_value x, wgops_dtype to) {
  return apply_with_int(graph, "Cast", "to", to, &x, 1);
}

wgops_value wgops_where(wgops_graph *graph, wgops_value condition, wgops_value x, wgops_value y) {
  wgops_value inputs[] = {condition, x, y};
  return wgops_apply(graph, &(wgops_op){.name = "Where"}, inputs, 3, NULL, 1);
}

wgops_value wgops_unary(wgops_graph *graph, const char *op, wgops_value x) {
  return wgops_apply(graph, &(wgops_op){.name = op}, &x, 1, NULL, 1);
}

wgops_value wgops_binary(wgops_graph *graph, const char *op, wgops_value a, wgops_value b) {
  return wgops_apply(graph, &(wgops_op){.name = op}, (wgops_value[]){a, b}, 2, NULL, 1);
}
