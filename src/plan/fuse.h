// Fusion: decides which expressions go through memory, and drafts a kernel for each that does.
#pragma once

#include "plan/draft.h"
#include "plan/schedule.h"

typedef LIST(draft *) draft_list;

// Drafts come in the reverse of the order to run them in, and live in the graph's arena. A slot's
// `buffer` is an expression's id; but for output number n it is `graph->exprs.count + n`.
wgops_status fuse(expr_graph *graph, const schedule_options *options, const schedule_input *inputs,
                  draft_list *out_drafts);
