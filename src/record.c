// Recording a plan: an ordinary run, whose launches the GPU executor diverts to an encoder.
#include <stdlib.h>
#include <string.h>

#include "core/tensor.h"
#include "gpu/guest.h"
#include "plan/plan.h"

static void share_tensors(const wgops_plan *plan, wgops_tensor *const *tensors, int count) {
  for (int n = 0; n < count; n++) {
    if (tensors[n] && tensors[n]->device == plan->device) tensor_share(tensors[n]);
  }
}

static wgops_status record(wgops_plan *plan, WGPUCommandEncoder encoder,
                           wgops_tensor *const *inputs, int input_count, wgops_tensor **outputs,
                           int output_count, wgops_recording **out_recording) {
  TRY(recording_begin(plan->device, out_recording));
  share_tensors(plan, inputs, input_count);
  wgops_status status = wgops_plan_run(plan, inputs, input_count, outputs, output_count);
  share_tensors(plan, outputs, output_count);
  return recording_end(*out_recording, status, encoder);
}

wgops_status wgops_plan_record(wgops_plan *plan, WGPUCommandEncoder encoder,
                               wgops_tensor *const *inputs, int input_count, wgops_tensor **outputs,
                               int output_count, wgops_recording **out_recording) {
  REQUIRE(out_recording);
  *out_recording = NULL;
  REQUIRE(encoder);
  TRY(plan_check_arguments(plan, inputs, input_count, outputs, output_count));
  TRY(require_adopted(plan->device));
  // New outputs reach the caller only if encoding succeeds too.
  wgops_tensor **results = calloc((size_t)output_count + 1, sizeof(wgops_tensor *));
  if (!results) return fail_no_memory();
  memcpy(results, outputs, (size_t)output_count * sizeof(wgops_tensor *));
  wgops_recording *recording = NULL;
  device_lock(plan->device);
  wgops_status status = device_unlock(
      plan->device, record(plan, encoder, inputs, input_count, results, output_count, &recording));
  for (int n = 0; n < output_count; n++) {
    if (status == WGOPS_OK) outputs[n] = results[n];
    if (!outputs[n]) wgops_tensor_release(results[n]);
  }
  free(results);
  if (status != WGOPS_OK) wgops_recording_release(recording);
  *out_recording = status == WGOPS_OK ? recording : NULL;
  return status;
}
