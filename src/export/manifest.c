#include "export/manifest.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/shape.h"
#include "gpu/generate/library.h"
#include "gpu/generate/shader.h"

enum { FORMAT = 1 };

// Jansson's calls take over their arguments and pass a NULL on, so one check at the end is enough.
static json_t *appended(json_t *array, json_t *item) {
  if (json_array_append_new(array, item) == 0) return array;
  json_decref(array);
  return NULL;
}

static int64_t buffer_size(const schedule *schedule, int number) {
  int64_t bytes = 0;
  if (number < schedule->input_count) {
    const schedule_input *input = &schedule->inputs[number];
    bytes = input->is_loaded ? type_bytes(&input->type) : 0;
  } else if (number < first_constant(schedule)) {
    bytes = type_bytes(&schedule->outputs[number - schedule->input_count]);
  } else if (number < first_temporary(schedule)) {
    bytes = schedule->constants.items[number - first_constant(schedule)].bytes;
  } else if (number < buffer_count(schedule)) {
    bytes = schedule->temporaries.items[number - first_temporary(schedule)];
  }
  return round_up(max64(bytes, 1), BUFFER_PADDING);
}

// The fault word comes last.
static json_t *describe_buffers(const schedule *schedule) {
  json_t *sizes = json_array();
  for (int number = 0; number <= buffer_count(schedule); number++) {
    sizes = appended(sizes, json_integer(buffer_size(schedule, number)));
  }
  return sizes;
}

static json_t *describe_weights(const schedule *schedule) {
  json_t *weights = json_array();
  for (int i = 0; i < schedule->constants.count; i++) {
    json_int_t bytes = round_up(schedule->constants.items[i].bytes, WEIGHT_ALIGNMENT);
    weights = appended(
        weights, json_pack("{si sI}", "buffer", first_constant(schedule) + i, "bytes", bytes));
  }
  return weights;
}

static json_t *describe_port(const char *name, const tensor_type *type, int buffer,
                             const uint8_t *fixed_bytes) {
  json_t *dims = json_array();
  for (int axis = 0; axis < type->shape.rank; axis++) {
    dims = appended(dims, json_integer(type->shape.dims[axis]));
  }
  json_t *fixed = fixed_bytes ? json_array() : json_null();
  for (int64_t i = 0; fixed_bytes && i < type_bytes(type); i++) {
    fixed = appended(fixed, json_integer(fixed_bytes[i]));
  }
  return json_pack("{ss ss so sI so so}", "name", name, "dtype", wgops_dtype_name(type->dtype),
                   "shape", dims, "bits",
                   (json_int_t)shape_count(&type->shape) * wgops_dtype_bits(type->dtype), "buffer",
                   buffer < 0 ? json_null() : json_integer(buffer), "fixed", fixed);
}

static json_t *describe_inputs(const wgops_graph *graph, const schedule *schedule) {
  json_t *ports = json_array();
  for (int n = 0; n < schedule->input_count; n++) {
    const schedule_input *input = &schedule->inputs[n];
    ports = appended(ports, describe_port(wgops_graph_input(graph, n)->name, &input->type,
                                          input->is_loaded ? n : -1, input->elements));
  }
  return ports;
}

static json_t *describe_outputs(const wgops_graph *graph, const schedule *schedule) {
  json_t *ports = json_array();
  for (int n = 0; n < schedule->output_count; n++) {
    ports = appended(ports, describe_port(wgops_graph_output(graph, n)->name, &schedule->outputs[n],
                                          schedule->input_count + n, NULL));
  }
  return ports;
}

static json_t *describe_bindings(const schedule *schedule, const shader *shader) {
  json_t *bindings = json_array();
  for (int i = 0; i < shader->bindings.count; i++) {
    const shader_binding *binding = &shader->bindings.items[i];
    int number = binding->buffer == FAULT_BUFFER ? buffer_count(schedule) : binding->buffer;
    json_int_t size = min64(buffer_size(schedule, number) - binding->offset,
                            shader->target->profile.max_binding_bytes);
    bindings = appended(bindings, json_pack("{si sI sI sb}", "buffer", number, "offset",
                                            (json_int_t)binding->offset, "size", size, "writable",
                                            binding->writable));
  }
  return bindings;
}

// The number of the shader with this text, which is added if it is new.
static json_t *shader_number(json_t *shaders, const char *source) {
  if (!json_object_get(shaders, source)) {
    json_object_set_new(shaders, source, json_integer((json_int_t)json_object_size(shaders)));
  }
  return json_incref(json_object_get(shaders, source));
}

static wgops_status add_step(manifest *manifest, const schedule *schedule, const step *step,
                             shader *shader) {
  TRY(shader_generate(shader));
  TRY(wgsl_link(&shader->source));
  json_t *faults = json_object_get(manifest->json, "faults");
  int error = 0;
  for (int i = 0; i < shader->faults.count; i++) {
    const char *fault = shader->faults.items[i];
    error |= json_object_set_new(faults, code_of("%u", fault_code(fault)).text, json_string(fault));
  }
  json_t *uniforms = json_array();
  for (int i = 0; i < shader->uniforms.count; i++) {
    uniforms = appended(uniforms, json_integer(shader->uniforms.items[i]));
  }
  uint32_t grid[3];
  fold_workgroups(shader->workgroups, grid);
  error |= json_array_append_new(
      json_object_get(manifest->json, "steps"),
      json_pack("{ss ss so s[ii] so so}", "kernel", shader->name, "operators", step->operators,
                "shader", shader_number(manifest->shaders, text_string(&shader->source)),
                "workgroups", (int)grid[0], (int)grid[1], "uniforms", uniforms, "bindings",
                describe_bindings(schedule, shader)));
  return error ? fail_no_memory() : WGOPS_OK;
}

wgops_status manifest_build(manifest *manifest, const wgops_graph *graph,
                            const schedule *schedule) {
  manifest->shaders = json_object();
  manifest->json = json_pack(
      "{si so so so so s{} s[]}", "format", FORMAT, "inputs", describe_inputs(graph, schedule),
      "outputs", describe_outputs(graph, schedule), "buffers", describe_buffers(schedule),
      "weights", describe_weights(schedule), "faults", "steps");
  if (!manifest->shaders || !manifest->json) {
    return fail(WGOPS_INVALID, "a name is not UTF-8, or host memory ran out");
  }
  for (int i = 0; i < schedule->steps.count; i++) {
    const step *step = &schedule->steps.items[i];
    shader shader = {.target = &default_gpu_target, .kernel = &step->kernel};
    wgops_status status = add_step(manifest, schedule, step, &shader);
    shader_free(&shader);
    TRY(wgops_blame(status, "%s", step->operators));
  }
  return WGOPS_OK;
}

void manifest_free(manifest *manifest) {
  json_decref(manifest->json);
  json_decref(manifest->shaders);
}
