#include "core/arena.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = _Alignof(max_align_t), FIRST_BLOCK = 2048, LARGEST_BLOCK = 256 << 10 };

typedef struct arena_block {
  struct arena_block *next;
  _Alignas(ALIGNMENT) char bytes[];
} arena_block;

void *arena_alloc(arena *arena, size_t bytes) {
  size_t start = (arena->used + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (!arena->blocks || start > arena->capacity || bytes > arena->capacity - start) {
    size_t capacity = arena->blocks ? arena->capacity * 2 : FIRST_BLOCK;
    if (capacity > LARGEST_BLOCK) capacity = LARGEST_BLOCK;
    if (capacity < bytes) capacity = bytes;
    arena_block *block = capacity < PTRDIFF_MAX ? malloc(sizeof *block + capacity) : NULL;
    if (!block) {
      (void)fail_no_memory();
      return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    arena->capacity = capacity;
    start = 0;
  }
  arena->used = start + bytes;
  return memset(arena->blocks->bytes + start, 0, bytes);
}

void *arena_copy(arena *arena, const void *data, size_t bytes) {
  void *copy = arena_alloc(arena, bytes);
  return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

char *arena_string(arena *arena, const char *string) {
  return arena_copy(arena, string, strlen(string) + 1);
}

bool arena_grow(arena *arena, void *items_field, int count, int *capacity, size_t item_bytes) {
  if (count < *capacity) return true;
  int grown = count ? count * 2 : 4;
  void *items = arena_alloc(arena, (size_t)grown * item_bytes);
  if (!items) return false;
  void *old_items = NULL;
  memcpy(&old_items, items_field, sizeof old_items);
  if (count) memcpy(items, old_items, (size_t)count * item_bytes);
  memcpy(items_field, &items, sizeof items);
  *capacity = grown;
  return true;
}

void arena_free(arena *arena) {
  for (arena_block *block = arena->blocks, *next = NULL; block; block = next) {
    next = block->next;
    free(block);
  }
  *arena = (struct arena){0};
}
