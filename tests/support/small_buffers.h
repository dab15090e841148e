// Limits under which small tensors span bindings and buffers.
#pragma once

#include "wgops.h"

enum { SMALL_BINDING = 1 << 14, SMALL_BUFFER = 2 * SMALL_BINDING };

// For a GPU that has just been opened.
void shrink_buffers(wgops_device *device);
