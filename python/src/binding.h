// What the files of the extension wgops._core share.
//
// The library may wait for a device's lock in almost any call, so those calls run without the GIL.
// It is given no callbacks, so it never waits for the GIL.
#pragma once

#include <Python.h>
#include <stdlib.h>
#include <string.h>

#include "wgops_lab.h"

#define WITHOUT_GIL(statement)                   \
  do {                                           \
    PyThreadState *thread = PyEval_SaveThread(); \
    statement;                                   \
    PyEval_RestoreThread(thread);                \
  } while (0)

// As succeeded(), of a call that is made without the GIL.
#define SUCCEEDS_WITHOUT_GIL(call) \
  ({                               \
    wgops_status status;           \
    WITHOUT_GIL(status = (call));  \
    succeeded(status);             \
  })

// For a PyMethodDef whose function takes keywords.
#define WITH_KEYWORDS(function) \
  (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS

// A function that returns false or NULL has set an exception.

// ---- module.c ---------------------------------------------------------------------------------

// Raises the exception for a status other than WGOPS_OK.
bool succeeded(wgops_status status);
// Calls a function of wgops._arrays, which is imported, with NumPy, on first use.
PyObject *call_arrays(const char *function, PyObject *arguments);
void *object_new(PyTypeObject *type);
void object_free(void *object);
PyObject *text_new(const char *text);

// ---- device.c ---------------------------------------------------------------------------------

typedef struct Device {
  PyObject ob_base;
  wgops_device *handle;
  int forks;  // How many lay behind the process that opened it.
} Device;

extern PyTypeObject *device_type;
extern PyType_Spec device_spec;
extern PyMethodDef device_functions[];

// A GPU does not survive a fork. NULL stands for the host.
bool device_is_lost_to_fork(const Device *device);
bool device_check(const Device *device);
// A new reference to the device that `choice` is or names; NULL and None mean the default.
Device *device_choose(PyObject *choice);
// As device_choose(), but without a choice it prefers the device of the first tensor in `operands`.
Device *device_for(PyObject *choice, PyObject *const *operands, int count);
void device_note_fork(void);

// ---- tensor.c ---------------------------------------------------------------------------------

typedef struct Tensor {
  PyObject ob_base;
  wgops_tensor *handle;
  Device *device;   // NULL on the host.
  PyObject *owner;  // Of borrowed memory.
  bool read_only;
} Tensor;

extern PyTypeObject *tensor_type, *memory_type;
extern PyType_Spec tensor_spec, memory_spec;
extern PyMethodDef tensor_functions[];

// These take over the handles, also when they fail.
Tensor *tensor_new(wgops_tensor *handle, Device *device);
PyObject *tensor_tuple_new(wgops_tensor **handles, int count, Device *device);
// Waits for the tensor's elements, and gives a tensor that has them in host memory: the same one,
// unless it is on a GPU or `copy` is set.
Tensor *tensor_on_host(Tensor *tensor, bool copy);
PyObject *shape_new(const wgops_shape *shape);

// ---- dlpack.c ---------------------------------------------------------------------------------

extern PyMethodDef dlpack_functions[];
PyObject *dlpack_export(PyObject *self, PyObject *args, PyObject *keywords);
PyObject *dlpack_device(PyObject *self, PyObject *unused);

// ---- operands.c -------------------------------------------------------------------------------

// The inputs and outputs of one call, and the memory that the inputs borrow while it lasts.
typedef struct operands {
  int count;
  wgops_tensor **inputs, **outputs;
  struct loan {
    Py_buffer view;
    int64_t numbers[WGOPS_MAX_RANK];
  } * loans;
} operands;

static inline bool is_number(PyObject *object) {
  return PyLong_Check(object) || PyFloat_Check(object);
}

bool operands_open(operands *operands, int input_count, int output_count);
bool operands_set(operands *operands, int index, PyObject *object);
// Refuses a number that an integer `dtype` cannot hold.
bool operands_set_number(operands *operands, int index, PyObject *number, wgops_dtype dtype);
void operands_close(operands *operands);
// A dense host tensor of strided memory.
wgops_tensor *view_copy(const Py_buffer *view, wgops_dtype dtype, const wgops_shape *shape);
// Copies anything that operands_set() takes to `device`, or to the host with NULL.
wgops_tensor *operand_copy(PyObject *object, const Device *device);

// ---- attributes.c -----------------------------------------------------------------------------

enum { MOST_ATTRIBUTES = 16 };

typedef struct attributes {
  int count;
  wgops_attr items[MOST_ATTRIBUTES];
} attributes;

// Keeps `name`, and copies the value.
bool attributes_add(attributes *attributes, const char *name, PyObject *value);
void attributes_clear(attributes *attributes);

// ---- operator.c -------------------------------------------------------------------------------

// One use of an operator.
typedef struct call {
  wgops_op op;
  uint32_t typed_inputs;  // As in wgops_op_info.
  PyObject **inputs;      // NULL skips one.
  int input_count, output_count;
  PyObject *device;  // Optional.
} call;

extern PyTypeObject *operator_type;
extern PyType_Spec operator_spec;

// The input that input `index` takes its dtype from: itself, unless it is a number. For that it is,
// of the inputs that must share its dtype, the first array, else the first float, else the first.
int call_partner(const call *call, int index);
// Applies the operator of that name, which is looked up once into `*cache`. `b` may be NULL.
PyObject *operator_apply(PyObject **cache, const char *name, PyObject *a, PyObject *b);

// ---- arithmetic.c -----------------------------------------------------------------------------

// The base of Tensor and Value.
extern PyTypeObject *arithmetic_type;
extern PyType_Spec arithmetic_spec;

// ---- graph.c and plan.c -----------------------------------------------------------------------

typedef struct Graph {
  PyObject ob_base;
  wgops_graph *handle;
} Graph;

extern PyTypeObject *graph_type, *value_type, *plan_type;
extern PyType_Spec graph_spec, value_spec, plan_spec;

// The graph of the first Value among the inputs, or NULL with no exception.
Graph *graph_of(const call *call);
// Adds the call to the graph, and returns a tuple of Values.
PyObject *graph_apply(Graph *graph, const call *call);
