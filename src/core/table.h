// A hash table from strings of bytes to pointers. A zeroed one is empty and ready.
#pragma once

#include "wgops.h"

typedef struct table {
  struct table_entry *entries;
  size_t count, capacity;
} table;

// NULL if the key is absent.
void *table_get(const table *table, const void *key, size_t key_bytes);
// Adds a key that is absent, and copies it.
wgops_status table_put(table *table, const void *key, size_t key_bytes, void *value);
// Empties the table, handing each value to `release` unless that is NULL.
void table_clear(table *table, void (*release)(void *value));

uint64_t hash_bytes(const void *data, size_t bytes);
