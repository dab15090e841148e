// Graphs, read from a file or traced, and the values that stand for their tensors in a trace.
#include "binding.h"

typedef struct Value {
  PyObject ob_base;
  Graph *graph;
  wgops_value handle;
} Value;

PyTypeObject *graph_type, *value_type;

// ---- Values -----------------------------------------------------------------------------------

static PyObject *value_new(Graph *graph, wgops_value handle) {
  Value *value = object_new(value_type);
  if (!value) return NULL;
  value->graph = (Graph *)Py_NewRef((PyObject *)graph);
  value->handle = handle;
  return (PyObject *)value;
}

static void value_dealloc(Value *self) {
  Py_DECREF(self->graph);
  object_free(self);
}

static PyObject *refuse_to_read(PyObject *self, PyObject *args, PyObject *keywords) {
  return PyErr_Format(PyExc_TypeError,
                      "a value in a compiled function has no elements to read or branch on; "
                      "use wgops's operators on it, such as wgops.where()");
}

static int value_bool(PyObject *self) { return refuse_to_read(self, NULL, NULL) ? 0 : -1; }

static PyObject *refuse_to_describe(PyObject *self, void *unused) {
  return PyErr_Format(PyExc_AttributeError,
                      "a value in a compiled function stands for any shape and dtype; "
                      "use wgops.shape() or wgops.cast_like()");
}

static PyGetSetDef value_properties[] = {
    {"shape", .get = refuse_to_describe}, {"dtype", .get = refuse_to_describe}, {0}};

static PyMethodDef value_methods[] = {{"__array__", WITH_KEYWORDS(refuse_to_read), NULL}, {0}};

static PyType_Slot value_slots[] = {
    {Py_tp_doc, "Stands for a tensor of any dtype and shape while wgops.compile() traces."},
    {Py_tp_dealloc, value_dealloc},
    {Py_tp_methods, value_methods},
    {Py_tp_getset, value_properties},
    {Py_nb_bool, value_bool},
    {0},
};

PyType_Spec value_spec = {"wgops._core.Value", sizeof(Value),
                          .flags = Py_TPFLAGS_DISALLOW_INSTANTIATION, .slots = value_slots};

// ---- Tracing ----------------------------------------------------------------------------------

Graph *graph_of(const call *call) {
  for (int i = 0; i < call->input_count; i++) {
    PyObject *input = call->inputs[i];
    if (input && Py_IS_TYPE(input, value_type)) return ((Value *)input)->graph;
  }
  return NULL;
}

// Host memory is copied, since its owner may change or free it.
static bool read_constant(Graph *graph, PyObject *object, wgops_value *out_value) {
  const Tensor *tensor = Py_IS_TYPE(object, tensor_type) ? (Tensor *)object : NULL;
  if (tensor && !device_check(tensor->device)) return false;
  wgops_tensor *handle =
      tensor && tensor->device ? wgops_tensor_retain(tensor->handle) : operand_copy(object, NULL);
  if (!handle) return false;
  *out_value = wgops_constant(graph->handle, handle);
  wgops_tensor_release(handle);
  return true;
}

static bool read_value(Graph *graph, PyObject *object, wgops_value *out_value) {
  if (!Py_IS_TYPE(object, value_type)) return read_constant(graph, object, out_value);
  *out_value = ((Value *)object)->handle;
  if (((Value *)object)->graph == graph) return true;
  wgops_set_last_error("a value was kept from the trace of another function");
  return succeeded(WGOPS_INVALID);
}

// The partner's dtype is not known yet. Where's attribute `y` takes it from `x`, or is refused if
// it does not fit, and both nodes fold into a constant.
static bool read_number(Graph *graph, PyObject *number, wgops_value partner, const char *user,
                        wgops_value *out_value) {
  static const wgops_attr zero = {.name = "input"};
  attributes chosen = {1, {{.name = "condition"}}};
  if (!attributes_add(&chosen, "y", number)) return false;
  char label[64];
  snprintf(label, sizeof label, "the number given to %s", user);
  wgops_op cast = {"CastLike", &zero, .attr_count = 1};
  wgops_op choose = {"Where", chosen.items, chosen.count, .label = label};
  wgops_value typed = wgops_apply(graph->handle, &cast, (wgops_value[]){{0}, partner}, 2, NULL, 1);
  *out_value = wgops_apply(graph->handle, &choose, (wgops_value[]){{0}, typed}, 2, NULL, 1);
  return true;
}

static bool read_inputs(Graph *graph, const call *call, wgops_value *out_values) {
  for (int i = 0; i < call->input_count; i++) {
    if (!call->inputs[i] || call_partner(call, i) != i) continue;
    if (!read_value(graph, call->inputs[i], &out_values[i])) return false;
  }
  for (int i = 0; i < call->input_count; i++) {
    if (call_partner(call, i) == i) continue;
    wgops_value partner = out_values[call_partner(call, i)];
    if (!read_number(graph, call->inputs[i], partner, call->op.name, &out_values[i])) return false;
  }
  return true;
}

PyObject *graph_apply(Graph *graph, const call *call) {
  size_t count = (size_t)call->input_count + (size_t)call->output_count;
  wgops_value *inputs = PyMem_Calloc(count, sizeof *inputs);
  if (!inputs) return PyErr_NoMemory();
  wgops_value *outputs = inputs + call->input_count;
  PyObject *tuple = read_inputs(graph, call, inputs) ? PyTuple_New(call->output_count) : NULL;
  if (tuple) {
    wgops_apply(graph->handle, &call->op, inputs, call->input_count, outputs, call->output_count);
  }
  for (int i = 0; tuple && i < call->output_count; i++) {
    PyObject *value = value_new(graph, outputs[i]);
    if (!value || PyTuple_SetItem(tuple, i, value) < 0) Py_CLEAR(tuple);
  }
  PyMem_Free(inputs);
  return tuple;
}

// ---- The type ---------------------------------------------------------------------------------

static PyObject *graph_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  PyObject *path = NULL;
  if (!PyArg_ParseTuple(args, "|O&:Graph", PyUnicode_FSConverter, &path)) return NULL;
  Graph *graph = object_new(type);
  if (graph && path) {
    const char *file = PyBytes_AsString(path);
    if (!SUCCEEDS_WITHOUT_GIL(wgops_onnx_load(file, &graph->handle))) Py_CLEAR(graph);
  } else if (graph) {
    graph->handle = wgops_graph_create();
  }
  Py_XDECREF(path);
  return (PyObject *)graph;
}

static void graph_dealloc(Graph *self) {
  WITHOUT_GIL(wgops_graph_release(self->handle));
  object_free(self);
}

static PyObject *graph_input(PyObject *object, PyObject *args) {
  Graph *self = (Graph *)object;
  const char *name;
  if (!PyArg_ParseTuple(args, "s:input", &name)) return NULL;
  return value_new(self,
                   wgops_input(self->handle, name, WGOPS_NO_DTYPE, (wgops_shape){.rank = -1}));
}

static PyObject *graph_output(PyObject *object, PyObject *args) {
  Graph *self = (Graph *)object;
  const char *name;
  PyObject *result;
  wgops_value value;
  if (!PyArg_ParseTuple(args, "sO:output", &name, &result) || !read_value(self, result, &value)) {
    return NULL;
  }
  wgops_output(self->handle, name, value);
  Py_RETURN_NONE;
}

// An open dimension is its name, or None; so is an open rank.
static PyObject *port_shape(const wgops_port *port) {
  if (port->shape.rank < 0) Py_RETURN_NONE;
  PyObject *shape = shape_new(&port->shape);
  for (int axis = 0; shape && axis < port->shape.rank; axis++) {
    if (port->shape.dims[axis] >= 0) continue;
    PyObject *name = port->dim_names[axis] ? text_new(port->dim_names[axis]) : Py_NewRef(Py_None);
    if (!name || PyTuple_SetItem(shape, axis, name) < 0) Py_CLEAR(shape);
  }
  return shape;
}

static PyObject *list_ports(const wgops_graph *graph,
                            const wgops_port *(*port_at)(const wgops_graph *, int)) {
  PyObject *rows = PyList_New(0);
  const wgops_port *port;
  for (int i = 0; rows && (port = port_at(graph, i)); i++) {
    const char *dtype = port->dtype ? wgops_dtype_name(port->dtype) : NULL;
    PyObject *row = Py_BuildValue("NzN", text_new(port->name), dtype, port_shape(port));
    if (!row || PyList_Append(rows, row) < 0) Py_CLEAR(rows);
    Py_XDECREF(row);
  }
  return rows;
}

static PyObject *graph_inputs(PyObject *self, PyObject *unused) {
  return list_ports(((Graph *)self)->handle, wgops_graph_input);
}

static PyObject *graph_outputs(PyObject *self, PyObject *unused) {
  return list_ports(((Graph *)self)->handle, wgops_graph_output);
}

static PyMethodDef methods[] = {
    {"input", graph_input, METH_VARARGS, "Adds an input of any dtype and shape."},
    {"output", graph_output, METH_VARARGS, "Adds an output."},
    {"inputs", graph_inputs, METH_NOARGS, "The name, dtype and shape of each input."},
    {"outputs", graph_outputs, METH_NOARGS, "The name, dtype and shape of each output."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "An empty graph, or that of the ONNX file given."},
    {Py_tp_new, graph_new},
    {Py_tp_dealloc, graph_dealloc},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec graph_spec = {"wgops._core.Graph", sizeof(Graph), .slots = slots};
