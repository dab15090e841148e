// A row of the operator table as a callable: it runs on arrays, and adds a node on traced values.
#include "binding.h"

enum { MOST_NAMED_INPUTS = 8, MOST_OUTPUTS = 1 << 20 };

typedef struct Operator {
  PyObject ob_base;
  wgops_op_info info;
  wgops_parameter inputs[MOST_NAMED_INPUTS];
  int named_inputs;  // None where the input repeats.
  bool inputs_repeat, outputs_repeat;
} Operator;

PyTypeObject *operator_type;

// ---- Running a call ---------------------------------------------------------------------------

static bool is_typed(const call *call, int index) {
  return index < 32 && call->typed_inputs >> index & 1;
}

static int say_in_dtype(PyObject *input) {
  return !input ? 0 : PyLong_Check(input) ? 1 : PyFloat_Check(input) ? 2 : 3;
}

int call_partner(const call *call, int index) {
  if (!call->inputs[index] || !is_number(call->inputs[index])) return index;
  while (index > 0 && !is_typed(call, index)) index--;
  int best = index;
  while (++index < call->input_count && !is_typed(call, index)) {
    if (say_in_dtype(call->inputs[index]) > say_in_dtype(call->inputs[best])) best = index;
  }
  return best;
}

static bool set_inputs(const call *call, operands *operands) {
  for (int i = 0; i < call->input_count; i++) {
    if (!call->inputs[i] || call_partner(call, i) != i) continue;
    if (!operands_set(operands, i, call->inputs[i])) return false;
  }
  for (int i = 0; i < call->input_count; i++) {
    if (!call->inputs[i] || operands->inputs[i]) continue;
    wgops_dtype dtype = wgops_tensor_dtype(operands->inputs[call_partner(call, i)]);
    if (!operands_set_number(operands, i, call->inputs[i], dtype)) return false;
  }
  return true;
}

static PyObject *run(const call *call) {
  operands operands;
  if (!operands_open(&operands, call->input_count, call->output_count)) return NULL;
  Device *device = device_for(call->device, call->inputs, call->input_count);
  PyObject *outputs = NULL;
  if (device && set_inputs(call, &operands) &&
      SUCCEEDS_WITHOUT_GIL(wgops_call(device->handle, &call->op, operands.inputs, call->input_count,
                                      operands.outputs, call->output_count))) {
    outputs = tensor_tuple_new(operands.outputs, call->output_count, device);
  }
  Py_XDECREF((PyObject *)device);
  operands_close(&operands);
  return outputs;
}

// A number whose dtype no other input shares goes as an attribute, and the library gives it one.
static bool pass_lone_numbers(const Operator *self, call *call, attributes *attributes) {
  for (int i = 1; i < self->named_inputs; i++) {
    bool alone = is_typed(call, i) && (i + 1 == self->named_inputs || is_typed(call, i + 1));
    if (!alone || !call->inputs[i] || !is_number(call->inputs[i])) continue;
    if (!attributes_add(attributes, self->inputs[i].name, call->inputs[i])) return false;
    call->inputs[i] = NULL;
  }
  return true;
}

// Without an output count it gives the first output, and otherwise a tuple.
static PyObject *perform(const Operator *self, call *call, attributes *attributes) {
  if (!pass_lone_numbers(self, call, attributes)) return NULL;
  call->op = (wgops_op){self->info.name, attributes->items, .attr_count = attributes->count};
  bool gives_tuple = call->output_count > 0;
  if (!gives_tuple) call->output_count = 1;
  Graph *graph = graph_of(call);
  PyObject *outputs = graph ? graph_apply(graph, call) : run(call);
  if (!outputs || gives_tuple) return outputs;
  PyObject *first = Py_NewRef(PyTuple_GetItem(outputs, 0));
  Py_DECREF(outputs);
  return first;
}

// ---- Reading the arguments --------------------------------------------------------------------

static bool set_output_count(call *call, Py_ssize_t count) {
  if (PyErr_Occurred()) return false;
  call->output_count = (int)count;
  if (count >= 1 && count <= MOST_OUTPUTS) return true;
  wgops_set_last_error("an operator gives from 1 to %d outputs, not %zd", MOST_OUTPUTS, count);
  return succeeded(WGOPS_INVALID);
}

static bool read_keyword(const Operator *self, const char *name, PyObject *value, call *call,
                         attributes *attributes) {
  if (value == Py_None) return true;
  if (strcmp(name, "device") == 0) {
    call->device = value;
    return true;
  }
  if (strcmp(name, "outputs") == 0 || strcmp(name, "num_outputs") == 0) {
    if (!set_output_count(call, PyNumber_AsSsize_t(value, NULL))) return false;
    if (strcmp(name, "outputs") == 0) return true;
  }
  for (int i = 0; i < self->named_inputs; i++) {
    if (strcmp(name, self->inputs[i].name) != 0) continue;
    if (call->inputs[i]) PyErr_Format(PyExc_TypeError, "input '%s' is given twice", name);
    call->inputs[i] = value;
    return !PyErr_Occurred();
  }
  return attributes_add(attributes, name, value);
}

static bool read_arguments(const Operator *self, PyObject *args, PyObject *keywords, call *call,
                           attributes *attributes) {
  if (!self->inputs_repeat && PyTuple_Size(args) > self->named_inputs && *self->info.attrs) {
    PyErr_Format(PyExc_TypeError, "%s takes '%s' by position, and '%s' by keyword", self->info.name,
                 self->info.inputs, self->info.attrs);
    return false;
  }
  for (int i = 0; i < PyTuple_Size(args); i++) {
    PyObject *input = PyTuple_GetItem(args, i);
    if (input != Py_None) call->inputs[i] = input;
  }
  PyObject *key, *value;
  for (Py_ssize_t place = 0; keywords && PyDict_Next(keywords, &place, &key, &value);) {
    const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
    if (!name || !read_keyword(self, name, value, call, attributes)) return false;
  }
  if (!self->outputs_repeat || call->output_count) return true;
  PyObject *sizes = call->inputs[self->named_inputs - 1];  // Split's, one for each output.
  if (sizes) return set_output_count(call, PyObject_Length(sizes));
  PyErr_Format(PyExc_TypeError, "%s needs sizes or num_outputs", self->info.name);
  return false;
}

// An input that repeats may come as one list.
static PyObject *positional_inputs(const Operator *self, PyObject *args) {
  PyObject *only = self->inputs_repeat && PyTuple_Size(args) == 1 ? PyTuple_GetItem(args, 0) : NULL;
  return PySequence_Tuple(only && (PyList_Check(only) || PyTuple_Check(only)) ? only : args);
}

static PyObject *operator_call(Operator *self, PyObject *args, PyObject *keywords) {
  PyObject *given = positional_inputs(self, args);
  if (!given) return NULL;
  call call = {.typed_inputs = self->info.typed_inputs, .input_count = (int)PyTuple_Size(given)};
  if (call.input_count < self->named_inputs) call.input_count = self->named_inputs;
  call.inputs = PyMem_Calloc((size_t)call.input_count, sizeof(PyObject *));
  attributes attributes;
  attributes.count = 0;
  PyObject *result = NULL;
  if (!call.inputs) {
    PyErr_NoMemory();
  } else if (read_arguments(self, given, keywords, &call, &attributes)) {
    result = perform(self, &call, &attributes);
  }
  attributes_clear(&attributes);
  PyMem_Free(call.inputs);
  Py_DECREF(given);
  return result;
}

// ---- The type ---------------------------------------------------------------------------------

static PyObject *operator_named(const char *name) {
  wgops_op_info info;
  Operator *self = succeeded(wgops_op_find(name, &info)) ? object_new(operator_type) : NULL;
  if (!self) return NULL;
  self->info = info;
  self->inputs_repeat = strstr(info.inputs, "...") != NULL;
  self->outputs_repeat = strstr(info.outputs, "...") != NULL;
  const char *rest = self->inputs_repeat ? "" : info.inputs;
  while (self->named_inputs < MOST_NAMED_INPUTS &&
         wgops_parameter_next(&rest, &self->inputs[self->named_inputs])) {
    self->named_inputs++;
  }
  return (PyObject *)self;
}

PyObject *operator_apply(PyObject **cache, const char *name, PyObject *a, PyObject *b) {
  if (!*cache) *cache = operator_named(name);
  const Operator *self = (Operator *)*cache;
  if (!self) return NULL;
  // A number on the left takes the dtype on the right even in Pow, whose inputs may differ.
  call call = {.typed_inputs = is_number(a) ? 1 : self->info.typed_inputs,
               .inputs = (PyObject *[]){a, b},
               .input_count = b ? 2 : 1};
  attributes attributes;
  attributes.count = 0;
  PyObject *result = perform(self, &call, &attributes);
  attributes_clear(&attributes);
  return result;
}

static PyObject *operator_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  const char *name;
  return PyArg_ParseTuple(args, "s:Operator", &name) ? operator_named(name) : NULL;
}

static PyObject *operator_repr(Operator *self) {
  return PyUnicode_FromFormat("<wgops.Operator %s(%s%s%s)>", self->info.name, self->info.inputs,
                              *self->info.attrs ? "; " : "", self->info.attrs);
}

static PyObject *operator_reduce(PyObject *self, PyObject *unused) {
  return Py_BuildValue("O(s)", operator_type, ((Operator *)self)->info.name);
}

static PyMethodDef methods[] = {{"__reduce__", operator_reduce, METH_NOARGS, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "Operator(name, /)\n--\n\n"
     "An ONNX operator. Call it with its inputs, and its attributes as keywords."},
    {Py_tp_new, operator_new},
    {Py_tp_call, operator_call},
    {Py_tp_repr, operator_repr},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec operator_spec = {"wgops.Operator", sizeof(Operator), .slots = slots};
