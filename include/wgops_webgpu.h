// wgops inside a program that already uses WebGPU: its device, its buffers and its encoders.
//
// The program and wgops must use one and the same wgpu-native library, since a handle means nothing
// to another copy. wgops holds references to what it is given, and never destroys it.
#ifndef WGOPS_WEBGPU_H
#define WGOPS_WEBGPU_H

#include <webgpu.h>

#include "wgops.h"

#ifdef __cplusplus
extern "C" {
#endif

// Opens wgops on `device`, which came from `adapter`, with the limits and features that it has.
// `options` may be NULL, and its `name` is ignored. Runs and writes are submitted before they
// return, so they keep their order with your own work. Stop using wgops once the device is lost.
WGOPS_API wgops_status wgops_device_adopt(WGPUAdapter adapter, WGPUDevice device,
                                          const wgops_device_options *options,
                                          wgops_device **out_device);

// Makes a tensor of an unmapped storage buffer's bytes from `offset` on, without a copy. `offset`
// is a multiple of 4, and the buffer must reach the end of the tensor's last word. Nothing outside
// the tensor's elements changes. An output cannot share its buffer with another tensor of the run.
WGOPS_API wgops_status wgops_tensor_wrap(wgops_device *device, wgops_dtype dtype, wgops_shape shape,
                                         WGPUBuffer buffer, uint64_t offset,
                                         wgops_tensor **out_tensor);

// Where the elements of a tensor on an adopted device are. The buffer is lent: keep the tensor
// until your commands that use it are submitted. One that wgops made has the usages Storage,
// CopySrc and CopyDst. Past 2 GiB it is several buffers, and is refused.
WGOPS_API wgops_status wgops_tensor_buffer(wgops_tensor *tensor, WGPUBuffer *out_buffer,
                                           uint64_t *out_offset);

// Holds the memory that recorded commands use, even if the plan and tensors are released.
typedef struct wgops_recording wgops_recording;

// As wgops_plan_run(), but adds one compute pass to `encoder`, which must be of the same device and
// have no pass open. A refused call adds nothing. Host tensors are copied at once, and an input
// that decides a shape must be one. After you submit, wgops_device_wait() reports any fault.
WGOPS_API wgops_status wgops_plan_record(wgops_plan *plan, WGPUCommandEncoder encoder,
                                         wgops_tensor *const *inputs, int input_count,
                                         wgops_tensor **outputs, int output_count,
                                         wgops_recording **out_recording);
// Call this once the commands are submitted or dropped. They need not have finished.
WGOPS_API void wgops_recording_release(wgops_recording *recording);

#ifdef __cplusplus
}
#endif

#endif  // WGOPS_WEBGPU_H
