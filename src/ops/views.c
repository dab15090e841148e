// Operators that only rearrange their input, and so become offsets and strides.
#include <inttypes.h>

#include "ops/call.h"

// ---- The same elements in a new shape ---------------------------------------------------------

static expr *lower_identity(call *call) { return call->in[0]; }

static expr *lower_reshape(call *call) {
  expr *x = call->in[0];
  wgops_shape shape = call_read_shape(call, call->in[1]);
  bool zero_copies = !call_int(call, "allowzero");
  int open = -1;
  for (int axis = 0; axis < shape.rank; axis++) {
    int64_t *dim = &shape.dims[axis];
    if (*dim == 0 && zero_copies && axis < x->shape.rank) *dim = x->shape.dims[axis];
    if (*dim == -1 && open < 0) {
      open = axis;
      *dim = 1;
    }
  }
  if (open >= 0 && builder_accepts(call->b, &shape)) {
    int64_t known = shape_count(&shape);
    shape.dims[open] = known && x->count % known == 0 ? x->count / known : -1;
    if (shape.dims[open] < 0) {
      return call_invalid(call, "cannot reshape %s to %s", SHAPE_TEXT(x),
                          wgops_shape_format(&shape).text);
    }
  }
  return expr_reshape(call->b, x, &shape);
}

static expr *lower_flatten(call *call) {
  const wgops_shape *from = &call->in[0]->shape;
  int64_t given = call_int(call, "axis");
  int axis = given == from->rank ? from->rank : call_axis(call, given, from->rank);
  wgops_shape shape =
      WGOPS_SHAPE(shape_product(from, 0, axis), shape_product(from, axis, from->rank));
  return expr_reshape(call->b, call->in[0], &shape);
}

static expr *lower_squeeze(call *call) {
  expr *x = call->in[0];
  axis_list axes = call_read_axes(call, call->in[1], x->shape.rank);
  wgops_shape shape = {0};
  for (int axis = 0; axis < x->shape.rank; axis++) {
    bool listed = axes.mask >> axis & 1;
    if (listed && x->shape.dims[axis] == 1) continue;
    if (listed && call->in[1]) call_invalid(call, "axis %d of %s is not 1", axis, SHAPE_TEXT(x));
    shape_append(&shape, x->shape.dims[axis]);
  }
  return expr_reshape(call->b, x, &shape);
}

static expr *lower_unsqueeze(call *call) {
  expr *x = call->in[0];
  wgops_shape shape = {.rank = x->shape.rank + (int)min64(call->in[1]->count, MAX_READ)};
  if (!builder_accepts(call->b, &shape)) return x;
  axis_list axes = call_read_axes(call, call->in[1], shape.rank);
  for (int axis = 0, kept = 0; axis < shape.rank; axis++) {
    shape.dims[axis] = axes.mask >> axis & 1 ? 1 : x->shape.dims[kept++];
  }
  return expr_reshape(call->b, x, &shape);
}

// ---- Repeats ----------------------------------------------------------------------------------

static expr *lower_expand(call *call) {
  wgops_shape shape = call_read_shape(call, call->in[1]);
  shape = common_shape(call->b, &call->in[0]->shape, &shape);
  return expr_broadcast(call->b, call->in[0], &shape);
}

// Repeats the axes from `first` on, or as many of them as one layout can split in two.
static expr *tile_axes(builder *b, expr *x, const wgops_shape *repeats, int first) {
  int end = (int)min64(first + WGOPS_MAX_RANK / 2, repeats->rank);
  wgops_shape shape = x->shape;
  layout tiled = {
      1, 0, {shape_product(&shape, 0, first)}, {shape_product(&shape, first, shape.rank)}};
  for (int axis = first; axis < end; axis++) {
    tiled.extents[tiled.rank++] = repeats->dims[axis];
    tiled.extents[tiled.rank] = shape.dims[axis];
    tiled.strides[tiled.rank++] = shape_product(&shape, axis + 1, shape.rank);
    if (__builtin_mul_overflow(shape.dims[axis], repeats->dims[axis], &shape.dims[axis])) {
      shape.dims[axis] = INT64_MAX;
    }
  }
  tiled.extents[tiled.rank] = shape_product(&shape, end, shape.rank);
  tiled.strides[tiled.rank++] = 1;
  return expr_view(b, x, &shape, &tiled);
}

static expr *lower_tile(call *call) {
  expr *x = call->in[0];
  wgops_shape repeats = call_read_shape(call, call->in[1]);
  if (repeats.rank != x->shape.rank) {
    return call_invalid(call, "repeats %s do not fit shape %s", wgops_shape_format(&repeats).text,
                        SHAPE_TEXT(x));
  }
  for (int first = 0; first < repeats.rank; first += WGOPS_MAX_RANK / 2) {
    if (builder_accepts(call->b, &repeats)) x = tile_axes(call->b, x, &repeats, first);
  }
  return x;
}

// ---- Permutations -----------------------------------------------------------------------------

// Sees `x` as `split`, puts those axes in `order`, and gives the result `shape`.
static expr *permute(builder *b, expr *x, const wgops_shape *split, const int *order,
                     const wgops_shape *shape) {
  if (!builder_accepts(b, split)) return x;
  layout dense = layout_of(split);
  layout permuted = {.rank = dense.rank};
  for (int axis = 0; axis < dense.rank; axis++) {
    permuted.extents[axis] = dense.extents[order[axis]];
    permuted.strides[axis] = dense.strides[order[axis]];
  }
  return expr_view(b, x, shape, &permuted);
}

static expr *lower_transpose(call *call) {
  expr *x = call->in[0];
  expr *perm = call_constant(call, "perm");
  wgops_shape shape = x->shape;
  axis_list order = call_read_axes(call, perm, shape.rank);
  if (order.count != shape.rank) {
    return call_invalid(call, "perm has %d axes for shape %s", order.count, SHAPE_TEXT(x));
  }
  for (int axis = 0; axis < shape.rank; axis++) {
    if (!perm) order.items[axis] = shape.rank - 1 - axis;
    shape.dims[axis] = x->shape.dims[order.items[axis]];
  }
  return permute(call->b, x, &x->shape, order.items, &shape);
}

static expr *refuse_blocks(call *call) {
  return call_invalid(call, "blocksize %" PRId64 " does not fit an NCHW tensor of shape %s",
                      call_int(call, "blocksize"), SHAPE_TEXT(call->in[0]));
}

// The side of the blocks that move between channels and space, or 0 where none could.
static int64_t block_side(call *call) {
  enum { LONGEST = 1 << 10 };  // Keeps its products with dimensions within an int64_t.
  int64_t side = call_int(call, "blocksize");
  return call->in[0]->shape.rank == 4 && side > 0 && side <= LONGEST ? side : 0;
}

static expr *lower_depth_to_space(call *call) {
  const int64_t *dims = call->in[0]->shape.dims;
  int64_t side = block_side(call);
  if (!side || dims[1] % (side * side)) return refuse_blocks(call);
  int64_t channels = dims[1] / (side * side);
  wgops_shape shape = WGOPS_SHAPE(dims[0], channels, dims[2] * side, dims[3] * side);
  if (call_choice(call, "mode", "DCR CRD") == 0) {
    wgops_shape split = WGOPS_SHAPE(dims[0], side, side, channels, dims[2], dims[3]);
    return permute(call->b, call->in[0], &split, (int[]){0, 3, 4, 1, 5, 2}, &shape);
  }
  wgops_shape split = WGOPS_SHAPE(dims[0], channels, side, side, dims[2], dims[3]);
  return permute(call->b, call->in[0], &split, (int[]){0, 1, 4, 2, 5, 3}, &shape);
}

static expr *lower_space_to_depth(call *call) {
  const int64_t *dims = call->in[0]->shape.dims;
  int64_t side = block_side(call);
  if (!side || dims[2] % side || dims[3] % side) return refuse_blocks(call);
  wgops_shape split = WGOPS_SHAPE(dims[0], dims[1], dims[2] / side, side, dims[3] / side, side);
  if (!builder_accepts(call->b, &split)) return call->in[0];
  wgops_shape shape = WGOPS_SHAPE(dims[0], dims[1] * side * side, dims[2] / side, dims[3] / side);
  return permute(call->b, call->in[0], &split, (int[]){0, 3, 5, 1, 2, 4}, &shape);
}

// ---- Parts ------------------------------------------------------------------------------------

// As Python's x[start:end:step].
static expr *slice_range(builder *b, expr *x, int axis, int64_t start, int64_t end, int64_t step) {
  int64_t length = x->shape.dims[axis];
  int64_t backward = step < 0;
  start = clamp64(start < 0 ? start + length : start, 0, length - backward);
  end = clamp64(end < 0 ? end + length : end, -backward, length - backward);
  step = clamp64(step, -length - 1, length + 1);
  int64_t count = ceil_div(max64(backward ? start - end : end - start, 0), backward ? -step : step);
  return expr_slice(b, x, axis, start, count, step);
}

static expr *lower_slice(call *call) {
  expr *x = call->in[0];
  int_list starts = call_read_ints(call, call->in[1]);
  int_list ends = call_read_ints(call, call->in[2]);
  axis_list axes = call_read_axes(call, call->in[3], x->shape.rank);
  int_list steps = call_read_ints(call, call->in[4]);
  if (ends.count != starts.count || (call->in[4] && steps.count != starts.count) ||
      (call->in[3] ? axes.count != starts.count : axes.count < starts.count)) {
    return call_invalid(call, "starts, ends, axes and steps must have one length, at most rank %d",
                        x->shape.rank);
  }
  for (int i = 0; i < starts.count; i++) {
    int64_t step = steps.count ? steps.items[i] : 1;
    if (!step) return call_invalid(call, "a step is zero");
    x = slice_range(call->b, x, axes.items[i], starts.items[i], ends.items[i], step);
  }
  return x;
}

static expr *lower_split(call *call) {
  expr *x = call->in[0];
  int axis = call_axis(call, call_int(call, "axis"), x->shape.rank);
  int parts = call->node->output_count;
  int_list sizes = call_read_ints(call, call->in[1]);
  int64_t asked = call_has(call, "num_outputs") ? call_int(call, "num_outputs") : parts;
  if (sizes.count) asked = sizes.count;
  if (asked != parts) return call_invalid(call, "%" PRId64 " parts for %d outputs", asked, parts);
  int64_t length = x->shape.dims[axis];
  int64_t first = 0;
  for (int i = 0; i < parts; i++) {
    int64_t left = length - first;
    int64_t size = sizes.count ? sizes.items[i] : min64(ceil_div(length, parts), left);
    if (size < 0 || size > left || (i == parts - 1 && size != left)) {
      return call_invalid(call, "the sizes do not add up to axis %d of %s", axis, SHAPE_TEXT(x));
    }
    call->out[i] = expr_slice(call->b, x, axis, first, size, 1);
    first += size;
  }
  return call->out[0];
}

// clang-format off
const op_row view_ops[] = {
    {"Identity", 1, "input", {ANY}, .lower = lower_identity},
    {"Reshape", 1, "data shape", {ANY, INDICES}, .lower = lower_reshape, .attrs = "allowzero=0"},
    {"Flatten", 1, "input", {ANY}, .lower = lower_flatten, .attrs = "axis=1"},
    {"Squeeze", 1, "data axes?", {ANY, INDICES}, .lower = lower_squeeze},
    {"Unsqueeze", 1, "data axes", {ANY, INDICES}, .lower = lower_unsqueeze},
    {"Expand", 8, "input shape", {ANY, INDICES}, .lower = lower_expand},
    {"Tile", 6, "input repeats", {ANY, INDICES}, .lower = lower_tile},
    {"Transpose", 1, "data", {ANY}, .lower = lower_transpose, .attrs = "perm?"},
    {"DepthToSpace", 1, "input", {ANY}, .lower = lower_depth_to_space,
     .attrs = "blocksize mode=DCR"},
    {"SpaceToDepth", 1, "input", {ANY}, .lower = lower_space_to_depth, .attrs = "blocksize"},
    {"Slice", 1, "data starts ends axes? steps?", {ANY, INDICES, INDICES, INDICES, INDICES},
     .lower = lower_slice},
    {"Split", 2, "input split?", {ANY, INDICES}, .lower = lower_split,
     .attrs = "axis=0 num_outputs?", .outputs = "outputs..."},
    {0},
};
// clang-format on
