#include "ops/lower.h"

#include "core/tensor.h"
#include "core/text.h"
#include "ops/call.h"

// ---- One node ---------------------------------------------------------------------------------

// The dtypes that an input may have, given those before it.
static int allowed_dtypes(const call *call, int input) {
  int listed = input < MAX_TYPED_INPUTS ? call->node->row->dtypes[input] : 0;
  if (listed) return listed;
  return call->in[input - 1] ? 1 << call->in[input - 1]->op.dtype : allowed_dtypes(call, input - 1);
}

static wgops_dtype roomiest_of(int dtypes) {
  if (dtypes & TYPE(I64)) return WGOPS_I64;
  if (dtypes & TYPE(F32)) return WGOPS_F32;
  return dtypes & TYPE(I32) ? WGOPS_I32 : (wgops_dtype)__builtin_ctz((unsigned)dtypes);
}

// An attribute's numbers have no dtype of their own, so they take one that the input allows.
static expr *lower_stand_in(call *call, const wgops_attr *attr, int allowed) {
  expr *x = call_constant(call, attr->name);
  if (attr->type == WGOPS_ATTR_TENSOR || allowed & 1 << x->op.dtype) return x;
  wgops_dtype dtype = roomiest_of(allowed);
  expr *cast = expr_cast(call->b, x, dtype, 0);
  if (dtype_is_float(dtype)) return cast;
  int_list given = call_read_ints(call, x);
  int_list held = call_read_ints(call, cast);
  for (int i = 0; i < held.count; i++) {
    if (given.items[i] == held.items[i]) continue;
    return call_invalid(call, "attribute '%s' does not fit %s", attr->name,
                        wgops_dtype_name(dtype));
  }
  return cast;
}

static void refuse_dtype(call *call, int input, int allowed) {
  wgops_parameter entry = {0};
  const char *list = call->node->row->inputs;
  for (int i = 0; i <= input; i++) wgops_parameter_next(&list, &entry);
  text names = {0};
  for (wgops_dtype dtype = 0; dtype < WGOPS_DTYPE_END; dtype++) {
    if (!(allowed & 1 << dtype) || !wgops_dtype_bits(dtype)) continue;
    text_add(&names, "%s%s", names.length ? " or " : "", wgops_dtype_name(dtype));
  }
  call_invalid(call, "input '%s' is %s, but must be %s", entry.name,
               wgops_dtype_name(call->in[input]->op.dtype), text_string(&names));
  text_free(&names);
}

static void lower_node(builder *b, const node *node, expr **values) {
  call call = {b, node, node->row->variant, NULL, &values[node->first_output]};
  call.in = builder_alloc(b, node->inputs.count * (int64_t)sizeof(expr *));
  for (int i = 0; i < node->inputs.count && b->status == WGOPS_OK; i++) {
    node_input input = node->inputs.items[i];
    int allowed = allowed_dtypes(&call, i);
    call.in[i] =
        input.stand_in ? lower_stand_in(&call, input.stand_in, allowed) : values[input.value.id];
    if (call.in[i] && !(allowed & 1 << call.in[i]->op.dtype)) refuse_dtype(&call, i, allowed);
  }
  if (b->status != WGOPS_OK) return;
  const op_row *row = node->row;
  call.out[0] = row->lower ? row->lower(&call) : call_formula(&call, row->formula);
  for (int i = 0; i < node->output_count && b->status == WGOPS_OK; i++) {
    if (call.out[i]->node == b->node) call.out[i]->is_result = true;
  }
}

// ---- The whole graph --------------------------------------------------------------------------

static bool node_is_needed(const node *node, const bool *needed) {
  for (int i = 0; i < node->output_count; i++) {
    if (needed[node->first_output + i]) return true;
  }
  return false;
}

static void mark_needed_values(const wgops_graph *graph, bool *out_needed) {
  for (int i = 0; i < graph->outputs.count; i++)
    out_needed[graph->outputs.items[i].value.id] = true;
  for (int n = graph->nodes.count - 1; n >= 0; n--) {
    const node *node = &graph->nodes.items[n];
    if (!node_is_needed(node, out_needed)) continue;
    for (int i = 0; i < node->inputs.count; i++) out_needed[node->inputs.items[i].value.id] = true;
  }
}

// NULL for a node's output.
static expr *lower_source(builder *b, const wgops_graph *graph, source source) {
  if (source.tensor) return expr_tensor(b, source.tensor);
  if (source.input < 0) return NULL;
  const wgops_port *port = graph->inputs.items[source.input];
  if (!b->inputs) return expr_input(b, source.input, port->dtype, &port->shape);
  const wgops_tensor *tensor = b->inputs[source.input];
  return expr_input(b, source.input, tensor->dtype, &tensor->shape);
}

static wgops_status lower_values(builder *b, const wgops_graph *graph, expr **out_values) {
  bool *needed = builder_alloc(b, graph->values.count);
  if (!needed) return b->status;
  mark_needed_values(graph, needed);
  for (int id = 0; id < graph->values.count; id++) {
    if (needed[id]) out_values[id] = lower_source(b, graph, graph->values.items[id]);
  }
  TRY(b->status);
  for (b->node = 0; b->node < graph->nodes.count; b->node++) {
    const node *node = &graph->nodes.items[b->node];
    b->origin = node->row->name;
    if (node_is_needed(node, needed)) lower_node(b, node, out_values);
    TRY(node_blame(node, b->status));
  }
  return WGOPS_OK;
}

wgops_status graph_lower(const wgops_graph *graph, wgops_tensor *const *inputs,
                         expr_evaluator evaluate, bool caches_rows, expr_graph *out_exprs) {
  *out_exprs = (expr_graph){.output_count = graph->outputs.count};
  arena *arena = &out_exprs->arena;
  if (inputs) TRY(graph_check_inputs(graph, inputs, arena));
  if (!inputs && graph_has_open_input(graph)) return WGOPS_OK;

  expr **values = ARENA_NEW(arena, expr *, graph->values.count);
  expr **outputs = ARENA_NEW(arena, expr *, graph->outputs.count);
  out_exprs->read_inputs = ARENA_NEW(arena, const void *, graph->inputs.count);
  if (!values || !outputs || !out_exprs->read_inputs) return WGOPS_OUT_OF_MEMORY;

  builder b = {.graph = out_exprs,
               .evaluate = evaluate,
               .inputs = inputs,
               .caches_rows = caches_rows,
               .node = -1,
               .origin = ""};
  wgops_status status = lower_values(&b, graph, values);
  if (status != WGOPS_OK) return b.needs_inputs ? WGOPS_OK : status;
  for (int i = 0; i < graph->outputs.count; i++)
    outputs[i] = values[graph->outputs.items[i].value.id];
  out_exprs->outputs = outputs;
  return WGOPS_OK;
}
