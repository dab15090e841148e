#include "spec/operands.h"

#include <string.h>
#include <unistd.h>

#include "files.h"
#include "spec/attrs.h"
#include "work/sources.h"

// "1,2" and "[1, 2]" are lists, and so is the empty text.
static json_t *json_of_argument(owner *owner, const char *text) {
  if (strcasecmp(text, "true") == 0) return json_true();
  if (strcasecmp(text, "false") == 0) return json_false();
  if (*text && !strpbrk(text, ",[")) return own_json(owner, json_of_bytes(text));
  json_t *list = own_json(owner, json_array());
  char *rest = own_text(owner, "%s", text);
  for (const char *item; (item = strsep(&rest, ",[]() "));) {
    if (*item) json_array_append_new(list, json_of_bytes(item));
  }
  return list;
}

static wgops_status read_attr(owner *owner, const char *argument, wgops_attr *out_attr) {
  char *value = own_text(owner, "%s", argument);
  const char *name = strsep(&value, "=");
  if (!value || !*name) return invalid("expected KEY=VALUE");
  if (!has_extension(value, ".npy")) {
    return attr_read(owner, name, json_of_argument(owner, value), NULL, out_attr);
  }
  wgops_tensor **tensor = own_tensors(owner, 1);
  TRY(wgops_npy_load(value, tensor));
  *out_attr = (wgops_attr){name, WGOPS_ATTR_TENSOR, .tensor = *tensor};
  return WGOPS_OK;
}

static wgops_status read_sources(invocation *call, workload *work) {
  return sources_load(work, (words){call->operands.at + 1, call->operands.count - 1});
}

static wgops_status check_source_names(const workload *work, const wgops_op_info *info) {
  for (int i = 0; i < work->source_count; i++) {
    const char *name = work->sources[i].name;
    if (!name) continue;
    if (signature_find(info->inputs, name) < 0) {
      return invalid("%s has no input named '%s'; it takes: %s", info->name, name, info->inputs);
    }
    for (int j = 0; j < i; j++) {
      const char *earlier = work->sources[j].name;
      if (earlier && strcasecmp(name, earlier) == 0) return invalid("'%s' is given twice", name);
    }
  }
  return WGOPS_OK;
}

static wgops_status read_operator(invocation *call, workload *work) {
  wgops_op_info info;
  TRY(wgops_op_find(call->operands.at[0], &info));
  const words *arguments = &call->options[OPTION_ATTR];
  wgops_attr *attrs = OWN(work->owner, wgops_attr, arguments->count);
  for (int i = 0; i < arguments->count; i++) {
    TRY_AT(read_attr(work->owner, arguments->at[i], &attrs[i]), "--attr %s", arguments->at[i]);
  }
  wgops_op op = {.name = info.name, .attrs = attrs, .attr_count = arguments->count};
  TRY(option_count(call, OPTION_OPSET, &op.opset));
  TRY(read_sources(call, work));
  TRY(check_source_names(work, &info));
  TRY(workload_apply(work, &op));
  workload_build_graph(work);
  return WGOPS_OK;
}

static wgops_status read_model(invocation *call, workload *work) {
  if (option(call, OPTION_ATTR) || option(call, OPTION_OPSET)) {
    return invalid("--attr and --opset are for an operator, not a model");
  }
  wgops_graph **graph = own_graph(work->owner);
  TRY(wgops_onnx_load(call->operands.at[0], graph));
  TRY(read_sources(call, work));
  return workload_bind_model(work, *graph);
}

static bool names_model(const char *word) {
  wgops_op_info info;
  if (wgops_op_find(word, &info) == WGOPS_OK) return false;
  return has_extension(word, ".onnx") || strchr(word, '/') || access(word, F_OK) == 0;
}

wgops_status operands_read(invocation *call, workload *out_work) {
  *out_work = (workload){.owner = &call->owner};
  return (names_model(call->operands.at[0]) ? read_model : read_operator)(call, out_work);
}
