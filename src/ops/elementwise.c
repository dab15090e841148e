// Operators that work on each element alone.
#include <math.h>

#include "ops/call.h"

static expr *lower_where(call *call) {
  return EXPR(call->b, SELECT, call->in[0], call->in[1], call->in[2]);
}

static expr *combine_inputs(call *call, primitive prim) {
  expr *result = widen(call->b, call->in[0]);
  for (int i = 1; i < call->node->inputs.count; i++) {
    result = expr_apply(call->b, prim, (expr *[MAX_ARGS]){result, widen(call->b, call->in[i])});
  }
  return result;
}

static expr *lower_variadic(call *call) {
  return narrow_to_input(call, combine_inputs(call, (primitive)call->variant));
}

static expr *lower_mean(call *call) {
  expr *sum = combine_inputs(call, PRIM_ADD);
  expr *count = expr_number(call->b, sum->op.dtype, call->node->inputs.count);
  return narrow_to_input(call, EXPR(call->b, DIV, sum, count));
}

static expr *lower_clip(call *call) {
  if (!call->in[1]) return call->in[2] ? call_formula(call, "min(input, max)") : call->in[0];
  return call_formula(call, call->in[2] ? "min(max(input, min), max)" : "max(input, min)");
}

static expr *lower_bit_shift(call *call) {
  bool right = call_choice(call, "direction", "LEFT RIGHT");
  return call_formula(call, right ? "shift_right(x, y)" : "shift_left(x, y)");
}

static expr *lower_mod(call *call) {
  bool is_unsigned = UNSIGNED >> call->in[0]->op.dtype & 1;
  if (call_int(call, "fmod") || is_unsigned) return call_formula(call, "a % b");
  return call_formula(call, "r = a % b; r != 0 && xor(r < 0, b < 0) ? r + b : r");
}

static expr *lower_is_inf(call *call) {
  static const char *const formulas[2][2] = {{"x < -inf", "x == inf"},
                                             {"x == -inf", "abs(x) == inf"}};
  return call_formula(
      call, formulas[!!call_int(call, "detect_negative")][!!call_int(call, "detect_positive")]);
}

// The tanh form is written as a sigmoid, which does not cancel for negative x.
static expr *lower_gelu(call *call) {
  static const char *const formulas[] = {
      "0.5 * rough_max(x, -40) * (1 + rough_erf(x * 0.7071067811865476))",
      ("e = rough_exp(x * (-1.5957691216057308 + -0.07135481627260025 * (x * x))); "
       "rough_div(rough_max(x, -40), 1 + e)"),
  };
  return call_formula(call, formulas[call_choice(call, "approximate", "none tanh")]);
}

// Only a usual alpha is sure to close the gate before the clamp is reached.
static expr *lower_swish(call *call) {
  return call_formula(call, call_float(call, "alpha") > 1e-6
                                ? "rough_div(rough_max(x, -1e9), 1 + rough_exp(-alpha * x))"
                                : "d = 1 + exp(-alpha * x); d == inf ? 0 : x / d");
}

// An integer plus a real number, truncated and saturated as a Cast would, with no float arithmetic.
static expr *add_real(builder *b, expr *x, double offset) {
  wgops_dtype dtype = x->op.dtype;
  bool rises = offset > 0;
  uint64_t mask = UINT64_MAX >> (64 - wgops_dtype_bits(dtype));
  uint64_t size = wgops_element_from_double(WGOPS_U64, fabs(offset));
  uint64_t step = (rises ? 1 : UINT64_MAX) * (size < mask ? size : mask);
  uint64_t limit = wgops_element_from_double(dtype, rises ? INFINITY : -INFINITY);
  expr *last = expr_bits(b, dtype, (limit - step) & mask);
  expr *sum = EXPR(b, ADD, rises ? EXPR(b, MIN, x, last) : EXPR(b, MAX, x, last),
                   expr_bits(b, dtype, step & mask));
  if (offset == trunc(offset)) return sum;
  // The fraction counts only where it leads toward zero.
  expr *zero = expr_number(b, dtype, 0);
  if (rises) return EXPR(b, ADD, sum, expr_cast(b, EXPR(b, LESS, sum, zero), dtype, 0));
  return EXPR(b, SUB, sum, expr_cast(b, EXPR(b, LESS, zero, sum), dtype, 0));
}

// Its attributes may have fractions, so integers are compared as a float that holds them.
static expr *lower_shrink(call *call) {
  builder *b = call->b;
  expr *x = call->in[0];
  if (dtype_is_float(x->op.dtype)) {
    return call_formula(call, "input < -lambd ? input + bias : input > lambd ? input - bias : 0");
  }
  double bias = call_float(call, "bias");
  call->in[0] = expr_cast(b, x, wgops_dtype_bits(x->op.dtype) < 32 ? WGOPS_F32 : WGOPS_F64, 0);
  expr *y = EXPR(b, SELECT, call_formula(call, "input > lambd"), add_real(b, x, -bias),
                 expr_number(b, x->op.dtype, 0));
  return EXPR(b, SELECT, call_formula(call, "input < -lambd"), add_real(b, x, bias), y);
}

// A cheaper formula for a constant exponent, or NULL.
static const char *simple_power(const expr *x, const expr *y) {
  if (y->op.prim != PRIM_CONSTANT) return NULL;
  double exponent = wgops_element_to_double(y->op.dtype, y->op.immediate);
  if (exponent == 1) return "x";
  if (exponent == 2) return "x * x";
  if (exponent == 3) return "x * x * x";
  if (!dtype_is_float(x->op.dtype)) return NULL;
  if (exponent == 0.5) return "x == -inf ? inf : abs(sqrt(x))";
  return exponent == -1 ? "1 / x" : NULL;
}

static expr *lower_pow(call *call) {
  builder *b = call->b;
  const char *simple = simple_power(call->in[0], call->in[1]);
  if (simple) {
    wgops_shape shape = common_shape(b, &call->in[0]->shape, &call->in[1]->shape);
    return expr_broadcast(b, call_formula(call, simple), &shape);
  }
  expr *x = widen(b, call->in[0]);
  expr *y = widen(b, call->in[1]);
  if (call_has(call, "y") && dtype_is_float(x->op.dtype)) y = expr_cast(b, y, x->op.dtype, 0);
  expr *own_y = expr_cast(b, y, x->op.dtype, 0);
  expr *power = EXPR(b, POW, x, own_y);
  if (y == own_y || !dtype_is_float(y->op.dtype)) return narrow_to_input(call, power);
  // Where the base's dtype cannot hold the exponent, the work is done in the exponent's.
  expr *fits = EXPR(b, EQUAL, expr_cast(b, own_y, y->op.dtype, 0), y);
  if (fits->op.prim != PRIM_CONSTANT || !fits->op.immediate) {
    expr *other = EXPR(b, POW, expr_cast(b, x, y->op.dtype, 0), y);
    power = EXPR(b, SELECT, fits, power, expr_cast(b, other, x->op.dtype, 0));
  }
  return narrow_to_input(call, power);
}

enum { ALL_FLOATS = FLOATS | SMALL_FLOATS };

// Where a formula clamps x, that changes no result but keeps an infinity from making a NaN.
// clang-format off
const op_row elementwise_ops[] = {
    {"Add", 7, "a b", {NUMBERS}, .formula = "a + b"},
    {"Sub", 7, "a b", {NUMBERS}, .formula = "a - b"},
    {"Mul", 7, "a b", {NUMBERS}, .formula = "a * b"},
    {"Div", 7, "a b", {NUMBERS}, .formula = "a / b"},
    {"Mod", 10, "a b", {NUMBERS}, .lower = lower_mod, .attrs = "fmod=0"},
    {"Pow", 7, "x y", {FLOATS | INDICES, NUMBERS}, .lower = lower_pow},
    {"Neg", 1, "x", {NUMBERS}, .formula = "-x"},
    {"Abs", 1, "x", {NUMBERS}, .formula = "abs(x)"},
    {"Sign", 9, "input", {NUMBERS}, .formula = "input > 0 ? 1 : input < 0 ? -1 : input"},
    {"Reciprocal", 1, "x", {FLOATS}, .formula = "1 / x"},
    {"Floor", 1, "x", {FLOATS}, .formula = "floor(x)"},
    {"Ceil", 1, "x", {FLOATS}, .formula = "ceil(x)"},
    {"Round", 11, "x", {FLOATS}, .formula = "rint(x)"},
    {"Max", 1, "data...", {NUMBERS}, .lower = lower_variadic, .variant = PRIM_MAX},
    {"Min", 1, "data...", {NUMBERS}, .lower = lower_variadic, .variant = PRIM_MIN},
    {"Sum", 1, "data...", {NUMBERS}, .lower = lower_variadic, .variant = PRIM_ADD},
    {"Mean", 1, "data...", {FLOATS}, .lower = lower_mean},
    {"Clip", 1, "input min? max?", {NUMBERS}, .lower = lower_clip},

    {"Sqrt", 1, "x", {FLOATS}, .formula = "sqrt(x)"},
    {"Exp", 1, "input", {FLOATS}, .formula = "exp(input)"},
    {"Log", 1, "input", {FLOATS}, .formula = "log(input)"},
    {"Erf", 9, "input", {FLOATS}, .formula = "erf(input)"},
    {"Sin", 7, "input", {FLOATS}, .formula = "sin(input)"},
    {"Cos", 7, "input", {FLOATS}, .formula = "cos(input)"},
    {"Tan", 7, "input", {FLOATS}, .formula = "tan(input)"},
    {"Asin", 7, "input", {FLOATS}, .formula = "asin(input)"},
    {"Acos", 7, "input", {FLOATS}, .formula = "acos(input)"},
    {"Atan", 7, "input", {FLOATS}, .formula = "atan(input)"},
    {"Sinh", 9, "input", {FLOATS}, .formula = "sinh(input)"},
    {"Cosh", 9, "input", {FLOATS}, .formula = "cosh(input)"},
    {"Tanh", 1, "input", {FLOATS}, .formula = "tanh(input)"},
    {"Asinh", 9, "input", {FLOATS}, .formula = "asinh(input)"},
    {"Acosh", 9, "input", {FLOATS}, .formula = "acosh(input)"},
    {"Atanh", 9, "input", {FLOATS}, .formula = "atanh(input)"},

    {"Relu", 1, "x", {NUMBERS}, .formula = "max(x, 0)"},
    {"LeakyRelu", 1, "x", {FLOATS}, .formula = "x < 0 ? alpha * x : x", .attrs = "alpha=0.01"},
    {"PRelu", 7, "x slope", {NUMBERS}, .formula = "x < 0 ? slope * x : x"},
    {"ThresholdedRelu", 10, "x", {FLOATS}, .formula = "x > alpha ? x : 0", .attrs = "alpha=1"},
    {"Elu", 1, "x", {FLOATS}, .formula = "x < 0 ? alpha * expm1(x) : x", .attrs = "alpha=1"},
    {"Celu", 12, "x", {FLOATS}, .formula = "x < 0 ? alpha * expm1(rough_div(x, alpha)) : x",
     .attrs = "alpha=1"},
    {"Selu", 6, "x", {FLOATS}, .formula = "gamma * (x < 0 ? alpha * expm1(x) : x)",
     .attrs = "alpha=1.6732631921768188 gamma=1.0507010221481323"},
    {"Gelu", 20, "x", {FLOATS}, .lower = lower_gelu, .attrs = "approximate=none"},
    {"Sigmoid", 1, "x", {FLOATS}, .formula = "rough_div(1, 1 + rough_exp(-x))"},
    {"HardSigmoid", 1, "x", {FLOATS}, .formula = "max(0, min(1, alpha * x + beta))",
     .attrs = "alpha=0.2 beta=0.5"},
    {"Swish", 24, "x", {FLOATS}, .lower = lower_swish, .attrs = "alpha=1"},
    {"HardSwish", 14, "x", {FLOATS},
     .formula = "c = max(x, -3); c * rough_min((c + 3) * (1 / 6), 1)"},
    {"Softplus", 1, "x", {FLOATS}, .formula = "rough_max(x, 0) + log1p(rough_exp(-abs(x)))"},
    {"Mish", 18, "x", {FLOATS},
     .formula = "e = rough_exp(min(x, 40)); n = e * (e + 2); "
                "rough_max(x, -1000) * rough_div(n, n + 2)"},
    {"Softsign", 1, "input", {FLOATS},
     .formula = "c = min(max(input, -1e18), 1e18); rough_div(c, 1 + abs(c))"},
    {"Shrink", 9, "input", {NUMBERS}, .lower = lower_shrink, .attrs = "bias=0 lambd=0.5"},

    {"Equal", 7, "a b", {NUMBERS | BOOLS}, .formula = "a == b"},
    {"Less", 7, "a b", {NUMBERS}, .formula = "a < b"},
    {"LessOrEqual", 12, "a b", {NUMBERS}, .formula = "a <= b"},
    {"Greater", 7, "a b", {NUMBERS}, .formula = "a > b"},
    {"GreaterOrEqual", 12, "a b", {NUMBERS}, .formula = "a >= b"},
    {"IsNaN", 9, "x", {ALL_FLOATS}, .formula = "x != x"},
    {"IsInf", 10, "x", {ALL_FLOATS}, .lower = lower_is_inf,
     .attrs = "detect_negative=1 detect_positive=1"},
    {"Where", 9, "condition x y", {BOOLS, ANY}, .lower = lower_where, .outputs = "output"},

    {"Not", 1, "x", {BOOLS}, .formula = "!x"},
    {"And", 7, "a b", {BOOLS}, .formula = "a && b"},
    {"Or", 7, "a b", {BOOLS}, .formula = "a || b"},
    {"Xor", 7, "a b", {BOOLS}, .formula = "xor(a, b)"},
    {"BitwiseNot", 18, "x", {INTEGERS}, .formula = "not(x)"},
    {"BitwiseAnd", 18, "a b", {INTEGERS}, .formula = "and(a, b)"},
    {"BitwiseOr", 18, "a b", {INTEGERS}, .formula = "or(a, b)"},
    {"BitwiseXor", 18, "a b", {INTEGERS}, .formula = "xor(a, b)"},
    {"BitShift", 11, "x y", {UNSIGNED}, .lower = lower_bit_shift, .attrs = "direction"},
    {0},
};
// clang-format on
