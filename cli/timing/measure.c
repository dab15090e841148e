#include "timing/measure.h"

#include <math.h>
#include <string.h>

#include "report/result.h"
#include "spec/fields.h"
#include "spec/formula.h"
#include "spec/kernel.h"
#include "timing/search.h"
#include "work/kernels.h"

static wgops_status add_metric(const measurement *measurement, const json_t *metric,
                               const json_t *tunables, json_t *list) {
  const char *type = NULL;
  TRY(field_require(metric, "type"));
  TRY(field_require(metric, "value"));
  TRY(field_text(metric, "type", &type));
  double amount = 0;
  TRY_AT(formula_evaluate(field(metric, "value"), measurement->entry, tunables, &amount), "value");
  const char *unit = strcmp(type, "bandwidth") == 0 ? "GB/s"
                     : strcmp(type, "gflops") == 0  ? "GFLOP/s"
                                                    : "G/s";
  json_array_append_new(list,
                        json_pack("{ss sf ss}", "type", type, "amount", amount, "unit", unit));
  return WGOPS_OK;
}

static wgops_status add_metrics(const measurement *measurement) {
  json_t *bench = NULL;
  json_t *metrics = NULL;
  TRY(field_typed(measurement->entry->fields, "bench", JSON_OBJECT, &bench));
  TRY_AT(field_typed(bench, "metrics", JSON_ARRAY, &metrics), "bench");
  // A formula may name a tunable that this device's kernel does not have.
  json_t *tunables = NULL;
  TRY(case_first_tunables(measurement->trial->work->owner, measurement->entry, &tunables));
  json_object_update(tunables, field(measurement->result, "tunables"));
  json_t *list = json_array();
  json_object_set_new(measurement->result, "metrics", list);
  FOR_EACH_ITEM(metric, metrics) {
    TRY_AT(add_metric(measurement, metric, tunables, list), "bench.metrics[%zu]", metric_at);
  }
  return WGOPS_OK;
}

// Adds what depends on the plan's tuning. The case's tunables are those of its first kernel.
static wgops_status describe(const measurement *measurement) {
  const trial *trial = measurement->trial;
  json_t *kernels = NULL;
  TRY(kernels_describe(trial->work->owner, trial->plan, false, &kernels));
  json_t *tunables = field(json_array_get(kernels, 0), "tunables");
  json_object_set_new(measurement->result, "tunables",
                      tunables ? json_incref(tunables) : json_object());
  json_object_set(measurement->result, "kernels", kernels);
  return add_metrics(measurement);
}

void measurement_enter(measurement *measurement, runner runner, json_t *settings, json_t *record) {
  measurement->records[measurement->count] = record;
  measurement->contenders[measurement->count++] =
      (contender){.runner = runner, .settings = settings};
}

wgops_status measurement_begin(const spec_case *entry, trial *trial, json_t *result,
                               measurement *out_measurement) {
  const invocation *call = entry->call;
  *out_measurement = (measurement){.entry = entry, .trial = trial, .result = result};
  TRY(describe(out_measurement));
  bool on_host = option(call, OPTION_WALL) || option(call, OPTION_CALLS);
  TRY(stopwatch_create(trial, on_host, option(call, OPTION_COLD) != NULL, &out_measurement->watch));
  runner built_in = plan_runner(trial);
  if (option(call, OPTION_CALLS) && !trial->work->nodes)
    return invalid("--calls is not for models");
  if (option(call, OPTION_CALLS)) TRY(calls_runner(trial, &built_in));
  measurement_enter(out_measurement, built_in, NULL, result);
  return WGOPS_OK;
}

static wgops_status try_kernel(measurement *measurement, bool searches, json_t *record) {
  trial *trial = measurement->trial;
  runner kernel;
  json_t *settings = NULL;
  TRY(kernel_runner(measurement->entry, trial, &kernel));
  TRY(case_first_tunables(trial->work->owner, measurement->entry, &settings));
  if (searches) {
    search search = {trial, &measurement->watch, kernel, kernel, .sweep = json_array()};
    json_object_set_new(record, "sweep", search.sweep);
    TRY(case_tunable_space(measurement->entry, &search.space));
    TRY(search_run(&search, settings, &settings));
  } else {
    TRY(kernel.configure(kernel.self, settings));
    TRY(trial_check(trial, kernel));
  }
  json_object_set(record, "tunables", settings);
  measurement_enter(measurement, kernel, settings, record);
  return searches ? sweep_check(trial->work->owner, field(record, "sweep")) : WGOPS_OK;
}

wgops_status measurement_enter_kernel(measurement *measurement, bool searches) {
  if (!case_has_kernel(measurement->entry)) return WGOPS_OK;
  json_t *record = json_object();
  json_object_set_new(measurement->result, "kernel", record);
  wgops_status status = try_kernel(measurement, searches, record);
  result_set_status(record, status);
  return status == WGOPS_DEVICE_FAILED ? status : WGOPS_OK;
}

static void add_rates(json_t *result, double seconds) {
  json_t *metrics = field(result, "metrics");
  FOR_EACH_ITEM(metric, metrics) {
    json_object_set_new(metric, "rate", json_real(number_at(metric, "amount") / seconds / 1e9));
  }
}

// One run as a program on the host sees it: from inputs in its memory to outputs there.
static wgops_status run_from_host(void *self, int copy) {
  (void)copy;
  const trial *trial = self;
  const workload *work = trial->work;
  TRY(wgops_plan_run(trial->plan, work->inputs, work->input_count, trial->outputs,
                     work->output_count));
  for (int i = 0; i < work->output_count; i++) {
    wgops_tensor *to = trial->verified[i];
    TRY(wgops_tensor_read(trial->outputs[i], wgops_tensor_data(to), wgops_tensor_bytes(to)));
  }
  return WGOPS_OK;
}

// Gives each of the result's "kernels" its own time, and adds "host_to_host_us".
static wgops_status profile_model(trial *trial, const stopwatch *watch, json_t *result) {
  json_t *kernels = json_object_get(result, "kernels");
  FOR_EACH_ITEM(kernel, kernels) {
    contender alone = {.runner = part_runner(trial, (int)kernel_at)};
    TRY(race(watch, EFFORT_SCREEN, &alone, 1));
    result_set_time(kernel, &alone);
  }
  contender round_trip = {.runner = {.self = trial, .run = run_from_host}};
  stopwatch on_host = {.device = trial->device, .on_host = true, .copy_count = 1};
  TRY(race(&on_host, EFFORT_FULL, &round_trip, 1));
  json_object_set_new(result, "host_to_host_us", json_real(round_trip.seconds * 1e6));
  return WGOPS_OK;
}

wgops_status measurement_finish(measurement *measurement) {
  const wgops_verdict *verdict = &measurement->trial->verdict;
  json_t *result = measurement->result;
  TRY(describe(measurement));
  ceiling ceiling;
  TRY(ceiling_screen(measurement->trial, &measurement->watch, &ceiling));
  contender *copies = measurement->contenders + measurement->count;
  memcpy(copies, ceiling.finalists, sizeof ceiling.finalists);
  contender *arithmetic = copies + ceiling.finalist_count;
  bool has_products = verdict->product_operations > 0;
  if (has_products) TRY(arithmetic_runner(measurement->trial, &arithmetic->runner));
  TRY(race(&measurement->watch, EFFORT_FULL, measurement->contenders,
           measurement->count + ceiling.finalist_count + has_products));
  for (int i = 0; i < measurement->count; i++) {
    result_set_time(measurement->records[i], &measurement->contenders[i]);
  }
  add_rates(result, measurement->contenders[0].seconds);
  json_object_set_new(result, "bytes_read", json_integer(verdict->bytes_read));
  json_object_set_new(result, "bytes_written", json_integer(verdict->bytes_written));
  json_object_set_new(result, "product_operations", json_real(verdict->product_operations));
  if (measurement->trial->work->is_whole_model) {
    TRY(profile_model(measurement->trial, &measurement->watch, result));
  }
  if (!ceiling.finalist_count) return WGOPS_OK;
  rank_contenders(copies, ceiling.finalist_count);
  double seconds = fmax(copies->seconds * ceiling.pieces, has_products ? arithmetic->seconds : 0);
  json_object_set_new(result, "ceiling_us", json_real(seconds * 1e6));
  return WGOPS_OK;
}
