// Lowers the formulas of the operator table, term by term, on a stack.
#include <math.h>
#include <string.h>

#include "ops/call.h"

enum { STACK_DEPTH = 16, LONGEST_STEP = 255 };

typedef struct evaluation {
  call *call;
  expr *inputs[MAX_TYPED_INPUTS];  // Widened, once each.
  expr *steps['z' - 'a' + 1];      // By their one-letter names.
  expr *stack[STACK_DEPTH];
  int depth;
} evaluation;

static expr *number(evaluation *state, double value) {
  return expr_number(state->call->b, state->inputs[0]->op.dtype, value);
}

static expr *look_up(evaluation *state, const char *name) {
  int input = wgops_parameter_index(state->call->node->row->inputs, name);
  if (input >= 0) return state->inputs[input];
  if (!name[1] && state->steps[name[0] - 'a']) return state->steps[name[0] - 'a'];
  return number(state, strcmp(name, "inf") == 0 ? INFINITY : call_float(state->call, name));
}

static expr *apply(builder *b, const char *name, expr *const args[MAX_ARGS]) {
  if (strcmp(name, "greater") == 0) return EXPR(b, LESS, args[1], args[0]);
  if (strcmp(name, "greater_equal") == 0) return EXPR(b, LESS_EQUAL, args[1], args[0]);
  if (strcmp(name, "not_equal") == 0) return EXPR(b, NOT, EXPR(b, EQUAL, args[0], args[1]));
  size_t prefix = strncmp(name, "rough_", strlen("rough_")) == 0 ? strlen("rough_") : 0;
  for (primitive prim = 0; prim <= PRIM_SELECT; prim++) {
    if (strcmp(name + prefix, primitives[prim].name) != 0) continue;
    return (prefix ? apply_roughly : expr_apply)(b, prim, args);
  }
  return builder_fail(b, WGOPS_INVALID, "its formula calls '%s', which is no primitive", name);
}

static wgops_status visit(const wgops_term *term, void *context) {
  evaluation *state = context;
  if (state->depth == STACK_DEPTH || term->arg_count > MAX_ARGS) {
    return fail(WGOPS_INVALID, "its formula is too involved");
  }
  expr *result = NULL;
  if (term->kind == WGOPS_TERM_CALL) {
    expr *args[MAX_ARGS] = {0};
    for (int i = term->arg_count - 1; i >= 0; i--) args[i] = state->stack[--state->depth];
    result = apply(state->call->b, term->name, args);
  } else {
    result =
        term->kind == WGOPS_TERM_NUMBER ? number(state, term->number) : look_up(state, term->name);
  }
  state->stack[state->depth++] = result;
  return WGOPS_OK;
}

static wgops_status evaluate(evaluation *state, const char *formula) {
  for (const char *end = NULL; (end = strchr(formula, ';')); formula = end + strlen("; ")) {
    const char *start = formula + strlen("e = ");
    char step[LONGEST_STEP + 1];
    snprintf(step, sizeof step, "%.*s", (int)(end - start), start);
    TRY(wgops_formula_parse(step, visit, state));
    state->steps[formula[0] - 'a'] = state->stack[--state->depth];
  }
  return wgops_formula_parse(formula, visit, state);
}

expr *call_formula(call *call, const char *formula) {
  builder *b = call->b;
  evaluation state = {.call = call};
  for (int i = 0; i < min64(call->node->inputs.count, MAX_TYPED_INPUTS); i++) {
    if (call->in[i]) state.inputs[i] = widen(b, call->in[i]);
  }
  wgops_status status = b->status;
  if (status == WGOPS_OK) status = evaluate(&state, formula);
  if (status != WGOPS_OK) return builder_keep(b, status);
  return narrow_to_input(call, state.stack[0]);
}
