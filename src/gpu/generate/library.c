#include "gpu/generate/library.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"

extern const char wgsl_library_source[];  // From cmake/embed.cmake.

// ---- Reading WGSL -----------------------------------------------------------------------------

typedef struct span {
  const char *start, *end;
} span;

typedef struct declaration {
  span name, code;
} declaration;

static int span_length(span span) { return (int)(span.end - span.start); }

static bool span_is(span span, const char *word) {
  size_t length = strlen(word);
  return (size_t)span_length(span) == length && memcmp(span.start, word, length) == 0;
}

static bool is_word_char(char c) { return isalnum((unsigned char)c) || c == '_'; }

// The first word or single symbol from `at` on; empty at the end. A member or an attribute keeps
// its `.` or `@`, so that it matches no declaration's name.
static span next_token(const char *at) {
  at += strspn(at, " \t\r\n");
  while (at[0] == '/' && at[1] == '/') {
    at += strcspn(at, "\n");
    at += strspn(at, " \t\r\n");
  }
  if (!*at) return (span){at, at};
  const char *end = at + 1;
  if (is_word_char(*at) || *at == '.' || *at == '@') {
    while (is_word_char(*end)) end++;
  }
  return (span){at, end};
}

// The name that `token` introduces, if it is a declaration's keyword; else nothing.
static span name_after(span token) {
  static const char *const keywords[] = {"fn", "const", "struct", "var", "alias", "override"};
  for (int i = 0; i < COUNT_OF(keywords); i++) {
    if (!span_is(token, keywords[i])) continue;
    span name = next_token(token.end);
    return span_is(name, "<") ? next_token(name.end + strcspn(name.end, ">") + 1) : name;
  }
  return (span){0};
}

// Reads the next top-level declaration, with its attributes, and moves `at` past it.
static bool next_declaration(const char **at, declaration *out_declaration) {
  span token = next_token(*at);
  declaration found = {.code = token};
  for (int depth = 0; *token.start; token = next_token(token.end)) {
    char symbol = *token.start;
    if (!found.name.start) found.name = name_after(token);
    depth += (symbol == '{') - (symbol == '}');
    if (depth > 0 || (symbol != '}' && symbol != ';')) continue;
    *at = found.code.end = token.end;
    if (found.name.start) {
      *out_declaration = found;
      return true;
    }
    found.code = next_token(token.end);  // That was a directive or a stray semicolon.
  }
  return false;
}

// ---- The index --------------------------------------------------------------------------------

enum { MAX_DECLARATIONS = 1024 };

static declaration library[MAX_DECLARATIONS];  // Sorted by name.
static size_t library_count;

static int compare_names(const void *left, const void *right) {
  span a = ((const declaration *)left)->name;
  span b = ((const declaration *)right)->name;
  int longer = span_length(a) - span_length(b);
  return longer ? longer : memcmp(a.start, b.start, (size_t)span_length(a));
}

static void index_library(void) {
  const char *at = wgsl_library_source;
  while (library_count < MAX_DECLARATIONS && next_declaration(&at, &library[library_count])) {
    library_count++;
  }
  qsort(library, library_count, sizeof *library, compare_names);
}

static const declaration *find_declaration(span name) {
  return bsearch(&(declaration){.name = name}, library, library_count, sizeof *library,
                 compare_names);
}

// ---- Linking ----------------------------------------------------------------------------------

typedef struct linker {
  bool declared[MAX_DECLARATIONS];
  const declaration *needed[MAX_DECLARATIONS];
  int needed_count;
} linker;

static void need_names_in(linker *linker, span code) {
  for (span token = next_token(code.start); token.start < code.end; token = next_token(token.end)) {
    const declaration *found = is_word_char(*token.start) ? find_declaration(token) : NULL;
    if (!found || linker->declared[found - library]) continue;
    linker->declared[found - library] = true;
    linker->needed[linker->needed_count++] = found;
  }
}

wgops_status wgsl_link(text *shader) {
  static pthread_once_t indexed = PTHREAD_ONCE_INIT;
  pthread_once(&indexed, index_library);
  TRY(text_status(shader));

  linker linker = {0};
  declaration own;
  for (const char *at = shader->chars; next_declaration(&at, &own);) {
    const declaration *replaced = find_declaration(own.name);
    if (replaced) linker.declared[replaced - library] = true;
  }
  need_names_in(&linker, (span){shader->chars, shader->chars + shader->length});
  for (int i = 0; i < linker.needed_count; i++) {
    span code = linker.needed[i]->code;
    text_add(shader, "\n%.*s\n", span_length(code), code.start);
    need_names_in(&linker, code);
  }
  return text_status(shader);
}
