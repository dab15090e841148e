// What an exported plan tells wgops.js: its ports, buffers and dispatches.
#pragma once

#include <jansson.h>

#include "plan/schedule.h"

// Zeroed at first.
typedef struct manifest {
  json_t *json;
  json_t *shaders;  // From each distinct WGSL text to the N of its kernel-N.wgsl.
} manifest;

// Describes a schedule for default_gpu_target. Its constants follow each other in the weights file,
// each padded to WEIGHT_ALIGNMENT. Free the manifest also on failure.
wgops_status manifest_build(manifest *manifest, const wgops_graph *graph, const schedule *schedule);
void manifest_free(manifest *manifest);

enum { WEIGHT_ALIGNMENT = 4 };
