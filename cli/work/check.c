#include "work/check.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

wgops_status check_declarations(const workload *work, wgops_tensor *const *outputs) {
  for (int i = 0; i < work->output_count; i++) {
    const output *declared = &work->outputs[i];
    wgops_dtype dtype = wgops_tensor_dtype(outputs[i]);
    if (declared->dtype && declared->dtype != dtype) {
      return invalid("outputs.%s: dtype: it says %s, but the result is %s", declared->name,
                     wgops_dtype_name(declared->dtype), wgops_dtype_name(dtype));
    }
    if (!declared->shape) continue;
    wgops_shape_text said = wgops_shape_format(declared->shape);
    wgops_shape_text found = wgops_shape_format(wgops_tensor_shape(outputs[i]));
    if (strcmp(said.text, found.text) != 0) {
      return invalid("outputs.%s: shape: it says %s, but the result is %s", declared->name,
                     said.text, found.text);
    }
  }
  return WGOPS_OK;
}

bool same_bits(const wgops_tensor *a, const wgops_tensor *b) {
  size_t bytes = wgops_tensor_bytes(a);
  return !bytes || memcmp(wgops_tensor_data(a), wgops_tensor_data(b), bytes) == 0;
}

static const char *element_text(owner *owner, wgops_dtype dtype, uint64_t bits) {
  switch (wgops_dtype_classify(dtype)) {
    case WGOPS_CLASS_FLOAT:
      return own_text(owner, "%.*g", dtype == WGOPS_F64 ? 17 : 9,
                      wgops_element_to_double(dtype, bits));
    case WGOPS_CLASS_SIGNED:
      return own_text(owner, "%" PRId64, (int64_t)wgops_element_cast(dtype, WGOPS_I64, bits));
    default: return own_text(owner, "%" PRIu64, bits);
  }
}

static wgops_status fail_wrong(const workload *work, wgops_tensor *const *actual,
                               const wgops_verdict *verdict) {
  wgops_dtype dtype = wgops_tensor_dtype(actual[verdict->output]);
  wgops_shape place = *wgops_tensor_shape(actual[verdict->output]);
  int64_t rest = verdict->index;
  for (int axis = place.rank - 1; axis >= 0; axis--) {
    int64_t size = place.dims[axis];
    place.dims[axis] = rest % size;
    rest /= size;
  }
  return fail(WRONG_RESULT, "%s%s is %s, expected %s (%" PRId64 " of %" PRId64 " elements wrong)",
              work->outputs[verdict->output].name, wgops_shape_format(&place).text,
              element_text(work->owner, dtype, verdict->actual_bits),
              element_text(work->owner, dtype, verdict->expected_bits), verdict->wrong,
              verdict->checked);
}

static wgops_verdict compare_with_data(const output *output, int number,
                                       const wgops_tensor *actual) {
  wgops_dtype dtype = wgops_tensor_dtype(actual);
  wgops_tolerance tolerance = output->tolerance ? *output->tolerance : (wgops_tolerance){0};
  wgops_verdict verdict = {.checked = wgops_tensor_count(actual), .output = number};
  for (int64_t i = 0; i < verdict.checked; i++) {
    uint64_t actual_bits = wgops_element_load(dtype, wgops_tensor_data(actual), i);
    uint64_t expected_bits = wgops_element_load(dtype, wgops_tensor_data(output->expected), i);
    if (wgops_tolerance_allows(&tolerance, dtype, expected_bits, actual_bits)) continue;
    if (verdict.wrong++) continue;
    verdict.index = i;
    verdict.actual_bits = actual_bits;
    verdict.expected_bits = expected_bits;
  }
  return verdict;
}

// Given data with no tolerance, a result may differ from it if both are within the documented
// accuracy of the reference.
wgops_status check_outputs(const workload *work, wgops_tensor *const *actual,
                           wgops_verdict *out_verdict) {
  const wgops_tolerance **tolerances =
      OWN(work->owner, const wgops_tolerance *, work->output_count);
  wgops_tensor **stated = OWN(work->owner, wgops_tensor *, work->output_count);
  wgops_verdict difference = {0};
  bool needs_reference = false;
  for (int i = 0; i < work->output_count; i++) {
    const output *output = &work->outputs[i];
    static const wgops_tolerance settled = {INFINITY, 0};
    stated[i] = actual[i];
    tolerances[i] = output->expected ? &settled : output->tolerance;
    needs_reference |= !output->expected;
    if (!output->expected) continue;
    wgops_verdict verdict = compare_with_data(output, i, actual[i]);
    if (!verdict.wrong) continue;
    if (output->tolerance) return fail_wrong(work, actual, &verdict);
    if (!difference.wrong) difference = verdict;
    stated[i] = output->expected;
    tolerances[i] = NULL;
  }
  if (difference.wrong) {
    TRY(wgops_reference_check(work->graph, work->inputs, stated, tolerances, out_verdict));
    if (out_verdict->wrong) return fail_wrong(work, actual, &difference);
  }
  // Even where data has settled it, this counts the bytes for the ceiling.
  TRY(wgops_reference_check(work->graph, work->inputs, actual, tolerances, out_verdict));
  bool counts = needs_reference || difference.wrong;
  return counts && out_verdict->wrong ? fail_wrong(work, actual, out_verdict) : WGOPS_OK;
}

void set_model_tolerances(const workload *work, wgops_tensor *const *actual) {
  const double share = 0.01;
  wgops_tolerance *tolerances = OWN(work->owner, wgops_tolerance, work->output_count);
  for (int i = 0; i < work->output_count; i++) {
    work->outputs[i].tolerance = &tolerances[i];
    wgops_dtype dtype = wgops_tensor_dtype(actual[i]);
    if (wgops_dtype_classify(dtype) != WGOPS_CLASS_FLOAT) continue;
    for (int64_t j = 0; j < wgops_tensor_count(actual[i]); j++) {
      uint64_t bits = wgops_element_load(dtype, wgops_tensor_data(actual[i]), j);
      double allowed = share * fabs(wgops_element_to_double(dtype, bits));
      if (isfinite(allowed)) tolerances[i].absolute = fmax(tolerances[i].absolute, allowed);
    }
  }
}

wgops_status check_alike(const workload *work, wgops_tensor *const *actual,
                         wgops_tensor *const *earlier) {
  for (int i = 0; i < work->output_count; i++) {
    output output = {.expected = earlier[i], .tolerance = work->outputs[i].tolerance};
    wgops_verdict verdict = compare_with_data(&output, i, actual[i]);
    if (verdict.wrong) return fail_wrong(work, actual, &verdict);
  }
  return WGOPS_OK;
}
