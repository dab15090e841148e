// Running a plan: checks the caller's tensors, binds them to a schedule, and launches its steps.
#include "core/pool.h"
#include "core/shape.h"
#include "core/tensor.h"
#include "plan/overlap.h"
#include "plan/plan.h"

static const char *input_name(const wgops_plan *plan, int n) {
  return wgops_graph_input(plan->graph, n)->name;
}

static const char *output_name(const wgops_plan *plan, int n) {
  return wgops_graph_output(plan->graph, n)->name;
}

static wgops_status check_inputs(const wgops_plan *plan, wgops_tensor *const *inputs, int count) {
  for (int n = 0; n < count; n++) {
    if (!inputs[n]) return fail(WGOPS_INVALID, "input '%s' is NULL", input_name(plan, n));
    if (inputs[n]->device && inputs[n]->device != plan->device) {
      return fail(WGOPS_INVALID, "input '%s' is on another device; copy it to this one first",
                  input_name(plan, n));
    }
  }
  return WGOPS_OK;
}

static bool is_resident(const wgops_plan *plan, const wgops_tensor *tensor) {
  return tensor->device == plan->device ||
         (!tensor->device && device_shares_host_memory(plan->device));
}

static wgops_status check_output(const wgops_plan *plan, const tensor_type *type,
                                 const wgops_tensor *output, int n) {
  if (!is_resident(plan, output)) {
    return fail(WGOPS_INVALID, "output '%s' is not on the plan's device", output_name(plan, n));
  }
  if (output->dtype == type->dtype && shape_equal(&output->shape, &type->shape)) return WGOPS_OK;
  return fail(WGOPS_INVALID, "output '%s' must be %s %s, not %s %s", output_name(plan, n),
              wgops_dtype_name(type->dtype), wgops_shape_format(&type->shape).text,
              wgops_dtype_name(output->dtype), wgops_shape_format(&output->shape).text);
}

static wgops_status check_outputs(const wgops_plan *plan, const schedule *schedule,
                                  wgops_tensor *const *inputs, wgops_tensor *const *outputs) {
  for (int n = 0; n < schedule->output_count; n++) {
    if (outputs[n]) TRY(check_output(plan, &schedule->outputs[n], outputs[n], n));
  }
  int n = find_overlap(schedule, inputs, outputs);
  if (n < 0) return WGOPS_OK;
  if (outputs[n]->shared_buffer) {
    return fail(WGOPS_INVALID,
                "output '%s' shares its WGPUBuffer with another tensor of the run; WebGPU cannot "
                "read and write one buffer in a dispatch, even in separate ranges",
                output_name(plan, n));
  }
  return fail(WGOPS_INVALID, "output '%s' overlaps an input, a constant or another output",
              output_name(plan, n));
}

static wgops_status bind_inputs(wgops_plan *plan, schedule *schedule, wgops_tensor *const *inputs) {
  wgops_device *device = plan->device;
  for (int n = 0; n < schedule->input_count; n++) {
    const wgops_tensor *input = inputs[n];
    if (schedule->inputs[n].is_scalar) {
      schedule->scalars[n] = wgops_element_load(input->dtype, input->buffer.memory, 0);
    } else if (is_resident(plan, input)) {
      schedule->buffers[n] = input->buffer;
    } else if (schedule->inputs[n].is_loaded) {
      TRY(pool_take(device, tensor_bytes(input), &schedule->buffers[n]));
      TRY(device->executor->write(device, &schedule->buffers[n], input->buffer.memory,
                                  tensor_bytes(input)));
    }
  }
  return WGOPS_OK;
}

wgops_status take_temporaries(wgops_device *device, schedule *schedule) {
  for (int i = 0; i < schedule->temporaries.count; i++) {
    TRY(pool_take(device, schedule->temporaries.items[i],
                  &schedule->buffers[first_temporary(schedule) + i]));
  }
  return WGOPS_OK;
}

// In the reverse of the order taken, so that the next run gets the same buffers for the same jobs.
void give_temporaries(wgops_device *device, schedule *schedule) {
  for (int i = buffer_count(schedule) - 1; i >= first_temporary(schedule); i--) {
    pool_give(device, schedule->buffers[i]);
    schedule->buffers[i] = (buffer){0};
  }
}

static wgops_status launch(wgops_plan *plan, schedule *schedule, wgops_tensor *const *inputs,
                           wgops_tensor **outputs) {
  wgops_device *device = plan->device;
  TRY(bind_inputs(plan, schedule, inputs));
  for (int n = 0; n < schedule->output_count; n++) {
    if (!outputs[n]) {
      const tensor_type *type = &schedule->outputs[n];
      TRY(wgops_tensor_create(device, type->dtype, type->shape, NULL, &schedule->made[n]));
    }
    wgops_tensor *output = outputs[n] ? outputs[n] : schedule->made[n];
    output->mirrored = false;
    schedule->buffers[schedule->input_count + n] = output->buffer;
  }
  TRY(take_temporaries(device, schedule));
  for (int i = 0; i < schedule->steps.count; i++) {
    if (plan->isolated_step >= 0 && plan->isolated_step != i) continue;
    TRY(device->executor->launch(device, schedule->steps.items[i].executable, schedule->buffers,
                                 schedule->scalars));
    device->counters.dispatches++;
  }
  return WGOPS_OK;
}

static void unbind(wgops_plan *plan, schedule *schedule, wgops_tensor *const *inputs) {
  give_temporaries(plan->device, schedule);
  for (int n = schedule->input_count - 1; n >= 0; n--) {
    if (!is_resident(plan, inputs[n])) pool_give(plan->device, schedule->buffers[n]);
    schedule->buffers[n] = (buffer){0};
  }
}

static wgops_status run(wgops_plan *plan, wgops_tensor *const *inputs, wgops_tensor **outputs) {
  schedule *schedule = NULL;
  TRY(plan_schedule_for(plan, inputs, &schedule));
  TRY(check_outputs(plan, schedule, inputs, outputs));
  wgops_status status = launch(plan, schedule, inputs, outputs);
  if (plan->device->executor->end_run) {
    wgops_status ended = plan->device->executor->end_run(plan->device);
    if (status == WGOPS_OK) status = ended;
  }
  unbind(plan, schedule, inputs);
  for (int n = 0; n < schedule->output_count; n++) {
    if (status != WGOPS_OK) {
      wgops_tensor_release(schedule->made[n]);
    } else if (schedule->made[n]) {
      outputs[n] = schedule->made[n];
    }
    schedule->made[n] = NULL;
  }
  return status;
}

wgops_status plan_check_arguments(const wgops_plan *plan, wgops_tensor *const *inputs,
                                  int input_count, wgops_tensor *const *outputs, int output_count) {
  if (!plan || (input_count && !inputs) || !outputs) {
    return fail(WGOPS_INVALID, "%s is NULL", !plan ? "plan" : !outputs ? "outputs" : "inputs");
  }
  int graph_inputs = wgops_graph_input_count(plan->graph);
  int graph_outputs = wgops_graph_output_count(plan->graph);
  if (input_count != graph_inputs || output_count != graph_outputs) {
    return fail(WGOPS_INVALID, "the graph has %d inputs and %d outputs, but was given %d and %d",
                graph_inputs, graph_outputs, input_count, output_count);
  }
  return check_inputs(plan, inputs, input_count);
}

wgops_status wgops_plan_run(wgops_plan *plan, wgops_tensor *const *inputs, int input_count,
                            wgops_tensor **outputs, int output_count) {
  TRY(plan_check_arguments(plan, inputs, input_count, outputs, output_count));
  device_lock(plan->device);
  return device_unlock(plan->device, run(plan, inputs, outputs));
}
