// Loops that do several primitives in one pass, rounded as they would be apart.
#include "cpu/simd/elementary.h"
#include "cpu/simd/forms.h"

// clang-format off
// X(name, the operands' type, the result's, its forms, expression). The first that fits is taken.
// Only a ROUGH EXP fits.
#define FUSIONS(X)                                                                             \
  X(gate_by_sigmoid, F32, F32, ALONE, MUL(DIV(C, ADD(EXP(NEG(A)), B)), D))                     \
  X(sigmoid, F32, F32, ACTIVATION, DIV(C, ADD(EXP(NEG(A)), B)))                                \
  X(swish, F32, F32, ALONE, DIV(MAX(C, D), ADD(EXP(A), B)))                                    \
  X(exp_of_difference, F32, F32, TERMS, EXP(SUB(A, B)))                                        \
  X(decay, F32, F32, ALONE, EXP(NEG(ABS(A))))                                                  \
  X(rough_exp, F32, F32, ALONE, EXP(A))                                                        \
  X(gate_by_erf_of_product, F32, F32, ALONE, MUL(ADD(ERF(MUL(A, B)), C), D))                   \
  X(gate_by_erf_of_quotient, F32, F32, ALONE, MUL(ADD(ERF(DIV(A, B)), C), D))                  \
  X(odd_cubic, F32, F32, ALONE, MUL(ADD(MUL(MUL(A, A), B), C), A))                             \
  X(quantise, F32, F32, TO_BYTES, ADD(RINT(DIV(A, B)), C))                                     \
  X(quantise_evenly, F32, F32, TO_BYTES, RINT(DIV(A, B)))                                      \
  X(shrink, F32, F32, ACTIVATION,                                                              \
    SELECT(LESS(A, B), ADD(A, C), SELECT(LESS(D, A), SUB(A, C), E)))                           \
  X(leak, F32, F32, ACTIVATION, SELECT(LESS(A, B), MUL(A, C), A))                              \
  X(scale_where_less, F32, F32, ALONE, SELECT(LESS(A, B), MUL(C, D), A))                       \
  X(sign, F32, F32, ACTIVATION, SELECT(LESS(B, A), C, SELECT(LESS(A, B), D, A)))               \
  X(threshold, F32, F32, ON_HALF, SELECT(LESS(B, A), A, C))                                    \
  X(hard_sigmoid, F32, F32, ACTIVATION, MAX(MIN(ADD(MUL(A, B), C), D), E))                     \
  X(hard_gate, F32, F32, ALONE, MUL(MIN(MUL(ADD(A, B), C), D), A))                             \
  X(squared_difference, F32, F32, TERMS, MUL(SUB(A, B), SUB(A, B)))                            \
  X(standardise_by_quotient, F32, F32, ALONE, ADD(MUL(DIV(SUB(A, B), C), D), E))               \
  X(standardise, F32, F32, LAST_STEP, ADD(MUL(MUL(SUB(A, B), C), D), E))                       \
  X(standardise_at_once, F32, F32, ACTIVATION, ADD(MUL(SUB(A, B), C), D))                      \
  X(scale_and_shift, F32, F32, ALONE, ADD(MUL(MUL(A, B), C), D))                               \
  X(centre_and_scale, F32, F32, FROM_ANY, MUL(SUB(A, B), C))                                   \
  X(mean, F32, F32, OF_TWO, DIV(ADD(A, B), C))                                                 \
  PAIR(X, ADD, MUL, LAST_STEP) PAIR(X, MUL, MUL, LAST_STEP) PAIR(X, SUB, SUB, LAST_STEP)       \
  PAIR(X, MIN, MAX, ACTIVATION) PAIR(X, MAX, MIN, ALONE) PAIR(X, ADD, ADD, ALONE)              \
  PAIR(X, MUL, ADD, ALONE) PAIR(X, MUL, DIV, ALONE) PAIR(X, MUL, MIN, ALONE)                   \
  PAIR(X, MUL, MAX, ALONE) PAIR(X, ADD, MAX, ALONE) PAIR(X, MAX, ADD, ALONE)                   \
  X(softsign, F32, F32, ALONE, DIV(A, ADD(ABS(A), B)))                                         \
  X(divide_by_sum, F32, F32, ALONE, DIV(C, ADD(A, B)))                                         \
  X(if_equal_or_nan, F32, F32, PLACES, SELECT(EQUAL(A, B), C, SELECT(EQUAL(A, A), D, C)))      \
  CHOICES(X, F32, ALONE) CHOICES(X, I32, PLACES) CHOICES(X, U32, ALONE)                        \
  X(square, F32, F32, SUMMAND, MUL(A, A))                                                      \
  X(has_magnitude, F32, U8, TESTING, EQUAL(ABS(A), B))                                         \
  X(magnitude, F32, F32, SUMMAND, ABS(A))                                                      \
  X(scale, F32, F32, FROM_BYTES, MUL(A, B))                                                    \
  BOTH(X, ADD) BOTH(X, SUB) BOTH(X, MUL) BOTH(X, MIN) BOTH(X, MAX)                             \
  X(quotient, F32, F32, TWO_HALVES, DIV(A, B))                                                 \
  X(inverse, F32, F32, ON_HALF, DIV(B, A))                                                     \
  X(mixed_quotient, F32, F32, TO_HALF, DIV(A, B))                                              \
  ONE(X, NEG) ONE(X, ABS) ONE(X, FLOOR) ONE(X, CEIL) ONE(X, RINT) ONE(X, SQRT)                 \
  ONE(X, ATAN) ONE(X, TANH)                                                                    \
  COMPARISON(X, EQUAL) COMPARISON(X, LESS) COMPARISON(X, LESS_EQUAL)                           \
  X(floats, F32, F32, FOLDS_OF_HALVES, A)                                                      \
  X(integers, I32, I32, FOLDS_OF_BYTES, A)
#define PAIR(X, OUTER, INNER, FORMS) X(OUTER##_of_##INNER, F32, F32, FORMS, OUTER(INNER(A, B), C))
#define BOTH(X, OP) X(OP##_both, F32, F32, ON_HALVES, OP(A, B))
#define ONE(X, OP) X(OP##_one, F32, F32, ON_HALF, OP(A))
#define COMPARISON(X, OP) X(OP##_both, F32, U8, COMPARING_HALVES, OP(A, B))
#define CHOICES(X, T, FORMS_IF_EQUAL)                                                          \
  X(if_equal_##T, T, T, FORMS_IF_EQUAL, SELECT(EQUAL(A, B), C, D))                             \
  X(if_less_##T, T, T, ALONE, SELECT(LESS(A, B), C, D))                                        \
  X(if_less_equal_##T, T, T, ALONE, SELECT(LESS_EQUAL(A, B), C, D))

// Sets of forms. Each is F(fusion, its own name, the fields of the form), the most special first.
#define FROM(T, count) .from = WGOPS_##T, .casts = (count)
#define TO(T) .to = WGOPS_##T
#define FOLDING(PRIM, T) .fold = PRIM_##PRIM, .folded = WGOPS_##T
#define ALONE(F, x) F(x, alone, 0)
#define ON_HALF(F, x) F(x, on_half, FROM(F16, 1), TO(F16))
#define TO_HALF(F, x) ON_HALF(F, x) F(x, to_half, TO(F16))
#define TWO_HALVES(F, x) F(x, on_halves, FROM(F16, 2), TO(F16))
#define ON_HALVES(F, x) TWO_HALVES(F, x) TO_HALF(F, x)
#define COMPARING_HALVES(F, x) F(x, of_halves, FROM(F16, 2))
#define TESTING(F, x) F(x, of_half, FROM(F16, 1)) ALONE(F, x)
#define ACTIVATION(F, x) ON_HALF(F, x) ALONE(F, x)
#define LAST_STEP(F, x) TO_HALF(F, x) ALONE(F, x)
#define OF_TWO(F, x) TWO_HALVES(F, x) ALONE(F, x)
#define TO_BYTES(F, x) F(x, to_u8, TO(U8)) F(x, to_i8, TO(I8)) ALONE(F, x)
#define FROM_BYTES(F, x)                                                                       \
  F(x, u8_to_half, FROM(U8, 1), TO(F16)) F(x, i8_to_half, FROM(I8, 1), TO(F16))                \
  F(x, of_u8, FROM(U8, 1)) F(x, of_i8, FROM(I8, 1))
#define FROM_ANY(F, x) FROM_BYTES(F, x) LAST_STEP(F, x)
#define SUMMAND(F, x)                                                                          \
  F(x, of_half_summed, FROM(F16, 1), FOLDING(ADD, F32)) F(x, summed, FOLDING(ADD, F32))
#define TERMS(F, x) SUMMAND(F, x) ALONE(F, x)
#define PLACES(F, x) F(x, first, FOLDING(MIN, I32)) ALONE(F, x)
#define FOLDS(F, x, From, T)                                                                   \
  F(x, sum_of_##From, FROM(From, 1), FOLDING(ADD, T))                                          \
  F(x, min_of_##From, FROM(From, 1), FOLDING(MIN, T))                                          \
  F(x, max_of_##From, FROM(From, 1), FOLDING(MAX, T))
#define FOLDS_OF_HALVES(F, x) FOLDS(F, x, F16, F32)
#define FOLDS_OF_BYTES(F, x) FOLDS(F, x, U8, I32) FOLDS(F, x, I8, I32)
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
#define FLOOR(x) NODE(floorf(x), PRIM_FLOOR, x)
#define CEIL(x) NODE(ceilf(x), PRIM_CEIL, x)
#define RINT(x) NODE(rintf(x), PRIM_RINT, x)
#define SQRT(x) NODE(sqrtf(x), PRIM_SQRT, x)
#define ATAN(x) NODE(atan_f32(x), PRIM_ATAN, x)
#define TANH(x) NODE(tanh_f32(x), PRIM_TANH, x)
#define ERF(x) NODE(erf_f32(x), PRIM_ERF, x)
#define EXP(x) NODE(rough_exp_f32(x), PRIM_EXP, x)
#define EQUAL(x, y) NODE((x) == (y), PRIM_EQUAL, x, y)
#define LESS(x, y) NODE((x) < (y), PRIM_LESS, x, y)
#define LESS_EQUAL(x, y) NODE((x) <= (y), PRIM_LESS_EQUAL, x, y)
#define SELECT(c, x, y) NODE((c) ? (x) : (y), PRIM_SELECT, c, x, y)

// These take apart the (name, T, Out) that stands for a fusion in a set of forms.
#define OPENED(...) __VA_ARGS__
#define APPLY(macro, ...) macro(__VA_ARGS__)

#define NODE(code, ...) (code)
#define DEFINE_FORM(name, T, Out, own_name, ...)                                          \
  INLINE U32 name##_##own_name##_block(void *restrict out, const block *in) {             \
    return with_casts(name##_block, WGOPS_##T, (form){__VA_ARGS__}, out, in);             \
  }                                                                                       \
  static bool name##_##own_name(const target *to, const operands *in) {                   \
    return run_form(name##_##own_name##_block, sizeof(Out), (form){__VA_ARGS__}, to, in); \
  }
#define IN_FORM(fusion, ...) APPLY(DEFINE_FORM, OPENED fusion, __VA_ARGS__)
#define DEFINE(name, T, Out, FORMS, expression) \
  BLOCK_FUNCTION(                               \
      name, Out, EACH_LANE_OF_BLOCK {           \
        DECLARE(T, A, 0);                       \
        DECLARE(T, B, 1);                       \
        DECLARE(T, C, 2);                       \
        DECLARE(T, D, 3);                       \
        DECLARE(T, E, 4);                       \
        out[lane] = (Out)(expression);          \
      })                                        \
  FORMS(IN_FORM, (name, T, Out))
FUSIONS(DEFINE)
#undef NODE

#define NODE(code, primitive, ...) (&(const pattern){{__VA_ARGS__}, .prim = primitive})
#define A (&(const pattern){.operand = 0})
#define B (&(const pattern){.operand = 1})
#define C (&(const pattern){.operand = 2})
#define D (&(const pattern){.operand = 3})
#define E (&(const pattern){.operand = 4})
#define ENTRY(name, T, expression, own_name, ...) \
  {expression, WGOPS_##T, {__VA_ARGS__}, name##_##own_name},
#define FORM_ENTRY(fusion, ...) APPLY(ENTRY, OPENED fusion, __VA_ARGS__)
#define ENTRIES(name, T, Out, FORMS, expression) FORMS(FORM_ENTRY, (name, T, expression))
const fusion FOR_THIS_ISA(fusions)[] = {FUSIONS(ENTRIES){0}};
