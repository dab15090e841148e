#pragma once

#include "common.h"

// Work that can be queued again and again: a plan, single calls, a user's kernel or a copy.
typedef struct runner {
  void *self;
  // `copy` says which copy of the tensors to work on.
  wgops_status (*run)(void *self, int copy);
  // Sets its tunables, if it has any.
  wgops_status (*configure)(void *self, json_t *settings);
} runner;
