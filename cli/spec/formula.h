// The formulas of a spec's metrics and kernel.
#pragma once

#include "spec/spec.h"

// `formula` is a string or a number. `tunables` is an object, or NULL.
wgops_status formula_evaluate(const json_t *formula, const spec_case *entry, const json_t *tunables,
                              double *out_value);
