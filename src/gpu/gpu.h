// The GPU executor.
#pragma once

#include "core/device.h"
#include "wgops_webgpu.h"

// Describes up to `capacity` adapters, best first, and returns how many there are.
int gpu_list(wgops_device_info *out_infos, int capacity);

// Opens the best adapter if it is hardware, and otherwise succeeds without giving a device.
enum { GPU_BEST_HARDWARE = -1 };

// `adapter` is a place in gpu_list(), or GPU_BEST_HARDWARE.
wgops_status gpu_open(int adapter, const wgops_device_options *options, wgops_device **out_device);
wgops_status gpu_adopt(WGPUAdapter adapter, WGPUDevice device, const wgops_device_options *options,
                       wgops_device **out_device);
