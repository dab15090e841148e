// Evaluates expressions one element at a time, straight from their definitions.
//
// An element is worked out from its arguments whenever it is asked for, so only what the outputs
// need is read. Where that would take too many steps, an expression is first stored whole, which
// keeps recursion shallow and time linear.
#pragma once

#include <stdatomic.h>

#include "reference/value.h"

enum {
  SECTOR_BYTES = 32,
  MOST_CHECKED_TERMS = 1 << 28,  // A product with more terms in all is checked by a sample.
};

typedef struct step {
  const expr *expr;
  struct step *args[MAX_ARGS];
  int cost;                   // The steps that asking for one element takes.
  int64_t terms;              // The terms of products that it adds up besides.
  int users;                  // That may still ask for one.
  value *stored;              // All the elements; or NULL.
  const void *data;           // Of a LOAD.
  atomic_bool *sectors_read;  // Of a LOAD, when checking.
  struct factors *factors;    // Of a DOT that is not stored: one for each argument.
} step;

// Set the first three fields and zero the rest.
typedef struct evaluation {
  wgops_tensor *const *inputs;
  bool is_checking;  // Notes what is read, but looks for no faults.
  bool keeps_ranges;
  arena arena;
  step *steps;  // By expression id. Those that no output needs stay zeroed.
  int count;
  const char *fault;
} evaluation;

// Call evaluation_end() whatever this returns.
wgops_status evaluation_begin(evaluation *evaluation, const expr_graph *graph);
// Passes a failure through, and otherwise reports the first fault.
wgops_status evaluation_end(evaluation *evaluation, wgops_status status);

int64_t evaluation_bytes_read(const evaluation *evaluation);
double evaluation_product_operations(const evaluation *evaluation);

int64_t layout_apply(const layout *layout, int64_t index);
// Several threads may call these at once.
void step_element(const step *step, int64_t index, bool with_range, value *out_value);
uint64_t step_bits(const step *step, int64_t index);
// How many of them `count` elements are worth.
int threads_for(int64_t count);
