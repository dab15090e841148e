// The copies whose sources are not whole rows.
#pragma once

#include "cpu/simd/loop.h"

// Calls an inline function with the element's size as a constant.
#define WITH_SIZE(size, function, ...)        \
  switch (size) {                             \
    case 1: function(__VA_ARGS__, 1); break;  \
    case 2: function(__VA_ARGS__, 2); break;  \
    case 4: function(__VA_ARGS__, 4); break;  \
    default: function(__VA_ARGS__, 8); break; \
  }

#define copy_strided FOR_THIS_ISA(copy_strided)
#define gather_by_position FOR_THIS_ISA(gather_by_position)

// With `streams`, it bypasses the caches where it can.
void copy_strided(const target *to, const view *from, bool streams);
void gather_by_position(const target *to, const view *from, const view *positions, int64_t stride);
