// Safetensors files: the length of a JSON header, that header, and every tensor's elements.
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/shape.h"
#include "core/status.h"
#include "formats/mapping.h"

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 64 << 20 };

static const char *const codes[WGOPS_DTYPE_END] = {
    [WGOPS_BOOL] = "BOOL",
    [WGOPS_U8] = "U8",
    [WGOPS_U16] = "U16",
    [WGOPS_U32] = "U32",
    [WGOPS_U64] = "U64",
    [WGOPS_I8] = "I8",
    [WGOPS_I16] = "I16",
    [WGOPS_I32] = "I32",
    [WGOPS_I64] = "I64",
    [WGOPS_F16] = "F16",
    [WGOPS_BF16] = "BF16",
    [WGOPS_F32] = "F32",
    [WGOPS_F64] = "F64",
    [WGOPS_F8E4M3FN] = "F8_E4M3",
    [WGOPS_F8E4M3FNUZ] = "F8_E4M3FNUZ",
    [WGOPS_F8E5M2] = "F8_E5M2",
    [WGOPS_F8E5M2FNUZ] = "F8_E5M2FNUZ",
    [WGOPS_F8E8M0] = "F8_E8M0",
    [WGOPS_F4E2M1] = "F4",
};

static const char metadata_key[] = "__metadata__";

// ---- Loading ----------------------------------------------------------------------------------

static wgops_status read_header(const wgops_tensor *file, json_t **out_header, int64_t *out_start) {
  const char *bytes = file->buffer.memory;
  uint64_t length = UINT64_MAX;
  if (file->count >= LENGTH_BYTES) memcpy(&length, bytes, LENGTH_BYTES);
  if (length > (uint64_t)max64(file->count - LENGTH_BYTES, 0)) {
    return fail(WGOPS_INVALID, "it is not a safetensors file, or is cut short");
  }
  if (length > MAX_HEADER_BYTES)
    return fail(WGOPS_UNSUPPORTED, "its header is past the limit of 64 MiB");
  *out_header = json_loadb(bytes + LENGTH_BYTES, length, JSON_REJECT_DUPLICATES, NULL);
  if (!json_is_object(*out_header)) return fail(WGOPS_INVALID, "its header is damaged");
  json_object_del(*out_header, metadata_key);
  *out_start = LENGTH_BYTES + (int64_t)length;
  return WGOPS_OK;
}

static wgops_status read_entry(wgops_tensor *file, int64_t start, json_t *entry,
                               wgops_tensor **out_tensor) {
  const char *code = NULL;
  json_t *dims = NULL;
  json_int_t begin = 0;
  json_int_t end = 0;
  if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &code, "shape", &dims, "data_offsets",
                  &begin, &end) != 0 ||
      !json_is_array(dims) || begin < 0 || end < begin) {
    return fail(WGOPS_INVALID, "its dtype, shape or offsets are damaged");
  }
  if (end > file->count - start) return fail(WGOPS_INVALID, "the file is cut short");
  wgops_shape shape = {0};
  for (size_t axis = 0; axis < json_array_size(dims); axis++) {
    const json_t *dim = json_array_get(dims, axis);
    shape_append(&shape, json_is_integer(dim) ? json_integer_value(dim) : -1);
  }
  for (wgops_dtype dtype = 0; dtype < WGOPS_DTYPE_END; dtype++) {
    if (!codes[dtype] || strcmp(codes[dtype], code) != 0) continue;
    return tensor_from_file(file, (char *)file->buffer.memory + start + begin, end - begin, dtype,
                            &shape, out_tensor);
  }
  return fail(WGOPS_UNSUPPORTED, "dtype '%.32s' is not supported", code);
}

static wgops_status read_entries(wgops_tensor *file, int64_t start, json_t *header,
                                 wgops_named_tensor **out_tensors, int *out_count) {
  *out_tensors = calloc(json_object_size(header) + 1, sizeof **out_tensors);
  if (!*out_tensors) return fail_no_memory();
  const char *name = NULL;
  json_t *entry = NULL;
  json_object_foreach(header, name, entry) {
    wgops_named_tensor *named = &(*out_tensors)[(*out_count)++];
    named->name = strdup(name);
    if (!named->name) return fail_no_memory();
    TRY(wgops_blame(read_entry(file, start, entry, &named->tensor), "tensor '%.200s'", name));
  }
  return WGOPS_OK;
}

wgops_status wgops_safetensors_load(const char *path, wgops_named_tensor **out_tensors,
                                    int *out_count) {
  REQUIRE(path);
  REQUIRE(out_tensors);
  REQUIRE(out_count);
  wgops_tensor *file = NULL;
  json_t *header = NULL;
  int64_t start = 0;
  wgops_named_tensor *tensors = NULL;
  int count = 0;
  wgops_status status = file_map(path, &file);
  if (status == WGOPS_OK) status = read_header(file, &header, &start);
  if (status == WGOPS_OK) status = read_entries(file, start, header, &tensors, &count);
  json_decref(header);
  wgops_tensor_release(file);
  *out_tensors = status == WGOPS_OK ? tensors : NULL;
  *out_count = status == WGOPS_OK ? count : 0;
  if (status != WGOPS_OK) wgops_named_tensors_release(tensors, count);
  return wgops_blame(status, "cannot read %s", path);
}

void wgops_named_tensors_release(wgops_named_tensor *tensors, int count) {
  for (int i = 0; tensors && i < count; i++) {
    free((char *)tensors[i].name);
    wgops_tensor_release(tensors[i].tensor);
  }
  free(tensors);
}

// ---- Saving -----------------------------------------------------------------------------------

typedef struct contents {
  wgops_named_tensor *tensors;  // Widest dtype first, which keeps every one aligned.
  int count;
  char *header;
} contents;

static wgops_status add_entry(json_t *header, wgops_named_tensor named, int64_t *offset) {
  const wgops_tensor *tensor = named.tensor;
  if (!codes[tensor->dtype] || tensor->count * wgops_dtype_bits(tensor->dtype) % 8) {
    return fail(WGOPS_UNSUPPORTED, "safetensors cannot hold '%.200s', a %s tensor of shape %s",
                named.name, wgops_dtype_name(tensor->dtype),
                wgops_shape_format(&tensor->shape).text);
  }
  if (json_object_get(header, named.name) || strcmp(named.name, metadata_key) == 0) {
    return fail(WGOPS_INVALID, "the name '%.200s' is taken", named.name);
  }
  json_t *dims = json_array();
  int error = 0;
  for (int axis = 0; axis < tensor->shape.rank; axis++) {
    error |= json_array_append_new(dims, json_integer(tensor->shape.dims[axis]));
  }
  json_int_t begin = *offset;
  *offset += tensor_bytes(tensor);
  error |=
      json_object_set_new(header, named.name,
                          json_pack("{s:s, s:o, s:[II]}", "dtype", codes[tensor->dtype], "shape",
                                    dims, "data_offsets", begin, (json_int_t)*offset));
  return error ? fail(WGOPS_INVALID, "a name is not UTF-8, or host memory ran out") : WGOPS_OK;
}

static wgops_status arrange(const wgops_named_tensor *tensors, int count, json_t *header,
                            contents *contents) {
  int64_t offset = 0;
  for (int bits = 64; bits; bits /= 2) {
    for (int i = 0; i < count; i++) {
      if (!tensors[i].name || !tensors[i].tensor)
        return fail(WGOPS_INVALID, "a name or tensor is NULL");
      if (wgops_dtype_bits(tensors[i].tensor->dtype) != bits) continue;
      TRY(add_entry(header, tensors[i], &offset));
      contents->tensors[contents->count++] = tensors[i];
    }
  }
  contents->header = json_dumps(header, JSON_COMPACT);
  return contents->header ? WGOPS_OK : fail_no_memory();
}

static wgops_status write_contents(FILE *file, const void *context) {
  const contents *contents = context;
  int64_t length = round_up((int64_t)strlen(contents->header), LENGTH_BYTES);
  fwrite(&length, LENGTH_BYTES, 1, file);
  fprintf(file, "%-*s", (int)length, contents->header);
  for (int i = 0; i < contents->count; i++)
    TRY(tensor_append_to(file, contents->tensors[i].tensor));
  return WGOPS_OK;
}

wgops_status wgops_safetensors_save(const char *path, const wgops_named_tensor *tensors,
                                    int count) {
  REQUIRE(path);
  REQUIRE_LIST(tensors, count);
  json_t *header = json_object();
  contents contents = {.tensors = calloc((size_t)max64(count, 1), sizeof *tensors)};
  wgops_status status =
      header && contents.tensors ? arrange(tensors, count, header, &contents) : fail_no_memory();
  wgops_blame(status, "cannot write %s", path);
  if (status == WGOPS_OK) status = wgops_file_replace(path, write_contents, &contents);
  json_decref(header);
  free(contents.tensors);
  free(contents.header);
  return status;
}
