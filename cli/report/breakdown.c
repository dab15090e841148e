#include "report/breakdown.h"

#include <stdlib.h>
#include <string.h>

#include "report/result.h"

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

void print_breakdown(FILE *out, const json_t *result) {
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
