#include "core/device.h"

#include <time.h>

#include "core/pool.h"
#include "core/status.h"
#include "core/tensor.h"

wgops_device *device_retain(wgops_device *device) {
  if (device) atomic_fetch_add(&device->references, 1);
  return device;
}

void wgops_device_release(wgops_device *device) {
  if (!device || atomic_fetch_sub(&device->references, 1) > 1) return;
  device->free_caches(device);
  pool_empty(device);
  device_destroy_lock(device);
  device->executor->close(device);
}

wgops_status device_finish_preparing(wgops_device *device, wgops_status status) {
  wgops_status finished =
      device->executor->finish_preparing ? device->executor->finish_preparing(device) : WGOPS_OK;
  return status != WGOPS_OK ? status : finished;
}

const wgops_device_info *wgops_device_describe(const wgops_device *device) {
  return device ? &device->info : NULL;
}

wgops_status wgops_device_wait(wgops_device *device) {
  REQUIRE(device);
  device_lock(device);
  return device_unlock(device, device->executor->wait(device));
}

wgops_counters wgops_device_counters(wgops_device *device) {
  device_lock(device);
  wgops_counters counters = device->counters;
  device_unlock(device, WGOPS_OK);
  return counters;
}

wgops_status wgops_timer_start(wgops_device *device) {
  device_lock(device);
  return device_unlock(device, device->executor->timer_start(device));
}

wgops_status wgops_timer_stop(wgops_device *device, double *out_seconds) {
  device_lock(device);
  return device_unlock(device, device->executor->timer_stop(device, out_seconds));
}

int wgops_copy_variant_count(const wgops_device *device) {
  return device->executor->copy_variant_count;
}

wgops_status wgops_copy_run(wgops_device *device, int variant, const wgops_tensor *from,
                            wgops_tensor *to) {
  if (from->device != device || to->device != device || from == to || from->borrowed ||
      to->borrowed || variant < 0 || variant >= wgops_copy_variant_count(device)) {
    return fail(WGOPS_INVALID, "a copy takes two tensors on its device, and one of its variants");
  }
  device_lock(device);
  return device_unlock(device,
                       device->executor->copy(device, variant, &from->buffer, tensor_bytes(from),
                                              &to->buffer, tensor_bytes(to)));
}

wgops_status wgops_arithmetic_run(wgops_device *device, double operations, wgops_tensor *sink) {
  if (sink->device != device || sink->borrowed || tensor_bytes(sink) < BUFFER_PADDING ||
      !(operations >= 0 && operations < 0x1p48)) {
    return fail(WGOPS_INVALID, "arithmetic takes under 2^48 operations, and a sink on its device");
  }
  device_lock(device);
  return device_unlock(
      device, device->executor->multiply_add(device, (int64_t)operations / 2, &sink->buffer));
}

double wall_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
