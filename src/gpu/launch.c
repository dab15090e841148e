// Kernels as the planner sees them: prepared once, launched often.
#include <stdlib.h>
#include <string.h>

#include "gpu/generate/loose.h"
#include "gpu/runtime.h"

// Takes over the shader, also if `status` says that writing it failed.
static wgops_status create(gpu *gpu, shader *written, wgops_status status, bool may_defer,
                           gpu_kernel **out_kernel) {
  gpu_kernel *made = calloc(1, sizeof *made);
  if (!made) {
    shader_free(written);
    return fail_no_memory();
  }
  made->shader = *written;
  shader *shader = &made->shader;
  if (status == WGOPS_OK) status = pipeline_acquire(gpu, shader, &made->pipeline);
  if (status == WGOPS_OK && !may_defer) status = gpu_compile_pending(&gpu->base);
  if (status != WGOPS_OK) {
    gpu_kernel_free(gpu, made);
    return status;
  }
  text_free(&shader->source);
  text_free(&shader->declarations);
  for (int i = 0; i < shader->faults.count; i++) errors_expect_fault(gpu, shader->faults.items[i]);
  made->base = (executable){.name = shader->name,
                            .source = text_string(&made->pipeline->source),
                            .tuning = shader->tuning};
  memcpy(made->base.choices, shader->choices, sizeof shader->choices);
  *out_kernel = made;
  return WGOPS_OK;
}

wgops_status gpu_kernel_create(gpu *gpu, shader *written, gpu_kernel **out_kernel) {
  return create(gpu, written, shader_finish(written), false, out_kernel);
}

wgops_status gpu_prepare(wgops_device *device, const kernel *kernel, const wgops_tuning *tuning,
                         executable **out_executable) {
  shader shader = {.target = &gpu_of(device)->target, .kernel = kernel, .tuning = *tuning};
  gpu_kernel *made = NULL;
  TRY(create(gpu_of(device), &shader, shader_generate(&shader), true, &made));
  made->asked = *tuning;
  *out_executable = &made->base;
  return WGOPS_OK;
}

void gpu_kernel_free(gpu *gpu, gpu_kernel *kernel) {
  if (!kernel) return;
  gpu_kernel_free(gpu, kernel->loose);
  gpu->batch.pipeline = NULL;  // A new pipeline could get this one's address.
  pipeline_release(kernel->pipeline);
  shader_free(&kernel->shader);
  free(kernel);
}

void gpu_discard(wgops_device *device, executable *executable) {
  gpu_kernel_free(gpu_of(device), (gpu_kernel *)executable);
}

static bool find_loose_moves(const kernel *kernel, const buffer *buffers, bool *out_loose) {
  bool found = false;
  for (int i = 0; i < kernel->count; i++) {
    const instruction *move = &kernel->instructions[i];
    if (!is_move(move)) continue;
    out_loose[i] = memory_of(&buffers[move->buffer])->is_loose;
    found |= out_loose[i];
  }
  return found;
}

// Exchanges the kernel for a variant that keeps within these buffers, if any of them is loose.
static wgops_status fit_to_buffers(gpu *gpu, const buffer *buffers, gpu_kernel **kernel) {
  gpu_kernel *usual = *kernel;
  shader blank = {.target = &gpu->target, .kernel = usual->shader.kernel, .tuning = usual->asked};
  if (!find_loose_moves(blank.kernel, buffers, blank.loose)) return WGOPS_OK;
  if (!usual->loose || memcmp(usual->loose->shader.loose, blank.loose, sizeof blank.loose) != 0) {
    gpu_kernel *variant = NULL;
    TRY(create(gpu, &blank, shader_generate(&blank), false, &variant));
    gpu_kernel_free(gpu, usual->loose);
    usual->loose = variant;
  }
  shader *shader = &usual->loose->shader;
  for (int i = 0; i < shader->bindings.count; i++) {
    const shader_binding *binding = &shader->bindings.items[i];
    if (binding->buffer == FAULT_BUFFER) continue;
    const gpu_memory *memory = memory_of(&buffers[binding->buffer]);
    if (!memory->is_loose) continue;
    loose_set_range(shader, binding, skipped_bytes(gpu, memory),
                    memory->bits - 8 * binding->offset);
  }
  *kernel = usual->loose;
  return WGOPS_OK;
}

wgops_status gpu_launch(wgops_device *device, executable *executable, const buffer *buffers,
                        const uint64_t *scalars) {
  gpu_kernel *kernel = (gpu_kernel *)executable;
  if (gpu_of(device)->is_adopted) TRY(fit_to_buffers(gpu_of(device), buffers, &kernel));
  shader *shader = &kernel->shader;
  for (int i = 0; i < shader->blanks.count; i++) {
    const shader_blank *blank = &shader->blanks.items[i];
    shader->uniforms.items[blank->word] = (uint32_t)(scalars[blank->scalar] >> 32 * blank->half);
  }
  return queue_kernel(gpu_of(device), kernel, buffers);
}
