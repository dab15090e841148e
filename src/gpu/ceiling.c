// The ceilings: wgsl/copy.wgsl at several workgroup sizes and vectors per thread, and
// wgsl/multiply_add.wgsl.
#include "core/numbers.h"
#include "gpu/runtime.h"

enum { VECTOR = 16, VECTORS_PER_LINE = 8 };

static wgops_status generate_copy(shader *shader) {
  const int *knobs = shader->tuning.knobs;
  shader_bind(shader, "copy_from", "vec4u", (shader_binding){.buffer = 0});
  shader_bind(shader, "copy_to", "vec4u", (shader_binding){.buffer = 1, .writable = true});
  shader_main(shader, knobs[WGOPS_WORKGROUP_SIZE],
              code_of("copy_vectors(group, thread, %du);", knobs[WGOPS_VECTORS_PER_THREAD]).text);
  return shader_finish(shader);
}

wgops_status gpu_copy(wgops_device *device, int variant, const buffer *from, int64_t from_bytes,
                      const buffer *to, int64_t to_bytes) {
  gpu *gpu = gpu_of(device);
  int size = (int)min64(128 << variant % 3, gpu->target.max_workgroup_size);
  int vectors = 1 << variant / 3;
  if (!gpu->copies[variant]) {
    wgops_tuning tuning = {{[WGOPS_WORKGROUP_SIZE] = size, [WGOPS_VECTORS_PER_THREAD] = vectors}};
    TRY(gpu_kernel_create(gpu, generate_copy, NULL, &tuning, &gpu->copies[variant]));
  }
  gpu_kernel *copy = (gpu_kernel *)gpu->copies[variant];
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
    TRY(pipeline_launch(gpu, copy, (buffer[]){*from, *to}));
  }
  return WGOPS_OK;
}

enum { SUM_THREADS = 256, SUMS_PER_ROUND = 128, ENOUGH_WORKGROUPS = 8192, MOST_ROUNDS = 1024 };

static wgops_status generate_multiply_add(shader *shader) {
  shader_bind(shader, "multiply_add_sink", "vec4f", (shader_binding){.writable = true});
  shader_main(shader, SUM_THREADS, "multiply_add_rounds(thread);");
  return shader_finish(shader);
}

wgops_status gpu_multiply_add(wgops_device *device, int64_t count, const buffer *sink) {
  gpu *gpu = gpu_of(device);
  if (!gpu->multiply_adds) {
    TRY(gpu_kernel_create(gpu, generate_multiply_add, NULL, &(wgops_tuning){0},
                          &gpu->multiply_adds));
  }
  gpu_kernel *sums = (gpu_kernel *)gpu->multiply_adds;
  int64_t shares = max64(count / SUM_THREADS / SUMS_PER_ROUND, 1);
  int64_t rounds = clamp64(shares / ENOUGH_WORKGROUPS, 1, MOST_ROUNDS);
  sums->shader.uniforms.items[0] = (uint32_t)rounds;
  sums->shader.workgroups = shares / rounds;
  sums->shader.work = sums->shader.workgroups * SUM_THREADS;
  return pipeline_launch(gpu, sums, sink);
}
