// The memory ceiling: wgsl/copy.wgsl at several workgroup sizes and vectors per thread.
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
