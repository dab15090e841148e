// A spec's own WGSL kernel, run on a trial's tensors.
#pragma once

#include "spec/spec.h"
#include "work/trial.h"

bool case_has_kernel(const spec_case *entry);

// The runner must be configured before it runs. Its settings are the shader's overrides.
wgops_status kernel_runner(const spec_case *entry, trial *trial, runner *out_runner);
