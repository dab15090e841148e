#include "spec/model.h"

#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "spec/fields.h"
#include "spec/generator.h"
#include "work/sources.h"

bool is_model(const char *path) { return has_extension(path, ".onnx") && !is_folder(path); }

static wgops_status read_dim(owner *owner, const char *argument, json_t *dims) {
  char *name = own_text(owner, "%s", argument);
  char *size = strrchr(name, '=');
  char *end = NULL;
  long long number = size ? strtoll(size + 1, &end, 10) : -1;
  if (number < 0 || *end || end == size + 1) {
    return invalid("--dim takes NAME=SIZE, not '%s'", argument);
  }
  *size = '\0';
  json_object_set_new_nocheck(dims, name, json_integer(number));
  return WGOPS_OK;
}

wgops_status model_load(invocation *call, const char *path, json_t **out_document) {
  json_t *dims = own_json(&call->owner, json_object());
  const char *name = basename(path);
  for (int i = 0; i < call->options[OPTION_DIM].count; i++) {
    TRY(read_dim(&call->owner, call->options[OPTION_DIM].at[i], dims));
    name = own_text(&call->owner, "%s %s", name, call->options[OPTION_DIM].at[i]);
  }
  *out_document = own_json(
      &call->owner, json_pack("{s[{so sO}]}", "cases", "name", json_of_bytes(name), "dims", dims));
  return WGOPS_OK;
}

static wgops_status load_given_inputs(const spec_case *entry, workload *work) {
  TRY(sources_load(work, entry->call->options[OPTION_INPUT]));
  for (int i = 0; i < work->source_count; i++) {
    if (!work->sources[i].name) return invalid("--input takes NAME=FILE.npy");
  }
  return WGOPS_OK;
}

static const wgops_tensor *given_tensor(const workload *work, const char *name) {
  for (int i = 0; i < work->source_count; i++) {
    if (strcmp(work->sources[i].name, name) == 0) return work->sources[i].tensor;
  }
  return NULL;
}

// The size of each named dimension: as --dim says, or else as a given input has it.
static wgops_status find_sizes(const workload *work, json_t *dims, json_t *sizes) {
  for (int i = 0; i < wgops_graph_input_count(work->graph); i++) {
    const wgops_port *port = wgops_graph_input(work->graph, i);
    const wgops_tensor *given = given_tensor(work, port->name);
    for (int axis = 0; axis < port->shape.rank; axis++) {
      const char *name = port->dim_names[axis];
      if (name && json_object_get(dims, name)) {
        json_object_set_nocheck(sizes, name, json_object_get(dims, name));
      } else if (name && given) {
        json_object_set_new_nocheck(sizes, name,
                                    json_integer(wgops_tensor_shape(given)->dims[axis]));
      }
    }
  }
  FOR_EACH_MEMBER(name, size, dims) {
    if (!json_object_get(sizes, name)) return invalid("no input has a dimension named '%s'", name);
  }
  return WGOPS_OK;
}

static wgops_status port_shape(const wgops_port *port, const json_t *sizes,
                               wgops_shape *out_shape) {
  *out_shape = port->shape;
  bool is_open = port->shape.rank < 0 || !port->dtype;
  for (int axis = 0; axis < port->shape.rank; axis++) {
    const char *name = port->dim_names[axis];
    if (name && !json_object_get(sizes, name)) {
      return invalid("input '%s' needs a size: add --dim '%s=SIZE'", port->name, name);
    }
    if (name) out_shape->dims[axis] = json_integer_value(json_object_get(sizes, name));
    is_open |= out_shape->dims[axis] < 0;
  }
  if (!is_open) return WGOPS_OK;
  return invalid("the model does not say what input '%s' is like; give it with --input",
                 port->name);
}

// A 1 serves as a token, a position and a mask alike.
static wgops_status make_up_input(workload *work, const wgops_port *port, const json_t *sizes) {
  static const uint64_t one = 1;
  wgops_shape shape;
  TRY(port_shape(port, sizes, &shape));
  wgops_tensor **tensor = own_tensors(work->owner, 1);
  TRY(wgops_tensor_create(NULL, port->dtype, shape, NULL, tensor));
  generator values = {.kind = GENERATE_CYCLE, .modulus = 1, .cycle = &one};
  if (wgops_dtype_classify(port->dtype) == WGOPS_CLASS_FLOAT) {
    values = (generator){.kind = GENERATE_NORMAL, .seed = work->source_count, .scale = 1};
  }
  generate(&values, *tensor);
  work->sources[work->source_count++] = (source){port->name, *tensor, false};
  return WGOPS_OK;
}

wgops_status model_case_read(const spec_case *entry, workload *work) {
  wgops_graph **graph = own_graph(work->owner);
  TRY(wgops_onnx_load(entry->path, graph));
  work->graph = *graph;
  work->is_whole_model = true;
  TRY(load_given_inputs(entry, work));
  json_t *sizes = own_json(work->owner, json_object());
  TRY(find_sizes(work, field(entry->fields, "dims"), sizes));
  sources_reserve(work, wgops_graph_input_count(*graph));
  for (int i = 0; i < wgops_graph_input_count(*graph); i++) {
    const wgops_port *port = wgops_graph_input(*graph, i);
    if (!given_tensor(work, port->name)) TRY(make_up_input(work, port, sizes));
  }
  return workload_bind_model(work, *graph);
}
