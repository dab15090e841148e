#include "formats/onnx_file.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/shape.h"

wgops_status onnx_file_open(onnx_file *file, const upb_MiniTable *type, upb_Message **out_message) {
  TRY(file_map(file->path, &file->bytes));
  if (file->bytes->count > INT32_MAX) {
    return fail(WGOPS_UNSUPPORTED, "it is past protobuf's limit of 2 GiB; use external data");
  }
  file->messages = upb_Arena_New();
  *out_message = file->messages ? upb_Message_New(type, file->messages) : NULL;
  if (!*out_message) return fail_no_memory();
  upb_DecodeStatus status =
      upb_Decode(file->bytes->buffer.memory, (size_t)file->bytes->count, *out_message, type, NULL,
                 kUpb_DecodeOption_AliasString, file->messages);
  if (status == kUpb_DecodeStatus_Ok) return WGOPS_OK;
  if (status == kUpb_DecodeStatus_OutOfMemory) return fail_no_memory();
  static const char pointer[] = "version https://git-lfs";
  if (file->bytes->count > COUNT_OF(pointer) &&
      memcmp(file->bytes->buffer.memory, pointer, strlen(pointer)) == 0) {
    return fail(WGOPS_INVALID, "it is a Git LFS pointer; fetch the file with 'git lfs pull'");
  }
  return fail(WGOPS_INVALID, "it is not an ONNX file, or is damaged or cut short");
}

wgops_status onnx_file_close(onnx_file *file, wgops_status status) {
  for (int i = 0; i < file->externals.count; i++)
    wgops_tensor_release(file->externals.items[i].bytes);
  if (file->messages) upb_Arena_Free(file->messages);
  wgops_tensor_release(file->bytes);
  arena_free(&file->arena);
  return wgops_blame(status, "%s", file->path);
}

wgops_status onnx_string(onnx_file *file, upb_StringView view, const char **out_string) {
  char *string = arena_alloc(&file->arena, view.size + 1);
  if (!string) return WGOPS_OUT_OF_MEMORY;
  if (view.size) memcpy(string, view.data, view.size);
  *out_string = string;
  return WGOPS_OK;
}

// ---- Elements in another file -----------------------------------------------------------------

// The length of a path's folder, with its last slash.
static int folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash - path) + 1 : 0;
}

static bool is_within(const char *path, const char *file_in_folder) {
  return strncmp(path, file_in_folder, (size_t)folder_length(file_in_folder)) == 0;
}

static bool resolve_beside(const char *file, const char *name, char *out_path) {
  char joined[2 * PATH_MAX];
  snprintf(joined, sizeof joined, "%.*s%s", folder_length(file), file, name);
  return realpath(joined, out_path) != NULL;
}

// Links are followed first. Where the model is itself a link, as in a download cache, the folder of
// its target counts too.
static wgops_status resolve_location(const char *model, const char *location,
                                     char out_path[PATH_MAX]) {
  static const char outside[] = "it is outside the model's folder";
  if (location[0] == '/') return fail(WGOPS_INVALID, outside);
  char folder[PATH_MAX + 1], target[PATH_MAX];
  if (!resolve_beside(model, ".", folder) || !realpath(model, target) ||
      !resolve_beside(model, location, out_path)) {
    return fail(WGOPS_IO_FAILED, "%s", strerror(errno));
  }
  if (folder[1]) memcpy(folder + strlen(folder), "/", 2);
  bool is_inside = is_within(out_path, folder) || is_within(out_path, target);
  return is_inside ? WGOPS_OK : fail(WGOPS_INVALID, outside);
}

static wgops_status map_external(onnx_file *file, const char *location, wgops_tensor **out_bytes) {
  for (int i = 0; i < file->externals.count; i++) {
    *out_bytes = file->externals.items[i].bytes;
    if (strcmp(file->externals.items[i].location, location) == 0) return WGOPS_OK;
  }
  char path[PATH_MAX];
  TRY(resolve_location(file->path, location, path));
  TRY(LIST_PUSH(&file->arena, &file->externals, (external_file){location, NULL}));
  TRY(file_map(path, out_bytes));
  file->externals.items[file->externals.count - 1].bytes = *out_bytes;
  return WGOPS_OK;
}

// "" if it is absent.
static wgops_status external_setting(onnx_file *file, const onnx_Tensor *stored, const char *key,
                                     const char **out_value) {
  size_t count = 0;
  const onnx_Setting *const *settings = onnx_Tensor_external(stored, &count);
  *out_value = "";
  for (size_t i = 0; i < count; i++) {
    if (!view_equals(onnx_Setting_key(settings[i]), key)) continue;
    TRY(onnx_string(file, onnx_Setting_value(settings[i]), out_value));
  }
  return WGOPS_OK;
}

// Leaves `out_number` as it is if the setting is absent.
static wgops_status external_number(onnx_file *file, const onnx_Tensor *stored, const char *key,
                                    int64_t *out_number) {
  const char *digits = NULL;
  TRY(external_setting(file, stored, key, &digits));
  if (digits[strspn(digits, "0123456789")]) {
    return fail(WGOPS_INVALID, "its %s '%.64s' is not a count of bytes", key, digits);
  }
  if (digits[0]) *out_number = strtoll(digits, NULL, 10);
  return WGOPS_OK;
}

static wgops_status read_external(onnx_file *file, const onnx_Tensor *stored, wgops_dtype dtype,
                                  const wgops_shape *shape, wgops_tensor **out_tensor) {
  const char *location = NULL;
  int64_t offset = 0;
  int64_t length = dtype_bytes(dtype, shape_count(shape));
  TRY(external_setting(file, stored, "location", &location));
  TRY(external_number(file, stored, "offset", &offset));
  TRY(external_number(file, stored, "length", &length));
  wgops_tensor *bytes = NULL;
  wgops_status status = map_external(file, location, &bytes);
  if (status == WGOPS_OK && length > bytes->count - offset) {
    status = fail(WGOPS_INVALID, "it is cut short");
  }
  if (status != WGOPS_OK) return wgops_blame(status, "external data '%.200s'", location);
  return tensor_from_file(bytes, (char *)bytes->buffer.memory + offset, length, dtype, shape,
                          out_tensor);
}

// ---- Elements in the file itself --------------------------------------------------------------

// The list that holds a dtype, where a tensor has no raw bytes.
static const void *listed_numbers(const onnx_Tensor *stored, wgops_dtype dtype,
                                  wgops_dtype *out_holder, size_t *out_count) {
  *out_holder = dtype == WGOPS_U32 ? WGOPS_U64 : dtype;
  switch (*out_holder) {
    case WGOPS_F32: return onnx_Tensor_floats(stored, out_count);
    case WGOPS_F64: return onnx_Tensor_doubles(stored, out_count);
    case WGOPS_I64: return onnx_Tensor_longs(stored, out_count);
    case WGOPS_U64: return onnx_Tensor_unsigned_longs(stored, out_count);
    default: *out_holder = WGOPS_I32; return onnx_Tensor_narrow(stored, out_count);
  }
}

static wgops_status read_listed(const onnx_Tensor *stored, wgops_dtype dtype,
                                const wgops_shape *shape, wgops_tensor **out_tensor) {
  wgops_dtype holder = WGOPS_NO_DTYPE;
  size_t count = 0;
  const void *numbers = listed_numbers(stored, dtype, &holder, &count);
  // Each number holds an element's bits, or a whole byte of packed ones.
  wgops_dtype unit = wgops_dtype_bits(dtype) < 8 ? WGOPS_U8 : dtype;
  int64_t needed = dtype_bytes(dtype, shape_count(shape)) / dtype_bytes(unit, 1);
  if ((int64_t)count != needed) {
    return fail(WGOPS_INVALID, "shape %s takes %" PRId64 " numbers, not %zu",
                wgops_shape_format(shape).text, needed, count);
  }
  TRY(wgops_tensor_create(NULL, dtype, *shape, NULL, out_tensor));
  for (int64_t i = 0; i < needed; i++) {
    uint64_t bits = wgops_element_load(holder, numbers, i);
    wgops_element_store(unit, (*out_tensor)->buffer.memory, i,
                        unit == WGOPS_BOOL ? bits != 0 : bits);
  }
  return WGOPS_OK;
}

static wgops_status read_tensor(onnx_file *file, const onnx_Tensor *stored,
                                wgops_tensor **out_tensor) {
  wgops_dtype dtype = WGOPS_NO_DTYPE;
  TRY(dtype_from_number(onnx_Tensor_dtype(stored), &dtype));
  size_t rank = 0;
  const int64_t *dims = onnx_Tensor_dims(stored, &rank);
  wgops_shape shape = {0};
  for (size_t axis = 0; axis < rank; axis++) shape_append(&shape, dims[axis]);
  TRY(shape_validate(&shape));
  if (onnx_Tensor_is_external(stored))
    return read_external(file, stored, dtype, &shape, out_tensor);
  if (!onnx_Tensor_has_raw(stored)) return read_listed(stored, dtype, &shape, out_tensor);
  upb_StringView raw = onnx_Tensor_raw(stored);
  return tensor_from_file(file->bytes, raw.data, (int64_t)raw.size, dtype, &shape, out_tensor);
}

wgops_status onnx_tensor(onnx_file *file, const onnx_Tensor *stored, wgops_tensor **out_tensor) {
  wgops_status status = read_tensor(file, stored, out_tensor);
  upb_StringView name = onnx_Tensor_name(stored);
  return name.size ? wgops_blame(status, "tensor '%.*s'", VIEW_TEXT(name)) : status;
}

wgops_status wgops_onnx_load_tensor(const char *path, wgops_tensor **out_tensor) {
  REQUIRE(path);
  REQUIRE(out_tensor);
  *out_tensor = NULL;
  onnx_file file = {.path = path};
  upb_Message *stored = NULL;
  wgops_status status = onnx_file_open(&file, &onnx__Tensor_msg_init, &stored);
  if (status == WGOPS_OK) status = onnx_tensor(&file, (const onnx_Tensor *)stored, out_tensor);
  return onnx_file_close(&file, status);
}
