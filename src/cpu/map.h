// Map kernels on the CPU.
#pragma once

#include "cpu/worker.h"

typedef struct map {
  executable executable;
  program program;
  grid grid;
  int team, threads;
  bool streams;
  int64_t worker_bytes;
  int thread_choices[32];
} map;

// `team` is the most threads that it may use. Free `program.arena` afterwards, whatever the status.
wgops_status map_prepare(const kernel *kernel, const wgops_tuning *tuning, const simd *simd,
                         int team, map *out_map);
// `scratch` has `worker_bytes` for each thread. Returns the text of a fault, or NULL.
const char *map_launch(const map *map, const buffer *buffers, const uint64_t *scalars,
                       void *scratch);
