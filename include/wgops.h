// wgops runs ONNX operators on any GPU through WebGPU, and on the CPU where there is none.
//
// Errors:    a call that can fail returns a wgops_status, and wgops_last_error() says why. The
//            library never prints, exits or aborts.
// Ownership: what a call returns through an `out_` parameter or from `create` is yours to release.
//            Objects keep alive what they need, so release them in any order. NULL is ignored.
// Threads:   devices, tensors and plans may be used from several threads at once, but for a tensor
//            that is being written; calls on one device take turns. A graph belongs to one thread
//            until it is compiled. A forked child can use CPU devices only.
#ifndef WGOPS_H
#define WGOPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WGOPS_API __attribute__((visibility("default")))

// The library's version, as "MAJOR.MINOR.PATCH".
WGOPS_API const char *wgops_version(void);

// ---- Errors -----------------------------------------------------------------------------------

typedef enum wgops_status {
  WGOPS_OK = 0,
  WGOPS_INVALID,        // The arguments, graph or file make no sense.
  WGOPS_UNSUPPORTED,    // They make sense, but are past what wgops or this device can do.
  WGOPS_BAD_VALUE,      // A kernel met an index out of range or an integer divisor of zero.
  WGOPS_OUT_OF_MEMORY,  // On the host or on the device.
  WGOPS_DEVICE_FAILED,  // The device is missing, lost or refused work.
  WGOPS_IO_FAILED,      // A file could not be read or written.
} wgops_status;

// Describes this thread's latest failure. The text lasts until its next one.
WGOPS_API const char *wgops_last_error(void);

// ---- Element types and shapes -----------------------------------------------------------------

// Numbered as in ONNX. A bool is one byte, 0 or 1. Types under a byte are packed, low bits first.
typedef enum wgops_dtype {
  WGOPS_NO_DTYPE = 0,
  WGOPS_F32 = 1,
  WGOPS_U8 = 2,
  WGOPS_I8 = 3,
  WGOPS_U16 = 4,
  WGOPS_I16 = 5,
  WGOPS_I32 = 6,
  WGOPS_I64 = 7,
  WGOPS_BOOL = 9,
  WGOPS_F16 = 10,
  WGOPS_F64 = 11,
  WGOPS_U32 = 12,
  WGOPS_U64 = 13,
  WGOPS_BF16 = 16,
  WGOPS_F8E4M3FN = 17,
  WGOPS_F8E4M3FNUZ = 18,
  WGOPS_F8E5M2 = 19,
  WGOPS_F8E5M2FNUZ = 20,
  WGOPS_U4 = 21,
  WGOPS_I4 = 22,
  WGOPS_F4E2M1 = 23,
  WGOPS_F8E8M0 = 24,
  WGOPS_U2 = 25,
  WGOPS_I2 = 26,
  WGOPS_DTYPE_END,
} wgops_dtype;

// "float32", "int8" and so on; "unknown" for a number that is not a dtype.
WGOPS_API const char *wgops_dtype_name(wgops_dtype dtype);
// Bits per element; 0 for a number that is not a dtype.
WGOPS_API int wgops_dtype_bits(wgops_dtype dtype);
// Finds a dtype by name. The error for an unknown one suggests the nearest.
WGOPS_API wgops_status wgops_dtype_parse(const char *name, wgops_dtype *out_dtype);

enum { WGOPS_MAX_RANK = 16 };

// A zeroed shape is a scalar's.
typedef struct wgops_shape {
  int rank;
  int64_t dims[WGOPS_MAX_RANK];
} wgops_shape;

// WGOPS_SHAPE(2, 3) is the shape of two rows of three.
#ifdef __cplusplus
#define WGOPS_SHAPE(...) wgops_shape_of(__VA_ARGS__)
#else
#define WGOPS_SHAPE(...) \
  ((wgops_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
#endif

// ---- Devices ----------------------------------------------------------------------------------

typedef struct wgops_device wgops_device;

typedef enum wgops_device_kind {
  WGOPS_DEVICE_CPU,
  WGOPS_DEVICE_GPU,
  WGOPS_DEVICE_SOFTWARE_GPU,  // WebGPU emulated on the CPU: right, but slow.
} wgops_device_kind;

typedef struct wgops_device_info {
  wgops_device_kind kind;
  char name[128];
  char driver[128];           // The graphics API and driver, or the CPU's instruction set.
  uint64_t max_tensor_bytes;  // The largest single tensor.
} wgops_device_info;

// Zero means the default in every field.
typedef struct wgops_device_options {
  // "auto" (the best hardware GPU, else the CPU), "gpu" (the best WebGPU adapter, software ones
  // included), "cpu", or a number from wgops_device_list(). Default: $WGOPS_DEVICE, else "auto".
  const char *name;
  int threads;          // The most CPU threads to use. Default: OpenMP's.
  bool default_limits;  // Use only the limits and features that every WebGPU device has.
  bool untuned;         // Ignore the tuning cache.
} wgops_device_options;

// Describes up to `capacity` devices and returns how many there are. The CPU is number 0.
WGOPS_API int wgops_device_list(wgops_device_info *out_infos, int capacity);
// `options` may be NULL.
WGOPS_API wgops_status wgops_device_open(const wgops_device_options *options,
                                         wgops_device **out_device);
WGOPS_API void wgops_device_release(wgops_device *device);
WGOPS_API const wgops_device_info *wgops_device_describe(const wgops_device *device);
// Waits for all queued work. Returns WGOPS_BAD_VALUE, once, if a kernel met one since the last
// wait.
WGOPS_API wgops_status wgops_device_wait(wgops_device *device);

// ---- Tensors ----------------------------------------------------------------------------------

// A dense, row-major array. One made with a NULL device is a host tensor: any device takes it as an
// input or a constant, and copies it over if it must.
typedef struct wgops_tensor wgops_tensor;

// Copies the elements from `data`; with NULL they are unspecified until written.
WGOPS_API wgops_status wgops_tensor_create(wgops_device *device, wgops_dtype dtype,
                                           wgops_shape shape, const void *data,
                                           wgops_tensor **out_tensor);
// Makes a host tensor of your memory, aligned to its element size, without a copy. Nothing past its
// last element is touched. `on_release(owner)`, if given, runs once wgops is done with it, unless
// this call fails.
WGOPS_API wgops_status wgops_tensor_borrow(wgops_dtype dtype, wgops_shape shape, void *data,
                                           void (*on_release)(void *owner), void *owner,
                                           wgops_tensor **out_tensor);
WGOPS_API wgops_tensor *wgops_tensor_retain(wgops_tensor *tensor);
WGOPS_API void wgops_tensor_release(wgops_tensor *tensor);

WGOPS_API wgops_device *wgops_tensor_device(const wgops_tensor *tensor);
WGOPS_API wgops_dtype wgops_tensor_dtype(const wgops_tensor *tensor);
WGOPS_API const wgops_shape *wgops_tensor_shape(const wgops_tensor *tensor);
WGOPS_API int64_t wgops_tensor_count(const wgops_tensor *tensor);
WGOPS_API size_t wgops_tensor_bytes(const wgops_tensor *tensor);
// The elements of a host or CPU tensor; NULL on a GPU.
WGOPS_API void *wgops_tensor_data(const wgops_tensor *tensor);

// Both move the whole tensor, so `bytes` must be wgops_tensor_bytes(). A read waits as
// wgops_device_wait() does, and fills `out_data` even when it returns WGOPS_BAD_VALUE.
WGOPS_API wgops_status wgops_tensor_write(wgops_tensor *tensor, const void *data, size_t bytes);
WGOPS_API wgops_status wgops_tensor_read(const wgops_tensor *tensor, void *out_data, size_t bytes);
// Copies a tensor to `device`, or to the host with NULL.
WGOPS_API wgops_status wgops_tensor_copy(const wgops_tensor *tensor, wgops_device *device,
                                         wgops_tensor **out_tensor);

// NumPy's .npy files, in either order and byte order. Loading gives a host tensor. A saved file
// appears whole or not at all.
WGOPS_API wgops_status wgops_npy_load(const char *path, wgops_tensor **out_tensor);
WGOPS_API wgops_status wgops_npy_save(const char *path, const wgops_tensor *tensor);

// The loaders below, and wgops_onnx_load(), give host tensors that may share the mapped file. While
// those live, replace the file only by renaming another over it.

// One of ONNX's TensorProto files, as its tests have them.
WGOPS_API wgops_status wgops_onnx_load_tensor(const char *path, wgops_tensor **out_tensor);

typedef struct wgops_named_tensor {
  const char *name;
  wgops_tensor *tensor;
} wgops_named_tensor;

// Safetensors files. Give what was loaded to wgops_named_tensors_release().
WGOPS_API wgops_status wgops_safetensors_load(const char *path, wgops_named_tensor **out_tensors,
                                              int *out_count);
WGOPS_API void wgops_named_tensors_release(wgops_named_tensor *tensors, int count);
WGOPS_API wgops_status wgops_safetensors_save(const char *path, const wgops_named_tensor *tensors,
                                              int count);

// ---- Operators --------------------------------------------------------------------------------

typedef enum wgops_attr_type {
  WGOPS_ATTR_INT,
  WGOPS_ATTR_FLOAT,
  WGOPS_ATTR_INTS,
  WGOPS_ATTR_FLOATS,
  WGOPS_ATTR_TEXT,
  WGOPS_ATTR_TENSOR,
} wgops_attr_type;

// An ONNX attribute. Numbers convert where nothing is lost: an int serves as a float or as a list
// of one, and a dtype may be given by name. One named after an input stands in for that input.
typedef struct wgops_attr {
  const char *name;
  wgops_attr_type type;
  int count;  // Of `ints` or `floats`.
  union {
    int64_t i;
    double f;
    const int64_t *ints;
    const double *floats;
    const char *text;
    wgops_tensor *tensor;
  };
} wgops_attr;

// An operator by its ONNX name, with attributes. Calls copy what they keep of it.
typedef struct wgops_op {
  const char *name;
  const wgops_attr *attrs;
  int attr_count;
  int opset;          // Default: the newest.
  const char *label;  // Names the node in messages. Optional.
} wgops_op;

// A row of the operator table. Lists are separated by spaces.
typedef struct wgops_op_info {
  const char *name;
  int first_opset;
  const char *inputs;   // "data indices"; `name?` is optional and `name...` repeats.
  const char *outputs;  // Likewise.
  const char *attrs;    // "axis=0 to"; a default follows `=`, and `name?` is optional without one.
  uint32_t typed_inputs;  // Bit n is clear if input n must have the dtype of the one before it.
} wgops_op_info;

// Returns false once `index` is past the table's end.
WGOPS_API bool wgops_op_at(int index, wgops_op_info *out_info);
// Takes "Gather", "gather" or "ai.onnx.Gather". An unknown name is WGOPS_UNSUPPORTED, and the error
// suggests one that is close.
WGOPS_API wgops_status wgops_op_find(const char *name, wgops_op_info *out_info);

// Queues one operator, through a plan that the device caches. A NULL input skips an optional one.
// Outputs are as for wgops_plan_run().
WGOPS_API wgops_status wgops_call(wgops_device *device, const wgops_op *op,
                                  wgops_tensor *const *inputs, int input_count,
                                  wgops_tensor **outputs, int output_count);

// ---- Graphs -----------------------------------------------------------------------------------

// A graph keeps its first error and wgops_compile() returns it, so the calls that build one nest
// without checks. That holds for a NULL graph too, which wgops_graph_create() gives without memory.
typedef struct wgops_graph wgops_graph;

// A tensor within one graph. A zeroed value skips an optional input.
typedef struct wgops_value {
  int32_t id;
  uint32_t graph;  // So that any other graph can refuse it.
} wgops_value;

// An input or output of a graph. A rank or dimension of -1 is left open, and so is WGOPS_NO_DTYPE.
typedef struct wgops_port {
  const char *name;
  wgops_dtype dtype;
  wgops_shape shape;
  const char *dim_names[WGOPS_MAX_RANK];  // Open dimensions that share a name must be equal.
} wgops_port;

WGOPS_API wgops_graph *wgops_graph_create(void);
// Reads an ONNX model, and external data from within its folder. One that needs operators which
// wgops lacks is WGOPS_UNSUPPORTED, and the error lists them all.
WGOPS_API wgops_status wgops_onnx_load(const char *path, wgops_graph **out_graph);
WGOPS_API void wgops_graph_release(wgops_graph *graph);

WGOPS_API wgops_value wgops_input(wgops_graph *graph, const char *name, wgops_dtype dtype,
                                  wgops_shape shape);
WGOPS_API wgops_value wgops_input_port(wgops_graph *graph, const wgops_port *port);
// Keeps `tensor`, whose elements must not change afterwards.
WGOPS_API wgops_value wgops_constant(wgops_graph *graph, wgops_tensor *tensor);
WGOPS_API void wgops_output(wgops_graph *graph, const char *name, wgops_value value);

// Adds any operator and returns its first output. For more than one, pass `out_values`.
WGOPS_API wgops_value wgops_apply(wgops_graph *graph, const wgops_op *op, const wgops_value *inputs,
                                  int input_count, wgops_value *out_values, int output_count);

// Shorthands for wgops_apply().
WGOPS_API wgops_value wgops_gather(wgops_graph *graph, wgops_value data, wgops_value indices,
                                   int axis);
WGOPS_API wgops_value wgops_where(wgops_graph *graph, wgops_value condition, wgops_value x,
                                  wgops_value y);
WGOPS_API wgops_value wgops_cast(wgops_graph *graph, wgops_value x, wgops_dtype to);
WGOPS_API wgops_value wgops_unary(wgops_graph *graph, const char *op, wgops_value x);
WGOPS_API wgops_value wgops_binary(wgops_graph *graph, const char *op, wgops_value a,
                                   wgops_value b);

// Ports come in the order they were added, and last as long as the graph. NULL past the end.
WGOPS_API int wgops_graph_input_count(const wgops_graph *graph);
WGOPS_API int wgops_graph_output_count(const wgops_graph *graph);
WGOPS_API const wgops_port *wgops_graph_input(const wgops_graph *graph, int index);
WGOPS_API const wgops_port *wgops_graph_output(const wgops_graph *graph, int index);

// ---- Plans ------------------------------------------------------------------------------------

// A graph made ready for one device. The first run with each set of input shapes chooses and
// compiles kernels; later ones only queue them. A graph with no open dimension does that at once.
typedef struct wgops_plan wgops_plan;

// The graph can be compiled again, but no longer added to.
WGOPS_API wgops_status wgops_compile(wgops_device *device, wgops_graph *graph,
                                     wgops_plan **out_plan);
WGOPS_API void wgops_plan_release(wgops_plan *plan);

// Queues one run; wgops_device_wait() or a read waits for it. Tensors come in the graph's order.
// A NULL entry of `outputs` receives a new tensor. Any other is overwritten: it must have the right
// dtype and shape, be on the device (or borrowed, on the CPU), and overlap no other tensor here.
WGOPS_API wgops_status wgops_plan_run(wgops_plan *plan, wgops_tensor *const *inputs,
                                      int input_count, wgops_tensor **outputs, int output_count);

// Writes a plan that a browser can run, for the dtypes and shapes of `inputs`, to `folder`: WGSL,
// weights, plan.json and wgops.js. An input that decides a shape keeps its values. Needs no device.
WGOPS_API wgops_status wgops_export(wgops_graph *graph, wgops_tensor *const *inputs,
                                    int input_count, const char *folder);

#ifdef __cplusplus
}

template <typename... Dims>
constexpr wgops_shape wgops_shape_of(Dims... dims) {
  return {static_cast<int>(sizeof...(dims)), {static_cast<int64_t>(dims)...}};
}
#endif

#endif  // WGOPS_H
