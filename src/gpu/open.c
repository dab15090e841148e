// Opening and closing a device.
#include <stdlib.h>

#include "core/numbers.h"
#include "gpu/gpu.h"
#include "gpu/runtime.h"

// Up to here, an element's index within a binding fits 32 bits for every dtype.
enum { MOST_BINDING_BYTES = 1 << 30 };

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

static wgops_status probe_habits(gpu *gpu) {
  shader shader = {.target = &gpu->target, .workgroups = 1};
  shader_bind(&shader, "found", "u32", (shader_binding){.writable = true});
  shader_main(&shader, 1,
              "found[0] = u32(probe_fma(group)); found[1] = u32(probe_halves(group)); "
              "found[2] = u32(probe_exp2(group));");
  gpu_kernel *probe = NULL;
  TRY(gpu_kernel_create(gpu, &shader, &probe));
  wgops_status status = queue_kernel(gpu, probe, &gpu->scratch_buffer);
  gpu_kernel_free(gpu, probe);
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
  for (int i = 0; i < GPU_COPY_VARIANTS; i++) gpu_kernel_free(gpu, gpu->copies[i]);
  gpu_kernel_free(gpu, gpu->multiply_adds);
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
  describe_adapter(adapter, &gpu->base.info);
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

wgops_status open_adapter(WGPUInstance instance, WGPUAdapter adapter,
                          const wgops_device_options *options, wgops_device **out_device) {
  gpu *gpu = create_gpu(adapter);
  if (!gpu) return fail_no_memory();
  wgpuInstanceAddRef(instance);
  gpu->instance = instance;
  return finish_opening(gpu, request_device(gpu, adapter, options->default_limits), options,
                        out_device);
}
