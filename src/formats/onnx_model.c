// Turns an ONNX model into a graph.
#include <string.h>

#include "core/numbers.h"
#include "core/shape.h"
#include "core/table.h"
#include "core/text.h"
#include "formats/onnx_file.h"
#include "ops/graph.h"

typedef struct importer {
  onnx_file file;
  wgops_graph *graph;
  int opset;
  table values;  // By name.
} importer;

// Runs the statement that follows for each message of a repeated field.
#define FOR_EACH(type, item, field, message)                                          \
  for (size_t item##_count = 0, item##_at = 0; !item##_at; item##_at++)               \
    for (const type *const *item##_all = field(message, &item##_count), *item = NULL; \
         item##_at < item##_count && ((item) = item##_all[item##_at]); item##_at++)

static wgops_value value_named(const importer *model, upb_StringView name) {
  const wgops_value *value = name.size ? table_get(&model->values, name.data, name.size) : NULL;
  return value ? *value : (wgops_value){0};
}

static wgops_status define(importer *model, upb_StringView name, wgops_value value) {
  TRY(graph_status(model->graph));
  if (!name.size) return WGOPS_OK;
  if (value_named(model, name).id)
    return fail(WGOPS_INVALID, "'%.*s' is defined twice", VIEW_TEXT(name));
  wgops_value *kept = arena_copy(&model->file.arena, &value, sizeof value);
  return kept ? table_put(&model->values, name.data, name.size, kept) : WGOPS_OUT_OF_MEMORY;
}

// No name gives no value.
static wgops_status look_up(const importer *model, upb_StringView name, wgops_value *out_value) {
  *out_value = value_named(model, name);
  if (out_value->id || !name.size) return WGOPS_OK;
  return fail(WGOPS_INVALID, "'%.*s' is used before it is defined", VIEW_TEXT(name));
}

// ---- Inputs, outputs and constants ------------------------------------------------------------

static wgops_status read_dims(importer *model, const onnx_Shape *shape, wgops_port *port) {
  port->shape.rank = 0;
  FOR_EACH(onnx_Dim, dim, onnx_Shape_dims, shape) {
    upb_StringView name = onnx_Dim_name(dim);
    // Some exporters give these to every dimension that they do not know.
    bool is_named = name.size && !view_equals(name, "?") && !view_equals(name, "None");
    if (is_named && port->shape.rank < WGOPS_MAX_RANK) {
      TRY(onnx_string(&model->file, name, &port->dim_names[port->shape.rank]));
    }
    shape_append(&port->shape, onnx_Dim_has_size(dim) ? max64(onnx_Dim_size(dim), -1) : -1);
  }
  return WGOPS_OK;
}

static wgops_status read_type(importer *model, const onnx_Type *type, wgops_port *port) {
  if (onnx_Type_has_sequence(type)) return fail(WGOPS_UNSUPPORTED, "sequences are not supported");
  if (onnx_Type_has_map(type)) return fail(WGOPS_UNSUPPORTED, "maps are not supported");
  if (onnx_Type_has_optional(type)) return fail(WGOPS_UNSUPPORTED, "optionals are not supported");
  if (onnx_Type_has_sparse(type))
    return fail(WGOPS_UNSUPPORTED, "sparse tensors are not supported");
  const onnx_TensorType *tensor = onnx_Type_tensor(type);
  if (!tensor) return WGOPS_OK;
  if (onnx_TensorType_dtype(tensor))
    TRY(dtype_from_number(onnx_TensorType_dtype(tensor), &port->dtype));
  const onnx_Shape *shape = onnx_TensorType_shape(tensor);
  return shape ? read_dims(model, shape, port) : WGOPS_OK;
}

static wgops_status read_port(importer *model, const onnx_Port *stored, wgops_port *out_port) {
  *out_port = (wgops_port){.shape.rank = -1};
  TRY(onnx_string(&model->file, onnx_Port_name(stored), &out_port->name));
  const onnx_Type *type = onnx_Port_type(stored);
  return type ? wgops_blame(read_type(model, type, out_port), "'%.200s'", out_port->name)
              : WGOPS_OK;
}

static wgops_status add_constant(importer *model, const onnx_Tensor *stored) {
  wgops_tensor *tensor = NULL;
  TRY(onnx_tensor(&model->file, stored, &tensor));
  wgops_value value = wgops_constant(model->graph, tensor);
  wgops_tensor_release(tensor);
  return define(model, onnx_Tensor_name(stored), value);
}

static wgops_status add_input(importer *model, const onnx_Port *stored) {
  // Older files list their constants among the inputs.
  if (value_named(model, onnx_Port_name(stored)).id) return WGOPS_OK;
  wgops_port port;
  TRY(read_port(model, stored, &port));
  return define(model, onnx_Port_name(stored), wgops_input_port(model->graph, &port));
}

static wgops_status add_output(importer *model, const onnx_Port *stored) {
  wgops_port port;
  wgops_value value;
  TRY(read_port(model, stored, &port));
  TRY(look_up(model, onnx_Port_name(stored), &value));
  graph_output_port(model->graph, &port, value);
  return graph_status(model->graph);
}

// ---- Nodes ------------------------------------------------------------------------------------

static wgops_status read_floats(importer *model, const onnx_Attr *stored, wgops_attr *attr) {
  size_t count = 0;
  const float *floats = onnx_Attr_floats(stored, &count);
  double *doubles = ARENA_NEW(&model->file.arena, double, count);
  if (!doubles) return WGOPS_OUT_OF_MEMORY;
  for (size_t i = 0; i < count; i++) doubles[i] = floats[i];
  *attr = (wgops_attr){attr->name, WGOPS_ATTR_FLOATS, (int)count, .floats = doubles};
  return WGOPS_OK;
}

static wgops_status read_tensor_attr(importer *model, const onnx_Attr *stored, wgops_attr *attr) {
  if (!onnx_Attr_tensor(stored))
    return fail(WGOPS_INVALID, "attribute '%.64s' is empty", attr->name);
  wgops_tensor *tensor = NULL;
  TRY(onnx_tensor(&model->file, onnx_Attr_tensor(stored), &tensor));
  *attr = (wgops_attr){attr->name, WGOPS_ATTR_TENSOR, .tensor = tensor};
  wgops_status status = graph_retain(model->graph, &attr->tensor);
  wgops_tensor_release(tensor);
  return status;
}

static wgops_status read_attr(importer *model, const onnx_Attr *stored, wgops_attr *attr) {
  enum { FLOAT = 1, INT, TEXT, TENSOR, FLOAT_LIST = 6, INT_LIST };
  TRY(onnx_string(&model->file, onnx_Attr_name(stored), &attr->name));
  size_t count = 0;
  const int64_t *ints = onnx_Attr_ints(stored, &count);
  switch (onnx_Attr_kind(stored)) {
    case FLOAT: *attr = (wgops_attr){attr->name, WGOPS_ATTR_FLOAT, .f = onnx_Attr_f(stored)}; break;
    case INT: *attr = (wgops_attr){attr->name, WGOPS_ATTR_INT, .i = onnx_Attr_i(stored)}; break;
    case INT_LIST:
      *attr = (wgops_attr){attr->name, WGOPS_ATTR_INTS, (int)count, .ints = ints};
      break;
    case FLOAT_LIST: return read_floats(model, stored, attr);
    case TENSOR: return read_tensor_attr(model, stored, attr);
    case TEXT:
      attr->type = WGOPS_ATTR_TEXT;
      return onnx_string(&model->file, onnx_Attr_text(stored), &attr->text);
    default:
      return fail(WGOPS_UNSUPPORTED,
                  "attribute '%.64s': strings, graphs and sparse tensors are not supported",
                  attr->name);
  }
  return WGOPS_OK;
}

static wgops_status read_op(importer *model, const onnx_Node *stored, wgops_op *out_op) {
  size_t count = 0;
  const onnx_Attr *const *stored_attrs = onnx_Node_attrs(stored, &count);
  wgops_attr *attrs = ARENA_NEW(&model->file.arena, wgops_attr, count);
  if (!attrs) return WGOPS_OUT_OF_MEMORY;
  *out_op = (wgops_op){.attrs = attrs, .attr_count = (int)count, .opset = model->opset};
  for (size_t i = 0; i < count; i++) TRY(read_attr(model, stored_attrs[i], &attrs[i]));
  TRY(onnx_string(&model->file, onnx_Node_op(stored), &out_op->name));
  return onnx_string(&model->file, onnx_Node_label(stored), &out_op->label);
}

static wgops_status add_node(importer *model, const onnx_Node *stored) {
  wgops_op op;
  TRY(read_op(model, stored, &op));
  size_t input_count = 0;
  size_t output_count = 0;
  const upb_StringView *input_names = onnx_Node_inputs(stored, &input_count);
  const upb_StringView *output_names = onnx_Node_outputs(stored, &output_count);
  while (output_count > 1 && !output_names[output_count - 1].size) output_count--;  // Skipped.
  wgops_value *inputs = ARENA_NEW(&model->file.arena, wgops_value, input_count + output_count);
  if (!inputs) return WGOPS_OUT_OF_MEMORY;
  wgops_value *outputs = inputs + input_count;
  for (size_t i = 0; i < input_count; i++) TRY(look_up(model, input_names[i], &inputs[i]));
  wgops_apply(model->graph, &op, inputs, (int)input_count, outputs, (int)output_count);
  for (size_t i = 0; i < output_count; i++) TRY(define(model, output_names[i], outputs[i]));
  return WGOPS_OK;
}

// ---- The model --------------------------------------------------------------------------------

static bool is_standard(upb_StringView domain) {
  return !domain.size || view_equals(domain, "ai.onnx");
}

// Adds the node's operator to `missing`, unless it is in the table or in `seen`.
static wgops_status note_operator(const onnx_Node *node, table *seen, text *missing) {
  upb_StringView domain = onnx_Node_domain(node);
  if (is_standard(domain)) domain.size = 0;
  char name[512];
  snprintf(name, sizeof name, "%.*s%s%.*s", VIEW_TEXT(domain), domain.size ? "." : "",
           VIEW_TEXT(onnx_Node_op(node)));
  if (table_get(seen, name, strlen(name))) return WGOPS_OK;
  const op_row *row = NULL;
  if (op_row_find(name, &row) != WGOPS_OK) {
    text_add(missing, "%s%s", missing->length ? ", " : "", name);
    const char *meant = op_likely_meant(name);
    if (meant) text_add(missing, " (the nearest name is '%s')", meant);
  }
  TRY(text_status(missing));
  return table_put(seen, name, strlen(name), seen);
}

static wgops_status check_operators(const onnx_Graph *stored) {
  table seen = {0};
  text missing = {0};
  wgops_status status = WGOPS_OK;
  FOR_EACH(onnx_Node, node, onnx_Graph_nodes, stored) {
    if (status == WGOPS_OK) status = note_operator(node, &seen, &missing);
  }
  if (status == WGOPS_OK && missing.length) {
    status =
        fail(WGOPS_UNSUPPORTED, "these operators are not supported: %s", text_string(&missing));
  }
  text_free(&missing);
  table_clear(&seen, NULL);
  return status;
}

static wgops_status import_graph(importer *model, const onnx_Graph *stored) {
  TRY(check_operators(stored));
  size_t sparse_count = 0;
  onnx_Graph_sparse_constants(stored, &sparse_count);
  if (sparse_count) return fail(WGOPS_UNSUPPORTED, "sparse tensors are not supported");
  FOR_EACH(onnx_Tensor, tensor, onnx_Graph_constants, stored) TRY(add_constant(model, tensor));
  FOR_EACH(onnx_Port, port, onnx_Graph_inputs, stored) TRY(add_input(model, port));
  FOR_EACH(onnx_Node, node, onnx_Graph_nodes, stored) TRY(add_node(model, node));
  FOR_EACH(onnx_Port, port, onnx_Graph_outputs, stored) TRY(add_output(model, port));
  return WGOPS_OK;
}

static wgops_status import_model(importer *model) {
  if (!model->graph) return fail_no_memory();
  upb_Message *message = NULL;
  TRY(onnx_file_open(&model->file, &onnx__Model_msg_init, &message));
  const onnx_Model *stored = (const onnx_Model *)message;
  if (!onnx_Model_graph(stored))
    return fail(WGOPS_INVALID, "it is not an ONNX model: it has no graph");
  FOR_EACH(onnx_Opset, opset, onnx_Model_opsets, stored) {
    if (!is_standard(onnx_Opset_domain(opset))) continue;
    model->opset = (int)clamp64(onnx_Opset_version(opset), 1, INT32_MAX);
  }
  return import_graph(model, onnx_Model_graph(stored));
}

wgops_status wgops_onnx_load(const char *path, wgops_graph **out_graph) {
  REQUIRE(path);
  REQUIRE(out_graph);
  importer model = {{.path = path}, wgops_graph_create(), .opset = 1};
  wgops_status status = import_model(&model);
  table_clear(&model.values, NULL);
  if (status != WGOPS_OK) wgops_graph_release(model.graph);
  *out_graph = status == WGOPS_OK ? model.graph : NULL;
  return onnx_file_close(&model.file, status);
}
