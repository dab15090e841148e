// The ceilings: wgsl/copy.wgsl at several workgroup sizes and vectors per thread, and
// wgsl/multiply_add.wgsl.
#include "core/numbers.h"
#include "gpu/runtime.h"

enum { VECTOR = 16, VECTORS_PER_LINE = 8 };

static wgops_status create_copy(gpu *gpu, int workgroup_size, int vectors, gpu_kernel **out_copy) {
  shader shader = {.target = &gpu->target};
  shader_bind(&shader, "copy_from", "vec4u", (shader_binding){.buffer = 0});
  shader_bind(&shader, "copy_to", "vec4u", (shader_binding){.buffer = 1, .writable = true});
  shader_main(&shader, workgroup_size, code_of("copy_vectors(group, thread, %du);", vectors).text);
  return gpu_kernel_create(gpu, &shader, out_copy);
}

wgops_status gpu_copy(wgops_device *device, int variant, const buffer *from, int64_t from_bytes,
                      const buffer *to, int64_t to_bytes) {
  gpu *gpu = gpu_of(device);
  int size = (int)min64(128 << variant % 3, gpu->target.max_workgroup_size);
  int vectors = 1 << variant / 3;
  if (!gpu->copies[variant]) TRY(create_copy(gpu, size, vectors, &gpu->copies[variant]));
  gpu_kernel *copy = gpu->copies[variant];
  shader *shader = &copy->shader;
  const profile *profile = &gpu->target.profile;
  int64_t bytes[] = {from_bytes, to_bytes};
  int64_t pieces = ceil_div(max64(from_bytes, to_bytes), profile->max_binding_bytes);
  for (int64_t piece = 0; piece < pieces; piece++) {
    int64_t lengths[2];
    for (int side = 0; side < 2; side++) {
      int64_t step = round_up(ceil_div(bytes[side], pieces), profile->binding_alignment);
      // Steps of a power of two meet the seams between buffers.
      if (bytes[side] > gpu->target.segment_bytes) step = (int64_t)1 << ceil_log2(step);
      lengths[side] = ceil_div(clamp64(bytes[side] - piece * step, 0, step), VECTOR);
      shader->bindings.items[side].offset = lengths[side] ? piece * step : 0;
    }
    shader->work = max64(max64(lengths[0], lengths[1]), 1);
    shader->workgroups = ceil_div(shader->work, (int64_t)size * vectors);
    for (int side = 0; side < 2; side++) {
      int64_t share = round_up(ceil_div(lengths[side], shader->workgroups), VECTORS_PER_LINE);
      shader->uniforms.items[side] = (uint32_t)share;
      shader->uniforms.items[2 + side] = (uint32_t)lengths[side];
    }
    TRY(queue_kernel(gpu, copy, (buffer[]){*from, *to}));
  }
  return WGOPS_OK;
}

enum { SUM_THREADS = 256, SUMS_PER_ROUND = 128, ENOUGH_WORKGROUPS = 8192, MOST_ROUNDS = 1024 };

wgops_status gpu_multiply_add(wgops_device *device, int64_t count, const buffer *sink) {
  gpu *gpu = gpu_of(device);
  if (!gpu->multiply_adds) {
    shader shader = {.target = &gpu->target};
    shader_bind(&shader, "multiply_add_sink", "vec4f", (shader_binding){.writable = true});
    shader_main(&shader, SUM_THREADS, "multiply_add_rounds(thread);");
    TRY(gpu_kernel_create(gpu, &shader, &gpu->multiply_adds));
  }
  gpu_kernel *sums = gpu->multiply_adds;
  int64_t shares = max64(count / SUM_THREADS / SUMS_PER_ROUND, 1);
  int64_t rounds = clamp64(shares / ENOUGH_WORKGROUPS, 1, MOST_ROUNDS);
  sums->shader.uniforms.items[0] = (uint32_t)rounds;
  sums->shader.workgroups = shares / rounds;
  sums->shader.work = sums->shader.workgroups * SUM_THREADS;
  return queue_kernel(gpu, sums, sink);
}
