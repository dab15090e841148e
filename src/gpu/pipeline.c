// Compiling shaders, which is slow, and so is cached and done in parallel.
#include <stdlib.h>

#include "core/team.h"
#include "gpu/generate/library.h"
#include "gpu/runtime.h"

enum { MOST_PIPELINES = 1024 };

WGPUBindGroupLayout create_layout(const gpu *gpu, const WGPUBindGroupLayoutEntry *entries,
                                  int count) {
  return wgpuDeviceCreateBindGroupLayout(
      gpu->device,
      &(WGPUBindGroupLayoutDescriptor){.entryCount = (size_t)count, .entries = entries});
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
  TRY(wgsl_link(&pipeline->source));
  WGPUBindGroupLayoutEntry entries[MOST_BINDINGS + 1] = {
      layout_entry(0, WGPUBufferBindingType_Uniform)};
  entries[0].buffer.hasDynamicOffset = true;
  for (int i = 0; i < shader->bindings.count; i++) {
    entries[i + 1] = layout_entry(i + 1, storage_type(shader->bindings.items[i].writable));
  }
  errors_watch(gpu);
  pipeline->layout = create_layout(gpu, entries, shader->bindings.count + 1);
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

void pipeline_clear_caches(gpu *gpu) {
  clear_bind_groups(gpu);
  table_clear(&gpu->pipelines, pipeline_release);
}
