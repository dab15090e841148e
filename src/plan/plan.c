#include "plan/plan.h"

#include <stdlib.h>
#include <string.h>

#include "core/pool.h"
#include "core/shape.h"
#include "core/tensor.h"
#include "ops/lower.h"
#include "plan/overlap.h"

// Bounds the memory of a plan whose schedules are large.
enum { MOST_CACHED_STEPS = 4096 };

static wgops_status upload(wgops_device *device, const void *data, int64_t bytes,
                           buffer *out_buffer) {
  TRY(pool_take(device, bytes, out_buffer));
  return device->executor->write(device, out_buffer, data, bytes);
}

// A graph's constant is copied to the device at most once, whatever the schedule.
static wgops_status bind_weight(wgops_plan *plan, const wgops_tensor *tensor, buffer *out_buffer) {
  bool on_host = device_shares_host_memory(tensor->device);
  if (tensor->device == plan->device || (on_host && device_shares_host_memory(plan->device))) {
    *out_buffer = tensor->buffer;
    return WGOPS_OK;
  }
  if (!on_host) return fail(WGOPS_INVALID, "a constant of the graph is on another device");
  buffer *copy = table_get(&plan->weights, &tensor, sizeof(void *));
  if (!copy) {
    copy = ARENA_NEW(&plan->arena, buffer, 1);
    if (!copy) return WGOPS_OUT_OF_MEMORY;
    TRY(LIST_PUSH(&plan->arena, &plan->uploads, copy));
    TRY(upload(plan->device, tensor->buffer.memory, tensor_bytes(tensor), copy));
    TRY(table_put(&plan->weights, &tensor, sizeof(void *), copy));
  }
  *out_buffer = *copy;
  return WGOPS_OK;
}

static wgops_status prepare(wgops_plan *plan, schedule *schedule, bool has_fixed_shape) {
  wgops_device *device = plan->device;
  schedule->buffers = ARENA_NEW(&schedule->arena, buffer, buffer_count(schedule));
  schedule->scalars = ARENA_NEW(&schedule->arena, uint64_t, schedule->input_count);
  schedule->made = ARENA_NEW(&schedule->arena, wgops_tensor *, schedule->output_count);
  schedule->spans = ARENA_NEW(&schedule->arena, span, schedule->output_count);
  if (!schedule->buffers || !schedule->scalars || !schedule->made || !schedule->spans) {
    return WGOPS_OUT_OF_MEMORY;
  }
  for (int i = 0; i < schedule->steps.count; i++) {
    step *step = &schedule->steps.items[i];
    step->kernel.has_fixed_shape = has_fixed_shape;
    TRY(wgops_blame(prepare_tuned(device, &step->kernel, &step->executable), "%s",
                    step->operators));
  }
  for (int i = 0; i < schedule->constants.count; i++) {
    const schedule_constant *constant = &schedule->constants.items[i];
    buffer *bound = &schedule->buffers[first_constant(schedule) + i];
    TRY(constant->tensor ? bind_weight(plan, constant->tensor, bound)
                         : upload(device, constant->data, constant->bytes, bound));
  }
  return WGOPS_OK;
}

static void destroy_schedule(wgops_device *device, schedule *schedule) {
  for (int i = 0; i < schedule->steps.count; i++) {
    executable *executable = schedule->steps.items[i].executable;
    if (executable) device->executor->discard(device, executable);
  }
  for (int i = 0; schedule->buffers && i < schedule->constants.count; i++) {
    if (schedule->constants.items[i].tensor) continue;
    pool_give(device, schedule->buffers[first_constant(schedule) + i]);
  }
  arena_free(&schedule->arena);
  free(schedule);
}

static void move_to_front(wgops_plan *plan, int index) {
  schedule *moved = plan->schedules[index];
  memmove(plan->schedules + 1, plan->schedules, (size_t)index * sizeof(schedule *));
  plan->schedules[0] = moved;
}

static void cache_schedule(wgops_plan *plan, schedule *schedule) {
  while (plan->schedule_count == MOST_SCHEDULES ||
         (plan->schedule_count > 1 &&
          (int64_t)plan->schedule_count * schedule->steps.count > MOST_CACHED_STEPS)) {
    destroy_schedule(plan->device, plan->schedules[--plan->schedule_count]);
  }
  plan->schedules[plan->schedule_count] = schedule;
  move_to_front(plan, plan->schedule_count++);
  plan->device->counters.schedules++;
}

// Without `inputs` it goes by the graph's ports, and adds nothing if they leave something open.
static wgops_status add_schedule(wgops_plan *plan, wgops_tensor *const *inputs) {
  schedule *schedule = calloc(1, sizeof *schedule);
  if (!schedule) return fail_no_memory();
  schedule_options options = {
      .profile = &plan->device->profile, .takes_scalars = true, .node_by_node = plan->node_by_node};
  wgops_status status = schedule_build(plan->graph, inputs, &options, schedule);
  if (status == WGOPS_OK && schedule->outputs) {
    status = device_finish_preparing(plan->device, prepare(plan, schedule, !inputs));
  }
  if (status == WGOPS_OK && schedule->outputs) {
    cache_schedule(plan, schedule);
  } else {
    destroy_schedule(plan->device, schedule);
  }
  return status;
}

static wgops_status has_elements(wgops_tensor *tensor, const void *elements, bool *out_has) {
  const void *actual = tensor->mirrored ? tensor->mirror : wgops_tensor_data(tensor);
  wgops_tensor *copy = NULL;
  if (!actual && tensor->count) TRY(wgops_tensor_copy(tensor, NULL, &copy));
  if (copy) actual = copy->buffer.memory;
  *out_has = !actual || memcmp(actual, elements, wgops_tensor_bytes(tensor)) == 0;
  wgops_tensor_release(copy);
  return WGOPS_OK;
}

static wgops_status serves(const schedule *schedule, wgops_tensor *const *inputs,
                           bool *out_serves) {
  *out_serves = true;
  for (int n = 0; n < schedule->input_count && *out_serves; n++) {
    const schedule_input *input = &schedule->inputs[n];
    *out_serves = input->type.dtype == inputs[n]->dtype &&
                  shape_equal(&input->type.shape, &inputs[n]->shape) &&
                  input->is_scalar == tensor_is_scalar(inputs[n]);
  }
  for (int n = 0; n < schedule->input_count && *out_serves; n++) {
    const void *elements = schedule->inputs[n].elements;
    if (elements) TRY(has_elements(inputs[n], elements, out_serves));
  }
  return WGOPS_OK;
}

wgops_status plan_schedule_for(wgops_plan *plan, wgops_tensor *const *inputs,
                               schedule **out_schedule) {
  bool found = false;
  for (int i = 0; i < plan->schedule_count && !found; i++) {
    TRY(serves(plan->schedules[i], inputs, &found));
    if (found) move_to_front(plan, i);
  }
  if (!found) TRY(add_schedule(plan, inputs));
  *out_schedule = plan->schedules[0];
  return WGOPS_OK;
}

wgops_status plan_create(wgops_device *device, wgops_graph *graph, wgops_plan **out_plan) {
  TRY(graph_freeze(graph));
  wgops_plan *plan = calloc(1, sizeof *plan);
  if (!plan) {
    wgops_graph_release(graph);
    return fail_no_memory();
  }
  *plan = (wgops_plan){.device = device, .graph = graph, .isolated_step = -1};
  *out_plan = plan;
  return WGOPS_OK;
}

void plan_destroy(wgops_plan *plan) {
  for (int i = 0; i < plan->schedule_count; i++) destroy_schedule(plan->device, plan->schedules[i]);
  for (int i = 0; i < plan->uploads.count; i++) pool_give(plan->device, *plan->uploads.items[i]);
  table_clear(&plan->weights, NULL);
  arena_free(&plan->arena);
  wgops_graph_release(plan->graph);
  free(plan);
}

static wgops_status compile(wgops_device *device, wgops_graph *graph, bool node_by_node,
                            wgops_plan **out_plan) {
  if (!device || !out_plan) return fail(WGOPS_INVALID, "compiling needs a device and `out_plan`");
  *out_plan = NULL;
  wgops_plan *plan = NULL;
  TRY(plan_create(device, graph, &plan));
  plan->node_by_node = node_by_node;
  device_lock(device_retain(device));
  wgops_status status = device_unlock(device, add_schedule(plan, NULL));
  if (status == WGOPS_OK) {
    *out_plan = plan;
  } else {
    wgops_plan_release(plan);
  }
  return status;
}

wgops_status wgops_compile(wgops_device *device, wgops_graph *graph, wgops_plan **out_plan) {
  return compile(device, graph, false, out_plan);
}

wgops_status wgops_compile_unfused(wgops_device *device, wgops_graph *graph,
                                   wgops_plan **out_plan) {
  return compile(device, graph, true, out_plan);
}

void wgops_plan_release(wgops_plan *plan) {
  if (!plan) return;
  wgops_device *device = plan->device;
  device_lock(device);
  plan_destroy(plan);
  device_unlock(device, WGOPS_OK);
  wgops_device_release(device);
}
