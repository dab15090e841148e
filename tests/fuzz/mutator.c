// Most changes to single bytes only break the syntax of JSON, so whole words are swapped too.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "wgops_lab.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

typedef struct word {
  char text[32];
} word;

// Small, or next to a power of two.
static word edge_number(unsigned *seed) {
  static const int shifts[] = {0, 1, 2, 3, 4, 6, 16, 31, 32, 40, 50, 52, 62, 63};
  uint64_t number = (uint64_t)1 << shifts[rand_r(seed) % COUNT_OF(shifts)];
  number -= (uint64_t)(rand_r(seed) % 2);
  word edge;
  snprintf(edge.text, sizeof edge.text, "%lld", (long long)(rand_r(seed) % 4 ? number : -number));
  return edge;
}

// Another number, operator or dtype; or else nothing.
static word word_like(const char *text, unsigned *seed) {
  if (isdigit(*text)) return edge_number(seed);
  word like = {""};
  wgops_op_info op;
  wgops_dtype dtype = WGOPS_NO_DTYPE;
  if (isupper(*text) && wgops_op_find(text, &op) == WGOPS_OK) {
    while (!wgops_op_at(rand_r(seed) % 256, &op)) continue;
    snprintf(like.text, sizeof like.text, "%s", op.name);
  } else if (wgops_dtype_parse(text, &dtype) == WGOPS_OK) {
    dtype = (wgops_dtype)(rand_r(seed) % WGOPS_DTYPE_END);
    snprintf(like.text, sizeof like.text, "%s", wgops_dtype_name(dtype));
  }
  return like;
}

// Swaps the word at `start` for one like it. Returns the new size, or 0.
static size_t swap_word(uint8_t *data, size_t size, size_t room, size_t start, unsigned *seed) {
  while (start && isalnum(data[start - 1])) start--;
  word old = {""};
  size_t end = start;
  for (; end < size && end - start + 1 < sizeof old.text && isalnum(data[end]); end++) {
    old.text[end - start] = (char)data[end];
  }
  word like = *old.text ? word_like(old.text, seed) : old;
  size_t length = strlen(like.text);
  size_t new_size = size - (end - start) + length;
  if (!length || new_size > room) return 0;
  memmove(data + start + length, data + end, size - end);
  memcpy(data + start, like.text, length);
  return new_size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  bool is_json = size && data[0] == '{';
  for (int tries = is_json && seed % 4 ? 20 : 0; tries; tries--) {
    size_t new_size = swap_word(data, size, room, (size_t)rand_r(&seed) % size, &seed);
    if (new_size) return new_size;
  }
  return LLVMFuzzerMutate(data, size, room);
}
