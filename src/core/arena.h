// Memory that is freed all at once. A zeroed arena is empty and ready.
#pragma once

#include <stddef.h>

#include "core/status.h"

typedef struct arena {
  struct arena_block *blocks;
  size_t used, capacity;  // Of the newest block.
} arena;

// Zeroed memory; or NULL, with the error message set.
void *arena_alloc(arena *arena, size_t bytes);
void *arena_copy(arena *arena, const void *data, size_t bytes);
char *arena_string(arena *arena, const char *string);
void arena_free(arena *arena);

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (size_t)(count)))

// A growing array in an arena. A zeroed one is empty.
#define LIST(type)       \
  struct {               \
    type *items;         \
    int count, capacity; \
  }

// Appends the value, and returns a status. Earlier items may move.
#define LIST_PUSH(arena, list, ...)                                                  \
  (wgops_status)(arena_grow(arena, &(list)->items, (list)->count, &(list)->capacity, \
                            sizeof((list)->items[0]))                                \
                     ? ((list)->items[(list)->count++] = (__VA_ARGS__), WGOPS_OK)    \
                     : WGOPS_OUT_OF_MEMORY)

bool arena_grow(arena *arena, void *items_field, int count, int *capacity, size_t item_bytes);
