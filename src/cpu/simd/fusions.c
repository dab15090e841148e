// Loops that do several primitives in one pass, rounded as they would be apart.
#include "cpu/simd/elementary.h"

// clang-format off
// X(name, the operands' type, expression). The first that fits is taken. Only a ROUGH EXP fits.
#define FUSIONS(X)                                                                          \
  X(gate_by_sigmoid, F32, MUL(DIV(C, ADD(EXP(NEG(A)), B)), D))                              \
  X(sigmoid, F32, DIV(C, ADD(EXP(NEG(A)), B)))                                              \
  X(swish, F32, DIV(MAX(C, D), ADD(EXP(A), B)))                                             \
  X(exp_of_difference, F32, EXP(SUB(A, B)))                                                 \
  X(rough_exp, F32, EXP(A))                                                                 \
  X(gate_by_erf_of_product, F32, MUL(ADD(ERF(MUL(A, B)), C), D))                            \
  X(gate_by_erf_of_quotient, F32, MUL(ADD(ERF(DIV(A, B)), C), D))                           \
  X(odd_cubic, F32, MUL(ADD(MUL(MUL(A, A), B), C), A))                                      \
  X(quantise, F32, ADD(RINT(DIV(A, B)), C))                                                 \
  X(leak, F32, SELECT(LESS(A, B), MUL(A, C), A))                                            \
  X(squared_difference, F32, MUL(SUB(A, B), SUB(A, B)))                                     \
  X(standardise, F32, ADD(MUL(MUL(SUB(A, B), C), D), E))                                    \
  X(scale_and_shift, F32, ADD(MUL(MUL(A, B), C), D))                                        \
  PAIR(X, ADD, ADD) PAIR(X, ADD, MUL) PAIR(X, MUL, ADD) PAIR(X, MUL, SUB) PAIR(X, MUL, MUL) \
  PAIR(X, MUL, DIV) PAIR(X, MUL, MIN) PAIR(X, MUL, MAX) PAIR(X, MIN, MAX) PAIR(X, MAX, MIN) \
  PAIR(X, SUB, SUB)                                                                         \
  X(divide_by_sum, F32, DIV(C, ADD(A, B)))                                                  \
  X(add_or_subtract, U32, SELECT(LESS(A, B), ADD(B, C), SUB(B, C)))                         \
  X(shift_in, U64, OR(SHIFT_LEFT(A, B), C))                                                 \
  CHOICES(X, F32) CHOICES(X, I32) CHOICES(X, U32)
#define PAIR(X, OUTER, INNER) X(OUTER##_of_##INNER, F32, OUTER(INNER(A, B), C))
#define CHOICES(X, T)                                                                       \
  X(if_equal_##T, T, SELECT(EQUAL(A, B), C, D))                                             \
  X(if_less_##T, T, SELECT(LESS(A, B), C, D))                                               \
  X(if_less_equal_##T, T, SELECT(LESS_EQUAL(A, B), C, D))
// clang-format on

// A mask keeps the NaN here, since two conditions in a row would defeat the vectoriser.
INLINE F32 unless_nan(F32 x, F32 result) { return float_of(bits_of(result) | -(U32)(x != x)); }

// Each name has two meanings: NODE picks its code, or its place in a pattern.
#define ADD(x, y) NODE((x) + (y), PRIM_ADD, x, y)
#define SUB(x, y) NODE((x) - (y), PRIM_SUB, x, y)
#define MUL(x, y) NODE((x) * (y), PRIM_MUL, x, y)
#define DIV(x, y) NODE((x) / (y), PRIM_DIV, x, y)
#define NEG(x) NODE(-(x), PRIM_NEG, x)
#define MIN(x, y) NODE(unless_nan(x, (x) < (y) ? (x) : (y)), PRIM_MIN, x, y)
#define MAX(x, y) NODE(unless_nan(x, (x) > (y) ? (x) : (y)), PRIM_MAX, x, y)
#define OR(x, y) NODE((x) | (y), PRIM_OR, x, y)
#define SHIFT_LEFT(x, y) NODE((y) < 8 * sizeof(x) ? (x) << (y) : 0, PRIM_SHIFT_LEFT, x, y)
#define RINT(x) NODE(rintf(x), PRIM_RINT, x)
#define ERF(x) NODE(erf_f32(x), PRIM_ERF, x)
#define EXP(x) NODE(rough_exp_f32(x), PRIM_EXP, x)
#define EQUAL(x, y) NODE((x) == (y), PRIM_EQUAL, x, y)
#define LESS(x, y) NODE((x) < (y), PRIM_LESS, x, y)
#define LESS_EQUAL(x, y) NODE((x) <= (y), PRIM_LESS_EQUAL, x, y)
#define SELECT(c, x, y) NODE((c) ? (x) : (y), PRIM_SELECT, c, x, y)

#define NODE(code, ...) (code)
#define DECLARE(T, name, k) __attribute__((unused)) T name = ARGUMENT(T, k)
#define DEFINE(name, T, expression)                                                     \
  LOOP(name, T, DECLARE(T, A, 0); DECLARE(T, B, 1); DECLARE(T, C, 2); DECLARE(T, D, 3); \
       DECLARE(T, E, 4), expression)
FUSIONS(DEFINE)
#undef NODE

static const pattern A[] = {{.operand = 0}}, B[] = {{.operand = 1}}, C[] = {{.operand = 2}},
                     D[] = {{.operand = 3}}, E[] = {{.operand = 4}};
#define NODE(code, primitive, ...) (&(const pattern){{__VA_ARGS__}, .prim = primitive})
#define ENTRY(name, T, expression) {expression, WGOPS_##T, name},
const fusion FOR_THIS_ISA(fusions)[] = {FUSIONS(ENTRY){0}};
