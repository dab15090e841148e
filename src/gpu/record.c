// While a plan is recorded its dispatches are only noted, so that the caller's encoder is left
// alone until all that can fail has succeeded.
#include <stdlib.h>

#include "core/numbers.h"
#include "core/pool.h"
#include "gpu/guest.h"
#include "gpu/runtime.h"

typedef struct noted_dispatch {
  const gpu_kernel *kernel;
  WGPUBindGroupEntry *entries;
  uint32_t uniform_offset;
  WGPUBindGroup bind_group;
} noted_dispatch;

struct wgops_recording {
  gpu *gpu;
  arena arena;
  LIST(buffer) held;  // Once for each binding.
  LIST(noted_dispatch) dispatches;
  uint32_t uniform_bytes;
};

bool gpu_keeps(const buffer *buffer) {
  gpu_memory *memory = memory_of(buffer);
  memory->is_given_up = memory->holds > 0;
  return memory->is_given_up;
}

wgops_status recording_begin(wgops_device *device, wgops_recording **out_recording) {
  wgops_recording *recording = calloc(1, sizeof *recording);
  if (!recording) return fail_no_memory();
  recording->gpu = gpu_of(device_retain(device));
  *out_recording = recording->gpu->recording = recording;
  return WGOPS_OK;
}

wgops_status recording_note(wgops_recording *recording, const gpu_kernel *kernel,
                            const buffer *buffers) {
  const shader *shader = &kernel->shader;
  arena *arena = &recording->arena;
  noted_dispatch noted = {
      .kernel = kernel,
      .entries = ARENA_NEW(arena, WGPUBindGroupEntry, shader->bindings.count + 1),
      .uniform_offset = recording->uniform_bytes};
  if (!noted.entries) return WGOPS_OUT_OF_MEMORY;
  describe_bindings(recording->gpu, shader, buffers, noted.entries);
  recording->uniform_bytes += (uint32_t)round_up(uniform_bytes(shader), UNIFORM_ALIGNMENT);
  for (int i = 0; i < shader->bindings.count; i++) {
    int number = shader->bindings.items[i].buffer;
    if (number == FAULT_BUFFER) recording->gpu->may_fault_unseen = true;
    if (number == FAULT_BUFFER || memory_of(&buffers[number])->is_borrowed) continue;
    TRY(LIST_PUSH(arena, &recording->held, buffers[number]));
    memory_of(&buffers[number])->holds++;
  }
  return LIST_PUSH(arena, &recording->dispatches, noted);
}

// A schedule launches each kernel once, so its uniforms still stand as they did then.
static wgops_status bind_dispatches(wgops_recording *recording, WGPUBuffer uniforms) {
  gpu *gpu = recording->gpu;
  for (int i = 0; i < recording->dispatches.count; i++) {
    noted_dispatch *noted = &recording->dispatches.items[i];
    const shader *shader = &noted->kernel->shader;
    errors_watch(gpu);
    wgpuQueueWriteBuffer(gpu->queue, uniforms, noted->uniform_offset, shader->uniforms.items,
                         uniform_bytes(shader));
    TRY(errors_collect(gpu, WGOPS_DEVICE_FAILED));
    noted->entries[0].buffer = uniforms;
    TRY(bind_kernel(gpu, noted->kernel, noted->entries, &noted->bind_group));
  }
  return WGOPS_OK;
}

static wgops_status encode_dispatches(const wgops_recording *recording,
                                      WGPUCommandEncoder encoder) {
  errors_watch(recording->gpu);
  WGPUComputePassEncoder pass = wgpuCommandEncoderBeginComputePass(encoder, NULL);
  for (int i = 0; i < recording->dispatches.count; i++) {
    const noted_dispatch *noted = &recording->dispatches.items[i];
    uint32_t grid[3];
    fold_workgroups(noted->kernel->shader.workgroups, grid);
    wgpuComputePassEncoderSetPipeline(pass, noted->kernel->pipeline->handle);
    wgpuComputePassEncoderSetBindGroup(pass, 0, noted->bind_group, 1, &noted->uniform_offset);
    wgpuComputePassEncoderDispatchWorkgroups(pass, grid[0], grid[1], grid[2]);
  }
  wgpuComputePassEncoderEnd(pass);
  wgpuComputePassEncoderRelease(pass);
  return errors_collect(recording->gpu, WGOPS_INVALID);
}

// The encoder takes references to the bind groups, and so to the uniforms and borrowed buffers.
wgops_status recording_end(wgops_recording *recording, wgops_status status,
                           WGPUCommandEncoder encoder) {
  recording->gpu->recording = NULL;
  if (status != WGOPS_OK || !recording->dispatches.count) return status;
  WGPUBuffer uniforms = NULL;
  TRY(create_buffer(recording->gpu, WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst,
                    recording->uniform_bytes, &uniforms));
  status = bind_dispatches(recording, uniforms);
  if (status == WGOPS_OK) status = encode_dispatches(recording, encoder);
  for (int i = 0; i < recording->dispatches.count; i++) {
    WGPUBindGroup bind_group = recording->dispatches.items[i].bind_group;
    if (bind_group) wgpuBindGroupRelease(bind_group);
  }
  wgpuBufferRelease(uniforms);
  return status;
}

void wgops_recording_release(wgops_recording *recording) {
  if (!recording) return;
  wgops_device *device = &recording->gpu->base;
  device_lock(device);
  for (int i = recording->held.count - 1; i >= 0; i--) {
    gpu_memory *memory = memory_of(&recording->held.items[i]);
    if (--memory->holds == 0 && memory->is_given_up) pool_give(device, recording->held.items[i]);
  }
  device_unlock(device, WGOPS_OK);
  wgops_device_release(device);
  arena_free(&recording->arena);
  free(recording);
}
