// Exchanging tensors in host memory through DLPack, in its versioned form and the one before.
#include <dlpack/dlpack.h>

#include "binding.h"

// Capsules keep these by address. The consumer of one gives it the `used` name.
static const char versioned_name[] = "dltensor_versioned", legacy_name[] = "dltensor";
static const char used_versioned_name[] = "used_dltensor_versioned",
                  used_legacy_name[] = "used_dltensor";

// Only dtypes of whole bytes are exchanged.
static bool dlpack_dtype(wgops_dtype dtype, DLDataType *out_dtype) {
  static const uint8_t by_class[] = {[WGOPS_CLASS_BOOL] = kDLBool,
                                     [WGOPS_CLASS_UNSIGNED] = kDLUInt,
                                     [WGOPS_CLASS_SIGNED] = kDLInt,
                                     [WGOPS_CLASS_FLOAT] = kDLFloat};
  static const uint8_t special[WGOPS_DTYPE_END] = {
      [WGOPS_BF16] = kDLBfloat,
      [WGOPS_F8E4M3FN] = kDLFloat8_e4m3fn,
      [WGOPS_F8E4M3FNUZ] = kDLFloat8_e4m3fnuz,
      [WGOPS_F8E5M2] = kDLFloat8_e5m2,
      [WGOPS_F8E5M2FNUZ] = kDLFloat8_e5m2fnuz,
      [WGOPS_F8E8M0] = kDLFloat8_e8m0fnu,
  };
  uint8_t code = special[dtype] ? special[dtype] : by_class[wgops_dtype_classify(dtype)];
  *out_dtype = (DLDataType){code, (uint8_t)wgops_dtype_bits(dtype), 1};
  return out_dtype->bits >= 8;
}

static void delete_contents(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, versioned_name)) {
    DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, versioned_name);
    if (managed->deleter) managed->deleter(managed);
  } else if (PyCapsule_IsValid(capsule, legacy_name)) {
    DLManagedTensor *managed = PyCapsule_GetPointer(capsule, legacy_name);
    if (managed->deleter) managed->deleter(managed);
  }
}

// ---- Export -----------------------------------------------------------------------------------

typedef struct exported {
  DLManagedTensorVersioned versioned;
  DLManagedTensor legacy;
  Tensor *tensor;
  wgops_shape shape;
  int64_t strides[WGOPS_MAX_RANK];
} exported;

// Any thread may call it, even after Python has ended.
static void exported_free(exported *exported) {
  if (!Py_IsInitialized()) return;
  PyGILState_STATE state = PyGILState_Ensure();
  Py_DECREF(exported->tensor);
  PyMem_Free(exported);
  PyGILState_Release(state);
}

static void delete_versioned(DLManagedTensorVersioned *self) { exported_free(self->manager_ctx); }
static void delete_legacy(DLManagedTensor *self) { exported_free(self->manager_ctx); }

static PyObject *capsule_of(Tensor *tensor, DLDataType dtype, bool versioned, bool copied) {
  exported *made = PyMem_Malloc(sizeof *made);
  if (!made) return PyErr_NoMemory();
  made->tensor = (Tensor *)Py_NewRef((PyObject *)tensor);
  made->shape = *wgops_tensor_shape(tensor->handle);
  for (int64_t axis = made->shape.rank - 1, stride = 1; axis >= 0; axis--) {
    made->strides[axis] = stride;
    stride *= made->shape.dims[axis];
  }
  DLTensor view = {.data = wgops_tensor_data(tensor->handle),
                   .device = {kDLCPU, 0},
                   .ndim = made->shape.rank,
                   .dtype = dtype,
                   .shape = made->shape.dims,
                   .strides = made->strides};
  uint64_t flags = (tensor->read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0) |
                   (copied ? DLPACK_FLAG_BITMASK_IS_COPIED : 0);
  DLPackVersion version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  made->versioned = (DLManagedTensorVersioned){version, made, delete_versioned, flags, view};
  made->legacy = (DLManagedTensor){view, made, delete_legacy};
  PyObject *capsule = versioned ? PyCapsule_New(&made->versioned, versioned_name, delete_contents)
                                : PyCapsule_New(&made->legacy, legacy_name, delete_contents);
  if (!capsule) exported_free(made);
  return capsule;
}

// A tensor on a GPU is exported as a copy on the host, so every export is on the CPU.
PyObject *dlpack_device(PyObject *self, PyObject *unused) { return Py_BuildValue("ii", kDLCPU, 0); }

PyObject *dlpack_export(PyObject *self, PyObject *args, PyObject *keywords) {
  static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
  PyObject *stream = NULL, *version = Py_None, *device = Py_None, *copy = Py_None;
  int major = 0, minor = 0, device_kind = kDLCPU, device_id = 0;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OOOO:__dlpack__", names, &stream, &version,
                                   &device, &copy) ||
      (version != Py_None && !PyArg_Parse(version, "(ii)", &major, &minor)) ||
      (device != Py_None && !PyArg_Parse(device, "(ii)", &device_kind, &device_id))) {
    return NULL;
  }
  Tensor *tensor = (Tensor *)self;
  DLDataType dtype;
  if (device_kind != kDLCPU || !dlpack_dtype(wgops_tensor_dtype(tensor->handle), &dtype)) {
    return PyErr_Format(PyExc_BufferError, "only dtypes of whole bytes are exported, to the CPU");
  }
  // The older form cannot say that memory is read-only.
  Tensor *host = tensor_on_host(tensor, copy == Py_True || (tensor->read_only && major < 1));
  if (!host) return NULL;
  PyObject *capsule =
      host != tensor && copy == Py_False
          ? PyErr_Format(PyExc_BufferError, "%R cannot be shared without a copy", self)
          : capsule_of(host, dtype, major >= 1, host != tensor);
  Py_DECREF(host);
  return capsule;
}

// ---- Import -----------------------------------------------------------------------------------

static wgops_dtype dtype_from(DLDataType wanted) {
  for (wgops_dtype dtype = 0; dtype < WGOPS_DTYPE_END; dtype++) {
    DLDataType found;
    if (dlpack_dtype(dtype, &found) && memcmp(&found, &wanted, sizeof found) == 0) return dtype;
  }
  return WGOPS_NO_DTYPE;
}

static Tensor *tensor_from(const DLTensor *source, PyObject *owner, bool read_only) {
  wgops_dtype dtype = dtype_from(source->dtype);
  if (source->device.device_type != kDLCPU || !dtype || source->ndim > WGOPS_MAX_RANK) {
    PyErr_Format(PyExc_BufferError, "wgops takes real tensors on the CPU, of rank %d or less",
                 WGOPS_MAX_RANK);
    return NULL;
  }
  wgops_shape shape = {.rank = source->ndim};
  Py_ssize_t sizes[WGOPS_MAX_RANK], strides[WGOPS_MAX_RANK], item_size = source->dtype.bits / 8;
  Py_buffer view = {.buf = (char *)source->data + source->byte_offset,
                    .len = item_size,
                    .itemsize = item_size,
                    .ndim = shape.rank,
                    .shape = sizes,
                    .strides = strides};
  for (int axis = shape.rank - 1; axis >= 0; axis--) {
    sizes[axis] = shape.dims[axis] = source->shape[axis];
    strides[axis] = source->strides ? source->strides[axis] * item_size : view.len;
    view.len *= sizes[axis];
  }
  if (!PyBuffer_IsContiguous(&view, 'C')) {
    wgops_tensor *copy = view_copy(&view, dtype, &shape);
    return copy ? tensor_new(copy, NULL) : NULL;
  }
  wgops_tensor *handle;
  if (!succeeded(wgops_tensor_borrow(dtype, shape, view.buf, NULL, NULL, &handle))) return NULL;
  Tensor *tensor = tensor_new(handle, NULL);
  if (!tensor) return NULL;
  tensor->owner = Py_NewRef(owner);
  tensor->read_only = read_only;
  return tensor;
}

static PyObject *import_capsule(PyObject *module, PyObject *capsule) {
  bool versioned = PyCapsule_IsValid(capsule, versioned_name);
  const char *name = versioned ? versioned_name : legacy_name;
  void *managed = PyCapsule_GetPointer(capsule, name);
  if (!managed) return NULL;
  const DLManagedTensorVersioned *modern = managed;
  if (versioned && modern->version.major != DLPACK_MAJOR_VERSION) {
    return PyErr_Format(PyExc_BufferError, "DLPack %u is too new", modern->version.major);
  }
  PyObject *owner = PyCapsule_New(managed, name, delete_contents);
  if (!owner) return NULL;
  PyCapsule_SetName(capsule, versioned ? used_versioned_name : used_legacy_name);
  Tensor *tensor = versioned ? tensor_from(&modern->dl_tensor, owner,
                                           modern->flags & DLPACK_FLAG_BITMASK_READ_ONLY)
                             : tensor_from(&((DLManagedTensor *)managed)->dl_tensor, owner, false);
  Py_DECREF(owner);
  return (PyObject *)tensor;
}

PyMethodDef dlpack_functions[] = {{"from_capsule", import_capsule, METH_O, NULL}, {0}};
