#include "spec/fields.h"

#include <errno.h>
#include <stdlib.h>

json_t *field(const json_t *object, const char *key) {
  json_t *value = json_object_get(object, key);
  return json_is_null(value) ? NULL : value;
}

json_t *field_or(const json_t *object, const json_t *fallback, const char *key) {
  return field(field(object, key) ? object : fallback, key);
}

wgops_status fail_expecting(const char *what, const json_t *found) {
  char *text = json_dumps(found, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
  wgops_set_last_error("expected %s, not %.60s", what, text ? text : "nothing");
  free(text);
  return WGOPS_INVALID;
}

static wgops_status expect(bool holds, const json_t *object, const char *key, const char *what) {
  return holds ? WGOPS_OK : wgops_blame(fail_expecting(what, field(object, key)), "%s", key);
}

wgops_status field_require(const json_t *object, const char *key) {
  if (!json_is_object(object)) return fail_expecting("an object", object);
  return field(object, key) ? WGOPS_OK : invalid("%s: missing", key);
}

wgops_status field_typed(const json_t *object, const char *key, json_type type, json_t **out_json) {
  static const char *const names[] = {
      [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list", [JSON_STRING] = "a string"};
  json_t *value = field(object, key);
  if (!value) return WGOPS_OK;
  TRY(expect(json_typeof(value) == type, object, key, names[type]));
  *out_json = value;
  return WGOPS_OK;
}

wgops_status field_text(const json_t *object, const char *key, const char **out_text) {
  json_t *value = NULL;
  TRY(field_typed(object, key, JSON_STRING, &value));
  if (value) *out_text = json_string_value(value);
  return WGOPS_OK;
}

wgops_status field_flag(const json_t *object, const char *key, bool *out_flag) {
  json_t *value = field(object, key);
  if (value) *out_flag = json_is_true(value);
  return expect(!value || json_is_boolean(value), object, key, "true or false");
}

static number number_of(wgops_dtype dtype, uint64_t bits) {
  return (number){wgops_element_to_double(dtype, bits), dtype, bits};
}

static number number_of_real(double real) {
  return number_of(WGOPS_F64, wgops_element_from_double(WGOPS_F64, real));
}

static bool number_parse(const char *text, number *out_number) {
  char *end = NULL;
  errno = 0;
  uint64_t bits = *text == '-' ? (uint64_t)strtoll(text, &end, 10) : strtoull(text, &end, 10);
  *out_number = number_of(*text != '-' && bits > INT64_MAX ? WGOPS_U64 : WGOPS_I64, bits);
  if (*text == '-' && !bits) out_number->real = -0.0;
  if (*end || errno) *out_number = number_of_real(strtod(text, &end));
  return end != text && !*end;
}

bool number_read(const json_t *json, number *out_number) {
  if (json_is_string(json)) return number_parse(json_string_value(json), out_number);
  if (json_is_real(json)) {
    *out_number = number_of_real(json_real_value(json));
  } else {
    *out_number = number_of(WGOPS_I64, json_is_true(json) ? 1 : (uint64_t)json_integer_value(json));
  }
  return json_is_number(json) || json_is_boolean(json);
}

static bool integer_read(const json_t *json, int64_t *out_integer) {
  number value;
  if (!number_read(json, &value)) return false;
  *out_integer = (int64_t)wgops_element_cast(value.dtype, WGOPS_I64, value.bits);
  return value.dtype != WGOPS_U64 && (double)*out_integer == value.real;
}

wgops_status field_real(const json_t *object, const char *key, double *out_real) {
  if (!field(object, key)) return WGOPS_OK;
  number value;
  TRY(expect(number_read(field(object, key), &value), object, key, "a number"));
  *out_real = value.real;
  return WGOPS_OK;
}

wgops_status field_integer(const json_t *object, const char *key, int64_t *out_integer) {
  json_t *value = field(object, key);
  return expect(!value || integer_read(value, out_integer), object, key, "an integer");
}

wgops_status field_dtype(const json_t *object, wgops_dtype *out_dtype) {
  const char *name = NULL;
  TRY(field_text(object, "dtype", &name));
  if (name) TRY_AT(wgops_dtype_parse(name, out_dtype), "dtype");
  return WGOPS_OK;
}

wgops_status field_shape(const json_t *object, wgops_shape *out_shape) {
  json_t *dims = NULL;
  TRY(field_typed(object, "shape", JSON_ARRAY, &dims));
  if (!dims) return WGOPS_OK;
  if (json_array_size(dims) > WGOPS_MAX_RANK) {
    return fail(WGOPS_UNSUPPORTED, "shape: rank %zu is past the limit of %d", json_array_size(dims),
                WGOPS_MAX_RANK);
  }
  out_shape->rank = (int)json_array_size(dims);
  for (int axis = 0; axis < out_shape->rank; axis++) {
    int64_t *dim = &out_shape->dims[axis];
    bool is_size = integer_read(json_array_get(dims, (size_t)axis), dim) && *dim >= 0;
    TRY(expect(is_size, object, "shape", "whole sizes, none negative"));
  }
  return WGOPS_OK;
}

const char *text_at(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}

double number_at(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}
