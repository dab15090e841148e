#include "spec/generator.h"

#include <math.h>

// A block is whole bytes in every dtype, so threads never share one.
enum { BLOCK = 1024, QUANTILE_BITS = 12, QUANTILES = (1 << QUANTILE_BITS) + 1 };

typedef struct block {
  wgops_dtype dtype;
  void *data;
  int64_t first, count, total;
  uint64_t key;
} block;

static double normal_quantiles[QUANTILES];

// Bisects down to multiples of 2^-16, which is far coarser than any libm's error in erfc().
static void find_normal_quantiles(void) {
  if (normal_quantiles[0] != 0) return;
  for (int i = 0; i < QUANTILES; i++) {
    double x = -4;
    for (int bit = 2; bit >= -16; bit--) {
      double higher = x + ldexp(1, bit);
      if (erfc(-higher * M_SQRT1_2) / 2 <= (i + 0.5) / QUANTILES) x = higher;
    }
    normal_quantiles[i] = x;
  }
}

// Word `index` of the SplitMix64 sequence that starts from `key`.
static uint64_t random_word(uint64_t key, int64_t index) {
  uint64_t word = key + (uint64_t)(index + 1) * 0x9E3779B97F4A7C15U;
  word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9U;
  word = (word ^ word >> 27) * 0x94D049BB133111EBU;
  return word ^ word >> 31;
}

static double normal_of(uint64_t word) {
  const double *low = &normal_quantiles[word >> (64 - QUANTILE_BITS)];
  return low[0] + (low[1] - low[0]) * ((uint32_t)word * 0x1p-32);
}

static double unscaled_real(const generator *generator, const block *block, int64_t i) {
  switch (generator->kind) {
    case GENERATE_NORMAL: return normal_of(random_word(block->key, i));
    case GENERATE_UNIFORM: return (double)(int64_t)(random_word(block->key, i) >> 11) * 0x1p-53;
    default:
      return (sin((double)i * generator->sin_step) + cos((double)i * generator->cos_step)) / 2;
  }
}

static void fill_reals(const generator *generator, const block *block) {
  double last = fmax(1, (double)(block->total - 1));
  for (int64_t i = block->first; i < block->first + block->count; i++) {
    // Dividing last keeps whole steps exact.
    double value =
        generator->offset + (generator->kind == GENERATE_LINE
                                 ? generator->scale * (double)i / last
                                 : generator->scale * unscaled_real(generator, block, i));
    if (block->dtype == WGOPS_F32) {
      ((float *)block->data)[i] = (float)value;
    } else {
      wgops_element_store(block->dtype, block->data, i,
                          wgops_element_from_double(block->dtype, value));
    }
  }
}

static uint64_t finite_bits(wgops_dtype dtype, uint64_t word) {
  int bits = wgops_dtype_bits(dtype);
  if (dtype == WGOPS_BOOL) return word >> 63;
  while (!isfinite(wgops_element_to_double(dtype, word >> (64 - bits))))
    word = random_word(word, 0);
  return word >> (64 - bits);
}

static uint64_t exact_bits(const generator *generator, const block *block, int64_t i) {
  uint64_t word = random_word(block->key, i);
  __int128 modulus = generator->modulus;
  __int128 integer = generator->first;
  switch (generator->kind) {
    case GENERATE_CYCLE: return generator->cycle[(uint64_t)i % generator->modulus];
    case GENERATE_BITS: return finite_bits(block->dtype, word);
    case GENERATE_INTEGERS: integer += word % generator->modulus; break;
    default:
      integer = (integer + (__int128)i * generator->step) % modulus;
      if (integer < 0) integer += modulus;
  }
  return wgops_element_cast(WGOPS_I64, block->dtype, (uint64_t)integer);
}

static void fill_exactly(const generator *generator, const block *block) {
  for (int64_t i = block->first; i < block->first + block->count; i++) {
    wgops_element_store(block->dtype, block->data, i, exact_bits(generator, block, i));
  }
}

void generate(const generator *generator, wgops_tensor *tensor) {
  if (generator->kind == GENERATE_NORMAL) find_normal_quantiles();
  int64_t total = wgops_tensor_count(tensor);
  uint8_t *data = wgops_tensor_data(tensor);
  if (total) data[wgops_tensor_bytes(tensor) - 1] = 0;  // A packed dtype may not fill it.
  uint64_t key = random_word((uint64_t)generator->seed, 0);
#pragma omp parallel for if (total > 16L * BLOCK)
  for (int64_t first = 0; first < total; first += BLOCK) {
    int64_t count = total - first < BLOCK ? total - first : BLOCK;
    block block = {wgops_tensor_dtype(tensor), data, first, count, total, key};
    (generator->kind <= GENERATE_WAVES ? fill_reals : fill_exactly)(generator, &block);
  }
}
