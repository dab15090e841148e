#include "cpu/job.h"

#include "core/numbers.h"
#include "core/team.h"

static void describe_knobs(job *job) {
  static const int tile_choices[] = {512, 1024, 2048, 4096, 8192, 16384, MAX_TILE, 0};
  int *choice = job->thread_choices;
  for (int threads = 1; threads < job->team; threads *= 2) *choice++ = threads;
  *choice = job->team;
  job->executable = (executable){
      .name = job->executable.name,
      .tuning.knobs = {[WGOPS_TILE] = job->tile, [WGOPS_THREADS] = job->threads},
      .choices = {[WGOPS_TILE] = tile_choices, [WGOPS_THREADS] = job->thread_choices},
  };
}

wgops_status job_prepare(job_planner *plan, const kernel *kernel, const wgops_tuning *tuning,
                         const simd *simd, int team, job *out_job) {
  int tile = tuning->knobs[WGOPS_TILE], threads = tuning->knobs[WGOPS_THREADS];
  job *job = out_job;
  *job = (struct job){.simd = simd, .team = team, .tile = tile, .threads = threads};
  if (tile < 0 || tile > MAX_TILE || threads < 0 || threads > team) {
    return fail(WGOPS_UNSUPPORTED, "the CPU takes a TILE up to %d and THREADS up to %d", MAX_TILE,
                team);
  }
  TRY(plan(kernel, job));
  job->thread_bytes = round_up(job->own_bytes + worker_bytes(&job->program, &job->grid), 4096);
  describe_knobs(job);
  return WGOPS_OK;
}

int64_t job_take_scratch(job *job, int64_t bytes) {
  int64_t offset = job->own_bytes;
  job->own_bytes += round_up(bytes, CACHE_LINE);
  return offset;
}

void job_free(job *job) {
  arena_free(&job->program.arena);
  arena_free(&job->arena);
}

typedef struct launch {
  const job *job;
  const buffer *buffers;
  const uint64_t *scalars;
  char *scratch;
  const char *fault;
  int faulting_part;
} launch;

// The earliest part's fault wins, so that the message does not depend on timing.
static void report_fault(launch *launch, int part, const char *fault) {
#pragma omp critical(wgops_fault)
  if (!launch->fault || part < launch->faulting_part) {
    launch->fault = fault;
    launch->faulting_part = part;
  }
}

static void run_part(void *context, int part) {
  launch *launch = context;
  const job *job = launch->job;
  int64_t first = share_start(job->unit_count, part, job->threads);
  int64_t end = share_start(job->unit_count, part + 1, job->threads);
  if (first == end) return;
  char *own = launch->scratch + part * job->thread_bytes;
  worker worker;
  worker.program = &job->program;
  worker.grid = &job->grid;
  worker.buffers = launch->buffers;
  worker.scalars = launch->scalars;
  worker_start(&worker, own + job->own_bytes);
  job->run(&(struct part){job, job->plan, &worker, own}, first, end);
  if (job->streams) job->simd->moves->finish_streaming();
  if (worker.fault) report_fault(launch, part, worker.fault);
}

const char *job_launch(const job *job, const buffer *buffers, const uint64_t *scalars,
                       void *scratch) {
  launch launch = {.job = job, .buffers = buffers, .scalars = scalars, .scratch = scratch};
  team_run(job->team, job->threads, run_part, &launch);
  return launch.fault;
}
