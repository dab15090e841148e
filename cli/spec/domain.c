#include "spec/domain.h"

#include <string.h>

#include "spec/fields.h"

static const struct {
  const char *ops;
  double low, high;
} real_ranges[] = {
    {"Acos Asin Atanh", -0.95, 0.95},
    {"Acosh", 1, 8},
    {"Log Sqrt Pow ReduceLogSum BatchNormalization QuantizeLinear DequantizeLinear", 0.25, 4},
    {"ReduceProd", 0.95, 1.05},
};

// Its own name finds it in any order, as it does for the operator.
static const json_t *indexed_input(json_t *inputs) {
  FOR_EACH_MEMBER(name, input, inputs) {
    if (wgops_parameter_index("data table", name) >= 0) return input;
  }
  return json_object_iter_value(json_object_iter(inputs));
}

// The size of the indexed axis, or the least size where several are indexed.
static uint64_t index_limit(const spec_case *entry) {
  wgops_shape shape = {0};
  const json_t *data = indexed_input(field(entry->fields, "inputs"));
  if (field_shape(data, &shape) != WGOPS_OK || !shape.rank) return 1;
  int64_t axis = 0;
  field_integer(field(entry->fields, "attrs"), "transpose", &axis);
  field_integer(field(entry->fields, "args"), "axis", &axis);
  field_integer(field(entry->fields, "attrs"), "axis", &axis);
  axis %= shape.rank;
  int64_t limit = shape.dims[(axis + shape.rank) % shape.rank];
  if (wgops_parameter_index("Gather GatherElements Embedding", entry->op) < 0) {
    for (int i = 0; i < shape.rank; i++) limit = shape.dims[i] < limit ? shape.dims[i] : limit;
  }
  return limit ? (uint64_t)limit : 1;
}

generator domain_generator(const spec_case *entry, const char *input_name) {
  wgops_dtype dtype = WGOPS_NO_DTYPE;
  field_dtype(field(field(entry->fields, "inputs"), input_name), &dtype);
  if (dtype == WGOPS_BOOL) return (generator){.kind = GENERATE_BITS};
  if (wgops_dtype_classify(dtype) != WGOPS_CLASS_FLOAT) {
    bool is_index = strstr(entry->op, "Gather") || strstr(entry->op, "Embedding");
    // Small and never zero, to serve as divisors, exponents and shifts.
    if (!is_index) return (generator){.kind = GENERATE_INTEGERS, .first = 1, .modulus = 7};
    return (generator){.kind = GENERATE_INTEGERS, .modulus = index_limit(entry)};
  }
  for (int i = 0; i < COUNT_OF(real_ranges); i++) {
    if (wgops_parameter_index(real_ranges[i].ops, entry->op) < 0) continue;
    double low = real_ranges[i].low;
    return (generator){.kind = GENERATE_UNIFORM, .offset = low, .scale = real_ranges[i].high - low};
  }
  return (generator){.kind = GENERATE_NORMAL, .scale = 1};
}
