// Finding the fastest settings of a runner, one tunable at a time.
#pragma once

#include "timing/race.h"
#include "work/trial.h"

typedef struct search {
  trial *trial;
  const stopwatch *watch;
  runner checked, timed;  // Settings go to `timed`, which may run only a part of `checked`.
  json_t *space;          // A list of values for each tunable.
  json_t *sweep;          // Gets {"tunables", "status", "time_us"} for each candidate.
} search;

// Leaves the runner with the winning settings, which are `start` itself unless others are clearly
// faster or `start` cannot be used. Fails as `start` does when no candidate is right.
wgops_status search_run(const search *search, json_t *start, json_t **out_best);

// A wrong candidate is never chosen, but it is a fault to be heard of: this fails for the first.
wgops_status sweep_check(owner *owner, const json_t *sweep);
