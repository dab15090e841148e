// Finding, describing and choosing adapters.
#include "gpu/gpu.h"
#include "gpu/runtime.h"

enum { MOST_ADAPTERS = 64 };

typedef struct adapters {
  WGPUInstance instance;
  WGPUAdapter handles[MOST_ADAPTERS];  // Best first.
  int count;
} adapters;

static int preference(WGPUAdapter adapter) {
  WGPUAdapterInfo info = {0};
  wgpuAdapterGetInfo(adapter, &info);
  WGPUAdapterType type = info.adapterType;
  wgpuAdapterInfoFreeMembers(info);
  if (type == WGPUAdapterType_CPU) return 0;
  return type == WGPUAdapterType_DiscreteGPU ? 3 : type == WGPUAdapterType_IntegratedGPU ? 2 : 1;
}

static adapters find_adapters(void) {
  adapters found = {.instance = native_instance()};
  if (found.instance) found.count = native_adapters(found.instance, found.handles, MOST_ADAPTERS);
  for (int i = 1; i < found.count; i++) {
    for (int j = i; j > 0 && preference(found.handles[j]) > preference(found.handles[j - 1]); j--) {
      WGPUAdapter better = found.handles[j];
      found.handles[j] = found.handles[j - 1];
      found.handles[j - 1] = better;
    }
  }
  return found;
}

static void release_adapters(adapters *found) {
  for (int i = 0; i < found->count; i++) wgpuAdapterRelease(found->handles[i]);
  if (found->instance) wgpuInstanceRelease(found->instance);
}

// WebGPU does not tell how much memory there is. Without a bound, an absurd tensor would fill the
// device, and then the host, before it failed.
uint64_t largest_tensor(const WGPULimits *limits) {
  const uint64_t most = 64ULL << 30;
  return (limits->maxBufferSize < most ? limits->maxBufferSize : most) & ~255ULL;
}

void describe_adapter(WGPUAdapter adapter, wgops_device_info *out_info) {
  WGPUAdapterInfo info = {0};
  WGPULimits limits = {0};
  wgpuAdapterGetInfo(adapter, &info);
  wgpuAdapterGetLimits(adapter, &limits);
  *out_info = (wgops_device_info){.kind = info.adapterType == WGPUAdapterType_CPU
                                              ? WGOPS_DEVICE_SOFTWARE_GPU
                                              : WGOPS_DEVICE_GPU,
                                  .max_tensor_bytes = largest_tensor(&limits)};
  const char *api = info.backendType == WGPUBackendType_Metal   ? "Metal"
                    : info.backendType == WGPUBackendType_D3D12 ? "D3D12"
                                                                : "Vulkan";
  snprintf(out_info->name, sizeof out_info->name, "%.*s", (int)info.device.length,
           info.device.data);
  snprintf(out_info->driver, sizeof out_info->driver, "%s %.*s", api, (int)info.description.length,
           info.description.data);
  wgpuAdapterInfoFreeMembers(info);
}

int gpu_list(wgops_device_info *out_infos, int capacity) {
  adapters found = find_adapters();
  for (int i = 0; i < found.count && i < capacity; i++)
    describe_adapter(found.handles[i], &out_infos[i]);
  release_adapters(&found);
  return found.count;
}

static wgops_status open_found(const adapters *found, int index,
                               const wgops_device_options *options, wgops_device **out_device) {
  if (index == GPU_BEST_HARDWARE) {
    if (!found->count || !preference(found->handles[0])) return WGOPS_OK;
    index = 0;
  }
  if (!found->count) {
    return fail(WGOPS_DEVICE_FAILED, "there is no WebGPU adapter; is a Vulkan driver installed?");
  }
  if (index >= found->count) {
    return fail(WGOPS_INVALID, "there is no device %d; the last is %d", index + 1, found->count);
  }
  return open_adapter(found->instance, found->handles[index], options, out_device);
}

wgops_status gpu_open(int adapter, const wgops_device_options *options, wgops_device **out_device) {
  adapters found = find_adapters();
  wgops_status status = open_found(&found, adapter, options, out_device);
  release_adapters(&found);
  return status;
}
