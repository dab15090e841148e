#include "reference/reference.h"

#include <math.h>

#include "core/numbers.h"
#include "core/shape.h"
#include "core/tensor.h"
#include "ops/lower.h"
#include "reference/evaluation.h"

// Whole bytes of any dtype, so that no two threads share one.
enum { BLOCK = 4096 };

static void write_elements(const evaluation *evaluation, const expr *root, void *out_data) {
  const step *step = &evaluation->steps[root->id];
  // Clears what follows the last element of a packed dtype.
  if (root->count) ((uint8_t *)out_data)[dtype_bytes(root->op.dtype, root->count) - 1] = 0;
#pragma omp parallel for num_threads(threads_for(root->count)) schedule(static, BLOCK)
  for (int64_t i = 0; i < root->count; i++) {
    wgops_element_store(root->op.dtype, out_data, i, step_bits(step, i));
  }
}

wgops_status reference_evaluate(const expr_graph *graph, void *out_data) {
  evaluation evaluation = {0};
  wgops_status status = evaluation_begin(&evaluation, graph);
  if (status == WGOPS_OK) write_elements(&evaluation, graph->outputs[0], out_data);
  return evaluation_end(&evaluation, status);
}

// The caller ends the evaluation and frees out_exprs->arena, also on failure.
static wgops_status begin_graph(wgops_graph *graph, evaluation *evaluation, expr_graph *out_exprs) {
  if (!evaluation->inputs && wgops_graph_input_count(graph)) {
    return fail(WGOPS_INVALID, "the graph's inputs are missing");
  }
  TRY(graph_freeze(graph));
  wgops_graph_release(graph);  // The caller's own reference outlasts this call.
  TRY(graph_lower(graph, evaluation->inputs, reference_evaluate, false, out_exprs));
  return evaluation_begin(evaluation, out_exprs);
}

static wgops_status make_outputs(const evaluation *evaluation, const expr_graph *exprs,
                                 wgops_tensor **out_outputs) {
  for (int i = 0; i < exprs->output_count; i++) {
    const expr *root = exprs->outputs[i];
    wgops_status status =
        wgops_tensor_create(NULL, root->op.dtype, root->shape, NULL, &out_outputs[i]);
    if (status != WGOPS_OK) {
      while (i--) {
        wgops_tensor_release(out_outputs[i]);
        out_outputs[i] = NULL;
      }
      return status;
    }
    write_elements(evaluation, root, wgops_tensor_data(out_outputs[i]));
  }
  return WGOPS_OK;
}

wgops_status wgops_reference_run(wgops_graph *graph, wgops_tensor *const *inputs,
                                 wgops_tensor **out_outputs) {
  REQUIRE(out_outputs);
  expr_graph exprs = {0};
  evaluation evaluation = {.inputs = inputs};
  wgops_status status = begin_graph(graph, &evaluation, &exprs);
  if (status == WGOPS_OK) status = make_outputs(&evaluation, &exprs, out_outputs);
  status = evaluation_end(&evaluation, status);
  arena_free(&exprs.arena);
  return status;
}

// ---- Checking ---------------------------------------------------------------------------------

bool wgops_tolerance_allows(const wgops_tolerance *tolerance, wgops_dtype dtype,
                            uint64_t expected_bits, uint64_t actual_bits) {
  if (actual_bits == expected_bits) return true;
  double expected = wgops_element_to_double(dtype, expected_bits);
  double actual = wgops_element_to_double(dtype, actual_bits);
  if (!isfinite(expected)) return actual == expected || (isnan(actual) && isnan(expected));
  // Unequal integers can be the same double.
  double error = fabs(actual - expected), least_error = dtype_is_float(dtype) ? 0 : 1;
  double allowed = tolerance->absolute + tolerance->relative * fabs(expected);
  return error <= allowed && least_error <= allowed;
}

static bool is_right(const step *step, int64_t index, uint64_t actual,
                     const wgops_tolerance *tolerance) {
  wgops_dtype dtype = step->expr->op.dtype;
  uint64_t expected = step_bits(step, index);
  if (actual == expected) return true;
  if (tolerance) return wgops_tolerance_allows(tolerance, dtype, expected, actual);
  value range;
  step_element(step, index, true, &range);
  return range_allows(dtype, &range, actual);
}

// Of a large product, only the edges of each matrix and a fixed scattering of the rest are checked.
static bool is_in_sample(const step *step, int64_t index) {
  const wgops_shape *shape = &step->expr->shape;
  if (!step->terms || !shape->rank) return true;
  int64_t columns = shape->dims[shape->rank - 1];
  int64_t rows = shape->rank > 1 ? shape->dims[shape->rank - 2] : 1;
  if ((index + 1) % columns < 2 || (index / columns + 1) % rows < 2) return true;
  int64_t one_in = ceil_div(step->expr->count, max64(MOST_CHECKED_TERMS / step->terms, 1));
  return ((uint64_t)index * 0x9E3779B97F4A7C15U >> 32) % (uint64_t)one_in == 0;
}

static wgops_status check_output(const step *step, int number, const wgops_tensor *output,
                                 const wgops_tolerance *tolerance, wgops_verdict *verdict) {
  const expr *root = step->expr;
  const void *data = wgops_tensor_data(output);
  if (!output || output->dtype != root->op.dtype || !shape_equal(&output->shape, &root->shape) ||
      (root->count && !data)) {
    return fail(WGOPS_INVALID, "output %d should be a host tensor of %s with shape %s", number,
                wgops_dtype_name(root->op.dtype), wgops_shape_format(&root->shape).text);
  }
  int64_t checked = 0, wrong = 0, first = INT64_MAX;
#pragma omp parallel for num_threads(threads_for(root->count)) schedule(dynamic, BLOCK) \
    reduction(+ : checked, wrong) reduction(min : first)
  for (int64_t i = 0; i < root->count; i++) {
    if (!is_in_sample(step, i)) continue;
    checked++;
    if (is_right(step, i, wgops_element_load(output->dtype, data, i), tolerance)) continue;
    wrong++;
    first = min64(first, i);
  }
  if (wrong && !verdict->wrong) {
    verdict->output = number;
    verdict->index = first;
    verdict->expected_bits = step_bits(step, first);
    verdict->actual_bits = wgops_element_load(output->dtype, data, first);
  }
  verdict->checked += checked;
  verdict->wrong += wrong;
  verdict->bytes_written += tensor_bytes(output);
  return WGOPS_OK;
}

wgops_status wgops_reference_check(wgops_graph *graph, wgops_tensor *const *inputs,
                                   wgops_tensor *const *outputs,
                                   const wgops_tolerance *const *tolerances,
                                   wgops_verdict *out_verdict) {
  REQUIRE(outputs);
  REQUIRE(out_verdict);
  *out_verdict = (wgops_verdict){0};
  expr_graph exprs = {0};
  evaluation evaluation = {.inputs = inputs, .is_checking = true};
  for (int i = 0; i < wgops_graph_output_count(graph); i++) {
    evaluation.keeps_ranges |= !tolerances || !tolerances[i];
  }
  wgops_status status = begin_graph(graph, &evaluation, &exprs);
  for (int i = 0; status == WGOPS_OK && i < exprs.output_count; i++) {
    status = check_output(&evaluation.steps[exprs.outputs[i]->id], i, outputs[i],
                          tolerances ? tolerances[i] : NULL, out_verdict);
  }
  out_verdict->bytes_read = evaluation_bytes_read(&evaluation);
  out_verdict->product_operations = evaluation_product_operations(&evaluation);
  status = evaluation_end(&evaluation, status);
  arena_free(&exprs.arena);
  return status;
}
