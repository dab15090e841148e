#include "common.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

typedef struct possession {
  struct possession *older;
  size_t count, size;
  void (*release)(void *element);
  max_align_t elements[];
} possession;

void *own_array(owner *owner, size_t count, size_t size, void (*release)(void *element)) {
  possession *added = calloc(1, sizeof *added + count * size);
  if (!added) {
    fputs("wgops: out of host memory\n", stderr);
    exit(EXIT_BAD_INPUT);
  }
  *added = (possession){owner->newest, count, size, release};
  owner->newest = added;
  return added->elements;
}

static void release_tensor(void *slot) { wgops_tensor_release(*(wgops_tensor **)slot); }
static void release_graph(void *slot) { wgops_graph_release(*(wgops_graph **)slot); }
static void release_plan(void *slot) { wgops_plan_release(*(wgops_plan **)slot); }
static void release_json(void *slot) { json_decref(*(json_t **)slot); }

wgops_tensor **own_tensors(owner *owner, int count) {
  return own_array(owner, (size_t)count, sizeof(void *), release_tensor);
}

wgops_graph **own_graph(owner *owner) { return own_array(owner, 1, sizeof(void *), release_graph); }

wgops_plan **own_plan(owner *owner) { return own_array(owner, 1, sizeof(void *), release_plan); }

json_t *own_json(owner *owner, json_t *json) {
  return *(json_t **)own_array(owner, 1, sizeof(void *), release_json) = json;
}

char *own_text(owner *owner, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = OWN(owner, char, size);
  va_start(arguments, format);
  vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return text;
}

void owner_release(owner *owner) {
  while (owner->newest) {
    possession *newest = owner->newest;
    for (size_t i = 0; newest->release && i < newest->count; i++) {
      newest->release((char *)newest->elements + i * newest->size);
    }
    owner->newest = newest->older;
    free(newest);
  }
}
