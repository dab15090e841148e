// Fusion: decides which expressions go through memory, and drafts a kernel for each that does.
#pragma once

#include "core/device.h"
#include "plan/draft.h"

typedef struct fuse_options {
  const profile *profile;
  const bool *scalar_inputs;  // Which graph inputs arrive as run-time scalars.
  bool node_by_node;
} fuse_options;

typedef LIST(draft *) draft_list;

// Drafts come in the reverse of the order to run them in, and live in the graph's arena. A slot's
// `buffer` is an expression's id; but for output number n it is `graph->exprs.count + n`.
wgops_status fuse(expr_graph *graph, const fuse_options *options, draft_list *out_drafts);
