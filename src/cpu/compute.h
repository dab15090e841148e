// Runs a step's loop over a worker's tile, and sets the step's view.
#pragma once

#include "cpu/worker.h"

void compute_loop(worker *worker, int index, const target *home);
void compute_select(worker *worker, int index, const target *home);
