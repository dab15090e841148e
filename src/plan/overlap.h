// Finds outputs that share memory with another tensor of their run.
#pragma once

#include "plan/schedule.h"

// The addresses that an output takes up.
typedef struct span {
  uintptr_t start, end;
  int output;
} span;

// The number of such an output, or -1. Outputs may be NULL.
int find_overlap(const schedule *schedule, wgops_tensor *const *inputs,
                 wgops_tensor *const *outputs);
