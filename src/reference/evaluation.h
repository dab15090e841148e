// Evaluates expressions one element at a time, straight from their definitions.
//
// An element is worked out from its arguments whenever it is asked for, so only what the roots
// need is read. Where that would take too many steps, an expression is first stored whole, which
// keeps recursion shallow and time linear.
#pragma once

#include <stdatomic.h>

#include "reference/value.h"

enum { SECTOR_BYTES = 32 };

// An expression that the roots need.
typedef struct step {
  const expr *expr;
  struct step *args[MAX_ARGS];
  int cost;                   // The steps that asking for one element takes.
  int users;                  // That may still ask for one.
  value *stored;              // All the elements; or NULL.
  const void *data;           // Of a LOAD.
  atomic_bool *sectors_read;  // Of a LOAD, when checking.
} step;

// Set the first two fields and zero the rest.
typedef struct evaluation {
  wgops_tensor *const *inputs;
  bool is_checking;  // Keeps ranges and notes what is read, but looks for no faults.
  arena arena;
  LIST(step) steps;  // Arguments come after their users.
  const char *fault;
} evaluation;

// Call evaluation_end() whatever this returns.
wgops_status evaluation_begin(evaluation *evaluation, const expr *const *roots, int root_count);
// Passes a failure through, and otherwise reports the first fault.
wgops_status evaluation_end(evaluation *evaluation, wgops_status status);

const step *evaluation_find(const evaluation *evaluation, const expr *expr);
int64_t evaluation_bytes_read(const evaluation *evaluation);

// Several threads may call these at once.
void step_element(const step *step, int64_t index, bool with_range, value *out_value);
uint64_t step_bits(const step *step, int64_t index);
// How many of them `count` elements are worth.
int threads_for(int64_t count);
