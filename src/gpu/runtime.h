// The state of an open GPU, shared by the files that drive it.
#pragma once

#include "core/table.h"
#include "gpu/native.h"
#include "gpu/shader.h"

enum {
  UNIFORM_BYTES = 1 << 20,
  BATCHES_IN_FLIGHT = 8,
  MOST_FAULTS = 64,
  MOST_BINDINGS = 128,
  STAGE_COUNT = 3,
  GPU_COPY_VARIANTS = 9,
};

// What `buffer.memory` points to.
typedef struct gpu_memory {
  WGPUBuffer handle;
  uint64_t last_batch;  // The latest that uses it.
} gpu_memory;

// Commands that are encoded, but not yet submitted.
typedef struct batch {
  uint64_t number;
  WGPUCommandEncoder encoder;
  WGPUComputePassEncoder pass;
  WGPUComputePipeline pipeline;  // This and the next two are as the pass has them.
  WGPUBindGroup bind_group;
  uint32_t uniform_offset;
  int dispatches;
  int64_t work;
  int64_t backlog;  // Dispatches that the host could encode before the GPU runs dry, at least.
} batch;

// One buffer for the uniforms of all dispatches, and the host's copy of it.
typedef struct uniform_slices {
  WGPUBuffer handle;
  uint32_t used, uploaded;
  uint8_t bytes[UNIFORM_BYTES];
} uniform_slices;

// A buffer that the host can map, for one direction.
typedef struct stage {
  WGPUBuffer handle;
  int64_t capacity;
  uint64_t submission;
  enum { STAGE_UNMAPPED, STAGE_PENDING, STAGE_MAPPED } state;
} stage;

typedef struct gpu {
  wgops_device base;
  gpu_target target;
  WGPUInstance instance;
  WGPUDevice device;
  WGPUQueue queue;
  WGPULimits limits;
  char loss[256];  // Why the device was lost, or empty.

  batch batch;
  uniform_slices uniforms;
  uint64_t submissions[BATCHES_IN_FLIGHT];  // By batch number.
  uint64_t latest_submission;
  stage uploads[STAGE_COUNT], downloads[STAGE_COUNT];

  buffer fault_buffer;  // One word: zero, or the fault_code() of one of `faults`.
  const char *faults[MOST_FAULTS];
  bool may_have_faulted;

  table pipelines, bind_groups;
  executable *copies[GPU_COPY_VARIANTS], *multiply_adds;

  WGPUQuerySet timestamps;  // NULL where the device has none.
  buffer scratch_buffer;    // For timestamps and the probe.
  enum { TIMER_OFF, TIMER_ARMED, TIMER_RUNNING } timer;
  double timer_start;
} gpu;

static inline gpu *gpu_of(wgops_device *device) { return (gpu *)device; }
static inline gpu_memory *memory_of(const buffer *buffer) { return buffer->memory; }
static inline WGPUStringView string_view(const char *text) {
  return (WGPUStringView){text, WGPU_STRLEN};
}

// ---- errors.c: WebGPU reports errors apart from the calls that cause them.

void errors_watch(gpu *gpu);
// What went wrong since errors_watch(). A mistake in the calls gives `if_invalid`.
wgops_status errors_collect(gpu *gpu, wgops_status if_invalid);
wgops_status errors_if_lost(const gpu *gpu);

// ---- batch.c

typedef struct dispatch {
  WGPUComputePipeline pipeline;
  WGPUBindGroup bind_group;
  const void *uniforms;  // For binding 0, at a dynamic offset; or NULL.
  uint32_t uniform_bytes;
  uint32_t *uniform_offset;  // Where they were last placed, which is tried first.
  uint32_t grid[3];
  int64_t work;  // In points, roughly.
} dispatch;

// The batch's encoder, outside any pass.
WGPUCommandEncoder batch_encoder(gpu *gpu);
// Call this before noting which batch a dispatch's buffers are in: it may start a new one.
wgops_status batch_make_room(gpu *gpu, uint32_t uniform_bytes);
wgops_status batch_dispatch(gpu *gpu, const dispatch *dispatch);
wgops_status batch_submit(gpu *gpu);
wgops_status gpu_timer_start(wgops_device *device);
wgops_status gpu_timer_stop(wgops_device *device, double *out_seconds);

// ---- memory.c

wgops_status create_buffer(gpu *gpu, WGPUBufferUsage usage, int64_t bytes, WGPUBuffer *out_handle);
void stage_free(stage *stage);
wgops_status gpu_allocate(wgops_device *device, int64_t bytes, void **out_memory);
void gpu_deallocate(wgops_device *device, void *memory);
wgops_status gpu_write(wgops_device *device, const buffer *to, const void *data, int64_t bytes);
wgops_status gpu_read(wgops_device *device, const buffer *from, void *out_data, int64_t bytes);
wgops_status gpu_wait(wgops_device *device);

// ---- pipeline.c

// A compiled shader with the layout of its bindings, shared by the kernels that have its text.
typedef struct pipeline {
  int references;
  uint64_t id;
  WGPUComputePipeline handle;
  WGPUBindGroupLayout layout;
  text source;
} pipeline;

// Errors go to the scope that the caller watches.
WGPUComputePipeline create_pipeline(const gpu *gpu, const char *source, WGPUBindGroupLayout layout,
                                    WGPUProgrammableStageDescriptor stage);
wgops_status pipeline_acquire(gpu *gpu, const shader *shader, pipeline **out_pipeline);
void pipeline_release(void *released);

typedef struct gpu_kernel {
  executable base;
  shader shader;
  pipeline *pipeline;
  uint32_t uniform_offset;
} gpu_kernel;

// Queues the kernel, with uniforms and bindings as they now stand in its shader.
wgops_status pipeline_launch(gpu *gpu, gpu_kernel *kernel, const buffer *buffers);
void pipeline_clear_caches(gpu *gpu);

// ---- launch.c

// Has `generate` write a shader, and compiles it.
wgops_status gpu_kernel_create(gpu *gpu, wgops_status (*generate)(shader *shader),
                               const kernel *kernel, const wgops_tuning *tuning,
                               executable **out_executable);
wgops_status gpu_prepare(wgops_device *device, const kernel *kernel, const wgops_tuning *tuning,
                         executable **out_executable);
void gpu_discard(wgops_device *device, executable *executable);
wgops_status gpu_launch(wgops_device *device, executable *executable, const buffer *buffers,
                        const uint64_t *scalars);

// ---- ceiling.c

wgops_status gpu_copy(wgops_device *device, int variant, const buffer *from, int64_t from_bytes,
                      const buffer *to, int64_t to_bytes);
wgops_status gpu_multiply_add(wgops_device *device, int64_t count, const buffer *sink);
