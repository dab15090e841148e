// Python objects as an operator's attributes.
#include "binding.h"

static bool read_numbers(PyObject *tuple, wgops_attr *attr) {
  attr->count = (int)PyTuple_Size(tuple);
  attr->type = WGOPS_ATTR_INTS;
  for (int i = 0; i < attr->count; i++) {
    if (!PyIndex_Check(PyTuple_GetItem(tuple, i))) attr->type = WGOPS_ATTR_FLOATS;
  }
  void *numbers = PyMem_Calloc((size_t)attr->count, sizeof(int64_t));
  attr->ints = numbers;
  if (!numbers) PyErr_NoMemory();
  for (int i = 0; numbers && i < attr->count && !PyErr_Occurred(); i++) {
    PyObject *item = PyTuple_GetItem(tuple, i);
    if (attr->type == WGOPS_ATTR_INTS) {
      ((int64_t *)numbers)[i] = PyLong_AsLongLong(item);
    } else {
      ((double *)numbers)[i] = PyFloat_AsDouble(item);
    }
  }
  return !PyErr_Occurred();
}

static bool read_text(PyObject *value, wgops_attr *attr) {
  const char *text;
  if (!PyArg_Parse(value, "s", &text)) return false;
  attr->type = WGOPS_ATTR_TEXT;
  attr->text = strdup(text);
  if (!attr->text) PyErr_NoMemory();
  return attr->text != NULL;
}

static bool read_value(PyObject *value, wgops_attr *attr) {
  if (PyUnicode_Check(value)) return read_text(value, attr);
  if (PyTuple_Check(value)) return read_numbers(value, attr);
  if (PyLong_Check(value)) {
    attr->i = PyLong_AsLongLong(value);
  } else if (PyFloat_Check(value)) {
    attr->type = WGOPS_ATTR_FLOAT;
    attr->f = PyFloat_AsDouble(value);
  } else {
    attr->type = WGOPS_ATTR_TENSOR;
    attr->tensor = operand_copy(value, NULL);
  }
  return !PyErr_Occurred();
}

bool attributes_add(attributes *attributes, const char *name, PyObject *value) {
  if (attributes->count == MOST_ATTRIBUTES) {
    PyErr_SetString(PyExc_TypeError, "no operator takes so many attributes");
    return false;
  }
  wgops_attr *attr = &attributes->items[attributes->count++];
  *attr = (wgops_attr){.name = name, .type = WGOPS_ATTR_INT};
  // Two characters may be NumPy's code for a dtype.
  bool is_word = PyUnicode_Check(value) && PyUnicode_GetLength(value) != 2;
  if (is_number(value) || is_word || PyTuple_Check(value)) {
    return read_value(value, attr);
  }
  PyObject *plain = call_arrays("attribute", Py_BuildValue("sO", name, value));
  bool read = plain && read_value(plain, attr);
  Py_XDECREF(plain);
  return read;
}

void attributes_clear(attributes *attributes) {
  while (attributes->count) {
    wgops_attr *attr = &attributes->items[--attributes->count];
    switch (attr->type) {
      case WGOPS_ATTR_INTS:
      case WGOPS_ATTR_FLOATS: PyMem_Free((void *)attr->ints); break;
      case WGOPS_ATTR_TEXT: free((void *)attr->text); break;
      case WGOPS_ATTR_TENSOR: wgops_tensor_release(attr->tensor); break;
      default: break;
    }
  }
}
