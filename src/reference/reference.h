// The reference executor. The rest of its interface is in wgops_lab.h.
#pragma once

#include "ir/expr.h"

// An expr_evaluator. It writes every element even when it returns WGOPS_BAD_VALUE.
wgops_status reference_evaluate(const expr_graph *graph, void *out_data);
