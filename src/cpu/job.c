#include "cpu/job.h"

#include <stdatomic.h>

#include "core/numbers.h"
#include "core/team.h"

// The units that a thread starts with. Others help once they have finished their own, since cores
// differ in speed.
typedef struct share {
  _Atomic int64_t next;
  int64_t end;
} share;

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
  job->share = job_take_scratch(job, sizeof(share));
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
  int64_t faulting_unit;
} launch;

// The earliest fault wins, so that the message does not depend on timing.
static void report_fault(launch *launch, int64_t unit, const char *fault) {
#pragma omp critical(wgops_fault)
  if (!launch->fault || unit < launch->faulting_unit) {
    launch->fault = fault;
    launch->faulting_unit = unit;
  }
}

static void run_units(launch *launch, const part *part, int64_t first, int64_t end) {
  if (first < end) launch->job->run(part, first, end);
  if (part->worker->fault) report_fault(launch, first, part->worker->fault);
  part->worker->fault = NULL;
}

static share *share_of(const launch *launch, int thread) {
  return (share *)(launch->scratch + thread * launch->job->thread_bytes + launch->job->share);
}

static void run_shares(launch *launch, const part *part, int own_thread) {
  enum { TURNS = 16 };
  const job *job = launch->job;
  int64_t turn = ceil_div(job->unit_count, (int64_t)TURNS * job->threads);
  for (int i = 0; i < job->threads; i++) {
    share *share = share_of(launch, (own_thread + i) % job->threads);
    while (share->next < share->end) {
      int64_t first = atomic_fetch_add(&share->next, turn);
      run_units(launch, part, first, min64(first + turn, share->end));
      worker_forget(part->worker, ALL_AXES);
    }
  }
}

static void run_part(void *context, int thread) {
  launch *launch = context;
  const job *job = launch->job;
  char *own = launch->scratch + thread * job->thread_bytes;
  worker worker;
  worker.program = &job->program;
  worker.grid = &job->grid;
  worker.buffers = launch->buffers;
  worker.scalars = launch->scalars;
  worker_start(&worker, own + job->own_bytes);
  const part part = {job, job->plan, &worker, own};
  if (job->balances) {
    run_shares(launch, &part, thread);
  } else {
    run_units(launch, &part, share_start(job->unit_count, thread, job->threads),
              share_start(job->unit_count, thread + 1, job->threads));
  }
  if (job->streams) job->simd->moves->finish_streaming();
}

const char *job_launch(const job *job, const buffer *buffers, const uint64_t *scalars,
                       void *scratch) {
  launch launch = {.job = job, .buffers = buffers, .scalars = scalars, .scratch = scratch};
  for (int thread = 0; job->balances && thread < job->threads; thread++) {
    *share_of(&launch, thread) = (share){share_start(job->unit_count, thread, job->threads),
                                         share_start(job->unit_count, thread + 1, job->threads)};
  }
  team_run(job->team, job->threads, run_part, &launch);
  return launch.fault;
}
