// The CPU executor on hand-made kernels, in every instruction set, against a point-by-point walk.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/team.h"
#include "cpu/cpu.h"
#include "cpu/simd.h"
#include "ir/kernel.h"
#include "reference/value.h"
#include "support/random.h"

#undef fail
#include <cmocka.h>

enum { MOST = 48, EXTENT = 5, GUARD = 0xA5, GUARD_BYTES = 64 };

// Each instruction has an access and a buffer of its own number.
typedef struct sketch {
  kernel kernel;
  instruction instructions[MOST];
  element_access accesses[MOST];
  buffer buffers[MOST];
} sketch;

static int64_t random_below(int64_t limit) { return random_int(0, limit - 1); }

// Short runs of bits, alone or nudged, are where ties and limits lie.
static uint64_t random_element(wgops_dtype dtype) {
  if (dtype == WGOPS_BOOL) return random_word() & 1;
  int bits = wgops_dtype_bits(dtype);
  uint64_t element = random_word();
  if (random_below(2)) element = element >> random_below(64) << random_below(bits);
  if (dtype_is_float(dtype) && random_below(2)) {
    double number = ldexp((double)(random_below(8192) - 4096), (int)random_below(90) - 36);
    element = wgops_element_from_double(dtype, random_below(16) ? number : INFINITY);
  }
  element = (element + (uint64_t)random_below(3) - 1) & UINT64_MAX >> (64 - bits);
  // C leaves open what its functions make of a signalling NaN.
  bool is_nan = dtype == WGOPS_F64 && isnan(wgops_element_to_double(dtype, element));
  return is_nan ? element | (uint64_t)1 << 51 : element;
}

static void begin(sketch *sketch, int rank, const int64_t *extents) {
  *sketch = (struct sketch){.kernel = {.rank = rank, .instructions = sketch->instructions}};
  memcpy(sketch->kernel.extents, extents, (size_t)rank * sizeof *extents);
}

static wgops_dtype dtype_of(const sketch *sketch, int i) {
  return sketch->instructions[i].op.dtype;
}

// Its access starts out dense.
static int add(sketch *sketch, operation op, int a, int b, int c) {
  int i = sketch->kernel.count++;
  instruction *added = &sketch->instructions[i];
  *added = (instruction){op, {a, b, c}, 0, &sketch->accesses[i], i, -1, false};
  for (int k = 0; k < primitives[op.prim].arg_count; k++) {
    added->axes |= sketch->instructions[added->args[k]].axes;
  }
  int64_t stride = 1;
  for (int axis = sketch->kernel.rank - 1; axis >= 0; axis--) {
    sketch->accesses[i].strides[axis] = stride;
    sketch->accesses[i].end[axis] = sketch->kernel.extents[axis];
    stride *= sketch->kernel.extents[axis];
  }
  return i;
}

// Derives the axes from the access, and gives a load random elements to cover it.
static int settle(sketch *sketch, int i) {
  element_access *access = &sketch->accesses[i];
  uint32_t *axes = &sketch->instructions[i].axes;
  *axes = access_windowed_axes(&sketch->kernel, access);
  for (int axis = 0; axis < sketch->kernel.rank; axis++)
    *axes |= (access->strides[axis] ? 1U : 0) << axis;
  for (int t = 0; t < access->term_count; t++)
    *axes |= sketch->instructions[access->terms[t].position].axes;
  if (sketch->instructions[i].op.prim != PRIM_LOAD) return i;
  int64_t low = 0, high = 0;
  access_bounds(&sketch->kernel, access, &low, &high);
  access->offset -= low;
  wgops_dtype dtype = dtype_of(sketch, i);
  sketch->buffers[i].memory = calloc((size_t)dtype_bytes(dtype, high - low + 1), 1);
  for (int64_t at = 0; at <= high - low; at++) {
    wgops_element_store(dtype, sketch->buffers[i].memory, at, random_element(dtype));
  }
  return i;
}

static int add_input(sketch *sketch, wgops_dtype dtype) {
  return settle(sketch, add(sketch, (operation){.prim = PRIM_LOAD, .dtype = dtype}, 0, 0, 0));
}

static void add_output(sketch *sketch, int result) {
  wgops_dtype dtype = dtype_of(sketch, result);
  int i = add(sketch, (operation){.prim = PRIM_STORE, .dtype = dtype}, result, 0, 0);
  buffer *output = &sketch->buffers[i];
  output->capacity = dtype_bytes(dtype, kernel_points(&sketch->kernel));
  size_t bytes = (size_t)output->capacity + GUARD_BYTES;
  output->memory = memset(malloc(bytes), GUARD, bytes);
}

// ---- What a kernel means ----------------------------------------------------------------------

static bool locate(const sketch *sketch, int i, int64_t point, const value *values,
                   int64_t *index) {
  const element_access *access = &sketch->accesses[i];
  bool found = true;
  *index = access->offset;
  for (int axis = sketch->kernel.rank - 1; axis >= 0; axis--) {
    int64_t at = point % sketch->kernel.extents[axis];
    point /= sketch->kernel.extents[axis];
    found &= at >= access->begin[axis] && at < access->end[axis];
    *index += at * access->strides[axis];
  }
  for (int t = 0; t < access->term_count; t++) {
    uint64_t position = values[access->terms[t].position].bits;
    found &= position != NOWHERE;
    *index += (int64_t)position * access->terms[t].stride;
  }
  return found;
}

static bool apply(const sketch *sketch, int i, value *values) {
  const instruction *instruction = &sketch->instructions[i];
  static expr operands[MAX_ARGS], result;
  value args[MAX_ARGS];
  result.op = instruction->op;
  for (int k = 0; k < MAX_ARGS; k++) {
    operands[k].op.dtype = dtype_of(sketch, instruction->args[k]);
    result.args[k] = k < primitives[result.op.prim].arg_count ? &operands[k] : NULL;
    args[k] = (value){.bits = values[instruction->args[k]].bits};
  }
  return value_apply(&result, args, &values[i]) || !instruction->op.fault;
}

static void check_element(const sketch *sketch, int store, int64_t point, const value *values) {
  int result = sketch->instructions[store].args[0];
  wgops_dtype dtype = dtype_of(sketch, result);
  // What a SELECT passes on is as exact as where it came from.
  const instruction *source = &sketch->instructions[result];
  while (source->op.prim == PRIM_SELECT) {
    source = &sketch->instructions[source->args[values[source->args[0]].bits ? 1 : 2]];
  }
  primitive prim = source->op.prim;
  uint64_t actual = wgops_element_load(dtype, sketch->buffers[store].memory, point);
  uint64_t expected = values[result].bits;
  if (actual == expected) return;
  double got = wgops_element_to_double(dtype, actual),
         wanted = wgops_element_to_double(dtype, expected);
  if (prim <= PRIM_ERF || prim == PRIM_CAST) {
    if (isnan(got) && isnan(wanted)) return;
    if ((prim == PRIM_MIN || prim == PRIM_MAX) && got == 0 && wanted == 0) return;
    if (prim != PRIM_CAST && got == 0 && fpclassify(wanted) == FP_SUBNORMAL) return;  // Flushed.
    // The expected bits are themselves up to half a unit off.
    double ulps = (double)(actual > expected ? actual - expected : expected - actual) + 0.5;
    if (dtype_is_float(dtype) && ulps <= primitives[prim].ulps) return;
  }
  fail_msg("%s of %s %#llx to %s, point %lld: %#llx, not %#llx", primitives[prim].name,
           wgops_dtype_name(dtype_of(sketch, 0)), (unsigned long long)values[0].bits,
           wgops_dtype_name(dtype), (long long)point, (unsigned long long)actual,
           (unsigned long long)expected);
}

// Returns whether the point is free of faults.
static bool check_point(const sketch *sketch, int64_t point) {
  static value values[MOST];
  bool sound = true;
  for (int i = 0; i < sketch->kernel.count; i++) {
    const operation *op = &sketch->instructions[i].op;
    const int *args = sketch->instructions[i].args;
    int64_t index = 0;
    uint64_t *bits = &values[i].bits;
    switch (op->prim) {
      case PRIM_CONSTANT: *bits = op->immediate; break;
      case PRIM_INSIDE: *bits = locate(sketch, i, point, values, &index); break;
      case PRIM_SELECT: *bits = values[args[values[args[0]].bits ? 1 : 2]].bits; break;
      case PRIM_STORE: check_element(sketch, i, point, values); break;
      case PRIM_INDEX:
        locate(sketch, i, point, values, &index);
        *bits = (uint64_t)index;
        break;
      case PRIM_LOAD:
        *bits = locate(sketch, i, point, values, &index)
                    ? wgops_element_load(op->dtype, sketch->buffers[i].memory, index)
                    : 0;
        break;
      default: sound &= apply(sketch, i, values);
    }
  }
  return sound;
}

// Runs the kernel, checks its outputs, their surroundings and its faults, and frees its buffers.
static void check(wgops_device *device, sketch *sketch, wgops_tuning tuning) {
  const executor *executor = device->executor;
  executable *executable = NULL;
  assert_int_equal(executor->prepare(device, &sketch->kernel, &tuning, &executable), WGOPS_OK);
  assert_int_equal(executor->launch(device, executable, sketch->buffers, NULL), WGOPS_OK);
  executor->discard(device, executable);
  bool sound = true;
  for (int64_t point = 0; point < kernel_points(&sketch->kernel); point++)
    sound &= check_point(sketch, point);
  assert_int_equal(executor->wait(device), sound ? WGOPS_OK : WGOPS_BAD_VALUE);
  for (int i = 0; i < sketch->kernel.count; i++) {
    const buffer *buffer = &sketch->buffers[i];
    for (int at = 0; buffer->capacity && at < GUARD_BYTES; at++) {
      assert_int_equal(((uint8_t *)buffer->memory)[buffer->capacity + at], GUARD);
    }
    free(buffer->memory);
  }
}

// ---- Primitives -------------------------------------------------------------------------------

static void check_operation(wgops_device *device, operation op, wgops_dtype operand,
                            int64_t count) {
  sketch sketch;
  begin(&sketch, 1, &count);
  int a = add_input(&sketch, operand);
  int b = primitives[op.prim].arg_count > 1 ? add_input(&sketch, operand) : a;
  add_output(&sketch, add(&sketch, op, a, b, 0));
  check(device, &sketch, (wgops_tuning){0});
}

static void casts_every_pair(void **state) {
  const unsigned modes[] = {0, CAST_OVERFLOWS, CAST_E8M0_DOWN, CAST_E8M0_NEAREST};
  for (wgops_dtype from = 0; from < WGOPS_DTYPE_END; from++) {
    for (wgops_dtype to = 0; to < WGOPS_DTYPE_END; to++) {
      if (!wgops_dtype_bits(from) || !wgops_dtype_bits(to)) continue;
      int mode_count = to == WGOPS_F8E8M0                                ? 4
                       : dtype_is_float(to) && wgops_dtype_bits(to) == 8 ? 2
                                                                         : 1;
      for (int m = 0; m < mode_count; m++) {
        check_operation(*state, (operation){.prim = PRIM_CAST, .dtype = to, .mode = modes[m]}, from,
                        3001);
      }
    }
  }
}

static void computes_every_primitive(void **state) {
  for (wgops_dtype dtype = 0; dtype < WGOPS_DTYPE_END; dtype++) {
    bool is_float = dtype_is_float(dtype);
    if (wgops_dtype_bits(dtype) < (is_float ? 32 : 8)) continue;
    unsigned kind = is_float ? ON_FLOAT : dtype == WGOPS_BOOL ? ON_BOOL : ON_INT;
    for (primitive prim = 0; prim <= PRIM_ERF; prim++) {
      if (!(primitives[prim].dtypes & kind)) continue;
      bool compares = prim == PRIM_EQUAL || prim == PRIM_LESS || prim == PRIM_LESS_EQUAL;
      operation op = {.prim = prim, .dtype = compares ? WGOPS_BOOL : dtype, .fault = "zero"};
      check_operation(*state, op, dtype, 3);
      check_operation(*state, op, dtype, is_float ? 20011 : 2003);
    }
  }
}

// Blocks with no extreme value take a shorter way, which random bits would never reach.
static void computes_moderate_values(void **state) {
  const primitive prims[] = {PRIM_EXP, PRIM_EXPM1, PRIM_LOG, PRIM_LOG1P, PRIM_SQRT, PRIM_SIN,
                             PRIM_COS, PRIM_TAN,   PRIM_POW, PRIM_REM,   PRIM_ASIN, PRIM_ACOS};
  enum { COUNT = 20000 };
  for (int p = 0; p < COUNT_OF(prims); p++) {
    sketch sketch;
    begin(&sketch, 1, &(int64_t){COUNT});
    int x = add_input(&sketch, WGOPS_F32), y = add_input(&sketch, WGOPS_F32);
    for (int i = 0; i < COUNT; i++) {
      ((float *)sketch.buffers[y].memory)[i] = (float)random_int(-90, 90) / 12;
      ((float *)sketch.buffers[x].memory)[i] = (float)(pow(2.0 * i / COUNT - 1, 7) * -90);
    }
    add_output(&sketch, add(&sketch, (operation){.prim = prims[p], .dtype = WGOPS_F32}, x, y, 0));
    check(*state, &sketch, (wgops_tuning){0});
  }
}

// Some of these become one loop, which must give the bits of two.
static void chains_primitives(void **state) {
  const primitive prims[] = {PRIM_ADD, PRIM_SUB,   PRIM_MUL,  PRIM_DIV,       PRIM_MIN,
                             PRIM_MAX, PRIM_EQUAL, PRIM_LESS, PRIM_LESS_EQUAL};
  for (int round = 0; round < 600; round++) {
    primitive first = RANDOM_PICK(prims), second = prims[random_below(6)];
    bool compares = first > PRIM_MAX, swaps = random_below(2);
    wgops_dtype dtype = compares && swaps ? WGOPS_I32 : WGOPS_F32;
    sketch sketch;
    begin(&sketch, 1, &(int64_t){201});
    int a = add_input(&sketch, dtype), b = add_input(&sketch, dtype), c = add_input(&sketch, dtype);
    int inner =
        add(&sketch, (operation){.prim = first, .dtype = compares ? WGOPS_BOOL : dtype}, a, b, 0);
    operation outer = {.prim = compares ? PRIM_SELECT : second, .dtype = dtype};
    add_output(&sketch, swaps && !compares ? add(&sketch, outer, c, inner, 0)
                                           : add(&sketch, outer, inner, c, a));
    check(*state, &sketch, (wgops_tuning){0});
  }
}

static int add_cast(sketch *sketch, int value, wgops_dtype to) {
  return add(sketch, (operation){.prim = PRIM_CAST, .dtype = to}, value, 0, 0);
}

// `inputs` has the instruction for each operand that has been met, or -1.
static int add_pattern(sketch *sketch, const fusion *fusion, const pattern *pattern, int *inputs) {
  wgops_dtype dtype = fusion->dtype;
  if (!pattern->args[0]) {
    int *input = &inputs[pattern->operand];
    if (*input >= 0) return *input;
    return *input = pattern->operand < fusion->form.casts
                        ? add_cast(sketch, add_input(sketch, fusion->form.from), dtype)
                        : add_input(sketch, dtype);
  }
  primitive prim = pattern->prim;
  int args[MAX_ARGS] = {0};
  for (int k = 0; k < primitives[prim].arg_count; k++) {
    args[k] = add_pattern(sketch, fusion, pattern->args[k], inputs);
  }
  bool compares = prim == PRIM_EQUAL || prim == PRIM_LESS || prim == PRIM_LESS_EQUAL;
  operation op = {.prim = prim, .dtype = compares ? WGOPS_BOOL : dtype};
  return add(sketch, op, args[0], args[1], args[2]);
}

static bool is_exact(const pattern *pattern) {
  bool exact = !pattern->args[0] || primitives[pattern->prim].ulps <= 0.5;
  for (int k = 0; k < MAX_ARGS && pattern->args[k]; k++) exact &= is_exact(pattern->args[k]);
  return exact;
}

static void fused_loops_match_their_parts(void **state) {
  const simd *simd = NULL;
  assert_int_equal(simd_choose(&simd), WGOPS_OK);
  for (const fusion *fusion = simd->fusions; fusion->pattern; fusion++) {
    for (int64_t count = 5; count < 5000 && is_exact(fusion->pattern); count *= 21) {
      sketch sketch;
      begin(&sketch, 1, &count);
      int inputs[MAX_OPERANDS] = {-1, -1, -1, -1, -1};
      int result = add_pattern(&sketch, fusion, fusion->pattern, inputs);
      add_output(&sketch, fusion->form.to ? add_cast(&sketch, result, fusion->form.to) : result);
      check(*state, &sketch, (wgops_tuning){0});
    }
  }
}

// There are enough points for a table. One output is a part of the other's function, and one
// takes a second input, so that it must still be computed.
static void tabulates_functions_of_halves(void **state) {
  const wgops_dtype dtypes[] = {WGOPS_F16, WGOPS_BF16};
  const operation divide = {.prim = PRIM_DIV, .dtype = WGOPS_F32};
  for (int d = 0; d < COUNT_OF(dtypes); d++) {
    sketch sketch;
    begin(&sketch, 1, &(int64_t){(1 << 18) + 3});
    int x = add_cast(&sketch, add_input(&sketch, dtypes[d]), WGOPS_F32), y = x;
    operation three = {.prim = PRIM_CONSTANT, .dtype = WGOPS_F32, .immediate = 0x40400000};
    int constant = add(&sketch, three, 0, 0, 0);
    for (int i = 0; i < 5; i++) y = add(&sketch, divide, i % 2 ? x : constant, y, 0);
    int rounded = add_cast(&sketch, y, dtypes[d]);
    add_output(&sketch, rounded);
    add_output(&sketch, add_cast(&sketch, rounded, WGOPS_F8E4M3FN));
    add_output(&sketch, add(&sketch, divide, y, add_input(&sketch, WGOPS_F32), 0));
    check(*state, &sketch, (wgops_tuning){0});
  }
}

// ---- Traversal --------------------------------------------------------------------------------

// Broadcasts, reverses, skips, transposes and windows the access at random.
static void scramble(sketch *sketch, int i, bool windows) {
  element_access *access = &sketch->accesses[i];
  int rank = sketch->kernel.rank, turn = random_below(3) ? 0 : (int)random_below(rank);
  int64_t stride = 1;
  for (int k = rank - 1; k >= 0; k--) {
    int axis = (k + turn) % rank;
    int64_t extent = sketch->kernel.extents[axis];
    int64_t factor = (int64_t[]){0, 0, 0, 1, 1, 1, 1, 1, -1, 2}[random_below(10)];
    access->strides[axis] = stride * factor;
    stride *= factor ? llabs(factor) * extent : 1;
    if (!windows || random_below(3)) continue;
    access->begin[axis] = random_below(extent);
    access->end[axis] = extent - random_below(extent - access->begin[axis]);
  }
}

static int add_position(sketch *sketch) {
  int index = add(sketch, (operation){.prim = PRIM_INDEX, .dtype = WGOPS_I64}, 0, 0, 0);
  scramble(sketch, index, false);
  settle(sketch, index);
  operation modulus = {.prim = PRIM_CONSTANT, .dtype = WGOPS_I64, .immediate = EXTENT + 2};
  int wrapped = add(sketch, (operation){.prim = PRIM_REM, .dtype = WGOPS_I64}, index,
                    add(sketch, modulus, 0, 0, 0), 0);
  unsigned mode = random_below(2) ? POSITION_WRAPS : 0;
  return add(sketch, (operation){PRIM_POSITION, WGOPS_U32, mode, EXTENT, NULL}, wrapped, 0, 0);
}

static int add_random_load(sketch *sketch, wgops_dtype dtype, int term_count) {
  int positions[MAX_TERMS];
  for (int t = 0; t < term_count; t++) positions[t] = add_position(sketch);
  int i = add(sketch, (operation){.prim = PRIM_LOAD, .dtype = dtype}, 0, 0, 0);
  scramble(sketch, i, !random_below(4));
  element_access *access = &sketch->accesses[i];
  access->term_count = term_count;
  for (int t = 0; t < term_count; t++) {
    access->terms[t].position = positions[t];
    access->terms[t].extent = EXTENT;
    access->terms[t].stride = (int64_t[]){1, 7, -3, 0}[random_below(4)];
  }
  return settle(sketch, i);
}

static int add_condition(sketch *sketch) {
  if (random_below(3)) return add_random_load(sketch, WGOPS_BOOL, 0);
  int i = add(sketch, (operation){.prim = PRIM_INSIDE, .dtype = WGOPS_BOOL}, 0, 0, 0);
  scramble(sketch, i, true);
  return settle(sketch, i);
}

static void sketch_at_random(sketch *sketch) {
  const int64_t lengths[] = {2, 3, 3, 5, 8, 17, 40, 64, 130, 300};
  const wgops_dtype dtypes[] = {WGOPS_U8, WGOPS_U16, WGOPS_U32, WGOPS_U64, WGOPS_U4, WGOPS_U2};
  int rank = 1 + (int)random_below(4);
  int64_t extents[4], points = 1;
  for (int axis = rank - 1; axis >= 0; axis--) {
    extents[axis] = clamp64(6000 / points, 2, lengths[random_below(COUNT_OF(lengths))]);
    points *= extents[axis];
  }
  begin(sketch, rank, extents);
  wgops_dtype dtype = dtypes[random_below(COUNT_OF(dtypes))];
  int values[8], count = 0;
  values[count++] = add_random_load(sketch, dtype, (int)random_below(3));
  for (int64_t steps = random_below(4); steps > 0; steps--, count++) {
    int last = values[count - 1], other = values[random_below(count)];
    if (random_below(4)) other = add_random_load(sketch, dtype, !random_below(4));
    values[count] = wgops_dtype_bits(dtype) >= 8 && random_below(2)
                        ? add(sketch, (operation){.prim = PRIM_SUB, .dtype = dtype}, last, other, 0)
                        : add(sketch, (operation){.prim = PRIM_SELECT, .dtype = dtype},
                              add_condition(sketch), other, last);
  }
  add_output(sketch, values[count - 1]);
  if (!random_below(3)) add_output(sketch, values[random_below(count)]);
}

static void traverses_any_layout(void **state) {
  for (int round = 0; round < 1500; round++) {
    sketch sketch;
    sketch_at_random(&sketch);
    int tile = (int[]){0, 0, 7, 100, 512}[random_below(5)];
    int threads = (int)min64(1 + !random_below(4), host_thread_limit());
    check(*state, &sketch, (wgops_tuning){{[WGOPS_TILE] = tile, [WGOPS_THREADS] = threads}});
  }
}

// Results this large bypass the caches, here from rows that end anywhere in a cache line.
static void streams_ragged_rows(void **state) {
  enum { ROWS = 11000, COLUMNS = 197 };
  sketch sketch;
  begin(&sketch, 2, (int64_t[]){ROWS, COLUMNS});
  int x = add_input(&sketch, WGOPS_U64);
  int by_row = add(&sketch, (operation){.prim = PRIM_LOAD, .dtype = WGOPS_U64}, 0, 0, 0);
  memcpy(sketch.accesses[by_row].strides, (int64_t[]){1, 0}, 2 * sizeof(int64_t));
  settle(&sketch, by_row);
  add_output(&sketch,
             add(&sketch, (operation){.prim = PRIM_SUB, .dtype = WGOPS_U64}, x, by_row, 0));
  check(*state, &sketch, (wgops_tuning){0});
}

static void spreads_rows_over_a_large_result(void **state) {
  const int64_t widths[] = {2, 3, 8, 37};
  for (int w = 0; w < COUNT_OF(widths); w++) {
    sketch sketch;
    begin(&sketch, 3, (int64_t[]){3, 50001 / widths[w], widths[w]});
    int row = add(&sketch, (operation){.prim = PRIM_LOAD, .dtype = WGOPS_U64}, 0, 0, 0);
    memcpy(sketch.accesses[row].strides, (int64_t[]){widths[w], 0, 1}, 3 * sizeof(int64_t));
    add_output(&sketch, settle(&sketch, row));
    check(*state, &sketch, (wgops_tuning){{[WGOPS_THREADS] = 1}});
  }
}

static int open_device(void **state) {
  return (int)cpu_open(&(wgops_device_options){0}, (wgops_device **)state);
}

static int close_device(void **state) {
  ((wgops_device *)*state)->executor->close(*state);
  return 0;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(casts_every_pair),
      cmocka_unit_test(computes_every_primitive),
      cmocka_unit_test(computes_moderate_values),
      cmocka_unit_test(chains_primitives),
      cmocka_unit_test(fused_loops_match_their_parts),
      cmocka_unit_test(tabulates_functions_of_halves),
      cmocka_unit_test(traverses_any_layout),
      cmocka_unit_test(streams_ragged_rows),
      cmocka_unit_test(spreads_rows_over_a_large_result),
  };
#ifdef __x86_64__
  const char *sets[] = {"portable", "avx2", "avx512"};
#else
  const char *sets[] = {"portable"};
#endif
  int failures = 0;
  for (int i = 0; i < COUNT_OF(sets); i++) {
    setenv("WGOPS_SIMD", sets[i], 1);
    failures += cmocka_run_group_tests_name(sets[i], tests, open_device, close_device);
  }
  return failures;
}
