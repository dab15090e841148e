#include "reference/sums.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/dtype.h"
#include "core/host_memory.h"
#include "core/numbers.h"

// The most last places that a sum may be off by, and the terms of a DOT that earn it one more.
enum { MOST_SUM_ULPS = 128, TERMS_PER_DOT_ULP = 32 };

// A sum or a product of floats.
typedef struct total {
  long double real;
  double magnitude;  // The same of the finite terms' magnitudes.
  double spread;     // How far the terms' own ranges can move it.
  double growth;     // Of a product: the most that any of its terms together can multiply by.
  int64_t terms;
} total;

static void add_term(total *sum, double term, double radius) {
  sum->real += term;
  sum->magnitude += isfinite(term) ? fabs(term) : 0;
  sum->spread += radius;
}

static void multiply_term(total *product, double term, double radius) {
  double magnitude = isfinite(term) ? fabs(term) : 1;
  product->real *= term;
  product->spread = product->spread * (magnitude + radius) + product->magnitude * radius;
  product->magnitude *= magnitude;
  product->growth *= fmax(magnitude + radius, 1);
}

static value total_value(wgops_dtype dtype, const total *total, int64_t ulps, bool with_range) {
  value result = {.is_computed = true, .real = (double)total->real};
  result.bits = element_from_double(dtype, result.real, 0);
  if (!with_range) return result;
  bool is_double = dtype == WGOPS_F64;
  double reach = total->magnitude + total->spread;
  double rounding = (double)ulps * (is_double ? DBL_EPSILON : FLT_EPSILON) * reach;
  double flushed = (double)total->terms * (is_double ? DBL_MIN : FLT_MIN) * fmax(total->growth, 1);
  // In some order, the terms overflow on the way, or meet an infinity as a zero.
  result.is_unknown =
      fmax(reach + rounding, total->growth) > (is_double ? DBL_MAX : FLT_MAX) ||
      (isinf(result.real) && total->growth > 0 && total->magnitude <= total->spread + flushed);
  range_around(dtype, total->spread + rounding + flushed, &result);
  return result;
}

// ---- REDUCE and SCAN --------------------------------------------------------------------------

// The terms of a row so far.
typedef struct running {
  expr combine;  // What takes in one more.
  bool with_range, rounds;
  total total;  // If it rounds.
  value exact;  // Otherwise.
} running;

static running running_begin(const step *step, primitive prim, bool with_range) {
  const expr *row = step->expr;
  double neutral = prim == PRIM_MUL;
  return (running){
      .combine = {.op = {prim, .dtype = row->op.dtype}, .args = {row->args[0], row->args[0]}},
      .with_range = with_range,
      .rounds = dtype_is_float(row->op.dtype) && (prim == PRIM_ADD || prim == PRIM_MUL),
      .total = {.real = neutral, .magnitude = neutral, .growth = neutral},
  };
}

static void running_take(running *row, const step *source, int64_t index) {
  const operation *op = &row->combine.op;
  value pair[2] = {row->exact};
  step_element(source, index, row->with_range, &pair[1]);
  if (row->rounds) {
    double radius = row->with_range ? range_radius(op->dtype, &pair[1]) : 0;
    (op->prim == PRIM_ADD ? add_term : multiply_term)(&row->total, value_real(op->dtype, &pair[1]),
                                                      radius);
  } else {
    if (!row->total.terms) pair[0] = pair[1];
    value_apply(&row->combine, pair, &row->exact);
    if (row->with_range) range_propagate(&row->combine, pair, &row->exact);
    if (!row->total.terms && !row->exact.is_computed) row->exact = pair[1];
  }
  row->total.terms++;
}

static value running_value(const running *row) {
  if (!row->rounds) return row->exact;
  int64_t ulps = row->total.terms;
  if (row->combine.op.prim == PRIM_ADD) ulps = min64(ulps, MOST_SUM_ULPS);
  return total_value(row->combine.op.dtype, &row->total, ulps, row->with_range);
}

void reduce_element(const step *step, int64_t index, bool with_range, value *out_value) {
  const expr *reduce = step->expr;
  running row = running_begin(step, (primitive)reduce->op.immediate, with_range);
  int64_t start = layout_apply(reduce->layout, index);
  for (int64_t k = 0; k < reduce->length; k++) {
    running_take(&row, step->args[0], start + k * reduce->step);
  }
  *out_value = running_value(&row);
}

void scan_elements(const step *step, bool with_range, value *out_values) {
  const expr *scan = step->expr;
#pragma omp parallel for num_threads(threads_for(scan->count))
  for (int64_t i = 0; i < scan->count / scan->length; i++) {
    running row = running_begin(step, PRIM_ADD, with_range);
    int64_t index = i / scan->step * scan->step * scan->length + i % scan->step;
    for (int64_t k = 0; k < scan->length; k++, index += scan->step) {
      running_take(&row, step->args[0], index);
      out_values[index] = running_value(&row);
    }
  }
}

// ---- DOT --------------------------------------------------------------------------------------

typedef union factor {
  double real;
  uint64_t bits;
} factor;

// The distinct rows of one argument, each contiguous.
typedef struct factors {
  layout starts;
  factor *elements;
  double *radii;  // With ranges. That of an integer is 0 or infinite.
} factors;

static wgops_status read_factors(const step *source, const layout *starts, int64_t length,
                                 int64_t stride, bool with_range, factors *out_factors) {
  layout distinct = *starts;
  out_factors->starts = *starts;
  out_factors->starts.offset = 0;
  int64_t count = length;
  for (int axis = starts->rank - 1; axis >= 0; axis--) {
    out_factors->starts.strides[axis] = starts->strides[axis] ? count : 0;
    if (!starts->strides[axis]) distinct.extents[axis] = 1;
    count *= distinct.extents[axis];
  }
  int64_t bytes = count * (int64_t)sizeof(double);
  TRY(host_allocate(bytes, (void **)&out_factors->elements));
  if (with_range) TRY(host_allocate(bytes, (void **)&out_factors->radii));
  wgops_dtype dtype = source->expr->op.dtype;
  bool is_float = dtype_is_float(dtype);
#pragma omp parallel for num_threads(threads_for(count))
  for (int64_t row = 0; row < count / length; row++) {
    int64_t start = layout_apply(&distinct, row);
    for (int64_t k = 0, i = row * length; k < length; k++, i++) {
      value x;
      step_element(source, start + k * stride, with_range, &x);
      out_factors->elements[i] =
          is_float ? (factor){value_real(dtype, &x)} : (factor){.bits = x.bits};
      if (with_range)
        out_factors->radii[i] = is_float || x.is_unknown ? range_radius(dtype, &x) : 0;
    }
  }
  return WGOPS_OK;
}

wgops_status dot_prepare(step *step, bool with_range) {
  const expr *dot = step->expr;
  step->factors = calloc(2, sizeof *step->factors);
  if (!step->factors) return fail_no_memory();
  TRY(read_factors(step->args[0], dot->layout, dot->length, dot->step, with_range, step->factors));
  return read_factors(step->args[1], dot->second_layout, dot->length, dot->second_step, with_range,
                      step->factors + 1);
}

void dot_release(step *step) {
  for (int i = 0; step->factors && i < 2; i++) {
    free(step->factors[i].elements);
    free(step->factors[i].radii);
  }
  free(step->factors);
  step->factors = NULL;
}

static value integer_dot(const expr *dot, const factor *a, const factor *b) {
  uint64_t sum = 0;
  for (int64_t k = 0; k < dot->length; k++) sum += a[k].bits * b[k].bits;
  return (value){.bits = element_cast(WGOPS_U64, dot->op.dtype, sum, 0)};
}

// In several parts, so that no addition waits for the one before.
static double real_dot(const factor *a, const factor *b, int64_t length) {
  double parts[8] = {0}, sum = 0;
  int64_t k = 0;
  for (; k + COUNT_OF(parts) <= length; k += COUNT_OF(parts)) {
    for (int i = 0; i < COUNT_OF(parts); i++) parts[i] += a[k + i].real * b[k + i].real;
  }
  for (; k < length; k++) sum += a[k].real * b[k].real;
  for (int i = 0; i < COUNT_OF(parts); i++) sum += parts[i];
  return sum;
}

void dot_element(const step *step, int64_t index, bool with_range, value *out_value) {
  const expr *dot = step->expr;
  const factors *left = &step->factors[0], *right = &step->factors[1];
  int64_t i = layout_apply(&left->starts, index), j = layout_apply(&right->starts, index);
  const factor *a = left->elements + i, *b = right->elements + j;
  total sum = {.terms = dot->length};
  for (int64_t k = 0; with_range && k < dot->length; k++) {
    double a_radius = left->radii[i + k], b_radius = right->radii[j + k];
    if (isfinite(a[k].real) && isfinite(b[k].real)) sum.magnitude += fabs(a[k].real * b[k].real);
    if (a_radius > 0) sum.spread += a_radius * (fabs(b[k].real) + b_radius);
    if (b_radius > 0) sum.spread += b_radius * fabs(a[k].real);
  }
  if (!dtype_is_float(dot->op.dtype)) {
    *out_value = integer_dot(dot, a, b);
    out_value->is_unknown = sum.spread != 0;
    return;
  }
  sum.real = real_dot(a, b, dot->length);
  int64_t ulps = min64(dot->length, MOST_SUM_ULPS + dot->length / TERMS_PER_DOT_ULP);
  *out_value = total_value(dot->op.dtype, &sum, ulps, with_range);
}
