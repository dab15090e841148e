// Kernels as the planner sees them: prepared once, launched often.
#include <stdlib.h>
#include <string.h>

#include "gpu/loose.h"
#include "gpu/runtime.h"

// Faults are static texts, so a device meets only a few.
static void remember_fault(gpu *gpu, const char *fault) {
  int at = 0;
  while (at < MOST_FAULTS - 1 && gpu->faults[at] && gpu->faults[at] != fault) at++;
  gpu->faults[at] = fault;
}

static wgops_status create(gpu *gpu, wgops_status (*generate)(shader *shader), const shader *blank,
                           bool may_defer, executable **out_executable) {
  gpu_kernel *made = calloc(1, sizeof *made);
  if (!made) return fail_no_memory();
  shader *shader = &made->shader;
  *shader = *blank;
  made->asked = blank->tuning;
  wgops_status status = generate(shader);
  if (status == WGOPS_OK) status = pipeline_acquire(gpu, shader, &made->pipeline);
  if (status == WGOPS_OK && !may_defer) status = gpu_compile_pending(&gpu->base);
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

wgops_status gpu_kernel_create(gpu *gpu, wgops_status (*generate)(shader *shader),
                               const kernel *kernel, const wgops_tuning *tuning,
                               executable **out_executable) {
  shader blank = {.target = &gpu->target, .kernel = kernel, .tuning = *tuning};
  return create(gpu, generate, &blank, false, out_executable);
}

wgops_status gpu_prepare(wgops_device *device, const kernel *kernel, const wgops_tuning *tuning,
                         executable **out_executable) {
  gpu *gpu = gpu_of(device);
  shader blank = {.target = &gpu->target, .kernel = kernel, .tuning = *tuning};
  return create(gpu, shader_generate, &blank, true, out_executable);
}

void gpu_discard(wgops_device *device, executable *executable) {
  gpu_kernel *kernel = (gpu_kernel *)executable;
  if (kernel->loose) gpu_discard(device, &kernel->loose->base);
  // A new pipeline could get this one's address.
  gpu_of(device)->batch.pipeline = NULL;
  pipeline_release(kernel->pipeline);
  shader_free(&kernel->shader);
  free(kernel);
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
  if (!blank.kernel || !find_loose_moves(blank.kernel, buffers, blank.loose)) return WGOPS_OK;
  if (!usual->loose || memcmp(usual->loose->shader.loose, blank.loose, sizeof blank.loose) != 0) {
    executable *variant = NULL;
    TRY(create(gpu, shader_generate, &blank, false, &variant));
    if (usual->loose) gpu_discard(&gpu->base, &usual->loose->base);
    usual->loose = (gpu_kernel *)variant;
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
  return pipeline_launch(gpu_of(device), kernel, buffers);
}
