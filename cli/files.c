#include "files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_FILE_BYTES = 64 << 20 };

wgops_status text_load(owner *owner, const char *path, const char **out_text) {
  FILE *file = fopen(path, "rb");
  if (!file) return fail(WGOPS_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
  // A pipe does not tell its size, so it gets the most. Pages that stay untouched cost nothing.
  struct stat info = {0};
  fstat(fileno(file), &info);
  bool is_past = info.st_size > MAX_FILE_BYTES;
  size_t room = is_past ? 0 : S_ISREG(info.st_mode) ? (size_t)info.st_size : MAX_FILE_BYTES + 1;
  struct owner scratch = {0};
  char *bytes = OWN(&scratch, char, room + 1);
  size_t size = fread(bytes, 1, room, file);
  wgops_status status = WGOPS_OK;
  if (ferror(file)) {
    status = fail(WGOPS_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
  } else if (is_past || size > MAX_FILE_BYTES) {
    status = invalid("%s is past the limit of 64 MiB", path);
  } else if (strlen(bytes) != size) {
    status = invalid("%s has zero bytes, as UTF-16 and binary files do; save it as UTF-8", path);
  } else {
    *out_text = own_text(owner, "%s", bytes + (strncmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0));
  }
  fclose(file);
  owner_release(&scratch);
  return status;
}

static const char *remedy(const json_error_t *error) {
  if (json_error_code(error) == json_error_invalid_utf8) return "; save the file as UTF-8";
  bool needs_quotes = json_error_code(error) == json_error_numeric_overflow ||
                      strstr(error->text, "NaN'") || strstr(error->text, "Infinity'");
  return needs_quotes ? "; put such a number in quotes" : "";
}

wgops_status json_load(owner *owner, const char *path, json_t **out_json) {
  const char *text = NULL;
  TRY(text_load(owner, path, &text));
  json_error_t error;
  *out_json = own_json(owner, json_loads(text, JSON_REJECT_DUPLICATES, &error));
  if (*out_json) return WGOPS_OK;
  return invalid("%s:%d:%d: not valid JSON: %s%s", path, error.line, error.column, error.text,
                 remedy(&error));
}

bool has_extension(const char *path, const char *extension) {
  const char *dot = strrchr(path, '.');
  return dot && strcasecmp(dot, extension) == 0;
}

bool is_safetensors(const char *path) {
  return has_extension(path, ".safetensors") && !is_folder(path);
}

static wgops_status write_json(FILE *file, const void *json) {
  if (json_dumpf(json, file, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) != 0) {
    return fail(WGOPS_OUT_OF_MEMORY, "out of host memory");
  }
  fputc('\n', file);
  return WGOPS_OK;
}

wgops_status json_save(const char *path, const json_t *json) {
  fflush(stdout);
  return path ? wgops_file_replace(path, write_json, json) : WGOPS_OK;
}

json_t *json_of_bytes(const char *bytes) {
  json_t *string = json_string(bytes);
  if (string) return string;
  owner scratch = {0};
  char *ascii = own_text(&scratch, "%s", bytes);
  for (char *at = ascii; *at; at++) {
    if (*at & 0x80) *at = '?';
  }
  string = json_string(ascii);
  owner_release(&scratch);
  return string;
}

json_t *json_of_shape(const wgops_shape *shape) {
  json_t *dims = json_array();
  for (int axis = 0; axis < shape->rank; axis++) {
    json_array_append_new(dims, json_integer(shape->dims[axis]));
  }
  return dims;
}

bool is_folder(const char *path) {
  struct stat info;
  return (*path && path[strlen(path) - 1] == '/') ||
         (stat(path, &info) == 0 && S_ISDIR(info.st_mode));
}
