// The file is {"format": 1, "devices": {DEVICE: {KERNEL_KEY: {KNOB: VALUE}}}}.
#include "plan/tuning.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/table.h"

enum { FORMAT = 1 };

const char *wgops_knob_name(wgops_knob knob) {
  static const char *const names[WGOPS_KNOB_COUNT] = {
      [WGOPS_WORKGROUP_SIZE] = "WORKGROUP_SIZE",
      [WGOPS_VECTORS_PER_THREAD] = "VECTORS_PER_THREAD",
      [WGOPS_VECTOR_BYTES] = "VECTOR_BYTES",
      [WGOPS_BAKED_EXTENTS] = "BAKED_EXTENTS",
      [WGOPS_TILE] = "TILE",
      [WGOPS_THREADS] = "THREADS",
      [WGOPS_ROW_THREADS] = "ROW_THREADS",
      [WGOPS_TILE_M] = "TILE_M",
      [WGOPS_TILE_N] = "TILE_N",
      [WGOPS_TILE_K] = "TILE_K"};
  return (unsigned)knob < WGOPS_KNOB_COUNT ? names[knob] : "unknown";
}

// Names rather than numbers, so that keys outlast changes to the enums.
tuning_key kernel_key(const kernel *kernel) {
  uint64_t program = 0;
  int last = kernel->rank - 1;
  for (int i = 0; i < kernel->count; i++) {
    const instruction *instruction = &kernel->instructions[i];
    int64_t stride = instruction->access ? instruction->access->strides[last] : 0;
    char line[96];
    int length =
        snprintf(line, sizeof line, "%" PRIx64 " %s %s %x %d", program,
                 primitives[instruction->op.prim].name, dtype_short_name(instruction->op.dtype),
                 instruction->axes, (int)min64(llabs(stride), 2));
    program = hash_bytes(line, (size_t)length);
  }
  // A class is the sizes between two powers of two, with rows that do or do not fill vectors.
  int64_t row = kernel->extents[last];
  tuning_key key;
  snprintf(key.text, sizeof key.text, "%016" PRIx64 " points=2^%d row=2^%d%s", program,
           floor_log2(kernel_points(kernel)), floor_log2(row), last && row % 8 ? " odd" : "");
  return key;
}

wgops_status prepare_tuned(wgops_device *device, const kernel *kernel,
                           executable **out_executable) {
  const executor *executor = device->executor;
  const json_t *cached =
      device->tunings ? json_object_get(device->tunings, kernel_key(kernel).text) : NULL;
  wgops_tuning tuning = {0};
  for (int knob = 0; cached && knob < WGOPS_KNOB_COUNT; knob++) {
    json_int_t value =
        json_integer_value(json_object_get(cached, wgops_knob_name((wgops_knob)knob)));
    tuning.knobs[knob] = (int)clamp64(value, 0, INT_MAX);
  }
  if (cached && executor->prepare(device, kernel, &tuning, out_executable) == WGOPS_OK) {
    return WGOPS_OK;
  }
  return executor->prepare(device, kernel, &(wgops_tuning){0}, out_executable);
}

typedef struct path {
  char text[PATH_MAX];
} path;

// Empty if the user has no home.
static path cache_path(const char *suffix) {
  const char *cache = getenv("XDG_CACHE_HOME");
  const char *home = getenv("HOME");
  path path = {""};
  if (cache && *cache) {
    snprintf(path.text, sizeof path.text, "%s/wgops/tuning.json%s", cache, suffix);
  } else if (home) {
    snprintf(path.text, sizeof path.text, "%s/.cache/wgops/tuning.json%s", home, suffix);
  }
  return path;
}

typedef struct device_key {
  char text[sizeof(wgops_device_info) + 32];
} device_key;

static device_key key_of(const wgops_device *device) {
  device_key key;
  snprintf(key.text, sizeof key.text, "%s; %s", device->info.name, device->info.driver);
  return key;
}

static json_int_t format_of(const json_t *file) {
  return json_integer_value(json_object_get(file, "format"));
}

// The caller releases it. NULL if the file has nothing for the device.
static json_t *load_kernels(const wgops_device *device) {
  json_t *file = json_load_file(cache_path("").text, 0, NULL);
  json_t *kernels = json_object_get(json_object_get(file, "devices"), key_of(device).text);
  kernels = format_of(file) == FORMAT ? json_incref(kernels) : NULL;
  json_decref(file);
  return kernels;
}

void tuning_cache_load(wgops_device *device) { device->tunings = load_kernels(device); }

void tuning_cache_free(wgops_device *device) {
  json_decref(device->tunings);
  device->tunings = NULL;
}

// Makes the member if it is missing or damaged. NULL without memory.
static json_t *member_object(json_t *parent, const char *name) {
  if (!json_is_object(json_object_get(parent, name)))
    json_object_set_new(parent, name, json_object());
  return json_object_get(parent, name);
}

static wgops_status write_json(FILE *out, const void *file) {
  if (json_dumpf(file, out, JSON_INDENT(1) | JSON_SORT_KEYS) == 0) return WGOPS_OK;
  return fail(WGOPS_IO_FAILED, "cannot write the tuning cache: %s", strerror(errno));
}

// With no `tuning`, removes it.
static wgops_status set_entry(json_t *file, const wgops_device *device, const char *key,
                              const wgops_tuning *tuning) {
  if (format_of(file) > FORMAT) {
    return fail(WGOPS_UNSUPPORTED, "%s is from a newer wgops; it is left as it is",
                cache_path("").text);
  }
  json_t *kernels = member_object(member_object(file, "devices"), key_of(device).text);
  json_object_del(kernels, key);
  json_t *entry = tuning ? member_object(kernels, key) : kernels;
  int failed = entry ? json_object_set_new(file, "format", json_integer(FORMAT)) : -1;
  for (int knob = 0; tuning && knob < WGOPS_KNOB_COUNT; knob++) {
    if (!tuning->knobs[knob]) continue;
    failed |= json_object_set_new(entry, wgops_knob_name((wgops_knob)knob),
                                  json_integer(tuning->knobs[knob]));
  }
  return failed ? fail_no_memory() : wgops_file_replace(cache_path("").text, write_json, file);
}

static wgops_status store_locked(const wgops_device *device, const char *key,
                                 const wgops_tuning *tuning) {
  json_error_t error;
  json_t *file = json_load_file(cache_path("").text, 0, &error);
  // Only a file that is absent or damaged may be started afresh, not one that could not be read.
  bool unread = !file && (json_error_code(&error) == json_error_out_of_memory ||
                          (json_error_code(&error) == json_error_cannot_open_file &&
                           access(cache_path("").text, F_OK) == 0));
  if (unread) return fail(WGOPS_IO_FAILED, "cannot read the tuning cache: %s", error.text);
  if (!json_is_object(file)) {
    json_decref(file);
    file = json_object();
  }
  wgops_status status = set_entry(file, device, key, tuning);
  json_decref(file);
  return status;
}

wgops_status tuning_cache_store(wgops_device *device, const char *key, const wgops_tuning *tuning) {
  path lock_path = cache_path(".lock");
  if (!*lock_path.text) return fail(WGOPS_IO_FAILED, "neither XDG_CACHE_HOME nor HOME is set");
  for (char *slash = strchr(lock_path.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(lock_path.text, 0700);
    *slash = '/';
  }
  int lock = open(lock_path.text, O_CREAT | O_RDWR | O_CLOEXEC, 0600);
  wgops_status status = lock >= 0 && flock(lock, LOCK_EX) == 0
                            ? store_locked(device, key, tuning)
                            : fail(WGOPS_IO_FAILED, "%s: %s", lock_path.text, strerror(errno));
  if (lock >= 0) close(lock);
  return status;
}

// A cache without the entry is not touched, so it need not exist or be writable.
wgops_status tuning_cache_remove(wgops_device *device, const char *key) {
  json_t *kernels = load_kernels(device);
  bool is_there = json_object_get(kernels, key) != NULL;
  json_decref(kernels);
  return is_there ? tuning_cache_store(device, key, NULL) : WGOPS_OK;
}
