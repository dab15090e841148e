// The scalar primitives that every operator is written in, and that every executor implements.
//
// Moves and casts take any dtype. The rest take the "arithmetic" dtypes: float32, float64, bool and
// the integers of 8 to 64 bits; lowerings cast other floats to float32 first. Arguments share one
// dtype, which is the result's unless noted. Integers wrap.
#pragma once

#include "wgops.h"

// The dtypes that a primitive takes.
enum { ON_BOOL = 1, ON_INT = 2, ON_FLOAT = 4, ON_NUMBER = 6, ON_BITS = 3, ON_ANY = 7 };

// X(NAME, name, arguments, dtypes, most error in float32 ULP, rough cost in simple operations)
#define SCALAR_PRIMITIVES(X)                                                                 \
  X(ADD, add, 2, ON_NUMBER, 0.5, 1)                                                          \
  X(SUB, sub, 2, ON_NUMBER, 0.5, 1)                                                          \
  X(MUL, mul, 2, ON_NUMBER, 0.5, 1)                                                          \
  /* Integers truncate, and a zero divisor gives zero and a fault. REM is C's % and fmod. */ \
  X(DIV, div, 2, ON_NUMBER, 0.5, 6)                                                          \
  X(REM, rem, 2, ON_NUMBER, 0, 20)                                                           \
  /* A negative power of an integer is 0, but for bases 1 and -1. */                         \
  X(POW, pow, 2, ON_NUMBER, 16, 60)                                                          \
  X(NEG, neg, 1, ON_NUMBER, 0, 1)                                                            \
  X(ABS, abs, 1, ON_NUMBER, 0, 1)                                                            \
  /* NaN propagates. Between 0 and -0 either will do. */                                     \
  X(MIN, min, 2, ON_NUMBER, 0, 1)                                                            \
  X(MAX, max, 2, ON_NUMBER, 0, 1)                                                            \
  /* These give a bool, which is false when a NaN takes part. */                             \
  X(EQUAL, equal, 2, ON_ANY, 0, 1)                                                           \
  X(LESS, less, 2, ON_NUMBER, 0, 1)                                                          \
  X(LESS_EQUAL, less_equal, 2, ON_NUMBER, 0, 1)                                              \
  X(AND, and, 2, ON_BITS, 0, 1)                                                              \
  X(OR, or, 2, ON_BITS, 0, 1)                                                                \
  X(XOR, xor, 2, ON_BITS, 0, 1)                                                              \
  X(NOT, not, 1, ON_BITS, 0, 1)                                                              \
  /* Both take their arguments as unsigned; a shift by the width or more gives zero. */      \
  X(SHIFT_LEFT, shift_left, 2, ON_INT, 0, 1)                                                 \
  X(SHIFT_RIGHT, shift_right, 2, ON_INT, 0, 1)                                               \
  X(FLOOR, floor, 1, ON_FLOAT, 0, 1)                                                         \
  X(CEIL, ceil, 1, ON_FLOAT, 0, 1)                                                           \
  X(RINT, rint, 1, ON_FLOAT, 0, 1)                                                           \
  X(SQRT, sqrt, 1, ON_FLOAT, 4, 6)                                                           \
  X(EXP, exp, 1, ON_FLOAT, 4, 12)                                                            \
  X(EXPM1, expm1, 1, ON_FLOAT, 4, 20)                                                        \
  X(LOG, log, 1, ON_FLOAT, 4, 20)                                                            \
  X(LOG1P, log1p, 1, ON_FLOAT, 4, 20)                                                        \
  X(SIN, sin, 1, ON_FLOAT, 4, 30)                                                            \
  X(COS, cos, 1, ON_FLOAT, 4, 30)                                                            \
  X(TAN, tan, 1, ON_FLOAT, 4, 30)                                                            \
  X(ASIN, asin, 1, ON_FLOAT, 4, 20)                                                          \
  X(ACOS, acos, 1, ON_FLOAT, 4, 20)                                                          \
  X(ATAN, atan, 1, ON_FLOAT, 4, 20)                                                          \
  X(SINH, sinh, 1, ON_FLOAT, 4, 30)                                                          \
  X(COSH, cosh, 1, ON_FLOAT, 4, 20)                                                          \
  X(TANH, tanh, 1, ON_FLOAT, 4, 20)                                                          \
  X(ASINH, asinh, 1, ON_FLOAT, 4, 40)                                                        \
  X(ACOSH, acosh, 1, ON_FLOAT, 4, 40)                                                        \
  X(ATANH, atanh, 1, ON_FLOAT, 4, 30)                                                        \
  X(ERF, erf, 1, ON_FLOAT, 16, 20)

// What gives a result a dtype of its own, and what gives programs their structure.
#define STRUCTURAL_PRIMITIVES(X)                                                               \
  /* The bits of the second argument where the first, a bool, is set; else of the third. */    \
  X(SELECT, select, 3, ON_ANY, 0, 1)                                                           \
  /* element_cast(), with `mode` as its cast_mode. */                                          \
  X(CAST, cast, 1, ON_ANY, 0, 1)                                                               \
  /* Between dtypes of one width. */                                                           \
  X(BITCAST, bitcast, 1, ON_ANY, 0, 0)                                                         \
  /* An int32, uint32 or int64 index as a uint32 below `immediate`; or else NOWHERE, with a    \
     fault if there is one to give. With POSITION_WRAPS, negatives count from the end. */      \
  X(POSITION, position, 1, ON_INT, 0, 2)                                                       \
  /* The bits in `immediate`. */                                                               \
  X(CONSTANT, constant, 0, ON_ANY, 0, 0)                                                       \
  /* The run-time scalar numbered `immediate`. */                                              \
  X(SCALAR, scalar, 0, ON_ANY, 0, 0)                                                           \
  /* The element of a tensor at an index. */                                                   \
  X(LOAD, load, 0, ON_ANY, 0, 1)                                                               \
  /* That index itself, as an int32 or int64. */                                               \
  X(INDEX, index, 0, ON_INT, 0, 1)                                                             \
  /* Combines many elements by the primitive in `immediate`: ADD, MUL, MIN or MAX. It takes    \
     float32, float64 and integers of 32 or 64 bits, and sums floats blockwise or pairwise. */ \
  X(REDUCE, reduce, 1, ON_NUMBER, 0, 100)                                                      \
  /* The sum of the elements up to and including this one, on the same dtypes. */              \
  X(SCAN, scan, 1, ON_NUMBER, 0, 100)                                                          \
  /* A sum of products on those dtypes; or of float16 or bfloat16 arguments, as a float32. */  \
  X(DOT, dot, 2, ON_NUMBER, 0, 100)                                                            \
  /* Only in expressions: see expr.h. */                                                       \
  X(VIEW, view, 1, ON_ANY, 0, 0)                                                               \
  X(JOIN, join, 2, ON_ANY, 0, 1)                                                               \
  /* Only in kernels: see kernel.h. */                                                         \
  X(INSIDE, inside, 0, ON_BOOL, 0, 1)                                                          \
  X(STORE, store, 1, ON_ANY, 0, 1)

typedef enum primitive {
#define X(NAME, ...) PRIM_##NAME,
  SCALAR_PRIMITIVES(X) STRUCTURAL_PRIMITIVES(X)
#undef X
      PRIM_COUNT
} primitive;

static inline bool is_combining(primitive prim) {
  return prim == PRIM_REDUCE || prim == PRIM_SCAN || prim == PRIM_DOT;
}

typedef struct primitive_info {
  const char *name;
  int arg_count;
  unsigned dtypes;
  double ulps;
  int cost;
} primitive_info;

extern const primitive_info primitives[PRIM_COUNT];

enum {
  MAX_ARGS = 3,
  // These share `mode` with cast_mode.
  POSITION_WRAPS = 8,
  CAST_IMPLIED = 16,  // It only rounds an operator's float32 result, so fusion may skip it.
  // For float32 steps of a composite function, whose bound has an absolute term. It lets
  //   EXP be off by 2|x| more ULP;
  //   ERF be off by 2^-22, however small the result;
  //   DIV be off by 3 ULP, and give zero for a divisor past 2^126;
  //   MIN and MAX, in a REDUCE too, give anything for a NaN, which must then be carried another
  //   way.
  ROUGH = 32,
  SELECT_DISJOINT = 64,  // The side that is not chosen is zero bits, so the two may just be ORed.
};

#define NOWHERE UINT32_MAX

// One use of a primitive, apart from its arguments.
typedef struct operation {
  primitive prim;
  wgops_dtype dtype;  // Of the result.
  unsigned mode;
  uint64_t immediate;
  const char *fault;  // Static text for the error that a bad value here causes; or NULL.
} operation;

// Whether it may miss the correctly rounded result.
static inline bool is_inexact(const operation *op) {
  return primitives[op->prim].ulps > 0.5 || (op->prim == PRIM_DIV && op->mode & ROUGH);
}
