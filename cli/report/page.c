#include "report/page.h"

#include <string.h>

#include "report/chart.h"
#include "report/result.h"

static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n<style>\n"
    ":root { color-scheme: light dark }\n"
    "body { font: 15px/1.5 system-ui, sans-serif; margin: 2rem auto; max-width: 80rem;"
    " padding: 0 1rem }\n"
    "h2 { margin: 2rem 0 0 } h3 { font-size: 1em; margin: 1.5rem 0 0 }\n"
    "figure { margin: .5rem 0; overflow-x: auto }\n"
    "svg { font: 12px monospace; fill: currentColor }\n"
    "path { stroke: currentColor; stroke-dasharray: 3 3 }\n"
    ".label { text-anchor: end } .mark { text-anchor: middle } .note { opacity: .75 }\n"
    ".plain { fill: #3b7dd8 } .muted { fill: #9aa5b1 }\n"
    ".good { fill: #1f9d68 } .bad { fill: #d9480f }\n"
    "</style>\n";

static void begin_page(FILE *file, const char *title) {
  fputs(head, file);
  html_element(file, "title", title);
  html_element(file, "h1", title);
}

static void begin_section(FILE *file, const char *title, const char *explanation) {
  html_element(file, "h2", title);
  html_element(file, "p", explanation);
}

static bar failure_bar(owner *owner, const char *label, const json_t *row) {
  const char *message = text_at(row, "message");
  return (bar){
      label,
      own_text(owner, "%s: %.*s", text_at(row, "status"), (int)strcspn(message, "\n"), message), 0,
      result_is(row, "unsupported") ? BAR_MUTED : BAR_BAD};
}

static bar ceiling_bar(owner *owner, const char *label, const json_t *result, const json_t *row) {
  if (!result_is(row, "ok")) return failure_bar(owner, label, row);
  double time = number_at(row, "time_us");
  double ceiling = number_at(result, "ceiling_us");
  if (ceiling <= 0) return (bar){label, "right; no ceiling", 0, BAR_MUTED};
  const char *note = own_text(owner, "%.0f%%: %s against %s", 100 * ceiling / time,
                              time_text(owner, time), time_text(owner, ceiling));
  return (bar){label, note, ceiling / time, row == result ? BAR_PLAIN : BAR_MUTED};
}

static void write_ceilings(owner *owner, FILE *file, const json_t *cases) {
  bar *bars = OWN(owner, bar, 2 * json_array_size(cases));
  int count = 0;
  FOR_EACH_ITEM(result, cases) {
    const json_t *kernel = json_object_get(result, "kernel");
    bars[count++] = ceiling_bar(owner, text_at(result, "name"), result, result);
    if (kernel) bars[count++] = ceiling_bar(owner, "the spec's kernel", result, kernel);
  }
  begin_section(
      file, "Speed against the ceiling",
      "The ceiling is the fastest copy of the bytes that the case needs. Longer is faster.");
  html_chart(file, bars, count, "ceiling");
}

static bar speedup_bar(owner *owner, const char *label, double before, double after,
                       bar_style style) {
  const char *note = own_text(owner, "%.2fx: %s to %s", before / after, time_text(owner, before),
                              time_text(owner, after));
  return (bar){label, note, before / after, style};
}

static void write_gains(owner *owner, FILE *file, const json_t *cases) {
  bar *bars = OWN(owner, bar, json_array_size(cases));
  int count = 0;
  FOR_EACH_ITEM(result, cases) {
    double before = number_at(json_object_get(result, "default"), "time_us");
    if (before <= 0) continue;
    bars[count++] =
        speedup_bar(owner, text_at(result, "name"), before, number_at(result, "time_us"), BAR_GOOD);
  }
  if (!count) return;
  begin_section(file, "Before and after tuning",
                "Cases whose default was replaced. Longer is faster.");
  html_chart(file, bars, count, "default");
}

// `tuned` is a kernel with its "sweep" and the "tunables" that won.
static void write_sweep(owner *owner, FILE *file, const char *case_name, const char *kernel_name,
                        const json_t *tuned, bool *has_heading) {
  const json_t *sweep = json_object_get(tuned, "sweep");
  if (json_array_size(sweep) < 2) return;
  bar *bars = OWN(owner, bar, json_array_size(sweep));
  for (size_t i = 0; i < json_array_size(sweep); i++) {
    const json_t *entry = json_array_get(sweep, i);
    json_t *tunables = json_object_get(entry, "tunables");
    const char *label = tunables_text(owner, tunables);
    bool is_chosen = json_equal(tunables, json_object_get(tuned, "tunables"));
    double time = number_at(entry, "time_us");
    const char *note = own_text(owner, "%s%s%s", time_text(owner, time), i ? "" : ", default",
                                is_chosen ? ", chosen" : "");
    bars[i] = result_is(entry, "ok") ? (bar){label, note, time, is_chosen ? BAR_GOOD : BAR_MUTED}
                                     : failure_bar(owner, label, entry);
  }
  if (!*has_heading)
    begin_section(file, "Tuning sweeps", "The time of each candidate. Shorter is faster.");
  *has_heading = true;
  html_element(file, "h3", own_text(owner, "%s: %s", case_name, kernel_name));
  html_chart(file, bars, (int)json_array_size(sweep), NULL);
}

static void write_sweeps(owner *owner, FILE *file, const json_t *cases) {
  bool has_heading = false;
  FOR_EACH_ITEM(result, cases) {
    const char *name = text_at(result, "name");
    const json_t *kernels = json_object_get(result, "kernels");
    FOR_EACH_ITEM(kernel, kernels) {
      write_sweep(owner, file, name, text_at(kernel, "name"), kernel, &has_heading);
    }
    write_sweep(owner, file, name, "the spec's kernel", json_object_get(result, "kernel"),
                &has_heading);
  }
}

static wgops_status write_results(FILE *file, const void *results) {
  owner owner = {0};
  const json_t *device = json_object_get(results, "device");
  const json_t *cases = json_object_get(results, "cases");
  begin_page(file, own_text(&owner, "wgops on %s", text_at(device, "name")));
  html_element(file, "p",
               own_text(&owner, "%s; wgops %s; %s timing; %s cache.", text_at(device, "driver"),
                        text_at(results, "version"), text_at(results, "timing"),
                        json_is_true(json_object_get(results, "cold")) ? "cold" : "warm"));
  write_ceilings(&owner, file, cases);
  write_gains(&owner, file, cases);
  write_sweeps(&owner, file, cases);
  owner_release(&owner);
  return WGOPS_OK;
}

static wgops_status write_comparison(FILE *file, const void *comparison) {
  owner owner = {0};
  const json_t *cases = json_object_get(comparison, "cases");
  bar *bars = OWN(&owner, bar, json_array_size(cases));
  for (size_t i = 0; i < json_array_size(cases); i++) {
    const json_t *row = json_array_get(cases, i);
    bar_style style = json_is_true(json_object_get(row, "regressed")) ? BAR_BAD
                      : strcmp(text_at(row, "change"), "faster") == 0 ? BAR_GOOD
                                                                      : BAR_MUTED;
    bars[i] = number_at(row, "speedup") > 0
                  ? speedup_bar(&owner, text_at(row, "name"), number_at(row, "old_us"),
                                number_at(row, "new_us"), style)
                  : (bar){text_at(row, "name"), text_at(row, "change"), 0, style};
  }
  begin_page(file, "wgops: before and after");
  html_element(file, "p", own_text(&owner, "Old: %s", text_at(comparison, "old")));
  html_element(file, "p", own_text(&owner, "New: %s", text_at(comparison, "new")));
  begin_section(file, text_at(comparison, "summary"),
                "Longer is faster. Grey changes are within the noise.");
  html_chart(file, bars, (int)json_array_size(cases), "old");
  owner_release(&owner);
  return WGOPS_OK;
}

wgops_status page_save_results(const char *path, const json_t *results) {
  fflush(stdout);
  return path ? wgops_file_replace(path, write_results, results) : WGOPS_OK;
}

wgops_status page_save_comparison(const char *path, const json_t *comparison) {
  fflush(stdout);
  return path ? wgops_file_replace(path, write_comparison, comparison) : WGOPS_OK;
}
