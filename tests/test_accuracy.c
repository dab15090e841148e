// Holds the maths operators to the bounds in docs/accuracy.md, against libm in double precision,
// and prints the worst errors. WGOPS_ACCURACY_SAMPLES sets how many arguments each one gets.
#include <math.h>
#include <stdlib.h>

#include "core/numbers.h"
#include "support/trial.h"

static double reciprocal(double x) { return 1 / x; }
static double divide(double a, double b) { return a / b; }
static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double softplus(double x) { return x > 100 ? x : log1p(exp(x)); }
static double softsign(double x) { return isinf(x) ? copysign(1, x) : x / (1 + fabs(x)); }
static double elu(double x) { return x < 0 ? expm1(x) : x; }
static double selu(double x) {
  return 1.0507010221481323 * (x < 0 ? 1.6732631921768188 : 1) * elu(x);
}
static double gated(double x, double gate) { return gate == 0 ? 0 : x * gate; }
static double swish(double x) { return gated(x, sigmoid(x)); }
static double mish(double x) { return gated(x, tanh(softplus(x))); }
static double gelu(double x) { return gated(x, erfc(-x * M_SQRT1_2) / 2); }

static double gelu_tanh(double x) {
  return gated(x, (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2);
}

typedef struct function {
  const char *op;
  double ulps;  // The bound in float32.
  double (*unary)(double);
  double (*binary)(double, double);
  bool composite;  // Errors below 1 count as they would at 1.
  wgops_attr attr;
} function;

// clang-format off
static const function functions[] = {
    {"Div", 0.5, .binary = divide},
    {"Mod", 0, .binary = fmod, .attr = {.name = "fmod", .i = 1}},
    {"Pow", 16, .binary = pow},
    {"Reciprocal", 0.5, .unary = reciprocal},
    {"Floor", 0, .unary = floor},
    {"Ceil", 0, .unary = ceil},
    {"Round", 0, .unary = rint},
    {"Sqrt", 4, .unary = sqrt},
    {"Exp", 4, .unary = exp},
    {"Log", 4, .unary = log},
    {"Erf", 16, .unary = erf},
    {"Sin", 4, .unary = sin},
    {"Cos", 4, .unary = cos},
    {"Tan", 4, .unary = tan},
    {"Asin", 4, .unary = asin},
    {"Acos", 4, .unary = acos},
    {"Atan", 4, .unary = atan},
    {"Sinh", 4, .unary = sinh},
    {"Cosh", 4, .unary = cosh},
    {"Tanh", 4, .unary = tanh},
    {"Asinh", 4, .unary = asinh},
    {"Acosh", 4, .unary = acosh},
    {"Atanh", 4, .unary = atanh},
    {"Elu", 8, elu, .composite = true},
    {"Selu", 8, selu, .composite = true},
    {"Sigmoid", 8, sigmoid, .composite = true},
    {"Softplus", 8, softplus, .composite = true},
    {"Softsign", 8, softsign, .composite = true},
    {"Swish", 8, swish, .composite = true},
    {"Mish", 8, mish, .composite = true},
    {"Gelu", 8, gelu, .composite = true},
    {"Gelu", 8, gelu_tanh, .composite = true,
     .attr = {.name = "approximate", .type = WGOPS_ATTR_TEXT, .text = "tanh"}},
};
// clang-format on

static const unsigned devices[] = {ON_BEST_CPU, ON_GPU, ON_DEFAULT_LIMITS};
enum { DEVICE_COUNT = COUNT_OF(devices) };

// ---- Arguments --------------------------------------------------------------------------------

// Special values, and where results overflow or vanish. The last is very near a multiple of pi/2.
static const float landmarks[] = {0,          0x1p-126F, 0.5F,     1,         2,
                                  2.5F,       3,         16,       87.33654F, 88.72283F,
                                  89.415985F, 0x1p24F,   INFINITY, NAN,       0x1.f37c8ap95F};
enum { SPECIAL_COUNT = COUNT_OF(landmarks) * 6 };

// A landmark or one of its neighbours, with either sign.
static double special(int64_t i) {
  float x = landmarks[i / 6 % COUNT_OF(landmarks)];
  if (i % 3) x = nextafterf(x, i % 3 == 1 ? 0 : INFINITY);
  return i % 2 ? -x : x;
}

static double uniform(double low, double high) {
  return low + (high - low) * (double)random_word() * 0x1p-64;
}

// Any bit pattern, or else an everyday size, a neighbour of 1 or a multiple of pi/2.
static double spread(void) {
  uint64_t bits = random_word();
  double sign = bits >> 63 ? -1 : 1;
  switch (bits >> 32 & 7) {
    case 0:
    case 1: return sign * exp2(uniform(-8, 8));
    case 2: return sign * uniform(0, 2);
    case 3: return 1 + sign * exp2(uniform(-24, -1));
    case 4: return sign * M_PI_2 * rint(exp2(uniform(0, 20)));
    default: return wgops_element_to_double(WGOPS_F32, (uint32_t)bits);
  }
}

static double first_argument(wgops_dtype dtype, int64_t i) {
  if (dtype != WGOPS_F32) return wgops_element_to_double(dtype, (uint16_t)i);
  return i < (int64_t)SPECIAL_COUNT * SPECIAL_COUNT ? special(i) : spread();
}

// Beside the spread come small whole numbers, and exponents that take `first` across the range.
static double second_argument(double first, int64_t i) {
  if (i < (int64_t)SPECIAL_COUNT * SPECIAL_COUNT) return special(i / SPECIAL_COUNT);
  switch (random_int(0, 3)) {
    case 0: return rint(uniform(-20, 20));
    case 1: return uniform(-130, 130) / log2(fabs(first));
    default: return spread();
  }
}

// ---- Running and judging ----------------------------------------------------------------------

static wgops_tensor *create(wgops_dtype dtype, int64_t count) {
  wgops_tensor *tensor = NULL;
  assert_ok(wgops_tensor_create(NULL, dtype, WGOPS_SHAPE(count), NULL, &tensor));
  return tensor;
}

static void set(wgops_tensor *tensor, int64_t i, double value) {
  wgops_dtype dtype = wgops_tensor_dtype(tensor);
  wgops_element_store(dtype, wgops_tensor_data(tensor), i, wgops_element_from_double(dtype, value));
}

static double get(const wgops_tensor *tensor, int64_t i) {
  wgops_dtype dtype = wgops_tensor_dtype(tensor);
  return wgops_element_to_double(dtype, wgops_element_load(dtype, wgops_tensor_data(tensor), i));
}

static wgops_tensor *run(int device, const function *f, wgops_tensor *const inputs[2]) {
  wgops_op op = {.name = f->op, .attrs = &f->attr, .attr_count = f->attr.name != NULL};
  wgops_tensor *output = NULL, *on_host = NULL;
  assert_ok(wgops_call(test_device(devices[device]), &op, inputs, f->binary ? 2 : 1, &output, 1));
  assert_ok(wgops_tensor_copy(output, NULL, &on_host));
  wgops_tensor_release(output);
  return on_host;
}

static double ulp_at(wgops_dtype dtype, double value) {
  int digits = dtype == WGOPS_F32 ? 23 : dtype == WGOPS_F16 ? 10 : 7;
  return ldexp(1, (int)max64(ilogb(value), dtype == WGOPS_F16 ? -14 : -126) - digits);
}

static double flushed(double x) { return fabs(x) < 0x1p-126 ? copysign(0, x) : x; }

// The error of `actual` in ULP. A wrong NaN, infinity or sign of zero is infinitely wrong.
static double error_of(const function *f, wgops_dtype dtype, double a, double b, double actual) {
  double exact = f->binary ? f->binary(a, b) : f->unary(a);
  if (isnan(exact) || isnan(actual)) return isnan(exact) && isnan(actual) ? 0 : INFINITY;
  if (!f->composite && !signbit(exact) != !signbit(actual)) return INFINITY;
  if (isinf(exact) || (exact == 0 && !f->composite)) return actual == exact ? 0 : INFINITY;
  if (actual == 0 && flushed(exact) == 0) return 0;
  if (isinf(actual)) {  // It stands for everything past the largest finite number.
    double overflow = dtype == WGOPS_F16 ? 0x1p16 : 0x1p128;
    actual = copysign(fmax(fabs(exact), overflow), actual);
  }
  double unit = ulp_at(dtype, exact);
  if (f->composite) unit = fmax(unit, dtype == WGOPS_F32 ? 0x1p-23 : f->ulps * 0x1p-23);
  return fabs(actual - exact) / unit;
}

// Returns the worst error, and clears `passed` if that is past the bound.
static double worst_error(int device, const function *f, wgops_tensor *const inputs[2],
                          bool *passed) {
  wgops_dtype dtype = wgops_tensor_dtype(inputs[0]);
  double bound = dtype == WGOPS_F32 || f->ulps == 0 ? f->ulps : 1, worst = 0;
  wgops_tensor *output = run(device, f, inputs);
  int64_t at = 0;
  for (int64_t i = 0; i < wgops_tensor_count(output); i++) {
    double a = get(inputs[0], i), b = get(inputs[1], i), actual = get(output, i);
    double error = error_of(f, dtype, a, b, actual);
    if (error > bound) error = fmin(error, error_of(f, dtype, flushed(a), flushed(b), actual));
    if (error > worst) at = i;
    worst = fmax(worst, error);
  }
  if (worst > bound) {
    print_error("%s %s on device %d is off by %g ULP: %a (and %a) gave %a\n", f->op,
                wgops_dtype_name(dtype), device, worst, get(inputs[0], at), get(inputs[1], at),
                get(output, at));
    *passed = false;
  }
  wgops_tensor_release(output);
  return worst;
}

static void sweep(wgops_dtype dtype, int64_t count) {
  random_seed(dtype);
  wgops_tensor *inputs[2] = {create(dtype, count), create(dtype, count)};
  for (int64_t i = 0; i < count; i++) {
    set(inputs[0], i, first_argument(dtype, i));
    set(inputs[1], i, second_argument(get(inputs[0], i), i));
  }
  print_message("Worst errors in ULP. GPU is %s, and Plain is that with default limits.\n",
                wgops_device_describe(test_device(ON_GPU))->name);
  print_message("| %-11s |   CPU |   GPU | Plain |\n", wgops_dtype_name(dtype));
  bool passed = true;
  for (const function *f = functions; f < functions + COUNT_OF(functions); f++) {
    double worst[DEVICE_COUNT];
    for (int i = 0; i < DEVICE_COUNT; i++) worst[i] = worst_error(i, f, inputs, &passed);
    const char *label = f->unary == gelu_tanh ? "Gelu (tanh)" : f->op;
    print_message("| %-11s | %5.2f | %5.2f | %5.2f |\n", label, worst[0], worst[1], worst[2]);
  }
  wgops_tensor_release(inputs[0]);
  wgops_tensor_release(inputs[1]);
  assert_true(passed);
}

// ---- Tests ------------------------------------------------------------------------------------

static void float32_is_within_bounds(void **state) {
  (void)state;
  const char *samples = getenv("WGOPS_ACCURACY_SAMPLES");
  sweep(WGOPS_F32, max64(samples ? strtoll(samples, NULL, 10) : 0, 1 << 17));
}

static void every_float16_is_within_bounds(void **state) {
  (void)state;
  sweep(WGOPS_F16, 1 << 16);
}

static void every_bfloat16_is_within_bounds(void **state) {
  (void)state;
  sweep(WGOPS_BF16, 1 << 16);
}

// Checks f(n^base_power, exponent) for each whole n whose argument and result a float32 holds.
static void expect_exact(const function *f, int base_power, double exponent) {
  int64_t count = (int64_t)exp2(fmin(12, 24 / (base_power * fmax(exponent, 1))));
  wgops_tensor *inputs[2] = {create(WGOPS_F32, count), create(WGOPS_F32, count)};
  for (int64_t n = 0; n < count; n++) {
    set(inputs[0], n, pow((double)n, base_power));
    set(inputs[1], n, exponent);
  }
  for (int device = 0; device < DEVICE_COUNT; device++) {
    wgops_tensor *output = run(device, f, inputs);
    for (int64_t n = 0; n < count; n++) {
      if (get(output, n) == pow((double)n, base_power * exponent)) continue;
      fail_msg("%s on device %d: %g to the %g gave %.9g", f->op, device, get(inputs[0], n),
               exponent, get(output, n));
    }
    wgops_tensor_release(output);
  }
  wgops_tensor_release(inputs[0]);
  wgops_tensor_release(inputs[1]);
}

static void whole_roots_and_powers_are_exact(void **state) {
  (void)state;
  const function power = {"Pow", .binary = pow};
  expect_exact(&(function){"Sqrt", .unary = sqrt}, 2, 0.5);
  expect_exact(&power, 2, 0.5);
  expect_exact(&power, 2, 1.5);
  expect_exact(&power, 2, 2.5);
  expect_exact(&power, 4, 0.25);
  expect_exact(&power, 4, 0.75);
  expect_exact(&power, 4, 1.25);
  for (int exponent = 0; exponent < 16; exponent++) expect_exact(&power, 1, exponent);
}

// GPUs take a shorter way for these, and go back over the packets that it does not suit.
static void constant_exponents_are_within_bounds(void **state) {
  (void)state;
  static const double exponents[] = {-2.999, -0.75, 1 / 2.2, 1.5, 2.2, 2.999};
  trial t = trial_begin(0);
  wgops_tensor *bases = create(WGOPS_F32, 1 << 15);
  for (int64_t i = 0; i < 1 << 15; i++) {
    set(bases, i,
        i < SPECIAL_COUNT ? special(i)
        : i % 4096 < 3000 ? exp2(uniform(-6, 5))
                          : spread());
  }
  wgops_value x = trial_input(&t, bases);
  for (int i = 0; i < COUNT_OF(exponents); i++) {
    wgops_value y = trial_constant(&t, SCALAR(WGOPS_F32, exponents[i]));
    trial_output(&t, APPLY(&t, &(wgops_op){.name = "Pow"}, x, y), NULL);
  }
  trial_run(&t, EVERYWHERE);
  trial_end(&t);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(float32_is_within_bounds),
      cmocka_unit_test(every_float16_is_within_bounds),
      cmocka_unit_test(every_bfloat16_is_within_bounds),
      cmocka_unit_test(whole_roots_and_powers_are_exact),
      cmocka_unit_test(constant_exponents_are_within_bounds),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
