#include "plan/combine.h"

#include "plan/access.h"

static uint32_t repeating_axes(const kernel *kernel, const element_access *access) {
  uint32_t axes = 0;
  for (int axis = 0; axis < kernel->rank; axis++) {
    if (!access->strides[axis] && kernel->extents[axis] > 1) axes |= 1U << axis;
  }
  return axes;
}

// Nothing in the draft varies along the new axis so far.
static void add_reduced_axis(draft *draft, int64_t extent) {
  int axis = draft->kernel.rank++;
  draft->kernel.extents[axis] = extent;
  draft->kernel.roles[axis] = AXIS_REDUCED;
  for (int i = 0; i < draft->slots.count; i++) {
    element_access *access = &draft->slots.items[i]->access;
    access->strides[axis] = access->begin[axis] = 0;
    access->end[axis] = extent;
  }
}

// Makes the access take one `step` for each point of a row.
static void walk_row(const kernel *kernel, int64_t step, element_access *access) {
  for (int axis = kernel->rank - 1; axis >= 0; axis--) {
    if (kernel->roles[axis] != AXIS_REDUCED) continue;
    access->strides[axis] = step;
    access->begin[axis] = 0;
    access->end[axis] = kernel->extents[axis];
    step *= kernel->extents[axis];
  }
}

// A result that is broadcast back over as many points as it combines, as Softmax's sum is, takes
// those points as its row. One that is not broadcast gets an axis of its own.
static bool reduce_in_draft(slot *slot, element_access *out_access) {
  kernel *kernel = &slot->draft->kernel;
  const expr *e = slot->expr;
  if (!access_through_layout(slot, e->layout, out_access)) return false;
  uint32_t repeating = repeating_axes(kernel, &slot->access);
  int64_t repeats = 1;
  for (int axis = 0; axis < kernel->rank; axis++) {
    if (repeating >> axis & 1) repeats *= kernel->extents[axis];
  }
  if (repeats == e->length) {
    if (kernel->family == FAMILY_REDUCE && repeating != kernel_axes(kernel, AXIS_REDUCED))
      return false;
    for (int axis = 0; axis < kernel->rank; axis++) {
      if (repeating >> axis & 1) kernel->roles[axis] = AXIS_REDUCED;
    }
  } else if (!repeating && kernel->family == FAMILY_MAP && kernel->rank < MAX_AXES) {
    add_reduced_axis(slot->draft, e->length);
  } else {
    return false;
  }
  kernel->family = FAMILY_REDUCE;
  walk_row(kernel, e->step, out_access);
  return true;
}

static bool scan_in_draft(slot *slot, element_access *out_access) {
  kernel *kernel = &slot->draft->kernel;
  const expr *e = slot->expr;
  int64_t block = e->length * e->step;
  layout around_axis = {
      .rank = 3, .extents = {e->count / block, e->length, e->step}, .strides = {block, e->step, 1}};
  if (!access_is_dense(kernel, &slot->access) || kernel_points(kernel) != e->count ||
      !access_through_layout(slot, &around_axis, out_access)) {
    return false;
  }
  for (int axis = 0; axis < kernel->rank; axis++) {
    int64_t stride = slot->access.strides[axis];
    if (stride >= e->step && stride < block) kernel->roles[axis] = AXIS_REDUCED;
  }
  kernel->family = FAMILY_SCAN;
  return true;
}

static bool dot_in_draft(slot *slot, element_access out_accesses[2]) {
  kernel *kernel = &slot->draft->kernel;
  const expr *e = slot->expr;
  // The second layout may split axes, which the first access must then follow.
  if (repeating_axes(kernel, &slot->access) ||
      !access_through_layout(slot, e->layout, &out_accesses[0]) ||
      !access_through_layout(slot, e->second_layout, &out_accesses[1]) ||
      !access_through_layout(slot, e->layout, &out_accesses[0]) || kernel->rank == MAX_AXES) {
    return false;
  }
  add_reduced_axis(slot->draft, e->length);
  kernel->family = FAMILY_CONTRACT;
  walk_row(kernel, e->step, &out_accesses[0]);
  walk_row(kernel, e->second_step, &out_accesses[1]);
  return true;
}

bool combine_in_draft(slot *slot, element_access out_accesses[2]) {
  const kernel *kernel = &slot->draft->kernel;
  primitive prim = slot->expr->op.prim;
  if (slot->access.term_count || access_windowed_axes(kernel, &slot->access)) return false;
  if (prim == PRIM_REDUCE && (kernel->family == FAMILY_MAP || kernel->family == FAMILY_REDUCE)) {
    return reduce_in_draft(slot, out_accesses);
  }
  if (kernel->family != FAMILY_MAP) return false;
  return prim == PRIM_SCAN ? scan_in_draft(slot, out_accesses) : dot_in_draft(slot, out_accesses);
}
