#include "core/element.h"

#include <math.h>

#include "core/dtype.h"
#include "core/numbers.h"

// A sign, an exponent and a mantissa. Codes are those of positive values.
typedef struct float_format {
  int bits, mantissa_bits, bias;
  uint32_t largest, nan;
  uint32_t overflow;  // Infinity, if there is one.
  bool saturates;     // Unless the cast says CAST_OVERFLOWS.
  bool lacks_negative_zero;
} float_format;

static const float_format formats[WGOPS_DTYPE_END] = {
    [WGOPS_F16] = {16, 10, 15, 0x7BFF, 0x7E00, 0x7C00, false, false},
    [WGOPS_BF16] = {16, 7, 127, 0x7F7F, 0x7FC0, 0x7F80, false, false},
    [WGOPS_F8E4M3FN] = {8, 3, 7, 0x7E, 0x7F, 0x7F, true, false},
    [WGOPS_F8E4M3FNUZ] = {8, 3, 8, 0x7F, 0x80, 0x80, true, true},
    [WGOPS_F8E5M2] = {8, 2, 15, 0x7B, 0x7E, 0x7C, true, false},
    [WGOPS_F8E5M2FNUZ] = {8, 2, 16, 0x7F, 0x80, 0x80, true, true},
    [WGOPS_F4E2M1] = {4, 1, 1, 0x7, 0x8, 0x7, true, false},  // It has no NaN, and gives -0.
};

enum { DOUBLE_MANTISSA_BITS = 52, DOUBLE_BIAS = 1023, E8M0_BIAS = 127, E8M0_NAN = 0xFF };

typedef union {
  double value;
  uint64_t bits;
} double_bits;

typedef union {
  float value;
  uint32_t bits;
} float_bits;

static double power_of_two(int exponent) {
  return (double_bits){.bits = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_MANTISSA_BITS}.value;
}

static int exponent_of(double magnitude) {
  return (int)((double_bits){magnitude}.bits >> DOUBLE_MANTISSA_BITS) - DOUBLE_BIAS;
}

static inline double decode(const float_format *format, uint32_t bits) {
  uint32_t sign = 1U << (format->bits - 1), code = bits & (sign - 1);
  if (format->lacks_negative_zero && bits == sign) return NAN;
  double magnitude = code == format->overflow && code != format->nan ? INFINITY : NAN;
  if (code <= format->largest) {
    int binade = (int)max64(code >> format->mantissa_bits, 1);
    uint32_t steps = code - ((uint32_t)(binade - 1) << format->mantissa_bits);
    magnitude = steps * power_of_two(binade - format->bias - format->mantissa_bits);
  }
  return (double_bits){.bits = (double_bits){magnitude}.bits | (uint64_t)(bits != code) << 63}
      .value;
}

static inline uint32_t encode(const float_format *format, double value, unsigned mode) {
  uint32_t sign = (uint32_t)((double_bits){value}.bits >> 63) << (format->bits - 1);
  if (isnan(value)) return format->nan | sign;
  double magnitude = fabs(value) < 0x1p200 ? fabs(value) : 0x1p200;
  int binade = (int)max64(exponent_of(magnitude) + format->bias, 1);
  // Adding a number whose last place is the format's leaves the count of steps, rounded to even.
  double shift = power_of_two(binade - format->bias - format->mantissa_bits + DOUBLE_MANTISSA_BITS);
  uint32_t code = (uint32_t)(double_bits){magnitude + shift}.bits +
                  ((uint32_t)(binade - 1) << format->mantissa_bits);
  if (code > format->largest) {
    code = format->saturates && !(mode & CAST_OVERFLOWS) ? format->largest : format->overflow;
  }
  return code == 0 && format->lacks_negative_zero ? 0 : code | sign;
}

// A bare exponent. ONNX leaves negative values open; their sign is dropped.
static uint32_t encode_e8m0(double value, unsigned mode) {
  if (isnan(value)) return E8M0_NAN;
  int exponent = exponent_of(fabs(value));
  if (exponent < -E8M0_BIAS) return mode & CAST_OVERFLOWS ? E8M0_NAN : 0;
  double fraction = fabs(value) / power_of_two(exponent);
  if (!(mode & CAST_E8M0_DOWN))
    exponent += mode & CAST_E8M0_NEAREST ? fraction >= 1.5 : fraction > 1;
  return (uint32_t)min64(exponent + E8M0_BIAS, mode & CAST_OVERFLOWS ? E8M0_NAN : E8M0_NAN - 1);
}

static uint64_t mask_of(wgops_dtype dtype) { return UINT64_MAX >> (-wgops_dtype_bits(dtype) & 63); }

static uint64_t truncate_to_integer(wgops_dtype dtype, double value) {
  // ONNX's tests have the types under a byte wrap.
  int bits = wgops_dtype_bits(dtype);
  if (bits < 8) return truncate_to_integer(WGOPS_I32, value) & mask_of(dtype);
  if (isnan(value)) return 0;
  bool is_signed = dtype_is_signed(dtype);
  uint64_t mask = mask_of(dtype), largest = mask >> is_signed;
  double limit = power_of_two(bits - is_signed);
  if (value >= limit) return largest;
  if (!is_signed) return value > 0 ? (uint64_t)value : 0;
  return (value > -limit ? (uint64_t)(int64_t)value : ~largest) & mask;
}

uint64_t element_from_double(wgops_dtype dtype, double value, unsigned mode) {
  switch (dtype) {
    case WGOPS_F32: return (float_bits){(float)value}.bits;
    case WGOPS_F16: return encode(&formats[WGOPS_F16], value, 0);  // Inlined with its constants.
    case WGOPS_F64: return (double_bits){value}.bits;
    case WGOPS_F8E8M0: return encode_e8m0(value, mode);
    case WGOPS_BOOL: return value != 0;
    default:
      if (dtype_is_float(dtype)) return encode(&formats[dtype], value, mode);
      return truncate_to_integer(dtype, value);
  }
}

uint64_t wgops_element_from_double(wgops_dtype dtype, double value) {
  return element_from_double(dtype, value, 0);
}

double wgops_element_to_double(wgops_dtype dtype, uint64_t bits) {
  switch (dtype) {
    case WGOPS_F32: return (float_bits){.bits = (uint32_t)bits}.value;
    case WGOPS_F16: return decode(&formats[WGOPS_F16], (uint16_t)bits);
    case WGOPS_F64: return (double_bits){.bits = bits}.value;
    case WGOPS_F8E8M0: return bits == E8M0_NAN ? NAN : power_of_two((uint8_t)bits - E8M0_BIAS);
    case WGOPS_U64: return (double)bits;
    default:
      if (dtype_is_float(dtype)) return decode(&formats[dtype], (uint32_t)(bits & mask_of(dtype)));
      return (double)element_to_int(dtype, bits);
  }
}

int64_t element_to_int(wgops_dtype dtype, uint64_t bits) {
  if (dtype == WGOPS_BOOL) return (uint8_t)bits != 0;
  int spare = -wgops_dtype_bits(dtype) & 63;
  return dtype_is_signed(dtype) ? (int64_t)(bits << spare) >> spare
                                : (int64_t)(bits << spare >> spare);
}

// Folds the bits that a double cannot hold into one sticky bit, so that a narrower float made from
// it is still rounded only once.
static double sticky_double(uint64_t magnitude) {
  const uint64_t low_bits = 0x7FF;
  if (magnitude >> 53 && magnitude & low_bits) magnitude = (magnitude & ~low_bits) | (low_bits + 1);
  return (double)magnitude;
}

uint64_t element_cast(wgops_dtype from, wgops_dtype to, uint64_t bits, unsigned mode) {
  if (dtype_is_float(from)) {
    return from == to ? bits : element_from_double(to, wgops_element_to_double(from, bits), mode);
  }
  int64_t integer = element_to_int(from, bits);
  if (to == WGOPS_BOOL) return integer != 0;
  if (!dtype_is_float(to)) return (uint64_t)integer & mask_of(to);
  bool negative = integer < 0 && from != WGOPS_U64;
  uint64_t magnitude = negative ? -(uint64_t)integer : (uint64_t)integer;
  double value = to == WGOPS_F64 ? (double)magnitude : sticky_double(magnitude);
  return element_from_double(to, negative ? -value : value, mode);
}

uint64_t wgops_element_cast(wgops_dtype from, wgops_dtype to, uint64_t bits) {
  return element_cast(from, to, bits, 0);
}

uint64_t wgops_element_load(wgops_dtype dtype, const void *data, int64_t index) {
  const uint8_t *bytes = data;
  int width = wgops_dtype_bits(dtype);
  switch (width) {
    case 64: return ((const uint64_t *)data)[index];
    case 32: return ((const uint32_t *)data)[index];
    case 16: return ((const uint16_t *)data)[index];
    default: return (bytes[index * width >> 3] >> (index * width & 7)) & ((1U << width) - 1);
  }
}

void wgops_element_store(wgops_dtype dtype, void *data, int64_t index, uint64_t bits) {
  int width = wgops_dtype_bits(dtype);
  switch (width) {
    case 64: ((uint64_t *)data)[index] = bits; break;
    case 32: ((uint32_t *)data)[index] = (uint32_t)bits; break;
    case 16: ((uint16_t *)data)[index] = (uint16_t)bits; break;
    case 8: ((uint8_t *)data)[index] = (uint8_t)bits; break;
    default: {
      uint8_t *byte = (uint8_t *)data + (index * width >> 3);
      uint64_t shift = (uint64_t)(index * width & 7), mask = mask_of(dtype) << shift;
      *byte = (uint8_t)((*byte & ~mask) | (bits << shift & mask));
    }
  }
}
