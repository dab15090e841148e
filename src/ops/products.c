// Matrix products. Broadcasting and transposes are only strides.
#include "ops/call.h"

// A stack of matrices, as one factor of a product.
typedef struct factor {
  expr *x;
  wgops_shape batch;
  int64_t length, step;       // Along the axis that is summed.
  int64_t width, width_step;  // Along the other, which a vector lacks.
} factor;

static factor factor_of(expr *x, bool sums_last_axis) {
  int rank = x->shape.rank;
  int64_t columns = x->shape.dims[rank - 1], rows = rank > 1 ? x->shape.dims[rank - 2] : 1;
  wgops_shape batch = {0};
  shape_extend(&batch, &x->shape, 0, rank - 2);
  if (sums_last_axis || rank == 1) return (factor){x, batch, columns, 1, rows, columns};
  return (factor){x, batch, rows, columns, columns, 1};
}

// Its rows for a result of [batch, height, width], where it varies along `own_axis` of the last
// two.
static rows rows_of(const factor *factor, const wgops_shape *batch, int64_t height, int64_t width,
                    int own_axis) {
  layout starts = {.rank = batch->rank + 2};
  int64_t stride = factor->length * factor->width;
  for (int axis = batch->rank - 1, own = factor->batch.rank - 1; axis >= 0; axis--, own--) {
    starts.extents[axis] = batch->dims[axis];
    if (own < 0 || factor->batch.dims[own] == 1) continue;
    starts.strides[axis] = stride;
    stride *= factor->batch.dims[own];
  }
  starts.extents[batch->rank] = height;
  starts.extents[batch->rank + 1] = width;
  starts.strides[batch->rank + own_axis] = factor->width_step;
  return (rows){factor->x, starts, factor->step};
}

// The product of the first two inputs, not yet narrowed.
static expr *multiply(call *call, bool transposes_a, bool transposes_b) {
  expr *a = call->in[0], *b = call->in[1];
  if (!a->shape.rank || !b->shape.rank) return call_invalid(call, "a factor is a scalar");
  factor left = factor_of(a, !transposes_a), right = factor_of(b, transposes_b);
  if (left.length != right.length) {
    return call_invalid(call, "cannot multiply %s%s by %s%s", SHAPE_TEXT(a),
                        transposes_a ? " transposed" : "", SHAPE_TEXT(b),
                        transposes_b ? " transposed" : "");
  }
  wgops_shape batch = common_shape(call->b, &left.batch, &right.batch), shape = batch;
  if (a->shape.rank > 1) shape_append(&shape, left.width);
  if (b->shape.rank > 1) shape_append(&shape, right.width);
  rows first = rows_of(&left, &batch, left.width, right.width, 0);
  rows second = rows_of(&right, &batch, left.width, right.width, 1);
  return expr_dot(call->b, &first, &second, left.length, &shape);
}

static expr *lower_mat_mul(call *call) {
  return narrow_to_input(call, multiply(call, false, false));
}

static expr *scaled(call *call, expr *x, const char *attr) {
  builder *b = call->b;
  if (call_float(call, attr) == 1) return x;
  if (dtype_is_float(x->op.dtype)) {
    return EXPR(b, MUL, x, expr_number(b, x->op.dtype, call_float(call, attr)));
  }
  expr *whole = expr_bits(b, WGOPS_I64, (uint64_t)call_int(call, attr));
  return EXPR(b, MUL, x, expr_cast(b, whole, x->op.dtype, 0));
}

static expr *lower_gemm(call *call) {
  builder *b = call->b;
  if (call->in[0]->shape.rank != 2 || call->in[1]->shape.rank != 2) {
    return call_invalid(call, "%s and %s are not both matrices", SHAPE_TEXT(call->in[0]),
                        SHAPE_TEXT(call->in[1]));
  }
  expr *y =
      scaled(call, multiply(call, call_int(call, "transA"), call_int(call, "transB")), "alpha");
  if (call->in[2] && call_float(call, "beta") != 0) {
    y = EXPR(b, ADD, y, expr_broadcast(b, scaled(call, widen(b, call->in[2]), "beta"), &y->shape));
  }
  return narrow_to_input(call, y);
}

enum { FACTORS = FLOATS | INDICES | TYPE(U32) | TYPE(U64) };

// clang-format off
const op_row product_ops[] = {
    {"MatMul", 1, "a b", {FACTORS}, .lower = lower_mat_mul},
    {"Gemm", 7, "a b c?", {FACTORS}, .lower = lower_gemm,
     .attrs = "alpha=1 beta=1 transA=0 transB=0"},
    {0},
};
// clang-format on
