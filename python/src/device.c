// Devices, and which one a call runs on.
#include "binding.h"

PyTypeObject *device_type;

static PyObject *shared_devices;  // By name.
static Device *default_device;
static int forks;

void device_note_fork(void) { forks++; }

static const wgops_device_info *info_of(const Device *device) {
  return wgops_device_describe(device->handle);
}

bool device_is_lost_to_fork(const Device *device) {
  return device && device->forks != forks && info_of(device)->kind != WGOPS_DEVICE_CPU;
}

bool device_check(const Device *device) {
  if (!device_is_lost_to_fork(device)) return true;
  wgops_set_last_error(
      "a GPU cannot be used after a fork; use device=\"cpu\", or start processes with \"spawn\"");
  return succeeded(WGOPS_DEVICE_FAILED);
}

static Device *device_open(const wgops_device_options *options) {
  Device *device = object_new(device_type);
  if (!device) return NULL;
  device->forks = forks;
  if (!SUCCEEDS_WITHOUT_GIL(wgops_device_open(options, &device->handle))) Py_CLEAR(device);
  return device;
}

// Names that mean the same device share it, so that their tensors go together.
static Device *share(PyObject *name, Device *opened) {
  const char *usual_name = info_of(opened)->kind == WGOPS_DEVICE_CPU             ? "cpu"
                           : PyUnicode_CompareWithASCIIString(name, "auto") == 0 ? "gpu"
                                                                                 : NULL;
  PyObject *key = usual_name ? text_new(usual_name) : Py_NewRef(name);
  PyObject *shared = PyObject_CallMethod(shared_devices, "setdefault", "NO", key, opened);
  if (shared && PyDict_SetItem(shared_devices, name, shared) < 0) Py_CLEAR(shared);
  return (Device *)shared;
}

static Device *device_named(PyObject *name) {
  if (!shared_devices) shared_devices = PyDict_New();
  if (!name || !shared_devices) return NULL;
  Device *device = (Device *)Py_XNewRef(PyDict_GetItem(shared_devices, name));
  if (device) return device;
  wgops_device_options options = {.name = PyUnicode_AsUTF8AndSize(name, NULL)};
  Device *opened = options.name ? device_open(&options) : NULL;
  if (opened) device = share(name, opened);
  Py_XDECREF((PyObject *)opened);
  return device;
}

static Device *device_from(PyObject *choice) {
  if (choice && Py_IS_TYPE(choice, device_type)) return (Device *)Py_NewRef(choice);
  bool chosen = choice && choice != Py_None;
  if (!chosen && default_device) return (Device *)Py_NewRef((PyObject *)default_device);
  const char *variable = getenv("WGOPS_DEVICE");
  PyObject *name =
      chosen ? PyObject_Str(choice) : text_new(variable && *variable ? variable : "auto");
  Device *device = device_named(name);
  Py_XDECREF(name);
  if (!chosen && !default_device) default_device = (Device *)Py_XNewRef((PyObject *)device);
  return device;
}

Device *device_choose(PyObject *choice) {
  Device *device = device_from(choice);
  if (!device_check(device)) Py_CLEAR(device);
  return device;
}

Device *device_for(PyObject *choice, PyObject *const *operands, int count) {
  for (int i = 0; i < count && (!choice || choice == Py_None); i++) {
    if (!operands[i] || !Py_IS_TYPE(operands[i], tensor_type)) continue;
    choice = (PyObject *)((Tensor *)operands[i])->device;
  }
  return device_choose(choice);
}

// ---- The type ---------------------------------------------------------------------------------

static PyObject *device_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  static char *names[] = {"name", "threads", "default_limits", "untuned", NULL};
  PyObject *choice = Py_None;
  int threads = 0, default_limits = 0, untuned = 0;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O$ipp:Device", names, &choice, &threads,
                                   &default_limits, &untuned)) {
    return NULL;
  }
  PyObject *name = PyObject_Str(choice);
  const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
  wgops_device_options options = {choice == Py_None ? NULL : text, threads, default_limits,
                                  untuned};
  Device *device = text ? device_open(&options) : NULL;
  Py_XDECREF(name);
  return (PyObject *)device;
}

static void device_dealloc(Device *self) {
  if (self->handle && !device_is_lost_to_fork(self))
    WITHOUT_GIL(wgops_device_release(self->handle));
  object_free(self);
}

static PyObject *device_wait(PyObject *object, PyObject *unused) {
  Device *self = (Device *)object;
  if (!device_check(self)) return NULL;
  return SUCCEEDS_WITHOUT_GIL(wgops_device_wait(self->handle)) ? Py_NewRef(Py_None) : NULL;
}

static const char *kind_name(wgops_device_kind kind) {
  return kind == WGOPS_DEVICE_CPU ? "cpu" : kind == WGOPS_DEVICE_GPU ? "gpu" : "software gpu";
}

static PyObject *get_kind(PyObject *self, void *unused) {
  return text_new(kind_name(info_of((Device *)self)->kind));
}

static PyObject *get_name(PyObject *self, void *unused) {
  return text_new(info_of((Device *)self)->name);
}

static PyObject *get_driver(PyObject *self, void *unused) {
  return text_new(info_of((Device *)self)->driver);
}

static PyObject *device_repr(Device *self) {
  return PyUnicode_FromFormat("<wgops.Device %s: %s>", kind_name(info_of(self)->kind),
                              info_of(self)->name);
}

static PyMethodDef methods[] = {
    {"wait", device_wait, METH_NOARGS, "wait($self)\n--\n\nWaits for all queued work."},
    {0},
};

static PyGetSetDef properties[] = {
    {"kind", get_kind, .doc = "'cpu', 'gpu' or 'software gpu'."},
    {"name", get_name, .doc = "The processor's or the card's name."},
    {"driver", get_driver, .doc = "The graphics API and driver, or the instruction set."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "Device(name=None, *, threads=0, default_limits=False, untuned=False)\n--\n\n"
     "Opens a device of your own. wgops.device() gives the shared one."},
    {Py_tp_new, device_new},
    {Py_tp_dealloc, device_dealloc},
    {Py_tp_repr, device_repr},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {0},
};

PyType_Spec device_spec = {"wgops.Device", sizeof(Device), .slots = slots};

// ---- Functions --------------------------------------------------------------------------------

static PyObject *shared_device(PyObject *module, PyObject *args) {
  PyObject *choice = NULL;
  return PyArg_ParseTuple(args, "|O:device", &choice) ? (PyObject *)device_choose(choice) : NULL;
}

static PyObject *set_default_device(PyObject *module, PyObject *choice) {
  Device *device = device_choose(choice);
  if (!device) return NULL;
  Device *former = default_device;
  default_device = device;
  Py_XDECREF((PyObject *)former);
  Py_RETURN_NONE;
}

static PyObject *list_devices(PyObject *module, PyObject *unused) {
  enum { MOST_DEVICES = 64 };
  wgops_device_info infos[MOST_DEVICES];
  int count;
  WITHOUT_GIL(count = wgops_device_list(infos, MOST_DEVICES));
  PyObject *names = PyList_New(count < MOST_DEVICES ? count : MOST_DEVICES);
  for (int i = 0; names && i < PyList_Size(names); i++) {
    PyObject *name = text_new(infos[i].name);
    if (!name || PyList_SetItem(names, i, name) < 0) Py_CLEAR(names);
  }
  return names;
}

PyMethodDef device_functions[] = {
    {"device", shared_device, METH_VARARGS,
     "device(name=None, /)\n--\n\n"
     "The shared device called 'auto', 'gpu' or 'cpu', or with that number; else the default."},
    {"set_default_device", set_default_device, METH_O,
     "set_default_device(device, /)\n--\n\nChooses where calls run when nothing else says."},
    {"devices", list_devices, METH_NOARGS, "devices()\n--\n\nThe devices' names, by number."},
    {0},
};
