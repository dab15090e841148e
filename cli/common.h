// What every part of the command uses: failing with a message, and owning things.
#pragma once

#include <jansson.h>

#include "wgops_lab.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

enum exit_status {
  EXIT_WRONG = 1,  // A wrong result, or a regression.
  EXIT_BAD_INPUT = 2,
  EXIT_DEVICE_FAILED = 3,
  EXIT_SIGNALLED = 128,  // Plus the signal's number, as shells have it.
};

// The one status that the command adds to the library's.
#define WRONG_RESULT ((wgops_status)(WGOPS_IO_FAILED + 1))

#define fail(status, ...) (wgops_set_last_error(__VA_ARGS__), (wgops_status)(status))
#define invalid(...) fail(WGOPS_INVALID, __VA_ARGS__)

#define TRY(call)                        \
  do {                                   \
    wgops_status tried = (call);         \
    if (tried != WGOPS_OK) return tried; \
  } while (0)

// As TRY, and says where it failed.
#define TRY_AT(call, ...)                                                 \
  do {                                                                    \
    wgops_status tried = (call);                                          \
    if (tried != WGOPS_OK) return wgops_blame(tried, __VA_ARGS__), tried; \
  } while (0)

// Loops over a JSON list or object, whose bodies cannot `break`. An item's place is `ITEM_at`.
#define FOR_EACH_ITEM(item, array)                                            \
  for (size_t item##_at = 0; item##_at < json_array_size(array); item##_at++) \
    for (json_t *item = json_array_get(array, item##_at); item; item = NULL)
#define FOR_EACH_MEMBER(key, value, object)                                 \
  for (void *key##_at = json_object_iter(object); key##_at;                 \
       key##_at = json_object_iter_next(object, key##_at))                  \
    for (const char *key = json_object_iter_key(key##_at); key; key = NULL) \
      for (json_t *value = json_object_iter_value(key##_at); value; value = NULL)

// Frees all that it was given, newest first. A zeroed one is empty.
typedef struct owner {
  struct possession *newest;
} owner;

// These give zeroed memory, and end the program when there is none. What is put in the slots of
// tensors, plans and so on is released with the owner.
void *own_array(owner *owner, size_t count, size_t size, void (*release)(void *element));
#define OWN(owner, type, count) ((type *)own_array(owner, (size_t)(count), sizeof(type), NULL))
wgops_tensor **own_tensors(owner *owner, int count);
wgops_graph **own_graph(owner *owner);
wgops_plan **own_plan(owner *owner);
json_t *own_json(owner *owner, json_t *json);
PRINTF_LIKE(2) char *own_text(owner *owner, const char *format, ...);
void owner_release(owner *owner);
