#include <math.h>
#include <string.h>

#include "commands/commands.h"
#include "files.h"
#include "report/page.h"
#include "report/result.h"
#include "report/terminal.h"
#include "spec/fields.h"

// Two runs differ by more than the batches within one do, so a change under this is never counted.
static const double LEAST_CHANGE = 0.05;

static wgops_status check_results(const json_t *results) {
  json_t *cases = NULL;
  if (!field(results, "format")) return invalid("it is not what bench or tune writes with --json");
  if (number_at(results, "format") != RESULT_FORMAT) {
    return invalid("format: this wgops reads only format %d", RESULT_FORMAT);
  }
  TRY(field_require(results, "cases"));
  TRY(field_typed(results, "cases", JSON_ARRAY, &cases));
  FOR_EACH_ITEM(result, cases) {
    TRY_AT(field_require(result, "name"), "cases[%zu]", result_at);
    TRY_AT(field_require(result, "status"), "cases[%zu]", result_at);
  }
  return WGOPS_OK;
}

// Keys the cases by operator and name, and those that share both by their order too.
static json_t *index_cases(owner *owner, const json_t *results) {
  json_t *index = own_json(owner, json_object());
  json_t *counts = own_json(owner, json_object());
  const json_t *cases = field(results, "cases");
  FOR_EACH_ITEM(result, cases) {
    const char *key = own_text(owner, "%s %s", text_at(result, "op"), text_at(result, "name"));
    double earlier = number_at(counts, key);
    json_object_set_new(counts, key, json_real(earlier + 1));
    json_object_set(index, own_text(owner, "%.0f %s", earlier, key), result);
  }
  return index;
}

static bool is_timed(const json_t *result) {
  bool is_empty = field(result, "bytes_written") && number_at(result, "bytes_written") == 0;
  return result_is(result, "ok") && number_at(result, "time_us") > 0 && !is_empty;
}

// Either result may be NULL.
static json_t *compare_case(owner *owner, const char *name, const json_t *old, const json_t *new) {
  if (!is_timed(old) || !is_timed(new)) {
    const char *change = own_text(owner, "%s, now %s", old ? text_at(old, "status") : "absent",
                                  new ? text_at(new, "status") : "absent");
    if (result_is(old, "ok") && result_is(new, "ok")) change = "nothing to time";
    bool regressed =
        result_is(new, "wrong") || (new &&result_is(old, "ok") && !result_is(new, "ok"));
    return json_pack("{ss ss sb}", "name", name, "change", change, "regressed", regressed);
  }
  double speedup = number_at(old, "time_us") / number_at(new, "time_us");
  double margin =
      1 + fmax(LEAST_CHANGE, 2 * hypot(number_at(old, "noise"), number_at(new, "noise")));
  bool is_slower = speedup < 1 / margin;
  const char *change = is_slower ? "slower" : speedup > margin ? "faster" : "same";
  return json_pack("{ss ss sb sf sf sf}", "name", name, "change", change, "regressed", is_slower,
                   "old_us", number_at(old, "time_us"), "new_us", number_at(new, "time_us"),
                   "speedup", speedup);
}

// Adds a row for the case, and one for the spec's own kernel if it has one.
static void add_rows(owner *owner, json_t *rows, const json_t *old, const json_t *new) {
  const char *name = text_at(new ? new : old, "name");
  json_array_append_new(rows, compare_case(owner, name, old, new));
  if (!field(old, "kernel") && !field(new, "kernel")) return;
  json_array_append_new(rows, compare_case(owner, own_text(owner, "%s (spec's kernel)", name),
                                           field(old, "kernel"), field(new, "kernel")));
}

static json_t *compare_cases(owner *owner, const json_t *old_results, const json_t *new_results) {
  json_t *olds = index_cases(owner, old_results);
  json_t *news = index_cases(owner, new_results);
  json_t *rows = own_json(owner, json_array());
  FOR_EACH_MEMBER(key, result, news) add_rows(owner, rows, field(olds, key), result);
  FOR_EACH_MEMBER(key, result, olds) {
    if (!field(news, key)) add_rows(owner, rows, result, NULL);
  }
  return rows;
}

static void print_rows(invocation *call, const json_t *rows) {
  int width = 4;
  FOR_EACH_ITEM(row, rows) width = widen_column(width, text_at(row, "name"));
  fprintf(call->out, "\n%-*s  %10s %10s %8s\n", width, "case", "old", "new", "speedup");
  FOR_EACH_ITEM(row, rows) {
    double speedup = number_at(row, "speedup");
    print_text(call->out, text_at(row, "name"), width);
    fprintf(call->out, "  %10s %10s %8s  ", time_text(&call->owner, number_at(row, "old_us")),
            time_text(&call->owner, number_at(row, "new_us")),
            speedup > 0 ? own_text(&call->owner, "%.2fx", speedup) : "-");
    print_text(call->out, text_at(row, "change"), 0);
    fputc('\n', call->out);
  }
}

static wgops_status summarise(invocation *call, json_t *comparison) {
  const json_t *rows = field(comparison, "cases");
  double log_sum = 0;
  int timed = 0;
  int regressed = 0;
  FOR_EACH_ITEM(row, rows) {
    regressed += json_is_true(field(row, "regressed"));
    if (number_at(row, "speedup") <= 0) continue;
    log_sum += log(number_at(row, "speedup"));
    timed++;
  }
  if (!timed && !regressed) return invalid("no case is timed in both files");
  json_t *summary = json_sprintf("%d regressed", regressed);
  if (timed) {
    json_object_set_new(comparison, "speedup", json_real(exp(log_sum / timed)));
    json_string_set(summary, own_text(&call->owner, "Geometric mean of %d: %.2fx; %s", timed,
                                      exp(log_sum / timed), json_string_value(summary)));
  }
  json_object_set_new(comparison, "summary", summary);
  fprintf(call->out, "\n%s.\n", json_string_value(summary));
  call->exit_status = regressed ? EXIT_WRONG : 0;
  return WGOPS_OK;
}

static wgops_status compare(invocation *call) {
  static const char *const sides[] = {"old", "new"};
  owner *owner = &call->owner;
  json_t *comparison = own_json(owner, json_pack("{si}", "format", RESULT_FORMAT));
  json_t *results[2];
  for (int i = 0; i < 2; i++) {
    const char *path = call->operands.at[i];
    TRY(json_load(owner, path, &results[i]));
    TRY_AT(check_results(results[i]), "%s", path);
    const char *timing = text_at(results[i], "timing");
    const char *origin = own_text(
        owner, "%s on %s, %s timing%s", path, text_at(field(results[i], "device"), "name"),
        *timing ? timing : "device", json_is_true(field(results[i], "cold")) ? ", cold" : "");
    json_object_set_new(comparison, sides[i], json_of_bytes(origin));
    print_text(call->out, own_text(owner, "%s: %s", sides[i], origin), 0);
    fputc('\n', call->out);
  }
  json_t *rows = compare_cases(owner, results[0], results[1]);
  json_object_set(comparison, "cases", rows);
  print_rows(call, rows);
  TRY(summarise(call, comparison));
  TRY(json_save(option(call, OPTION_JSON), comparison));
  return page_save_comparison(option(call, OPTION_HTML), comparison);
}

const command compare_command = {
    .name = "compare",
    .operands = "OLD.json NEW.json",
    .summary = "Compare two runs of bench or tune, and fail on a slowdown beyond the noise",
    .least_operands = 2,
    .most_operands = 2,
    .options = TAKES(JSON) | TAKES(HTML),
    .run = compare,
};
