// Working beside the program whose device wgops has adopted.
#pragma once

#include "wgops_webgpu.h"

wgops_status require_adopted(wgops_device *device);

// The rest want the device locked.

// Notes that the caller's commands may read or change the tensor from now on.
void tensor_share(wgops_tensor *tensor);
// The kernels launched between these two go into `encoder`, unless `status` is a failure.
wgops_status recording_begin(wgops_device *device, wgops_recording **out_recording);
wgops_status recording_end(wgops_recording *recording, wgops_status status,
                           WGPUCommandEncoder encoder);
