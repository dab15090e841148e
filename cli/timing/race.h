// Timing several runners in turn, so that drift in the machine's speed falls on all alike.
#pragma once

#include "work/runner.h"

typedef struct stopwatch {
  wgops_device *device;
  bool on_host;    // Takes the slope of wall time over the number of runs, not the device's clock.
  int copy_count;  // Above 1, no copy of the tensors serves twice after `evict` has run.
  runner evict;
} stopwatch;

enum { MAX_ROUNDS = 63 };

typedef struct contender {
  runner runner;
  json_t *settings;  // Optional.

  double seconds;  // The median time of one run.
  double noise;    // The spread between batches, as a fraction of that.
  int batch, rounds;
  double samples[MAX_ROUNDS];  // Sorted.
} contender;

typedef enum effort { EFFORT_SCREEN, EFFORT_FULL } effort;

wgops_status race(const stopwatch *watch, effort effort, contender *contenders, int count);

// Whether `challenger` gains more than the noise of both can explain.
bool is_clearly_faster(const contender *challenger, const contender *holder);
// Puts the fastest first.
void rank_contenders(contender *contenders, int count);
// Sets "time_us" and "noise".
void result_set_time(json_t *result, const contender *contender);
