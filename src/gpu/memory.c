// The buffers that hold a tensor: one, or past a segment's size a chain of them.
#include <stdlib.h>

#include "core/numbers.h"
#include "gpu/runtime.h"

static wgops_status out_of_memory(int64_t bytes) {
  return fail(WGOPS_OUT_OF_MEMORY, "the GPU is out of memory for %lld bytes", (long long)bytes);
}

wgops_status create_buffer(gpu *gpu, WGPUBufferUsage usage, int64_t bytes, WGPUBuffer *out_handle) {
  errors_watch(gpu);
  WGPUBuffer handle = wgpuDeviceCreateBuffer(
      gpu->device, &(WGPUBufferDescriptor){.usage = usage, .size = (uint64_t)bytes});
  // The request is valid, but wgpu reports some lack of memory as a mistake.
  wgops_status status = errors_collect(gpu, WGOPS_OUT_OF_MEMORY);
  if (status == WGOPS_OUT_OF_MEMORY) out_of_memory(bytes);
  if (status != WGOPS_OK) wgpuBufferRelease(handle);
  *out_handle = status == WGOPS_OK ? handle : NULL;
  return status;
}

static wgops_status create_segment(gpu *gpu, int64_t bytes, WGPUBuffer *out_handle) {
  WGPUBufferUsage usage = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc |
                          WGPUBufferUsage_CopyDst | WGPUBufferUsage_QueryResolve;
  wgops_status status = create_buffer(gpu, usage, bytes, out_handle);
  if (status != WGOPS_OUT_OF_MEMORY) return status;
  // Freed memory comes back only once the work that used it is done.
  TRY(batch_submit(gpu));
  native_wait(gpu->device, NULL);
  return create_buffer(gpu, usage, bytes, out_handle);
}

// Cached bind groups would keep the buffers alive, so they are destroyed.
static void destroy_segments(gpu_memory *memory) {
  while (memory) {
    gpu_memory *rest = memory->rest;
    if (memory->handle) wgpuBufferDestroy(memory->handle);
    if (memory->handle) wgpuBufferRelease(memory->handle);
    free(memory);
    memory = rest;
  }
}

wgops_status gpu_allocate(wgops_device *device, int64_t bytes, void **out_memory) {
  gpu *gpu = gpu_of(device);
  int64_t segment = gpu->target.segment_bytes;
  gpu_memory *first = NULL;
  gpu_memory **next = &first;
  for (int64_t at = 0; at < bytes; at += segment, next = &(*next)->rest) {
    *next = calloc(1, sizeof **next);
    wgops_status status = *next ? create_segment(gpu, min64(segment, bytes - at), &(*next)->handle)
                                : fail_no_memory();
    if (status == WGOPS_OK) continue;
    if (*next && status == WGOPS_OUT_OF_MEMORY) out_of_memory(bytes);
    destroy_segments(first);
    return status;
  }
  *out_memory = first;
  return WGOPS_OK;
}

location locate_byte(const gpu *gpu, const gpu_memory *memory, int64_t at) {
  int64_t segment = gpu->target.segment_bytes;
  for (; memory->rest && at >= segment; at -= segment) memory = memory->rest;
  return (location){memory->handle, memory->offset + at, memory->rest ? segment - at : INT64_MAX};
}

wgops_status submit_uses_of(gpu *gpu, const gpu_memory *memory) {
  return memory->last_batch == gpu->batch.number ? batch_submit(gpu) : errors_if_lost(gpu);
}

void gpu_deallocate(wgops_device *device, void *memory) {
  submit_uses_of(gpu_of(device), memory);  // A batch must not see a destroyed buffer.
  destroy_segments(memory);
}
