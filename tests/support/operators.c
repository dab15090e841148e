#include "support/operators.h"

#include <inttypes.h>
#include <string.h>

#undef fail  // cmocka's; the library has its own.
#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/lower.h"
#include "reference/reference.h"

static const wgops_attr tanh_form = {"approximate", WGOPS_ATTR_TEXT, .text = "tanh"};
static const wgops_attr truncating = {"fmod", WGOPS_ATTR_INT, .i = 1};
static const wgops_attr left = {"direction", WGOPS_ATTR_TEXT, .text = "LEFT"};
static const wgops_attr right = {"direction", WGOPS_ATTR_TEXT, .text = "RIGHT"};

// clang-format off
static const wgops_op unary[] = {
    {"Abs"}, {"Acos"}, {"Acosh"}, {"Asin"}, {"Asinh"}, {"Atan"}, {"Atanh"}, {"BitwiseNot"},
    {"Ceil"}, {"Celu"}, {"Cos"}, {"Cosh"}, {"Elu"}, {"Erf"}, {"Exp"}, {"Floor"}, {"Gelu"},
    {"Gelu", &tanh_form, 1}, {"HardSigmoid"}, {"HardSwish"}, {"IsInf"}, {"IsNaN"}, {"LeakyRelu"},
    {"Log"}, {"Mish"}, {"Neg"}, {"Not"}, {"Reciprocal"}, {"Relu"}, {"Round"}, {"Selu"}, {"Shrink"},
    {"Sigmoid"}, {"Sign"}, {"Sin"}, {"Sinh"}, {"Softplus"}, {"Softsign"}, {"Sqrt"}, {"Swish"},
    {"Tan"}, {"Tanh"}, {"ThresholdedRelu"},
};
static const wgops_op binary[] = {
    {"Add"}, {"And"}, {"BitShift", &left, 1}, {"BitShift", &right, 1}, {"BitwiseAnd"},
    {"BitwiseOr"}, {"BitwiseXor"}, {"Div"}, {"Equal"}, {"Greater"}, {"GreaterOrEqual"}, {"Less"},
    {"LessOrEqual"}, {"Max"}, {"Mean"}, {"Min"}, {"Mod"}, {"Mod", &truncating, 1}, {"Mul"}, {"Or"},
    {"Pow"}, {"PRelu"}, {"Sub"}, {"Sum"}, {"Xor"},
};
static const wgops_op reductions[] = {
    {"ReduceL1"}, {"ReduceL2"}, {"ReduceLogSum"}, {"ReduceLogSumExp"}, {"ReduceMax"},
    {"ReduceMean"}, {"ReduceMin"}, {"ReduceProd"}, {"ReduceSum"}, {"ReduceSumSquare"},
};
static const wgops_op along_an_axis[] = {
    {"ArgMax"}, {"ArgMin"}, {"CumSum"}, {"Hardmax"}, {"LogSoftmax"}, {"LpNormalization"},
    {"Softmax"},
};
// clang-format on

const operator_list unary_operators = {unary, COUNT_OF(unary), 1};
const operator_list binary_operators = {binary, COUNT_OF(binary), 2};
const operator_list reduction_operators = {reductions, COUNT_OF(reductions), 1};
const operator_list axis_operators = {along_an_axis, COUNT_OF(along_an_axis), 1};

const char *any_operator(const operator_list *list) {
  return list->ops[random_int(0, list->count - 1)].name;
}

bool needs_float64(const wgops_op *op, wgops_dtype dtype) {
  bool has_real_steps = !strcmp(op->name, "ReduceL2") || strstr(op->name, "ReduceLog");
  return dtype == WGOPS_F64 || (has_real_steps && wgops_dtype_bits(dtype) == 64);
}

bool divides_integers(const wgops_op *op, wgops_dtype dtype) {
  return dtype_is_integer(dtype) && (!strcmp(op->name, "Div") || !strcmp(op->name, "Mod"));
}

typed_value typed_input(trial *trial, wgops_tensor *tensor) {
  return (typed_value){trial_input(trial, tensor), wgops_tensor_dtype(tensor),
                       *wgops_tensor_shape(tensor)};
}

enum { MOST_ARGS = 8 };

// A graph keeps its first error, so the operator is tried in one of its own.
static bool infer(const wgops_op *op, const typed_value *args, int count, typed_value *out_result) {
  wgops_graph *graph = wgops_graph_create();
  wgops_value values[MOST_ARGS];
  for (int i = 0; i < count; i++) {
    values[i] = wgops_input(graph, (char[]){(char)('a' + i), 0}, args[i].dtype, args[i].shape);
  }
  wgops_output(graph, "y", wgops_apply(graph, op, values, count, NULL, 1));
  // A misspelt name or attribute must not pass for a refusal of the arguments.
  assert_int_equal(graph_freeze(graph), WGOPS_OK);
  expr_graph exprs = {0};
  bool is_taken = graph_lower(graph, NULL, reference_evaluate, false, &exprs) == WGOPS_OK;
  if (is_taken)
    *out_result = (typed_value){{0}, exprs.outputs[0]->op.dtype, exprs.outputs[0]->shape};
  arena_free(&exprs.arena);
  wgops_graph_release(graph);
  wgops_graph_release(graph);
  return is_taken;
}

static void note_attr(trial *trial, const wgops_attr *attr) {
  trial_note(trial, " %s=", attr->name);
  if (attr->type == WGOPS_ATTR_TEXT) trial_note(trial, "%s", attr->text);
  if (attr->type == WGOPS_ATTR_INT) trial_note(trial, "%" PRId64, attr->i);
  for (int i = 0; i < attr->count; i++) trial_note(trial, "%" PRId64 ",", attr->ints[i]);
}

bool try_apply(trial *trial, const wgops_op *op, const typed_value *args, int count,
               typed_value *out_result) {
  if (!infer(op, args, count, out_result)) return false;
  wgops_value values[MOST_ARGS];
  for (int i = 0; i < count; i++) values[i] = args[i].value;
  out_result->value = wgops_apply(trial->graph, op, values, count, NULL, 1);
  trial_note(trial, "\n  %%%d = %s", out_result->value.id, op->name);
  for (int i = 0; i < count; i++) trial_note(trial, " %%%d", values[i].id);
  for (int i = 0; i < op->attr_count; i++) note_attr(trial, &op->attrs[i]);
  return true;
}
