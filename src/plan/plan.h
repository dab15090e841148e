// A plan is a graph on a device, with its weights and its most recently used schedules.
#pragma once

#include "core/table.h"
#include "plan/schedule.h"
#include "plan/tuning.h"

enum { MOST_SCHEDULES = 128 };

struct wgops_plan {
  wgops_device *device;
  wgops_graph *graph;
  bool node_by_node;
  table weights;  // From a constant tensor to the `buffer` of its copy on the device.
  arena arena;
  LIST(buffer *) uploads;
  schedule *schedules[MOST_SCHEDULES];  // Most recent first.
  int schedule_count;
  int isolated_step;  // Or -1.
  tuning_key shown_key;
};

// These want the device locked, and take no reference to it.
wgops_status plan_create(wgops_device *device, wgops_graph *graph, wgops_plan **out_plan);
void plan_destroy(wgops_plan *plan);
// Finds or makes the schedule for these inputs, and moves it to the front.
wgops_status plan_schedule_for(wgops_plan *plan, wgops_tensor *const *inputs,
                               schedule **out_schedule);
// From the pool, and back to it. Give them back also if taking them fails.
wgops_status take_temporaries(wgops_device *device, schedule *schedule);
void give_temporaries(wgops_device *device, schedule *schedule);

// Checks what can be checked of a run's arguments without a schedule.
wgops_status plan_check_arguments(const wgops_plan *plan, wgops_tensor *const *inputs,
                                  int input_count, wgops_tensor *const *outputs, int output_count);

// Frees the plans and tunings that a device has cached.
void plan_free_caches(wgops_device *device);
