#include "spec/case.h"

#include <string.h>

#include "files.h"
#include "spec/attrs.h"
#include "spec/domain.h"
#include "spec/fields.h"
#include "spec/folder.h"
#include "spec/model.h"
#include "spec/tensor.h"

static wgops_status read_source(workload *work, const spec_case *entry, const char *name,
                                const json_t *description, wgops_device *device) {
  generator fallback = domain_generator(entry, name);
  fallback.seed = work->source_count + 1;
  source *added = &work->sources[work->source_count++];
  added->name = name;
  TRY(field_flag(description, "constant", &added->is_constant));
  return tensor_read(work->owner, description, entry->document, &fallback, device, &added->tensor);
}

static wgops_status read_sources(workload *work, const spec_case *entry, wgops_device *device) {
  json_t *inputs = NULL;
  TRY(field_typed(entry->fields, "inputs", JSON_OBJECT, &inputs));
  work->sources = OWN(work->owner, source, json_object_size(inputs));
  FOR_EACH_MEMBER(name, description, inputs) {
    if (json_is_null(description)) continue;
    TRY_AT(read_source(work, entry, name, description, device), "inputs.%s", name);
  }
  return WGOPS_OK;
}

static wgops_status read_tolerance(owner *owner, const json_t *fields, output *output) {
  if (!field(fields, "tolerance") && !field(fields, "relTolerance")) return WGOPS_OK;
  wgops_tolerance *tolerance = OWN(owner, wgops_tolerance, 1);
  if (output->tolerance) *tolerance = *output->tolerance;
  output->tolerance = tolerance;
  TRY(field_real(fields, "tolerance", &tolerance->absolute));
  TRY(field_real(fields, "relTolerance", &tolerance->relative));
  if (tolerance->absolute >= 0 && tolerance->relative >= 0) return WGOPS_OK;
  return invalid("tolerance: it must be zero or more");
}

static wgops_status read_output(owner *owner, const json_t *description, const json_t *document,
                                output *output) {
  if (!json_is_object(description)) return fail_expecting("an object", description);
  TRY(field_dtype(description, &output->dtype));
  if (field(description, "shape")) {
    wgops_shape *shape = OWN(owner, wgops_shape, 1);
    output->shape = shape;
    TRY(field_shape(description, shape));
  }
  if (!field(description, "data") && !field(description, "values")) return WGOPS_OK;
  return tensor_read(owner, description, document, &(generator){0}, NULL, &output->expected);
}

static wgops_status read_outputs(workload *work, const spec_case *entry) {
  json_t *outputs = NULL;
  TRY(field_typed(entry->fields, "outputs", JSON_OBJECT, &outputs));
  work->outputs = OWN(work->owner, output, json_object_size(outputs));
  FOR_EACH_MEMBER(name, description, outputs) {
    output *added = &work->outputs[work->output_count++];
    added->name = name;
    TRY_AT(read_output(work->owner, description, entry->document, added), "outputs.%s", name);
  }
  return WGOPS_OK;
}

static wgops_status read_tolerances(workload *work, const spec_case *entry) {
  for (int i = 0; i < work->output_count; i++) {
    output *output = &work->outputs[i];
    const json_t *description = field(field(entry->fields, "outputs"), output->name);
    TRY(read_tolerance(work->owner, entry->fields, output));
    TRY_AT(read_tolerance(work->owner, description, output), "outputs.%s", output->name);
  }
  return WGOPS_OK;
}

// `args` also feed formulas, so one counts only if the operator has a place for it that is empty.
static bool takes_arg(const wgops_op_info *info, const json_t *fields, const char *name) {
  bool has_place =
      signature_find(info->attrs, name) >= 0 || signature_find(info->inputs, name) >= 0;
  return has_place && !field(field(fields, "attrs"), name) && !field(field(fields, "inputs"), name);
}

static wgops_status read_op(owner *owner, const spec_case *entry, const json_t *fields,
                            const char *name, wgops_op *out_op) {
  wgops_op_info info;
  TRY(wgops_op_find(name, &info));
  if (field(fields, "attributes")) return invalid("attributes: the field is called \"attrs\"");
  int64_t opset = 0;
  TRY(field_integer(entry->document, "opset", &opset));
  TRY(field_integer(entry->fields, "opset", &opset));
  if (opset < 0 || opset > INT16_MAX) return invalid("opset: there is no such version");
  static const char *const keys[] = {"attrs", "args"};
  wgops_attr *attrs =
      OWN(owner, wgops_attr,
          json_object_size(field(fields, "attrs")) + json_object_size(field(fields, "args")));
  *out_op = (wgops_op){.name = info.name, .attrs = attrs, .opset = (int)opset};
  for (int is_arg = 0; is_arg < 2; is_arg++) {
    json_t *values = NULL;
    TRY(field_typed(fields, keys[is_arg], JSON_OBJECT, &values));
    FOR_EACH_MEMBER(key, value, values) {
      if (json_is_null(value) || (is_arg && !takes_arg(&info, fields, key))) continue;
      TRY_AT(attr_read(owner, key, value, entry->document, &attrs[out_op->attr_count++]), "%s.%s",
             keys[is_arg], key);
    }
  }
  return WGOPS_OK;
}

// `numbers` holds the number of each value so far, by name. Outputs add to it.
static wgops_status read_values(workload *work, const json_t *fields, bool are_outputs,
                                json_t *numbers, int **out_values, int *out_count) {
  const char *key = are_outputs ? "outputs" : "inputs";
  json_t *names = NULL;
  TRY(field_typed(fields, key, JSON_ARRAY, &names));
  *out_count = (int)json_array_size(names);
  *out_values = OWN(work->owner, int, *out_count);
  for (int i = 0; i < *out_count; i++) {
    const char *name = json_string_value(json_array_get(names, (size_t)i));
    if (!name) return invalid("%s: expected a list of names", key);
    if (!*name) continue;
    if (are_outputs) {
      if (field(numbers, name)) return invalid("outputs: the name '%s' is taken", name);
      json_object_set_new(numbers, name, json_integer(++work->value_count));
    }
    if (!field(numbers, name)) return invalid("inputs: no input or earlier node gives '%s'", name);
    (*out_values)[i] = (int)json_integer_value(field(numbers, name));
  }
  return WGOPS_OK;
}

static wgops_status read_node(workload *work, const spec_case *entry, const json_t *fields,
                              json_t *numbers, node *node) {
  const char *op = NULL;
  TRY(field_require(fields, "op"));
  TRY(field_require(fields, "outputs"));
  TRY(field_text(fields, "op", &op));
  TRY(read_op(work->owner, entry, fields, op, &node->op));
  TRY(read_values(work, fields, false, numbers, &node->inputs, &node->input_count));
  return read_values(work, fields, true, numbers, &node->outputs, &node->output_count);
}

static wgops_status read_chain(workload *work, const spec_case *entry) {
  json_t *nodes = NULL;
  TRY(field_typed(entry->fields, "nodes", JSON_ARRAY, &nodes));
  if (!work->output_count) return invalid("outputs: a case with nodes must name them");
  json_t *numbers = own_json(work->owner, json_object());
  for (int i = 0; i < work->source_count; i++) {
    json_object_set_new(numbers, work->sources[i].name, json_integer(++work->value_count));
  }
  work->nodes = OWN(work->owner, node, json_array_size(nodes));
  for (size_t i = 0; i < json_array_size(nodes); i++) {
    node *added = &work->nodes[work->node_count++];
    TRY_AT(read_node(work, entry, json_array_get(nodes, i), numbers, added), "nodes[%zu]", i);
  }
  for (int i = 0; i < work->output_count; i++) {
    output *output = &work->outputs[i];
    output->value = (int)json_integer_value(field(numbers, output->name));
    if (output->value <= work->source_count)
      return invalid("outputs.%s: no node gives it", output->name);
  }
  return WGOPS_OK;
}

wgops_status case_read(owner *owner, const spec_case *entry, wgops_device *device,
                       workload *out_work) {
  *out_work = (workload){.owner = owner};
  if (is_folder(entry->path)) return folder_case_read(entry, out_work);
  if (is_model(entry->path)) return model_case_read(entry, out_work);
  if (!entry->op) return invalid("op: nothing names the operator; add \"op\" or give --op");
  const json_t *skip = field(entry->fields, "skipGpu");
  if (skip && !json_is_false(skip) && wgops_device_describe(device)->kind != WGOPS_DEVICE_CPU) {
    return fail(WGOPS_UNSUPPORTED, "the spec marks it skipGpu");
  }
  TRY(field_flag(entry->fields, "error", &out_work->must_fail));
  bool is_chain = field(entry->fields, "nodes") != NULL;
  wgops_op op = {0};
  if (!is_chain) TRY(read_op(owner, entry, entry->fields, entry->op, &op));
  TRY(read_outputs(out_work, entry));
  TRY(read_sources(out_work, entry, device));
  TRY(is_chain ? read_chain(out_work, entry) : workload_apply(out_work, &op));
  TRY(read_tolerances(out_work, entry));
  workload_build_graph(out_work);
  return WGOPS_OK;
}
