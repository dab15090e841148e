// A kernel as WGSL, with everything needed to dispatch it. Plain data: no device is involved.
#pragma once

#include "core/device.h"
#include "core/text.h"
#include "ir/kernel.h"

// A short piece of WGSL, passed by value. Use `.text` within the expression that made it.
typedef struct code {
  char text[256];
} code;

__attribute__((format(printf, 1, 2))) code code_of(const char *format, ...);

// What a device does beyond WGSL's promises. All false is right everywhere.
typedef struct wgsl_habits {
  bool fuses_fma;      // fma() rounds once.
  bool rounds_halves;  // pack2x16float() and its inverse convert as Cast must.
  bool exp2_keeps_nan;
} wgsl_habits;

// What a shader may count on. The defaults are what every WebGPU device offers.
typedef struct gpu_target {
  profile profile;
  int64_t segment_bytes;  // A larger tensor is several buffers. A multiple of a binding's limit.
  int max_workgroup_size;
  int max_workgroup_bytes;
  bool has_u64;
  bool has_subgroups;
  wgsl_habits habits;
} gpu_target;

extern const gpu_target default_gpu_target;
enum { DEFAULT_BUFFER_BYTES = 256 << 20 };

enum { FAULT_BUFFER = -1, MAX_GROUPS_PER_AXIS = 65535 };

// Binding 0 holds the uniforms, and these follow. Each reaches as far from `offset` as it may.
typedef struct shader_binding {
  int buffer;  // As in the kernel, or FAULT_BUFFER.
  int64_t offset;
  bool writable;
  int range_word;  // If its memory is loose, the first of the uniforms that say where it lies.
} shader_binding;

// A uniform that is filled in at each launch, with half of a run-time scalar.
typedef struct shader_blank {
  int word;
  int scalar, half;
} shader_blank;

// Keeps its first error.
typedef struct shader {
  const gpu_target *target;
  const kernel *kernel;
  bool loose[MAX_INSTRUCTIONS];  // The LOADs and STOREs of loose memory: see loose.h.
  arena arena;
  wgops_status status;

  const char *name;
  wgops_tuning tuning;
  const int *choices[WGOPS_KNOB_COUNT];
  text source;  // Without the library until wgsl_link().
  LIST(uint32_t) uniforms;
  LIST(shader_blank) blanks;
  LIST(shader_binding) bindings;
  LIST(const char *) faults;
  int64_t workgroups;
  int64_t work;  // In points, roughly.

  text declarations;  // Joined to `source` at the end.
  bool bound[MAX_INSTRUCTIONS];
  bool uses_subgroups;
  int name_count;  // For making up names.
  int zero_word;   // Of shader_hidden_zero(), counted from 1.
} shader;

// Fills in a shader whose `target`, `kernel` and `tuning` are set. Free it also on failure.
wgops_status shader_generate(shader *shader);
void shader_free(shader *shader);

// Folds a count of workgroups into two dimensions. WGSL's workgroup_number() undoes it.
void fold_workgroups(int64_t count, uint32_t out_grid[3]);

// What a shader writes to the fault word for that text. Never zero.
uint32_t fault_code(const char *fault);

// ---- For the families, which each write one generator ----

void generate_map(shader *shader);
void generate_contract(shader *shader);
void generate_reduce(shader *shader);
void generate_scan(shader *shader);

// Choices for the knobs that several families have.
extern const int workgroup_sizes[], vector_sizes[];

#define EMIT(shader, ...) text_add(&(shader)->source, __VA_ARGS__)

// The width of an instruction's dtype.
static inline int value_bits(const kernel *kernel, int index) {
  return wgops_dtype_bits(kernel->instructions[index].op.dtype);
}

void shader_fail(shader *shader, wgops_status status);
// The knob's value, which is `fallback` unless a tuning set it. It must be one of `choices`.
int shader_knob(shader *shader, wgops_knob knob, const int *choices, int fallback);

// A u32 that comes from the shapes: a uniform, or a literal if extents are baked.
code shader_size(shader *shader, int64_t value);
// A u32 that is always a uniform, so that neither the text nor the compiler depends on it.
code shader_uniform(shader *shader, uint32_t value);
code shader_blank_uniform(shader *shader, int scalar, int half);
// A zero that the compiler cannot see to be one.
code shader_hidden_zero(shader *shader);
// Emits `let quotient = ...; let remainder = ...;` for a dividend below 2^30.
void shader_divide(shader *shader, const char *dividend, int64_t divisor, const char *quotient,
                   const char *remainder);
// Emits `let digit = ...;` for the remainder, and leaves the quotient in `rest`.
void shader_take_digit(shader *shader, code *rest, int64_t base, const char *digit);
// Takes `number` apart into `x{axis}_{row}`, for so many axes from `first` on.
void shader_take_coordinates(shader *shader, code number, int first, int count, int row);
// These emit constants. The second passes its value through.
void shader_flag(shader *shader, const char *name, bool value);
int shader_constant(shader *shader, const char *name, int64_t value);
// Declares `name` as an array of `element_type`.
void shader_bind(shader *shader, const char *name, const char *element_type,
                 shader_binding binding);
// The number to give WGSL's note_fault() for `fault`.
uint32_t shader_fault_code(shader *shader, const char *fault);
// Emits the entry point around `body`, which sees `group` and `thread`, both u32, and
// `subgroup_size` if the shader uses subgroups.
void shader_main(shader *shader, int workgroup_size, const char *body);
// Adds the declarations and a flag for each habit, and returns the first error.
wgops_status shader_finish(shader *shader);
