// Tensors, and reading them as NumPy arrays.
#include "binding.h"

PyTypeObject *tensor_type, *memory_type;

Tensor *tensor_new(wgops_tensor *handle, Device *device) {
  Tensor *tensor = object_new(tensor_type);
  if (!tensor) {
    wgops_tensor_release(handle);
    return NULL;
  }
  tensor->handle = handle;
  tensor->device = (Device *)Py_XNewRef((PyObject *)device);
  return tensor;
}

PyObject *tensor_tuple_new(wgops_tensor **handles, int count, Device *device) {
  PyObject *tuple = PyTuple_New(count);
  for (int i = 0; i < count; i++) {
    if (!tuple) {
      wgops_tensor_release(handles[i]);
      continue;
    }
    PyObject *tensor = (PyObject *)tensor_new(handles[i], device);
    if (!tensor || PyTuple_SetItem(tuple, i, tensor) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}

static void tensor_dealloc(Tensor *self) {
  if (!device_is_lost_to_fork(self->device)) WITHOUT_GIL(wgops_tensor_release(self->handle));
  Py_XDECREF((PyObject *)self->device);
  Py_XDECREF(self->owner);
  object_free(self);
}

static bool is_on_gpu(const Tensor *tensor) {
  return tensor->device && wgops_device_describe(tensor->device->handle)->kind != WGOPS_DEVICE_CPU;
}

Tensor *tensor_on_host(Tensor *tensor, bool copy) {
  if (copy || is_on_gpu(tensor)) {
    wgops_tensor *handle = operand_copy((PyObject *)tensor, NULL);
    return handle ? tensor_new(handle, NULL) : NULL;
  }
  if (tensor->device && !SUCCEEDS_WITHOUT_GIL(wgops_device_wait(tensor->device->handle)))
    return NULL;
  return (Tensor *)Py_NewRef((PyObject *)tensor);
}

// ---- Memory -----------------------------------------------------------------------------------

// The bytes of a tensor in host memory. Tensor itself offers no buffer, because NumPy would try
// that first and swallow the exception of a failed wait.
typedef struct Memory {
  PyObject ob_base;
  Tensor *tensor;
} Memory;

static PyObject *memory_new(Tensor *tensor, bool copy) {
  Memory *memory = object_new(memory_type);
  if (memory) memory->tensor = tensor_on_host(tensor, copy);
  if (memory && !memory->tensor) Py_CLEAR(memory);
  return (PyObject *)memory;
}

static void memory_dealloc(Memory *self) {
  Py_XDECREF((PyObject *)self->tensor);
  object_free(self);
}

static int memory_get_buffer(Memory *self, Py_buffer *view, int flags) {
  const wgops_tensor *handle = self->tensor->handle;
  return PyBuffer_FillInfo(view, (PyObject *)self, wgops_tensor_data(handle),
                           (Py_ssize_t)wgops_tensor_bytes(handle), self->tensor->read_only, flags);
}

static PyType_Slot memory_slots[] = {
    {Py_tp_dealloc, memory_dealloc}, {Py_bf_getbuffer, memory_get_buffer}, {0}};

PyType_Spec memory_spec = {"wgops._core.Memory", sizeof(Memory),
                           .flags = Py_TPFLAGS_DISALLOW_INSTANTIATION, .slots = memory_slots};

// ---- The type ---------------------------------------------------------------------------------

PyObject *shape_new(const wgops_shape *shape) {
  PyObject *tuple = PyTuple_New(shape->rank);
  for (int axis = 0; tuple && axis < shape->rank; axis++) {
    PyObject *size = PyLong_FromLongLong(shape->dims[axis]);
    if (!size || PyTuple_SetItem(tuple, axis, size) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}

static const char *dtype_name(PyObject *tensor) {
  return wgops_dtype_name(wgops_tensor_dtype(((Tensor *)tensor)->handle));
}

static PyObject *get_shape(PyObject *self, void *unused) {
  return shape_new(wgops_tensor_shape(((Tensor *)self)->handle));
}

static PyObject *get_dtype(PyObject *self, void *unused) {
  return call_arrays("numpy_dtype", Py_BuildValue("(s)", dtype_name(self)));
}

static PyObject *get_device(PyObject *self, void *unused) {
  Device *device = ((Tensor *)self)->device;
  return Py_NewRef(device ? (PyObject *)device : Py_None);
}

// NumPy itself converts the result to the dtype that it asked for.
static PyObject *tensor_array(PyObject *self, PyObject *args, PyObject *keywords) {
  static char *names[] = {"dtype", "copy", NULL};
  PyObject *dtype = NULL, *copy = NULL;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OO:__array__", names, &dtype, &copy)) {
    return NULL;
  }
  if (copy == Py_False && is_on_gpu((Tensor *)self)) {
    return PyErr_Format(PyExc_ValueError, "a tensor on a GPU cannot be read without a copy");
  }
  PyObject *memory = memory_new((Tensor *)self, copy == Py_True);
  if (!memory) return NULL;
  return call_arrays("view", Py_BuildValue("NsN", memory, dtype_name(self), get_shape(self, NULL)));
}

static PyObject *tensor_item(PyObject *self, PyObject *unused) {
  return call_arrays("item", PyTuple_Pack(1, self));
}

static PyObject *item_as(PyObject *self, PyObject *(*convert)(PyObject *)) {
  PyObject *item = tensor_item(self, NULL);
  PyObject *number = item ? convert(item) : NULL;
  Py_XDECREF(item);
  return number;
}

static PyObject *tensor_float(PyObject *self) { return item_as(self, PyNumber_Float); }

static PyObject *tensor_int(PyObject *self) { return item_as(self, PyNumber_Long); }

static int tensor_bool(PyObject *self) {
  PyObject *item = tensor_item(self, NULL);
  int truth = item ? PyObject_IsTrue(item) : -1;
  Py_XDECREF(item);
  return truth;
}

static Py_ssize_t tensor_length(Tensor *self) {
  const wgops_shape *shape = wgops_tensor_shape(self->handle);
  if (shape->rank) return shape->dims[0];
  PyErr_SetString(PyExc_TypeError, "a tensor of rank 0 has no length");
  return -1;
}

static PyObject *tensor_reduce(PyObject *self, PyObject *unused) {
  PyObject *module = PyImport_ImportModule("wgops");
  PyObject *make = module ? PyObject_GetAttrString(module, "tensor") : NULL;
  Py_XDECREF(module);
  return make ? Py_BuildValue("N(N)", make, PyObject_CallMethod(self, "__array__", NULL)) : NULL;
}

// It leaves out the elements, since reading them would wait and could raise.
static PyObject *tensor_repr(PyObject *object) {
  Tensor *self = (Tensor *)object;
  const char *place = self->device ? wgops_device_describe(self->device->handle)->name : "the host";
  return PyUnicode_FromFormat("<wgops.Tensor %s %s on %s>", dtype_name(object),
                              wgops_shape_format(wgops_tensor_shape(self->handle)).text, place);
}

static PyMethodDef methods[] = {
    {"item", tensor_item, METH_NOARGS, "item($self)\n--\n\nThe only element, as a Python number."},
    {"__array__", WITH_KEYWORDS(tensor_array), NULL},
    {"__dlpack__", WITH_KEYWORDS(dlpack_export), NULL},
    {"__dlpack_device__", dlpack_device, METH_NOARGS, NULL},
    {"__reduce__", tensor_reduce, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"shape", get_shape, .doc = "The size of each axis."},
    {"dtype", get_dtype, .doc = "The elements' NumPy dtype."},
    {"device", get_device, .doc = "Where it is; None for memory borrowed through DLPack."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A dense array on a device. numpy.asarray() waits for it and reads it."},
    {Py_tp_dealloc, tensor_dealloc},
    {Py_tp_repr, tensor_repr},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {Py_mp_length, tensor_length},
    {Py_nb_bool, tensor_bool},
    {Py_nb_float, tensor_float},
    {Py_nb_int, tensor_int},
    {0},
};

PyType_Spec tensor_spec = {"wgops.Tensor", sizeof(Tensor),
                           .flags = Py_TPFLAGS_DISALLOW_INSTANTIATION, .slots = slots};

// ---- Functions --------------------------------------------------------------------------------

static PyObject *copy_to_device(PyObject *module, PyObject *args) {
  PyObject *data, *choice;
  if (!PyArg_ParseTuple(args, "OO:copy", &data, &choice)) return NULL;
  Device *device = device_choose(choice);
  wgops_tensor *handle = device ? operand_copy(data, device) : NULL;
  Tensor *tensor = handle ? tensor_new(handle, device) : NULL;
  Py_XDECREF((PyObject *)device);
  return (PyObject *)tensor;
}

PyMethodDef tensor_functions[] = {{"copy", copy_to_device, METH_VARARGS, NULL}, {0}};
