// Comparing a workload's outputs with what is expected of them.
#pragma once

#include "work/workload.h"

// A declared dtype or shape that differs from the output's is WGOPS_INVALID.
wgops_status check_declarations(const workload *work, wgops_tensor *const *outputs);

// Takes host tensors. The message of a WRONG_RESULT names the first wrong element.
wgops_status check_outputs(const workload *work, wgops_tensor *const *actual,
                           wgops_verdict *out_verdict);

bool same_bits(const wgops_tensor *a, const wgops_tensor *b);

// Allows each float output of a model an error of 1% of its largest finite element.
void set_model_tolerances(const workload *work, wgops_tensor *const *actual);
// Compares with earlier outputs within those tolerances. May return WRONG_RESULT.
wgops_status check_alike(const workload *work, wgops_tensor *const *actual,
                         wgops_tensor *const *earlier);
