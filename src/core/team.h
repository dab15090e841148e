// The threads that share a piece of work.
#pragma once

#include <stdint.h>

// How many threads a parallel region may use. OpenMP hangs in a forked child, so there it is 1.
int host_thread_limit(void);

// Calls `work` once for each part, in parallel where `parts` is over 1. There are `team` threads to
// call on, the same number each time: OpenMP ends those that a region leaves out. Zero means as
// many as last time. Fewer are used while other programs hold cores, so no part may wait for
// another.
void team_run(int team, int parts, void (*work)(void *context, int part), void *context);

// Where one of `parts` near-equal shares of `count` begins.
static inline int64_t share_start(int64_t count, int64_t part, int64_t parts) {
  return count / parts * part + count % parts * part / parts;
}
