#include "report/table.h"

#include <stdlib.h>
#include <string.h>

#include "report/result.h"
#include "report/terminal.h"

#define COLUMNS "  %10s %7s %15s %10s %5s  "

void table_print_heading(FILE *out, int name_width) {
  fprintf(out, "\n%-*s" COLUMNS "kernel\n", name_width, "case", "time", "noise", "metric",
          "ceiling", "%");
  fflush(out);
}

static const char *kernels_text(owner *owner, const json_t *result) {
  const json_t *kernels = json_object_get(result, "kernels");
  size_t count = json_array_size(kernels);
  const char *first = count ? text_at(json_array_get(kernels, 0), "name") : "none";
  return count > 1 ? own_text(owner, "%s and %zu more", first, count - 1) : first;
}

// `row` is the case's result or a rival's within it.
static void print_figures(owner *owner, FILE *out, const json_t *result, const json_t *row) {
  const json_t *metric = json_array_get(json_object_get(result, "metrics"), 0);
  double time = number_at(row, "time_us");
  double ceiling = number_at(result, "ceiling_us");
  double rate = number_at(metric, "amount") / time / 1e3;
  fprintf(
      out, COLUMNS, time_text(owner, time),
      own_text(owner, "%.1f%%", 100 * number_at(row, "noise")),
      rate > 0 ? own_text(owner, "%.*f %s", rate < 10 ? 2 : 1, rate, text_at(metric, "unit")) : "-",
      time_text(owner, ceiling),
      ceiling > 0 ? own_text(owner, "%.0f%%", 100 * ceiling / time) : "-");
}

static void print_row(FILE *out, int name_width, const char *name, const json_t *result,
                      const json_t *row) {
  if (!row) return;
  owner owner = {0};
  const char *note = tunables_text(&owner, json_object_get(row, "tunables"));
  print_text(out, name, name_width);
  if (result_is(row, "invalid")) {
    note = "  invalid";
  } else if (json_object_get(row, "message")) {
    const char *message = text_at(row, "message");
    note = own_text(&owner, "  %s: %.*s", text_at(row, "status"), (int)strcspn(message, "\n"),
                    message);
  } else if (!json_object_get(row, "time_us")) {
    note = "  ok";
  } else {
    print_figures(&owner, out, result, row);
    bool was_tuned = json_object_get(result, "default") != NULL;
    if (row == result)
      note = own_text(&owner, "%s%s%s", kernels_text(&owner, row), was_tuned ? " " : "",
                      was_tuned ? note : "");
  }
  print_text(out, note, 0);
  fputc('\n', out);
  owner_release(&owner);
}

typedef struct line {
  const char *text;
  int count;
  double microseconds;
} line;

static const char *kernel_text(owner *owner, const json_t *kernel) {
  const json_t *extents = json_object_get(kernel, "extents");
  wgops_shape shape = {.rank = (int)json_array_size(extents)};
  for (int axis = 0; axis < shape.rank; axis++) {
    shape.dims[axis] = json_integer_value(json_array_get(extents, (size_t)axis));
  }
  return own_text(owner, "%s over %s: %s", text_at(kernel, "name"), wgops_shape_format(&shape).text,
                  text_at(kernel, "operators"));
}

static int dearest_first(const void *a, const void *b) {
  double x = ((const line *)a)->microseconds, y = ((const line *)b)->microseconds;
  return (x < y) - (x > y);
}

// A model's kernels, those alike on one line and the dearest first, and its other times.
static void print_breakdown(FILE *out, const json_t *result) {
  owner owner = {0};
  const json_t *kernels = json_object_get(result, "kernels");
  line *lines = OWN(&owner, line, json_array_size(kernels));
  size_t count = 0;
  double total = 0;
  FOR_EACH_ITEM(kernel, kernels) {
    const char *text = kernel_text(&owner, kernel);
    line *same = lines;
    while (same->text && strcmp(same->text, text) != 0) same++;
    count += !same->text;
    *same = (line){text, same->count + 1, same->microseconds + number_at(kernel, "time_us")};
    total += number_at(kernel, "time_us");
  }
  qsort(lines, count, sizeof *lines, dearest_first);
  fprintf(out, "\n%10s %5s %6s %10s  kernel\n", "in all", "%", "times", "each");
  for (const line *line = lines; line < lines + count; line++) {
    fprintf(out, "%10s %4.0f%% %6d %10s  %s\n", time_text(&owner, line->microseconds),
            100 * line->microseconds / total, line->count,
            time_text(&owner, line->microseconds / line->count), line->text);
  }
  fprintf(out, "%10s %5s %6zu\n\nHost to host: %s. First result: %s.\n", time_text(&owner, total),
          "", json_array_size(kernels), time_text(&owner, number_at(result, "host_to_host_us")),
          time_text(&owner, number_at(result, "first_result_us")));
  owner_release(&owner);
}

void table_print_case(FILE *out, int name_width, const json_t *result) {
  print_row(out, name_width, text_at(result, "name"), result, result);
  print_row(out, name_width, "  before tuning", result, json_object_get(result, "default"));
  print_row(out, name_width, "  spec's kernel", result, json_object_get(result, "kernel"));
  if (json_object_get(result, "host_to_host_us")) print_breakdown(out, result);
  fflush(out);
}
