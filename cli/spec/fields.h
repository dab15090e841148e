// Typed fields of JSON objects. One that is absent or null leaves `out_` as it is; one of another
// type fails with a message that names it.
#pragma once

#include "common.h"

// NULL when it is absent or null.
json_t *field(const json_t *object, const char *key);
// The case's own field, or else its file's.
json_t *field_or(const json_t *object, const json_t *fallback, const char *key);

wgops_status field_require(const json_t *object, const char *key);
// `type` is JSON_OBJECT, JSON_ARRAY or JSON_STRING.
wgops_status field_typed(const json_t *object, const char *key, json_type type, json_t **out_json);
wgops_status field_text(const json_t *object, const char *key, const char **out_text);
wgops_status field_flag(const json_t *object, const char *key, bool *out_flag);
wgops_status field_real(const json_t *object, const char *key, double *out_real);
wgops_status field_integer(const json_t *object, const char *key, int64_t *out_integer);
wgops_status field_dtype(const json_t *object, wgops_dtype *out_dtype);
wgops_status field_shape(const json_t *object, wgops_shape *out_shape);

// A number as specs write it: a JSON number or bool, or a string such as "NaN", "-Infinity" or
// "18446744073709551615".
typedef struct number {
  double real;
  wgops_dtype dtype;  // WGOPS_I64 or WGOPS_U64 when it is written as an integer, else WGOPS_F64.
  uint64_t bits;      // In that dtype.
} number;

bool number_read(const json_t *json, number *out_number);
wgops_status fail_expecting(const char *what, const json_t *found);

// "" and 0 for what is absent.
const char *text_at(const json_t *object, const char *key);
double number_at(const json_t *object, const char *key);
