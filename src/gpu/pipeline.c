// Compiling shaders and binding buffers to them. Both are slow, so both are cached.
#include <stdlib.h>

#include "core/host_memory.h"
#include "core/numbers.h"
#include "gpu/library.h"
#include "gpu/runtime.h"

enum { MOST_PIPELINES = 1024, MOST_BIND_GROUPS = 4096 };

static WGPUBindGroupLayout create_layout(const gpu *gpu, const shader *shader) {
  WGPUBindGroupLayoutEntry entries[MOST_BINDINGS + 1];
  entries[0] = (WGPUBindGroupLayoutEntry){
      .visibility = WGPUShaderStage_Compute,
      .buffer = {.type = WGPUBufferBindingType_Uniform, .hasDynamicOffset = true}};
  for (int i = 0; i < shader->bindings.count; i++) {
    entries[i + 1] = (WGPUBindGroupLayoutEntry){
        .binding = (uint32_t)i + 1,
        .visibility = WGPUShaderStage_Compute,
        .buffer.type = shader->bindings.items[i].writable ? WGPUBufferBindingType_Storage
                                                          : WGPUBufferBindingType_ReadOnlyStorage};
  }
  return wgpuDeviceCreateBindGroupLayout(
      gpu->device, &(WGPUBindGroupLayoutDescriptor){
                       .entryCount = (size_t)shader->bindings.count + 1, .entries = entries});
}

WGPUComputePipeline create_pipeline(const gpu *gpu, const char *source, WGPUBindGroupLayout layout,
                                    WGPUProgrammableStageDescriptor stage) {
  WGPUShaderSourceWGSL wgsl = {.chain.sType = WGPUSType_ShaderSourceWGSL,
                               .code = string_view(source)};
  stage.module = wgpuDeviceCreateShaderModule(
      gpu->device, &(WGPUShaderModuleDescriptor){.nextInChain = &wgsl.chain});
  WGPUPipelineLayout layouts = wgpuDeviceCreatePipelineLayout(
      gpu->device,
      &(WGPUPipelineLayoutDescriptor){.bindGroupLayoutCount = 1, .bindGroupLayouts = &layout});
  WGPUComputePipeline pipeline = wgpuDeviceCreateComputePipeline(
      gpu->device, &(WGPUComputePipelineDescriptor){.layout = layouts, .compute = stage});
  wgpuPipelineLayoutRelease(layouts);
  wgpuShaderModuleRelease(stage.module);
  return pipeline;
}

// Leaves the slow part to gpu_compile_pending().
static wgops_status start(gpu *gpu, const shader *shader, pipeline *pipeline) {
  text_add(&pipeline->source, "%s", text_string(&shader->source));
  TRY(wgsl_link(&pipeline->source, gpu->target.habits));
  errors_watch(gpu);
  pipeline->layout = create_layout(gpu, shader);
  pipeline->id = (uint64_t)++gpu->base.counters.pipelines;
  TRY(errors_collect(gpu, WGOPS_DEVICE_FAILED));
  pipeline->references++;
  gpu->pending[gpu->pending_count++] = pipeline;
  return WGOPS_OK;
}

void pipeline_release_pending(gpu *gpu) {
  while (gpu->pending_count) pipeline_release(gpu->pending[--gpu->pending_count]);
}

wgops_status gpu_compile_pending(wgops_device *device) {
  gpu *gpu = gpu_of(device);
  int count = gpu->pending_count;
  if (!count) return WGOPS_OK;
  errors_watch(gpu);
#pragma omp parallel for schedule(dynamic) if (count > 1 && host_thread_limit() > 1)
  for (int i = 0; i < count; i++) {
    pipeline *pipeline = gpu->pending[i];
    pipeline->handle =
        create_pipeline(gpu, text_string(&pipeline->source), pipeline->layout,
                        (WGPUProgrammableStageDescriptor){.entryPoint = string_view("main")});
  }
  wgops_status status = errors_collect(gpu, WGOPS_DEVICE_FAILED);
  pipeline_release_pending(gpu);
  if (status != WGOPS_OK) pipeline_clear_caches(gpu);
  return status;
}

wgops_status pipeline_acquire(gpu *gpu, const shader *shader, pipeline **out_pipeline) {
  const text *key = &shader->source;
  pipeline *pipeline = table_get(&gpu->pipelines, key->chars, key->length);
  if (!pipeline) {
    if (gpu->pending_count == MOST_PENDING) TRY(gpu_compile_pending(&gpu->base));
    if (gpu->pipelines.count == MOST_PIPELINES) pipeline_clear_caches(gpu);
    pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline) return fail_no_memory();
    pipeline->references = 1;
    wgops_status status = start(gpu, shader, pipeline);
    if (status == WGOPS_OK) status = table_put(&gpu->pipelines, key->chars, key->length, pipeline);
    if (status != WGOPS_OK) pipeline_release(pipeline);
    TRY(status);
  }
  pipeline->references++;
  *out_pipeline = pipeline;
  return WGOPS_OK;
}

void pipeline_release(void *released) {
  pipeline *pipeline = released;
  if (!pipeline || --pipeline->references) return;
  if (pipeline->handle) wgpuComputePipelineRelease(pipeline->handle);
  if (pipeline->layout) wgpuBindGroupLayoutRelease(pipeline->layout);
  text_free(&pipeline->source);
  free(pipeline);
}

static void release_bind_group(void *bind_group) { wgpuBindGroupRelease(bind_group); }

static void clear_bind_groups(gpu *gpu) {
  table_clear(&gpu->bind_groups, release_bind_group);
  gpu->batch.bind_group = NULL;
}

void pipeline_clear_caches(gpu *gpu) {
  clear_bind_groups(gpu);
  table_clear(&gpu->pipelines, pipeline_release);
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

wgops_status create_bind_group(gpu *gpu, const gpu_kernel *kernel,
                               const WGPUBindGroupEntry *entries, WGPUBindGroup *out_group) {
  errors_watch(gpu);
  WGPUBindGroup group = wgpuDeviceCreateBindGroup(
      gpu->device,
      &(WGPUBindGroupDescriptor){.layout = kernel->pipeline->layout,
                                 .entryCount = (size_t)kernel->shader.bindings.count + 1,
                                 .entries = entries});
  gpu->base.counters.bind_groups++;
  // Only a caller's buffer can be destroyed, or of another device.
  wgops_status status = errors_collect(gpu, gpu->is_adopted ? WGOPS_INVALID : WGOPS_DEVICE_FAILED);
  if (status != WGOPS_OK) wgpuBindGroupRelease(group);
  *out_group = status == WGOPS_OK ? group : NULL;
  return status;
}

// With no `key`, the bind group is not cached: that would keep a borrowed buffer alive.
static wgops_status bind_and_dispatch(gpu *gpu, const gpu_kernel *kernel, const buffer *buffers,
                                      const uint64_t *key, size_t key_bytes, dispatch *dispatch) {
  WGPUBindGroupEntry entries[MOST_BINDINGS + 1];
  describe_bindings(gpu, &kernel->shader, buffers, entries);
  if (gpu->bind_groups.count == MOST_BIND_GROUPS) clear_bind_groups(gpu);
  TRY(create_bind_group(gpu, kernel, entries, &dispatch->bind_group));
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

wgops_status pipeline_launch(gpu *gpu, gpu_kernel *kernel, const buffer *buffers) {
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
