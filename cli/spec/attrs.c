#include "spec/attrs.h"

#include "spec/fields.h"
#include "spec/tensor.h"

static wgops_status read_list(owner *owner, const json_t *list, wgops_attr *attr) {
  attr->count = (int)json_array_size(list);
  int64_t *ints = OWN(owner, int64_t, attr->count);
  double *floats = OWN(owner, double, attr->count);
  attr->type = WGOPS_ATTR_INTS;
  attr->ints = ints;
  for (int i = 0; i < attr->count; i++) {
    const json_t *element = json_array_get(list, (size_t)i);
    number value;
    if (!number_read(element, &value)) return fail_expecting("a list of numbers", list);
    ints[i] = (int64_t)value.bits;
    floats[i] = value.real;
    if (value.dtype == WGOPS_I64) continue;
    attr->type = WGOPS_ATTR_FLOATS;
    attr->floats = floats;
  }
  return WGOPS_OK;
}

wgops_status attr_read(owner *owner, const char *name, const json_t *value, const json_t *document,
                       wgops_attr *out_attr) {
  *out_attr = (wgops_attr){.name = name};
  if (json_is_array(value)) return read_list(owner, value, out_attr);
  if (json_is_object(value)) {
    out_attr->type = WGOPS_ATTR_TENSOR;
    const generator fallback = {.kind = GENERATE_INTEGERS, .first = 1, .modulus = 7};
    return tensor_read(owner, value, document, &fallback, NULL, &out_attr->tensor);
  }
  number scalar;
  if (!number_read(value, &scalar)) {
    *out_attr = (wgops_attr){name, WGOPS_ATTR_TEXT, .text = json_string_value(value)};
  } else if (scalar.dtype == WGOPS_I64) {
    *out_attr = (wgops_attr){name, WGOPS_ATTR_INT, .i = (int64_t)scalar.bits};
  } else {
    *out_attr = (wgops_attr){name, WGOPS_ATTR_FLOAT, .f = scalar.real};
  }
  return WGOPS_OK;
}
