// Puts a kernel's axes in order, and merges them.
#include <string.h>

#include "plan/draft.h"

static void assign_product_roles(kernel *kernel, const instruction *dot) {
  const element_access *left = kernel->instructions[dot->args[0]].access;
  const element_access *right = kernel->instructions[dot->args[1]].access;
  for (int axis = 0; axis < kernel->rank; axis++) {
    if (kernel->roles[axis] == AXIS_REDUCED || !left->strides[axis] == !right->strides[axis])
      continue;
    kernel->roles[axis] = left->strides[axis] ? AXIS_LEFT : AXIS_RIGHT;
  }
}

static bool can_merge(const kernel *kernel, int outer) {
  int inner = outer + 1;
  if (kernel->extents[outer] == 1 || kernel->extents[inner] == 1) return true;
  if (kernel->roles[outer] != kernel->roles[inner]) return false;
  for (int i = 0; i < kernel->count; i++) {
    const element_access *access = kernel->instructions[i].access;
    if (access && (access->strides[outer] != access->strides[inner] * kernel->extents[inner] ||
                   access_windowed_axes(kernel, access) >> inner & 1)) {
      return false;
    }
  }
  return true;
}

static void replace_pair(int64_t *values, int count, int outer, int64_t merged) {
  memmove(values + outer, values + outer + 1, (size_t)(count - outer - 1) * sizeof *values);
  values[outer] = merged;
}

static void merge(kernel *kernel, int outer) {
  int inner = outer + 1;
  int64_t extent = kernel->extents[inner];
  for (int i = 0; i < kernel->count; i++) {
    element_access *a = kernel->instructions[i].access;
    if (!a) continue;
    replace_pair(a->strides, kernel->rank, outer, a->strides[extent == 1 ? outer : inner]);
    replace_pair(a->begin, kernel->rank, outer, a->begin[outer] * extent + a->begin[inner]);
    replace_pair(a->end, kernel->rank, outer, (a->end[outer] - 1) * extent + a->end[inner]);
  }
  int dropped = kernel->extents[outer] == 1 ? outer : inner;
  memmove(&kernel->roles[dropped], &kernel->roles[dropped + 1],
          (size_t)(kernel->rank - dropped - 1) * sizeof *kernel->roles);
  replace_pair(kernel->extents, kernel->rank, outer, kernel->extents[outer] * extent);
  kernel->rank--;
}

static uint32_t varying_axes(const kernel *kernel, const instruction *instruction) {
  uint32_t axes = 0;
  for (int arg = 0; arg < primitives[instruction->op.prim].arg_count; arg++) {
    axes |= kernel->instructions[instruction->args[arg]].axes;
  }
  uint32_t reduced = kernel_axes(kernel, AXIS_REDUCED);
  if (instruction->op.prim == PRIM_SCAN) return axes | reduced;
  if (is_combining(instruction->op.prim)) return axes & ~reduced;
  const element_access *access = instruction->access;
  if (!access) return axes;
  for (int axis = 0; axis < kernel->rank; axis++) {
    if (access->strides[axis]) axes |= 1U << axis;
  }
  for (int t = 0; t < access->term_count; t++) {
    axes |= kernel->instructions[access->terms[t].position].axes;
  }
  return axes | access_windowed_axes(kernel, access);
}

void kernel_collapse(kernel *kernel) {
  for (int i = 0; i < kernel->count; i++) {
    if (kernel->instructions[i].op.prim == PRIM_DOT)
      assign_product_roles(kernel, &kernel->instructions[i]);
  }
  for (int outer = 0; outer < kernel->rank - 1;) {
    if (kernel->roles[outer] > kernel->roles[outer + 1]) {
      kernel_swap_axes(kernel, outer);
    } else if (can_merge(kernel, outer)) {
      merge(kernel, outer);
    } else {
      outer++;
      continue;
    }
    outer = 0;
  }
  for (int i = 0; i < kernel->count; i++) {
    kernel->instructions[i].axes = varying_axes(kernel, &kernel->instructions[i]);
  }
}
