// Looking at and retuning the kernels of a plan's latest run.
#include "plan/plan.h"
#include "plan/tuning.h"

int wgops_plan_kernel_count(wgops_plan *plan) {
  return plan->schedule_count ? plan->schedules[0]->steps.count : 0;
}

static wgops_status find_step(wgops_plan *plan, int index, step **out_step) {
  REQUIRE(plan);
  if (index < 0 || index >= wgops_plan_kernel_count(plan)) {
    return fail(WGOPS_INVALID, "the plan has no kernel number %d", index);
  }
  *out_step = &plan->schedules[0]->steps.items[index];
  return WGOPS_OK;
}

wgops_status wgops_plan_kernel(wgops_plan *plan, int index, wgops_kernel_info *out_info) {
  step *step = NULL;
  TRY(find_step(plan, index, &step));
  plan->shown_key = kernel_key(&step->kernel);
  *out_info = (wgops_kernel_info){.name = step->executable->name,
                                  .operators = step->operators,
                                  .source = step->executable->source,
                                  .key = plan->shown_key.text,
                                  .tuning = step->executable->tuning};
  // Axes past a shape's rank fold into the last one shown.
  for (int axis = 0; axis < step->kernel.rank; axis++) {
    wgops_shape *shown = &out_info->extents;
    if (axis < WGOPS_MAX_RANK) shown->dims[shown->rank++] = 1;
    shown->dims[shown->rank - 1] *= step->kernel.extents[axis];
  }
  for (int knob = 0; knob < WGOPS_KNOB_COUNT; knob++) {
    out_info->choices[knob] = step->executable->choices[knob];
  }
  return WGOPS_OK;
}

wgops_status wgops_plan_tune(wgops_plan *plan, int index, const wgops_tuning *tuning) {
  step *step = NULL;
  TRY(find_step(plan, index, &step));
  wgops_device *device = plan->device;
  executable *retuned = NULL;
  device_lock(device);
  wgops_status status = device->executor->prepare(device, &step->kernel, tuning, &retuned);
  status = device_finish_preparing(device, status);
  executable *unused = status == WGOPS_OK ? step->executable : retuned;
  if (status == WGOPS_OK) step->executable = retuned;
  if (unused) device->executor->discard(device, unused);
  return device_unlock(device, status);
}

wgops_status wgops_plan_remember(wgops_plan *plan, int index) {
  step *step = NULL;
  TRY(find_step(plan, index, &step));
  return tuning_cache_store(plan->device, kernel_key(&step->kernel).text,
                            &step->executable->tuning);
}

void wgops_plan_isolate(wgops_plan *plan, int index) { plan->isolated_step = index; }
