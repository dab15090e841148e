#include "core/table.h"

#include <stdlib.h>
#include <string.h>

#include "core/status.h"

typedef struct table_entry {
  uint64_t hash;
  void *key;  // NULL in a free entry.
  size_t key_bytes;
  void *value;
} table_entry;

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
  return hash ^ (hash >> 29);
}

uint64_t hash_bytes(const void *data, size_t bytes) {
  const uint8_t *next = data;
  uint64_t hash = bytes;
  for (uint64_t word = 0; bytes >= sizeof word; next += sizeof word, bytes -= sizeof word) {
    memcpy(&word, next, sizeof word);
    hash = mix(hash, word);
  }
  while (bytes--) hash = mix(hash, *next++);
  return hash;
}

// The entry that holds the key, or the free one where it belongs.
static table_entry *probe(const table *table, uint64_t hash, const void *key, size_t key_bytes) {
  for (size_t i = hash;; i++) {
    table_entry *entry = &table->entries[i & (table->capacity - 1)];
    if (!entry->key) return entry;
    if (entry->hash == hash && entry->key_bytes == key_bytes &&
        memcmp(entry->key, key, key_bytes) == 0) {
      return entry;
    }
  }
}

void *table_get(const table *table, const void *key, size_t key_bytes) {
  return table->count ? probe(table, hash_bytes(key, key_bytes), key, key_bytes)->value : NULL;
}

static wgops_status grow(table *old) {
  table grown = {.count = old->count, .capacity = old->capacity ? old->capacity * 2 : 16};
  grown.entries = calloc(grown.capacity, sizeof *grown.entries);
  if (!grown.entries) return fail_no_memory();
  for (size_t i = 0; i < old->capacity; i++) {
    const table_entry *entry = &old->entries[i];
    if (entry->key) *probe(&grown, entry->hash, entry->key, entry->key_bytes) = *entry;
  }
  free(old->entries);
  *old = grown;
  return WGOPS_OK;
}

wgops_status table_put(table *table, const void *key, size_t key_bytes, void *value) {
  if (table->count * 2 >= table->capacity) TRY(grow(table));
  void *copy = malloc(key_bytes + 1);
  if (!copy) return fail_no_memory();
  uint64_t hash = hash_bytes(key, key_bytes);
  *probe(table, hash, key, key_bytes) =
      (table_entry){hash, memcpy(copy, key, key_bytes), key_bytes, value};
  table->count++;
  return WGOPS_OK;
}

void table_clear(table *table, void (*release)(void *value)) {
  for (size_t i = 0; i < table->capacity; i++) {
    if (table->entries[i].key && release) release(table->entries[i].value);
    free(table->entries[i].key);
  }
  free(table->entries);
  *table = (struct table){0};
}
