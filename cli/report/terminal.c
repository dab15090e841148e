#include "report/terminal.h"

#include <ctype.h>
#include <unistd.h>

static void print_safely(FILE *out, const char *text, int width, bool keeps_lines) {
  for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
    fputc(iscntrl(*at) && !(keeps_lines && *at == '\n') ? '?' : *at, out);
    bool continues_character = (*at & 0xC0) == 0x80;
    if (width && !continues_character) width--;
  }
  fprintf(out, "%*s", width, "");
}

void print_text(FILE *out, const char *text, int width) { print_safely(out, text, width, false); }

void print_error(void) {
  fflush(stdout);
  fputs("wgops: ", stderr);
  print_safely(stderr, wgops_last_error(), 0, true);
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
