// Where a model's time goes.
#pragma once

#include "timing/race.h"
#include "work/trial.h"

// Gives each of the result's "kernels" its own time, and adds "host_to_host_us".
wgops_status profile_model(trial *trial, const stopwatch *watch, json_t *result);
