// A kernel's instructions as steps, each of which is one pass over a tile.
#pragma once

#include "cpu/simd.h"
#include "ir/kernel.h"

typedef enum step_kind {
  STEP_LOOP,
  STEP_SELECT,    // A loop, unless the condition lets it pass whole rows on.
  STEP_CONSTANT,  // The low bytes of `constant`.
  STEP_SCALAR,    // Numbered `constant`.
  STEP_LOAD,      // Its arguments are the positions of its terms.
  STEP_INDEX,
  STEP_INSIDE,
  STEP_COMBINED,  // A REDUCE, SCAN or DOT. Its family gives it a value before any is asked for.
} step_kind;

_Static_assert((int)MAX_TERMS <= (int)MAX_OPERANDS, "a load takes its terms as arguments");

enum { COST_OF_A_PASS = 4 };

typedef struct step {
  step_kind kind;
  int size;  // Of an element of the result, in bytes.
  int args[MAX_OPERANDS], arg_count;
  int uses;       // None, if it has been merged into its user.
  uint32_t axes;  // Those along which the result can change.

  loop *loop;
  wgops_dtype operand;  // If the loop is one primitive, its arguments' dtype.
  primitive prim;
  unsigned mode;
  int cost;  // In simple operations, beyond those of a pass that does next to nothing.
  int64_t constant;
  const void *table;
  bool folds;  // Whether the loop can also do the REDUCE that uses it.
  const char *fault;
  int ahead_bytes;            // Its share of prefetching the next tile, for each element.
  const instruction *source;  // Of a step that has an access, or is combined.
  bool has_window;
  int packed_bits;  // Of a load whose elements are under a byte.
} step;

typedef struct store {
  const instruction *source;
  int value;  // A step.
  int bits;   // Of an element in memory.
} store;

typedef struct program {
  const kernel *kernel;
  const simd *simd;
  arena arena;
  wgops_status status;  // The first failure in building it.
  bool looks_ahead;     // Whether any step has `ahead_bytes`.
  bool spreads;         // Whether it writes a large result from far less.
  LIST(step) steps;
  LIST(store) stores;
} program;

// Free the arena afterwards, whatever the status.
wgops_status program_build(const kernel *kernel, const simd *simd, program *out_program);

// Both return the number of the step that has the result.
int program_add(program *program, step step);
int program_add_cast(program *program, int value, wgops_dtype from, wgops_dtype to, unsigned mode);

// Takes one use from each of a step's arguments, and so on from those that nothing needs then.
void program_drop_args(program *program, const step *user);

// Replaces costly functions of one 16-bit value with tables of their results.
void program_tabulate(program *program);
// Joins neighbouring steps wherever one loop does both, to save a pass over the tile.
void program_merge_steps(program *program);

static inline bool store_varies_along(const store *store, uint32_t axes) {
  for (int axis = 0; axis < MAX_AXES; axis++) {
    if (axes >> axis & 1 && store->source->access->strides[axis]) return true;
  }
  return false;
}

// In a tile, an element under a byte takes a whole one.
static inline int tile_element_size(wgops_dtype dtype) { return (wgops_dtype_bits(dtype) + 7) / 8; }
