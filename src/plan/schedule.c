#include "plan/schedule.h"

#include <string.h>

#include "core/text.h"
#include "ops/lower.h"
#include "plan/fuse.h"
#include "plan/split.h"
#include "reference/reference.h"

// The operators whose work is in the draft, earliest first and each once.
static const char *name_operators(const draft *draft, arena *arena) {
  const char *named[MAX_INSTRUCTIONS];
  int count = 0;
  text names = {0};
  for (int i = draft->slots.count - 1; i >= 0; i--) {
    const slot *slot = draft->slots.items[i];
    primitive prim = slot->op.prim;
    if (!slot->expr || !slot->expr->origin || prim == PRIM_LOAD || prim == PRIM_CONSTANT) continue;
    int at = 0;
    while (at < count && strcmp(named[at], slot->expr->origin) != 0) at++;
    if (at < count) continue;
    text_add(&names, "%s%s", count ? " " : "", slot->expr->origin);
    named[count++] = slot->expr->origin;
  }
  const char *copy = arena_string(arena, count ? text_string(&names) : "Identity");
  text_free(&names);
  return copy;
}

static wgops_status add_steps(schedule *schedule, const draft *draft, const profile *profile,
                              arena *scratch) {
  kernel whole;
  kernel_list pieces = {0};
  TRY(draft_finish(draft, scratch, &whole));
  TRY(split_kernel(&whole, profile, &schedule->arena, &pieces));
  const char *operators = name_operators(draft, &schedule->arena);
  if (!operators) return WGOPS_OUT_OF_MEMORY;
  for (int i = 0; i < pieces.count; i++) {
    TRY(LIST_PUSH(&schedule->arena, &schedule->steps, (step){pieces.items[i], operators, NULL}));
  }
  return WGOPS_OK;
}

static wgops_status describe_ports(schedule *schedule, const wgops_graph *graph,
                                   wgops_tensor *const *inputs, const expr_graph *exprs) {
  schedule->input_count = wgops_graph_input_count(graph);
  schedule->output_count = exprs->output_count;
  schedule->inputs = ARENA_NEW(&schedule->arena, schedule_input, schedule->input_count);
  schedule->outputs = ARENA_NEW(&schedule->arena, tensor_type, schedule->output_count);
  if (!schedule->inputs || !schedule->outputs) return WGOPS_OUT_OF_MEMORY;
  for (int n = 0; n < schedule->output_count; n++) {
    schedule->outputs[n] = (tensor_type){exprs->outputs[n]->op.dtype, exprs->outputs[n]->shape};
  }
  for (int n = 0; n < schedule->input_count; n++) {
    const wgops_port *port = wgops_graph_input(graph, n);
    schedule_input *input = &schedule->inputs[n];
    input->type = inputs ? (tensor_type){inputs[n]->dtype, inputs[n]->shape}
                         : (tensor_type){port->dtype, port->shape};
    if (!exprs->read_inputs[n]) continue;
    input->elements =
        arena_copy(&schedule->arena, exprs->read_inputs[n], (size_t)type_bytes(&input->type));
    if (!input->elements) return WGOPS_OUT_OF_MEMORY;
  }
  return WGOPS_OK;
}

static wgops_status build(schedule *schedule, const wgops_graph *graph, wgops_tensor *const *inputs,
                          const schedule_options *options, expr_graph *exprs) {
  TRY(graph_lower(graph, inputs, reference_evaluate, options->profile->caches_rows, exprs));
  if (!exprs->outputs) return WGOPS_OK;
  TRY(describe_ports(schedule, graph, inputs, exprs));
  for (int n = 0; n < schedule->input_count && inputs && options->takes_scalars; n++) {
    schedule->inputs[n].is_scalar = tensor_is_scalar(inputs[n]);
  }
  draft_list drafts = {0};
  TRY(fuse(exprs, options, schedule->inputs, &drafts));
  for (int i = drafts.count - 1; i >= 0; i--) {
    TRY(add_steps(schedule, drafts.items[i], options->profile, &exprs->arena));
  }
  return schedule_place_values(schedule, exprs);
}

wgops_status schedule_build(const wgops_graph *graph, wgops_tensor *const *inputs,
                            const schedule_options *options, schedule *out_schedule) {
  expr_graph exprs = {0};
  wgops_status status = build(out_schedule, graph, inputs, options, &exprs);
  arena_free(&exprs.arena);
  return status;
}
