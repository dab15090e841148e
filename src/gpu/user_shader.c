// A user's own WGSL, run as it stands.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/tensor.h"
#include "gpu/runtime.h"

enum { MOST_OVERRIDES = 64, UNIFORM_SIZE = 1024 };

struct wgops_shader {
  gpu *gpu;
  WGPUComputePipeline pipeline;
  WGPUBindGroup bind_group;
  uint32_t grid[3];
  int binding_count;
  wgops_tensor *tensors[MOST_BINDINGS];
  WGPUBuffer uniforms[MOST_BINDINGS];
};

// What follows the next `@name(` from `at` on that is not in a line comment; or NULL.
static const char *next_attribute(const char *at, const char *name) {
  while ((at = strpbrk(at, "@/"))) {
    if (at[0] == '/' && at[1] == '/') {
      at += strcspn(at, "\n");
    } else if (*at++ == '@' && strncmp(at, name, strlen(name)) == 0) {
      return at + strlen(name) + strspn(at + strlen(name), " (");
    }
  }
  return NULL;
}

// A layout of our own must agree with the shader on this. An automatic one would, but it refuses
// the bindings that the entry point does not use.
static bool is_writable(const char *source, int number) {
  for (const char *at = source; (at = next_attribute(at, "binding"));) {
    if (strtol(at, NULL, 10) == number) return memmem(at, strcspn(at, ";"), "read_write", 10);
  }
  return false;
}

// A number, or the value given for an override. Anything else counts as 1 and is left to WebGPU.
static double size_argument(const wgops_shader_options *options, const char *at) {
  size_t length = strcspn(at, " ,)");
  for (int i = 0; i < options->override_count; i++) {
    const char *name = options->overrides[i].name;
    if (strlen(name) == length && strncmp(name, at, length) == 0)
      return options->overrides[i].value;
  }
  return isdigit((uint8_t)*at) ? strtod(at, NULL) : 1;
}

// wgpu-native does not check a workgroup size that comes from overrides.
static wgops_status check_workgroup_size(const gpu *gpu, const wgops_shader_options *options) {
  for (const char *at = options->source; (at = next_attribute(at, "workgroup_size"));) {
    double threads = 1;
    for (const char *argument = at; *argument && *argument != ')';) {
      threads *= size_argument(options, argument);
      argument += strcspn(argument, ",)");
      argument += strspn(argument, ", \t\r\n");
    }
    if (threads < 1 || threads > gpu->target.max_workgroup_size) {
      return fail(WGOPS_UNSUPPORTED, "%s: the device has no workgroups of %g; its limit is %d",
                  options->file_name, threads, gpu->target.max_workgroup_size);
    }
  }
  return WGOPS_OK;
}

static wgops_status check_limits(const gpu *gpu, const wgops_shader_options *options) {
  if (options->binding_count > MOST_BINDINGS || options->override_count > MOST_OVERRIDES) {
    return fail(WGOPS_UNSUPPORTED, "%s: the limits are %d bindings and %d overrides",
                options->file_name, MOST_BINDINGS, MOST_OVERRIDES);
  }
  for (int axis = 0; axis < 3; axis++) {
    if ((uint64_t)options->workgroups[axis] > gpu->limits.maxComputeWorkgroupsPerDimension) {
      return fail(WGOPS_UNSUPPORTED, "%s: %lld workgroups are past the limit of %u on one axis",
                  options->file_name, (long long)options->workgroups[axis],
                  gpu->limits.maxComputeWorkgroupsPerDimension);
    }
  }
  for (int i = 0; i < options->binding_count; i++) {
    const wgops_binding *binding = &options->bindings[i];
    if (binding->tensor && (binding->tensor->device != &gpu->base || binding->tensor->borrowed)) {
      return fail(WGOPS_INVALID, "binding %d is wrapped, or on another device", binding->number);
    }
    uint64_t bytes = binding->tensor ? wgops_tensor_bytes(binding->tensor) : binding->uniform_bytes;
    uint64_t limit = binding->tensor ? gpu->limits.maxStorageBufferBindingSize : UNIFORM_SIZE;
    if (limit > (uint64_t)gpu->target.segment_bytes) limit = (uint64_t)gpu->target.segment_bytes;
    if (bytes > limit) {
      return fail(WGOPS_UNSUPPORTED, "%s: binding %d is past the limit of %llu bytes",
                  options->file_name, binding->number, (unsigned long long)limit);
    }
  }
  return check_workgroup_size(gpu, options);
}

// The compiler's report marks its place as "┌─ wgsl:LINE:COLUMN". Ours starts "FILE:LINE:COLUMN".
static wgops_status explain_failure(wgops_status status, const char *file_name) {
  const char *report = wgops_last_error();
  if (status != WGOPS_INVALID) return status;
  if (strstr(report, "apabilit") || strstr(report, "not yet implemented") ||
      strstr(report, "not yet supported")) {
    status = WGOPS_UNSUPPORTED;
  }
  const char *mark = strstr(report, "┌─");
  const char *place = mark ? strchr(mark, ':') : NULL;
  const char *cause = strstr(report, "error:");
  if (!place) place = "";
  return fail(status, "%s%.*s: %s", file_name, (int)strcspn(place, "\n"), place,
              cause ? cause : report);
}

static wgops_status bind(wgops_shader *shader, const wgops_shader_options *options,
                         WGPUBindGroupLayout layout) {
  gpu *gpu = shader->gpu;
  WGPUBindGroupEntry entries[MOST_BINDINGS];
  for (int i = 0; i < options->binding_count; i++) {
    const wgops_binding *binding = &options->bindings[i];
    shader->tensors[shader->binding_count++] = wgops_tensor_retain(binding->tensor);
    entries[i] = (WGPUBindGroupEntry){.binding = (uint32_t)binding->number, .size = UNIFORM_SIZE};
    if (binding->tensor) {
      entries[i].buffer = memory_of(&binding->tensor->buffer)->handle;
      entries[i].size = (uint64_t)round_up(max64(tensor_bytes(binding->tensor), 1), BUFFER_PADDING);
      continue;
    }
    uint8_t padded[UNIFORM_SIZE] = {0};
    if (binding->uniform_bytes) memcpy(padded, binding->uniform, binding->uniform_bytes);
    TRY(create_buffer(gpu, WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst, UNIFORM_SIZE,
                      &shader->uniforms[i]));
    entries[i].buffer = shader->uniforms[i];
    wgpuQueueWriteBuffer(gpu->queue, shader->uniforms[i], 0, padded, sizeof padded);
  }
  return create_bind_group(gpu, layout, entries, options->binding_count, WGOPS_INVALID,
                           &shader->bind_group);
}

static wgops_status compile(wgops_shader *shader, const wgops_shader_options *options) {
  gpu *gpu = shader->gpu;
  WGPUConstantEntry constants[MOST_OVERRIDES];
  for (int i = 0; i < options->override_count; i++) {
    constants[i] = (WGPUConstantEntry){.key = string_view(options->overrides[i].name),
                                       .value = options->overrides[i].value};
  }
  WGPUBindGroupLayoutEntry entries[MOST_BINDINGS];
  for (int i = 0; i < options->binding_count; i++) {
    int number = options->bindings[i].number;
    WGPUBufferBindingType storage = storage_type(is_writable(options->source, number));
    entries[i] =
        layout_entry(number, options->bindings[i].tensor ? storage : WGPUBufferBindingType_Uniform);
  }
  errors_watch(gpu);
  WGPUBindGroupLayout layout = create_layout(gpu, entries, options->binding_count);
  shader->pipeline = create_pipeline(
      gpu, options->source, layout,
      (WGPUProgrammableStageDescriptor){.entryPoint = string_view(options->entry),
                                        .constantCount = (size_t)options->override_count,
                                        .constants = constants});
  wgops_status status = errors_collect(gpu, WGOPS_INVALID);
  if (status == WGOPS_OK) status = bind(shader, options, layout);
  wgpuBindGroupLayoutRelease(layout);
  return explain_failure(status, options->file_name);
}

wgops_status wgops_shader_create(wgops_device *device, const wgops_shader_options *options,
                                 wgops_shader **out_shader) {
  REQUIRE(device && options && out_shader);
  REQUIRE(options->source && options->file_name);
  *out_shader = NULL;
  if (device->info.kind == WGOPS_DEVICE_CPU) {
    return fail(WGOPS_UNSUPPORTED, "%s: WGSL needs a GPU device", options->file_name);
  }
  TRY(check_limits(gpu_of(device), options));
  wgops_shader *shader = calloc(1, sizeof *shader);
  if (!shader) return fail_no_memory();
  shader->gpu = gpu_of(device_retain(device));
  for (int axis = 0; axis < 3; axis++) {
    shader->grid[axis] = (uint32_t)max64(options->workgroups[axis], 1);
  }
  device_lock(device);
  wgops_status status = device_unlock(device, compile(shader, options));
  if (status != WGOPS_OK) wgops_shader_release(shader);
  *out_shader = status == WGOPS_OK ? shader : NULL;
  return status;
}

wgops_status wgops_shader_run(wgops_shader *shader) {
  REQUIRE(shader);
  gpu *gpu = shader->gpu;
  dispatch dispatch = {.pipeline = shader->pipeline, .bind_group = shader->bind_group};
  memcpy(dispatch.grid, shader->grid, sizeof dispatch.grid);
  device_lock(&gpu->base);
  for (int i = 0; i < shader->binding_count; i++) {
    wgops_tensor *tensor = shader->tensors[i];
    if (!tensor) continue;
    tensor->mirrored = false;
    memory_of(&tensor->buffer)->last_batch = gpu->batch.number;
    dispatch.work = max64(dispatch.work, min64(tensor->count, (int64_t)shader->grid[0] << 10));
  }
  return device_unlock(&gpu->base, batch_dispatch(gpu, &dispatch));
}

void wgops_shader_release(wgops_shader *shader) {
  if (!shader) return;
  gpu *gpu = shader->gpu;
  device_lock(&gpu->base);
  batch_submit(gpu);
  if (shader->pipeline) wgpuComputePipelineRelease(shader->pipeline);
  if (shader->bind_group) wgpuBindGroupRelease(shader->bind_group);
  for (int i = 0; i < shader->binding_count; i++) {
    wgops_tensor_release(shader->tensors[i]);
    if (shader->uniforms[i]) wgpuBufferRelease(shader->uniforms[i]);
  }
  device_unlock(&gpu->base, WGOPS_OK);
  wgops_device_release(&gpu->base);
  free(shader);
}
