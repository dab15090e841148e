#include "plan/split.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "plan/access.h"

enum {
  MOST_POINTS = 1 << 30,  // Kernels count points in 32 bits, with room to overshoot.
  MOST_PIECES = 1 << 14,
  ALIGNED_POINTS = 64,  // Pieces that start on a multiple keep their vector loads and stores.
};

static int64_t most_points(const kernel *kernel, const profile *profile) {
  if (!profile->max_binding_bytes) return INT64_MAX;
  // A product enumerates only its results, and its operands may span bindings.
  bool is_product = kernel->family == FAMILY_CONTRACT;
  int64_t most = MOST_POINTS;
  for (int i = 0; i < kernel->count; i++) {
    const instruction *move = &kernel->instructions[i];
    if (move->op.prim != PRIM_STORE && (move->op.prim != PRIM_LOAD || is_product)) continue;
    int64_t low = 0;
    int64_t high = 0;
    access_bounds(kernel, move->access, &low, &high);
    if (move->access->term_count ||
        dtype_bytes(move->op.dtype, high + 1) <= profile->max_binding_bytes) {
      continue;
    }
    int64_t usable_bytes = profile->max_binding_bytes - profile->binding_alignment;
    most = min64(most, usable_bytes * 8 / wgops_dtype_bits(move->op.dtype));
  }
  return is_product ? most * kernel_extent(kernel, AXIS_REDUCED) : most;
}

static void keep_slice(kernel *kernel, int axis, int64_t first, int64_t count) {
  kernel->extents[axis] = count;
  for (int i = 0; i < kernel->count; i++) {
    instruction *instruction = &kernel->instructions[i];
    element_access *access = instruction->access;
    if (!access) continue;
    access->offset += access->strides[axis] * first;
    access->begin[axis] = clamp64(access->begin[axis] - first, 0, count);
    access->end[axis] = clamp64(access->end[axis] - first, 0, count);
    if (!access_points(kernel, access)) {
      instruction->op = (operation){.prim = PRIM_CONSTANT, .dtype = instruction->op.dtype};
      instruction->access = NULL;
    }
  }
  kernel_collapse(kernel);
}

// A piece is split again only if it has lost an axis, which bounds the recursion.
static wgops_status split_to(const kernel *whole, int64_t most, arena *arena, kernel_list *pieces) {
  if (whole->roles[0] == AXIS_REDUCED) most = INT64_MAX;
  int64_t slice_points = kernel_points(whole) / whole->extents[0];
  int64_t step = clamp64(most / slice_points, 1, whole->extents[0]);
  if (step > ALIGNED_POINTS && step < whole->extents[0]) step -= step % ALIGNED_POINTS;
  for (int64_t first = 0; first < whole->extents[0]; first += step) {
    kernel piece;
    TRY(kernel_copy(whole, arena, &piece));
    if (step < whole->extents[0])
      keep_slice(&piece, 0, first, min64(step, whole->extents[0] - first));
    TRY(slice_points > most ? split_to(&piece, most, arena, pieces)
                            : LIST_PUSH(arena, pieces, piece));
  }
  return WGOPS_OK;
}

wgops_status split_kernel(const kernel *whole, const profile *profile, arena *arena,
                          kernel_list *out_pieces) {
  int64_t most = most_points(whole, profile);
  if (kernel_points(whole) / most > MOST_PIECES) {
    return fail(WGOPS_UNSUPPORTED, "a tensor is past the limit of %d bindings of %lld bytes",
                MOST_PIECES, (long long)profile->max_binding_bytes);
  }
  return split_to(whole, most, arena, out_pieces);
}
