// Builds expressions. A builder keeps its first error, and from then on every call returns a
// harmless scalar, so lowerings need no checks. Small expressions of constants are folded at once.
#pragma once

#include "ir/expr.h"

enum {
  MAX_FOLDED = 64,  // The most elements in an expression that is folded unasked.
  MAX_READ = 4096,  // The most elements in a tensor that is read while lowering.
};

typedef struct builder {
  expr_graph *graph;
  expr_evaluator evaluate;
  wgops_tensor *const *inputs;  // The graph's; or NULL, and then reading one sets `needs_inputs`.
  bool needs_inputs;
  bool caches_rows;  // As in the device's profile.
  wgops_status status;
  int node;  // These two go into each new expression.
  const char *origin;
  expr dummy;
} builder;

// Keeps `status` if it is the first error, and returns the dummy.
expr *builder_keep(builder *b, wgops_status status);
#define builder_fail(b, code, ...) \
  builder_keep(b, (b)->status == WGOPS_OK ? fail(code, __VA_ARGS__) : (b)->status)
// Zeroed memory that lasts as long as the expressions. NULL after any error.
void *builder_alloc(builder *b, int64_t bytes);
// Whether there has been no error and `shape` is within the limits.
bool builder_accepts(builder *b, const wgops_shape *shape);

extern const wgops_shape scalar_shape;

expr *expr_constant(builder *b, wgops_dtype dtype, const wgops_shape *shape, uint64_t bits);
// These two give a scalar.
expr *expr_bits(builder *b, wgops_dtype dtype, uint64_t bits);
expr *expr_number(builder *b, wgops_dtype dtype, double value);
expr *expr_index(builder *b, wgops_dtype dtype, const wgops_shape *shape);
// `data` must outlive the expression, as must `tensor`.
expr *expr_data(builder *b, wgops_dtype dtype, const wgops_shape *shape, const void *data);
expr *expr_tensor(builder *b, wgops_tensor *tensor);
expr *expr_input(builder *b, int input, wgops_dtype dtype, const wgops_shape *shape);

// These broadcast their arguments together. `args` has NULL past the last.
expr *expr_apply(builder *b, primitive prim, expr *const args[MAX_ARGS]);
#define EXPR(b, NAME, ...) expr_apply(b, PRIM_##NAME, (expr *[MAX_ARGS]){__VA_ARGS__})

expr *expr_cast(builder *b, expr *x, wgops_dtype to, unsigned mode);
expr *expr_bitcast(builder *b, expr *x, wgops_dtype to);
expr *expr_position(builder *b, expr *index, int64_t extent, unsigned mode, const char *fault);

// Row-major, with an axis for each dimension, as a start for lowerings to rearrange.
layout layout_of(const wgops_shape *shape);
// The extents of `layout` multiply to the count of `shape`, and need not be merged.
expr *expr_view(builder *b, expr *x, const wgops_shape *shape, const layout *layout);
// The result has the shape of `position`, which is a POSITION or one view of it.
expr *expr_gather(builder *b, expr *x, const layout *layout, expr *position, int64_t step);
expr *expr_reshape(builder *b, expr *x, const wgops_shape *shape);
// `count` places along an axis, `step` apart from `first` on.
expr *expr_slice(builder *b, expr *x, int axis, int64_t first, int64_t count, int64_t step);
expr *expr_broadcast(builder *b, expr *x, const wgops_shape *shape);
// The shape that both broadcast to.
wgops_shape common_shape(builder *b, const wgops_shape *first, const wgops_shape *second);
// The two agree in dtype and in every other dimension.
expr *expr_join(builder *b, expr *first, expr *second, int axis);

// For each element of a result, a row of `x` that starts where the layout says.
typedef struct rows {
  expr *x;
  layout starts;
  int64_t step;
} rows;

// A scalar that `prim` (ADD, MUL, MIN or MAX) leaves every value unchanged by.
expr *expr_neutral(builder *b, primitive prim, wgops_dtype dtype);
// These three take rows of any length.
expr *expr_reduce(builder *b, primitive prim, const rows *rows, int64_t length,
                  const wgops_shape *shape);
expr *expr_dot(builder *b, const rows *first, const rows *second, int64_t length,
               const wgops_shape *shape);
expr *expr_scan(builder *b, expr *x, int axis);

// Turns `x` into a constant if it and its arguments are small and known.
expr *expr_fold(builder *b, expr *x);
// The elements of `x`, for which it reads any graph input that it must. NULL after any error.
const void *expr_read(builder *b, expr *x);
