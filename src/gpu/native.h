// All that wgops needs of wgpu-native beyond webgpu.h, whose ABI changes between versions.
#pragma once

#include <stdbool.h>
#include <webgpu.h>

// An instance without OpenGL, which lacks too much; or NULL.
WGPUInstance native_instance(void);
// Fills in up to `capacity` adapters, for the caller to release, and returns how many.
int native_adapters(WGPUInstance instance, WGPUAdapter *out_adapters, int capacity);
WGPUFeatureName native_subgroup_feature(void);
WGPUFeatureName native_u64_feature(void);

// Returns a number to wait for.
uint64_t native_submit(WGPUQueue queue, WGPUCommandBuffer commands);
// Both run the callbacks that are due. The first says whether all work is done.
bool native_poll(WGPUDevice device);
void native_wait(WGPUDevice device, const uint64_t *submission_or_all);
double native_seconds_per_tick(WGPUQueue queue);
