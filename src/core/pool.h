// Buffers for a device, reused where possible. Work takes effect in order, so a buffer can be given
// back as soon as its last use is queued. Call these with the device locked.
#pragma once

#include "core/device.h"

wgops_status pool_take(wgops_device *device, int64_t bytes, buffer *out_buffer);
// Ignores a zeroed buffer.
void pool_give(wgops_device *device, buffer buffer);
void pool_empty(wgops_device *device);
