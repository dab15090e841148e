#include "plan/overlap.h"

#include <stdlib.h>

#include "core/tensor.h"

// A GPU's buffer counts as a whole, and its handle stands for it.
static span span_of(const wgops_tensor *tensor, int output) {
  uintptr_t start =
      (uintptr_t)(tensor->shared_buffer ? tensor->shared_buffer : tensor->buffer.memory);
  size_t bytes = device_shares_host_memory(tensor->device) ? wgops_tensor_bytes(tensor) : 1;
  return (span){start, start + bytes, output};
}

// Spans that overlap are equal.
static int by_place(const void *first, const void *second) {
  const span *a = first, *b = second;
  return (a->start >= b->end) - (b->start >= a->end);
}

static int by_start(const void *first, const void *second) {
  const span *a = first, *b = second;
  return (a->start > b->start) - (a->start < b->start);
}

int find_overlap(const schedule *schedule, wgops_tensor *const *inputs,
                 wgops_tensor *const *outputs) {
  span *spans = schedule->spans;
  size_t count = 0;
  for (int n = 0; n < schedule->output_count; n++) {
    if (outputs[n] && outputs[n]->count) spans[count++] = span_of(outputs[n], n);
  }
  if (count > 1) qsort(spans, count, sizeof *spans, by_start);
  for (size_t i = 1; i < count; i++) {
    if (spans[i].start < spans[i - 1].end) return spans[i].output;
  }
  int input_count = schedule->input_count;
  for (int i = 0; count && i < input_count + schedule->constants.count; i++) {
    const wgops_tensor *read =
        i < input_count ? inputs[i] : schedule->constants.items[i - input_count].tensor;
    if (!read || !read->count) continue;
    span sought = span_of(read, -1);
    const span *found = bsearch(&sought, spans, count, sizeof *spans, by_place);
    if (found) return found->output;
  }
  return -1;
}
