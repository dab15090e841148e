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
};

static inline int64_t tensor_bytes(const wgops_tensor *tensor) {
  return dtype_bytes(tensor->dtype, tensor->count);
}
