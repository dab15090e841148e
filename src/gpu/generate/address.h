// Index arithmetic in WGSL, and the bindings that loads and stores go through.
#pragma once

#include "gpu/generate/shader.h"

// A sum that is emitted as it grows, in a u32 or, if wide, a vec2u. It wraps.
typedef struct index_sum {
  shader *shader;
  bool wide;
  code name;
} index_sum;

index_sum sum_start(shader *shader, bool wide, int64_t value);
// Adds the u32 `factor` times `stride`.
void sum_add(index_sum *sum, const char *factor, int64_t stride);
// The same for a factor that may be negative.
void sum_add_signed(index_sum *sum, const char *factor, int64_t stride);
// Adds `x{axis}_{row}` times its stride, for the first so many axes.
void sum_add_coordinates(index_sum *sum, const int64_t *strides, int axis_count, int row);
// `addend` may be wide only if `sum` is.
void sum_join(index_sum *sum, const index_sum *addend);
// Rounds it down to a multiple of a power of two.
void sum_align(index_sum *sum, int multiple);
// Its low 32 bits.
code sum_low(const index_sum *sum);

// The largest power of two, up to `most`, that divides the index wherever a run along `axis`
// starts.
int run_alignment(const kernel *kernel, const element_access *access, int axis, int most);

// u32, vec2u or vec4u: the smallest that holds the bits, or else the largest.
const char *wgsl_words(int bits);

// The memory of one LOAD or STORE, as an array of units of 32, 64 or 128 bits.
typedef struct bound_memory {
  shader *shader;
  code name;
  int element_bits, unit_bits;
  int64_t offset;  // The access's, from the start of the binding.
  bool wide;       // It spans several bindings, so its indices need 64 bits.
  bool atomic, loose;
} bound_memory;

bool spans_bindings(const shader *shader, int index);
// Declares the bindings, on the first call for each instruction. Units hold at least `bits`. A
// STORE of less than a word is atomic.
bound_memory bind_memory(shader *shader, int index, int bits);
// Starts an index at the access's offset.
index_sum memory_start(const bound_memory *memory);
// Reads the unit of that number. The memory must not be wide.
code memory_at(const bound_memory *memory, const char *unit);
// Reads the unit that holds the element at `index`, or one so many `units_on`.
code memory_unit(const bound_memory *memory, const index_sum *index, int units_on);
// Emits a store of the whole unit that holds the element at `index`.
void memory_write(const bound_memory *memory, const index_sum *index, const char *value);
// Emits an atomic store to the word that holds the element at `index`, or one so many `words_on`.
// Only the bits in `mask` change, or with NULL all.
void memory_merge(const bound_memory *memory, const index_sum *index, int words_on,
                  const char *value, const char *mask);
// Reads the element at `index`. The memory must be bound for single elements.
code memory_element(const bound_memory *memory, const index_sum *index);
