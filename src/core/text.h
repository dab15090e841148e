// A string builder that keeps its first error, and spelling suggestions.
#pragma once

#include "core/status.h"

// A zeroed text is empty and ready.
typedef struct text {
  char *chars;
  size_t length, capacity;
  bool failed;
} text;

__attribute__((format(printf, 2, 3))) void text_add(text *text, const char *format, ...);
// The string so far, never NULL.
const char *text_string(const text *text);
wgops_status text_status(const text *text);
void text_free(text *text);

// Finds the candidate that a mistyped word most resembles: offer each in turn.
typedef struct suggestion {
  const char *typed;
  const char *nearest;
  int distance;
} suggestion;

// Returns whether it is the nearest so far.
bool suggestion_offer(suggestion *suggestion, const char *candidate);
// The nearest, if it is close enough for a slip of the fingers; or NULL.
const char *suggestion_if_close(const suggestion *suggestion);
