// A single call is a graph of one node, whose plan the device keeps.
#include <string.h>

#include "core/tensor.h"
#include "ops/lower.h"
#include "plan/plan.h"
#include "plan/tuning.h"

enum { MOST_CACHED_CALLS = 1024, USUAL_KEY_BYTES = 512 };

// One call, with each attribute that need not be compiled in turned into an input.
typedef struct call {
  arena arena;
  wgops_op op;
  LIST(wgops_attr) attrs;
  LIST(wgops_tensor *) inputs;  // By the operator's numbering, so with gaps.
  LIST(wgops_tensor *) given;   // Without the gaps.
  int output_count;
  LIST(char) key;
} call;

static wgops_status add_to_key(call *call, const void *data, size_t bytes) {
  for (size_t i = 0; i < bytes; i++)
    TRY(LIST_PUSH(&call->arena, &call->key, ((const char *)data)[i]));
  return WGOPS_OK;
}

static wgops_status add_text_to_key(call *call, const char *text) {
  return add_to_key(call, text ? text : "", text ? strlen(text) + 1 : 1);
}

static wgops_status add_tensor_to_key(call *call, const wgops_attr *attr) {
  const wgops_tensor *tensor = attr->tensor;
  if (!tensor || tensor->device) {
    return fail(WGOPS_INVALID, "%s: attribute '%s' must be a host tensor", call->op.name,
                attr->name);
  }
  TRY(add_to_key(call, &tensor->dtype, sizeof tensor->dtype));
  TRY(add_text_to_key(call, wgops_shape_format(&tensor->shape).text));
  return add_to_key(call, tensor->buffer.memory, wgops_tensor_bytes(tensor));
}

static wgops_status add_attr(call *call, const wgops_attr *attr) {
  TRY(LIST_PUSH(&call->arena, &call->attrs, *attr));
  TRY(add_text_to_key(call, attr->name));
  TRY(add_to_key(call, &attr->type, sizeof attr->type));
  switch (attr->type) {
    case WGOPS_ATTR_TEXT: return add_text_to_key(call, attr->text);
    case WGOPS_ATTR_TENSOR: return add_tensor_to_key(call, attr);
    case WGOPS_ATTR_INTS:
    case WGOPS_ATTR_FLOATS:
      TRY(add_to_key(call, &attr->count, sizeof attr->count));
      if (attr->count <= 0 || !attr->ints) return WGOPS_OK;
      return add_to_key(call, attr->ints, (size_t)attr->count * sizeof(int64_t));
    default: return add_to_key(call, &attr->i, sizeof attr->i);
  }
}

static wgops_status pass_as_input(call *call, const wgops_attr *attr, int input) {
  wgops_tensor *scalar = ARENA_NEW(&call->arena, wgops_tensor, 1);
  int64_t *value = arena_copy(&call->arena, &attr->i, sizeof attr->i);
  if (!scalar || !value) return WGOPS_OUT_OF_MEMORY;
  *scalar = (wgops_tensor){.references = 1, .dtype = WGOPS_I64, .count = 1, .buffer.memory = value};
  while (call->inputs.count <= input) TRY(LIST_PUSH(&call->arena, &call->inputs, NULL));
  call->inputs.items[input] = scalar;
  return WGOPS_OK;
}

static wgops_status describe(call *call, wgops_tensor *const *inputs, int input_count) {
  const wgops_op *op = &call->op;
  call->key.items = arena_alloc(&call->arena, USUAL_KEY_BYTES);
  if (!call->key.items) return WGOPS_OUT_OF_MEMORY;
  call->key.capacity = USUAL_KEY_BYTES;
  TRY(add_to_key(call, &op->opset, sizeof op->opset));
  TRY(add_to_key(call, &call->output_count, sizeof call->output_count));
  TRY(add_text_to_key(call, op->name));
  TRY(add_text_to_key(call, op->label));
  for (int n = 0; n < input_count; n++) TRY(LIST_PUSH(&call->arena, &call->inputs, inputs[n]));
  for (int i = 0; i < op->attr_count; i++) {
    const wgops_attr *attr = &op->attrs[i];
    if (!attr->name) return fail(WGOPS_INVALID, "%s: an attribute has no name", op->name);
    int input = attr->type == WGOPS_ATTR_INT ? op_runtime_input(op->name, attr->name) : -1;
    bool is_free = input >= input_count || (input >= 0 && !inputs[input]);
    TRY(is_free ? pass_as_input(call, attr, input) : add_attr(call, attr));
  }
  TRY(add_text_to_key(call, NULL));
  for (int n = 0; n < call->inputs.count; n++) {
    wgops_tensor *input = call->inputs.items[n];
    TRY(LIST_PUSH(&call->arena, &call->key, (char)(input != NULL)));
    if (input) TRY(LIST_PUSH(&call->arena, &call->given, input));
  }
  call->op.attrs = call->attrs.items;
  call->op.attr_count = call->attrs.count;
  return WGOPS_OK;
}

static wgops_status compile(wgops_device *device, call *call, wgops_plan **out_plan) {
  wgops_value *inputs = ARENA_NEW(&call->arena, wgops_value, call->inputs.count);
  wgops_value *outputs = ARENA_NEW(&call->arena, wgops_value, call->output_count);
  if (!inputs || !outputs) return WGOPS_OUT_OF_MEMORY;
  wgops_graph *graph = wgops_graph_create();
  char name[32];
  for (int n = 0; n < call->inputs.count; n++) {
    if (!call->inputs.items[n]) continue;
    snprintf(name, sizeof name, "#%d", n);
    inputs[n] = wgops_input(graph, name, WGOPS_NO_DTYPE, (wgops_shape){.rank = -1});
  }
  wgops_apply(graph, &call->op, inputs, call->inputs.count, outputs, call->output_count);
  for (int n = 0; n < call->output_count; n++) {
    snprintf(name, sizeof name, "#%d", n);
    wgops_output(graph, name, outputs[n]);
  }
  wgops_status status = plan_create(device, graph, out_plan);
  wgops_graph_release(graph);
  return status;
}

static void destroy_plan(void *plan) { plan_destroy(plan); }

static wgops_status run(wgops_device *device, call *call, wgops_tensor **outputs) {
  table *plans = &device->calls;
  wgops_plan *plan = table_get(plans, call->key.items, (size_t)call->key.count);
  if (!plan) {
    if (plans->count == MOST_CACHED_CALLS) table_clear(plans, destroy_plan);
    TRY(compile(device, call, &plan));
    wgops_status status = table_put(plans, call->key.items, (size_t)call->key.count, plan);
    if (status != WGOPS_OK) plan_destroy(plan);
    TRY(status);
  }
  return wgops_plan_run(plan, call->given.items, call->given.count, outputs, call->output_count);
}

wgops_status wgops_call(wgops_device *device, const wgops_op *op, wgops_tensor *const *inputs,
                        int input_count, wgops_tensor **outputs, int output_count) {
  REQUIRE(device);
  REQUIRE(op);
  REQUIRE(op->name);
  REQUIRE_LIST(op->attrs, op->attr_count);
  REQUIRE_LIST(inputs, input_count);
  if (output_count < 1) {
    return fail(WGOPS_INVALID, "%s: cannot give %d outputs", op->name, output_count);
  }
  call call = {.op = *op, .output_count = output_count};
  wgops_status status = describe(&call, inputs, input_count);
  if (status == WGOPS_OK) {
    device_lock(device);
    status = device_unlock(device, run(device, &call, outputs));
  }
  arena_free(&call.arena);
  return status;
}

void plan_free_caches(wgops_device *device) {
  table_clear(&device->calls, destroy_plan);
  tuning_cache_free(device);
}
