// Operators lower to expressions: tensors defined by a rule for the element at each flat,
// row-major index `i`. Shapes matter only to lowerings, so a reshape is free.
//
//   scalar primitives, SELECT, CAST, BITCAST, POSITION
//             prim(args[0][i], ...); the arguments have this expression's count
//   CONSTANT  the same bits everywhere
//   INDEX     i
//   LOAD      element i of a graph input or of a constant tensor
//   VIEW      args[0][layout(i)]. With args[1], a POSITION of this expression's count, it is a
//             gather: args[0][layout(i) + args[1][i] * step], or zero bits for NOWHERE
//   JOIN      rows of args[0], `length` long, each followed by the row of args[1], `step` long
//   REDUCE    combines args[0][layout(i) + k * step] for k below `length`
//   SCAN      sums args[0][i - k * step] for k up to i / step % length
//   DOT       sums args[0][layout(i) + k * step] * args[1][second_layout(i) + k * second_step]
//             for k below `length`. In all three, `length` is at least 2
//
// The planner fuses expressions into kernels; the reference evaluates them as they stand.
#pragma once

#include "core/arena.h"
#include "ir/primitive.h"

// Two more than a tensor's rank, for the axes that reductions and products add.
enum { MAX_AXES = WGOPS_MAX_RANK + 2 };

// Takes a flat index apart by `extents`, and gives offset + sum(coordinate * stride).
typedef struct layout {
  int rank;
  int64_t offset;
  int64_t extents[MAX_AXES], strides[MAX_AXES];
} layout;

typedef struct expr {
  operation op;
  wgops_shape shape;
  int64_t count;
  struct expr *args[MAX_ARGS];  // NULL past the last. An empty expression is always a CONSTANT.

  const layout *layout;  // No extent is 1, and no two neighbouring axes could merge.
  const layout *second_layout;
  int64_t length, step, second_step;

  int input;             // LOAD: the graph input's number, or -1.
  wgops_tensor *tensor;  // LOAD: the graph's constant; NULL for an input or for folded `data`.
  const void *data;      // LOAD: the elements, if the host can read them while planning.

  int id;              // Its place in expr_graph.exprs, which is after its arguments'.
  int node;            // The graph node that it was lowered from, or -1.
  const char *origin;  // That node's operator; static text.
  bool is_result;      // An output of that node, rather than a step within it.
  struct expr *copy;   // Set only while the builder is evaluating it.
} expr;

// A graph lowered for one set of inputs. Some expressions may feed no output.
typedef struct expr_graph {
  arena arena;
  LIST(expr *) exprs;
  expr **outputs;
  int output_count;
  // For each input, the elements that lowering had to read (axes, shapes and so on), or NULL. The
  // expressions hold only for inputs with those same elements.
  const void **read_inputs;
} expr_graph;

// Writes all the elements of a graph's one output. Its LOADs have `data`.
typedef wgops_status (*expr_evaluator)(const expr_graph *graph, void *out_data);
