#include "commands/commands.h"
#include "spec/fields.h"
#include "suite.h"
#include "timing/measure.h"
#include "timing/search.h"
#include "work/kernels.h"

// One kernel of a trial's plan.
typedef struct part {
  trial *trial;
  int index;
} part;

static wgops_status run_part(void *self, int copy) {
  const part *part = self;
  runner whole = plan_runner(part->trial);
  wgops_plan_isolate(part->trial->plan, part->index);
  wgops_status status = whole.run(whole.self, copy);
  wgops_plan_isolate(part->trial->plan, -1);
  return status;
}

static wgops_status tune_part(void *self, const json_t *tunables) {
  const part *part = self;
  return kernel_tune(part->trial->plan, part->index, tunables);
}

// Remembers a winner at once, so that an interruption cannot lose it.
static wgops_status tune_kernel(measurement *measurement, int index, json_t *start, json_t *sweep,
                                json_t **out_best) {
  trial *trial = measurement->trial;
  part part = {trial, index};
  search search = {
      trial, &measurement->watch, plan_runner(trial), {&part, run_part, tune_part}, .sweep = sweep};
  json_t *wanted = NULL;
  TRY(case_tunable_space(measurement->entry, &wanted));
  TRY(kernel_space(trial->work->owner, trial->plan, index, wanted, &search.space));
  TRY(search_run(&search, start, out_best));
  return *out_best == start ? WGOPS_OK : wgops_plan_remember(trial->plan, index);
}

// If any kernel gains, enters the defaults to be timed beside the winners.
static wgops_status tune_plan(measurement *measurement, json_t *sweeps) {
  owner *owner = measurement->trial->work->owner;
  const json_t *kernels = field(measurement->result, "kernels");
  json_t *defaults = own_json(owner, json_array());
  json_t *winners = own_json(owner, json_array());
  for (size_t i = 0; i < json_array_size(kernels) && !interrupted; i++) {
    json_t *start = field(json_array_get(kernels, i), "tunables");
    json_t *best = NULL;
    json_array_append(defaults, start);
    json_array_append_new(sweeps, json_array());
    TRY(tune_kernel(measurement, (int)i, start, json_array_get(sweeps, i), &best));
    json_array_append(winners, best);
  }
  if (json_equal(defaults, winners)) return WGOPS_OK;
  json_t *before = json_pack("{ss sO}", "status", "ok", "tunables", json_array_get(defaults, 0));
  json_object_set_new(measurement->result, "default", before);
  measurement->contenders[0].settings = winners;
  measurement_enter(measurement, plan_runner(measurement->trial), defaults, before);
  return WGOPS_OK;
}

static wgops_status tune_case(const invocation *call, const spec_case *entry, trial *trial,
                              json_t *result) {
  json_t *sweeps = own_json(trial->work->owner, json_array());
  measurement measurement;
  TRY(measurement_begin(call, entry, trial, result, &measurement));
  TRY(tune_plan(&measurement, sweeps));
  TRY(measurement_enter_kernel(&measurement, true));
  TRY(measurement_finish(&measurement));
  for (size_t i = 0; i < json_array_size(sweeps); i++) {
    json_object_set(json_array_get(field(result, "kernels"), i), "sweep",
                    json_array_get(sweeps, i));
    TRY(sweep_check(trial->work->owner, json_array_get(sweeps, i)));
  }
  return WGOPS_OK;
}

static void interrupt(int number) { interrupted = number; }

static wgops_status tune(invocation *call) {
  // A second Ctrl-C ends the program at once.
  struct sigaction action = {.sa_handler = interrupt, .sa_flags = (int)SA_RESETHAND | SA_RESTART};
  sigaction(SIGINT, &action, NULL);
  return suite_run(call, true, tune_case);
}

const command tune_command = {
    .name = "tune",
    .operands = "SPEC...",
    .summary = "Find each case's fastest kernel settings, and remember them for this device",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = TAKES_DEVICE_OPTIONS | TAKES_SPEC_FILTERS | TAKES(COLD) | TAKES(JSON) | TAKES(HTML),
    .run = tune,
};
