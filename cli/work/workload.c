#include "work/workload.h"

#include <string.h>

int signature_find(const char *list, const char *name) {
  wgops_parameter word;
  for (int place = 0; wgops_parameter_next(&list, &word); place++) {
    if (!word.repeats && strcasecmp(word.name, name) == 0) return place;
  }
  return -1;
}

enum { MAX_PARAMETERS = 32 };

// Gives each name a place in `list`, and puts values, from `first_value` on, in those places.
static int *match(owner *owner, const char *list, const char **names, int count, int first_value,
                  const wgops_op *op, int *out_count) {
  enum { STANDS_IN = -1 };
  int *values = OWN(owner, int, count + MAX_PARAMETERS);
  bool *is_placed = OWN(owner, bool, count);
  for (int i = 0; op && i < op->attr_count; i++) {
    int place = signature_find(list, op->attrs[i].name);
    if (place >= 0) values[place] = STANDS_IN;
  }
  for (int i = 0; i < count; i++) {
    int place = signature_find(list, names[i]);
    is_placed[i] = place >= 0 && values[place] <= 0;
    if (is_placed[i]) values[place] = first_value + i;
  }
  for (int i = 0, place = 0; i < count; i++) {
    while (values[place]) place++;
    if (!is_placed[i]) values[place] = first_value + i;
  }
  for (int place = 0; place < count + MAX_PARAMETERS; place++) {
    if (values[place] == STANDS_IN) values[place] = 0;
    if (values[place]) *out_count = place + 1;
  }
  return values;
}

// How many outputs a Split has.
static int64_t count_parts(const workload *work, const wgops_op *op) {
  for (int i = 0; i < op->attr_count; i++) {
    const wgops_attr *attr = &op->attrs[i];
    if (strcmp(attr->name, "num_outputs") == 0 && attr->type == WGOPS_ATTR_INT) return attr->i;
    if (strcmp(attr->name, "split") == 0 && attr->type == WGOPS_ATTR_INTS) return attr->count;
  }
  return work->source_count > 1 ? wgops_tensor_count(work->sources[1].tensor) : 1;
}

static wgops_status add_usual_outputs(workload *work, const wgops_op *op, const char *list) {
  enum { MAX_PARTS = 65536 };
  wgops_parameter word;
  int64_t parts = strstr(list, "...") ? count_parts(work, op) : 1;
  if (parts < 1 || parts > MAX_PARTS)
    return invalid("%s takes 1 to %d outputs", op->name, MAX_PARTS);
  work->outputs = OWN(work->owner, output, parts + MAX_PARAMETERS);
  while (wgops_parameter_next(&list, &word) && !word.optional) {
    for (int i = 0; i < (word.repeats ? parts : 1); i++) {
      work->outputs[work->output_count++].name = word.repeats
                                                     ? own_text(work->owner, "%s_%d", word.name, i)
                                                     : own_text(work->owner, "%s", word.name);
    }
  }
  return WGOPS_OK;
}

// Its place in `list` names each source that has no name yet.
static void name_sources(workload *work, const char *list) {
  const node *only = work->nodes;
  wgops_parameter word = {.name = "input"};
  for (int place = 0, repeat = 0; place < only->input_count; place++) {
    bool is_listed = wgops_parameter_next(&list, &word);
    source *given = only->inputs[place] ? &work->sources[only->inputs[place] - 1] : NULL;
    if (!given || given->name) continue;
    given->name = is_listed && !word.repeats ? own_text(work->owner, "%s", word.name)
                                             : own_text(work->owner, "%s_%d", word.name, repeat++);
  }
}

wgops_status workload_apply(workload *work, const wgops_op *op) {
  wgops_op_info info;
  TRY(wgops_op_find(op->name, &info));
  if (!work->output_count) TRY(add_usual_outputs(work, op, info.outputs));
  node *only = OWN(work->owner, node, 1);
  only->op = *op;
  work->nodes = only;
  work->node_count = 1;
  work->value_count = work->source_count + work->output_count;

  const char **names = OWN(work->owner, const char *, work->value_count);
  for (int i = 0; i < work->source_count; i++)
    names[i] = work->sources[i].name ? work->sources[i].name : "";
  only->inputs =
      match(work->owner, info.inputs, names, work->source_count, 1, op, &only->input_count);
  name_sources(work, info.inputs);
  for (int i = 0; i < work->output_count; i++) {
    names[i] = work->outputs[i].name;
    work->outputs[i].value = work->source_count + 1 + i;
  }
  only->outputs = match(work->owner, info.outputs, names, work->output_count,
                        work->source_count + 1, NULL, &only->output_count);
  return WGOPS_OK;
}

static void add_node(const workload *work, const node *node, wgops_value *values) {
  wgops_value *inputs = OWN(work->owner, wgops_value, node->input_count);
  wgops_value *outputs = OWN(work->owner, wgops_value, node->output_count);
  for (int i = 0; i < node->input_count; i++) inputs[i] = values[node->inputs[i]];
  wgops_apply(work->graph, &node->op, inputs, node->input_count, outputs, node->output_count);
  for (int i = 0; i < node->output_count; i++) {
    if (node->outputs[i]) values[node->outputs[i]] = outputs[i];
  }
}

void workload_build_graph(workload *work) {
  wgops_graph *graph = work->graph = *own_graph(work->owner) = wgops_graph_create();
  wgops_value *values = OWN(work->owner, wgops_value, work->value_count + 1);
  work->inputs = OWN(work->owner, wgops_tensor *, work->source_count);
  for (int i = 0; i < work->source_count; i++) {
    wgops_tensor *tensor = work->sources[i].tensor;
    if (work->sources[i].is_constant) {
      values[i + 1] = wgops_constant(graph, tensor);
    } else {
      values[i + 1] = wgops_input(graph, work->sources[i].name, wgops_tensor_dtype(tensor),
                                  *wgops_tensor_shape(tensor));
      work->inputs[work->input_count++] = tensor;
    }
  }
  for (int i = 0; i < work->node_count; i++) add_node(work, &work->nodes[i], values);
  for (int i = 0; i < work->output_count; i++) {
    wgops_output(graph, work->outputs[i].name, values[work->outputs[i].value]);
  }
}
