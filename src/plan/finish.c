// Turns a draft's slots into a kernel's instructions.
#include <string.h>

#include "plan/access.h"

typedef struct finisher {
  const draft *draft;
  kernel *kernel;
  element_access *accesses;      // One for each instruction.
  int placed[MAX_INSTRUCTIONS];  // Each slot's instruction, plus one.
  bool is_operand[MAX_INSTRUCTIONS];
} finisher;

static bool has_access(primitive prim) {
  return prim == PRIM_LOAD || prim == PRIM_STORE || prim == PRIM_INDEX || prim == PRIM_INSIDE;
}

// Constants are never merged, or a shader would depend on which of them happen to be equal.
static bool same_value(const kernel *kernel, const instruction *a, const instruction *b) {
  return a->op.prim == b->op.prim && a->op.prim != PRIM_CONSTANT && a->op.dtype == b->op.dtype &&
         a->op.mode == b->op.mode && a->op.immediate == b->op.immediate &&
         a->op.fault == b->op.fault && a->buffer == b->buffer &&
         memcmp(a->args, b->args, sizeof a->args) == 0 &&
         (!a->access || access_equal(kernel, a->access, b->access));
}

static const slot *simplified(const draft *draft, int index);

static bool is_join(const slot *slot) {
  return slot->op.prim == PRIM_SELECT && slot->expr->op.prim == PRIM_JOIN;
}

static bool is_zero(const slot *slot) {
  return slot->op.prim == PRIM_CONSTANT && !slot->op.immediate;
}

// Whether a part of a join is zero wherever the other part is chosen.
static bool is_zero_elsewhere(const draft *draft, int index) {
  const slot *part = simplified(draft, index);
  if (!is_join(part)) return part->op.prim == PRIM_LOAD || is_zero(part);
  return is_zero_elsewhere(draft, part->args[1]) && is_zero_elsewhere(draft, part->args[2]);
}

// The slot, or one further back with the same value.
static const slot *simplified(const draft *draft, int index) {
  const slot *slot = draft->slots.items[index];
  if (slot->op.prim == PRIM_VIEW) return simplified(draft, slot->args[0]);
  if (slot->op.prim == PRIM_CAST) {
    const struct slot *rounded = simplified(draft, slot->args[0]);
    if (rounded->op.prim == PRIM_CAST && rounded->op.mode & CAST_IMPLIED &&
        draft->slots.items[rounded->args[0]]->op.dtype == slot->op.dtype) {
      return simplified(draft, rounded->args[0]);
    }
  }
  // A gather's choice of zero for NOWHERE is what a load does by itself.
  if (slot->op.prim == PRIM_SELECT && slot->expr->op.prim == PRIM_VIEW) {
    const struct slot *gathered = simplified(draft, slot->args[2]);
    if (gathered->op.prim == PRIM_LOAD) return gathered;
  }
  // So is padding with zeros.
  if (is_join(slot)) {
    const struct slot *first = simplified(draft, slot->args[1]);
    const struct slot *second = simplified(draft, slot->args[2]);
    if (is_zero(first) && second->op.prim == PRIM_LOAD) return second;
    if (is_zero(second) && first->op.prim == PRIM_LOAD) return first;
  }
  return slot;
}

// Returns the slot's instruction, after those it needs. MAX_INSTRUCTIONS bounds the recursion.
static int place(finisher *finisher, int index) {
  const slot *slot = simplified(finisher->draft, index);
  if (finisher->placed[slot->index]) return finisher->placed[slot->index] - 1;

  instruction next = {.op = slot->op, .buffer = slot->buffer, .guard = -1};
  for (int i = 0; i < primitives[slot->op.prim].arg_count; i++) {
    next.args[i] = place(finisher, slot->args[i]);
  }
  if (is_join(slot) && is_zero_elsewhere(finisher->draft, slot->index))
    next.op.mode |= SELECT_DISJOINT;
  kernel *kernel = finisher->kernel;
  if (has_access(slot->op.prim)) {
    element_access access = slot->access;
    for (int t = 0; t < access.term_count; t++) {
      access.terms[t].position = place(finisher, access.terms[t].position);
    }
    next.access = &finisher->accesses[kernel->count];
    *next.access = access;
  }
  int at = slot->is_operand ? kernel->count : 0;
  while (at < kernel->count &&
         (finisher->is_operand[at] || !same_value(kernel, &next, &kernel->instructions[at])))
    at++;
  finisher->is_operand[at] = slot->is_operand;
  if (at == kernel->count) kernel->instructions[kernel->count++] = next;
  finisher->placed[slot->index] = at + 1;
  return at;
}

// Notes that a user needs `used` where `guard` is `value`. Users that disagree leave no guard.
static void note_use(kernel *kernel, bool *seen, int used, int guard, bool value) {
  instruction *instruction = &kernel->instructions[used];
  bool agrees = !seen[used] || (instruction->guard == guard && instruction->guard_value == value);
  instruction->guard = agrees && guard < used ? guard : -1;
  instruction->guard_value = value;
  seen[used] = true;
}

static void find_guards(kernel *kernel) {
  bool seen[MAX_INSTRUCTIONS] = {0};
  for (int i = kernel->count - 1; i >= 0; i--) {
    const instruction *user = &kernel->instructions[i];
    for (int arg = 0; arg < primitives[user->op.prim].arg_count; arg++) {
      bool is_side = user->op.prim == PRIM_SELECT && arg > 0;
      // What is combined matters wherever in its row the result does.
      int inherited = is_combining(user->op.prim) ? -1 : user->guard;
      note_use(kernel, seen, user->args[arg], is_side ? user->args[0] : inherited,
               is_side ? arg == 1 : user->guard_value);
    }
    for (int t = 0; user->access && t < user->access->term_count; t++) {
      note_use(kernel, seen, user->access->terms[t].position, user->guard, user->guard_value);
    }
  }
}

wgops_status draft_finish(const draft *draft, arena *scratch, kernel *out_kernel) {
  *out_kernel = draft->kernel;
  out_kernel->instructions = ARENA_NEW(scratch, instruction, draft->slots.count);
  finisher finisher = {.draft = draft,
                       .kernel = out_kernel,
                       .accesses = ARENA_NEW(scratch, element_access, draft->slots.count)};
  if (!out_kernel->instructions || !finisher.accesses) return WGOPS_OUT_OF_MEMORY;
  for (int i = 0; i < draft->slots.count; i++) {
    if (draft->slots.items[i]->op.prim == PRIM_STORE) place(&finisher, i);
  }
  find_guards(out_kernel);
  kernel_collapse(out_kernel);
  return WGOPS_OK;
}
