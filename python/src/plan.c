// A graph made ready for one device. It is called with its inputs, and gives a tuple of outputs.
#include "binding.h"

typedef struct Plan {
  PyObject ob_base;
  wgops_plan *handle;
  Device *device;
  int output_count;
} Plan;

PyTypeObject *plan_type;

static PyObject *plan_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  Graph *graph;
  Device *device;
  if (!PyArg_ParseTuple(args, "O!O!:Plan", graph_type, &graph, device_type, &device)) return NULL;
  Plan *plan = device_check(device) ? object_new(type) : NULL;
  if (!plan) return NULL;
  plan->device = (Device *)Py_NewRef((PyObject *)device);
  plan->output_count = wgops_graph_output_count(graph->handle);
  if (!SUCCEEDS_WITHOUT_GIL(wgops_compile(device->handle, graph->handle, &plan->handle)))
    Py_CLEAR(plan);
  return (PyObject *)plan;
}

static void plan_dealloc(Plan *self) {
  if (!device_is_lost_to_fork(self->device)) WITHOUT_GIL(wgops_plan_release(self->handle));
  Py_DECREF(self->device);
  object_free(self);
}

static PyObject *plan_call(Plan *self, PyObject *args, PyObject *keywords) {
  operands operands;
  int count = (int)PyTuple_Size(args);
  if (!device_check(self->device) || !operands_open(&operands, count, self->output_count)) {
    return NULL;
  }
  int ready = 0;
  while (ready < count && operands_set(&operands, ready, PyTuple_GetItem(args, ready))) ready++;
  PyObject *outputs = NULL;
  if (ready == count &&
      SUCCEEDS_WITHOUT_GIL(wgops_plan_run(self->handle, operands.inputs, count, operands.outputs,
                                          self->output_count))) {
    outputs = tensor_tuple_new(operands.outputs, self->output_count, self->device);
  }
  operands_close(&operands);
  return outputs;
}

static PyObject *plan_kernels(PyObject *object, PyObject *unused) {
  Plan *self = (Plan *)object;
  if (!device_check(self->device)) return NULL;
  int count;
  WITHOUT_GIL(count = wgops_plan_kernel_count(self->handle));
  return PyLong_FromLong(count);
}

static PyMethodDef methods[] = {
    {"kernel_count", plan_kernels, METH_NOARGS, "How many kernels the latest run took."}, {0}};

static PyType_Slot slots[] = {{Py_tp_new, plan_new},
                              {Py_tp_dealloc, plan_dealloc},
                              {Py_tp_call, plan_call},
                              {Py_tp_methods, methods},
                              {0}};

PyType_Spec plan_spec = {"wgops._core.Plan", sizeof(Plan), .slots = slots};
