// Binding buffers to a kernel, and queueing it. Making a bind group is slow, so they are cached.
#include "core/numbers.h"
#include "gpu/runtime.h"

enum { MOST_BIND_GROUPS = 4096 };

static void release_bind_group(void *bind_group) { wgpuBindGroupRelease(bind_group); }

void clear_bind_groups(gpu *gpu) {
  table_clear(&gpu->bind_groups, release_bind_group);
  gpu->batch.bind_group = NULL;
}

static const buffer *bound_buffer(const gpu *gpu, const shader_binding *binding,
                                  const buffer *buffers) {
  return binding->buffer == FAULT_BUFFER ? &gpu->fault_buffer : &buffers[binding->buffer];
}

void describe_bindings(const gpu *gpu, const shader *shader, const buffer *buffers,
                       WGPUBindGroupEntry *out_entries) {
  out_entries[0] =
      (WGPUBindGroupEntry){.buffer = gpu->uniforms.handle, .size = uniform_bytes(shader)};
  for (int i = 0; i < shader->bindings.count; i++) {
    const shader_binding *binding = &shader->bindings.items[i];
    const buffer *buffer = bound_buffer(gpu, binding, buffers);
    const gpu_memory *memory = memory_of(buffer);
    int64_t skipped = skipped_bytes(gpu, memory);
    location start = locate_byte(gpu, memory, binding->offset);
    int64_t size = min64(buffer->capacity - binding->offset, gpu->target.profile.max_binding_bytes);
    out_entries[i + 1] =
        (WGPUBindGroupEntry){.binding = (uint32_t)i + 1,
                             .buffer = start.handle,
                             .offset = (uint64_t)(start.offset - skipped),
                             .size = (uint64_t)(min64(size, start.room) + skipped)};
  }
}

wgops_status create_bind_group(gpu *gpu, WGPUBindGroupLayout layout,
                               const WGPUBindGroupEntry *entries, int count,
                               wgops_status if_invalid, WGPUBindGroup *out_group) {
  WGPUBindGroupDescriptor descriptor = {
      .layout = layout, .entryCount = (size_t)count, .entries = entries};
  errors_watch(gpu);
  WGPUBindGroup group = wgpuDeviceCreateBindGroup(gpu->device, &descriptor);
  gpu->base.counters.bind_groups++;
  wgops_status status = errors_collect(gpu, if_invalid);
  if (status != WGOPS_OK) wgpuBindGroupRelease(group);
  *out_group = status == WGOPS_OK ? group : NULL;
  return status;
}

// Only a caller's buffer can be destroyed, or of another device.
wgops_status bind_kernel(gpu *gpu, const gpu_kernel *kernel, const WGPUBindGroupEntry *entries,
                         WGPUBindGroup *out_group) {
  return create_bind_group(gpu, kernel->pipeline->layout, entries,
                           kernel->shader.bindings.count + 1,
                           gpu->is_adopted ? WGOPS_INVALID : WGOPS_DEVICE_FAILED, out_group);
}

// With no `key`, the bind group is not cached: that would keep a borrowed buffer alive.
static wgops_status bind_and_dispatch(gpu *gpu, const gpu_kernel *kernel, const buffer *buffers,
                                      const uint64_t *key, size_t key_bytes, dispatch *dispatch) {
  WGPUBindGroupEntry entries[MOST_BINDINGS + 1];
  describe_bindings(gpu, &kernel->shader, buffers, entries);
  if (gpu->bind_groups.count == MOST_BIND_GROUPS) clear_bind_groups(gpu);
  TRY(bind_kernel(gpu, kernel, entries, &dispatch->bind_group));
  wgops_status status =
      key ? table_put(&gpu->bind_groups, key, key_bytes, dispatch->bind_group) : WGOPS_OK;
  bool is_cached = key && status == WGOPS_OK;
  if (status == WGOPS_OK) status = batch_dispatch(gpu, dispatch);
  if (!is_cached) {
    wgpuBindGroupRelease(dispatch->bind_group);
    gpu->batch.bind_group = NULL;
  }
  return status;
}

wgops_status queue_kernel(gpu *gpu, gpu_kernel *kernel, const buffer *buffers) {
  if (gpu->recording) return recording_note(gpu->recording, kernel, buffers);
  const pipeline *pipeline = kernel->pipeline;
  const shader *shader = &kernel->shader;
  dispatch dispatch = {.pipeline = pipeline->handle,
                       .uniforms = shader->uniforms.items,
                       .uniform_bytes = uniform_bytes(shader),
                       .uniform_offset = &kernel->uniform_offset,
                       .work = shader->work};
  fold_workgroups(shader->workgroups, dispatch.grid);
  TRY(batch_make_room(gpu, dispatch.uniform_bytes));

  uint64_t key[2 * MOST_BINDINGS + 1];
  size_t words = 0;
  bool borrows = false;
  key[words++] = pipeline->id;
  for (int i = 0; i < shader->bindings.count; i++) {
    const buffer *buffer = bound_buffer(gpu, &shader->bindings.items[i], buffers);
    memory_of(buffer)->last_batch = gpu->batch.number;
    borrows |= memory_of(buffer)->is_borrowed;
    key[words++] = buffer->id;
    key[words++] = (uint64_t)shader->bindings.items[i].offset;
  }
  gpu->may_have_faulted |= shader->faults.count > 0;
  dispatch.bind_group = table_get(&gpu->bind_groups, key, words * sizeof *key);
  if (dispatch.bind_group) return batch_dispatch(gpu, &dispatch);
  return bind_and_dispatch(gpu, kernel, buffers, borrows ? NULL : key, words * sizeof *key,
                           &dispatch);
}
