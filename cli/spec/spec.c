#include "spec/spec.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "spec/fields.h"
#include "spec/folder.h"
#include "spec/model.h"

static int word_length(const char *text) {
  int length = 0;
  while (isalnum((unsigned char)text[length])) length++;
  return length;
}

// The table's spelling of an operator, or `otherwise`.
static const char *known_op(const char *name, const char *otherwise) {
  wgops_op_info info;
  return name && wgops_op_find(name, &info) == WGOPS_OK ? info.name : otherwise;
}

// The last name with a domain in the path, such as "ai.onnx.Add".
static const char *op_in_path(owner *owner, const char *path) {
  static const char *const domains[] = {"ai.onnx.", "com.microsoft."};
  const char *op = NULL;
  for (const char *at = path; *at; at++) {
    for (int i = 0; i < COUNT_OF(domains); i++) {
      size_t length = strlen(domains[i]);
      if (strncmp(at, domains[i], length) != 0) continue;
      op = own_text(owner, "%s%.*s", domains[i], word_length(at + length), at + length);
    }
  }
  return op;
}

static const char *op_starting_every_name(owner *owner, const json_t *cases) {
  const char *word = NULL;
  FOR_EACH_ITEM(fields, cases) {
    const char *name = json_string_value(field(fields, "name"));
    if (!name) continue;
    size_t length = (size_t)word_length(name);
    if (!word) word = own_text(owner, "%.*s", (int)length, name);
    if (strlen(word) != length || strncasecmp(word, name, length) != 0) return NULL;
  }
  return known_op(word, NULL);
}

static const char *guess_op(owner *owner, const char *path, const json_t *cases) {
  const char *op = op_in_path(owner, path);
  char *whole_path = op ? NULL : realpath(path, NULL);
  if (whole_path) op = op_in_path(owner, whole_path);
  free(whole_path);
  if (!op) op = op_starting_every_name(owner, cases);
  const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
  return op ? op : known_op(own_text(owner, "%.*s", word_length(file), file), NULL);
}

const char *chain_name(owner *owner, const char *name, size_t place, const char *op) {
  enum { MOST_NAMED = 12 };
  if (place > MOST_NAMED) return name;
  return own_text(owner, "%s%s%s", name, place ? "+" : "", op && place < MOST_NAMED ? op : "...");
}

static bool matches_any(const words *patterns, const char *text) {
  for (int i = 0; text && i < patterns->count; i++) {
    if (strcmp(patterns->at[i], text) == 0 || fnmatch(patterns->at[i], text, 0) == 0) return true;
  }
  return patterns->count == 0;
}

static bool is_selected(const spec_case *entry) {
  const invocation *call = entry->call;
  bool is_primary = json_is_true(field(field(entry->fields, "bench"), "primary"));
  const char *preset = json_string_value(field(entry->fields, "preset"));
  return (is_primary || !option(call, OPTION_PRIMARY)) &&
         matches_any(&call->options[OPTION_CASE], entry->name) &&
         matches_any(&call->options[OPTION_PRESET], preset);
}

// `entry` comes with its file's operator.
static wgops_status identify_case(invocation *call, spec_case *entry) {
  if (!json_is_object(entry->fields)) return fail_expecting("an object", entry->fields);
  TRY(field_text(entry->fields, "name", &entry->name));
  TRY(field_text(entry->fields, "op", &entry->op));
  if (option(call, OPTION_OP)) entry->op = option(call, OPTION_OP);
  entry->op = known_op(entry->op, entry->op);
  const json_t *nodes = field(entry->fields, "nodes");
  if (nodes) entry->op = "";
  FOR_EACH_ITEM(node, nodes) {
    entry->op = chain_name(&call->owner, entry->op, node_at, json_string_value(field(node, "op")));
  }
  return WGOPS_OK;
}

static wgops_status select_cases(invocation *call, const char *path, json_t *document,
                                 case_list *list) {
  json_t *cases = NULL;
  const char *op = NULL;
  TRY(field_require(document, "cases"));
  TRY(field_typed(document, "cases", JSON_ARRAY, &cases));
  TRY(field_text(document, "op", &op));
  if (!op) op = guess_op(&call->owner, path, cases);
  FOR_EACH_ITEM(fields, cases) {
    const char *place = own_text(&call->owner, "cases[%zu]", fields_at);
    spec_case entry = {call, path, NULL, op, fields, document};
    TRY_AT(identify_case(call, &entry), "%s", place);
    if (!entry.name || !*entry.name) entry.name = place;
    if (is_selected(&entry)) list->at[list->count++] = entry;
  }
  return WGOPS_OK;
}

static wgops_status document_load(invocation *call, const char *path, json_t **out_document) {
  if (is_model(path)) return model_load(call, path, out_document);
  if (option(call, OPTION_DIM) || option(call, OPTION_INPUT)) {
    return invalid("--dim and --input are for a .onnx model, not %s", path);
  }
  return (is_folder(path) ? folder_load : json_load)(&call->owner, path, out_document);
}

wgops_status specs_load(invocation *call, case_list *out_cases) {
  const words *paths = &call->operands;
  json_t **documents = OWN(&call->owner, json_t *, paths->count);
  size_t total = 0;
  for (int i = 0; i < paths->count; i++) {
    TRY(document_load(call, paths->at[i], &documents[i]));
    total += json_array_size(field(documents[i], "cases"));
  }
  *out_cases = (case_list){.at = OWN(&call->owner, spec_case, total)};
  for (int i = 0; i < paths->count; i++) {
    TRY_AT(select_cases(call, paths->at[i], documents[i], out_cases), "%s", paths->at[i]);
  }
  if (out_cases->count) return WGOPS_OK;
  return total ? invalid("the filters select none of the %zu cases", total)
               : invalid("%s: cases: the list is empty", paths->at[0]);
}

static wgops_status check_tunable(const json_t *values) {
  bool is_valid = json_array_size(values) > 0 && json_array_size(values) <= 256;
  FOR_EACH_ITEM(value, values) {
    is_valid = is_valid && (json_is_number(value) || json_is_boolean(value));
  }
  return is_valid ? WGOPS_OK : fail_expecting("a list of 1 to 256 numbers", values);
}

wgops_status case_tunable_space(const spec_case *entry, json_t **out_space) {
  *out_space = NULL;
  TRY(field_typed(entry->document, "tunableSpace", JSON_OBJECT, out_space));
  TRY(field_typed(entry->fields, "tunableSpace", JSON_OBJECT, out_space));
  FOR_EACH_MEMBER(name, values, *out_space) {
    TRY_AT(check_tunable(values), "tunableSpace.%s", name);
  }
  return WGOPS_OK;
}

wgops_status case_first_tunables(owner *owner, const spec_case *entry, json_t **out_tunables) {
  json_t *space = NULL;
  TRY(case_tunable_space(entry, &space));
  *out_tunables = own_json(owner, json_object());
  FOR_EACH_MEMBER(name, values, space) {
    json_object_set(*out_tunables, name, json_array_get(values, 0));
  }
  return WGOPS_OK;
}
