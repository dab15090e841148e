// Writing a plan as files that a browser runs. No device is involved.
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/table.h"
#include "core/tensor.h"
#include "export/manifest.h"
#include "gpu/generate/shader.h"
#include "ops/lower.h"

extern const char javascript_source[];  // From cmake/embed.cmake.

// ---- Planning ---------------------------------------------------------------------------------

static wgops_status check_size(const char *kind, const char *name, int64_t bytes) {
  if (bytes <= DEFAULT_BUFFER_BYTES) return WGOPS_OK;
  return fail(WGOPS_UNSUPPORTED,
              "%s '%.200s' has %" PRId64 " bytes, past WebGPU's default limit of %d for one buffer",
              kind, name, bytes, DEFAULT_BUFFER_BYTES);
}

// Values inside the graph have no names of their own, so they go by the operators that meet them.
static wgops_status check_step(const wgops_graph *graph, const schedule *schedule,
                               const step *step) {
  for (int i = 0; i < step->kernel.count; i++) {
    const instruction *move = &step->kernel.instructions[i];
    int number = move->buffer;
    if (move->op.prim == PRIM_LOAD && number < schedule->input_count) {
      TRY(check_size("input", wgops_graph_input(graph, number)->name,
                     type_bytes(&schedule->inputs[number].type)));
    } else if (move->op.prim == PRIM_LOAD && move->is_constant) {
      TRY(check_size("a constant of", step->operators,
                     schedule->constants.items[number - first_constant(schedule)].bytes));
    } else if (move->op.prim == PRIM_STORE && number >= first_temporary(schedule)) {
      int64_t low = 0;
      int64_t high = 0;
      access_bounds(&step->kernel, move->access, &low, &high);
      if (dtype_bytes(move->op.dtype, high + 1) <= DEFAULT_BUFFER_BYTES) continue;
      TRY(check_size("the result of", step->operators,
                     schedule->temporaries.items[number - first_temporary(schedule)]));
    }
  }
  return WGOPS_OK;
}

// JavaScript takes and gives tensors by name.
static wgops_status check_names(const wgops_graph *graph, const char *kind,
                                const wgops_port *(*port_at)(const wgops_graph *graph, int index)) {
  table seen = {0};
  wgops_status status = WGOPS_OK;
  for (int n = 0; status == WGOPS_OK && port_at(graph, n); n++) {
    const char *name = port_at(graph, n)->name;
    status = table_get(&seen, name, strlen(name))
                 ? fail(WGOPS_INVALID, "two %s are named '%.200s'", kind, name)
                 : table_put(&seen, name, strlen(name), &seen);
  }
  table_clear(&seen, NULL);
  return status;
}

static wgops_status plan(const wgops_graph *graph, wgops_tensor *const *inputs, int input_count,
                         schedule *schedule) {
  if (input_count != wgops_graph_input_count(graph)) {
    return fail(WGOPS_INVALID, "the graph has %d inputs, but was given %d",
                wgops_graph_input_count(graph), input_count);
  }
  TRY(check_names(graph, "inputs", wgops_graph_input));
  TRY(check_names(graph, "outputs", wgops_graph_output));
  schedule_options options = {.profile = &default_gpu_target.profile};
  TRY(schedule_build(graph, inputs, &options, schedule));
  for (int n = 0; n < schedule->output_count; n++) {
    TRY(check_size("output", wgops_graph_output(graph, n)->name,
                   type_bytes(&schedule->outputs[n])));
  }
  for (int i = 0; i < schedule->steps.count; i++) {
    TRY(check_step(graph, schedule, &schedule->steps.items[i]));
  }
  return WGOPS_OK;
}

// ---- Writing ----------------------------------------------------------------------------------

static wgops_status write_text(FILE *file, const void *text) {
  fputs(text, file);
  return WGOPS_OK;
}

static wgops_status write_json(FILE *file, const void *json) {
  return json_dumpf(json, file, JSON_COMPACT) == 0 ? write_text(file, "\n") : fail_no_memory();
}

static wgops_status write_weights(FILE *file, const void *context) {
  const schedule *schedule = context;
  for (int i = 0; i < schedule->constants.count; i++) {
    const schedule_constant *constant = &schedule->constants.items[i];
    if (constant->tensor) TRY(tensor_append_to(file, constant->tensor));
    if (constant->data) fwrite(constant->data, 1, (size_t)constant->bytes, file);
    for (int64_t at = constant->bytes; at % WEIGHT_ALIGNMENT; at++) fputc(0, file);
  }
  return WGOPS_OK;
}

typedef struct path {
  char text[PATH_MAX + 32];  // One that is cut short is still too long for the system.
} path;

static path path_in(const char *folder, const char *name) {
  path path;
  snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
  return path;
}

// The manifest goes first and comes back last, so that half an export never loads.
static wgops_status write_files(const char *folder, const manifest *manifest,
                                const schedule *schedule) {
  path manifest_path = path_in(folder, "plan.json");
  if ((mkdir(folder, 0777) != 0 && errno != EEXIST) ||
      (unlink(manifest_path.text) != 0 && errno != ENOENT)) {
    return fail(WGOPS_IO_FAILED, "cannot write in %s: %s", folder, strerror(errno));
  }
  TRY(wgops_file_replace(path_in(folder, "wgops.js").text, write_text, javascript_source));
  TRY(wgops_file_replace(path_in(folder, "weights.bin").text, write_weights, schedule));
  const char *source = NULL;
  json_t *number = NULL;
  json_object_foreach(manifest->shaders, source, number) {
    code name = code_of("kernel-%d.wgsl", (int)json_integer_value(number));
    TRY(wgops_file_replace(path_in(folder, name.text).text, write_text, source));
  }
  return wgops_file_replace(manifest_path.text, write_json, manifest->json);
}

wgops_status wgops_export(wgops_graph *graph, wgops_tensor *const *inputs, int input_count,
                          const char *folder) {
  REQUIRE(folder);
  REQUIRE_LIST(inputs, input_count);
  TRY(graph_freeze(graph));
  schedule schedule = {0};
  manifest manifest = {0};
  wgops_status status = plan(graph, inputs, input_count, &schedule);
  if (status == WGOPS_OK) status = manifest_build(&manifest, graph, &schedule);
  if (status == WGOPS_OK) status = write_files(folder, &manifest, &schedule);
  manifest_free(&manifest);
  arena_free(&schedule.arena);
  wgops_graph_release(graph);
  return status;
}
