#include "work/sources.h"

#include <string.h>
#include <unistd.h>

#include "files.h"

typedef struct tensor_file {
  wgops_named_tensor *tensors;
  int count;
} tensor_file;

static void release_file(void *slot) {
  const tensor_file *file = slot;
  wgops_named_tensors_release(file->tensors, file->count);
}

void sources_reserve(workload *work, int count) {
  source *roomier = OWN(work->owner, source, work->source_count + count);
  for (int i = 0; i < work->source_count; i++) roomier[i] = work->sources[i];
  work->sources = roomier;
}

static wgops_status add_safetensors(workload *work, const char *name, const char *path, int words) {
  tensor_file *file = own_array(work->owner, 1, sizeof *file, release_file);
  TRY(wgops_safetensors_load(path, &file->tensors, &file->count));
  if (!name && file->count > 1) sources_reserve(work, file->count + words);
  int before = work->source_count;
  for (int i = 0; i < file->count; i++) {
    wgops_named_tensor found = file->tensors[i];
    if (name && file->count > 1 && strcmp(name, found.name) != 0) continue;
    work->sources[work->source_count++] = (source){name ? name : found.name, found.tensor, false};
  }
  if (!name || work->source_count > before) return WGOPS_OK;
  return invalid("%s holds no tensor named '%s'", path, name);
}

wgops_status sources_load(workload *work, words files) {
  sources_reserve(work, files.count);
  wgops_tensor **tensors = own_tensors(work->owner, files.count);
  for (int i = 0; i < files.count; i++) {
    char *path = own_text(work->owner, "%s", files.at[i]);
    const char *name = strchr(path, '=') && access(path, F_OK) != 0 ? strsep(&path, "=") : NULL;
    if (is_safetensors(path)) {
      TRY(add_safetensors(work, name, path, files.count));
    } else {
      TRY(wgops_npy_load(path, &tensors[i]));
      work->sources[work->source_count++] = (source){name, tensors[i], false};
    }
  }
  return WGOPS_OK;
}
