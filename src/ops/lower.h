// What the planner and the reference need of graphs.
#pragma once

#include "ir/expr.h"

// Returns the graph's first error. Otherwise it takes a reference, to be given back by
// wgops_graph_release(), and the graph refuses additions from then on.
wgops_status graph_freeze(wgops_graph *graph);

// Checks `inputs` against the graph's ports and lowers the nodes that its outputs need, folding
// small constant expressions with `evaluate`. The caller frees out_exprs->arena, also on failure.
// `caches_rows`, from a device's profile, chooses between equally valid forms of a reduction.
//
// With NULL `inputs` it goes by the ports alone, and sets `out_exprs->outputs` to NULL if one of
// them is open or its elements must be read.
wgops_status graph_lower(const wgops_graph *graph, wgops_tensor *const *inputs,
                         expr_evaluator evaluate, bool caches_rows, expr_graph *out_exprs);

// Whether an attribute of that name stands in for an input whose elements lowering need not read,
// as Embedding's index_offset does. Gives that input's number, or -1.
int op_runtime_input(const char *op_name, const char *attr_name);
