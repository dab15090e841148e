#include "report/report.h"

#include <math.h>

#include "files.h"
#include "interrupt.h"
#include "report/page.h"
#include "report/table.h"
#include "report/terminal.h"

report report_begin(invocation *call, wgops_device *device, int name_width) {
  const char *clock = option(call, OPTION_CALLS)  ? "calls"
                      : option(call, OPTION_WALL) ? "wall"
                                                  : "device";
  report report = {.call = call, .cases = json_array(), .name_width = name_width};
  report.document =
      own_json(&call->owner,
               json_pack("{si ss so ss sb so}", "format", RESULT_FORMAT, "version", wgops_version(),
                         "device", json_of_device(wgops_device_describe(device)), "timing", clock,
                         "cold", option(call, OPTION_COLD) != NULL, "cases", report.cases));
  bool takes_times = call->command->options & TAKES(COLD);
  if (takes_times) table_print_heading(call->out, report.name_width);
  return report;
}

json_t *report_add(report *report, const char *path, const char *name, const char *op) {
  json_t *result =
      json_pack("{so so so ss}", "name", json_of_bytes(name), "op", json_of_bytes(op ? op : ""),
                "file", json_of_bytes(path), "status", "");
  json_array_append_new(report->cases, result);
  return result;
}

static void complain_if_invalid(const json_t *result, const json_t *part) {
  if (!result_is(part, "invalid")) return;
  wgops_set_last_error("%s: case %s: %s", text_at(result, "file"), text_at(result, "name"),
                       text_at(part, "message"));
  print_error();
}

void report_settle(report *report, json_t *result, wgops_status status) {
  if (status == WGOPS_DEVICE_FAILED) {
    wgops_blame(status, "case %s: the device failed", text_at(result, "name"));
    print_error();
    report->device_failed = true;
    json_array_remove(report->cases, json_array_size(report->cases) - 1);
    return;
  }
  result_set_status(result, status);
  table_print_case(report->call->out, report->name_width, result);
  complain_if_invalid(result, result);
  complain_if_invalid(result, json_object_get(result, "kernel"));
}

// Counts the cases with a status, or those whose own kernel has it.
static int count_status(const report *report, const char *status, bool of_kernel) {
  int count = 0;
  FOR_EACH_ITEM(result, report->cases) {
    count += result_is(of_kernel ? json_object_get(result, "kernel") : result, status);
  }
  return count;
}

static void print_counts(const report *report, bool of_kernel) {
  static const char *const statuses[] = {"ok", "wrong", "unsupported", "invalid"};
  int counts[COUNT_OF(statuses)];
  int total = 0;
  for (int i = 0; i < COUNT_OF(statuses); i++) {
    total += counts[i] = count_status(report, statuses[i], of_kernel);
  }
  if (!total) return;
  FILE *out = report->call->out;
  fprintf(out, "%s%d of %d right", of_kernel ? "The spec's kernel: " : "\n", counts[0], total);
  for (int i = 1; i < COUNT_OF(statuses); i++) {
    if (counts[i]) fprintf(out, ", %d %s", counts[i], statuses[i]);
  }
  fputs(".\n", out);
}

static void print_mean(const report *report) {
  double log_sum = 0;
  int count = 0;
  FOR_EACH_ITEM(result, report->cases) {
    if (number_at(result, "ceiling_us") <= 0) continue;
    log_sum += log(number_at(result, "ceiling_us") / number_at(result, "time_us"));
    count++;
  }
  if (count < 2) return;
  fprintf(report->call->out, "Geometric mean: %.0f%% of the ceiling.\n",
          100 * exp(log_sum / count));
}

static int exit_status(const report *report) {
  if (interrupted) return EXIT_SIGNALLED + interrupted;
  if (report->device_failed) return EXIT_DEVICE_FAILED;
  if (count_status(report, "wrong", false) || count_status(report, "wrong", true))
    return EXIT_WRONG;
  bool is_bad = count_status(report, "invalid", false) || count_status(report, "invalid", true);
  return is_bad || !count_status(report, "ok", false) ? EXIT_BAD_INPUT : 0;
}

wgops_status report_end(report *report) {
  invocation *call = report->call;
  print_counts(report, false);
  print_counts(report, true);
  print_mean(report);
  call->exit_status = exit_status(report);
  if (interrupted) json_object_set_new(report->document, "interrupted", json_true());
  TRY(json_save(option(call, OPTION_JSON), report->document));
  return page_save_results(option(call, OPTION_HTML), report->document);
}

wgops_status report_save_list(invocation *call, const char *key, json_t *list) {
  json_t *document =
      own_json(&call->owner, json_pack("{si sO}", "format", RESULT_FORMAT, key, list));
  return json_save(option(call, OPTION_JSON), document);
}
