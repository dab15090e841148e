// The time that memory alone needs, as a copy kernel that moves a case's bytes and does nothing
// else; and the time that its products' arithmetic alone needs.
#pragma once

#include "timing/race.h"
#include "work/trial.h"

// Makes a stopwatch. A cold one copies the trial's tensors first.
wgops_status stopwatch_create(trial *trial, bool on_host, bool cold, stopwatch *out_watch);

enum { CEILING_FINALISTS = 2 };

// The ceiling is `pieces` times the time of the fastest finalist.
typedef struct ceiling {
  contender finalists[CEILING_FINALISTS];
  int finalist_count;  // 0 when there is nothing to move, or no room for it.
  double pieces;
} ceiling;

// Screens the device's copy kernels on the bytes of a trial's verdict.
wgops_status ceiling_screen(const trial *trial, const stopwatch *watch, ceiling *out_ceiling);
// Does as many operations as the products in a trial's verdict.
wgops_status arithmetic_runner(const trial *trial, runner *out_runner);
