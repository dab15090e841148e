#include "support/tensors.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/shape.h"
#include "support/test.h"

enum { GUARD_BYTES = 256, POISON = 0xA5 };

// A mapping starts with its own size.
static void unmap(void *mapping) { munmap(mapping, *(size_t *)mapping); }

wgops_tensor *guarded_tensor(wgops_dtype dtype, wgops_shape shape) {
  int64_t page = sysconf(_SC_PAGESIZE), bytes = dtype_bytes(dtype, shape_count(&shape));
  size_t usable = (size_t)(round_up(bytes, page) + page), size = usable + (size_t)page;
  char *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_true(mapping != MAP_FAILED);
  memset(mapping, POISON, usable);
  memcpy(mapping, &size, sizeof size);
  assert_int_equal(mprotect(mapping + usable, (size_t)page, PROT_NONE), 0);
  wgops_tensor *tensor = NULL;
  assert_ok(wgops_tensor_borrow(dtype, shape, mapping + usable - bytes, unmap, mapping, &tensor));
  return tensor;
}

bool guard_is_intact(const wgops_tensor *tensor) {
  const uint8_t *data = wgops_tensor_data(tensor);
  for (int i = 1; i <= GUARD_BYTES; i++) {
    if (data[-i] != POISON) return false;
  }
  return true;
}

wgops_tensor *tensor_of(wgops_dtype dtype, wgops_shape shape, const double *values) {
  wgops_tensor *tensor = guarded_tensor(dtype, shape);
  for (int64_t i = 0; i < wgops_tensor_count(tensor); i++) {
    uint64_t bits = wgops_element_from_double(dtype, values[i]);
    wgops_element_store(dtype, wgops_tensor_data(tensor), i, bits);
  }
  return tensor;
}
