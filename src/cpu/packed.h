// Tensors whose elements are under a byte, which a tile holds as a byte each.
#pragma once

#include "cpu/simd.h"

typedef struct packed_tensor {
  uint8_t *bytes;
  int bits;
  const move_loops *moves;
} packed_tensor;

static inline uint8_t packed_element(const packed_tensor *tensor, int64_t index) {
  int64_t bit = index * tensor->bits;
  return (uint8_t)(tensor->bytes[bit >> 3] >> (bit & 7) & ((1 << tensor->bits) - 1));
}

// Moves rows of adjacent elements, `pitch` apart, to or from `elements`, which has no gaps.
void packed_transfer(const packed_tensor *tensor, int64_t first, int64_t pitch,
                     const target *elements, bool writes);
