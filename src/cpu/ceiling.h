// The fastest that threads can move bytes and do arithmetic, for benchmarks to compare with.
#pragma once

#include "cpu/simd.h"

enum { CEILING_VARIANTS = 6 };

typedef struct traffic {
  const char *from;
  char *to;
  int64_t from_bytes, to_bytes;
} traffic;

void ceiling_copy(const simd *simd, int team, int variant, traffic traffic);
void ceiling_multiply_add(const simd *simd, int team, int64_t count);
