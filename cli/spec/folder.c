#include "spec/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files.h"
#include "spec/fields.h"

static bool has_model(owner *owner, const char *folder) {
  return access(own_text(owner, "%s/model.onnx", folder), F_OK) == 0;
}

// Without any data there is still one case, which will say what is missing.
static void add_cases(owner *owner, const char *folder, const char *name, json_t *cases) {
  for (int set = 0;; set++) {
    const char *data = own_text(owner, "%s/test_data_set_%d", folder, set);
    if (set && !is_folder(data)) return;
    json_t *label = json_of_bytes(set ? own_text(owner, "%s/%d", name, set) : name);
    json_array_append_new(
        cases, json_pack("{so so so}", "name", label, "data", json_string_nocheck(data), "model",
                         json_string_nocheck(own_text(owner, "%s/model.onnx", folder))));
  }
}

static const char *last_name(owner *owner, const char *path) {
  char *name = own_text(owner, "%s", path);
  for (size_t end = strlen(name); end > 1 && name[end - 1] == '/'; end--) name[end - 1] = '\0';
  return basename(name);
}

wgops_status folder_load(owner *owner, const char *path, json_t **out_document) {
  json_t *cases = json_array();
  *out_document = own_json(owner, json_pack("{so}", "cases", cases));
  if (has_model(owner, path)) {
    add_cases(owner, path, last_name(owner, path), cases);
    return WGOPS_OK;
  }
  struct dirent **entries = NULL;
  int count = scandir(path, &entries, NULL, versionsort);
  if (count < 0) return fail(WGOPS_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
  for (int i = 0; i < count; i++) {
    const char *name = entries[i]->d_name;
    const char *folder = own_text(owner, "%s/%s", path, name);
    if (name[0] != '.' && has_model(owner, folder)) add_cases(owner, folder, name, cases);
    free(entries[i]);
  }
  free((void *)entries);
  if (json_array_size(cases)) return WGOPS_OK;
  return invalid("%s: neither it nor a folder in it holds a model.onnx", path);
}

static wgops_status load_tensor(owner *owner, const spec_case *entry, const char *kind, int number,
                                wgops_tensor **out_tensor) {
  const char *path = own_text(owner, "%s/%s_%d.pb", text_at(entry->fields, "data"), kind, number);
  wgops_tensor **tensor = own_tensors(owner, 1);
  TRY(wgops_onnx_load_tensor(path, tensor));
  *out_tensor = *tensor;
  return WGOPS_OK;
}

wgops_status folder_case_read(const spec_case *entry, workload *work) {
  static const wgops_tolerance onnx_tolerance = {.absolute = 1e-7, .relative = 1e-3};
  wgops_graph **graph = own_graph(work->owner);
  TRY(wgops_onnx_load(text_at(entry->fields, "model"), graph));
  work->source_count = wgops_graph_input_count(*graph);
  work->sources = OWN(work->owner, source, work->source_count);
  for (int i = 0; i < work->source_count; i++) {
    TRY(load_tensor(work->owner, entry, "input", i, &work->sources[i].tensor));
  }
  TRY(workload_bind_model(work, *graph));
  for (int i = 0; i < work->output_count; i++) {
    output *output = &work->outputs[i];
    TRY(load_tensor(work->owner, entry, "output", i, &output->expected));
    output->dtype = wgops_tensor_dtype(output->expected);
    output->shape = wgops_tensor_shape(output->expected);
    // A relative bound would let a large integer be off by several.
    static const wgops_tolerance exact = {0};
    bool is_float = wgops_dtype_classify(output->dtype) == WGOPS_CLASS_FLOAT;
    output->tolerance = is_float ? &onnx_tolerance : &exact;
  }
  return WGOPS_OK;
}
