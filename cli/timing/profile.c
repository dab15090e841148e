#include "timing/profile.h"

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

wgops_status profile_model(trial *trial, const stopwatch *watch, json_t *result) {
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
