// Between tensors and a worker's tile.
#pragma once

#include "cpu/worker.h"

bool tile_is_inside(const worker *worker, const element_access *access);
// These two set the step's view.
void tile_indices(worker *worker, int step);
void tile_load(worker *worker, int step, const target *home);
// Has the loops that run before a store prefetch where it goes.
void tile_expect_store(worker *worker, const store *store);
// Evaluates what it stores. With `streams`, that bypasses the caches.
void tile_store(worker *worker, const store *store, bool streams);
// Moves a whole tile's target to where a store will write it, if its rows are dense there.
void tile_home(const worker *worker, const store *store, target *home);
