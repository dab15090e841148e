#include "spec/kernel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "spec/fields.h"
#include "spec/formula.h"

// The kernel compiled with one set of overrides.
typedef struct build {
  struct build *older;
  const json_t *settings;
  wgops_shader **shaders;  // One for each copy of the tensors; NULL where there is no workgroup.
} build;

typedef struct kernel {
  const spec_case *entry;
  trial *trial;
  owner *owner;
  wgops_tensor **sources;
  json_t *bindings, *workgroups;
  wgops_shader_options options;
  build *newest, *current;
} kernel;

static json_t *block_of(const spec_case *entry) {
  return field_or(entry->fields, entry->document, "kernel");
}

bool case_has_kernel(const spec_case *entry) { return block_of(entry) != NULL; }

// Reads {"u32": formula} and the like.
static wgops_status read_word(const kernel *kernel, json_t *word, const json_t *settings,
                              uint32_t *out_word) {
  const char *type = json_object_iter_key(json_object_iter(word));
  wgops_dtype dtype = WGOPS_NO_DTYPE;
  if (json_object_size(word) != 1 || wgops_dtype_parse(type, &dtype) != WGOPS_OK ||
      wgops_dtype_bits(dtype) != 32) {
    return fail_expecting("one formula under \"u32\", \"i32\" or \"f32\"", word);
  }
  double value = 0;
  TRY(formula_evaluate(field(word, type), kernel->entry, settings, &value));
  *out_word = (uint32_t)wgops_element_from_double(dtype, value);
  bool fits = dtype == WGOPS_F32 || wgops_element_to_double(dtype, *out_word) == trunc(value);
  return fits ? WGOPS_OK : invalid("%s cannot hold %.0f", type, value);
}

static wgops_status find_tensor(const kernel *kernel, const char *name, int copy,
                                wgops_tensor **out_tensor) {
  const workload *work = kernel->trial->work;
  for (int i = 0; i < work->source_count; i++) {
    *out_tensor = kernel->sources[copy * work->source_count + i];
    if (strcmp(name, work->sources[i].name) == 0) return WGOPS_OK;
  }
  for (int i = 0; i < work->output_count; i++) {
    *out_tensor = kernel->trial->outputs[copy * work->output_count + i];
    if (strcmp(name, work->outputs[i].name) == 0) return WGOPS_OK;
  }
  return invalid("the case has no input or output named '%s'", name);
}

static wgops_status read_binding(const kernel *kernel, const char *key, const json_t *settings,
                                 int copy, wgops_binding *binding) {
  char *end = NULL;
  long number = strtol(key, &end, 10);
  if (end == key || *end || number < 0 || number > INT16_MAX)
    return invalid("the key must be a binding's number");
  binding->number = (int)number;
  const json_t *value = field(kernel->bindings, key);
  if (json_is_string(value))
    return find_tensor(kernel, json_string_value(value), copy, &binding->tensor);
  const json_t *fields = field(value, "uniform");
  if (!json_is_array(fields))
    return fail_expecting("a tensor's name or {\"uniform\": [...]}", value);
  uint32_t *words = OWN(kernel->owner, uint32_t, json_array_size(fields));
  binding->uniform = words;
  binding->uniform_bytes = json_array_size(fields) * sizeof *words;
  for (size_t i = 0; i < json_array_size(fields); i++) {
    TRY_AT(read_word(kernel, json_array_get(fields, i), settings, &words[i]), "uniform[%zu]", i);
  }
  return WGOPS_OK;
}

static wgops_status create_shader(kernel *kernel, json_t *settings, int copy,
                                  wgops_shader **out_shader) {
  wgops_shader_options options = kernel->options;
  wgops_binding *bindings = OWN(kernel->owner, wgops_binding, json_object_size(kernel->bindings));
  options.bindings = bindings;
  FOR_EACH_MEMBER(key, value, kernel->bindings) {
    TRY_AT(read_binding(kernel, key, settings, copy, &bindings[options.binding_count++]),
           "bindings.%s", key);
  }
  wgops_override *overrides = OWN(kernel->owner, wgops_override, json_object_size(settings));
  options.overrides = overrides;
  FOR_EACH_MEMBER(key, value, settings) {
    overrides[options.override_count].name = key;
    TRY(field_real(settings, key, &overrides[options.override_count++].value));
  }
  for (size_t axis = 0; axis < json_array_size(kernel->workgroups); axis++) {
    double count = 0;
    TRY_AT(
        formula_evaluate(json_array_get(kernel->workgroups, axis), kernel->entry, settings, &count),
        "workgroups[%zu]", axis);
    if (count < 0 || count != floor(count) || count > UINT32_MAX) {
      return invalid("workgroups[%zu]: %g is not a count", axis, count);
    }
    if (count == 0) return WGOPS_OK;
    options.workgroups[axis] = (int64_t)count;
  }
  return wgops_shader_create(kernel->trial->device, &options, out_shader);
}

static void release_shader(void *slot) { wgops_shader_release(*(wgops_shader **)slot); }

static wgops_status configure(void *self, json_t *settings) {
  kernel *kernel = self;
  for (kernel->current = kernel->newest; kernel->current;
       kernel->current = kernel->current->older) {
    if (json_equal(kernel->current->settings, settings)) return WGOPS_OK;
  }
  int copy_count = kernel->trial->copy_count;
  wgops_shader **shaders =
      own_array(kernel->owner, (size_t)copy_count, sizeof(void *), release_shader);
  for (int copy = 0; copy < copy_count; copy++) {
    TRY_AT(create_shader(kernel, settings, copy, &shaders[copy]), "kernel");
  }
  kernel->current = OWN(kernel->owner, build, 1);
  *kernel->current = (build){kernel->newest, settings, shaders};
  kernel->newest = kernel->current;
  return WGOPS_OK;
}

static wgops_status run(void *self, int copy) {
  wgops_shader *shader = ((const kernel *)self)->current->shaders[copy];
  return shader ? wgops_shader_run(shader) : WGOPS_OK;
}

static wgops_status read_block(kernel *kernel, const json_t *block) {
  const char *file = NULL;
  kernel->options.entry = "main";
  TRY(field_require(block, "source"));
  TRY(field_require(block, "bindings"));
  TRY(field_require(block, "workgroups"));
  TRY(field_text(block, "source", &file));
  TRY(field_text(block, "entry", &kernel->options.entry));
  TRY(field_typed(block, "bindings", JSON_OBJECT, &kernel->bindings));
  TRY(field_typed(block, "workgroups", JSON_ARRAY, &kernel->workgroups));
  size_t axes = json_array_size(kernel->workgroups);
  if (axes < 1 || axes > 3) return invalid("workgroups: expected one to three counts");
  const char *spec = kernel->entry->path;
  const char *slash = *file == '/' ? NULL : strrchr(spec, '/');
  const char *path =
      own_text(kernel->owner, "%.*s%s", slash ? (int)(slash - spec) + 1 : 0, spec, file);
  kernel->options.file_name = path;
  TRY_AT(text_load(kernel->owner, path, &kernel->options.source), "source");
  return WGOPS_OK;
}

wgops_status kernel_runner(const spec_case *entry, trial *trial, runner *out_runner) {
  kernel *self = OWN(trial->work->owner, kernel, 1);
  *self = (kernel){.entry = entry, .trial = trial, .owner = trial->work->owner};
  *out_runner = (runner){self, run, configure};
  TRY_AT(read_block(self, block_of(entry)), "kernel");
  if (wgops_device_describe(trial->device)->kind == WGOPS_DEVICE_CPU) {
    return fail(WGOPS_UNSUPPORTED, "WGSL needs a WebGPU device, such as --device gpu");
  }
  return trial_sources(trial, &self->sources);
}
