// Python objects as the inputs of a call. Arrays are borrowed where they are dense.
#include "binding.h"

// NumPy makes a strided array dense faster than Python does, but takes longer to ask.
enum { MOST_BYTES_GATHERED = 1024 };

bool operands_open(operands *operands, int input_count, int output_count) {
  size_t inputs = (size_t)input_count, tensors = inputs + (size_t)output_count;
  struct loan *loans = PyMem_Calloc(1, inputs * sizeof *loans + tensors * sizeof(wgops_tensor *));
  if (!loans) {
    PyErr_NoMemory();
    return false;
  }
  wgops_tensor **handles = (wgops_tensor **)(loans + inputs);
  *operands = (struct operands){input_count, handles, handles + inputs, loans};
  return true;
}

// The caller's own references keep the device's tensors alive, so nothing here takes its lock.
void operands_close(operands *operands) {
  for (int i = 0; i < operands->count; i++) {
    wgops_tensor_release(operands->inputs[i]);
    PyBuffer_Release(&operands->loans[i].view);
  }
  PyMem_Free(operands->loans);
}

static bool borrow(operands *operands, int index, wgops_dtype dtype, const wgops_shape *shape,
                   void *data) {
  return succeeded(wgops_tensor_borrow(dtype, *shape, data, NULL, NULL, &operands->inputs[index]));
}

// Formats with a prefix are left out, as NumPy writes one for swapped or unaligned elements.
static wgops_dtype dtype_of_view(const Py_buffer *view) {
  static const wgops_dtype by_size[][9] = {
      {[1] = WGOPS_I8, [2] = WGOPS_I16, [4] = WGOPS_I32, [8] = WGOPS_I64},
      {[1] = WGOPS_U8, [2] = WGOPS_U16, [4] = WGOPS_U32, [8] = WGOPS_U64},
      {[2] = WGOPS_F16, [4] = WGOPS_F32, [8] = WGOPS_F64},
      {[1] = WGOPS_BOOL},
  };
  static const char *const letters[] = {"bhilq", "BHILQ", "efd", "?"};
  if (strlen(view->format) != 1 || view->itemsize > 8) return WGOPS_NO_DTYPE;
  for (size_t kind = 0; kind < sizeof letters / sizeof *letters; kind++) {
    if (strchr(letters[kind], view->format[0])) return by_size[kind][view->itemsize];
  }
  return WGOPS_NO_DTYPE;
}

// Gives WGOPS_NO_DTYPE, with no exception, unless the object's memory is dense or small.
static wgops_dtype view_in_place(PyObject *object, Py_buffer *view, wgops_shape *out_shape) {
  if (!PyObject_CheckBuffer(object) || PyObject_GetBuffer(object, view, PyBUF_RECORDS_RO) < 0) {
    PyErr_Clear();
    return WGOPS_NO_DTYPE;
  }
  wgops_dtype dtype = view->ndim <= WGOPS_MAX_RANK ? dtype_of_view(view) : WGOPS_NO_DTYPE;
  if (view->len > MOST_BYTES_GATHERED && !PyBuffer_IsContiguous(view, 'C')) dtype = WGOPS_NO_DTYPE;
  // NumPy's scalars of other dtypes, such as bfloat16, may pose as bytes.
  if (!dtype || (dtype == WGOPS_U8 && !PySequence_Check(object))) {
    PyBuffer_Release(view);
    return WGOPS_NO_DTYPE;
  }
  out_shape->rank = view->ndim;
  for (int axis = 0; axis < view->ndim; axis++) out_shape->dims[axis] = view->shape[axis];
  return dtype;
}

static wgops_dtype view_converted(PyObject *object, Py_buffer *view, wgops_shape *out_shape) {
  PyObject *dense = call_arrays("dense", PyTuple_Pack(1, object));
  const char *name;
  PyObject *sizes;
  wgops_dtype dtype = WGOPS_NO_DTYPE;
  if (dense && PyArg_ParseTuple(dense, "y*sO!", view, &name, &PyTuple_Type, &sizes) &&
      succeeded(wgops_dtype_parse(name, &dtype))) {
    out_shape->rank = (int)PyTuple_Size(sizes);  // The library refuses too great a rank.
    for (int axis = 0; axis < out_shape->rank && axis < WGOPS_MAX_RANK; axis++) {
      out_shape->dims[axis] = PyLong_AsLongLong(PyTuple_GetItem(sizes, axis));
    }
  }
  Py_XDECREF(dense);
  return dtype;
}

// Shapes and axes come as a few ints, which need no trip through NumPy. Gives their count, or 0.
static int read_few_ints(PyObject *object, int64_t *out_ints) {
  bool is_list = PyList_CheckExact(object);
  Py_ssize_t count = is_list || PyTuple_CheckExact(object) ? PyObject_Length(object) : 0;
  if (count > WGOPS_MAX_RANK) return 0;
  for (int i = 0; i < count; i++) {
    PyObject *item = is_list ? PyList_GetItem(object, i) : PyTuple_GetItem(object, i);
    if (!PyLong_CheckExact(item)) return 0;
    int overflow;
    out_ints[i] = PyLong_AsLongLongAndOverflow(item, &overflow);
    if (overflow) return 0;
  }
  return (int)count;
}

wgops_tensor *view_copy(const Py_buffer *view, wgops_dtype dtype, const wgops_shape *shape) {
  wgops_tensor *copy;
  if (!succeeded(wgops_tensor_create(NULL, dtype, *shape, NULL, &copy))) return NULL;
  if (PyBuffer_ToContiguous(wgops_tensor_data(copy), view, view->len, 'C') == 0) return copy;
  wgops_tensor_release(copy);
  return NULL;
}

bool operands_set(operands *operands, int index, PyObject *object) {
  if (Py_IS_TYPE(object, tensor_type)) {
    operands->inputs[index] = wgops_tensor_retain(((Tensor *)object)->handle);
    return device_check(((Tensor *)object)->device);
  }
  int64_t *ints = operands->loans[index].numbers;
  int count = read_few_ints(object, ints);
  if (count) return borrow(operands, index, WGOPS_I64, &WGOPS_SHAPE(count), ints);

  Py_buffer *view = &operands->loans[index].view;
  wgops_shape shape = {0};
  wgops_dtype dtype = view_in_place(object, view, &shape);
  if (!dtype) dtype = view_converted(object, view, &shape);
  if (!dtype) return false;
  if (PyBuffer_IsContiguous(view, 'C')) return borrow(operands, index, dtype, &shape, view->buf);
  operands->inputs[index] = view_copy(view, dtype, &shape);
  return operands->inputs[index] != NULL;
}

bool operands_set_number(operands *operands, int index, PyObject *number, wgops_dtype dtype) {
  double value = PyFloat_AsDouble(number);
  bool is_float = wgops_dtype_classify(dtype) == WGOPS_CLASS_FLOAT;
  uint64_t bits = is_float || !PyLong_Check(number)
                      ? wgops_element_from_double(dtype, value)
                      : wgops_element_cast(WGOPS_U64, dtype, PyLong_AsUnsignedLongLongMask(number));
  if (PyErr_Occurred()) return false;
  if (!is_float && wgops_element_to_double(dtype, bits) != value) {
    wgops_set_last_error("%.17g does not fit %s; cast the tensor first", value,
                         wgops_dtype_name(dtype));
    return succeeded(WGOPS_INVALID);
  }
  void *element = operands->loans[index].numbers;
  wgops_element_store(dtype, element, 0, bits);
  return borrow(operands, index, dtype, &(wgops_shape){0}, element);
}

wgops_tensor *operand_copy(PyObject *object, const Device *device) {
  operands source;
  if (!operands_open(&source, 1, 0)) return NULL;
  wgops_tensor *copy = NULL;
  if (operands_set(&source, 0, object)) {
    SUCCEEDS_WITHOUT_GIL(
        wgops_tensor_copy(source.inputs[0], device ? device->handle : NULL, &copy));
  }
  operands_close(&source);
  return copy;
}
