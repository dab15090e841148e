// What a lowering function works with. After an error, these return harmless values.
#pragma once

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/shape.h"
#include "ir/builder.h"
#include "ops/graph.h"

// One node, being lowered.
typedef struct call {
  builder *b;
  const node *node;
  int variant;  // The row's.
  expr **in;    // In the row's order; NULL for a skipped one.
  expr **out;   // Outputs after the first go here.
} call;

#define call_invalid(call, ...) builder_fail((call)->b, WGOPS_INVALID, __VA_ARGS__)
#define SHAPE_TEXT(x) wgops_shape_format(&(x)->shape).text

// ---- Attributes, and inputs that must be known on the host ------------------------------------

static inline bool call_has(const call *call, const char *attr) {
  return node_attr(call->node, attr) != NULL;
}

int64_t call_int(call *call, const char *attr);
double call_float(call *call, const char *attr);
// Gives `fallback` if the attribute is absent or zero.
wgops_dtype call_dtype(call *call, const char *attr, wgops_dtype fallback);
// The place of the attribute's text among `choices`, which are separated by spaces.
int call_choice(call *call, const char *attr, const char *choices);
// The attribute as a constant, of int64 or float64 unless it is a tensor. NULL if it is absent.
expr *call_constant(call *call, const char *attr);

typedef struct int_list {
  int count;
  const int64_t *items;
} int_list;

// The elements of `x`, which must be whole numbers. NULL gives an empty list.
int_list call_read_ints(call *call, expr *x);
// Likewise for exactly one element.
int64_t call_read_int(call *call, expr *x);
// Likewise for the dimensions of a shape, whose signs are not checked.
wgops_shape call_read_shape(call *call, expr *x);
// Checks an axis of a tensor of that rank; negatives count from the end.
int call_axis(call *call, int64_t axis, int rank);

typedef struct axis_list {
  int count, items[WGOPS_MAX_RANK];
  uint32_t mask;  // A bit for each.
} axis_list;

// The distinct axes that `x` lists, of a tensor of that rank. NULL gives them all.
axis_list call_read_axes(call *call, expr *x, int rank);

// ---- Arithmetic -------------------------------------------------------------------------------

// Casts floats narrower than float32 to it, as the primitives need.
expr *widen(builder *b, expr *x);
// Rounds a result to the dtype that its inputs had before widen(). Leaves a bool as it is.
expr *narrow(builder *b, expr *x, wgops_dtype dtype);
static inline expr *narrow_to_input(call *call, expr *x) {
  return narrow(call->b, x, call->in[0]->op.dtype);
}

// As expr_apply(), in the ROUGH mode where there is one.
expr *apply_roughly(builder *b, primitive prim, expr *const args[MAX_ARGS]);

// Lowers a formula over the node's inputs and attributes, the primitives' names and `inf`. Inputs
// are widened and broadcast; numbers take the first input's widened dtype; the result is narrowed.
// Steps such as "e = exp(x); " may come first, to give a letter to what is used twice.
expr *call_formula(call *call, const char *formula);

// ---- Steps that several lowerings take --------------------------------------------------------

// Replaces an axis by its slices at `indices`, which are in range and depend on no tensor.
// Negatives count from the end.
expr *take_known(builder *b, expr *x, int axis, expr *indices);

// The cheaper of int32 and int64 that holds magnitudes up to `largest`.
static inline wgops_dtype index_dtype(int64_t largest) {
  return largest <= INT32_MAX ? WGOPS_I32 : WGOPS_I64;
}
