// Looking at and retuning the kernels of a plan's latest run.
#include <stdlib.h>
#include <string.h>

#include "plan/plan.h"

int wgops_plan_kernel_count(wgops_plan *plan) {
  device_lock(plan->device);
  int count = plan->schedule_count ? plan->schedules[0]->steps.count : 0;
  device_unlock(plan->device, WGOPS_OK);
  return count;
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
  memcpy(out_info->choices, step->executable->choices, sizeof out_info->choices);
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

wgops_status wgops_plan_forget(wgops_plan *plan, int index) {
  step *step = NULL;
  TRY(find_step(plan, index, &step));
  return tuning_cache_remove(plan->device, kernel_key(&step->kernel).text);
}

static wgops_status fill(wgops_device *device, const buffer *buffer, int64_t bytes, uint8_t byte) {
  void *filler = malloc((size_t)bytes);
  if (!filler) return fail_no_memory();
  wgops_status status =
      device->executor->write(device, buffer, memset(filler, byte, (size_t)bytes), bytes);
  free(filler);
  return status;
}

wgops_status wgops_plan_poison(wgops_plan *plan, uint8_t byte) {
  REQUIRE(plan);
  if (!plan->schedule_count) return WGOPS_OK;
  schedule *schedule = plan->schedules[0];
  device_lock(plan->device);
  wgops_status status = take_temporaries(plan->device, schedule);
  for (int i = 0; i < schedule->temporaries.count && status == WGOPS_OK; i++) {
    status = fill(plan->device, &schedule->buffers[first_temporary(schedule) + i],
                  schedule->temporaries.items[i], byte);
  }
  give_temporaries(plan->device, schedule);
  return device_unlock(plan->device, status);
}

void wgops_plan_isolate(wgops_plan *plan, int index) { plan->isolated_step = index; }
