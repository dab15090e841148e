// Reading and writing text and JSON files.
#pragma once

#include "common.h"

// Whether `path` is a folder, or ends in a slash as if it were one.
bool is_folder(const char *path);

// Both skip a byte-order mark, and refuse a file past 64 MiB.
wgops_status text_load(owner *owner, const char *path, const char **out_text);
wgops_status json_load(owner *owner, const char *path, json_t **out_json);

bool has_extension(const char *path, const char *extension);
bool is_safetensors(const char *path);

// Does nothing when `path` is NULL.
wgops_status json_save(const char *path, const json_t *json);

// A JSON string of any bytes: where they are not UTF-8, those outside ASCII become '?'.
json_t *json_of_bytes(const char *bytes);
json_t *json_of_shape(const wgops_shape *shape);
