#pragma once

#include "cpu/job.h"

// The work in a kernel, as far as choosing tiles and threads needs it.
typedef struct estimate {
  double computing, moving;  // Nanoseconds on one core, from its caches.
  int64_t bytes_read, bytes_written;
  int widest;       // The largest element that a loop makes at every point, in bytes.
  int loops, cost;  // How many do, and their cost in all.
  bool gathers_rows, gathers_elements, broadcasts;
} estimate;

// Builds the job's program, and settles its threads and how it meets memory.
wgops_status estimate_job(const kernel *kernel, job *job, estimate *out_work);
