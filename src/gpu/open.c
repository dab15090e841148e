// Finding adapters, and opening and closing devices on them.
#include <stdlib.h>

#include "core/numbers.h"
#include "gpu/gpu.h"
#include "gpu/runtime.h"

enum { MOST_ADAPTERS = 64 };

// Up to here, an element's index within a binding fits 32 bits for every dtype.
enum { MOST_BINDING_BYTES = 1 << 30 };

typedef struct adapters {
  WGPUInstance instance;
  WGPUAdapter handles[MOST_ADAPTERS];  // Best first.
  int count;
} adapters;

static int preference(WGPUAdapter adapter) {
  WGPUAdapterInfo info = {0};
  wgpuAdapterGetInfo(adapter, &info);
  WGPUAdapterType type = info.adapterType;
  wgpuAdapterInfoFreeMembers(info);
  if (type == WGPUAdapterType_CPU) return 0;
  return type == WGPUAdapterType_DiscreteGPU ? 3 : type == WGPUAdapterType_IntegratedGPU ? 2 : 1;
}

static adapters find_adapters(void) {
  adapters found = {.instance = native_instance()};
  if (found.instance) found.count = native_adapters(found.instance, found.handles, MOST_ADAPTERS);
  for (int i = 1; i < found.count; i++) {
    for (int j = i; j > 0 && preference(found.handles[j]) > preference(found.handles[j - 1]); j--) {
      WGPUAdapter better = found.handles[j];
      found.handles[j] = found.handles[j - 1];
      found.handles[j - 1] = better;
    }
  }
  return found;
}

static void release_adapters(adapters *found) {
  for (int i = 0; i < found->count; i++) wgpuAdapterRelease(found->handles[i]);
  if (found->instance) wgpuInstanceRelease(found->instance);
}

static uint64_t largest_tensor(const WGPULimits *limits) {
  return (limits->maxBufferSize >> 52 ? 1ULL << 52 : limits->maxBufferSize) & ~255ULL;
}

static void describe(WGPUAdapter adapter, wgops_device_info *out_info) {
  WGPUAdapterInfo info = {0};
  WGPULimits limits = {0};
  wgpuAdapterGetInfo(adapter, &info);
  wgpuAdapterGetLimits(adapter, &limits);
  *out_info = (wgops_device_info){.kind = info.adapterType == WGPUAdapterType_CPU
                                              ? WGOPS_DEVICE_SOFTWARE_GPU
                                              : WGOPS_DEVICE_GPU,
                                  .max_tensor_bytes = largest_tensor(&limits)};
  const char *api = info.backendType == WGPUBackendType_Metal   ? "Metal"
                    : info.backendType == WGPUBackendType_D3D12 ? "D3D12"
                                                                : "Vulkan";
  snprintf(out_info->name, sizeof out_info->name, "%.*s", (int)info.device.length,
           info.device.data);
  snprintf(out_info->driver, sizeof out_info->driver, "%s %.*s", api, (int)info.description.length,
           info.description.data);
  wgpuAdapterInfoFreeMembers(info);
}

int gpu_list(wgops_device_info *out_infos, int capacity) {
  adapters found = find_adapters();
  for (int i = 0; i < found.count && i < capacity; i++) describe(found.handles[i], &out_infos[i]);
  release_adapters(&found);
  return found.count;
}

static void note_loss(gpu *gpu, WGPUStringView message) {
  if (*gpu->loss) return;
  snprintf(gpu->loss, sizeof gpu->loss, "%.*s.", (int)message.length, message.data);
}

static void on_lost(const WGPUDevice *device, WGPUDeviceLostReason reason, WGPUStringView message,
                    void *gpu, void *unused) {
  (void)device, (void)reason, (void)unused;
  note_loss(gpu, message);
}

// After an error that no scope expected, nothing more can safely be submitted.
static void on_stray_error(const WGPUDevice *device, WGPUErrorType type, WGPUStringView message,
                           void *gpu, void *unused) {
  (void)device, (void)type, (void)unused;
  note_loss(gpu, message);
}

static void on_device(WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message,
                      void *context, void *unused) {
  (void)unused;
  gpu *gpu = context;
  gpu->device = device;
  if (status != WGPURequestDeviceStatus_Success) note_loss(gpu, message);
}

// Features only ever speed things up, or let a user's own shader run.
static wgops_status request_device(gpu *gpu, WGPUAdapter adapter, bool default_limits) {
  WGPUFeatureName wanted[] = {WGPUFeatureName_TimestampQuery, WGPUFeatureName_ShaderF16,
                              native_subgroup_feature(), native_u64_feature()};
  size_t count = 0;
  for (int i = 0; i < COUNT_OF(wanted) && !default_limits; i++) {
    if (wgpuAdapterHasFeature(adapter, wanted[i])) wanted[count++] = wanted[i];
  }
  wgpuAdapterGetLimits(adapter, &gpu->limits);
  WGPUDeviceDescriptor descriptor = {
      .requiredFeatureCount = count,
      .requiredFeatures = wanted,
      .requiredLimits = default_limits ? NULL : &gpu->limits,
      .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                 .callback = on_lost,
                                 .userdata1 = gpu},
      .uncapturedErrorCallbackInfo = {.callback = on_stray_error, .userdata1 = gpu}};
  wgpuAdapterRequestDevice(
      adapter, &descriptor,
      (WGPURequestDeviceCallbackInfo){
          .mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_device, .userdata1 = gpu});
  if (gpu->device) return WGOPS_OK;
  return fail(WGOPS_DEVICE_FAILED, "cannot open %s: %s", gpu->base.info.name, gpu->loss);
}

static gpu_target target_of(const gpu *gpu) {
  const WGPULimits *limits = &gpu->limits;
  int64_t binding_bytes = limits->maxStorageBufferBindingSize < MOST_BINDING_BYTES
                              ? (int64_t)limits->maxStorageBufferBindingSize
                              : MOST_BINDING_BYTES;
  gpu_target target = default_gpu_target;
  target.profile.max_bindings = (int)min64(limits->maxStorageBuffersPerShaderStage, MOST_BINDINGS);
  target.profile.max_binding_bytes = (int64_t)1 << floor_log2(binding_bytes);
  target.max_workgroup_size =
      (int)min64(limits->maxComputeInvocationsPerWorkgroup, limits->maxComputeWorkgroupSizeX);
  target.max_workgroup_bytes = (int)min64(limits->maxComputeWorkgroupStorageSize, INT32_MAX);
  target.has_u64 = wgpuDeviceHasFeature(gpu->device, native_u64_feature());
  target.has_subgroups = wgpuDeviceHasFeature(gpu->device, native_subgroup_feature());
  return target;
}

static wgops_status create_own_buffer(gpu *gpu, buffer *out_buffer) {
  enum { BYTES = 256 };
  *out_buffer = (buffer){.capacity = BYTES, .id = (uint64_t)++gpu->base.counters.buffers};
  return gpu_allocate(&gpu->base, BYTES, &out_buffer->memory);
}

static wgops_status generate_probe(shader *shader) {
  shader_bind(shader, "found", "u32", (shader_binding){.writable = true});
  shader_main(shader, 1,
              "found[0] = u32(probe_fma(group)); found[1] = u32(probe_halves(group)); "
              "found[2] = u32(probe_exp2(group));");
  shader->workgroups = 1;
  return shader_finish(shader);
}

static wgops_status probe_habits(gpu *gpu) {
  executable *probe = NULL;
  TRY(gpu_kernel_create(gpu, generate_probe, NULL, &(wgops_tuning){0}, &probe));
  wgops_status status = gpu_launch(&gpu->base, probe, &gpu->scratch_buffer, NULL);
  gpu_discard(&gpu->base, probe);
  TRY(status);
  uint32_t found[3];
  TRY(gpu_read(&gpu->base, &gpu->scratch_buffer, found, sizeof found));
  gpu->target.habits =
      (wgsl_habits){.fuses_fma = found[0], .rounds_halves = found[1], .exp2_keeps_nan = found[2]};
  return WGOPS_OK;
}

// Falling short of any other limit gives an error before anything is encoded.
static wgops_status check_limits(const WGPULimits *limits) {
  if (limits->maxComputeWorkgroupsPerDimension >= MAX_GROUPS_PER_AXIS &&
      limits->maxStorageBufferBindingSize >= 1 << 20 &&
      limits->minUniformBufferOffsetAlignment <= UNIFORM_ALIGNMENT &&
      limits->minStorageBufferOffsetAlignment <=
          (uint32_t)default_gpu_target.profile.binding_alignment) {
    return WGOPS_OK;
  }
  return fail(WGOPS_UNSUPPORTED,
              "the device's limits on workgroups or bindings are below WebGPU's defaults");
}

static wgops_status equip(gpu *gpu, bool default_limits) {
  gpu->queue = wgpuDeviceGetQueue(gpu->device);
  wgpuDeviceGetLimits(gpu->device, &gpu->limits);
  TRY(check_limits(&gpu->limits));
  gpu->target = default_limits ? default_gpu_target : target_of(gpu);
  gpu->base.profile = gpu->target.profile;
  gpu->base.info.max_tensor_bytes =
      default_limits ? DEFAULT_BUFFER_BYTES : largest_tensor(&gpu->limits);
  gpu->batch.number = 1;
  TRY(create_buffer(gpu, WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst, UNIFORM_BYTES,
                    &gpu->uniforms.handle));
  TRY(create_own_buffer(gpu, &gpu->fault_buffer));
  TRY(create_own_buffer(gpu, &gpu->scratch_buffer));
  if (wgpuDeviceHasFeature(gpu->device, WGPUFeatureName_TimestampQuery)) {
    gpu->timestamps = wgpuDeviceCreateQuerySet(
        gpu->device, &(WGPUQuerySetDescriptor){.type = WGPUQueryType_Timestamp, .count = 2});
  }
  return default_limits ? WGOPS_OK : probe_habits(gpu);
}

static void gpu_close(wgops_device *device) {
  gpu *gpu = gpu_of(device);
  if (gpu->device && batch_submit(gpu) == WGOPS_OK) native_wait(gpu->device, NULL);
  for (int i = 0; i < GPU_COPY_VARIANTS; i++) {
    if (gpu->copies[i]) gpu_discard(device, gpu->copies[i]);
  }
  if (gpu->multiply_adds) gpu_discard(device, gpu->multiply_adds);
  pipeline_release_pending(gpu);
  pipeline_clear_caches(gpu);
  for (int i = 0; i < STAGE_COUNT; i++) {
    stage_free(&gpu->uploads[i]);
    stage_free(&gpu->downloads[i]);
  }
  if (gpu->fault_buffer.memory) gpu_deallocate(device, gpu->fault_buffer.memory);
  if (gpu->scratch_buffer.memory) gpu_deallocate(device, gpu->scratch_buffer.memory);
  if (gpu->uniforms.handle) wgpuBufferRelease(gpu->uniforms.handle);
  if (gpu->timestamps) wgpuQuerySetRelease(gpu->timestamps);
  if (gpu->queue) wgpuQueueRelease(gpu->queue);
  if (gpu->device) wgpuDeviceRelease(gpu->device);
  if (gpu->instance) wgpuInstanceRelease(gpu->instance);
  free(gpu);
}

static const executor gpu_executor = {
    .close = gpu_close,
    .allocate = gpu_allocate,
    .deallocate = gpu_deallocate,
    .keeps = gpu_keeps,
    .write = gpu_write,
    .read = gpu_read,
    .prepare = gpu_prepare,
    .finish_preparing = gpu_compile_pending,
    .discard = gpu_discard,
    .launch = gpu_launch,
    .end_run = gpu_end_run,
    .wait = gpu_wait,
    .timer_start = gpu_timer_start,
    .timer_stop = gpu_timer_stop,
    .copy_variant_count = GPU_COPY_VARIANTS,
    .copy = gpu_copy,
    .multiply_add = gpu_multiply_add,
};

static gpu *create_gpu(WGPUAdapter adapter) {
  gpu *gpu = calloc(1, sizeof *gpu);
  if (!gpu) return NULL;
  gpu->base.executor = &gpu_executor;
  describe(adapter, &gpu->base.info);
  return gpu;
}

// Closes the GPU unless `status` and equipping it are both good.
static wgops_status finish_opening(gpu *gpu, wgops_status status,
                                   const wgops_device_options *options, wgops_device **out_device) {
  if (status == WGOPS_OK) status = equip(gpu, options->default_limits);
  if (status != WGOPS_OK) gpu_close(&gpu->base);
  *out_device = status == WGOPS_OK ? &gpu->base : NULL;
  return status;
}

wgops_status gpu_adopt(WGPUAdapter adapter, WGPUDevice device, const wgops_device_options *options,
                       wgops_device **out_device) {
  gpu *gpu = create_gpu(adapter);
  if (!gpu) return fail_no_memory();
  wgpuDeviceAddRef(device);
  gpu->device = device;
  gpu->is_adopted = true;
  return finish_opening(gpu, WGOPS_OK, options, out_device);
}

static wgops_status open_adapter(adapters *found, int index, const wgops_device_options *options,
                                 wgops_device **out_device) {
  if (!found->count) {
    return fail(WGOPS_DEVICE_FAILED, "there is no WebGPU adapter; is a Vulkan driver installed?");
  }
  if (index >= found->count) {
    return fail(WGOPS_INVALID, "there is no device %d; the last is %d", index + 1, found->count);
  }
  gpu *gpu = create_gpu(found->handles[index]);
  if (!gpu) return fail_no_memory();
  gpu->instance = found->instance;
  found->instance = NULL;
  wgops_status status = request_device(gpu, found->handles[index], options->default_limits);
  return finish_opening(gpu, status, options, out_device);
}

wgops_status gpu_open(int adapter, const wgops_device_options *options, wgops_device **out_device) {
  adapters found = find_adapters();
  wgops_status status = WGOPS_OK;
  if (adapter != GPU_BEST_HARDWARE || (found.count && preference(found.handles[0]))) {
    status = open_adapter(&found, (int)max64(adapter, 0), options, out_device);
  }
  release_adapters(&found);
  return status;
}
