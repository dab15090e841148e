// Random mixtures of operators, fused and unfused, on every executor.
#include <string.h>

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/shape.h"
#include "support/operators.h"

enum { GRAPHS = 1500, MOST_VALUES = 24, MOST_RANK = 5, MOST_ELEMENTS = 30000 };

// A graph being grown. Growth that an operator refuses is passed over.
typedef struct garden {
  trial trial;
  typed_value values[MOST_VALUES];
  int count;
  bool combines;  // It may have reductions and products, and has ordinary values to suit them.
} garden;

static wgops_tensor *any_values(const garden *g, wgops_dtype dtype, wgops_shape shape) {
  return (g->combines ? random_ordinary : random_tensor)(dtype, shape);
}

static wgops_dtype any_dtype(void) {
  static const wgops_dtype dtypes[] = {WGOPS_F32, WGOPS_F32,  WGOPS_F32, WGOPS_F32, WGOPS_F16,
                                       WGOPS_F16, WGOPS_BF16, WGOPS_I32, WGOPS_I64, WGOPS_U8,
                                       WGOPS_I16, WGOPS_BOOL, WGOPS_I4};
  return RANDOM_PICK(dtypes);
}

static int any_axis(const typed_value *x) {
  return (int)random_int(0, max64(x->shape.rank - 1, 0));
}

static typed_value fresh(garden *g, wgops_dtype dtype, wgops_shape shape) {
  wgops_tensor *tensor = any_values(g, dtype, shape);
  if (random_int(0, 3)) return typed_input(&g->trial, tensor);
  return (typed_value){trial_constant(&g->trial, tensor), dtype, shape};
}

// An earlier value with that dtype and the shape of `x`, which makes it shared; or else a new one.
static typed_value partner(garden *g, const typed_value *x, wgops_dtype dtype) {
  for (int tries = 0; tries < 3; tries++) {
    typed_value other = g->values[random_int(0, g->count - 1)];
    if (other.dtype == dtype && shape_equal(&other.shape, &x->shape)) return other;
  }
  return fresh(g, dtype, random_broadcast(x->shape));
}

static void add(garden *g, const wgops_op *op, const typed_value *args, int count) {
  typed_value *result = &g->values[g->count];
  if (needs_float64(op, args->dtype) || !try_apply(&g->trial, op, args, count, result)) return;
  g->count += result->shape.rank <= MOST_RANK && shape_count(&result->shape) <= MOST_ELEMENTS;
}

static void grow_unary(garden *g, typed_value x) {
  const wgops_op *op = &unary_operators.ops[random_int(0, unary_operators.count - 1)];
  add(g, op, &x, 1);
}

static void grow_binary(garden *g, typed_value x) {
  const wgops_op *op = &binary_operators.ops[random_int(0, binary_operators.count - 1)];
  // Whether a zero divisor is reported depends on fusion.
  typed_value y = divides_integers(op, x.dtype)
                      ? typed_input(&g->trial, random_integers(x.dtype, x.shape, 1, 7))
                      : partner(g, &x, x.dtype);
  add(g, op, (typed_value[]){x, y}, 2);
}

static void grow_where(garden *g, typed_value x) {
  typed_value condition = partner(g, &x, WGOPS_BOOL), y = partner(g, &x, x.dtype);
  add(g, &(wgops_op){"Where"}, (typed_value[]){condition, x, y}, 3);
}

static void grow_cast(garden *g, typed_value x) {
  add(g, OP("Cast", INT_ATTR("to", any_dtype())), &x, 1);
}

static void grow_transpose(garden *g, typed_value x) {
  int64_t perm[MOST_RANK] = {0};
  for (int i = 0; i < x.shape.rank; i++) {
    int64_t other = random_int(0, i);
    perm[i] = perm[other];
    perm[other] = i;
  }
  add(g, OP("Transpose", INTS_ATTR("perm", perm, x.shape.rank)), &x, 1);
}

static void grow_reshape(garden *g, typed_value x) {
  int64_t dims[MOST_RANK], left = max64(shape_count(&x.shape), 1);
  int rank = (int)random_int(1, 4);
  for (int axis = 0; axis < rank - 1; axis++) {
    dims[axis] = random_int(1, 17);
    while (left % dims[axis]) dims[axis]--;
    left /= dims[axis];
  }
  dims[rank - 1] = -1;
  add(g, OP("Reshape", INTS_ATTR("shape", dims, rank)), &x, 1);
}

static void grow_slice(garden *g, typed_value x) {
  static const int64_t steps[] = {1, 1, 1, 2, 3, -1, -2};
  int64_t axis = any_axis(&x), size = x.shape.dims[axis], step = RANDOM_PICK(steps);
  int64_t low = random_int(0, size / 3), high = size - random_int(0, size / 3);
  int64_t start = step > 0 ? low : high, end = step > 0 ? high : low - size - 1;
  add(g,
      OP("Slice", INT_ATTR("starts", start), INT_ATTR("ends", end), INT_ATTR("axes", axis),
         INT_ATTR("steps", step)),
      &x, 1);
}

static void grow_repeat(garden *g, typed_value x) {
  int64_t repeats[MOST_RANK];
  wgops_shape expanded = {x.shape.rank + 1, {random_int(1, 3)}};
  for (int axis = 0; axis < x.shape.rank; axis++) {
    repeats[axis] = random_int(0, 2) ? 1 : random_int(2, 3);
    expanded.dims[axis + 1] = x.shape.dims[axis] == 1 ? random_int(1, 5) : 1;
  }
  add(g,
      random_int(0, 1) ? OP("Tile", INTS_ATTR("repeats", repeats, x.shape.rank))
                       : OP("Expand", INTS_ATTR("shape", expanded.dims, expanded.rank)),
      &x, 1);
}

static void grow_concat(garden *g, typed_value x) {
  typed_value parts[4];
  int axis = any_axis(&x), count = (int)random_int(2, COUNT_OF(parts));
  for (int i = 0; i < count; i++) {
    wgops_shape shape = x.shape;
    shape.dims[axis] = random_int(0, 9);
    parts[i] = random_int(0, 1) ? x : fresh(g, x.dtype, shape);
  }
  parts[random_int(0, count - 1)] = x;
  add(g, OP("Concat", INT_ATTR("axis", axis)), parts, count);
}

static void grow_pad(garden *g, typed_value x) {
  static const char *const modes[] = {"constant", "constant", "edge", "reflect", "wrap"};
  int64_t pads[2 * MOST_RANK];
  for (int i = 0; i < COUNT_OF(pads); i++) pads[i] = random_int(0, 2) ? 0 : random_int(-1, 3);
  add(g,
      OP("Pad", INTS_ATTR("pads", pads, 2 * x.shape.rank), TEXT_ATTR("mode", RANDOM_PICK(modes))),
      &x, 1);
}

static void grow_gather(garden *g, typed_value x) {
  int axis = any_axis(&x);
  int64_t size = x.shape.dims[axis];
  if (!x.shape.rank || !size) return;
  bool by_element = random_int(0, 2) == 0;
  wgops_shape shape = by_element ? x.shape : random_shape((int)random_int(0, 2), 2 * size);
  wgops_dtype dtype = random_int(0, 1) ? WGOPS_I32 : WGOPS_I64;
  typed_value indices = typed_input(&g->trial, random_integers(dtype, shape, -size, size - 1));
  add(g, OP(by_element ? "GatherElements" : "Gather", INT_ATTR("axis", axis)),
      (typed_value[]){x, indices}, 2);
}

static void grow_triangle(garden *g, typed_value x) {
  add(g, OP("Trilu", INT_ATTR("upper", random_int(0, 1)), INT_ATTR("k", random_int(-2, 2))), &x, 1);
}

// Half of the time the result goes back over the rows that it came from, as in a norm.
static void grow_reduction(garden *g, typed_value x) {
  int64_t axes[] = {any_axis(&x), any_axis(&x)};
  bool returns = random_int(0, 1);
  int before = g->count;
  add(g,
      OP(any_operator(&reduction_operators), INTS_ATTR("axes", axes, (int)random_int(0, 2)),
         INT_ATTR("keepdims", returns || random_int(0, 1))),
      &x, 1);
  if (returns && g->count > before && g->count < MOST_VALUES) {
    add(g, &(wgops_op){"Sub"}, (typed_value[]){x, g->values[before]}, 2);
  }
}

static void grow_along_axis(garden *g, typed_value x) {
  add(g, OP(any_operator(&axis_operators), INT_ATTR("axis", any_axis(&x))), &x, 1);
}

static void grow_product(garden *g, typed_value x) {
  if (!x.shape.rank) return;
  bool is_left = random_int(0, 1) || x.shape.rank == 1;
  wgops_shape shape = random_int(0, 1) && x.shape.rank > 2 ? x.shape : WGOPS_SHAPE(1, 1);
  shape.dims[shape.rank - 1 - is_left] = x.shape.dims[x.shape.rank - 2 + is_left];
  shape.dims[shape.rank - 2 + is_left] = random_int(1, 20);
  typed_value y = fresh(g, x.dtype, shape);
  add(g, &(wgops_op){"MatMul"}, is_left ? (typed_value[]){x, y} : (typed_value[]){y, x}, 2);
}

static void grow(garden *g) {
  static void (*const combinations[])(garden *, typed_value) = {grow_reduction, grow_along_axis,
                                                                grow_product};
  static void (*const growths[])(garden *, typed_value) = {
      grow_unary,  grow_unary,  grow_unary, grow_binary,    grow_binary,   grow_binary,
      grow_binary, grow_where,  grow_cast,  grow_transpose, grow_reshape,  grow_slice,
      grow_repeat, grow_concat, grow_pad,   grow_gather,    grow_triangle,
  };
  wgops_shape shape = random_shape((int)random_int(1, 4), MOST_ELEMENTS / 8);
  g->values[g->count++] = typed_input(&g->trial, any_values(g, any_dtype(), shape));
  int64_t size = random_int(3, random_int(0, 4) ? 9 : MOST_VALUES);
  while (g->count < size && g->trial.input_count < MAX_TRIAL_TENSORS - 4) {
    int64_t from = random_int(0, 4) ? g->count - 1 : random_int(0, g->count - 1);
    (g->combines && !random_int(0, 2) ? RANDOM_PICK(combinations) : RANDOM_PICK(growths))(
        g, g->values[from]);
  }
  for (int i = 0; i < g->count; i++) {
    if (i == g->count - 1 || random_int(0, 7) == 0)
      trial_output(&g->trial, g->values[i].value, NULL);
  }
}

static void check_graphs(int first, int count, bool is_unfused, unsigned kinds) {
  for (int seed = first; seed < first + count; seed++) {
    garden g = {trial_begin(seed), .combines = seed % 2};
    g.trial.is_unfused = is_unfused;
    grow(&g);
    trial_run(&g.trial, kinds);
    trial_end(&g.trial);
  }
}

static void fused_on_the_cpu(void **state) { check_graphs(0, GRAPHS, false, ON_CPUS); }
static void unfused_on_the_cpu(void **state) { check_graphs(0, GRAPHS, true, ON_BEST_CPU); }
static void fused_on_the_gpu(void **state) { check_graphs(0, 100, false, ON_GPU); }
static void fused_within_default_limits(void **state) {
  check_graphs(100, 60, false, ON_DEFAULT_LIMITS);
}
static void unfused_on_the_gpu(void **state) { check_graphs(0, 20, true, ON_GPU); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(fused_on_the_cpu),   cmocka_unit_test(unfused_on_the_cpu),
      cmocka_unit_test(fused_on_the_gpu),   cmocka_unit_test(fused_within_default_limits),
      cmocka_unit_test(unfused_on_the_gpu),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
