// Checks the tensors of a run against the graph's ports.
#include <inttypes.h>
#include <string.h>

#include "core/table.h"
#include "core/tensor.h"
#include "ops/graph.h"

typedef struct named_dim {
  const char *name, *input;
  int64_t size;
} named_dim;

static wgops_status bind_dim(arena *arena, table *bound, named_dim dim) {
  const named_dim *first = table_get(bound, dim.name, strlen(dim.name));
  if (!first) {
    named_dim *kept = arena_copy(arena, &dim, sizeof dim);
    return kept ? table_put(bound, dim.name, strlen(dim.name), kept) : WGOPS_OUT_OF_MEMORY;
  }
  if (first->size == dim.size) return WGOPS_OK;
  return fail(WGOPS_INVALID, "dimension '%s' is %" PRId64 " in input '%s' but %" PRId64 " in '%s'",
              dim.name, first->size, first->input, dim.size, dim.input);
}

static bool shape_fits(const wgops_shape *shape, const wgops_shape *pattern) {
  if (pattern->rank >= 0 && pattern->rank != shape->rank) return false;
  for (int axis = 0; axis < pattern->rank; axis++) {
    if (pattern->dims[axis] >= 0 && pattern->dims[axis] != shape->dims[axis]) return false;
  }
  return true;
}

static wgops_status check_input(const wgops_port *port, const wgops_tensor *tensor) {
  if (!tensor) return fail(WGOPS_INVALID, "input '%s' is missing", port->name);
  if (port->dtype && port->dtype != tensor->dtype) {
    return fail(WGOPS_INVALID, "input '%s' must be %s, not %s", port->name,
                wgops_dtype_name(port->dtype), wgops_dtype_name(tensor->dtype));
  }
  if (shape_fits(&tensor->shape, &port->shape)) return WGOPS_OK;
  return fail(WGOPS_INVALID, "input '%s' must have shape %s, not %s", port->name,
              wgops_shape_format(&port->shape).text, wgops_shape_format(&tensor->shape).text);
}

static wgops_status bind_inputs(const wgops_graph *graph, wgops_tensor *const *inputs, arena *arena,
                                table *bound) {
  for (int i = 0; i < graph->inputs.count; i++) {
    const wgops_port *port = graph->inputs.items[i];
    TRY(check_input(port, inputs[i]));
    for (int axis = 0; axis < port->shape.rank; axis++) {
      named_dim dim = {port->dim_names[axis], port->name, inputs[i]->shape.dims[axis]};
      if (dim.name) TRY(bind_dim(arena, bound, dim));
    }
  }
  return WGOPS_OK;
}

wgops_status graph_check_inputs(const wgops_graph *graph, wgops_tensor *const *inputs,
                                arena *arena) {
  table bound = {0};
  wgops_status status = bind_inputs(graph, inputs, arena, &bound);
  table_clear(&bound, NULL);
  return status;
}

bool graph_has_open_input(const wgops_graph *graph) {
  for (int i = 0; i < graph->inputs.count; i++) {
    const wgops_port *port = graph->inputs.items[i];
    if (!port->dtype || port->shape.rank < 0) return true;
    for (int axis = 0; axis < port->shape.rank; axis++) {
      if (port->shape.dims[axis] < 0) return true;
    }
  }
  return false;
}
