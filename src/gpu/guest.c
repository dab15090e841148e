// Tensors that share their memory with the program whose device wgops has adopted.
#include "gpu/guest.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/numbers.h"
#include "core/tensor.h"
#include "gpu/runtime.h"

wgops_status require_adopted(wgops_device *device) {
  if (!device_shares_host_memory(device) && gpu_of(device)->is_adopted) return WGOPS_OK;
  return fail(WGOPS_INVALID, "sharing with WebGPU takes a device from wgops_device_adopt()");
}

// A copy's destroyed buffer is noticed only by the submit, which aborts. Binding it tells at once.
static wgops_status check_bindable(gpu *gpu, WGPUBuffer handle) {
  WGPUBindGroupLayoutEntry slot = layout_entry(0, storage_type(false));
  WGPUBindGroupEntry entry = {.buffer = handle, .size = WORD};
  errors_watch(gpu);
  WGPUBindGroupLayout layout = create_layout(gpu, &slot, 1);
  wgpuBindGroupRelease(wgpuDeviceCreateBindGroup(
      gpu->device,
      &(WGPUBindGroupDescriptor){.layout = layout, .entryCount = 1, .entries = &entry}));
  wgpuBindGroupLayoutRelease(layout);
  return errors_collect(gpu, WGOPS_INVALID);
}

wgops_status check_copyable(gpu *gpu, const gpu_memory *memory, WGPUBufferUsage usage,
                            const char *usage_name) {
  if (!memory->is_borrowed) return WGOPS_OK;
  if (wgpuBufferGetUsage(memory->handle) & usage) return check_bindable(gpu, memory->handle);
  return fail(WGOPS_INVALID, "this takes a wrapped buffer with the usage %s", usage_name);
}

static wgops_status check_range(const gpu *gpu, WGPUBuffer handle, uint64_t offset, int64_t bytes) {
  if (!(wgpuBufferGetUsage(handle) & WGPUBufferUsage_Storage)) {
    return fail(WGOPS_INVALID, "a wrapped buffer needs the usage Storage");
  }
  if (offset % WORD) {
    return fail(WGOPS_INVALID, "offset %" PRIu64 " of a wrapped buffer is not a multiple of 4",
                offset);
  }
  uint64_t size = wgpuBufferGetSize(handle);
  if (offset > size || (uint64_t)bytes > size - offset) {
    return fail(WGOPS_INVALID,
                "%" PRId64 " bytes from offset %" PRIu64 " do not fit a buffer of %" PRIu64, bytes,
                offset, size);
  }
  uint32_t alignment = gpu->limits.minStorageBufferOffsetAlignment;
  int64_t skipped = (int64_t)(offset % alignment);
  if (skipped && skipped + bytes > gpu->target.profile.max_binding_bytes) {
    return fail(WGOPS_UNSUPPORTED,
                "a wrapped tensor that fills a binding must start at a multiple of %u", alignment);
  }
  return WGOPS_OK;
}

static void release_range(void *range) {
  wgpuBufferRelease(((gpu_memory *)range)->handle);
  free(range);
}

static wgops_status borrow_range(gpu *gpu, wgops_tensor *tensor, WGPUBuffer handle,
                                 uint64_t offset) {
  int64_t bytes = round_up(tensor_bytes(tensor), WORD);
  TRY(check_range(gpu, handle, offset, bytes));
  gpu_memory *range = malloc(sizeof *range);
  if (!range) return fail_no_memory();
  int64_t bits = tensor->count * wgops_dtype_bits(tensor->dtype);
  *range = (gpu_memory){.handle = handle,
                        .is_borrowed = true,
                        .is_loose = offset % gpu->limits.minStorageBufferOffsetAlignment ||
                                    bits % ((int64_t)8 * BUFFER_PADDING),
                        .offset = (int64_t)offset,
                        .bits = bits};
  wgpuBufferAddRef(handle);
  tensor->device = device_retain(&gpu->base);
  tensor->buffer = (buffer){.memory = range, .capacity = bytes};
  tensor->borrowed = true;
  tensor->on_release = release_range;
  tensor->owner = range;
  tensor->shared_buffer = handle;
  return WGOPS_OK;
}

wgops_status wgops_tensor_wrap(wgops_device *device, wgops_dtype dtype, wgops_shape shape,
                               WGPUBuffer buffer, uint64_t offset, wgops_tensor **out_tensor) {
  REQUIRE(out_tensor);
  *out_tensor = NULL;
  REQUIRE(buffer);
  TRY(require_adopted(device));
  wgops_tensor *tensor = NULL;
  TRY(tensor_without_memory(dtype, &shape, &tensor));
  if (tensor->count) {
    return tensor_deliver(borrow_range(gpu_of(device), tensor, buffer, offset), tensor, out_tensor);
  }
  // WebGPU cannot bind an empty range, and there is nothing to share.
  wgops_tensor_release(tensor);
  return wgops_tensor_create(device, dtype, shape, NULL, out_tensor);
}

void tensor_share(wgops_tensor *tensor) {
  tensor->shared_buffer = memory_of(&tensor->buffer)->handle;
  tensor->mirrored = false;
}

wgops_status wgops_tensor_buffer(wgops_tensor *tensor, WGPUBuffer *out_buffer,
                                 uint64_t *out_offset) {
  REQUIRE(tensor);
  REQUIRE(out_buffer);
  REQUIRE(out_offset);
  TRY(require_adopted(tensor->device));
  if (memory_of(&tensor->buffer)->rest) {
    return fail(WGOPS_UNSUPPORTED,
                "a tensor past %" PRId64 " bytes lies in several buffers; wrap one of your own",
                gpu_of(tensor->device)->target.segment_bytes);
  }
  *out_buffer = memory_of(&tensor->buffer)->handle;
  *out_offset = (uint64_t)memory_of(&tensor->buffer)->offset;
  device_lock(tensor->device);
  tensor_share(tensor);
  return device_unlock(tensor->device, WGOPS_OK);
}
