#include <inttypes.h>
#include <math.h>

#include "core/dtype.h"
#include "core/element.h"
#include "core/shape.h"
#include "core/tensor.h"
#include "ir/builder.h"

const wgops_shape scalar_shape = {0};

expr *builder_keep(builder *b, wgops_status status) {
  if (b->status == WGOPS_OK) b->status = status;
  b->dummy = (expr){.op = {PRIM_CONSTANT, .dtype = WGOPS_F32}, .count = 1};
  return &b->dummy;
}

void *builder_alloc(builder *b, int64_t bytes) {
  if (b->status != WGOPS_OK) return NULL;
  void *memory = arena_alloc(&b->graph->arena, (size_t)bytes);
  if (!memory) builder_keep(b, WGOPS_OUT_OF_MEMORY);
  return memory;
}

bool builder_accepts(builder *b, const wgops_shape *shape) {
  if (b->status == WGOPS_OK) builder_keep(b, shape_validate(shape));
  return b->status == WGOPS_OK;
}

static expr *append(builder *b, const wgops_shape *shape, expr fields) {
  expr *x = builder_accepts(b, shape) ? builder_alloc(b, sizeof *x) : NULL;
  if (!x) return builder_keep(b, b->status);
  int64_t count = shape_count(shape);
  *x = count ? fields : (expr){.op = {PRIM_CONSTANT, .dtype = fields.op.dtype}};
  x->shape = *shape;
  x->count = count;
  if (x->op.prim != PRIM_LOAD) x->input = -1;
  x->id = b->graph->exprs.count;
  x->node = b->node;
  x->origin = b->origin;
  wgops_status status = LIST_PUSH(&b->graph->arena, &b->graph->exprs, x);
  return status == WGOPS_OK ? expr_fold(b, x) : builder_keep(b, status);
}

// ---- Leaves -----------------------------------------------------------------------------------

expr *expr_constant(builder *b, wgops_dtype dtype, const wgops_shape *shape, uint64_t bits) {
  return append(b, shape, (expr){.op = {PRIM_CONSTANT, .dtype = dtype, .immediate = bits}});
}

expr *expr_bits(builder *b, wgops_dtype dtype, uint64_t bits) {
  return expr_constant(b, dtype, &scalar_shape, bits);
}

expr *expr_number(builder *b, wgops_dtype dtype, double value) {
  return expr_bits(b, dtype, wgops_element_from_double(dtype, value));
}

expr *expr_index(builder *b, wgops_dtype dtype, const wgops_shape *shape) {
  return append(b, shape, (expr){.op = {PRIM_INDEX, .dtype = dtype}});
}

expr *expr_data(builder *b, wgops_dtype dtype, const wgops_shape *shape, const void *data) {
  return append(b, shape, (expr){.op = {PRIM_LOAD, .dtype = dtype}, .input = -1, .data = data});
}

expr *expr_tensor(builder *b, wgops_tensor *tensor) {
  expr load = {.op = {PRIM_LOAD, .dtype = tensor->dtype}, .input = -1, .tensor = tensor};
  load.data = wgops_tensor_data(tensor);
  return append(b, &tensor->shape, load);
}

expr *expr_input(builder *b, int input, wgops_dtype dtype, const wgops_shape *shape) {
  const void *data = b->inputs ? wgops_tensor_data(b->inputs[input]) : NULL;
  return append(b, shape, (expr){.op = {PRIM_LOAD, .dtype = dtype}, .input = input, .data = data});
}

// ---- Elementwise ------------------------------------------------------------------------------

expr *expr_apply(builder *b, primitive prim, expr *const args[MAX_ARGS]) {
  wgops_shape shape = args[0]->shape;
  for (int i = 1; i < MAX_ARGS && args[i]; i++) shape = common_shape(b, &shape, &args[i]->shape);
  expr result = {.op.prim = prim};
  for (int i = 0; i < MAX_ARGS && args[i]; i++) {
    result.args[i] = expr_broadcast(b, args[i], &shape);
    result.op.dtype = args[i]->op.dtype;  // The last, which suits SELECT too.
  }
  if (prim == PRIM_EQUAL || prim == PRIM_LESS || prim == PRIM_LESS_EQUAL) {
    result.op.dtype = WGOPS_BOOL;
  }
  if (dtype_is_integer(result.op.dtype)) {
    if (prim == PRIM_DIV) result.op.fault = "Div: an integer divisor is zero";
    if (prim == PRIM_REM) result.op.fault = "Mod: an integer divisor is zero";
  }
  return append(b, &shape, result);
}

expr *expr_cast(builder *b, expr *x, wgops_dtype to, unsigned mode) {
  if (x->op.dtype == to) return x;
  if (x->op.prim == PRIM_CONSTANT) {
    uint64_t bits = element_cast(x->op.dtype, to, x->op.immediate, mode & ~(unsigned)CAST_IMPLIED);
    return expr_constant(b, to, &x->shape, bits);
  }
  return append(b, &x->shape, (expr){.op = {PRIM_CAST, .dtype = to, .mode = mode}, .args = {x}});
}

expr *expr_bitcast(builder *b, expr *x, wgops_dtype to) {
  if (x->op.dtype == to) return x;
  return append(b, &x->shape, (expr){.op = {PRIM_BITCAST, .dtype = to}, .args = {x}});
}

expr *expr_position(builder *b, expr *index, int64_t extent, unsigned mode, const char *fault) {
  if (extent >= NOWHERE) {
    return builder_fail(b, WGOPS_UNSUPPORTED,
                        "an indexed axis of %" PRId64 " is past the limit of 2^32 - 2", extent);
  }
  operation position = {PRIM_POSITION, WGOPS_U32, mode, (uint64_t)extent, fault};
  return append(b, &index->shape, (expr){.op = position, .args = {index}});
}

// ---- Moves ------------------------------------------------------------------------------------

layout layout_of(const wgops_shape *shape) {
  layout dense = {.rank = shape->rank};
  int64_t stride = 1;
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    dense.extents[axis] = shape->dims[axis];
    dense.strides[axis] = stride;
    stride *= shape->dims[axis];
  }
  return dense;
}

static const layout *merge_axes(builder *b, const layout *given) {
  layout *merged = builder_alloc(b, sizeof *merged);
  if (!merged) return NULL;
  merged->offset = given->offset;
  for (int axis = 0; axis < given->rank; axis++) {
    int64_t extent = given->extents[axis];
    int64_t stride = given->strides[axis];
    if (extent == 1) continue;
    if (merged->rank && merged->strides[merged->rank - 1] == extent * stride) {
      extent *= merged->extents[--merged->rank];
    }
    merged->extents[merged->rank] = extent;
    merged->strides[merged->rank++] = stride;
  }
  return merged;
}

expr *expr_view(builder *b, expr *x, const wgops_shape *shape, const layout *layout) {
  if (!builder_accepts(b, shape) || x->op.prim == PRIM_CONSTANT) {
    return expr_constant(b, x->op.dtype, shape, x->op.immediate);
  }
  layout = merge_axes(b, layout);
  bool in_order = layout && (!layout->rank || (layout->rank == 1 && layout->strides[0] == 1));
  if (in_order && shape_equal(shape, &x->shape)) return x;
  return append(b, shape,
                (expr){.op = {PRIM_VIEW, .dtype = x->op.dtype}, .args = {x}, .layout = layout});
}

expr *expr_gather(builder *b, expr *x, const layout *layout, expr *position, int64_t step) {
  expr gather = {.op = {PRIM_VIEW, .dtype = x->op.dtype}, .args = {x, position}, .step = step};
  struct layout first_element = {1, 0, {position->count}, {0}};
  // Every index into an empty tensor is out of range, and must still be reported.
  if (!x->count) gather.args[0] = expr_bits(b, x->op.dtype, 0);
  gather.layout = merge_axes(b, x->count ? layout : &first_element);
  return append(b, &position->shape, gather);
}

expr *expr_reshape(builder *b, expr *x, const wgops_shape *shape) {
  if (builder_accepts(b, shape) && shape_count(shape) != x->count) {
    return builder_fail(b, WGOPS_INVALID, "cannot reshape %s to %s",
                        wgops_shape_format(&x->shape).text, wgops_shape_format(shape).text);
  }
  return expr_view(b, x, shape, &(layout){1, 0, {x->count}, {1}});
}

expr *expr_slice(builder *b, expr *x, int axis, int64_t first, int64_t count, int64_t step) {
  wgops_shape shape = x->shape;
  layout part = layout_of(&shape);
  part.offset = first * part.strides[axis];
  part.extents[axis] = shape.dims[axis] = count;
  if (count > 1) part.strides[axis] *= step;
  return expr_view(b, x, &shape, &part);
}

expr *expr_broadcast(builder *b, expr *x, const wgops_shape *shape) {
  if (!builder_accepts(b, shape) || shape_equal(&x->shape, shape)) return x;
  layout own = layout_of(&x->shape);
  layout spread = layout_of(shape);
  bool fits = own.rank <= spread.rank;
  for (int axis = 0; axis < spread.rank; axis++) {
    int own_axis = axis - (spread.rank - own.rank);
    bool repeats = own_axis < 0 || own.extents[own_axis] == 1;
    fits = fits && (repeats || own.extents[own_axis] == spread.extents[axis]);
    spread.strides[axis] = repeats ? 0 : own.strides[own_axis];
  }
  if (fits) return expr_view(b, x, shape, &spread);
  return builder_fail(b, WGOPS_INVALID, "cannot broadcast %s to %s",
                      wgops_shape_format(&x->shape).text, wgops_shape_format(shape).text);
}

wgops_shape common_shape(builder *b, const wgops_shape *first, const wgops_shape *second) {
  wgops_shape common = first->rank >= second->rank ? *first : *second;
  const wgops_shape *shorter = first->rank >= second->rank ? second : first;
  for (int axis = 0; axis < shorter->rank; axis++) {
    int64_t *dim = &common.dims[axis + common.rank - shorter->rank];
    if (*dim == 1) *dim = shorter->dims[axis];
    if (shorter->dims[axis] == 1 || shorter->dims[axis] == *dim) continue;
    builder_fail(b, WGOPS_INVALID, "shapes %s and %s do not broadcast",
                 wgops_shape_format(first).text, wgops_shape_format(second).text);
  }
  return common;
}

expr *expr_join(builder *b, expr *first, expr *second, int axis) {
  if (b->status != WGOPS_OK || !second->shape.dims[axis]) return first;
  if (!first->shape.dims[axis]) return second;
  wgops_shape shape = first->shape;
  shape.dims[axis] += second->shape.dims[axis];
  expr join = {.op = {PRIM_JOIN, .dtype = first->op.dtype}, .args = {first, second}};
  join.length = shape_product(&first->shape, axis, shape.rank);
  join.step = shape_product(&second->shape, axis, shape.rank);
  return append(b, &shape, join);
}

// ---- Along rows -------------------------------------------------------------------------------

expr *expr_neutral(builder *b, primitive prim, wgops_dtype dtype) {
  if (prim == PRIM_ADD || prim == PRIM_MUL) return expr_number(b, dtype, prim == PRIM_MUL);
  if (dtype == WGOPS_BOOL) return expr_number(b, dtype, prim == PRIM_MIN);
  return expr_number(b, dtype, prim == PRIM_MIN ? INFINITY : -INFINITY);  // Integers saturate.
}

// Views and indices take no memory, so nothing else would stop a sum that never ends.
static expr *append_combined(builder *b, const wgops_shape *shape, expr fields) {
  double terms = (double)shape_count(shape) * (double)fields.length;
  if (terms <= 0x1p48) return append(b, shape, fields);
  return builder_fail(b, WGOPS_UNSUPPORTED, "%.0f terms are past the limit of 2^48", terms);
}

expr *expr_reduce(builder *b, primitive prim, const rows *rows, int64_t length,
                  const wgops_shape *shape) {
  wgops_dtype dtype = rows->x->op.dtype;
  if (!length) return expr_broadcast(b, expr_neutral(b, prim, dtype), shape);
  if (length == 1 || !builder_accepts(b, shape)) return expr_view(b, rows->x, shape, &rows->starts);
  expr reduce = {.op = {PRIM_REDUCE, .dtype = dtype, .immediate = prim}, .args = {rows->x}};
  reduce.layout = merge_axes(b, &rows->starts);
  reduce.length = length;
  reduce.step = rows->step;
  return append_combined(b, shape, reduce);
}

expr *expr_dot(builder *b, const rows *first, const rows *second, int64_t length,
               const wgops_shape *shape) {
  wgops_dtype dtype = first->x->op.dtype;
  if (dtype == WGOPS_F16 || dtype == WGOPS_BF16) dtype = WGOPS_F32;
  if (!length || !builder_accepts(b, shape)) return expr_constant(b, dtype, shape, 0);
  if (length == 1) {
    expr *left = expr_cast(b, expr_view(b, first->x, shape, &first->starts), dtype, 0);
    expr *right = expr_cast(b, expr_view(b, second->x, shape, &second->starts), dtype, 0);
    return EXPR(b, MUL, left, right);
  }
  expr dot = {.op = {PRIM_DOT, .dtype = dtype}, .args = {first->x, second->x}, .length = length};
  dot.layout = merge_axes(b, &first->starts);
  dot.second_layout = merge_axes(b, &second->starts);
  dot.step = first->step;
  dot.second_step = second->step;
  return append_combined(b, shape, dot);
}

expr *expr_scan(builder *b, expr *x, int axis) {
  if (b->status != WGOPS_OK || x->shape.dims[axis] < 2) return x;
  expr scan = {.op = {PRIM_SCAN, .dtype = x->op.dtype}, .args = {x}};
  scan.length = x->shape.dims[axis];
  scan.step = shape_product(&x->shape, axis + 1, x->shape.rank);
  return append(b, &x->shape, scan);
}
