// Operators that rescale each row by its own statistics. A division is made once for the row, and
// its elements are multiplied.
#include <inttypes.h>

#include "ops/statistics.h"

static expr *like(builder *b, const expr *x, double value) {
  return expr_number(b, x->op.dtype, value);
}

static expr *reciprocal(builder *b, expr *x) { return EXPR(b, DIV, like(b, x, 1), x); }

// The node's first output, from a result in any shape of the right size.
static expr *as_input(call *call, expr *y) {
  return expr_reshape(call->b, narrow_to_input(call, y), &call->in[0]->shape);
}

// ---- Softmax and its kin ----------------------------------------------------------------------

// The input as three axes, with rows along the middle one.
static expr *softmax_rows(call *call) {
  const wgops_shape *shape = &call->in[0]->shape;
  bool flattens = call->node->opset < 13;
  int64_t given = call_has(call, "axis") ? call_int(call, "axis") : flattens ? 1 : -1;
  int first = call_axis(call, given, shape->rank);
  int end = flattens || !shape->rank ? shape->rank : first + 1;
  wgops_shape rows = WGOPS_SHAPE(shape_product(shape, 0, first), shape_product(shape, first, end),
                                 shape_product(shape, end, shape->rank));
  return expr_reshape(call->b, widen(call->b, call->in[0]), &rows);
}

enum { MIDDLE_AXIS = 1 << 1 };

static expr *lower_softmax(call *call) {
  builder *b = call->b;
  exponentials rows = exponentials_along(b, softmax_rows(call), MIDDLE_AXIS, false);
  expr *share = apply_roughly(b, PRIM_DIV, (expr *[MAX_ARGS]){like(b, rows.sum, 1), rows.sum});
  return as_input(call, EXPR(b, MUL, rows.each, share));
}

static expr *lower_log_softmax(call *call) {
  builder *b = call->b;
  exponentials rows = exponentials_along(b, softmax_rows(call), MIDDLE_AXIS, false);
  return as_input(call, EXPR(b, SUB, rows.shifted, EXPR(b, LOG, rows.sum)));
}

static expr *lower_hardmax(call *call) {
  builder *b = call->b;
  expr *x = softmax_rows(call);
  expr *best = place_of_best(b, PRIM_MAX, x, 1, false);
  expr *is_best = EXPR(b, EQUAL, index_along(b, best->op.dtype, &x->shape, 1), best);
  return as_input(call, expr_cast(b, is_best, call->in[0]->op.dtype, 0));
}

// ---- By mean and variance ---------------------------------------------------------------------

static expr *inverse_deviation(call *call, expr *variance) {
  builder *b = call->b;
  expr *epsilon = like(b, variance, call_float(call, "epsilon"));
  return reciprocal(b, EXPR(b, SQRT, EXPR(b, ADD, variance, epsilon)));
}

static expr *standardised(call *call, expr *x, uint32_t axes) {
  moments moments = moments_along(call->b, widen(call->b, x), axes);
  return EXPR(call->b, MUL, moments.centred, inverse_deviation(call, moments.variance));
}

// In the dtype and shape of `x`.
static expr *spread_over(builder *b, const expr *x, expr *parameter) {
  return expr_broadcast(b, expr_cast(b, parameter, x->op.dtype, 0), &x->shape);
}

static expr *scale_and_shift(builder *b, expr *x, expr *scale, expr *bias) {
  x = EXPR(b, MUL, x, spread_over(b, x, scale));
  return bias ? EXPR(b, ADD, x, spread_over(b, x, bias)) : x;
}

static uint32_t axes_from_attribute(call *call) {
  int rank = call->in[0]->shape.rank;
  return axis_span(call_axis(call, call_int(call, "axis"), rank), rank);
}

static expr *lower_layer_norm(call *call) {
  builder *b = call->b;
  moments moments = moments_along(b, widen(b, call->in[0]), axes_from_attribute(call));
  expr *inverse = inverse_deviation(call, moments.variance);
  for (int i = 1; i < call->node->output_count; i++) {
    wgops_dtype dtype = call_dtype(call, "stash_type", WGOPS_F32);
    call->out[i] = narrow(b, i == 1 ? moments.mean : inverse, dtype);
  }
  expr *y = EXPR(b, MUL, moments.centred, inverse);
  return as_input(call, scale_and_shift(b, y, call->in[1], call->in[2]));
}

static expr *lower_rms_norm(call *call) {
  builder *b = call->b;
  expr *x = widen(b, call->in[0]);
  expr *mean_square = mean_along(b, EXPR(b, MUL, x, x), axes_from_attribute(call));
  expr *y = EXPR(b, MUL, x, inverse_deviation(call, mean_square));
  return narrow(b, scale_and_shift(b, y, call->in[1], NULL), call->in[1]->op.dtype);
}

static expr *lower_mean_variance_norm(call *call) {
  static const int64_t usual_axes[] = {0, 2, 3};
  builder *b = call->b;
  expr *listed = call_constant(call, "axes");
  if (!listed) listed = expr_data(b, WGOPS_I64, &WGOPS_SHAPE(COUNT_OF(usual_axes)), usual_axes);
  expr *x = widen(b, call->in[0]);
  moments moments = moments_along(b, x, call_read_axes(call, listed, x->shape.rank).mask);
  expr *deviation = EXPR(b, ADD, EXPR(b, SQRT, moments.variance), like(b, x, 1e-9));
  return as_input(call, EXPR(b, MUL, moments.centred, reciprocal(b, deviation)));
}

static expr *lower_lp_norm(call *call) {
  builder *b = call->b;
  expr *x = widen(b, call->in[0]);
  uint32_t axis = 1U << call_axis(call, call_int(call, "axis"), x->shape.rank);
  int64_t p = call_int(call, "p");
  if (p != 1 && p != 2) return call_invalid(call, "p must be 1 or 2, not %" PRId64, p);
  expr *norm = statistic_along(b, p == 1 ? L1 : L2, x, axis);
  expr *zero = like(b, x, 0);
  expr *scale = EXPR(b, SELECT, EXPR(b, EQUAL, norm, zero), zero, reciprocal(b, norm));
  return as_input(call, EXPR(b, MUL, x, scale));
}

// ---- With parameters for each channel ---------------------------------------------------------

static int64_t channel_count(const call *call) {
  return call->in[0]->shape.rank > 1 ? call->in[0]->shape.dims[1] : 1;
}

// Sees `x`, the input or its like, as [batch, channels, the rest].
static expr *by_channel(call *call, expr *x, int64_t channels) {
  const wgops_shape *shape = &call->in[0]->shape;
  int64_t batch = shape->rank ? shape->dims[0] : 1;
  int64_t rest = call->in[0]->count / max64(batch, 1) / max64(channels, 1);
  return expr_reshape(call->b, x, &WGOPS_SHAPE(batch, channels, rest));
}

// An input with one element for each channel of `x`, as a column of x's dtype.
static expr *per_channel(call *call, const expr *x, int input) {
  expr *column = expr_reshape(call->b, call->in[input], &WGOPS_SHAPE(x->shape.dims[1], 1));
  return expr_cast(call->b, column, x->op.dtype, 0);
}

static expr *normalise_groups(call *call, int64_t groups, int64_t parameters) {
  expr *y = by_channel(call, standardised(call, by_channel(call, call->in[0], groups), 1 << 2),
                       parameters);
  return as_input(call,
                  scale_and_shift(call->b, y, per_channel(call, y, 1), per_channel(call, y, 2)));
}

static expr *lower_instance_norm(call *call) {
  return normalise_groups(call, channel_count(call), channel_count(call));
}

static expr *lower_group_norm(call *call) {
  int64_t groups = call_int(call, "num_groups"), channels = channel_count(call);
  if (groups < 1 || groups > max64(channels, 1) || channels % groups) {
    return call_invalid(call, "%" PRId64 " groups do not divide the channels of %s", groups,
                        SHAPE_TEXT(call->in[0]));
  }
  bool scales_groups = call->node->opset < 21 && call->in[1]->count == groups;
  return normalise_groups(call, groups, scales_groups ? groups : channels);
}

// Blends the statistic in an input with that of this batch.
static expr *running_statistic(call *call, const expr *x, int input, expr *current) {
  builder *b = call->b;
  double momentum = call_float(call, "momentum");
  expr *kept = EXPR(b, MUL, per_channel(call, x, input), like(b, x, momentum));
  expr *blend = EXPR(b, ADD, kept, EXPR(b, MUL, current, like(b, x, 1 - momentum)));
  return expr_reshape(b, narrow(b, blend, call->in[input]->op.dtype), &call->in[input]->shape);
}

static expr *lower_batch_norm(call *call) {
  builder *b = call->b;
  int64_t channels = call_int(call, "spatial") ? channel_count(call) : call->in[1]->count;
  expr *x = by_channel(call, widen(b, call->in[0]), channels);
  moments moments = {per_channel(call, x, 3), NULL, per_channel(call, x, 4)};
  if (call_int(call, "training_mode") || call->node->output_count > 1) {
    moments = moments_along(b, x, axis_span(0, 3) ^ MIDDLE_AXIS);
  } else {
    moments.centred = EXPR(b, SUB, x, moments.mean);
  }
  for (int i = 1; i < call->node->output_count; i++) {
    call->out[i] = running_statistic(call, x, 2 + i, i == 1 ? moments.mean : moments.variance);
  }
  expr *scale = EXPR(b, MUL, per_channel(call, x, 1), inverse_deviation(call, moments.variance));
  return as_input(call, scale_and_shift(b, moments.centred, scale, per_channel(call, x, 2)));
}

// clang-format off
const op_row normalisation_ops[] = {
    {"Softmax", 1, "input", {FLOATS}, .lower = lower_softmax, .attrs = "axis?"},
    {"LogSoftmax", 1, "input", {FLOATS}, .lower = lower_log_softmax, .attrs = "axis?"},
    {"Hardmax", 1, "input", {FLOATS}, .lower = lower_hardmax, .attrs = "axis?"},
    {"LayerNormalization", 17, "x scale b?", {FLOATS}, .lower = lower_layer_norm,
     .attrs = "axis=-1 epsilon=1e-5 stash_type=1", .outputs = "y mean? invstddev?"},
    {"RMSNormalization", 23, "x scale", {FLOATS, FLOATS}, .lower = lower_rms_norm,
     .attrs = "axis=-1 epsilon=1e-5 stash_type=1"},
    {"MeanVarianceNormalization", 9, "x", {FLOATS}, .lower = lower_mean_variance_norm,
     .attrs = "axes?"},
    {"LpNormalization", 1, "input", {FLOATS}, .lower = lower_lp_norm, .attrs = "axis=-1 p=2"},
    {"InstanceNormalization", 6, "input scale b", {FLOATS}, .lower = lower_instance_norm,
     .attrs = "epsilon=1e-5"},
    {"GroupNormalization", 18, "x scale bias", {FLOATS}, .lower = lower_group_norm,
     .attrs = "epsilon=1e-5 num_groups stash_type=1"},
    {"BatchNormalization", 7, "x scale b input_mean input_var", {FLOATS, FLOATS, 0, FLOATS},
     .lower = lower_batch_norm, .attrs = "epsilon=1e-5 momentum=0.9 spatial=1 training_mode=0",
     .outputs = "y running_mean? running_var?"},
    {0},
};
// clang-format on
