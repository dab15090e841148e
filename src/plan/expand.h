// The mechanics of fusion: growing a draft by one expression. When to do so is decided in fuse.c.
#pragma once

#include "plan/fuse.h"

typedef struct expr_state {
  slot *demands;
  const expr *unshaped;  // Itself, or what it is a reshape of.
  int output;            // The graph output that holds it, plus one.
  int64_t row_length;    // If it is computed from the results of a REDUCE, how many each combines.
  int reads, cost;       // For one element, computed from scratch. Both saturate.
} expr_state;

// Keeps its first error, and from then on hands out `spare`, so that callers need not check.
typedef struct fuser {
  expr_graph *graph;
  const schedule_options *options;
  const schedule_input *inputs;
  expr_state *states;  // By expression id.
  draft_list *drafts;
  wgops_status status;
  slot spare;
} fuser;

static inline const expr *past_reshapes(const fuser *fuser, const expr *e) {
  return fuser->states[e->id].unshaped;
}

bool is_scalar_input(const fuser *fuser, const expr *e);

// Has `draft`, or with NULL a new one, store `e`. Returns the demand for the stored value.
slot *add_store(fuser *fuser, draft *draft, const expr *e, int buffer);

// Has the slot's draft also store its value, at the slot's own access.
void add_side_store(fuser *fuser, const slot *value, int buffer);

// Makes the slot compute its expression, and demands what that needs. Changes nothing and returns
// false if the accesses do not compose or the kernel is full.
bool expand_if_room(fuser *fuser, slot *slot);
// The same for the result of add_store(), whose kernel's axes can follow any layout.
void expand_root(fuser *fuser, slot *slot);
