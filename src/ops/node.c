// Checks one use of an operator against its row: all that can be known without dtypes and shapes.
#include <string.h>
#include <strings.h>

#include "core/text.h"
#include "ops/graph.h"
#include "wgops_lab.h"

const wgops_attr *node_attr(const node *node, const char *name) {
  for (int i = 0; i < node->attrs.count; i++) {
    if (strcasecmp(node->attrs.items[i].name, name) == 0) return &node->attrs.items[i];
  }
  return NULL;
}

wgops_status node_blame(const node *node, wgops_status status) {
  if (!node->label) return wgops_blame(status, "%s", node->row->name);
  return wgops_blame(status, "%s '%.200s'", node->row->name, node->label);
}

// ---- Attributes -------------------------------------------------------------------------------

// Makes the attribute point only to what the graph owns.
static wgops_status own_value(wgops_graph *graph, wgops_attr *attr) {
  switch (attr->type) {
    case WGOPS_ATTR_INT:
    case WGOPS_ATTR_FLOAT: return WGOPS_OK;
    case WGOPS_ATTR_TENSOR: return graph_retain(graph, &attr->tensor);
    case WGOPS_ATTR_TEXT:
      if (!attr->text) break;
      attr->text = arena_string(&graph->arena, attr->text);
      return attr->text ? WGOPS_OK : WGOPS_OUT_OF_MEMORY;
    case WGOPS_ATTR_INTS:
    case WGOPS_ATTR_FLOATS:
      if (attr->count < 0 || (attr->count && !attr->ints)) break;
      attr->ints = arena_copy(&graph->arena, attr->ints, (size_t)attr->count * sizeof(int64_t));
      return attr->ints ? WGOPS_OK : WGOPS_OUT_OF_MEMORY;
  }
  return fail(WGOPS_INVALID, "attribute '%s' has no valid value", attr->name);
}

static wgops_status add_attr(wgops_graph *graph, node *node, wgops_attr attr) {
  attr.name = arena_string(&graph->arena, attr.name);
  if (!attr.name) return WGOPS_OUT_OF_MEMORY;
  TRY(own_value(graph, &attr));
  return LIST_PUSH(&graph->arena, &node->attrs, attr);
}

static wgops_status check_attr_name(const node *node, const char *name) {
  if (!name) return fail(WGOPS_INVALID, "an attribute has no name");
  if (node_attr(node, name)) return fail(WGOPS_INVALID, "attribute '%s' is given twice", name);
  wgops_op_info info = op_row_info(node->row);
  if (wgops_parameter_index(info.attrs, name) >= 0 ||
      wgops_parameter_index(info.inputs, name) >= 0) {
    return WGOPS_OK;
  }
  enum { MOST_NAMES = 24 };
  wgops_parameter names[MOST_NAMES];
  int count = 0;
  while (wgops_parameter_next(&info.attrs, &names[count])) count++;
  while (wgops_parameter_next(&info.inputs, &names[count])) count++;
  suggestion suggestion = {.typed = name};
  for (int i = 0; i < count; i++) suggestion_offer(&suggestion, names[i].name);
  const char *meant = suggestion_if_close(&suggestion);
  if (meant)
    return fail(WGOPS_INVALID, "unknown attribute '%.64s'; the nearest name is '%s'", name, meant);
  const char *attrs = node->row->attrs ? node->row->attrs : "none";
  return fail(WGOPS_INVALID, "unknown attribute '%.64s'; it takes: %s", name, attrs);
}

// A default is a word, or a number that may be negated.
static wgops_status read_default(const wgops_term *term, void *context) {
  wgops_attr *attr = context;
  if (term->kind == WGOPS_TERM_NAME) return WGOPS_OK;
  attr->f = term->kind == WGOPS_TERM_NUMBER ? term->number : -attr->f;
  attr->type = WGOPS_ATTR_FLOAT;
  return WGOPS_OK;
}

static wgops_status add_attrs(wgops_graph *graph, node *node, const wgops_op *op) {
  for (int i = 0; i < op->attr_count; i++) {
    TRY(check_attr_name(node, op->attrs[i].name));
    TRY(add_attr(graph, node, op->attrs[i]));
  }
  wgops_parameter entry;
  for (const char *list = op_row_info(node->row).attrs; wgops_parameter_next(&list, &entry);) {
    if (node_attr(node, entry.name)) continue;
    if (!entry.optional) return fail(WGOPS_INVALID, "attribute '%s' is missing", entry.name);
    if (!entry.fallback[0]) continue;
    wgops_attr attr = {.name = entry.name, .type = WGOPS_ATTR_TEXT, .text = entry.fallback};
    TRY(wgops_formula_parse(entry.fallback, read_default, &attr));
    TRY(add_attr(graph, node, attr));
  }
  return WGOPS_OK;
}

// ---- Inputs and outputs -----------------------------------------------------------------------

static wgops_status add_input(wgops_graph *graph, node *node, const wgops_parameter *entry,
                              wgops_value value) {
  const wgops_attr *stand_in = node_attr(node, entry->name);
  if (value.id && !graph_has_value(graph, value)) {
    return fail(WGOPS_INVALID, "input '%s' is not a value of this graph", entry->name);
  }
  if (value.id && stand_in) {
    return fail(WGOPS_INVALID, "'%s' is given as an input and as an attribute", entry->name);
  }
  if (!value.id && !stand_in && !entry->optional) {
    return fail(WGOPS_INVALID, "input '%s' is missing", entry->name);
  }
  return LIST_PUSH(&graph->arena, &node->inputs, (node_input){value, stand_in});
}

static wgops_status add_inputs(wgops_graph *graph, node *node, const wgops_value *inputs,
                               int count) {
  while (count > 0 && !inputs[count - 1].id) count--;
  wgops_parameter entry;
  for (const char *list = node->row->inputs; wgops_parameter_next(&list, &entry);) {
    do {
      int next = node->inputs.count;
      TRY(add_input(graph, node, &entry, next < count ? inputs[next] : (wgops_value){0}));
    } while (entry.repeats && node->inputs.count < count);
  }
  if (count <= node->inputs.count) return WGOPS_OK;
  return fail(WGOPS_INVALID, "%d inputs are too many; it takes '%s'", count, node->row->inputs);
}

static wgops_status check_output_count(const node *node) {
  const char *outputs = op_row_info(node->row).outputs;
  int listed = 0;
  wgops_parameter entry;
  for (const char *list = outputs; wgops_parameter_next(&list, &entry);) {
    if (entry.repeats || ++listed == node->output_count) return WGOPS_OK;
  }
  return fail(WGOPS_INVALID, "%d outputs are too many; it gives '%s'", node->output_count, outputs);
}

static wgops_status check_opset(const node *node) {
  if (node->opset >= node->row->first_opset && node->opset <= NEWEST_OPSET) return WGOPS_OK;
  return fail(WGOPS_UNSUPPORTED, "opset %d is outside the supported range, %d to %d", node->opset,
              node->row->first_opset, NEWEST_OPSET);
}

wgops_status node_create(wgops_graph *graph, const wgops_op *op, const wgops_value *inputs,
                         int input_count, int output_count, node *out_node) {
  if (!op || !op->name || (op->attr_count && !op->attrs) || (input_count && !inputs)) {
    return fail(WGOPS_INVALID, "an operator, or its name, attributes or inputs, is NULL");
  }
  if (op->attr_count < 0 || input_count < 0 || output_count < 0) {
    return fail(WGOPS_INVALID, "%.64s: a count is negative", op->name);
  }
  *out_node = (node){.opset = op->opset ? op->opset : NEWEST_OPSET, .output_count = output_count};
  TRY(op_row_find(op->name, &out_node->row));
  if (op->label && op->label[0]) {
    out_node->label = arena_string(&graph->arena, op->label);
    if (!out_node->label) return WGOPS_OUT_OF_MEMORY;
  }
  wgops_status status = check_opset(out_node);
  if (status == WGOPS_OK) status = add_attrs(graph, out_node, op);
  if (status == WGOPS_OK) status = add_inputs(graph, out_node, inputs, input_count);
  if (status == WGOPS_OK) status = check_output_count(out_node);
  return node_blame(out_node, status);
}
