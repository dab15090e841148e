#include "ir/kernel.h"

#include "core/numbers.h"

wgops_status kernel_copy(const kernel *from, arena *arena, kernel *out_copy) {
  *out_copy = *from;
  out_copy->instructions =
      arena_copy(arena, from->instructions, (size_t)from->count * sizeof(instruction));
  if (!out_copy->instructions) return WGOPS_OUT_OF_MEMORY;
  for (int i = 0; i < from->count; i++) {
    element_access **access = &out_copy->instructions[i].access;
    if (!*access) continue;
    *access = arena_copy(arena, *access, sizeof **access);
    if (!*access) return WGOPS_OUT_OF_MEMORY;
  }
  return WGOPS_OK;
}

static void swap_pair(int64_t *pair) {
  int64_t first = pair[0];
  pair[0] = pair[1];
  pair[1] = first;
}

void kernel_swap_axes(kernel *kernel, int outer) {
  for (int i = 0; i < kernel->count; i++) {
    uint32_t *axes = &kernel->instructions[i].axes;
    if ((*axes >> outer ^ *axes >> (outer + 1)) & 1) *axes ^= 3U << outer;
    element_access *access = kernel->instructions[i].access;
    if (!access) continue;
    swap_pair(&access->strides[outer]);
    swap_pair(&access->begin[outer]);
    swap_pair(&access->end[outer]);
  }
  swap_pair(&kernel->extents[outer]);
  axis_role role = kernel->roles[outer];
  kernel->roles[outer] = kernel->roles[outer + 1];
  kernel->roles[outer + 1] = role;
}

int64_t kernel_points_along(const kernel *kernel, uint32_t axes) {
  int64_t points = 1;
  for (int axis = 0; axis < kernel->rank; axis++) {
    if (axes >> axis & 1) points *= kernel->extents[axis];
  }
  return points;
}

int64_t kernel_points(const kernel *kernel) { return kernel_points_along(kernel, UINT32_MAX); }

bool kernel_can_fault(const kernel *kernel) {
  for (int i = 0; i < kernel->count; i++) {
    if (kernel->instructions[i].op.fault) return true;
  }
  return false;
}

uint32_t kernel_axes(const kernel *kernel, axis_role role) {
  uint32_t axes = 0;
  for (int axis = 0; axis < kernel->rank; axis++) {
    if (kernel->roles[axis] == role) axes |= 1U << axis;
  }
  return axes;
}

int64_t kernel_extent(const kernel *kernel, axis_role role) {
  return kernel_points_along(kernel, kernel_axes(kernel, role));
}

uint32_t access_windowed_axes(const kernel *kernel, const element_access *access) {
  uint32_t axes = 0;
  for (int axis = 0; axis < kernel->rank; axis++) {
    if (access->begin[axis] > 0 || access->end[axis] < kernel->extents[axis]) axes |= 1U << axis;
  }
  return axes;
}

void access_bounds(const kernel *kernel, const element_access *access, int64_t *out_low,
                   int64_t *out_high) {
  *out_low = *out_high = access->offset;
  for (int axis = 0; axis < kernel->rank; axis++) {
    int64_t first = access->strides[axis] * access->begin[axis];
    int64_t last = access->strides[axis] * (access->end[axis] - 1);
    *out_low += min64(first, last);
    *out_high += max64(first, last);
  }
  for (int t = 0; t < access->term_count; t++) {
    int64_t last = access->terms[t].stride * (access->terms[t].extent - 1);
    *out_low += min64(0, last);
    *out_high += max64(0, last);
  }
}

int64_t access_span(const kernel *kernel, const element_access *access) {
  int64_t low = 0;
  int64_t high = 0;
  access_bounds(kernel, access, &low, &high);
  return high - low + 1;
}

bool access_is_dense(const kernel *kernel, const element_access *access) {
  int64_t dense_stride = 1;
  for (int axis = kernel->rank - 1; axis >= 0; axis--) {
    if (kernel->extents[axis] > 1 && access->strides[axis] != dense_stride) return false;
    dense_stride *= kernel->extents[axis];
  }
  return !access->term_count && !access_windowed_axes(kernel, access);
}
