#include "support/small_buffers.h"

#include "gpu/runtime.h"

void shrink_buffers(wgops_device *device) {
  gpu_target *target = &gpu_of(device)->target;
  device->profile.max_binding_bytes = target->profile.max_binding_bytes = SMALL_BINDING;
  target->segment_bytes = SMALL_BUFFER;
}
