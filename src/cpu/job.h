// A kernel made ready for the CPU: a program, and units of work that threads share out.
#pragma once

#include "cpu/worker.h"

typedef struct job job;

// One thread's part in a launch.
typedef struct part {
  const job *job;
  const struct plan *plan;  // Each family defines its own.
  worker *worker;
  char *own;  // The family's scratch memory.
} part;

struct job {
  executable executable;
  const simd *simd;
  int team;  // The most threads that it may use.
  int tile, threads;
  arena arena;

  program program;
  grid grid;
  bool streams, balances;  // The second says that threads help with each other's units.
  int64_t unit_count;
  const struct plan *plan;
  int64_t own_bytes;  // Of scratch memory, beside each worker's.
  void (*run)(const part *part, int64_t first_unit, int64_t end_unit);

  int64_t share, thread_bytes;  // The first is an offset in each thread's own scratch memory.
  int thread_choices[32];
};

// A family's part in preparing a job. It is given the fields up to `arena`, with zeros for knobs
// that are left to it, and sets the name and the fields up to `run`.
typedef wgops_status job_planner(const kernel *kernel, job *job);

// Adds to each thread's own scratch memory, and returns the offset there.
int64_t job_take_scratch(job *job, int64_t bytes);

// Free the job afterwards, whatever the status.
wgops_status job_prepare(job_planner *plan, const kernel *kernel, const wgops_tuning *tuning,
                         const simd *simd, int team, job *out_job);
void job_free(job *job);
// `scratch` has `thread_bytes` for each thread. Returns the text of a fault, or NULL.
const char *job_launch(const job *job, const buffer *buffers, const uint64_t *scalars,
                       void *scratch);
