#include "commands/commands.h"
#include "commands/suite.h"
#include "interrupt.h"
#include "spec/fields.h"
#include "timing/measure.h"
#include "timing/search.h"
#include "work/kernels.h"

// Remembers a winner at once, so that an interruption cannot lose it.
static wgops_status tune_kernel(measurement *measurement, int index, json_t *start, json_t *sweep,
                                json_t **out_best) {
  trial *trial = measurement->trial;
  search search = {trial, &measurement->watch, plan_runner(trial), part_runner(trial, index),
                   .sweep = sweep};
  json_t *wanted = NULL;
  TRY(case_tunable_space(measurement->entry, &wanted));
  TRY(kernel_space(trial->work->owner, trial->plan, index, wanted, &search.space));
  TRY(search_run(&search, start, out_best));
  if (*out_best != start) return wgops_plan_remember(trial->plan, index);
  // The default has beaten any earlier winner, unless the search was cut short.
  return interrupted ? WGOPS_OK : wgops_plan_forget(trial->plan, index);
}

// Kernels with one key share an entry in the cache, so only the first of them is searched.
static wgops_status tune_key(measurement *measurement, int index, json_t *start, json_t *sweep,
                             json_t *winners_by_key, json_t **out_best) {
  trial *trial = measurement->trial;
  wgops_kernel_info info;
  TRY(wgops_plan_kernel(trial->plan, index, &info));
  const char *key = own_text(trial->work->owner, "%s", info.key);
  json_t *known = json_object_get(winners_by_key, key);
  if (known) {
    *out_best =
        !json_is_null(known) && kernel_tune(trial->plan, index, known) == WGOPS_OK ? known : start;
    return WGOPS_OK;
  }
  TRY(tune_kernel(measurement, index, start, sweep, out_best));
  json_object_set(winners_by_key, key, *out_best == start ? json_null() : *out_best);
  return WGOPS_OK;
}

// If any kernel gains, enters the defaults to be timed beside the winners.
static wgops_status tune_plan(measurement *measurement, json_t *sweeps) {
  owner *owner = measurement->trial->work->owner;
  const json_t *kernels = field(measurement->result, "kernels");
  json_t *defaults = own_json(owner, json_array());
  json_t *winners = own_json(owner, json_array());
  json_t *winners_by_key = own_json(owner, json_object());
  for (size_t i = 0; i < json_array_size(kernels) && !interrupted; i++) {
    json_t *start = field(json_array_get(kernels, i), "tunables");
    json_t *best = NULL;
    json_array_append(defaults, start);
    json_array_append_new(sweeps, json_array());
    TRY(tune_key(measurement, (int)i, start, json_array_get(sweeps, i), winners_by_key, &best));
    json_array_append(winners, best);
  }
  if (json_equal(defaults, winners)) return WGOPS_OK;
  json_t *before = json_pack("{ss sO}", "status", "ok", "tunables", json_array_get(defaults, 0));
  json_object_set_new(measurement->result, "default", before);
  measurement->contenders[0].settings = winners;
  measurement_enter(measurement, plan_runner(measurement->trial), defaults, before);
  return WGOPS_OK;
}

static wgops_status tune_case(const spec_case *entry, trial *trial, json_t *result) {
  json_t *sweeps = own_json(trial->work->owner, json_array());
  measurement measurement;
  TRY(measurement_begin(entry, trial, result, &measurement));
  TRY(tune_plan(&measurement, sweeps));
  TRY(measurement_enter_kernel(&measurement, true));
  TRY(measurement_finish(&measurement));
  FOR_EACH_ITEM(sweep, sweeps) {
    json_object_set(json_array_get(field(result, "kernels"), sweep_at), "sweep", sweep);
    TRY(sweep_check(trial->work->owner, sweep));
  }
  return WGOPS_OK;
}

static wgops_status tune(invocation *call) { return suite_run(call, true, tune_case); }

const command tune_command = {
    .name = "tune",
    .operands = "SPEC|MODEL.onnx...",
    .summary = "Find each case's fastest kernel settings, and remember them for this device",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = TAKES_DEVICE_OPTIONS | TAKES_CASE_OPTIONS | TAKES(COLD) | TAKES(JSON) | TAKES(HTML),
    .run = tune,
};
