// The state of an open GPU, shared by the files that drive it.
#pragma once

#include "core/table.h"
#include "gpu/generate/shader.h"
#include "gpu/native.h"

enum {
  WORD = 4,
  UNIFORM_BYTES = 1 << 20,
  UNIFORM_ALIGNMENT = 256,
  BATCHES_IN_FLIGHT = 8,
  MOST_FAULTS = 64,
  MOST_PENDING = 64,
  MOST_BINDINGS = 128,
  STAGE_COUNT = 3,
  GPU_COPY_VARIANTS = 9,
};

// What `buffer.memory` points to.
typedef struct gpu_memory {
  WGPUBuffer handle;
  struct gpu_memory *rest;  // What lies past the first segment; or NULL.
  uint64_t last_batch;      // The latest that uses it.
  int holds;                // By recordings. While there are any, it stays out of the pool,
  bool is_given_up;         // even if its owner is done with it.

  // A range of the caller's buffer.
  bool is_borrowed, is_loose;
  int64_t offset, bits;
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
  bool is_adopted;
  struct wgops_recording *recording;  // In progress: it takes the dispatches that a batch would.

  batch batch;
  uniform_slices uniforms;
  uint64_t submissions[BATCHES_IN_FLIGHT];  // By batch number.
  uint64_t latest_submission;
  stage uploads[STAGE_COUNT], downloads[STAGE_COUNT];

  buffer fault_buffer;  // One word: zero, or the fault_code() of one of `faults`.
  const char *faults[MOST_FAULTS];
  bool may_have_faulted;
  bool may_fault_unseen;  // A kernel that can fault has been recorded, to run at any time.

  table pipelines, bind_groups;
  struct pipeline *pending[MOST_PENDING];  // Not yet compiled.
  int pending_count;
  struct gpu_kernel *copies[GPU_COPY_VARIANTS], *multiply_adds;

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

// The bytes between where a binding must start and where the memory does.
static inline int64_t skipped_bytes(const gpu *gpu, const gpu_memory *memory) {
  return memory->offset & (gpu->limits.minStorageBufferOffsetAlignment - 1);
}

// ---- adapters.c and open.c

uint64_t largest_tensor(const WGPULimits *limits);
void describe_adapter(WGPUAdapter adapter, wgops_device_info *out_info);
wgops_status open_adapter(WGPUInstance instance, WGPUAdapter adapter,
                          const wgops_device_options *options, wgops_device **out_device);

// ---- errors.c: WebGPU reports errors apart from the calls that cause them.

void errors_watch(gpu *gpu);
// What went wrong since errors_watch(). A mistake in the calls gives `if_invalid`.
wgops_status errors_collect(gpu *gpu, wgops_status if_invalid);
wgops_status errors_if_lost(const gpu *gpu);
// A fault's text is remembered, and then found by the fault_code() that a shader writes.
void errors_expect_fault(gpu *gpu, const char *fault);
wgops_status errors_if_faulted(const gpu *gpu, uint32_t code);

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
// Submits on an adopted device, where work must keep its order with the caller's own.
wgops_status gpu_end_run(wgops_device *device);
wgops_status gpu_timer_start(wgops_device *device);
wgops_status gpu_timer_stop(wgops_device *device, double *out_seconds);

// ---- memory.c

// Where a byte of some memory is, and how many at most follow it in the same buffer.
typedef struct location {
  WGPUBuffer handle;
  int64_t offset, room;
} location;

location locate_byte(const gpu *gpu, const gpu_memory *memory, int64_t at);
wgops_status create_buffer(gpu *gpu, WGPUBufferUsage usage, int64_t bytes, WGPUBuffer *out_handle);
wgops_status gpu_allocate(wgops_device *device, int64_t bytes, void **out_memory);
void gpu_deallocate(wgops_device *device, void *memory);
// Submits the batch if it uses this memory.
wgops_status submit_uses_of(gpu *gpu, const gpu_memory *memory);

// ---- transfer.c

void stage_free(stage *stage);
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

static inline WGPUBindGroupLayoutEntry layout_entry(int number, WGPUBufferBindingType type) {
  return (WGPUBindGroupLayoutEntry){
      .binding = (uint32_t)number, .visibility = WGPUShaderStage_Compute, .buffer.type = type};
}

static inline WGPUBufferBindingType storage_type(bool writable) {
  return writable ? WGPUBufferBindingType_Storage : WGPUBufferBindingType_ReadOnlyStorage;
}

// The errors of these two go to the scope that the caller watches.
WGPUBindGroupLayout create_layout(const gpu *gpu, const WGPUBindGroupLayoutEntry *entries,
                                  int count);
WGPUComputePipeline create_pipeline(const gpu *gpu, const char *source, WGPUBindGroupLayout layout,
                                    WGPUProgrammableStageDescriptor stage);
wgops_status pipeline_acquire(gpu *gpu, const shader *shader, pipeline **out_pipeline);
// A driver takes up to a quarter of a second for one shader, so a plan's are compiled in parallel.
wgops_status gpu_compile_pending(wgops_device *device);
void pipeline_release(void *released);
void pipeline_release_pending(gpu *gpu);
void pipeline_clear_caches(gpu *gpu);

// ---- bind.c

typedef struct gpu_kernel {
  executable base;
  shader shader;
  pipeline *pipeline;
  uint32_t uniform_offset;
  wgops_tuning asked;        // As it was before defaults were filled in.
  struct gpu_kernel *loose;  // The same kernel for the loose memory that it last met; or NULL.
} gpu_kernel;

static inline uint32_t uniform_bytes(const shader *shader) {
  return (uint32_t)shader->uniforms.count * sizeof(uint32_t);
}

// Gives an entry for the uniforms and one for each binding.
void describe_bindings(const gpu *gpu, const shader *shader, const buffer *buffers,
                       WGPUBindGroupEntry *out_entries);
wgops_status create_bind_group(gpu *gpu, WGPUBindGroupLayout layout,
                               const WGPUBindGroupEntry *entries, int count,
                               wgops_status if_invalid, WGPUBindGroup *out_group);
wgops_status bind_kernel(gpu *gpu, const gpu_kernel *kernel, const WGPUBindGroupEntry *entries,
                         WGPUBindGroup *out_group);
// Queues the kernel, with uniforms and bindings as they now stand in its shader.
wgops_status queue_kernel(gpu *gpu, gpu_kernel *kernel, const buffer *buffers);
void clear_bind_groups(gpu *gpu);

// ---- launch.c

// Finishes and compiles a shader that was written without a kernel, and takes it over.
wgops_status gpu_kernel_create(gpu *gpu, shader *written, gpu_kernel **out_kernel);
void gpu_kernel_free(gpu *gpu, gpu_kernel *kernel);
wgops_status gpu_prepare(wgops_device *device, const kernel *kernel, const wgops_tuning *tuning,
                         executable **out_executable);
void gpu_discard(wgops_device *device, executable *executable);
wgops_status gpu_launch(wgops_device *device, executable *executable, const buffer *buffers,
                        const uint64_t *scalars);

// ---- guest.c

// Whether a copy can use this memory, which only a borrowed range may not allow.
wgops_status check_copyable(gpu *gpu, const gpu_memory *memory, WGPUBufferUsage usage,
                            const char *usage_name);

// ---- record.c

wgops_status recording_note(struct wgops_recording *recording, const gpu_kernel *kernel,
                            const buffer *buffers);
bool gpu_keeps(const buffer *buffer);

// ---- ceiling.c

wgops_status gpu_copy(wgops_device *device, int variant, const buffer *from, int64_t from_bytes,
                      const buffer *to, int64_t to_bytes);
wgops_status gpu_multiply_add(wgops_device *device, int64_t count, const buffer *sink);
