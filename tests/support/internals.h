// What tests do to a GPU that the public interface cannot.
#pragma once

#include "wgops.h"

enum { SMALL_BINDING = 1 << 14, SMALL_BUFFER = 2 * SMALL_BINDING };

// Gives a device that has just been opened those limits, so that small tensors have seams.
void shrink_buffers(wgops_device *device);

// wgpu keeps as many command encoders as were ever in use at once, each 1.1 MB on lavapipe. When
// a backlog first needs them is up to the scheduler, so this makes all that one can need.
void fill_encoder_pool(wgops_device *device);
