#include "cpu/estimate.h"

#include "core/dtype.h"
#include "core/numbers.h"

// Loads of one buffer probably overlap, so only the first counts.
static bool is_first_load(const kernel *kernel, int index) {
  for (int i = 0; i < index; i++) {
    const instruction *earlier = &kernel->instructions[i];
    if (earlier->op.prim == PRIM_LOAD && earlier->buffer == kernel->instructions[index].buffer)
      return false;
  }
  return true;
}

static bool loops_everywhere(const program *program, const step *step) {
  if (!step->loop || !step->uses ||
      kernel_points_along(program->kernel, step->axes) < kernel_points(program->kernel))
    return false;
  if (step->kind != STEP_SELECT) return true;
  const struct step *condition = &program->steps.items[step->args[0]];
  return condition->kind != STEP_INSIDE && condition->axes >> (program->kernel->rank - 1);
}

static estimate estimate_work(const program *program) {
  const kernel *kernel = program->kernel;
  int64_t points = kernel_points(kernel);
  int last = kernel->rank - 1;
  estimate work = {.widest = 1};
  for (int i = 0; i < kernel->count; i++) {
    const instruction *instruction = &kernel->instructions[i];
    int64_t count = kernel_points_along(kernel, instruction->axes);
    primitive prim = instruction->op.prim;
    work.computing += 0.02 * (double)(is_combining(prim) ? points : primitives[prim].cost * count);
    if (instruction->op.prim != PRIM_LOAD) continue;
    if (is_first_load(kernel, i)) work.bytes_read += dtype_bytes(instruction->op.dtype, count);
    const element_access *access = instruction->access;
    bool in_rows = access->strides[last] == 1;
    if (access->term_count) *(in_rows ? &work.gathers_rows : &work.gathers_elements) = true;
    if (!in_rows && instruction->axes >> last) work.moving += 0.3 * (double)count;
  }
  for (int i = 0; i < program->stores.count; i++) {
    const store *store = &program->stores.items[i];
    work.bytes_written += kernel_points_along(kernel, store->source->axes) * store->bits / 8;
  }
  for (int i = 0; i < program->steps.count; i++) {
    const step *step = &program->steps.items[i];
    if (!loops_everywhere(program, step)) continue;
    work.loops++;
    work.cost += step->cost + 1;
    for (int k = 0; k < step->arg_count; k++) {
      uint32_t axes = program->steps.items[step->args[k]].axes;
      work.broadcasts |= axes && axes != step->axes;
    }
    work.widest = (int)max64(work.widest, step->size);
  }
  work.moving += 0.01 * (double)(work.bytes_read + work.bytes_written) +
                 (double)points / (double)kernel->extents[last];
  return work;
}

static int default_threads(const estimate *work, int team) {
  const double worth_a_thread = 2000;  // Nanoseconds.
  double useful = (work->computing + work->moving) / worth_a_thread;
  return useful < team ? (int)max64((int64_t)useful, 1) : team;
}

// A chain of loops meets memory only at its ends, and would leave it idle in between. So the loops
// share out the prefetching of the next tile, each as far as its arithmetic can hide.
static void share_prefetching(program *program, int64_t bytes, int cost) {
  int64_t bytes_per_point = ceil_div(bytes, kernel_points(program->kernel));
  for (int i = 0; i < program->steps.count; i++) {
    step *step = &program->steps.items[i];
    if (!loops_everywhere(program, step)) continue;
    step->ahead_bytes = (int)ceil_div(bytes_per_point * (step->cost + 1), max64(cost, 1));
    program->looks_ahead = true;
  }
}

wgops_status estimate_job(const kernel *kernel, job *job, estimate *out_work) {
  // Past this much traffic, an output would be gone from the caches before anything read it.
  const double cache_bytes = 32 << 20, near_cache_bytes = 8 << 20;
  // The arithmetic that streaming can hide. Wider vectors take less than the estimate.
  const double nanoseconds_per_byte = job->simd->folds->vector_bytes > 32 ? 0.08 : 0.04;
  TRY(program_build(kernel, job->simd, &job->program));
  estimate work = estimate_work(&job->program);
  double bytes = (double)(work.bytes_read + work.bytes_written);
  // A scan's loop cannot stream as it goes, and a pass of its own costs more than it saves.
  job->streams = bytes > cache_bytes && work.computing < bytes * nanoseconds_per_byte &&
                 kernel->family != FAMILY_SCAN;
  bool idles_memory = work.loops + (kernel->family == FAMILY_REDUCE) > 1 || work.cost > 4;
  if (bytes > (idles_memory ? near_cache_bytes : cache_bytes))
    share_prefetching(&job->program, work.bytes_read + (job->streams ? 0 : work.bytes_written),
                      work.cost);
  if (!job->threads) job->threads = default_threads(&work, job->team);
  job->program.spreads =
      work.bytes_written > max64(4 * work.bytes_read, (int64_t)job->threads << 20);
  const double worth_balancing = 30000;  // Nanoseconds for each thread.
  job->balances = job->threads > 1 && work.computing + work.moving > worth_balancing * job->threads;
  *out_work = work;
  return WGOPS_OK;
}
