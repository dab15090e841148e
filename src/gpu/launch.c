// Kernels as the planner sees them: prepared once, launched often.
#include <stdlib.h>
#include <string.h>

#include "gpu/runtime.h"

// Faults are static texts, so a device meets only a few.
static void remember_fault(gpu *gpu, const char *fault) {
  int at = 0;
  while (at < MOST_FAULTS - 1 && gpu->faults[at] && gpu->faults[at] != fault) at++;
  gpu->faults[at] = fault;
}

wgops_status gpu_kernel_create(gpu *gpu, wgops_status (*generate)(shader *shader),
                               const kernel *kernel, const wgops_tuning *tuning,
                               executable **out_executable) {
  gpu_kernel *made = calloc(1, sizeof *made);
  if (!made) return fail_no_memory();
  shader *shader = &made->shader;
  *shader = (struct shader){.target = &gpu->target, .kernel = kernel, .tuning = *tuning};
  wgops_status status = generate(shader);
  if (status == WGOPS_OK) status = pipeline_acquire(gpu, shader, &made->pipeline);
  if (status != WGOPS_OK) {
    gpu_discard(&gpu->base, &made->base);
    return status;
  }
  text_free(&shader->source);
  text_free(&shader->declarations);
  for (int i = 0; i < shader->faults.count; i++) remember_fault(gpu, shader->faults.items[i]);
  made->base = (executable){.name = shader->name,
                            .source = text_string(&made->pipeline->source),
                            .tuning = shader->tuning};
  memcpy(made->base.choices, shader->choices, sizeof shader->choices);
  *out_executable = &made->base;
  return WGOPS_OK;
}

wgops_status gpu_prepare(wgops_device *device, const kernel *kernel, const wgops_tuning *tuning,
                         executable **out_executable) {
  return gpu_kernel_create(gpu_of(device), shader_generate, kernel, tuning, out_executable);
}

void gpu_discard(wgops_device *device, executable *executable) {
  gpu_kernel *kernel = (gpu_kernel *)executable;
  // A new pipeline could get this one's address.
  gpu_of(device)->batch.pipeline = NULL;
  pipeline_release(kernel->pipeline);
  shader_free(&kernel->shader);
  free(kernel);
}

wgops_status gpu_launch(wgops_device *device, executable *executable, const buffer *buffers,
                        const uint64_t *scalars) {
  gpu_kernel *kernel = (gpu_kernel *)executable;
  shader *shader = &kernel->shader;
  for (int i = 0; i < shader->blanks.count; i++) {
    const shader_blank *blank = &shader->blanks.items[i];
    shader->uniforms.items[blank->word] = (uint32_t)(scalars[blank->scalar] >> 32 * blank->half);
  }
  return pipeline_launch(gpu_of(device), kernel, buffers);
}
