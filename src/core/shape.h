// Arithmetic on shapes.
#pragma once

#include "wgops_lab.h"

// Keeps a tensor's size in bits, and sums of a few such sizes, within an int64_t.
#define MAX_ELEMENTS ((int64_t)1 << 52)

// Checks the rank, the signs and the size. The other functions take only shapes that pass.
wgops_status shape_validate(const wgops_shape *shape);

// The product of dims[first] to dims[end - 1].
int64_t shape_product(const wgops_shape *shape, int first, int end);
static inline int64_t shape_count(const wgops_shape *shape) {
  return shape_product(shape, 0, shape->rank);
}

bool shape_equal(const wgops_shape *a, const wgops_shape *b);

// A shape that grows past the limit keeps only its rank, for shape_validate() to refuse.
static inline void shape_append(wgops_shape *shape, int64_t dim) {
  if (shape->rank < WGOPS_MAX_RANK) shape->dims[shape->rank] = dim;
  shape->rank++;
}

// Appends dims[first] to dims[end - 1] of `from`.
static inline void shape_extend(wgops_shape *shape, const wgops_shape *from, int first, int end) {
  for (int axis = first; axis < end; axis++) shape_append(shape, from->dims[axis]);
}
