// One sweep from the outputs back. By the time it reaches an expression, every kernel that needs it
// has said at which access. Each either computes it in place, and so asks for its arguments in
// turn, or loads it, in which case the expression starts a kernel of its own.
#include "plan/fuse.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/shape.h"
#include "plan/access.h"
#include "plan/expand.h"

enum {
  CHEAP = 8,               // Simple operations that cost less than a trip through memory.
  SMALL_KERNEL = 1 << 14,  // Points below which repeating work costs less than a dispatch.
};

static bool position_faults(const expr *position) {
  while (position->op.prim == PRIM_VIEW) position = position->args[0];
  return position->op.fault;
}

// Where its access gives nothing, a value is computed from zeros, which must not count as a fault.
static bool could_fault_falsely(const fuser *fuser, const slot *slot) {
  const expr *e = slot->expr;
  if (!e->op.fault) return false;
  if (e->op.prim == PRIM_POSITION && past_reshapes(fuser, e->args[0])->op.prim == PRIM_LOAD)
    return false;
  for (int t = 0; t < slot->access.term_count; t++) {
    if (!position_faults(slot->draft->slots.items[slot->access.terms[t].position]->expr))
      return true;
  }
  return access_windowed_axes(&slot->draft->kernel, &slot->access) != 0;
}

static bool is_plain_view(const expr *e) { return e->op.prim == PRIM_VIEW && !e->args[1]; }

static bool is_widening(const expr *e) {
  return e->op.prim == PRIM_CAST &&
         wgops_dtype_bits(e->op.dtype) > wgops_dtype_bits(e->args[0]->op.dtype);
}

// Cheaper to repeat than to store. A result rounded to 16 bits is better stored, being smaller.
static bool is_trivial(const expr *e, const expr_state *state) {
  return state->reads <= 1 && state->cost <= CHEAP && !(e->op.mode & CAST_IMPLIED);
}

// Spread over other rows than its own, a reduction has a kernel to itself, which may as well finish
// what follows from it.
static bool follows_stored_reduction(const slot *slot, const expr_state *state) {
  int64_t repeats = access_points(&slot->draft->kernel, &slot->access) / slot->expr->count;
  return state->row_length && repeats > 1 && repeats != state->row_length;
}

static bool worth_computing_in_place(const fuser *fuser, const slot *slot, bool shared) {
  const expr *e = slot->expr;
  const expr_state *state = &fuser->states[e->id];
  if (state->output || (fuser->options->node_by_node && e->is_result)) return false;
  if (slot->is_operand) return is_plain_view(e) && e->args[0]->count > 1;
  if (is_combining(e->op.prim)) return !shared;
  if (could_fault_falsely(fuser, slot)) return false;
  if (is_plain_view(e) || is_widening(e) || is_trivial(e, state)) return true;
  if (shared || follows_stored_reduction(slot, state)) return false;
  // Under a broadcast the work repeats, unless it is the same all along a row.
  const kernel *kernel = &slot->draft->kernel;
  bool repeats = access_points(kernel, &slot->access) > max64(e->count, SMALL_KERNEL) &&
                 (slot->access.strides[kernel->rank - 1] || slot->access.term_count);
  return !repeats || primitives[e->op.prim].cost <= CHEAP;
}

static bool has_room_for_store(const fuser *fuser, const draft *draft) {
  return draft->bindings + 2 < fuser->options->profile->max_bindings &&
         draft->slots.count < MAX_INSTRUCTIONS / 2;
}

// Equal outputs of one node, such as Split's, share a kernel.
static draft *sibling_draft(const fuser *fuser, const expr *e) {
  if (!fuser->drafts->count || !fuser->states[e->id].output || !is_plain_view(e)) return NULL;
  draft *last = fuser->drafts->items[fuser->drafts->count - 1];
  for (const slot *slot = fuser->states[e->id].demands; slot; slot = slot->next_of_expr) {
    if (slot->draft == last) return NULL;
  }
  const expr *root = last->slots.items[last->slots.items[0]->args[0]]->expr;
  bool alike = root->node == e->node && is_plain_view(root) && root->op.dtype == e->op.dtype &&
               shape_equal(&root->shape, &e->shape);
  bool fits = last->kernel.family == FAMILY_MAP && has_room_for_store(fuser, last);
  return alike && fits ? last : NULL;
}

// Whether the access gives each row of a reduce kernel an element of its own, and leaves none out.
static bool matches_rows(const kernel *kernel, const element_access *access, int64_t count) {
  int64_t stride = 1;
  for (int axis = kernel->rank - 1; axis >= 0; axis--) {
    if (kernel->extents[axis] == 1) continue;
    bool is_kept = kernel->roles[axis] != AXIS_REDUCED;
    if (access->strides[axis] != (is_kept ? stride : 0)) return false;
    if (is_kept) stride *= kernel->extents[axis];
  }
  return kernel->family == FAMILY_REDUCE && stride == count;
}

// A shared reduction needs no kernel of its own if the first kernel to use it, which is the latest
// draft, walks the same rows. Returns the slot that now computes and stores it, or NULL.
static const slot *store_in_passing(fuser *fuser, const expr *e, int buffer) {
  if (e->op.prim != PRIM_REDUCE || fuser->options->node_by_node) return NULL;
  const draft *last = fuser->drafts->items[fuser->drafts->count - 1];
  slot *host = NULL;
  int uses = 0;
  for (slot *slot = fuser->states[e->id].demands; slot; slot = slot->next_of_expr) {
    if (slot->draft == last && !uses++) host = slot;
  }
  if (uses != 1 || !has_room_for_store(fuser, last) ||
      !matches_rows(&last->kernel, &host->access, e->count) || !expand_if_room(fuser, host)) {
    return NULL;
  }
  add_side_store(fuser, host, buffer);
  return host;
}

static void visit(fuser *fuser, const expr *e) {
  expr_state *state = &fuser->states[e->id];
  int buffer = state->output ? fuser->graph->exprs.count + state->output - 1 : e->id;
  bool shared = state->demands && state->demands->next_of_expr;
  bool stored = state->output;
  const slot *host = shared ? store_in_passing(fuser, e, buffer) : NULL;
  for (slot *slot = state->demands; slot; slot = slot->next_of_expr) {
    if (slot == host) continue;
    if (e->op.prim == PRIM_CONSTANT && !slot->is_operand) {
      slot->op = e->op;
    } else if (is_scalar_input(fuser, e)) {
      slot->op = (operation){PRIM_SCALAR, e->op.dtype, .immediate = (uint64_t)e->input};
    } else if (e->op.prim == PRIM_LOAD || !worth_computing_in_place(fuser, slot, shared) ||
               !expand_if_room(fuser, slot)) {
      slot->op = (operation){.prim = PRIM_LOAD, .dtype = e->op.dtype};
      slot->buffer = buffer;
      stored |= e->op.prim != PRIM_LOAD;
    }
  }
  if (stored && !host) expand_root(fuser, add_store(fuser, sibling_draft(fuser, e), e, buffer));
}

static bool is_reshape(const expr *e) {
  if (!is_plain_view(e) || e->count != e->args[0]->count) return false;
  return e->count == 1 || (e->layout->rank == 1 && e->layout->strides[0] == 1);
}

static void survey(fuser *fuser) {
  for (int id = 0; id < fuser->graph->exprs.count; id++) {
    const expr *e = fuser->graph->exprs.items[id];
    expr_state *state = &fuser->states[id];
    state->unshaped = is_reshape(e) ? past_reshapes(fuser, e->args[0]) : e;
    if (is_combining(e->op.prim)) {
      state->reads = 1;  // It is stored before it is repeated.
      state->row_length = e->op.prim == PRIM_REDUCE ? e->length : 0;
      continue;
    }
    state->reads = e->op.prim == PRIM_LOAD && e->count > 1;
    state->cost = primitives[e->op.prim].cost;
    for (int i = 0; i < MAX_ARGS && e->args[i]; i++) {
      const expr_state *arg = &fuser->states[e->args[i]->id];
      if (e->args[i]->count == e->count)
        state->row_length = max64(state->row_length, arg->row_length);
      state->reads = (int)min64(state->reads + arg->reads, INT16_MAX);
      state->cost = (int)min64(state->cost + arg->cost, INT16_MAX);
    }
  }
}

wgops_status fuse(expr_graph *graph, const schedule_options *options, const schedule_input *inputs,
                  draft_list *out_drafts) {
  fuser fuser = {.graph = graph, .options = options, .inputs = inputs, .drafts = out_drafts};
  fuser.states = ARENA_NEW(&graph->arena, expr_state, graph->exprs.count);
  if (!fuser.states) return WGOPS_OUT_OF_MEMORY;
  survey(&fuser);
  for (int n = 0; n < graph->output_count; n++) {
    const expr *e = past_reshapes(&fuser, graph->outputs[n]);
    if (!e->count) continue;
    // What already has a home is copied.
    if (!e->args[0] || fuser.states[e->id].output) {
      add_store(&fuser, NULL, e, graph->exprs.count + n);
    } else {
      fuser.states[e->id].output = n + 1;
    }
  }
  for (int id = graph->exprs.count - 1; id >= 0 && fuser.status == WGOPS_OK; id--) {
    visit(&fuser, graph->exprs.items[id]);
  }
  return fuser.status;
}
