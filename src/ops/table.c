#include "ops/table.h"

#include <string.h>
#include <strings.h>

#include "core/numbers.h"
#include "core/text.h"
#include "ops/lower.h"

static const op_row *const groups[] = {elementwise_ops, conversion_ops,    view_ops,
                                       joining_ops,     indexing_ops,      generator_ops,
                                       reduction_ops,   normalisation_ops, product_ops};

#define FOR_EACH_ROW(row)                                \
  for (int group = 0; group < COUNT_OF(groups); group++) \
    for (const op_row *row = groups[group]; (row)->name; (row)++)

static const char *without_domain(const char *name) {
  static const char domain[] = "ai.onnx.";
  return strncasecmp(name, domain, strlen(domain)) == 0 ? name + strlen(domain) : name;
}

const char *op_likely_meant(const char *name) {
  suggestion suggestion = {.typed = without_domain(name)};
  size_t length = strlen(suggestion.typed);
  FOR_EACH_ROW(row) {
    bool is_cut_short =
        length >= strlen("RMSNorm") && strncasecmp(suggestion.typed, row->name, length) == 0;
    if (is_cut_short) return row->name;
    suggestion_offer(&suggestion, row->name);
  }
  return suggestion_if_close(&suggestion);
}

wgops_status op_row_find(const char *name, const op_row **out_row) {
  const char *bare = without_domain(name);
  FOR_EACH_ROW(row) {
    if (strcasecmp(row->name, bare) != 0) continue;
    *out_row = row;
    return WGOPS_OK;
  }
  const char *meant = op_likely_meant(name);
  if (meant) {
    return fail(WGOPS_UNSUPPORTED, "operator '%.64s' is not supported; the nearest name is '%s'",
                name, meant);
  }
  return fail(WGOPS_UNSUPPORTED,
              "operator '%.64s' is not supported; 'wgops ops' lists those that are", name);
}

wgops_op_info op_row_info(const op_row *row) {
  uint32_t typed_inputs = 0;
  for (int n = 0; n < MAX_TYPED_INPUTS; n++) typed_inputs |= (uint32_t)(row->dtypes[n] != 0) << n;
  return (wgops_op_info){.name = row->name,
                         .first_opset = row->first_opset,
                         .inputs = row->inputs,
                         .outputs = row->outputs ? row->outputs : "y",
                         .attrs = row->attrs ? row->attrs : "",
                         .typed_inputs = typed_inputs};
}

bool wgops_op_at(int index, wgops_op_info *out_info) {
  int place = 0;
  FOR_EACH_ROW(row) {
    if (place++ != index) continue;
    if (out_info) *out_info = op_row_info(row);
    return true;
  }
  return false;
}

wgops_status wgops_op_find(const char *name, wgops_op_info *out_info) {
  REQUIRE(name);
  REQUIRE(out_info);
  const op_row *row = NULL;
  TRY(op_row_find(name, &row));
  *out_info = op_row_info(row);
  return WGOPS_OK;
}

int op_runtime_input(const char *op_name, const char *attr_name) {
  FOR_EACH_ROW(row) {
    if (row->runtime_input && strcasecmp(row->runtime_input, attr_name) == 0 &&
        strcasecmp(row->name, without_domain(op_name)) == 0) {
      return wgops_parameter_index(row->inputs, attr_name);
    }
  }
  return -1;
}

bool wgops_parameter_next(const char **list, wgops_parameter *out_parameter) {
  const int64_t longest = sizeof out_parameter->name - 1;
  const char *entry = *list + strspn(*list, " ");
  if (!*entry) return false;
  const char *mark = entry + strcspn(entry, " =?.");
  *list = entry + strcspn(entry, " ");
  *out_parameter =
      (wgops_parameter){.optional = *mark == '?' || *mark == '=', .repeats = *mark == '.'};
  memcpy(out_parameter->name, entry, (size_t)min64(mark - entry, longest));
  if (*mark == '=') {
    memcpy(out_parameter->fallback, mark + 1, (size_t)min64(*list - mark - 1, longest));
  }
  return true;
}

int wgops_parameter_index(const char *list, const char *name) {
  wgops_parameter entry;
  for (int index = 0; wgops_parameter_next(&list, &entry); index++) {
    if (strcasecmp(entry.name, name) == 0) return index;
  }
  return -1;
}
