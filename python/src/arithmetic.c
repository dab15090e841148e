// Python's operators on tensors and traced values.
#include "binding.h"

PyTypeObject *arithmetic_type;

static bool is_operand(PyObject *object) {
  return PyObject_TypeCheck(object, arithmetic_type) || is_number(object) ||
         PyObject_CheckBuffer(object) || PyList_Check(object) || PyTuple_Check(object) ||
         PyObject_HasAttrString(object, "__array__");
}

#define UNARY(NAME)                                \
  static PyObject *apply_##NAME(PyObject *a) {     \
    static PyObject *cache;                        \
    return operator_apply(&cache, #NAME, a, NULL); \
  }

#define BINARY(NAME)                                                \
  static PyObject *apply_##NAME(PyObject *a, PyObject *b) {         \
    static PyObject *cache;                                         \
    if (!is_operand(a) || !is_operand(b)) Py_RETURN_NOTIMPLEMENTED; \
    return operator_apply(&cache, #NAME, a, b);                     \
  }

UNARY(Neg)
UNARY(Abs)
UNARY(Not)
BINARY(Add)
BINARY(Sub)
BINARY(Mul)
BINARY(Div)
BINARY(Mod)
BINARY(Pow)
BINARY(MatMul)
BINARY(And)
BINARY(Or)
BINARY(Xor)
BINARY(Less)
BINARY(LessOrEqual)
BINARY(Equal)
BINARY(Greater)
BINARY(GreaterOrEqual)

static PyObject *power(PyObject *a, PyObject *b, PyObject *modulus) {
  return modulus == Py_None ? apply_Pow(a, b) : Py_NewRef(Py_NotImplemented);
}

static PyObject *not_equal(PyObject *a, PyObject *b) {
  PyObject *equal = apply_Equal(a, b);
  if (!equal || equal == Py_NotImplemented) return equal;
  PyObject *result = apply_Not(equal);
  Py_DECREF(equal);
  return result;
}

static PyObject *compare(PyObject *a, PyObject *b, int relation) {
  static const binaryfunc relations[] = {
      [Py_LT] = apply_Less, [Py_LE] = apply_LessOrEqual, [Py_EQ] = apply_Equal,
      [Py_NE] = not_equal,  [Py_GT] = apply_Greater,     [Py_GE] = apply_GreaterOrEqual};
  return relations[relation](a, b);
}

// Makes NumPy leave `array + tensor` to the tensor.
static PyObject *get_priority(PyObject *self, void *unused) { return PyFloat_FromDouble(1000); }

static PyGetSetDef properties[] = {{"__array_priority__", .get = get_priority}, {0}};

static PyType_Slot slots[] = {
    {Py_nb_negative, apply_Neg},    {Py_nb_absolute, apply_Abs},
    {Py_nb_invert, apply_Not},      {Py_nb_add, apply_Add},
    {Py_nb_subtract, apply_Sub},    {Py_nb_multiply, apply_Mul},
    {Py_nb_true_divide, apply_Div}, {Py_nb_remainder, apply_Mod},
    {Py_nb_power, power},           {Py_nb_matrix_multiply, apply_MatMul},
    {Py_nb_and, apply_And},         {Py_nb_or, apply_Or},
    {Py_nb_xor, apply_Xor},         {Py_tp_richcompare, compare},
    {Py_tp_getset, properties},     {0},
};

PyType_Spec arithmetic_spec = {"wgops._core.Arithmetic", sizeof(PyObject),
                               .flags = Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                               .slots = slots};
