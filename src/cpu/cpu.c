#include "cpu/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/host_memory.h"
#include "core/numbers.h"
#include "core/team.h"
#include "cpu/ceiling.h"
#include "cpu/contract.h"
#include "cpu/map.h"
#include "cpu/rows.h"

typedef struct cpu {
  wgops_device device;
  const simd *simd;
  int team;
  void *scratch;  // Enough for any executable, since launches take turns.
  int64_t scratch_bytes;
  const char *fault;
  double timer_started;
} cpu;

static void cpu_close(wgops_device *device) {
  free(((cpu *)device)->scratch);
  free(device);
}

static wgops_status cpu_wait(wgops_device *device) {
  cpu *cpu = (struct cpu *)device;
  const char *fault = cpu->fault;
  cpu->fault = NULL;
  return fault ? fail(WGOPS_BAD_VALUE, "%s", fault) : WGOPS_OK;
}

static wgops_status cpu_allocate(wgops_device *device, int64_t bytes, void **out_memory) {
  (void)device;
  return host_allocate(bytes, out_memory);
}

static void cpu_deallocate(wgops_device *device, void *memory) {
  (void)device;
  free(memory);
}

static wgops_status cpu_write(wgops_device *device, const buffer *to, const void *data,
                              int64_t bytes) {
  (void)device;
  host_copy(to->memory, data, bytes);
  return WGOPS_OK;
}

static wgops_status cpu_read(wgops_device *device, const buffer *from, void *out_data,
                             int64_t bytes) {
  host_copy(out_data, from->memory, bytes);
  return cpu_wait(device);
}

static wgops_status reserve_scratch(cpu *cpu, int64_t bytes) {
  if (bytes <= cpu->scratch_bytes) return WGOPS_OK;
  // Most of it is never touched, which huge pages would make costly.
  void *larger = aligned_alloc(CACHE_LINE, (size_t)bytes);
  if (!larger) return fail_no_memory();
  free(cpu->scratch);
  cpu->scratch = larger;
  cpu->scratch_bytes = bytes;
  return WGOPS_OK;
}

static void cpu_discard(wgops_device *device, executable *executable) {
  (void)device;
  job_free((job *)executable);
  free(executable);
}

static wgops_status cpu_prepare(wgops_device *device, const kernel *kernel,
                                const wgops_tuning *tuning, executable **out_executable) {
  cpu *cpu = (struct cpu *)device;
  static job_planner *const planners[] = {[FAMILY_MAP] = map_plan,
                                          [FAMILY_REDUCE] = rows_plan,
                                          [FAMILY_SCAN] = rows_plan,
                                          [FAMILY_CONTRACT] = contract_plan};
  job *job = malloc(sizeof *job);
  if (!job) return fail_no_memory();
  wgops_status status =
      job_prepare(planners[kernel->family], kernel, tuning, cpu->simd, cpu->team, job);
  if (status == WGOPS_OK) status = reserve_scratch(cpu, job->thread_bytes * job->threads);
  if (status != WGOPS_OK) cpu_discard(device, &job->executable);
  *out_executable = status == WGOPS_OK ? &job->executable : NULL;
  return status;
}

static wgops_status cpu_launch(wgops_device *device, executable *executable, const buffer *buffers,
                               const uint64_t *scalars) {
  cpu *cpu = (struct cpu *)device;
  const char *fault = job_launch((job *)executable, buffers, scalars, cpu->scratch);
  if (!cpu->fault) cpu->fault = fault;
  return WGOPS_OK;
}

static wgops_status cpu_timer_start(wgops_device *device) {
  ((cpu *)device)->timer_started = wall_clock();
  return WGOPS_OK;
}

static wgops_status cpu_timer_stop(wgops_device *device, double *out_seconds) {
  *out_seconds = wall_clock() - ((cpu *)device)->timer_started;
  return WGOPS_OK;
}

static wgops_status cpu_copy(wgops_device *device, int variant, const buffer *from,
                             int64_t from_bytes, const buffer *to, int64_t to_bytes) {
  const cpu *cpu = (struct cpu *)device;
  ceiling_copy(cpu->simd, cpu->team, variant,
               (traffic){from->memory, to->memory, from_bytes, to_bytes});
  return WGOPS_OK;
}

static wgops_status cpu_multiply_add(wgops_device *device, int64_t count, const buffer *sink) {
  (void)sink;
  const cpu *cpu = (struct cpu *)device;
  ceiling_multiply_add(cpu->simd, cpu->team, count);
  return WGOPS_OK;
}

static const executor cpu_executor = {
    .close = cpu_close,
    .allocate = cpu_allocate,
    .deallocate = cpu_deallocate,
    .write = cpu_write,
    .read = cpu_read,
    .prepare = cpu_prepare,
    .discard = cpu_discard,
    .launch = cpu_launch,
    .wait = cpu_wait,
    .timer_start = cpu_timer_start,
    .timer_stop = cpu_timer_stop,
    .copy_variant_count = CEILING_VARIANTS,
    .copy = cpu_copy,
    .multiply_add = cpu_multiply_add,
};

// Linux names the processor; elsewhere `name` stays as it is.
static void read_processor_name(char name[128]) {
  FILE *file = fopen("/proc/cpuinfo", "re");
  if (!file) return;
  char line[256];
  while (fgets(line, sizeof line, file) && sscanf(line, "model name : %127[^\n]", name) != 1) {
  }
  fclose(file);
}

static void describe(const simd *simd, int team, wgops_device_info *out_info) {
  *out_info = (wgops_device_info){
      .kind = WGOPS_DEVICE_CPU,
      .name = "CPU",
      .max_tensor_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
  };
  read_processor_name(out_info->name);
  snprintf(out_info->driver, sizeof out_info->driver, "%s, %d thread%s", simd->name, team,
           team == 1 ? "" : "s");
}

void cpu_describe(wgops_device_info *out_info) {
  const simd *simd = NULL;
  (void)simd_choose(&simd);  // Opening the device reports a bad setting.
  describe(simd, host_thread_limit(), out_info);
}

wgops_status cpu_open(const wgops_device_options *options, wgops_device **out_device) {
  const simd *simd = NULL;
  TRY(simd_choose(&simd));
  cpu *cpu = calloc(1, sizeof *cpu);
  if (!cpu) return fail_no_memory();
  cpu->simd = simd;
  cpu->team = host_thread_limit();
  if (options->threads > 0) cpu->team = (int)min64(cpu->team, options->threads);
  cpu->device.executor = &cpu_executor;
  cpu->device.profile =
      (profile){.max_bindings = MAX_INSTRUCTIONS, .binding_alignment = 1, .caches_rows = true};
  describe(simd, cpu->team, &cpu->device.info);
  *out_device = &cpu->device;
  return WGOPS_OK;
}
