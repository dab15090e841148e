#include "spec/tensor.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "spec/fields.h"

// Turns the fields of a `dist` or `data` into a generator.
typedef struct reader {
  owner *owner;
  const json_t *fields, *document;
  wgops_dtype dtype;
  double count;
  generator generator;
} reader;

static wgops_status read_element(const json_t *json, wgops_dtype dtype, uint64_t *out_bits) {
  number value;
  if (!number_read(json, &value)) return fail_expecting("a number", json);
  *out_bits = value.real == 0 ? wgops_element_from_double(dtype, value.real)
                              : wgops_element_cast(value.dtype, dtype, value.bits);
  return WGOPS_OK;
}

static wgops_status read_constant(reader *reader) {
  uint64_t *bits = OWN(reader->owner, uint64_t, 1);
  reader->generator = (generator){.kind = GENERATE_CYCLE, .cycle = bits, .modulus = 1};
  TRY(field_require(reader->fields, "value"));
  TRY_AT(read_element(field(reader->fields, "value"), reader->dtype, bits), "value");
  return WGOPS_OK;
}

static wgops_status follow_reference(const json_t *document, const json_t **values) {
  static const char prefix[] = "#/fixtureArrays/";
  const char *target = json_string_value(field(*values, "$ref"));
  if (target) {
    bool is_local = strncmp(target, prefix, strlen(prefix)) == 0;
    *values = is_local ? field(field(document, "fixtureArrays"), target + strlen(prefix)) : NULL;
    if (!*values) return invalid("'%s' is none of this file's %sNAME", target, prefix);
  }
  return json_is_array(*values) ? WGOPS_OK : fail_expecting("a list", *values);
}

static wgops_status read_cycle(reader *reader) {
  const json_t *values = field(reader->fields, "values");
  TRY_AT(follow_reference(reader->document, &values), "values");
  size_t count = json_array_size(values);
  if (!count && reader->count > 0) return invalid("values: the list is empty");
  uint64_t *bits = OWN(reader->owner, uint64_t, count);
  for (size_t i = 0; i < count; i++) {
    TRY_AT(read_element(json_array_get(values, i), reader->dtype, &bits[i]), "values[%zu]", i);
  }
  reader->generator = (generator){.kind = GENERATE_CYCLE, .cycle = bits, .modulus = count};
  return WGOPS_OK;
}

static wgops_status read_values(reader *reader) {
  TRY(read_cycle(reader));
  if ((double)reader->generator.modulus == reader->count) return WGOPS_OK;
  return invalid("values: there are %" PRIu64 ", but the shape holds %.0f",
                 reader->generator.modulus, reader->count);
}

static wgops_status read_scaled(reader *reader, generator_kind kind) {
  generator *generator = &reader->generator;
  *generator = (struct generator){.kind = kind, .seed = generator->seed, .scale = 1};
  if (reader->dtype == WGOPS_BOOL) generator->kind = GENERATE_BITS;
  TRY(field_real(reader->fields, "scale", &generator->scale));
  return field_real(reader->fields, "offset", &generator->offset);
}

static wgops_status read_normal(reader *reader) { return read_scaled(reader, GENERATE_NORMAL); }

static wgops_status read_ends(reader *reader, const char *low_key, double low, const char *high_key,
                              double high) {
  TRY(field_real(reader->fields, low_key, &low));
  TRY(field_real(reader->fields, high_key, &high));
  reader->generator.offset = low;
  reader->generator.scale = high - low;
  return WGOPS_OK;
}

static wgops_status read_uniform(reader *reader) {
  TRY(read_scaled(reader, GENERATE_UNIFORM));
  bool is_signed = false;
  TRY(field_flag(reader->fields, "signed", &is_signed));
  double offset = reader->generator.offset;
  double scale = reader->generator.scale;
  return read_ends(reader, "min", is_signed ? offset - scale : offset, "max", offset + scale);
}

static wgops_status read_linspace(reader *reader) {
  reader->generator.kind = GENERATE_LINE;
  return read_ends(reader, "start", 0, "end", 1);
}

static wgops_status read_waves(reader *reader) {
  TRY(read_scaled(reader, GENERATE_WAVES));
  reader->generator.sin_step = 0.17;
  reader->generator.cos_step = 0.29;
  TRY(field_real(reader->fields, "sinStep", &reader->generator.sin_step));
  return field_real(reader->fields, "cosStep", &reader->generator.cos_step);
}

static wgops_status read_stride(reader *reader) {
  int64_t modulus = 0;
  TRY(field_require(reader->fields, "mod"));
  TRY(field_integer(reader->fields, "mod", &modulus));
  if (modulus < 1) return invalid("mod: it must be at least 1");
  reader->generator = (generator){.kind = GENERATE_STRIDE, .step = 1, .modulus = (uint64_t)modulus};
  TRY(field_integer(reader->fields, "step", &reader->generator.step));
  return field_integer(reader->fields, "offset", &reader->generator.first);
}

static wgops_status read_integers(reader *reader) {
  int64_t low = 0;
  int64_t high = 0;
  TRY(field_require(reader->fields, "max"));
  TRY(field_integer(reader->fields, "min", &low));
  TRY(field_integer(reader->fields, "max", &high));
  if (high <= low) return invalid("max: it is exclusive, and must be above min");
  reader->generator.kind = GENERATE_INTEGERS;
  reader->generator.first = low;
  reader->generator.modulus = (uint64_t)high - (uint64_t)low;
  return WGOPS_OK;
}

static wgops_status read_bits(reader *reader) {
  reader->generator.kind = GENERATE_BITS;
  return WGOPS_OK;
}

static const struct {
  const char *name;
  wgops_status (*read)(reader *reader);
} kinds[] = {
    {"normal", read_normal},     {"uniform", read_uniform},   {"linearMod", read_stride},
    {"randint", read_integers},  {"uniformBits", read_bits},  {"q4pair", read_bits},
    {"constant", read_constant}, {"values", read_values},     {"cycle", read_cycle},
    {"linspace", read_linspace}, {"fillFloat32", read_waves}, {"empty", NULL},
};

static wgops_status read_kind(reader *reader, const char *key) {
  const char *name = field(reader->fields, "values") ? "values" : "empty";
  TRY(field_text(reader->fields, key, &name));
  TRY(field_integer(reader->fields, "seed", &reader->generator.seed));
  const char *known = "";
  for (int i = 0; i < COUNT_OF(kinds); i++) {
    if (strcasecmp(name, kinds[i].name) == 0)
      return kinds[i].read ? kinds[i].read(reader) : WGOPS_OK;
  }
  for (int i = 0; i < COUNT_OF(kinds); i++) {
    known = own_text(reader->owner, "%s%s %s", known, i ? "," : "", kinds[i].name);
  }
  return invalid("%s: '%s' is none of%s", key, name, known);
}

static wgops_status read_generator(reader *reader) {
  const json_t *data = field(reader->fields, "data");
  if (!data) return read_kind(reader, "dist");
  reader->fields = data;
  TRY_AT(field_require(data, "kind"), "data");
  TRY_AT(read_kind(reader, "kind"), "data");
  return WGOPS_OK;
}

wgops_status tensor_read(owner *owner, const json_t *description, const json_t *document,
                         const generator *fallback, wgops_device *device,
                         wgops_tensor **out_tensor) {
  reader reader = {owner, description, document, .count = 1, .generator = *fallback};
  wgops_shape shape = {0};
  TRY(field_require(description, "dtype"));
  TRY(field_require(description, "shape"));
  TRY(field_dtype(description, &reader.dtype));
  TRY(field_shape(description, &shape));
  for (int axis = 0; axis < shape.rank; axis++) reader.count *= (double)shape.dims[axis];
  TRY(read_generator(&reader));

  const wgops_device_info *info = wgops_device_describe(device);
  double bytes = ceil(reader.count * wgops_dtype_bits(reader.dtype) / 8);
  if (info && bytes > (double)info->max_tensor_bytes) {
    return fail(WGOPS_UNSUPPORTED,
                "%.0f bytes are past the device's limit of %" PRIu64 " for one tensor", bytes,
                info->max_tensor_bytes);
  }
  wgops_tensor **tensor = own_tensors(owner, 1);
  wgops_device *home = info && info->kind == WGOPS_DEVICE_CPU ? device : NULL;
  TRY(wgops_tensor_create(home, reader.dtype, shape, NULL, tensor));
  generate(&reader.generator, *tensor);
  *out_tensor = *tensor;
  return WGOPS_OK;
}
