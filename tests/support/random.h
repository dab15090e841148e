// Seeded shapes and tensors. $WGOPS_TEST_SEED moves every test to other ones.
#pragma once

#include "wgops_lab.h"

void random_seed(uint64_t seed);
uint64_t random_word(void);
// From `low` to `high`, both included.
int64_t random_int(int64_t low, int64_t high);

#define RANDOM_PICK(array) ((array)[random_int(0, sizeof(array) / sizeof *(array)-1)])

// The 13 standard dtypes come first.
enum { STANDARD_DTYPE_COUNT = 13, DTYPE_COUNT = 23 };
extern const wgops_dtype all_dtypes[DTYPE_COUNT];

// Sizes fall below, at and above the widths of vectors and tiles.
wgops_shape random_shape(int rank, int64_t most_elements);
// A shape that broadcasts to `shape`.
wgops_shape random_broadcast(wgops_shape shape);

// Ordinary values, mixed with limits, ties, subnormals, infinities and NaNs.
wgops_tensor *random_tensor(wgops_dtype dtype, wgops_shape shape);
// Floats between -4 and 4, or small integers: unlike those above, a sum of many means something.
wgops_tensor *random_ordinary(wgops_dtype dtype, wgops_shape shape);
wgops_tensor *random_integers(wgops_dtype dtype, wgops_shape shape, int64_t low, int64_t high);
// Any bits at all; quick enough for the largest tensors.
wgops_tensor *random_bytes(wgops_dtype dtype, wgops_shape shape);
