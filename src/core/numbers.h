// Small integer helpers.
#pragma once

#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

static inline int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t clamp64(int64_t x, int64_t low, int64_t high) {
  return min64(max64(x, low), high);
}

// These take x >= 0.
static inline int64_t ceil_div(int64_t x, int64_t divisor) { return (x + divisor - 1) / divisor; }
static inline int64_t round_up(int64_t x, int64_t step) { return ceil_div(x, step) * step; }

// These take x >= 1.
static inline int floor_log2(int64_t x) { return 63 - __builtin_clzll((uint64_t)x); }
static inline int ceil_log2(int64_t x) { return x == 1 ? 0 : floor_log2(x - 1) + 1; }
