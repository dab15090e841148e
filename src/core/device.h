// A device is an executor behind this interface, with a pool of its memory.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "core/table.h"
#include "wgops_lab.h"

struct kernel;

// Memory that wgops allocates is aligned to 64 bytes and has room for whole vectors of this size.
enum { BUFFER_PADDING = 16 };

typedef struct buffer {
  void *memory;      // The bytes on the host, or the executor's handle to them.
  int64_t capacity;  // In bytes.
  uint64_t id;       // Never reused, unlike `memory`, so it can key a cache.
} buffer;

// What the planner must know of a device.
typedef struct profile {
  int max_bindings;           // Loads and stores in one kernel, and one more if it can fault.
  int64_t max_binding_bytes;  // What one load or store can span; 0 for no limit.
  int binding_alignment;      // In bytes.
  bool caches_rows;           // It has few threads, each with a cache that holds a long row.
} profile;

// A kernel made ready to launch. Each executor's own type starts with this one.
typedef struct executable {
  const char *name;  // The family and variant.
  const char *source;
  wgops_tuning tuning;
  const int *choices[WGOPS_KNOB_COUNT];
} executable;

// Calls come with the device locked, and work takes effect in their order.
typedef struct executor {
  void (*close)(wgops_device *device);

  wgops_status (*allocate)(wgops_device *device, int64_t bytes, void **out_memory);
  void (*deallocate)(wgops_device *device, void *memory);
  // Optional. True if the executor still needs a buffer that is given to the pool, and will itself
  // give it later.
  bool (*keeps)(const buffer *buffer);
  wgops_status (*write)(wgops_device *device, const buffer *to, const void *data, int64_t bytes);
  // Waits, as `wait` does.
  wgops_status (*read)(wgops_device *device, const buffer *from, void *out_data, int64_t bytes);

  // The kernel outlives the executable. Zeros in `tuning` ask for defaults.
  wgops_status (*prepare)(wgops_device *device, const struct kernel *kernel,
                          const wgops_tuning *tuning, executable **out_executable);
  // Must follow one or more calls of `prepare`, before any launch. May be NULL.
  wgops_status (*finish_preparing)(wgops_device *device);
  void (*discard)(wgops_device *device, executable *executable);
  // Instructions index `buffers` by their `buffer`, and `scalars` by their `immediate`.
  wgops_status (*launch)(wgops_device *device, executable *executable, const buffer *buffers,
                         const uint64_t *scalars);
  // Optional. Follows the launches of one run.
  wgops_status (*end_run)(wgops_device *device);
  // Reports the first fault since the last wait as WGOPS_BAD_VALUE, with the instruction's text.
  wgops_status (*wait)(wgops_device *device);

  wgops_status (*timer_start)(wgops_device *device);
  wgops_status (*timer_stop)(wgops_device *device, double *out_seconds);
  int copy_variant_count;
  wgops_status (*copy)(wgops_device *device, int variant, const buffer *from, int64_t from_bytes,
                       const buffer *to, int64_t to_bytes);
  wgops_status (*multiply_add)(wgops_device *device, int64_t count, const buffer *sink);
} executor;

enum { POOL_CAPACITY = 256 };

// Each executor's own type starts with this one. It fills in the first three fields.
struct wgops_device {
  const executor *executor;
  wgops_device_info info;
  profile profile;

  atomic_int references;
  pthread_mutex_t lock;    // Recursive.
  wgops_device *next_cpu;  // In the list that a fork locks.
  wgops_counters counters;
  struct {
    buffer idle[POOL_CAPACITY];  // Oldest first.
    int count;
    int64_t idle_bytes;
  } pool;
  table calls;             // The plans of wgops_call().
  struct json_t *tunings;  // Its part of the tuning cache.
  void (*free_caches)(wgops_device *device);
};

wgops_device *device_retain(wgops_device *device);
void device_create_lock(wgops_device *device);
void device_destroy_lock(wgops_device *device);
static inline void device_lock(wgops_device *device) { pthread_mutex_lock(&device->lock); }
// Passes `status` through, so that a locked call is one statement.
static inline wgops_status device_unlock(wgops_device *device, wgops_status status) {
  pthread_mutex_unlock(&device->lock);
  return status;
}

// Calls the executor's `finish_preparing`, and returns the first failure of it and `status`.
wgops_status device_finish_preparing(wgops_device *device, wgops_status status);

static inline bool device_shares_host_memory(const wgops_device *device) {
  return !device || device->info.kind == WGOPS_DEVICE_CPU;
}

// Seconds on a monotonic clock.
double wall_clock(void);
