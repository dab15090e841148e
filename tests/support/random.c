#include "support/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/dtype.h"
#include "core/numbers.h"
#include "support/tensors.h"

const wgops_dtype all_dtypes[DTYPE_COUNT] = {
    WGOPS_F32,      WGOPS_F16,        WGOPS_BF16,   WGOPS_F64,        WGOPS_BOOL,   WGOPS_U8,
    WGOPS_I8,       WGOPS_U16,        WGOPS_I16,    WGOPS_U32,        WGOPS_I32,    WGOPS_U64,
    WGOPS_I64,      WGOPS_U4,         WGOPS_I4,     WGOPS_U2,         WGOPS_I2,     WGOPS_F4E2M1,
    WGOPS_F8E4M3FN, WGOPS_F8E4M3FNUZ, WGOPS_F8E5M2, WGOPS_F8E5M2FNUZ, WGOPS_F8E8M0,
};

static uint64_t state;

void random_seed(uint64_t seed) {
  const char *chosen = getenv("WGOPS_TEST_SEED");
  state = (seed + (chosen ? strtoull(chosen, NULL, 10) << 16 : 0)) << 32;
}

// SplitMix64.
uint64_t random_word(void) {
  uint64_t word = ++state * 0x9E3779B97F4A7C15U;
  word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9U;
  word = (word ^ word >> 27) * 0x94D049BB133111EBU;
  return word ^ word >> 31;
}

int64_t random_int(int64_t low, int64_t high) {
  return low + (int64_t)(random_word() % (uint64_t)(high - low + 1));
}

wgops_shape random_shape(int rank, int64_t most_elements) {
  static const int64_t sizes[] = {1,  2,  2,  3,  3,  4,   5,   7,    8,   15,
                                  16, 17, 33, 64, 65, 127, 256, 1025, 4099};
  wgops_shape shape = {rank};
  int first = (int)random_int(0, WGOPS_MAX_RANK);
  for (int i = 0; i < rank; i++) {
    int64_t size = RANDOM_PICK(sizes);
    while (size > most_elements) size = RANDOM_PICK(sizes);
    shape.dims[(first + i) % rank] = size;
    most_elements /= size;
  }
  return shape;
}

wgops_shape random_broadcast(wgops_shape shape) {
  int dropped = random_int(0, 2) ? 0 : (int)random_int(0, shape.rank);
  wgops_shape smaller = {shape.rank - dropped};
  for (int axis = 0; axis < smaller.rank; axis++) {
    smaller.dims[axis] = random_int(0, 2) ? shape.dims[dropped + axis] : 1;
  }
  return smaller;
}

// Few bits set, far apart, which puts the value at or beside a tie in narrower floats.
static uint64_t near_tie(int top) {
  static const int precisions[] = {1, 2, 3, 4, 8, 11, 24, 53};
  uint64_t bits = (uint64_t)1 << top;
  int tie = top - RANDOM_PICK(precisions);
  if (tie >= 0) bits |= (uint64_t)(2 * random_int(0, 1) + 1) << tie;
  return bits + (uint64_t)random_int(-1, 1);
}

static uint64_t random_float(wgops_dtype dtype) {
  static const double specials[] = {
      0,      1,      0.5,    1.5,     2.5,     INFINITY, NAN,      6,        240,      448,
      464,    57344,  61440,  65504,   65520,   0x1p7,    0x1p8,    0x1p15,   0x1p16,   0x1p31,
      0x1p32, 0x1p63, 0x1p64, 0x1p128, 0x1p-14, 0x1p-25,  0x1p-126, 0x1p-134, 0x1p-149, 0x1p-1074,
  };
  double sign = random_int(0, 1) ? 1 : -1;
  switch (random_int(0, 7)) {
    case 0: return random_word();
    case 1: return wgops_element_from_double(dtype, sign * RANDOM_PICK(specials));
    case 2:
      return wgops_element_from_double(dtype, sign * RANDOM_PICK(specials)) +
             (uint64_t)random_int(-1, 1);
    case 3:
      return wgops_element_from_double(
          dtype, sign * ldexp((double)near_tie(52), (int)random_int(-80, -30)));
    default:
      return wgops_element_from_double(dtype, sign * (double)random_int(0, 1 << 30) * 0x1p-28);
  }
}

static uint64_t random_element(wgops_dtype dtype) {
  if (dtype == WGOPS_BOOL) return (uint64_t)random_int(0, 1);
  if (dtype_is_float(dtype)) return random_float(dtype);
  uint64_t edge = near_tie((int)random_int(0, wgops_dtype_bits(dtype) - 1));
  const uint64_t kinds[] = {random_word(), edge, -edge, (uint64_t)random_int(-9, 9)};
  return RANDOM_PICK(kinds);
}

wgops_tensor *random_tensor(wgops_dtype dtype, wgops_shape shape) {
  wgops_tensor *tensor = guarded_tensor(dtype, shape);
  for (int64_t i = 0; i < wgops_tensor_count(tensor); i++) {
    wgops_element_store(dtype, wgops_tensor_data(tensor), i, random_element(dtype));
  }
  return tensor;
}

wgops_tensor *random_ordinary(wgops_dtype dtype, wgops_shape shape) {
  if (!dtype_is_float(dtype)) return random_integers(dtype, shape, -9, 9);
  wgops_tensor *tensor = guarded_tensor(dtype, shape);
  for (int64_t i = 0; i < wgops_tensor_count(tensor); i++) {
    double value = (double)random_int(-(1 << 30), 1 << 30) * 0x1p-28;
    wgops_element_store(dtype, wgops_tensor_data(tensor), i,
                        wgops_element_from_double(dtype, value));
  }
  return tensor;
}

wgops_tensor *random_integers(wgops_dtype dtype, wgops_shape shape, int64_t low, int64_t high) {
  wgops_tensor *tensor = guarded_tensor(dtype, shape);
  for (int64_t i = 0; i < wgops_tensor_count(tensor); i++) {
    uint64_t bits = wgops_element_cast(WGOPS_I64, dtype, (uint64_t)random_int(low, high));
    wgops_element_store(dtype, wgops_tensor_data(tensor), i, bits);
  }
  return tensor;
}

wgops_tensor *random_bytes(wgops_dtype dtype, wgops_shape shape) {
  wgops_tensor *tensor = guarded_tensor(dtype, shape);
  char *bytes = wgops_tensor_data(tensor);
  int64_t size = (int64_t)wgops_tensor_bytes(tensor);
  for (int64_t at = 0; at < size; at += 8) {
    uint64_t word = random_word() & (dtype == WGOPS_BOOL ? 0x0101010101010101 : UINT64_MAX);
    memcpy(bytes + at, &word, (size_t)min64(8, size - at));
  }
  return tensor;
}
