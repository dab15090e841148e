// Going through the cases of the specs on the command line.
#pragma once

#include "spec/spec.h"
#include "work/trial.h"

// What to do with a case that has passed its check.
typedef wgops_status case_action(const spec_case *entry, trial *trial, json_t *result);

// Reads, checks, acts on and reports each case, and sets the exit status. `action` may be NULL.
wgops_status suite_run(invocation *call, bool untuned, case_action *action);
