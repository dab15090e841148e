// Operators that read at indices which are themselves data.
#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "ops/call.h"

// Replaces an axis by the slices that a POSITION picks along it.
static expr *take_axis(builder *b, expr *x, int axis, expr *position) {
  const wgops_shape *from = &x->shape;
  wgops_shape shape = {0};
  shape_extend(&shape, from, 0, axis);
  shape_extend(&shape, &position->shape, 0, position->shape.rank);
  shape_extend(&shape, from, axis + 1, from->rank);
  int64_t outer = shape_product(from, 0, axis);
  int64_t inner = shape_product(from, axis + 1, from->rank);
  layout picks = {3, 0, {outer, position->count, inner}, {0, 1, 0}};
  layout slices = {3, 0, {outer, position->count, inner}, {from->dims[axis] * inner, 0, 1}};

  // One known index needs no gather.
  const expr *index = position->op.prim == PRIM_POSITION ? position->args[0] : NULL;
  if (index && index->op.prim == PRIM_CONSTANT) {
    int64_t at = element_to_int(index->op.dtype, index->op.immediate);
    if (at < 0 && position->op.mode & POSITION_WRAPS) at += from->dims[axis];
    if (at >= 0 && at < from->dims[axis]) {
      slices.offset = at * inner;
      return expr_view(b, x, &shape, &slices);
    }
  }
  return expr_gather(b, x, &slices, expr_view(b, position, &shape, &picks), inner);
}

expr *take_known(builder *b, expr *x, int axis, expr *indices) {
  // Reading them turns their arithmetic into a table, which spares a kernel.
  if (indices->count <= MAX_READ) expr_read(b, indices);
  return take_axis(b, x, axis,
                   expr_position(b, indices, x->shape.dims[axis], POSITION_WRAPS, NULL));
}

static expr *lower_gather(call *call) {
  expr *data = call->in[0];
  int axis = call_axis(call, call_int(call, "axis"), data->shape.rank);
  expr *position = expr_position(call->b, call->in[1], data->shape.dims[axis], POSITION_WRAPS,
                                 "Gather: an index is out of range");
  return take_axis(call->b, data, axis, position);
}

static expr *lower_gather_elements(call *call) {
  expr *data = call->in[0];
  expr *indices = call->in[1];
  int axis = call_axis(call, call_int(call, "axis"), data->shape.rank);
  layout others = layout_of(&data->shape);
  bool fits = indices->shape.rank == others.rank;
  for (int i = 0; i < others.rank; i++) {
    fits = fits && (i == axis || indices->shape.dims[i] <= others.extents[i]);
    others.extents[i] = indices->shape.dims[i];
  }
  if (!fits) {
    return call_invalid(call, "indices of shape %s do not fit data of shape %s",
                        SHAPE_TEXT(indices), SHAPE_TEXT(data));
  }
  int64_t step = others.strides[axis];
  others.strides[axis] = 0;
  expr *position = expr_position(call->b, indices, data->shape.dims[axis], POSITION_WRAPS,
                                 "GatherElements: an index is out of range");
  return expr_gather(call->b, data, &others, position, step);
}

// One POSITION among the elements of a block of `dims`, for each tuple along the last axis.
static expr *tuple_positions(builder *b, expr *tuples, const int64_t *dims, int64_t extent) {
  static const char fault[] = "GatherND: an index is out of range";
  int last = tuples->shape.rank - 1;
  if (tuples->shape.dims[last] == 1) return expr_position(b, tuples, extent, POSITION_WRAPS, fault);
  expr *flat = NULL;
  expr *highest = NULL;
  for (int i = 0; i < tuples->shape.dims[last]; i++) {
    expr *at =
        expr_position(b, expr_slice(b, tuples, last, i, 1, 1), dims[i], POSITION_WRAPS, NULL);
    expr *size = expr_number(b, WGOPS_U32, (double)dims[i]);
    flat = i ? EXPR(b, ADD, EXPR(b, MUL, flat, size), at) : at;
    highest = i ? EXPR(b, MAX, highest, at) : at;
  }
  expr *nowhere = expr_number(b, WGOPS_U32, NOWHERE);
  flat = EXPR(b, SELECT, EXPR(b, EQUAL, highest, nowhere), nowhere, flat);
  return expr_position(b, flat, extent, 0, fault);
}

static expr *lower_gather_nd(call *call) {
  builder *b = call->b;
  const wgops_shape *from = &call->in[0]->shape;
  const wgops_shape *tuples = &call->in[1]->shape;
  int last = tuples->rank - 1;
  int first = (int)clamp64(call_int(call, "batch_dims"), -1, WGOPS_MAX_RANK);
  if (first < 0 || first > last || !tuples->dims[last] || tuples->dims[last] > from->rank - first ||
      memcmp(from->dims, tuples->dims, (size_t)first * sizeof *from->dims) != 0) {
    return call_invalid(call, "indices of shape %s do not fit data of shape %s and batch_dims",
                        SHAPE_TEXT(call->in[1]), SHAPE_TEXT(call->in[0]));
  }
  int end = first + (int)tuples->dims[last];
  wgops_shape shape = {0};
  shape_extend(&shape, tuples, 0, last);
  shape_extend(&shape, from, end, from->rank);
  int64_t batches = shape_product(from, 0, first);
  int64_t extent = shape_product(from, first, end);
  int64_t inner = shape_product(from, end, from->rank);
  expr *position = tuple_positions(b, call->in[1], &from->dims[first], extent);
  position = expr_view(b, position, &shape, &(layout){2, 0, {position->count, inner}, {1, 0}});
  layout slices = {
      3, 0, {batches, shape_product(tuples, first, last), inner}, {extent * inner, 0, 1}};
  return expr_gather(b, call->in[0], &slices, position, inner);
}

// The ids that `index_offset` and `count` select. Given both, the offset stays a run-time value.
static expr *embedding_ids(call *call, expr *ids, expr *offset) {
  builder *b = call->b;
  bool has_count = call_has(call, "count");
  bool at_run_time = has_count && offset && offset->count == 1 && offset->op.prim != PRIM_CONSTANT;
  int64_t first = offset && !at_run_time ? call_read_int(call, offset) : 0;
  if (first < 0 || first > ids->count) {
    return call_invalid(call, "index_offset %" PRId64 " is outside the %" PRId64 " ids", first,
                        ids->count);
  }
  int64_t count = has_count ? call_int(call, "count") : ids->count - first;
  if (count < 0 || count > ids->count - first) {
    return call_invalid(call,
                        "count %" PRId64 " is outside the %" PRId64 " ids from index_offset on",
                        count, ids->count - first);
  }
  if (!has_count && !first) return ids;
  layout run = {1, first, {count}, {1}};
  if (!at_run_time) return expr_view(b, ids, &WGOPS_SHAPE(count), &run);
  expr *start = expr_position(b, offset, ids->count - count + 1, 0,
                              "Embedding: index_offset and count reach outside the ids");
  start = expr_view(b, start, &WGOPS_SHAPE(count), &(layout){1, 0, {count}, {0}});
  return expr_gather(b, ids, &run, start, 1);
}

static expr *lower_embedding(call *call) {
  builder *b = call->b;
  expr *table = call->in[0];
  if (table->shape.rank != 2) {
    return call_invalid(call, "the table must have rank 2, not shape %s", SHAPE_TEXT(table));
  }
  bool transposed = call_int(call, "transpose") != 0;
  int64_t vocab = table->shape.dims[transposed ? 1 : 0];
  int64_t hidden = table->shape.dims[transposed ? 0 : 1];
  expr *ids = embedding_ids(call, call->in[1], call->in[2]);
  wgops_shape shape = ids->shape;
  shape_append(&shape, hidden);
  expr *position = expr_view(b, expr_position(b, ids, vocab, 0, NULL), &shape,
                             &(layout){2, 0, {ids->count, hidden}, {1, 0}});
  layout row = {2, 0, {ids->count, hidden}, {0, transposed ? vocab : 1}};
  expr *rows = expr_gather(b, table, &row, position, transposed ? 1 : hidden);
  return expr_cast(b, rows, call_dtype(call, "to", table->op.dtype), 0);
}

// clang-format off
const op_row indexing_ops[] = {
    {"Embedding", 1, "table ids index_offset?", {ANY, INDICES | TYPE(U32), INDICES | TYPE(U32)},
     .lower = lower_embedding, .attrs = "to? transpose=0 count?", .runtime_input = "index_offset"},
    {"Gather", 1, "data indices", {ANY, INDICES}, .lower = lower_gather, .attrs = "axis=0"},
    {"GatherElements", 11, "data indices", {ANY, INDICES}, .lower = lower_gather_elements,
     .attrs = "axis=0"},
    {"GatherND", 11, "data indices", {ANY, INDICES}, .lower = lower_gather_nd,
     .attrs = "batch_dims=0"},
    {0},
};
// clang-format on
