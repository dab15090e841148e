// The tuning cache: the knobs that won for each kind of kernel on each device.
#pragma once

#include "core/device.h"
#include "ir/kernel.h"

typedef struct tuning_key {
  char text[96];
} tuning_key;

// The same for kernels with one program and shapes of one class.
tuning_key kernel_key(const kernel *kernel);

// Prepares a kernel with its cached tuning, if there is one that the device accepts.
wgops_status prepare_tuned(wgops_device *device, const kernel *kernel, executable **out_executable);

// A missing or damaged cache is an empty one.
void tuning_cache_load(wgops_device *device);
// Adds to the file whatever other processes write at the same time.
wgops_status tuning_cache_store(wgops_device *device, const char *key, const wgops_tuning *tuning);
wgops_status tuning_cache_remove(wgops_device *device, const char *key);
void tuning_cache_free(wgops_device *device);
