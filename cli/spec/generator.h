// Element i of a generated tensor depends only on the generator and on i, so threads and platforms
// do not change it.
#pragma once

#include "common.h"

// Those up to GENERATE_WAVES compute a real number; the rest keep all 64 bits.
typedef enum generator_kind {
  GENERATE_NORMAL,    // offset + scale * a standard normal
  GENERATE_UNIFORM,   // offset + scale * a fraction in [0, 1)
  GENERATE_LINE,      // offset + scale * i / (count - 1)
  GENERATE_WAVES,     // offset + scale * (sin(i * sin_step) + cos(i * cos_step)) / 2
  GENERATE_INTEGERS,  // first + a random integer in [0, modulus)
  GENERATE_STRIDE,    // (first + i * step) mod modulus
  GENERATE_BITS,      // any finite bit pattern
  GENERATE_CYCLE,     // cycle[i mod modulus]
} generator_kind;

typedef struct generator {
  generator_kind kind;
  int64_t seed;
  double offset, scale, sin_step, cos_step;
  int64_t first, step;
  uint64_t modulus;
  const uint64_t *cycle;  // Bits in the tensor's dtype.
} generator;

// Fills a host or CPU tensor.
void generate(const generator *generator, wgops_tensor *tensor);
