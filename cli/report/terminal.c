#include "report/terminal.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

int text_width(const char *text) {
  int width = 0;
  wchar_t character = 0;
  for (int bytes; (bytes = mbtowc(&character, text, MB_CUR_MAX)) > 0; text += bytes) {
    width += abs(wcwidth(character));  // A control character gives -1, and is shown as '?'.
  }
  return width;
}

static void print_safely(FILE *out, const char *text, bool keeps_lines) {
  for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
    bool is_wide_control = at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0;  // U+0080 to U+009F.
    at += is_wide_control;
    fputc(is_wide_control || (iscntrl(*at) && !(keeps_lines && *at == '\n')) ? '?' : *at, out);
  }
}

void print_text(FILE *out, const char *text, int width) {
  print_safely(out, text, false);
  for (int column = text_width(text); column < width; column++) fputc(' ', out);
}

int widen_column(int width, const char *name) {
  enum { WIDEST = 64 };
  int needed = text_width(name) < WIDEST ? text_width(name) : WIDEST;
  return needed > width ? needed : width;
}

void print_error(void) {
  fflush(stdout);
  fputs("wgops: ", stderr);
  print_safely(stderr, wgops_last_error(), true);
  fputc('\n', stderr);
}

void progress_show(int done, int total, const char *name) {
  if (!isatty(STDERR_FILENO)) return;
  char line[72];
  snprintf(line, sizeof line, "[%d/%d] %s", done + 1, total, name);
  print_text(stderr, line, 0);
}

void progress_clear(void) {
  if (isatty(STDERR_FILENO)) fputs("\r\033[K", stderr);
}
