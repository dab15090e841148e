// A plan's kernels and their tunables, as JSON: {"WORKGROUP_SIZE": 256}.
#pragma once

#include "common.h"

// A list of {"name", "operators", "extents", "tunables"}, with "source" too if asked for.
wgops_status kernels_describe(owner *owner, wgops_plan *plan, bool with_source,
                              json_t **out_kernels);
wgops_status kernel_tune(wgops_plan *plan, int index, const json_t *tunables);

// The values worth trying for each tunable of a kernel: its own choices, and those in `wanted`.
wgops_status kernel_space(owner *owner, wgops_plan *plan, int index, json_t *wanted,
                          json_t **out_space);
