// The figures of one case: its time beside the ceiling's and any rival's, and the spec's metrics.
#pragma once

#include "spec/spec.h"
#include "timing/ceiling.h"

typedef struct measurement {
  const spec_case *entry;
  trial *trial;
  stopwatch watch;
  json_t *result;

  // The built-in comes first, and the ceilings last. The rest write their times into `records`.
  contender contenders[3 + CEILING_FINALISTS + 1];
  json_t *records[3];
  int count;
} measurement;

// Enters the built-in, to be timed as the options say.
wgops_status measurement_begin(const spec_case *entry, trial *trial, json_t *result,
                               measurement *out_measurement);
void measurement_enter(measurement *measurement, runner runner, json_t *settings, json_t *record);
// Checks and enters the spec's own kernel, if there is one: with the first value of each tunable,
// or with the best that a search finds. Its failure is not the case's.
wgops_status measurement_enter_kernel(measurement *measurement, bool searches);
// Times what was entered, and fills in the result.
wgops_status measurement_finish(measurement *measurement);
