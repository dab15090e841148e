#include "formats/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/numbers.h"
#include "core/shape.h"
#include "core/status.h"

typedef struct mapping {
  void *memory;
  size_t bytes;
} mapping;

static void unmap(void *owner) {
  mapping *mapping = owner;
  munmap(mapping->memory, mapping->bytes);
  free(mapping);
}

static wgops_status map_descriptor(int descriptor, wgops_tensor **out_file) {
  struct stat info;
  if (fstat(descriptor, &info) != 0) return fail(WGOPS_IO_FAILED, "%s", strerror(errno));
  if (!S_ISREG(info.st_mode)) return fail(WGOPS_IO_FAILED, "it is not a regular file");
  wgops_shape shape = WGOPS_SHAPE(info.st_size);
  if (!info.st_size) return wgops_tensor_create(NULL, WGOPS_U8, shape, NULL, out_file);
  mapping *mapping = malloc(sizeof *mapping);
  if (!mapping) return fail_no_memory();
  mapping->bytes = (size_t)info.st_size;
  mapping->memory = mmap(NULL, mapping->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                         descriptor, 0);
  if (mapping->memory == MAP_FAILED) {
    free(mapping);
    return fail(WGOPS_IO_FAILED, "%s", strerror(errno));
  }
  wgops_status status =
      wgops_tensor_borrow(WGOPS_U8, shape, mapping->memory, unmap, mapping, out_file);
  if (status != WGOPS_OK) unmap(mapping);
  return status;
}

wgops_status file_map(const char *path, wgops_tensor **out_file) {
  // Without O_NONBLOCK, a named pipe would hang here instead of being refused.
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return fail(WGOPS_IO_FAILED, "%s", strerror(errno));
  wgops_status status = map_descriptor(descriptor, out_file);
  close(descriptor);
  return status;
}

static void release_file(void *file) { wgops_tensor_release(file); }

// Pages that were only read to be copied need not count as the process's memory.
static void drop_pages(uint8_t *start, int64_t offset, int64_t bytes) {
  int64_t page = sysconf(_SC_PAGESIZE);
  int64_t first = round_up(offset, page);
  int64_t end = (offset + bytes) / page * page;
  if (end > first) madvise(start + first, (size_t)(end - first), MADV_DONTNEED);
}

wgops_status tensor_from_file(wgops_tensor *file, const void *data, int64_t bytes,
                              wgops_dtype dtype, const wgops_shape *shape,
                              wgops_tensor **out_tensor) {
  TRY(shape_validate(shape));
  int64_t needed = dtype_bytes(dtype, shape_count(shape));
  if (bytes != needed) {
    return fail(WGOPS_INVALID, "%s of shape %s takes %" PRId64 " bytes, not %" PRId64,
                wgops_dtype_name(dtype), wgops_shape_format(shape).text, needed, bytes);
  }
  uint8_t *start = file->buffer.memory;
  int64_t offset = (int64_t)((uintptr_t)data - (uintptr_t)start);
  bool in_file = bytes && offset >= 0 && offset + bytes <= file->count;
  if (in_file && dtype != WGOPS_BOOL && offset % dtype_bytes(dtype, 1) == 0) {
    TRY(wgops_tensor_borrow(dtype, *shape, start + offset, release_file, file, out_tensor));
    wgops_tensor_retain(file);
    return WGOPS_OK;
  }
  TRY(wgops_tensor_create(NULL, dtype, *shape, data, out_tensor));
  uint8_t *bools = (*out_tensor)->buffer.memory;
  for (int64_t i = 0; dtype == WGOPS_BOOL && i < bytes; i++) bools[i] = bools[i] != 0;
  if (in_file) drop_pages(start, offset, bytes);
  return WGOPS_OK;
}
