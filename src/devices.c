// Finding and opening devices: the one place that knows every executor.
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "plan/plan.h"

enum { MOST_DEVICES = 64 };

int wgops_device_list(wgops_device_info *out_infos, int capacity) {
  if (!out_infos || capacity < 1) return 1 + gpu_list(NULL, 0);
  cpu_describe(&out_infos[0]);
  return 1 + gpu_list(out_infos + 1, capacity - 1);
}

static wgops_status open_named(const char *name, const wgops_device_options *options,
                               wgops_device **out_device) {
  if (strcmp(name, "cpu") == 0 || strcmp(name, "0") == 0) return cpu_open(options, out_device);
  if (strcmp(name, "gpu") == 0) return gpu_open(0, options, out_device);
  if (strcmp(name, "auto") == 0) {
    TRY(gpu_open(GPU_BEST_HARDWARE, options, out_device));
    return *out_device ? WGOPS_OK : cpu_open(options, out_device);
  }
  char *end = NULL;
  long number = strtol(name, &end, 10);
  if (*end || number < 1 || number > MOST_DEVICES) {
    return fail(WGOPS_INVALID, "device '%.64s' is not auto, gpu, cpu or a device's number", name);
  }
  return gpu_open((int)number - 1, options, out_device);
}

static const wgops_device_options defaults;

static wgops_status finish_opening(wgops_device *device, const wgops_device_options *options) {
  device->references = 1;
  device->free_caches = plan_free_caches;
  device_create_lock(device);
  if (!options->untuned) tuning_cache_load(device);
  return WGOPS_OK;
}

wgops_status wgops_device_open(const wgops_device_options *options, wgops_device **out_device) {
  REQUIRE(out_device);
  *out_device = NULL;
  if (!options) options = &defaults;
  if (options->threads < 0) return fail(WGOPS_INVALID, "%d threads are too few", options->threads);
  const char *name = options->name ? options->name : getenv("WGOPS_DEVICE");
  TRY(open_named(name && *name ? name : "auto", options, out_device));
  return finish_opening(*out_device, options);
}

wgops_status wgops_device_adopt(WGPUAdapter adapter, WGPUDevice device,
                                const wgops_device_options *options, wgops_device **out_device) {
  REQUIRE(out_device);
  *out_device = NULL;
  REQUIRE(adapter);
  REQUIRE(device);
  if (!options) options = &defaults;
  TRY(gpu_adopt(adapter, device, options, out_device));
  return finish_opening(*out_device, options);
}
