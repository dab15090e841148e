#include "spec/formula.h"

#include <math.h>
#include <string.h>

#include "spec/fields.h"

// A nesting level holds a few pending operands at most, unless a call has very many arguments.
enum { MAX_OPERANDS = 1024 };

// Operands are JSON: numbers, dtype names and shapes. What is computed is in `real`.
typedef struct operand {
  const json_t *json;
  double real;
} operand;

typedef struct machine {
  const spec_case *entry;
  const json_t *tunables;
  owner owner;
  operand stack[MAX_OPERANDS];
  int depth;
} machine;

static const json_t *look_up(const machine *machine, const char *name) {
  const json_t *fields = machine->entry->fields;
  char group[sizeof(wgops_term){0}.name];
  char key[sizeof group];
  if (sscanf(name, "%63[^.].%63s", group, key) != 2) return NULL;
  if (strcmp(group, "args") == 0)
    return field_or(field(fields, "args"), field(fields, "vars"), key);
  if (strcmp(group, "attrs") == 0) return field(field(fields, "attrs"), key);
  if (strcmp(group, "tunables") == 0) return field(machine->tunables, key);
  if (strcmp(group, "shapes") != 0) return NULL;
  return field(field_or(field(fields, "inputs"), field(fields, "outputs"), key), "shape");
}

static wgops_status as_real(operand operand, double *out_real) {
  number value = {.real = operand.real};
  if (operand.json && !number_read(operand.json, &value)) {
    return fail_expecting("a number", operand.json);
  }
  *out_real = value.real;
  return WGOPS_OK;
}

static wgops_status dtype_bytes(operand name, double *out_real) {
  if (!json_is_string(name.json)) return invalid("dtypeBytes takes a dtype's name");
  wgops_dtype dtype = WGOPS_NO_DTYPE;
  TRY(wgops_dtype_parse(json_string_value(name.json), &dtype));
  *out_real = wgops_dtype_bits(dtype) / 8.0;
  return WGOPS_OK;
}

static bool is_call(const wgops_term *call, const char *name, int arg_count) {
  return call->arg_count == arg_count && strcmp(call->name, name) == 0;
}

static wgops_status cannot_call(const wgops_term *call) {
  return invalid("there is no function %s for these %d arguments", call->name, call->arg_count);
}

static wgops_status call_on_shape(const wgops_term *call, const operand *args, double *out_real) {
  const json_t *dims = args[0].json;
  double rank = (double)json_array_size(dims);
  if (is_call(call, "dim", 2)) {
    double axis = 0;
    TRY(as_real(args[1], &axis));
    if (!(axis >= -rank && axis < rank)) return invalid("dim: rank %g has no axis %g", rank, axis);
    size_t index = (size_t)(axis < 0 ? axis + rank : axis);
    return as_real((operand){json_array_get(dims, index), 0}, out_real);
  }
  *out_real = rank;
  if (is_call(call, "rank", 1)) return WGOPS_OK;
  if (!is_call(call, "numel", 1)) return cannot_call(call);
  *out_real = 1;
  FOR_EACH_ITEM(size, dims) {
    double dim = 0;
    TRY(as_real((operand){size, 0}, &dim));
    *out_real *= dim;
  }
  return WGOPS_OK;
}

static wgops_status call_on_reals(const wgops_term *call, const operand *args, double *out_real) {
  double x[3] = {0};
  for (int i = 0; i < call->arg_count && i < COUNT_OF(x); i++) TRY(as_real(args[i], &x[i]));
  double a = x[0];
  double b = x[1];
  const struct {
    const char *name;
    int arg_count;
    double value;
  } results[] = {
      {"add", 2, a + b},
      {"sub", 2, a - b},
      {"mul", 2, a * b},
      {"div", 2, a / b},
      {"rem", 2, fmod(a, b)},
      {"neg", 1, -a},
      {"ceil", 1, ceil(a)},
      {"floor", 1, floor(a)},
      {"pow", 2, pow(a, b)},
      {"ceilDiv", 2, ceil(a / b)},
      {"min", 2, fmin(a, b)},
      {"min", 3, fmin(fmin(a, b), x[2])},
      {"max", 2, fmax(a, b)},
      {"max", 3, fmax(fmax(a, b), x[2])},
      {"less", 2, a < b},
      {"less_equal", 2, a <= b},
      {"greater", 2, a > b},
      {"greater_equal", 2, a >= b},
      {"equal", 2, a == b},
      {"not_equal", 2, a != b},
      {"and", 2, a != 0 && b != 0},
      {"or", 2, a != 0 || b != 0},
      {"not", 1, a == 0},
      {"select", 3, a != 0 ? b : x[2]},
  };
  for (int i = 0; i < COUNT_OF(results); i++) {
    *out_real = results[i].value;
    if (is_call(call, results[i].name, results[i].arg_count)) return WGOPS_OK;
  }
  return cannot_call(call);
}

static wgops_status apply(const wgops_term *call, const operand *args, double *out_real) {
  if (is_call(call, "dtypeBytes", 1)) return dtype_bytes(args[0], out_real);
  if (call->arg_count && json_is_array(args[0].json)) return call_on_shape(call, args, out_real);
  return call_on_reals(call, args, out_real);
}

static wgops_status visit(const wgops_term *term, void *context) {
  machine *machine = context;
  operand result = {.real = term->number};
  if (term->kind == WGOPS_TERM_TEXT) {
    result.json = own_json(&machine->owner, json_string(term->name));
  } else if (term->kind == WGOPS_TERM_NAME) {
    result.json = look_up(machine, term->name);
    if (!result.json) return invalid("the case does not define %s", term->name);
  } else if (term->kind == WGOPS_TERM_CALL) {
    machine->depth -= term->arg_count;
    TRY(apply(term, &machine->stack[machine->depth], &result.real));
  }
  if (machine->depth == MAX_OPERANDS) return invalid("a call has too many arguments");
  machine->stack[machine->depth++] = result;
  return WGOPS_OK;
}

wgops_status formula_evaluate(const json_t *formula, const spec_case *entry, const json_t *tunables,
                              double *out_value) {
  if (!json_is_string(formula)) {
    *out_value = json_number_value(formula);
    return json_is_number(formula) ? WGOPS_OK : fail_expecting("a formula", formula);
  }
  machine machine = {.entry = entry, .tunables = tunables};
  wgops_status status = wgops_formula_parse(json_string_value(formula), visit, &machine);
  if (status == WGOPS_OK) status = as_real(machine.stack[0], out_value);
  owner_release(&machine.owner);
  if (status != WGOPS_OK || isfinite(*out_value)) return status;
  return invalid("the formula gives %g", *out_value);
}
