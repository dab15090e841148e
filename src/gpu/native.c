#include "gpu/native.h"

#include <wgpu.h>

WGPUInstance native_instance(void) {
  WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                               .backends = WGPUInstanceBackend_Primary,
                               .flags = WGPUInstanceFlag_DiscardHalLabels};
  return wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
}

int native_adapters(WGPUInstance instance, WGPUAdapter *out_adapters, int capacity) {
  size_t count = wgpuInstanceEnumerateAdapters(instance, NULL, NULL);
  if (!count || count > (size_t)capacity) return 0;
  return (int)wgpuInstanceEnumerateAdapters(instance, NULL, out_adapters);
}

WGPUFeatureName native_subgroup_feature(void) {
  return (WGPUFeatureName)WGPUNativeFeature_Subgroup;
}

WGPUFeatureName native_u64_feature(void) { return (WGPUFeatureName)WGPUNativeFeature_ShaderInt64; }

uint64_t native_submit(WGPUQueue queue, WGPUCommandBuffer commands) {
  return wgpuQueueSubmitForIndex(queue, 1, &commands);
}

bool native_poll(WGPUDevice device) { return wgpuDevicePoll(device, false, NULL); }

void native_wait(WGPUDevice device, const uint64_t *submission_or_all) {
  wgpuDevicePoll(device, true, submission_or_all);
}

double native_seconds_per_tick(WGPUQueue queue) {
  return wgpuQueueGetTimestampPeriod(queue) * 1e-9;
}
