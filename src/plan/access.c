// An access gives a flat index, and a view takes that index apart into coordinates. The result is
// still an access when every coordinate is itself linear in the point: when no step along any axis
// carries from one coordinate into the next. Splitting an axis at the carry often arranges that.
#include "plan/access.h"

#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"

// Axes and gathered positions alike are variables that move the index.
enum { MAX_VARIABLES = MAX_AXES + MAX_TERMS };

// One coordinate: start + sum(step * how far the variable is from its first value).
typedef struct coordinate {
  int64_t start, steps[MAX_VARIABLES];
  int64_t lowest, highest;
} coordinate;

element_access access_dense(const kernel *kernel) {
  element_access access = {0};
  int64_t stride = 1;
  for (int axis = kernel->rank - 1; axis >= 0; axis--) {
    access.strides[axis] = stride;
    access.end[axis] = kernel->extents[axis];
    stride *= kernel->extents[axis];
  }
  return access;
}

bool access_equal(const kernel *kernel, const element_access *a, const element_access *b) {
  if (a->offset != b->offset || a->term_count != b->term_count) return false;
  for (int t = 0; t < a->term_count; t++) {
    if (a->terms[t].position != b->terms[t].position) return false;
    if (a->terms[t].stride != b->terms[t].stride) return false;
  }
  size_t bytes = (size_t)kernel->rank * sizeof(int64_t);
  return memcmp(a->strides, b->strides, bytes) == 0 && memcmp(a->begin, b->begin, bytes) == 0 &&
         memcmp(a->end, b->end, bytes) == 0;
}

int64_t access_points(const kernel *kernel, const element_access *access) {
  int64_t points = 1;
  for (int axis = 0; axis < kernel->rank; axis++) {
    points *= max64(access->end[axis] - access->begin[axis], 0);
  }
  return points;
}

static void replace_with_pair(int64_t *values, int count, int axis, int64_t outer, int64_t inner) {
  memmove(values + axis + 1, values + axis, (size_t)(count - axis) * sizeof *values);
  values[axis] = outer;
  values[axis + 1] = inner;
}

static void split_axis(draft *draft, int axis, int64_t inner) {
  kernel *kernel = &draft->kernel;
  bool is_depth = kernel->family == FAMILY_CONTRACT && kernel->roles[axis] == AXIS_REDUCED;
  if (is_depth || kernel->rank == MAX_AXES || kernel->extents[axis] % inner) return;
  for (int i = 0; i < draft->slots.count; i++) {
    const element_access *access = &draft->slots.items[i]->access;
    if (access->begin[axis] % inner || access->end[axis] % inner) return;
  }
  for (int i = 0; i < draft->slots.count; i++) {
    element_access *access = &draft->slots.items[i]->access;
    int64_t stride = access->strides[axis];
    replace_with_pair(access->strides, kernel->rank, axis, stride * inner, stride);
    replace_with_pair(access->begin, kernel->rank, axis, access->begin[axis] / inner, 0);
    replace_with_pair(access->end, kernel->rank, axis, access->end[axis] / inner, inner);
  }
  replace_with_pair(kernel->extents, kernel->rank, axis, kernel->extents[axis] / inner, inner);
  memmove(&kernel->roles[axis + 1], &kernel->roles[axis],
          (size_t)(kernel->rank - axis) * sizeof *kernel->roles);
  kernel->rank++;
}

static void split_at_carries(slot *slot, int rank, const int64_t *extents) {
  const element_access *access = &slot->access;
  int64_t carry = 1;
  for (int dim = rank - 1; dim > 0; dim--) {
    carry *= extents[dim];
    for (int axis = slot->draft->kernel.rank - 1; axis >= 0; axis--) {
      int64_t stride = llabs(access->strides[axis]);
      int64_t reach = stride * (access->end[axis] - access->begin[axis]);
      if (stride && stride < carry && carry < reach && carry % stride == 0) {
        split_axis(slot->draft, axis, carry / stride);
      }
    }
  }
}

static int64_t variable_stride(const slot *slot, int variable) {
  int term = variable - slot->draft->kernel.rank;
  return term < 0 ? slot->access.strides[variable] : slot->access.terms[term].stride;
}

// How far the variable moves from its first value.
static int64_t variable_range(const slot *slot, int variable) {
  int term = variable - slot->draft->kernel.rank;
  if (term >= 0) return slot->access.terms[term].extent - 1;
  return slot->access.end[variable] - slot->access.begin[variable] - 1;
}

static bool take_apart(slot *slot, int rank, const int64_t *extents, coordinate *out_coordinates) {
  split_at_carries(slot, rank, extents);
  int axes = slot->draft->kernel.rank;
  int64_t start = slot->access.offset;
  for (int axis = 0; axis < axes; axis++) {
    start += slot->access.strides[axis] * slot->access.begin[axis];
  }
  int64_t unit = 1;
  for (int dim = rank - 1; dim >= 0; unit *= extents[dim--]) {
    coordinate *c = &out_coordinates[dim];
    c->lowest = c->highest = c->start = start / unit % extents[dim];
    for (int variable = 0; variable < axes + slot->access.term_count; variable++) {
      c->steps[variable] = variable_stride(slot, variable) / unit % extents[dim];
      int64_t travel = c->steps[variable] * variable_range(slot, variable);
      *(travel < 0 ? &c->lowest : &c->highest) += travel;
    }
    if (c->lowest < 0 || c->highest >= extents[dim]) return false;
  }
  return true;
}

static element_access put_together(const slot *slot, const layout *layout,
                                   const coordinate *coordinates) {
  int axes = slot->draft->kernel.rank;
  element_access access = slot->access;
  access.offset = layout->offset;
  for (int dim = 0; dim < layout->rank; dim++) {
    access.offset += coordinates[dim].start * layout->strides[dim];
  }
  for (int variable = 0; variable < axes + access.term_count; variable++) {
    int64_t stride = 0;
    for (int dim = 0; dim < layout->rank; dim++) {
      stride += coordinates[dim].steps[variable] * layout->strides[dim];
    }
    if (variable < axes) {
      access.strides[variable] = stride;
      access.offset -= stride * access.begin[variable];
    } else {
      access.terms[variable - axes].stride = stride;
    }
  }
  return access;
}

bool access_through_layout(slot *slot, const layout *layout, element_access *out_access) {
  coordinate coordinates[MAX_AXES];
  if (!take_apart(slot, layout->rank, layout->extents, coordinates)) return false;
  *out_access = put_together(slot, layout, coordinates);
  return true;
}

// Finds how many steps along one axis keep the column under `boundary`, whatever the others do.
static bool find_cut(const slot *slot, const coordinate *column, int64_t boundary, int *out_axis,
                     int64_t *out_steps) {
  int64_t step = 0;
  *out_axis = 0;
  for (int axis = 0; axis < slot->draft->kernel.rank; axis++) {
    if (column->steps[axis] > step && variable_range(slot, axis)) {
      step = column->steps[axis];
      *out_axis = axis;
    }
  }
  int64_t range = variable_range(slot, *out_axis);
  if (column->highest < boundary || column->lowest >= boundary) {
    *out_steps = column->highest < boundary ? range + 1 : 0;
    return true;
  }
  if (!step) return false;
  *out_steps = ceil_div(boundary - column->lowest, step);
  return *out_steps <= range && column->highest - step * (range - *out_steps + 1) < boundary;
}

bool access_through_join(slot *slot, element_access out_parts[2], int *out_axis) {
  const expr *join = slot->expr;
  int64_t row = join->length + join->step;
  coordinate coordinates[2] = {0};
  int64_t steps = 0;
  if (!take_apart(slot, 2, (int64_t[]){join->count / row, row}, coordinates) ||
      !find_cut(slot, &coordinates[1], join->length, out_axis, &steps)) {
    return false;
  }
  layout first = {.rank = 2, .strides = {join->length, 1}};
  layout second = {.rank = 2, .offset = -join->length, .strides = {join->step, 1}};
  out_parts[0] = put_together(slot, &first, coordinates);
  out_parts[1] = put_together(slot, &second, coordinates);
  out_parts[0].end[*out_axis] = out_parts[1].begin[*out_axis] =
      slot->access.begin[*out_axis] + steps;
  return true;
}
