// Dispatches are gathered into batches, since a submit idles the GPU for as long as ten of them
// take. The first batch after a wait is short, so that the GPU starts early, and later ones grow
// as its backlog gives the host time to encode them.
#include <string.h>

#include "core/numbers.h"
#include "gpu/runtime.h"

enum { FIRST_BATCH = 40, LONGEST_BATCH = 1024, LONGEST_TIMED_BATCH = 4096 };

// In the time that the host takes to encode a dispatch, the fastest GPUs do this many points.
enum { POINTS_PER_ENCODING = 1 << 20 };

// Desktop drivers reset a GPU that one submit keeps busy for seconds.
static const int64_t most_work = (int64_t)1 << 31;

WGPUCommandEncoder batch_encoder(gpu *gpu) {
  batch *batch = &gpu->batch;
  if (batch->pass) {
    wgpuComputePassEncoderEnd(batch->pass);
    wgpuComputePassEncoderRelease(batch->pass);
    batch->pass = NULL;
  }
  if (!batch->encoder) batch->encoder = wgpuDeviceCreateCommandEncoder(gpu->device, NULL);
  return batch->encoder;
}

static void begin_pass(gpu *gpu) {
  WGPUComputePassTimestampWrites writes = {
      .querySet = gpu->timestamps,
      .beginningOfPassWriteIndex = gpu->timer == TIMER_ARMED ? 0 : WGPU_QUERY_SET_INDEX_UNDEFINED,
      .endOfPassWriteIndex = 1};
  bool timed = gpu->timer != TIMER_OFF && gpu->timestamps;
  if (timed) gpu->timer = TIMER_RUNNING;
  gpu->batch.pass = wgpuCommandEncoderBeginComputePass(
      batch_encoder(gpu), &(WGPUComputePassDescriptor){.timestampWrites = timed ? &writes : NULL});
  gpu->batch.pipeline = NULL;
  gpu->batch.bind_group = NULL;
}

// A kernel's uniforms stay in their slice until the buffer fills, so a warm plan uploads none. Push
// constants would be simpler, but cost NVIDIA GPUs 0.3 µs more for each dispatch.
static uint32_t place_uniforms(uniform_slices *slices, const dispatch *dispatch) {
  uint32_t *offset = dispatch->uniform_offset;
  if (*offset + dispatch->uniform_bytes > slices->used ||
      memcmp(slices->bytes + *offset, dispatch->uniforms, dispatch->uniform_bytes) != 0) {
    *offset = (uint32_t)round_up(slices->used, UNIFORM_ALIGNMENT);
    slices->used = *offset + dispatch->uniform_bytes;
    memcpy(slices->bytes + *offset, dispatch->uniforms, dispatch->uniform_bytes);
  }
  return *offset;
}

wgops_status batch_make_room(gpu *gpu, uint32_t uniform_bytes) {
  TRY(errors_if_lost(gpu));
  uniform_slices *slices = &gpu->uniforms;
  if (round_up(slices->used, UNIFORM_ALIGNMENT) + uniform_bytes <= UNIFORM_BYTES) return WGOPS_OK;
  // The queue orders the next upload after the batches that read the old slices.
  TRY(batch_submit(gpu));
  slices->used = slices->uploaded = 0;
  return WGOPS_OK;
}

wgops_status batch_dispatch(gpu *gpu, const dispatch *dispatch) {
  batch *batch = &gpu->batch;
  if (!batch->pass) begin_pass(gpu);
  if (batch->pipeline != dispatch->pipeline) {
    wgpuComputePassEncoderSetPipeline(batch->pass, dispatch->pipeline);
    batch->pipeline = dispatch->pipeline;
  }
  uint32_t offset = dispatch->uniforms ? place_uniforms(&gpu->uniforms, dispatch) : 0;
  if (batch->bind_group != dispatch->bind_group || batch->uniform_offset != offset) {
    wgpuComputePassEncoderSetBindGroup(batch->pass, 0, dispatch->bind_group,
                                       dispatch->uniforms ? 1 : 0, &offset);
    batch->bind_group = dispatch->bind_group;
    batch->uniform_offset = offset;
  }
  wgpuComputePassEncoderDispatchWorkgroups(batch->pass, dispatch->grid[0], dispatch->grid[1],
                                           dispatch->grid[2]);
  batch->work += dispatch->work;
  int64_t limit = gpu->timer != TIMER_OFF ? LONGEST_TIMED_BATCH
                                          : min64(FIRST_BATCH + batch->backlog, LONGEST_BATCH);
  return ++batch->dispatches >= limit || batch->work >= most_work ? batch_submit(gpu) : WGOPS_OK;
}

wgops_status batch_submit(gpu *gpu) {
  batch *batch = &gpu->batch;
  if (!batch->encoder) return errors_if_lost(gpu);
  errors_watch(gpu);
  WGPUCommandBuffer commands = wgpuCommandEncoderFinish(batch_encoder(gpu), NULL);
  uniform_slices *slices = &gpu->uniforms;
  if (slices->uploaded < slices->used) {
    wgpuQueueWriteBuffer(gpu->queue, slices->handle, slices->uploaded,
                         slices->bytes + slices->uploaded, slices->used - slices->uploaded);
    slices->uploaded = slices->used;
  }
  wgops_status status = errors_collect(gpu, WGOPS_DEVICE_FAILED);
  uint64_t *submission = &gpu->submissions[batch->number++ % BATCHES_IN_FLIGHT];
  if (status == WGOPS_OK) {
    // A host that never waits would otherwise queue without bound.
    if (*submission) native_wait(gpu->device, submission);
    gpu->latest_submission = *submission = native_submit(gpu->queue, commands);
    gpu->base.counters.submits++;
  }
  wgpuCommandBufferRelease(commands);
  wgpuCommandEncoderRelease(batch->encoder);
  batch->encoder = NULL;
  batch->backlog += batch->dispatches / 2 + batch->work / POINTS_PER_ENCODING;
  batch->dispatches = 0;
  batch->work = 0;
  return status;
}

wgops_status gpu_end_run(wgops_device *device) {
  return gpu_of(device)->is_adopted ? batch_submit(gpu_of(device)) : WGOPS_OK;
}

wgops_status gpu_timer_start(wgops_device *device) {
  gpu *gpu = gpu_of(device);
  TRY(gpu_wait(device));
  gpu->timer = TIMER_ARMED;
  gpu->timer_start = wall_clock();
  return WGOPS_OK;
}

wgops_status gpu_timer_stop(wgops_device *device, double *out_seconds) {
  gpu *gpu = gpu_of(device);
  bool stamped = gpu->timer == TIMER_RUNNING;
  gpu->timer = TIMER_OFF;
  if (!stamped) {
    TRY(gpu_wait(device));
    *out_seconds = wall_clock() - gpu->timer_start;
    return WGOPS_OK;
  }
  uint64_t ticks[2] = {0};
  wgpuCommandEncoderResolveQuerySet(batch_encoder(gpu), gpu->timestamps, 0, 2,
                                    memory_of(&gpu->scratch_buffer)->handle, 0);
  TRY(gpu_read(device, &gpu->scratch_buffer, ticks, sizeof ticks));
  *out_seconds = (double)(ticks[1] - ticks[0]) * native_seconds_per_tick(gpu->queue);
  return WGOPS_OK;
}
