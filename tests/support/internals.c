#include "support/internals.h"

#include "core/numbers.h"
#include "gpu/runtime.h"

void shrink_buffers(wgops_device *device) {
  gpu_target *target = &gpu_of(device)->target;
  device->profile.max_binding_bytes = target->profile.max_binding_bytes = SMALL_BINDING;
  target->segment_bytes = SMALL_BUFFER;
}

void fill_encoder_pool(wgops_device *device) {
  gpu *gpu = gpu_of(device);
  // A batch has one for its work and one for its uniforms, and so has the next.
  WGPUCommandBuffer held[2 * (BATCHES_IN_FLIGHT + 1)];
  for (int i = 0; i < COUNT_OF(held); i++) {
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(gpu->device, NULL);
    wgpuCommandEncoderClearBuffer(encoder, memory_of(&gpu->scratch_buffer)->handle, 0, WORD);
    held[i] = wgpuCommandEncoderFinish(encoder, NULL);
    wgpuCommandEncoderRelease(encoder);
  }
  wgpuQueueSubmit(gpu->queue, COUNT_OF(held), held);
  native_wait(gpu->device, NULL);
  for (int i = 0; i < COUNT_OF(held); i++) wgpuCommandBufferRelease(held[i]);
}
