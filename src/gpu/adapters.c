// Finding, describing and choosing adapters.
#include "gpu/gpu.h"
#include "gpu/runtime.h"

enum { MOST_ADAPTERS = 64 };
enum { SOFTWARE, OTHER, INTEGRATED, DISCRETE };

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
  if (type == WGPUAdapterType_CPU) return SOFTWARE;
  if (type == WGPUAdapterType_DiscreteGPU) return DISCRETE;
  return type == WGPUAdapterType_IntegratedGPU ? INTEGRATED : OTHER;
}

static adapters find_adapters(void) {
  adapters found = {.instance = native_instance()};
  WGPUAdapter all[MOST_ADAPTERS];
  int count = found.instance ? native_adapters(found.instance, all, MOST_ADAPTERS) : 0;
  for (int wanted = DISCRETE; wanted >= SOFTWARE; wanted--) {
    for (int i = 0; i < count; i++) {
      if (preference(all[i]) == wanted) found.handles[found.count++] = all[i];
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
    if (!found->count || preference(found->handles[0]) == SOFTWARE) return WGOPS_OK;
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
