#include "core/shape.h"

#include <inttypes.h>
#include <string.h>

#include "core/status.h"

wgops_status shape_validate(const wgops_shape *shape) {
  if (shape->rank < 0) return fail(WGOPS_INVALID, "rank %d is negative", shape->rank);
  if (shape->rank > WGOPS_MAX_RANK) {
    return fail(WGOPS_UNSUPPORTED, "rank %d is past the limit of %d", shape->rank, WGOPS_MAX_RANK);
  }
  // Zeros are left out, so that no product of some of the dimensions overflows either.
  int64_t count = 1;
  for (int axis = 0; axis < shape->rank; axis++) {
    int64_t dim = shape->dims[axis];
    if (dim < 0) {
      return fail(WGOPS_INVALID, "shape %s has a negative size", wgops_shape_format(shape).text);
    }
    if (dim > MAX_ELEMENTS / count) {
      return fail(WGOPS_UNSUPPORTED, "shape %s is past the limit of 2^52 elements",
                  wgops_shape_format(shape).text);
    }
    if (dim) count *= dim;
  }
  return WGOPS_OK;
}

int64_t shape_product(const wgops_shape *shape, int first, int end) {
  int64_t product = 1;
  for (int axis = first; axis < end; axis++) product *= shape->dims[axis];
  return product;
}

bool shape_equal(const wgops_shape *a, const wgops_shape *b) {
  return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

wgops_shape_text wgops_shape_format(const wgops_shape *shape) {
  wgops_shape_text out = {"["};
  size_t length = 1;
  for (int axis = 0; axis < shape->rank && axis < WGOPS_MAX_RANK; axis++) {
    length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%s%" PRId64,
                               axis ? ", " : "", shape->dims[axis]);
  }
  out.text[length] = ']';
  return out;
}
