#include "plan/expand.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "plan/access.h"
#include "plan/combine.h"

enum { MOST_SLOTS_PER_EXPANSION = 6 };

// What computing a slot in place would ask for.
typedef struct needs {
  int count;
  const expr *exprs[MAX_ARGS];
  element_access accesses[MAX_ARGS];
  int join_axis;
} needs;

bool is_scalar_input(const fuser *fuser, const expr *e) {
  return e->op.prim == PRIM_LOAD && e->input >= 0 && fuser->inputs[e->input].is_scalar;
}

// Dense accesses are split to fit one binding; the rest may span as many as their tensor does.
static int bindings_for(const fuser *fuser, const draft *draft, const expr *e,
                        const element_access *access) {
  if (e->op.prim == PRIM_CONSTANT || is_scalar_input(fuser, e)) return 0;
  int64_t limit = fuser->options->profile->max_binding_bytes;
  if (!limit || access_is_dense(&draft->kernel, access)) return 1;
  return (int)min64(ceil_div(dtype_bytes(e->op.dtype, e->count), limit), INT16_MAX);
}

static slot *add_slot(fuser *fuser, draft *draft, slot value) {
  slot *added = arena_copy(&fuser->graph->arena, &value, sizeof value);
  if (!added || LIST_PUSH(&fuser->graph->arena, &draft->slots, added) != WGOPS_OK) {
    fuser->status = WGOPS_OUT_OF_MEMORY;
    return &fuser->spare;
  }
  added->draft = draft;
  added->index = draft->slots.count - 1;
  draft->bindings += added->bindings;
  return added;
}

static slot *find_demand(const draft *draft, const expr *e, const element_access *access) {
  for (int i = draft->slots.count - 1; i >= 0; i--) {
    slot *slot = draft->slots.items[i];
    if (slot->expr == e && !slot->is_operand && access_equal(&draft->kernel, &slot->access, access))
      return slot;
  }
  return NULL;
}

static slot *add_demand(fuser *fuser, draft *draft, const expr *e, const element_access *access) {
  expr_state *state = &fuser->states[e->id];
  state->demands = add_slot(fuser, draft,
                            (slot){.expr = e,
                                   .access = *access,
                                   .bindings = bindings_for(fuser, draft, e, access),
                                   .next_of_expr = state->demands});
  return state->demands;
}

static slot *demand(fuser *fuser, draft *draft, const expr *e, const element_access *access) {
  slot *found = find_demand(draft, e, access);
  return found ? found : add_demand(fuser, draft, e, access);
}

// Adds an instruction that stands for no expression.
static slot *emit(fuser *fuser, draft *draft, operation op) {
  slot value = {.op = op};
  for (int axis = 0; axis < draft->kernel.rank; axis++) {
    value.access.end[axis] = draft->kernel.extents[axis];
  }
  return add_slot(fuser, draft, value);
}

slot *add_store(fuser *fuser, draft *draft, const expr *e, int buffer) {
  if (!draft) {
    draft = ARENA_NEW(&fuser->graph->arena, struct draft, 1);
    if (!draft || LIST_PUSH(&fuser->graph->arena, fuser->drafts, draft) != WGOPS_OK) {
      fuser->status = WGOPS_OUT_OF_MEMORY;
      return &fuser->spare;
    }
    draft->kernel = (kernel){.family = FAMILY_MAP, .rank = 1, .extents = {e->count}};
  }
  slot *store = add_slot(fuser, draft,
                         (slot){.op = {.prim = PRIM_STORE, .dtype = e->op.dtype},
                                .access = access_dense(&draft->kernel),
                                .bindings = 1,
                                .buffer = buffer});
  slot *value = demand(fuser, draft, e, &store->access);
  store->args[0] = value->index;
  return value;
}

void add_side_store(fuser *fuser, const slot *value, int buffer) {
  add_slot(fuser, value->draft,
           (slot){.op = {.prim = PRIM_STORE, .dtype = value->op.dtype},
                  .access = value->access,
                  .bindings = 1,
                  .args = {value->index},
                  .buffer = buffer});
}

static void need(const fuser *fuser, needs *needs, const expr *e, const element_access *access) {
  needs->exprs[needs->count] = past_reshapes(fuser, e);
  needs->accesses[needs->count++] = *access;
}

static bool find_needs(const fuser *fuser, slot *slot, needs *out_needs) {
  const expr *e = slot->expr;
  element_access parts[2];
  out_needs->count = 0;
  switch (e->op.prim) {
    case PRIM_VIEW:
      if (e->args[1] && slot->access.term_count == MAX_TERMS) return false;
      if (!access_through_layout(slot, e->layout, parts)) return false;
      need(fuser, out_needs, e->args[0], parts);
      if (e->args[1]) need(fuser, out_needs, e->args[1], &slot->access);
      return true;
    case PRIM_JOIN:
      if (!access_through_join(slot, parts, &out_needs->join_axis)) return false;
      for (int i = 0; i < 2; i++) {
        if (access_points(&slot->draft->kernel, &parts[i]))
          need(fuser, out_needs, e->args[i], &parts[i]);
      }
      return true;
    case PRIM_REDUCE:
    case PRIM_SCAN:
    case PRIM_DOT:
      if (!combine_in_draft(slot, parts)) return false;
      for (int i = 0; i < 2 && e->args[i]; i++) need(fuser, out_needs, e->args[i], &parts[i]);
      return true;
    case PRIM_INDEX: return !slot->access.term_count;
    default:
      for (int i = 0; i < MAX_ARGS && e->args[i]; i++)
        need(fuser, out_needs, e->args[i], &slot->access);
      return true;
  }
}

static bool has_room(const fuser *fuser, const slot *slot, const needs *needs) {
  const draft *draft = slot->draft;
  int added = -slot->bindings;
  for (int i = 0; i < needs->count; i++) {
    if (find_demand(draft, needs->exprs[i], &needs->accesses[i])) continue;
    added += bindings_for(fuser, draft, needs->exprs[i], &needs->accesses[i]);
  }
  // One binding is kept for faults.
  return (added <= 0 || draft->bindings + added < fuser->options->profile->max_bindings) &&
         draft->slots.count + MOST_SLOTS_PER_EXPANSION <= MAX_INSTRUCTIONS;
}

static void become_select(slot *select, const slot *condition, int if_set, int if_clear) {
  select->op = (operation){.prim = PRIM_SELECT, .dtype = select->op.dtype};
  select->args[0] = condition->index;
  select->args[1] = if_set;
  select->args[2] = if_clear;
}

// How many positions keep a gather within its source.
static int64_t gather_extent(const expr *gather) {
  int64_t highest = gather->layout->offset;
  for (int dim = 0; dim < gather->layout->rank; dim++) {
    highest += max64(gather->layout->strides[dim], 0) * (gather->layout->extents[dim] - 1);
  }
  return max64(gather->args[0]->count - 1 - highest, 0) / max64(gather->step, 1) + 1;
}

static void expand_gather(fuser *fuser, slot *gather, needs *needs) {
  draft *draft = gather->draft;
  int position = demand(fuser, draft, needs->exprs[1], &needs->accesses[1])->index;
  element_access *access = &needs->accesses[0];
  access->terms[access->term_count++] =
      (access_term){position, gather_extent(gather->expr), gather->expr->step};
  int gathered = demand(fuser, draft, needs->exprs[0], access)->index;

  slot *missing = emit(fuser, draft, (operation){.prim = PRIM_EQUAL, .dtype = WGOPS_BOOL});
  missing->args[0] = position;
  missing->args[1] =
      emit(fuser, draft, (operation){PRIM_CONSTANT, WGOPS_U32, .immediate = NOWHERE})->index;
  slot *zero = emit(fuser, draft, (operation){.prim = PRIM_CONSTANT, .dtype = gather->op.dtype});
  become_select(gather, missing, zero->index, gathered);
}

static void expand(fuser *fuser, slot *slot, needs *needs) {
  draft *draft = slot->draft;
  draft->bindings -= slot->bindings;
  slot->op = slot->expr->op;
  if (slot->op.prim == PRIM_VIEW && needs->count == 2) {
    expand_gather(fuser, slot, needs);
    return;
  }
  bool for_dot = slot->op.prim == PRIM_DOT || slot->is_operand;
  for (int i = 0; i < needs->count; i++) {
    struct slot *arg =
        (for_dot ? add_demand : demand)(fuser, draft, needs->exprs[i], &needs->accesses[i]);
    arg->is_operand = for_dot;
    slot->args[i] = arg->index;
  }
  if (slot->op.prim != PRIM_JOIN) return;
  if (needs->count == 1) {
    slot->op.prim = PRIM_VIEW;
    return;
  }
  struct slot *inside = emit(fuser, draft, (operation){.prim = PRIM_INSIDE, .dtype = WGOPS_BOOL});
  inside->access.end[needs->join_axis] = needs->accesses[0].end[needs->join_axis];
  become_select(slot, inside, slot->args[0], slot->args[1]);
}

bool expand_if_room(fuser *fuser, slot *slot) {
  needs needs = {0};
  const expr *e = slot->expr;
  // Finding what a combining primitive needs commits the draft to it, so room is checked first, as
  // if for the worst accesses.
  if (is_combining(e->op.prim)) {
    for (int i = 0; i < 2 && e->args[i]; i++) need(fuser, &needs, e->args[i], &(element_access){0});
    if (!has_room(fuser, slot, &needs) || !find_needs(fuser, slot, &needs)) return false;
  } else if (!find_needs(fuser, slot, &needs) || !has_room(fuser, slot, &needs)) {
    return false;
  }
  expand(fuser, slot, &needs);
  return true;
}

void expand_root(fuser *fuser, slot *slot) {
  needs needs = {0};
  if (fuser->status != WGOPS_OK) return;
  if (find_needs(fuser, slot, &needs)) {
    expand(fuser, slot, &needs);
  } else {
    fuser->status = fail(WGOPS_UNSUPPORTED, "%s: a kernel would need more than %d axes",
                         slot->expr->origin, MAX_AXES);
  }
}
