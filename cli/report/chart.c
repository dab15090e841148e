#include "report/chart.h"

#include <math.h>
#include <string.h>

#include "report/terminal.h"

// In pixels. Labels are monospaced, so their width is known without a browser.
enum { ROW = 22, HEAD = 20, GAP = 10, BARS_WIDTH = 360, LONGEST_LABEL = 80 };
static const double CHARACTER_WIDTH = 7.3;

static void html_text(FILE *file, const char *text) {
  for (; *text; text++) {
    if (strchr("<>&\"'", *text)) {
      fprintf(file, "&#%d;", *text);
    } else {
      fputc(*text, file);
    }
  }
}

void html_element(FILE *file, const char *tag, const char *text) {
  fprintf(file, "<%s>", tag);
  html_text(file, text);
  fprintf(file, "</%s>\n", tag);
}

static void svg_text(FILE *file, double x, int y, const char *class, const char *text) {
  fprintf(file, "<text x=\"%.1f\" y=\"%d\" class=\"%s\">", x, y, class);
  html_text(file, text);
  fputs("</text>\n", file);
}

void html_chart(FILE *file, const bar *bars, int count, const char *mark_label) {
  static const char *const classes[] = {"plain", "muted", "good", "bad"};
  double label_length = 0;
  double note_length = 0;
  double most = mark_label ? 1 : 1e-9;
  for (int i = 0; i < count; i++) {
    label_length = fmax(label_length, fmin(text_width(bars[i].label), LONGEST_LABEL));
    note_length = fmax(note_length, text_width(bars[i].note));
    most = fmax(most, bars[i].value);
  }
  double left = label_length * CHARACTER_WIDTH + GAP;
  double notes = left + BARS_WIDTH + GAP;
  int top = mark_label ? HEAD : 0;
  int height = top + count * ROW;
  fprintf(file, "<figure><svg width=\"%.0f\" height=\"%d\">\n",
          notes + note_length * CHARACTER_WIDTH, height);
  for (int i = 0; i < count; i++) {
    int y = top + i * ROW;
    svg_text(file, left - GAP, y + 15, "label", bars[i].label);
    fprintf(file,
            "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"14\" rx=\"2\" class=\"%s\"/>\n",
            left, y + 4, bars[i].value / most * BARS_WIDTH, classes[bars[i].style]);
    svg_text(file, bars[i].value > 0 ? notes : left, y + 15,
             bars[i].style == BAR_BAD ? "bad" : "note", bars[i].note);
  }
  if (mark_label) {
    double x = left + BARS_WIDTH / most;
    fprintf(file, "<path d=\"M%.1f %dV%d\"/>\n", x, top - 2, height);
    svg_text(file, x, top - 8, "mark", mark_label);
  }
  fputs("</svg></figure>\n", file);
}
