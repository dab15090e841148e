// Writing to a terminal, where names from files must not act as control sequences.
#pragma once

#include "common.h"

// The columns that UTF-8 text takes.
int text_width(const char *text);
// The width of a column of names once it holds this one too. A very long name sticks out.
int widen_column(int width, const char *name);
// Pads to `width` columns, and shows control characters as '?'.
void print_text(FILE *out, const char *text, int width);
// Prints the last error to standard error. A compiler's report in it keeps its lines.
void print_error(void);

// One line on standard error, if that is a terminal.
void progress_show(int done, int total, const char *name);
void progress_clear(void);
