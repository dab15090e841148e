#include "core/pool.h"

#include <inttypes.h>
#include <string.h>

#include "core/numbers.h"
#include "core/status.h"

static const int64_t most_idle_bytes = (int64_t)1 << 30;

// Eight sizes to each doubling, so that near sizes share buffers and waste at most an eighth.
static int64_t size_class(int64_t bytes) {
  return round_up(bytes, clamp64((int64_t)1 << floor_log2(bytes | 1) >> 3, 256, 16 << 20));
}

static buffer remove_idle(wgops_device *device, int index) {
  buffer *idle = &device->pool.idle[index];
  buffer removed = *idle;
  memmove(idle, idle + 1, (size_t)(--device->pool.count - index) * sizeof *idle);
  device->pool.idle_bytes -= removed.capacity;
  return removed;
}

static void free_oldest(wgops_device *device) {
  device->executor->deallocate(device, remove_idle(device, 0).memory);
}

void pool_empty(wgops_device *device) {
  while (device->pool.count) free_oldest(device);
}

wgops_status pool_take(wgops_device *device, int64_t bytes, buffer *out_buffer) {
  int64_t largest = (int64_t)device->info.max_tensor_bytes;
  if (bytes > largest) {
    return fail(WGOPS_UNSUPPORTED,
                "a tensor of %" PRId64 " bytes is past the limit of %" PRId64
                " for one tensor on %s",
                bytes, largest, device->info.name);
  }
  int64_t capacity = min64(size_class(max64(bytes, 1)), largest);
  // Newest first: it is the likeliest to be in a cache, and in a cached bind group.
  for (int i = device->pool.count - 1; i >= 0; i--) {
    if (device->pool.idle[i].capacity != capacity) continue;
    *out_buffer = remove_idle(device, i);
    return WGOPS_OK;
  }
  void *memory = NULL;
  wgops_status status = device->executor->allocate(device, capacity, &memory);
  if (status == WGOPS_OUT_OF_MEMORY && device->pool.count) {
    pool_empty(device);
    status = device->executor->allocate(device, capacity, &memory);
  }
  TRY(status);
  *out_buffer = (buffer){memory, capacity, (uint64_t)++device->counters.buffers};
  return WGOPS_OK;
}

void pool_give(wgops_device *device, buffer buffer) {
  if (!buffer.memory || (device->executor->keeps && device->executor->keeps(&buffer))) return;
  if (device->pool.count == POOL_CAPACITY) free_oldest(device);
  device->pool.idle[device->pool.count++] = buffer;
  device->pool.idle_bytes += buffer.capacity;
  while (device->pool.idle_bytes > most_idle_bytes) free_oldest(device);
}
