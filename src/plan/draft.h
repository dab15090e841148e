// A kernel while fusion is still growing it, from its stores back toward its loads.
#pragma once

#include "ir/kernel.h"

// The kernel needs the element of `expr` at `access`. Fusion turns each slot into an instruction:
// the expression's own, with further slots as arguments, or a load of the finished expression.
typedef struct slot {
  struct draft *draft;
  int index;  // In draft->slots. Arguments and terms refer to slots by it.
  const expr *expr;
  element_access access;
  int bindings;               // What it takes of the device's limit, while it may end as a load.
  bool is_operand;            // Of a DOT, so it must end as a load of its own.
  struct slot *next_of_expr;  // Another demand for the same expression, in any draft.

  operation op;  // A VIEW here only passes on its argument.
  int args[MAX_ARGS];
  int buffer;
} slot;

typedef struct draft {
  kernel kernel;  // Without instructions so far.
  LIST(slot *) slots;
  int bindings;
} draft;

// Orders, simplifies and annotates the draft's slots, as instructions in `scratch`.
wgops_status draft_finish(const draft *draft, arena *scratch, kernel *out_kernel);
// Sorts and merges the axes of a finished kernel, and works out which each value depends on.
void kernel_collapse(kernel *kernel);
