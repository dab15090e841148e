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

static bool same_letter(char a, char b) { return tolower((uint8_t)a) == tolower((uint8_t)b); }

// How many characters must be added, dropped, changed or swapped with a neighbour. It ignores case,
// and whatever follows the first 63 characters.
static int edit_distance(const char *a, const char *b) {
  enum { LONGEST = 63 };
  int edits[LONGEST + 1][LONGEST + 1];  // Between the first i of `a` and the first j of `b`.
  int a_length = (int)strnlen(a, LONGEST), b_length = (int)strnlen(b, LONGEST);
  for (int j = 0; j <= b_length; j++) edits[0][j] = j;
  for (int i = 1; i <= a_length; i++) {
    edits[i][0] = i;
    for (int j = 1; j <= b_length; j++) {
      int64_t least = min64(edits[i - 1][j], edits[i][j - 1]) + 1;
      least = min64(least, edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1])) {
        least = min64(least, edits[i - 2][j - 2] + 1);
      }
      edits[i][j] = (int)least;
    }
  }
  return edits[a_length][b_length];
}

bool suggestion_offer(suggestion *suggestion, const char *candidate) {
  int distance = edit_distance(suggestion->typed, candidate);
  if (suggestion->nearest && distance >= suggestion->distance) return false;
  suggestion->nearest = candidate;
  suggestion->distance = distance;
  return true;
}

// Any looser, and ONNX's other operators would pass for slips: Conv for Cos, Resize for Size.
const char *suggestion_if_close(const suggestion *suggestion) {
  int most_slips = strlen(suggestion->typed) < 7 ? 1 : 2;
  return suggestion->distance <= most_slips ? suggestion->nearest : NULL;
}
