// Spec files, and the cases in them that the command line selects.
#pragma once

#include "options.h"

typedef struct spec_case {
  const invocation *call;
  const char *path, *name;
  const char *op;  // "Gather", or "Gather+Cast" for a chain; NULL when nothing tells.
  json_t *fields, *document;
} spec_case;

typedef struct case_list {
  spec_case *at;
  int count;
} case_list;

// Reads the invocation's operands. A fault of one case shows only when that case is read.
wgops_status specs_load(invocation *call, case_list *out_cases);

// Extends the `name` of a chain of operators by the one at `place`.
const char *chain_name(owner *owner, const char *name, size_t place, const char *op);

// The case's `tunableSpace`, or else its file's: a list of numbers for each name. May give NULL.
wgops_status case_tunable_space(const spec_case *entry, json_t **out_space);
// The first value of each tunable in that space.
wgops_status case_first_tunables(owner *owner, const spec_case *entry, json_t **out_tunables);
