#include "cpu/ceiling.h"

#include <string.h>

#include "core/numbers.h"
#include "core/team.h"

typedef struct job {
  const move_loops *moves;
  traffic traffic;
  int parts;
  bool streams;
} job;

static void copy_part(void *context, int part) {
  const job *job = context;
  const traffic *traffic = &job->traffic;
  int64_t reads = traffic->from_bytes / CACHE_LINE, writes = traffic->to_bytes / CACHE_LINE;
  int64_t read = share_start(reads, part, job->parts),
          write = share_start(writes, part, job->parts);
  reads = share_start(reads, part + 1, job->parts) - read;
  writes = share_start(writes, part + 1, job->parts) - write;
  target to = {traffic->to + write * CACHE_LINE, 0, 1, writes * CACHE_LINE, 1};
  view from = {.data = traffic->from + read * CACHE_LINE, .step = 1};
  if (reads && reads == writes) {
    (job->streams ? job->moves->stream : job->moves->copy)(&to, &from);
  } else {
    job->moves->mix_lines(to.data, writes, from.data, reads, job->streams);
  }
  job->moves->finish_streaming();
}

// The variants are all, half or one of the threads, each with cached and then streaming stores.
void ceiling_copy(const simd *simd, int team, int variant, traffic traffic) {
  const int parts[CEILING_VARIANTS / 2] = {team, (team + 1) / 2, 1};
  job job = {simd->moves, traffic, parts[variant / 2], variant % 2};
  team_run(team, job.parts, copy_part, &job);

  int64_t unread = traffic.from_bytes % CACHE_LINE, unwritten = traffic.to_bytes % CACHE_LINE;
  char line[CACHE_LINE] = {0};
  if (unread) memcpy(line, traffic.from + traffic.from_bytes - unread, (size_t)unread);
  if (unwritten) memcpy(traffic.to + traffic.to_bytes - unwritten, line, (size_t)unwritten);
}

typedef struct sums {
  const maths_loops *maths;
  int64_t count;
} sums;

static void multiply_add_part(void *context, int part) {
  (void)part;
  const sums *share = context;
  share->maths->multiply_add(share->count);
}

void ceiling_multiply_add(const simd *simd, int team, int64_t count) {
  enum { LEAST_SHARE = 1 << 16 };  // Less does not repay waking a thread.
  int parts = (int)clamp64(count / LEAST_SHARE, 1, team);
  team_run(team, parts, multiply_add_part, &(sums){simd->maths, count / parts});
}
