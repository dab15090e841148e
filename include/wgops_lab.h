// What checking, timing and tuning need beyond wgops.h. UNSTABLE: any release may change it.
#ifndef WGOPS_LAB_H
#define WGOPS_LAB_H

#include <stdio.h>

#include "wgops.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Single elements, as their bits in the low end of a word ----------------------------------

typedef enum wgops_dtype_class {
  WGOPS_CLASS_BOOL,
  WGOPS_CLASS_UNSIGNED,
  WGOPS_CLASS_SIGNED,
  WGOPS_CLASS_FLOAT,
} wgops_dtype_class;

WGOPS_API wgops_dtype_class wgops_dtype_classify(wgops_dtype dtype);

WGOPS_API uint64_t wgops_element_load(wgops_dtype dtype, const void *data, int64_t index);
WGOPS_API void wgops_element_store(wgops_dtype dtype, void *data, int64_t index, uint64_t bits);
// These convert as the Cast operator does by default.
WGOPS_API uint64_t wgops_element_cast(wgops_dtype from, wgops_dtype to, uint64_t bits);
WGOPS_API uint64_t wgops_element_from_double(wgops_dtype dtype, double value);
WGOPS_API double wgops_element_to_double(wgops_dtype dtype, uint64_t bits);

// ---- Text and files ---------------------------------------------------------------------------

// Sets this thread's message. The arguments may include the current one.
WGOPS_API __attribute__((format(printf, 1, 2))) void wgops_set_last_error(const char *format, ...);
// Passes `status` through. If it is a failure, says where in the message: "PLACE: message".
WGOPS_API __attribute__((format(printf, 2, 3))) wgops_status wgops_blame(wgops_status status,
                                                                         const char *place, ...);

typedef struct wgops_shape_text {
  char text[WGOPS_MAX_RANK * 22 + 3];
} wgops_shape_text;

// "[2, 3]". Use as `wgops_shape_format(&shape).text` within one expression.
WGOPS_API wgops_shape_text wgops_shape_format(const wgops_shape *shape);

// Has `write` fill a temporary file, then moves it to `path`, so that it appears whole or not at
// all.
WGOPS_API wgops_status wgops_file_replace(const char *path,
                                          wgops_status (*write)(FILE *file, const void *context),
                                          const void *context);

// One entry of a list in wgops_op_info.
typedef struct wgops_parameter {
  char name[32];
  char fallback[32];  // The default, or empty.
  bool optional, repeats;
} wgops_parameter;

// Reads the entry at `*list` and moves past it. At the end it returns false, and writes nothing.
WGOPS_API bool wgops_parameter_next(const char **list, wgops_parameter *out_parameter);
// The place of `name` in `list`, ignoring case; or -1.
WGOPS_API int wgops_parameter_index(const char *list, const char *name);

// One step of a formula in postfix order. Operators are calls: add sub mul div rem neg, less
// less_equal greater greater_equal equal not_equal, and or not, and select for `?:`.
typedef struct wgops_term {
  enum { WGOPS_TERM_NUMBER, WGOPS_TERM_NAME, WGOPS_TERM_TEXT, WGOPS_TERM_CALL } kind;
  double number;
  char name[64];  // A dotted name, a function's name, or the text between quotes.
  int arg_count;
} wgops_term;

// Parses arithmetic written as in C, nested at most 64 deep, and hands each term to `visit`.
WGOPS_API wgops_status wgops_formula_parse(const char *formula,
                                           wgops_status (*visit)(const wgops_term *term,
                                                                 void *context),
                                           void *context);

// ---- The reference ----------------------------------------------------------------------------

// Evaluates a graph one element at a time, unfused and in double precision. Inputs are host or CPU
// tensors; `out_outputs` receives host tensors, also when the status is WGOPS_BAD_VALUE.
WGOPS_API wgops_status wgops_reference_run(wgops_graph *graph, wgops_tensor *const *inputs,
                                           wgops_tensor **out_outputs);

// An element passes within `absolute + relative * |expected|`.
typedef struct wgops_tolerance {
  double absolute, relative;
} wgops_tolerance;

// What is not finite must be matched exactly, but for a NaN's payload.
WGOPS_API bool wgops_tolerance_allows(const wgops_tolerance *tolerance, wgops_dtype dtype,
                                      uint64_t expected_bits, uint64_t actual_bits);

typedef struct wgops_verdict {
  int64_t checked, wrong;  // Counts of elements.
  int output;              // This and the next three are of the first wrong element.
  int64_t index;
  uint64_t expected_bits, actual_bits;
  // The least work that gives these outputs. Reads count whole 32-byte sectors, each once.
  int64_t bytes_read, bytes_written;
  double product_operations;  // Multiplications and additions in matrix products.
} wgops_verdict;

// Compares `outputs` (host or CPU tensors) with the reference. `tolerances` has an entry for each
// output; where it or the entry is NULL, an element must lie in the range of results that the
// documented accuracy of each step allows.
WGOPS_API wgops_status wgops_reference_check(wgops_graph *graph, wgops_tensor *const *inputs,
                                             wgops_tensor *const *outputs,
                                             const wgops_tolerance *const *tolerances,
                                             wgops_verdict *out_verdict);

// ---- Timing -----------------------------------------------------------------------------------

// Times the work queued between the two calls, on the device's own clock where it has one.
WGOPS_API wgops_status wgops_timer_start(wgops_device *device);
WGOPS_API wgops_status wgops_timer_stop(wgops_device *device, double *out_seconds);

// The memory ceiling: queues a kernel that only reads all of `from` and writes all of `to`, which
// may differ in size. Which variant is fastest depends on the sizes.
WGOPS_API int wgops_copy_variant_count(const wgops_device *device);
WGOPS_API wgops_status wgops_copy_run(wgops_device *device, int variant, const wgops_tensor *from,
                                      wgops_tensor *to);

// The arithmetic ceiling: queues about that many float32 multiplications and additions, fused in
// pairs, and next to no loads or stores. `sink`, of at least 16 bytes, may be overwritten.
WGOPS_API wgops_status wgops_arithmetic_run(wgops_device *device, double operations,
                                            wgops_tensor *sink);

// What a device has made since it was opened.
typedef struct wgops_counters {
  int64_t buffers, pipelines, bind_groups, schedules, dispatches, submits;
} wgops_counters;

WGOPS_API wgops_counters wgops_device_counters(wgops_device *device);

// ---- A plan's kernels and their tuning --------------------------------------------------------

typedef enum wgops_knob {
  WGOPS_WORKGROUP_SIZE,
  WGOPS_VECTORS_PER_THREAD,
  WGOPS_VECTOR_BYTES,
  WGOPS_BAKED_EXTENTS,  // 1 passes extents as uniforms, 2 compiles them into the shader.
  WGOPS_TILE,           // Elements that the CPU works on at a time.
  WGOPS_THREADS,
  WGOPS_ROW_THREADS,  // That share one row of a reduction.
  WGOPS_TILE_M,       // Rows, columns and depth of a matrix product's tile.
  WGOPS_TILE_N,
  WGOPS_TILE_K,
  WGOPS_KNOB_COUNT,
} wgops_knob;

// A value for each knob. Zero asks for the default, or says that the knob does not apply.
typedef struct wgops_tuning {
  int knobs[WGOPS_KNOB_COUNT];
} wgops_tuning;

// "WORKGROUP_SIZE" and so on.
WGOPS_API const char *wgops_knob_name(wgops_knob knob);

// The pointers last until the next call on the plan.
typedef struct wgops_kernel_info {
  const char *name;       // The family and the variant chosen, such as "map/rows".
  const char *operators;  // What went into it, such as "Gather Mul Cast".
  const char *source;     // Its WGSL; NULL on the CPU.
  const char *key;        // The kernel and its shape class, as the tuning cache knows them.
  wgops_shape extents;    // The iteration space.
  wgops_tuning tuning;    // In effect.
  const int *choices[WGOPS_KNOB_COUNT];  // Values worth trying, ended by 0; or NULL.
} wgops_kernel_info;

// These are about the kernels of the plan's latest run, one for each dispatch.
WGOPS_API int wgops_plan_kernel_count(wgops_plan *plan);
WGOPS_API wgops_status wgops_plan_kernel(wgops_plan *plan, int index, wgops_kernel_info *out_info);
// A tuning that the device's limits forbid is WGOPS_UNSUPPORTED, and changes nothing.
WGOPS_API wgops_status wgops_plan_tune(wgops_plan *plan, int index, const wgops_tuning *tuning);
// Stores the kernel's present tuning in the cache, for devices opened from now on.
WGOPS_API wgops_status wgops_plan_remember(wgops_plan *plan, int index);
// Removes whatever the cache has for the kernel.
WGOPS_API wgops_status wgops_plan_forget(wgops_plan *plan, int index);
// Fills the memory that the next run will use for intermediates with `byte`, so that a kernel that
// fails to write cannot pass on what an earlier run left there.
WGOPS_API wgops_status wgops_plan_poison(wgops_plan *plan, uint8_t byte);
// Makes later runs queue that kernel alone, to time it; -1 restores the rest.
WGOPS_API void wgops_plan_isolate(wgops_plan *plan, int index);

// The operator of a graph's node, in the order they were added; NULL past the end.
WGOPS_API const char *wgops_graph_operator(const wgops_graph *graph, int index);

// As wgops_compile(), but every node's outputs go through memory.
WGOPS_API wgops_status wgops_compile_unfused(wgops_device *device, wgops_graph *graph,
                                             wgops_plan **out_plan);

// ---- A user's own WGSL ------------------------------------------------------------------------

typedef struct wgops_shader wgops_shader;

typedef struct wgops_override {
  const char *name;
  double value;
} wgops_override;

// One entry of bind group 0: a storage buffer, or with a NULL `tensor` a uniform one.
typedef struct wgops_binding {
  int number;
  wgops_tensor *tensor;
  const void *uniform;  // Padded with zeros.
  size_t uniform_bytes;
} wgops_binding;

typedef struct wgops_shader_options {
  const char *source, *entry;
  const char *file_name;  // For messages.
  const wgops_override *overrides;
  int override_count;
  const wgops_binding *bindings;
  int binding_count;
  int64_t workgroups[3];  // Zero means one.
} wgops_shader_options;

// Compiles WGSL as it stands and binds it, keeping the tensors. A mistake in it is WGOPS_INVALID,
// with its file and line. A feature or limit that the device lacks is WGOPS_UNSUPPORTED.
WGOPS_API wgops_status wgops_shader_create(wgops_device *device,
                                           const wgops_shader_options *options,
                                           wgops_shader **out_shader);
// Queues one dispatch.
WGOPS_API wgops_status wgops_shader_run(wgops_shader *shader);
WGOPS_API void wgops_shader_release(wgops_shader *shader);

#ifdef __cplusplus
}
#endif

#endif  // WGOPS_LAB_H
