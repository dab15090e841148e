// Host memory for tensors, aligned and padded as device.h promises.
#pragma once

#include "wgops.h"

// Give it back with free().
wgops_status host_allocate(int64_t bytes, void **out_memory);
// A memcpy that large sizes make worth several threads.
void host_copy(void *to, const void *from, int64_t bytes);
