// Loops that do several primitives in one pass, rounded as they would be apart.
#include "cpu/simd/casts.h"
#include "cpu/simd/elementary.h"

// clang-format off
// X(name, the operands' type, expression). The first that fits is taken. Only a ROUGH EXP fits.
// Y(name, the result's type, expression) ends with a cast from float32, and WIDE_A is a float16 A.
#define FUSIONS(X, Y)                                                                       \
  X(gate_by_sigmoid, F32, MUL(DIV(C, ADD(EXP(NEG(A)), B)), D))                              \
  X(sigmoid, F32, DIV(C, ADD(EXP(NEG(A)), B)))                                              \
  X(swish, F32, DIV(MAX(C, D), ADD(EXP(A), B)))                                             \
  X(exp_of_difference, F32, EXP(SUB(A, B)))                                                 \
  X(decay, F32, EXP(NEG(ABS(A))))                                                           \
  X(rough_exp, F32, EXP(A))                                                                 \
  X(gate_by_erf_of_product, F32, MUL(ADD(ERF(MUL(A, B)), C), D))                            \
  X(gate_by_erf_of_quotient, F32, MUL(ADD(ERF(DIV(A, B)), C), D))                           \
  X(odd_cubic, F32, MUL(ADD(MUL(MUL(A, A), B), C), A))                                      \
  Y(quantise_to_u8, U8, ADD(RINT(DIV(A, B)), C))                                            \
  Y(quantise_to_i8, I8, ADD(RINT(DIV(A, B)), C))                                            \
  X(quantise, F32, ADD(RINT(DIV(A, B)), C))                                                 \
  X(leak, F32, SELECT(LESS(A, B), MUL(A, C), A))                                            \
  X(scale_where_less, F32, SELECT(LESS(A, B), MUL(C, D), A))                                \
  X(sign, F32, SELECT(LESS(B, A), C, SELECT(LESS(A, B), D, A)))                             \
  X(hard_sigmoid, F32, MAX(MIN(ADD(MUL(A, B), C), D), E))                                   \
  X(hard_gate, F32, MUL(MIN(MUL(ADD(A, B), C), D), A))                                      \
  X(squared_difference, F32, MUL(SUB(A, B), SUB(A, B)))                                     \
  Y(standardise_to_half, F16, ADD(MUL(MUL(SUB(A, B), C), D), E))                            \
  X(standardise_by_quotient, F32, ADD(MUL(DIV(SUB(A, B), C), D), E))                        \
  X(standardise, F32, ADD(MUL(MUL(SUB(A, B), C), D), E))                                    \
  X(scale_and_shift, F32, ADD(MUL(MUL(A, B), C), D))                                        \
  Y(rescale_to_half, F16, MUL(MUL(A, B), C))                                                \
  Y(multiply_add_to_half, F16, ADD(MUL(A, B), C))                                           \
  PAIR(X, ADD, ADD) PAIR(X, ADD, MUL) PAIR(X, MUL, ADD) PAIR(X, MUL, SUB) PAIR(X, MUL, MUL) \
  PAIR(X, MUL, DIV) PAIR(X, MUL, MIN) PAIR(X, MUL, MAX) PAIR(X, MIN, MAX) PAIR(X, MAX, MIN) \
  PAIR(X, SUB, SUB) PAIR(X, ADD, MAX) PAIR(X, MAX, ADD)                                     \
  X(divide_by_sum, F32, DIV(C, ADD(A, B)))                                                  \
  X(if_equal_or_nan, F32, SELECT(EQUAL(A, B), C, SELECT(EQUAL(A, A), D, C)))                \
  CHOICES(X, F32) CHOICES(X, I32) CHOICES(X, U32)                                           \
  HALVES(Y, ADD) HALVES(Y, SUB) HALVES(Y, MUL) HALVES(Y, DIV) HALVES(Y, MIN) HALVES(Y, MAX)
#define HALVES(Y, OP)                                                                       \
  Y(OP##_halves, F16, OP(WIDE_A, WIDE_B))                                                   \
  Y(OP##_half, F16, OP(WIDE_A, B))                                                          \
  Y(OP##_to_half, F16, OP(A, B))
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
#define ABS(x) NODE(fabsf(x), PRIM_ABS, x)
#define MIN(x, y) NODE(unless_nan(x, (x) < (y) ? (x) : (y)), PRIM_MIN, x, y)
#define MAX(x, y) NODE(unless_nan(x, (x) > (y) ? (x) : (y)), PRIM_MAX, x, y)
#define RINT(x) NODE(rintf(x), PRIM_RINT, x)
#define ERF(x) NODE(erf_f32(x), PRIM_ERF, x)
#define EXP(x) NODE(rough_exp_f32(x), PRIM_EXP, x)
#define EQUAL(x, y) NODE((x) == (y), PRIM_EQUAL, x, y)
#define LESS(x, y) NODE((x) < (y), PRIM_LESS, x, y)
#define LESS_EQUAL(x, y) NODE((x) <= (y), PRIM_LESS_EQUAL, x, y)
#define SELECT(c, x, y) NODE((c) ? (x) : (y), PRIM_SELECT, c, x, y)

#define NODE(code, ...) (code)
#define DEFINE(name, T, expression)                                                     \
  LOOP(name, T, DECLARE(T, A, 0); DECLARE(T, B, 1); DECLARE(T, C, 2); DECLARE(T, D, 3); \
       DECLARE(T, E, 4), expression)
#define SKIP(...)
FUSIONS(DEFINE, SKIP)

// These operands differ in size, so each is read only as the expression says.
#define A ARGUMENT(F32, 0)
#define B ARGUMENT(F32, 1)
#define C ARGUMENT(F32, 2)
#define D ARGUMENT(F32, 3)
#define E ARGUMENT(F32, 4)
#define WIDE_A wide[0][lane]
#define WIDE_B wide[1][lane]
// The compiler keeps the arrays in registers, and drops what is not used.
#define DEFINE_WITH_CASTS(name, Out, expression)                         \
  BLOCK_LOOP(name, Out, {                                                \
    F32 wide[2][LANES], uncast[LANES];                                   \
    F16_to_F32_block(wide[0], &(block){.data = {in->data[0]}});          \
    F16_to_F32_block(wide[1], &(block){.data = {in->data[1]}});          \
    EACH_LANE_OF_BLOCK uncast[lane] = expression;                        \
    F32_to_##Out##_block(out, &(block){.data = {(const char *)uncast}}); \
  })
FUSIONS(SKIP, DEFINE_WITH_CASTS)
#undef NODE
#undef ARGUMENT
#undef WIDE_A
#undef WIDE_B

#define NODE(code, primitive, ...) (&(const pattern){{__VA_ARGS__}, .prim = primitive})
#define ARGUMENT(T, k) (&(const pattern){.operand = k})
#define CAST(x, From, To) (&(const pattern){{x}, PRIM_CAST, .from = WGOPS_##From, .to = WGOPS_##To})
#define WIDE_A CAST(A, F16, F32)
#define WIDE_B CAST(B, F16, F32)
#define ENTRY(name, T, expression) {expression, WGOPS_##T, name},
#define ENTRY_WITH_CASTS(name, Out, expression) {CAST(expression, F32, Out), WGOPS_F32, name},
const fusion FOR_THIS_ISA(fusions)[] = {FUSIONS(ENTRY, ENTRY_WITH_CASTS){0}};
