// The contract family, seen as a batch of matrix products. Its skeletons are wgsl/contract*.wgsl.
#pragma once

#include "gpu/generate/address.h"

enum { QUAD = 4 };  // Numbers in a quad, and quads in a block.

// The axes of one role, flattened to one index.
typedef struct axis_group {
  int first, count;
  int64_t extent;
} axis_group;

typedef struct operand {
  int load;
  axis_group outer;  // The product's rows or its columns.
  bool along_depth;  // Which way its quads run.
} operand;

typedef struct product {
  shader *shader;
  int dot;
  axis_group batches, depth;
  bool has_whole_steps;  // The tiling never reads past the end of the depth.
  operand left, right;   // The right one has the last axis before the depth, unless that is kept.
} product;

static inline const operand *larger_operand(const product *product) {
  return product->left.outer.extent > product->right.outer.extent ? &product->left
                                                                  : &product->right;
}

typedef struct tiling {
  int rows, columns;  // Of a workgroup. With QUAD rows it is `direct`, and takes blocks in order.
  int depth;          // That one thread covers in a step.
  int blocks;         // That one thread sums.
  int splits;         // Teams that share the depth.
} tiling;

// Declares the group's coordinates. `index` is held back so that `run` places from it are real.
void locate_group(shader *shader, axis_group group, const char *index, int run);
// Whether runs of `length` along the group are aligned vectors in memory.
bool has_vectors(const kernel *kernel, const element_access *access, axis_group group, int length);

// ---- contract_tiling.c ----

tiling choose_tiling(const product *product);
bool tiling_is_direct(const tiling *tiling);
int tiling_team_size(const tiling *tiling);
int tiling_step_depth(const tiling *tiling);
// The quads from one line of workgroup memory to the next.
int tiling_pitch(const tiling *tiling);

// ---- contract_operands.c and contract_epilogue.c ----

// Names the types and functions of wgsl/quads.wgsl that suit operands of `dtype`.
void emit_numbers(shader *shader, wgops_dtype dtype);
// Emits `fn {name}(at: vec3u) -> QuadBlockBits`, for a row or column, a depth and a batch. Places
// past an end hold nonsense.
void emit_operand_reader(const product *product, const operand *operand, const char *name);
// Emits `Packet`, compute_packet() and store_packet() for all that follows the DOT, and returns a
// packet's lanes.
int emit_epilogue(const product *product);
