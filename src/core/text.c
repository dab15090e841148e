#include "core/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"

void text_add(text *text, const char *format, ...) {
  while (!text->failed) {
    size_t room = text->capacity - text->length;
    va_list arguments;
    va_start(arguments, format);
    size_t added =
        (size_t)vsnprintf(room ? text->chars + text->length : NULL, room, format, arguments);
    va_end(arguments);
    if (added < room) {
      text->length += added;
      return;
    }
    size_t capacity = (text->length + added) * 2 + 64;
    char *chars = realloc(text->chars, capacity);
    text->failed = !chars;
    if (chars) {
      text->chars = chars;
      text->capacity = capacity;
    }
  }
}

const char *text_string(const text *text) {
  return text->chars && !text->failed ? text->chars : "";
}

wgops_status text_status(const text *text) { return text->failed ? fail_no_memory() : WGOPS_OK; }

void text_free(text *text) {
  free(text->chars);
  *text = (struct text){0};
}

// Levenshtein's distance, ignoring case and whatever follows the first 63 characters.
static int edit_distance(const char *a, const char *b) {
  enum { LONGEST = 63 };
  int row[LONGEST + 1] = {0};
  int a_length = (int)strnlen(a, LONGEST);
  int b_length = (int)strnlen(b, LONGEST);
  for (int j = 0; j <= b_length; j++) row[j] = j;
  for (int i = 1; i <= a_length; i++) {
    int diagonal = row[0];
    row[0] = i;
    for (int j = 1; j <= b_length; j++) {
      int replaced = diagonal + (tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]));
      diagonal = row[j];
      row[j] = (int)min64(replaced, min64(row[j], row[j - 1]) + 1);
    }
  }
  return row[b_length];
}

void suggestion_offer(suggestion *suggestion, const char *candidate) {
  int distance = edit_distance(suggestion->typed, candidate);
  if (suggestion->nearest && distance >= suggestion->distance) return;
  suggestion->nearest = candidate;
  suggestion->distance = distance;
}
