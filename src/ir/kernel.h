// A kernel description: a straight-line program, run at every point of an iteration space.
#pragma once

#include "ir/expr.h"

enum { MAX_TERMS = 4, MAX_INSTRUCTIONS = 192 };

typedef struct access_term {
  int position;  // An earlier uint32 instruction, below `extent` or NOWHERE. Usually a POSITION.
  int64_t extent, stride;
} access_term;

// Gives each point x of the iteration space the index of an element:
//
//   offset + sum(x[axis] * strides[axis]) + sum(value of terms[t].position * terms[t].stride)
//
// Strides may be zero or negative. The index is in bounds wherever the point is inside the window,
// begin[axis] <= x[axis] < end[axis], and no position is NOWHERE. Elsewhere a LOAD gives zero bits.
typedef struct element_access {
  int64_t offset;
  int64_t strides[MAX_AXES], begin[MAX_AXES], end[MAX_AXES];
  int term_count;
  access_term terms[MAX_TERMS];
} element_access;

typedef struct instruction {
  operation op;
  int args[MAX_ARGS];  // Earlier instructions.
  uint32_t axes;       // A bit for each axis along which the value can change.

  // LOAD and STORE move the element there, INDEX gives its index (and has no terms), and INSIDE
  // says whether the point is in the window. A STORE has neither terms nor a window, and no two
  // points store to one element unless they differ only along reduced axes.
  element_access *access;
  int buffer;
  bool is_constant;  // A LOAD of elements that are the same at every launch.

  // A hint: the value matters only where bool instruction `guard`, an earlier one, equals
  // `guard_value`, so an executor may skip it elsewhere. Otherwise `guard` is -1.
  int guard;
  bool guard_value;
} instruction;

static inline bool is_move(const instruction *instruction) {
  return instruction->op.prim == PRIM_LOAD || instruction->op.prim == PRIM_STORE;
}

typedef enum family {
  // Points are independent, and stores are dense in the order of the axes.
  FAMILY_MAP,
  // A "row" is all the points that differ only along reduced axes. A REDUCE combines its argument
  // over the row, and later instructions, further REDUCEs too, may use the result. A STORE either
  // has a stride along every reduced axis, or along none and is then written once for the row.
  FAMILY_REDUCE,
  // One SCAN sums its argument along the row, in row-major order. There is no REDUCE.
  FAMILY_SCAN,
  // One DOT sums along the one reduced axis. Its arguments are LOADs without terms or windows that
  // nothing else uses, and only they vary along that axis. The rest is a map over the other axes.
  FAMILY_CONTRACT,
} family;

// Axes are sorted by role. Any role may have none, but for AXIS_REDUCED outside a map.
typedef enum axis_role {
  AXIS_KEPT,
  AXIS_LEFT,   // Of a DOT's arguments, only the first varies along it: a row of the product.
  AXIS_RIGHT,  // Only the second does: a column.
  AXIS_REDUCED,
} axis_role;

// The space is never empty, and its rank is at least 1. Its axes are merged as far as every access
// allows, and only a space of one point has an extent of 1. Every instruction leads to a STORE.
typedef struct kernel {
  family family;
  int rank;
  int64_t extents[MAX_AXES];
  axis_role roles[MAX_AXES];
  bool has_fixed_shape;  // Its graph has no open dimension, so no other shape will follow.
  instruction *instructions;
  int count;
} kernel;

static inline bool is_store(const kernel *kernel, int index) {
  return kernel->instructions[index].op.prim == PRIM_STORE;
}

// The copy has instructions and accesses of its own.
wgops_status kernel_copy(const kernel *from, arena *arena, kernel *out_copy);
// Exchanges an axis with the next.
void kernel_swap_axes(kernel *kernel, int outer);
int64_t kernel_points(const kernel *kernel);
int64_t kernel_points_along(const kernel *kernel, uint32_t axes);
bool kernel_can_fault(const kernel *kernel);
// A bit for each axis with that role, and the product of their extents.
uint32_t kernel_axes(const kernel *kernel, axis_role role);
int64_t kernel_extent(const kernel *kernel, axis_role role);
// A bit for each axis along which the window leaves points out.
uint32_t access_windowed_axes(const kernel *kernel, const element_access *access);
// The lowest and highest index that `access` can give inside its window.
void access_bounds(const kernel *kernel, const element_access *access, int64_t *out_low,
                   int64_t *out_high);
// How many elements lie between those two, both included.
int64_t access_span(const kernel *kernel, const element_access *access);
// Whether the index is `offset` plus the point's own row-major number, everywhere.
bool access_is_dense(const kernel *kernel, const element_access *access);
