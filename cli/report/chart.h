// HTML text and SVG bar charts.
#pragma once

#include "common.h"

typedef enum bar_style { BAR_PLAIN, BAR_MUTED, BAR_GOOD, BAR_BAD } bar_style;

typedef struct bar {
  const char *label, *note;
  double value;
  bar_style style;
} bar;

// Writes <TAG>text</TAG>, with the text escaped.
void html_element(FILE *file, const char *tag, const char *text);

// Horizontal bars from zero. With a `mark_label`, a line marks the value 1.
void html_chart(FILE *file, const bar *bars, int count, const char *mark_label);
