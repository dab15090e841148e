// The module, its exceptions, and small helpers.
#include <pthread.h>

#include "binding.h"

static PyObject *exceptions[WGOPS_IO_FAILED + 1];

PyObject *text_new(const char *text) {
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

bool succeeded(wgops_status status) {
  if (status != WGOPS_OK) PyErr_Format(exceptions[status], "%s", wgops_last_error());
  return status == WGOPS_OK;
}

// Takes over `arguments`, which may be NULL after a failure to build them.
PyObject *call_arrays(const char *function, PyObject *arguments) {
  static PyObject *module;
  if (arguments && !module) module = PyImport_ImportModule("wgops._arrays");
  PyObject *callable = arguments && module ? PyObject_GetAttrString(module, function) : NULL;
  PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;
  Py_XDECREF(callable);
  Py_XDECREF(arguments);
  return result;
}

void *object_new(PyTypeObject *type) { return PyType_GenericAlloc(type, 0); }

void object_free(void *object) {
  PyTypeObject *type = Py_TYPE((PyObject *)object);
  PyObject_Free(object);
  Py_DECREF(type);
}

static PyObject *list_operators(PyObject *module, PyObject *unused) {
  PyObject *rows = PyList_New(0);
  wgops_op_info info;
  for (int i = 0; rows && wgops_op_at(i, &info); i++) {
    PyObject *row = Py_BuildValue("ssss", info.name, info.inputs, info.outputs, info.attrs);
    if (!row || PyList_Append(rows, row) < 0) Py_CLEAR(rows);
    Py_XDECREF(row);
  }
  return rows;
}

static bool add_exception(PyObject *module, wgops_status status, const char *name,
                          PyObject *builtin, const char *doc) {
  PyObject *bases = PyTuple_Pack(status == WGOPS_OK ? 1 : 2,
                                 status == WGOPS_OK ? builtin : exceptions[WGOPS_OK], builtin);
  if (bases) exceptions[status] = PyErr_NewExceptionWithDoc(name, doc, bases, NULL);
  Py_XDECREF(bases);
  return PyModule_AddObjectRef(module, strchr(name, '.') + 1, exceptions[status]) == 0;
}

// The place of WGOPS_OK holds the base of the others.
static bool add_exceptions(PyObject *module) {
  return add_exception(module, WGOPS_OK, "wgops.Error", PyExc_Exception,
                       "The base of wgops's exceptions.") &&
         add_exception(module, WGOPS_INVALID, "wgops.InvalidError", PyExc_ValueError,
                       "The arguments, function or file make no sense.") &&
         add_exception(module, WGOPS_UNSUPPORTED, "wgops.UnsupportedError",
                       PyExc_NotImplementedError, "Past what wgops or this device can do.") &&
         add_exception(module, WGOPS_BAD_VALUE, "wgops.BadValueError", PyExc_ValueError,
                       "A kernel met an index out of range or an integer divisor of zero.") &&
         add_exception(module, WGOPS_OUT_OF_MEMORY, "wgops.OutOfMemoryError", PyExc_MemoryError,
                       "On the host or on the device.") &&
         add_exception(module, WGOPS_DEVICE_FAILED, "wgops.DeviceError", PyExc_RuntimeError,
                       "The device is missing, lost or refused work.") &&
         add_exception(module, WGOPS_IO_FAILED, "wgops.FileError", PyExc_OSError,
                       "A file could not be read.");
}

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject *base,
                     PyTypeObject **out_type) {
  *out_type = (PyTypeObject *)PyType_FromSpecWithBases(spec, (PyObject *)base);
  return *out_type && PyModule_AddType(module, *out_type) == 0;
}

static bool add_types(PyObject *module) {
  return add_type(module, &device_spec, NULL, &device_type) &&
         add_type(module, &arithmetic_spec, NULL, &arithmetic_type) &&
         add_type(module, &tensor_spec, arithmetic_type, &tensor_type) &&
         add_type(module, &value_spec, arithmetic_type, &value_type) &&
         add_type(module, &memory_spec, NULL, &memory_type) &&
         add_type(module, &operator_spec, NULL, &operator_type) &&
         add_type(module, &graph_spec, NULL, &graph_type) &&
         add_type(module, &plan_spec, NULL, &plan_type);
}

static PyMethodDef functions[] = {
    {"operators", list_operators, METH_NOARGS,
     "Each operator's name, inputs, outputs, attributes."},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "wgops._core", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void) {
  if (pthread_atfork(NULL, NULL, device_note_fork) != 0) return PyErr_NoMemory();
  PyObject *module = PyModule_Create(&definition);
  if (module && add_exceptions(module) && add_types(module) &&
      PyModule_AddFunctions(module, device_functions) == 0 &&
      PyModule_AddFunctions(module, tensor_functions) == 0 &&
      PyModule_AddFunctions(module, dlpack_functions) == 0 &&
      PyModule_AddStringConstant(module, "__version__", wgops_version()) == 0) {
    return module;
  }
  Py_XDECREF(module);
  return NULL;
}
