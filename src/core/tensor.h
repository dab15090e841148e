#pragma once

#include "core/device.h"
#include "core/dtype.h"

struct wgops_tensor {
  atomic_int references;
  wgops_device *device;  // NULL for a host tensor.
  wgops_dtype dtype;
  wgops_shape shape;
  int64_t count;
  buffer buffer;
  bool borrowed;
  void (*on_release)(void *owner);
  void *owner;
  const void *shared_buffer;  // The WGPUBuffer, if the caller's commands may use it too.
  // A small GPU tensor keeps what the host last wrote, so that one holding axes or a shape can
  // select a schedule without a wait. A kernel that overwrites it must clear `mirrored`.
  bool mirrored;
  uint64_t mirror[2 * WGOPS_MAX_RANK];
};

wgops_status tensor_without_memory(wgops_dtype dtype, const wgops_shape *shape,
                                   wgops_tensor **out_tensor);
// Hands the tensor to the caller, unless making it failed.
wgops_status tensor_deliver(wgops_status status, wgops_tensor *tensor, wgops_tensor **out_tensor);
// Writes the elements, wherever they are. A failure to write stays in the stream.
wgops_status tensor_append_to(FILE *file, const wgops_tensor *tensor);

static inline int64_t tensor_bytes(const wgops_tensor *tensor) {
  return dtype_bytes(tensor->dtype, tensor->count);
}
