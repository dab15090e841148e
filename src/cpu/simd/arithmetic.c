// The primitives whose results are exact.
#include <math.h>

#include "cpu/simd/casts.h"
#include "cpu/simd/elementary.h"

static U64 integer_power(U64 base, U64 exponent) {
  U64 result = 1;
  for (; exponent; exponent >>= 1, base *= base) {
    if (exponent & 1) result *= base;
  }
  return result;
}

static U64 signed_power(I64 base, I64 exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  return integer_power((U64)base, (U64)(exponent < 0 ? exponent & 1 : exponent));
}

// While the quotient is small, the remainder of two float32s is exact in double precision.
INLINE bool has_small_quotient(F32 x, F32 y) {
  return (fabsf(x) * 0x1p-23F < fabsf(y)) & (fabsf(y) < INFINITY);
}
INLINE F32 small_remainder(F32 x, F32 y) {
  return copysignf((F32)(x - (F64)(I32)((F64)x / y) * y), x);
}

#if VECTOR_BYTES == 32
// The compiler would take twice the instructions to narrow 32-bit masks.
#define COMPARISON(name, T, condition)                                                             \
  BLOCK_LOOP(name, U8, {                                                                           \
    union {                                                                                        \
      I32 lanes[LANES];                                                                            \
      integers vectors[4];                                                                         \
    } masks;                                                                                       \
    EACH_LANE_OF_BLOCK {                                                                           \
      DECLARE(T, x, 0);                                                                            \
      DECLARE(T, y, 1);                                                                            \
      sizeof(T) == 4 ? (masks.lanes[lane] = -(condition)) : (out[lane] = (condition));             \
    }                                                                                              \
    if (sizeof(T) == 4) *(integers *)results = _mm256_abs_epi8(packed_bytes(masks.vectors, true)); \
  })
#else
#define COMPARISON(name, T, condition) BINARY(name, U8, T, condition)
#endif

#define ORDER_LOOPS(T)           \
  COMPARISON(less_##T, T, x < y) \
  COMPARISON(less_equal_##T, T, x <= y)

#define INTEGER_ORDER_LOOPS(T)         \
  ORDER_LOOPS(T)                       \
  BINARY(min_##T, T, T, x < y ? x : y) \
  BINARY(max_##T, T, T, x > y ? x : y)

// Signed integers borrow the unsigned loops wherever the bits come out the same.
#define INTEGER_LOOPS(U, I, bits)                        \
  INTEGER_ORDER_LOOPS(U)                                 \
  INTEGER_ORDER_LOOPS(I)                                 \
  BINARY(add_##U, U, U, x + y)                           \
  BINARY(sub_##U, U, U, x - y)                           \
  BINARY(mul_##U, U, U, 1U * x * y)                      \
  UNARY(neg_##U, U, U, -x)                               \
  UNARY(abs_##U, U, U, x)                                \
  UNARY(abs_##I, U, I, x < 0 ? -(U)x : (U)x)             \
  COMPARISON(equal_##U, U, x == y)                       \
  BINARY(and_##U, U, U, x &y)                            \
  BINARY(or_##U, U, U, x | y)                            \
  BINARY(xor_##U, U, U, x ^ y)                           \
  UNARY(not_##U, U, U, ~x)                               \
  BINARY(shift_left_##U, U, U, y < (bits) ? x << y : 0)  \
  BINARY(shift_right_##U, U, U, y < (bits) ? x >> y : 0) \
  ONE_BY_ONE(pow_##U, U, U, integer_power(x, y))         \
  ONE_BY_ONE(pow_##I, I, I, signed_power(x, y))          \
  LOOP(select_##U, U, U x = ARGUMENT(U, 1); U y = ARGUMENT(U, 2), ARGUMENT(U8, 0) ? x : y)

#define FLOAT_LOOPS(T, f)                             \
  ORDER_LOOPS(T)                                      \
  BINARY(min_##T, T, T, ((x < y) | (x != x)) ? x : y) \
  BINARY(max_##T, T, T, ((x > y) | (x != x)) ? x : y) \
  BINARY(add_##T, T, T, x + y)                        \
  BINARY(sub_##T, T, T, x - y)                        \
  BINARY(mul_##T, T, T, (x * y))                      \
  BINARY(div_##T, T, T, x / y)                        \
  COMPARISON(equal_##T, T, x == y)                    \
  UNARY(neg_##T, T, T, -x)                            \
  UNARY(abs_##T, T, T, fabs##f(x))                    \
  UNARY(floor_##T, T, T, floor##f(x))                 \
  UNARY(ceil_##T, T, T, ceil##f(x))                   \
  UNARY(rint_##T, T, T, rint##f(x))

INTEGER_LOOPS(U8, I8, 8)
INTEGER_LOOPS(U16, I16, 16)
INTEGER_LOOPS(U32, I32, 32)
INTEGER_LOOPS(U64, I64, 64)
FLOAT_LOOPS(F32, f)
FLOAT_LOOPS(F64, )
TAMED(rem_F32, has_small_quotient(x, y), small_remainder(x, y),
      has_small_quotient(x, y) ? small_remainder(x, y) : fmodf(x, y))
ONE_BY_ONE(rem_F64, F64, F64, fmod(x, y))
UNARY(sqrt_F64, F64, F64, sqrt(x))
// At this width the instruction can take far longer than the iterations.
#if VECTOR_BYTES == 64
TAMED(sqrt_F32, is_tame_for_sqrt(x), tame_sqrt(x), is_tame_for_sqrt(x) ? tame_sqrt(x) : sqrtf(x))
#else
UNARY(sqrt_F32, F32, F32, sqrtf(x))
#endif
UNARY(not_BOOL, U8, U8, x == 0)

// Floats divide as vectors, and one of twice the bits holds a quotient closely enough to truncate.
INLINE U32 small_quotient(I32 x, I32 y) { return (U32)(I32)((F32)x / (F32)(y | (y == 0))); }

INLINE U32 quotient_i32(I32 x, I32 y) {
  U32 quotient = (U32)(I32)((F64)x / (y == 0 || y == -1 ? 1 : y));
  return y == -1 ? -quotient : quotient;
}

INLINE U32 remainder_U32(U32 x, U32 y, U32 quotient) { return x - quotient * y; }
INLINE U64 remainder_U64(U64 x, U64 y, U64 quotient) { return x - quotient * y; }

#define UNLESS_ZERO(Wide, result) (faulted |= -(U32)(y == 0), (result) & -(Wide)(y != 0))
#define DIVISION_LOOPS(T, FORM, Wide, quotient)    \
  FORM(div_##T, T, T, UNLESS_ZERO(Wide, quotient)) \
  FORM(rem_##T, T, T, UNLESS_ZERO(Wide, remainder_##Wide((Wide)x, (Wide)y, quotient)))

// Most 64-bit integers are small, and a block of those can divide as vectors too.
#define WITH_INTEGERS(small, result) \
  {                                  \
    const bool is_small = small;     \
    DECLARE(I64, x, 0);              \
    DECLARE(I64, y, 1);              \
    out[lane] = (I64)(result);       \
  }
#define SMALL_OR_NOT(name, Out, In, result)                                                       \
  BLOCK_LOOP(name, Out, {                                                                         \
    U64 spread = 0;                                                                               \
    EACH_LANE_OF_BLOCK spread |= (ARGUMENT(U64, 0) + (1 << 30)) | (ARGUMENT(U64, 1) + (1 << 30)); \
    if (spread >> 31) {                                                                           \
      for (int64_t lane = 0; lane < in->count; lane++) WITH_INTEGERS(false, result)               \
    } else {                                                                                      \
      EACH_LANE_OF_BLOCK WITH_INTEGERS(true, result)                                              \
    }                                                                                             \
  })

// A small quotient cannot overflow, so it is spared quotient_i32()'s care for -1.
INLINE U64 quotient_i64(I64 x, I64 y, bool is_small) {
  if (is_small) return (U64)(I32)((F64)(I32)x / (I32)(y | (y == 0)));
  return y == 0 || y == -1 ? 0 - (U64)x : (U64)(x / y);
}

DIVISION_LOOPS(U8, BINARY, U32, small_quotient(x, y))
DIVISION_LOOPS(I8, BINARY, U32, small_quotient(x, y))
DIVISION_LOOPS(U16, BINARY, U32, small_quotient(x, y))
DIVISION_LOOPS(I16, BINARY, U32, small_quotient(x, y))
DIVISION_LOOPS(I32, BINARY, U32, quotient_i32(x, y))
DIVISION_LOOPS(U32, ONE_BY_ONE, U32, y ? x / y : 0)
DIVISION_LOOPS(U64, ONE_BY_ONE, U64, y ? x / y : 0)
DIVISION_LOOPS(I64, SMALL_OR_NOT, U64, quotient_i64(x, y, is_small))

// This works on the halves of an index, since narrow lanes are faster. A negative index is in
// range if adding the extent to its low half carries.
INLINE U32 position_of(U64 index, U32 extent, bool wraps) {
  U32 high = (U32)(index >> 32), from_end = wraps && high == UINT32_MAX ? high : 0;
  U32 position = (U32)index + (extent & from_end);
  return position | (((position >= extent) | (high != from_end)) ? NOWHERE : 0);
}

#define POSITION_LOOP(name, T, wraps)                                                        \
  LOOP(name, U32, U32 position = position_of((U64)ARGUMENT(T, 0), (U32)in->constant, wraps); \
       faulted |= position == NOWHERE ? NOWHERE : 0, position)

POSITION_LOOP(position_I32, I32, false)
POSITION_LOOP(position_U32, U32, false)
POSITION_LOOP(position_I64, I64, false)
POSITION_LOOP(wrapped_position_I32, I32, true)
POSITION_LOOP(wrapped_position_I64, I64, true)

#define ON(name, dtype, T) [WGOPS_##dtype] = name##_##T
#define UNSIGNED(name) ON(name, U8, U8), ON(name, U16, U16), ON(name, U32, U32), ON(name, U64, U64)
#define SIGNED(name, S) \
  ON(name, I8, S##8), ON(name, I16, S##16), ON(name, I32, S##32), ON(name, I64, S##64)
#define FLOATS(name) ON(name, F32, F32), ON(name, F64, F64)
#define BY_WIDTH(name) UNSIGNED(name), SIGNED(name, U)
#define NUMBERS(name) UNSIGNED(name), SIGNED(name, I), FLOATS(name)

const arithmetic_loops FOR_THIS_ISA(arithmetic) =
    {
        .scalar =
            {
                [PRIM_ADD] = {BY_WIDTH(add), FLOATS(add)},
                [PRIM_SUB] = {BY_WIDTH(sub), FLOATS(sub)},
                [PRIM_MUL] = {BY_WIDTH(mul), FLOATS(mul)},
                [PRIM_DIV] = {NUMBERS(div)},
                [PRIM_REM] = {NUMBERS(rem)},
                [PRIM_POW] = {UNSIGNED(pow), SIGNED(pow, I)},
                [PRIM_NEG] = {BY_WIDTH(neg), FLOATS(neg)},
                [PRIM_ABS] = {NUMBERS(abs)},
                [PRIM_MIN] = {NUMBERS(min)},
                [PRIM_MAX] = {NUMBERS(max)},
                [PRIM_EQUAL] = {BY_WIDTH(equal), FLOATS(equal), ON(equal, BOOL, U8)},
                [PRIM_LESS] = {NUMBERS(less)},
                [PRIM_LESS_EQUAL] = {NUMBERS(less_equal)},
                [PRIM_AND] = {BY_WIDTH(and), ON(and, BOOL, U8)},
                [PRIM_OR] = {BY_WIDTH(or), ON(or, BOOL, U8)},
                [PRIM_XOR] = {BY_WIDTH(xor), ON(xor, BOOL, U8)},
                [PRIM_NOT] = {BY_WIDTH(not ), ON(not, BOOL, BOOL)},
                [PRIM_SHIFT_LEFT] = {BY_WIDTH(shift_left)},
                [PRIM_SHIFT_RIGHT] = {BY_WIDTH(shift_right)},
                [PRIM_FLOOR] = {FLOATS(floor)},
                [PRIM_CEIL] = {FLOATS(ceil)},
                [PRIM_RINT] = {FLOATS(rint)},
                [PRIM_SQRT] = {FLOATS(sqrt)},
            },
        .select = {select_U8, select_U16, select_U32, select_U64},
        .position = {{ON(position, I32, I32), ON(position, U32, U32), ON(position, I64, I64)},
                     {ON(wrapped_position, I32, I32), ON(position, U32, U32),
                      ON(wrapped_position, I64, I64)}},
        .block = LANES,
};
