// A precedence-climbing parser for arithmetic written as in C.
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/status.h"
#include "wgops_lab.h"

enum { MAX_DEPTH = 64 };

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

typedef struct parser {
  const char *formula, *at;
  int depth;
  wgops_status (*visit)(const wgops_term *term, void *context);
  void *context;
} parser;

// A symbol comes before any that it starts with.
static const struct {
  const char *symbol, *name;
  int precedence;
} infixes[] = {
    {"||", "or", 1},        {"&&", "and", 2},        {"==", "equal", 3},
    {"!=", "not_equal", 3}, {"<=", "less_equal", 4}, {">=", "greater_equal", 4},
    {"<", "less", 4},       {">", "greater", 4},     {"+", "add", 5},
    {"-", "sub", 5},        {"*", "mul", 6},         {"/", "div", 6},
    {"%", "rem", 6},
};

static wgops_status parse_choice(parser *parser);
static wgops_status parse_operand(parser *parser);

static bool next_is(parser *parser, const char *symbol) {
  parser->at += strspn(parser->at, " \t\r\n");
  return strncmp(parser->at, symbol, strlen(symbol)) == 0;
}

static bool take(parser *parser, const char *symbol) {
  if (!next_is(parser, symbol)) return false;
  parser->at += strlen(symbol);
  return true;
}

static wgops_status expected(const parser *parser, const char *what) {
  return fail(WGOPS_INVALID, "expected %s at character %td of \"%.200s\"", what,
              parser->at - parser->formula + 1, parser->formula);
}

static wgops_status emit_call(parser *parser, const char *name, int arg_count) {
  wgops_term term = {.kind = WGOPS_TERM_CALL, .arg_count = arg_count};
  snprintf(term.name, sizeof term.name, "%s", name);
  return parser->visit(&term, parser->context);
}

// Every recursion that the text can prolong passes through here.
static wgops_status parse_nested(parser *parser, wgops_status (*parse)(struct parser *)) {
  if (parser->depth == MAX_DEPTH) {
    return fail(WGOPS_INVALID, "the formula is nested past the limit of %d", MAX_DEPTH);
  }
  parser->depth++;
  wgops_status status = parse(parser);
  parser->depth--;
  return status;
}

static wgops_status take_name(parser *parser, size_t length, wgops_term *term) {
  if (length >= sizeof term->name) return expected(parser, "a name of at most 63 characters");
  memcpy(term->name, parser->at, length);
  parser->at += length;
  return WGOPS_OK;
}

static wgops_status parse_number(parser *parser) {
  // The host program's locale may have a decimal comma.
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  if (!plain) return fail_no_memory();
  locale_t previous = uselocale(plain);
  char *end = NULL;
  wgops_term term = {.kind = WGOPS_TERM_NUMBER, .number = strtod(parser->at, &end)};
  uselocale(previous);
  freelocale(plain);
  if (end == parser->at) return expected(parser, "a number");
  parser->at = end;
  return parser->visit(&term, parser->context);
}

static wgops_status parse_text(parser *parser) {
  const char quote[] = {*parser->at++, 0};
  wgops_term term = {.kind = WGOPS_TERM_TEXT};
  TRY(take_name(parser, strcspn(parser->at, quote), &term));
  if (!take(parser, quote)) return expected(parser, "a closing quote");
  return parser->visit(&term, parser->context);
}

static wgops_status parse_name_or_call(parser *parser) {
  wgops_term term = {.kind = WGOPS_TERM_NAME};
  TRY(take_name(parser, strspn(parser->at, LETTERS DIGITS "."), &term));
  if (!take(parser, "(")) return parser->visit(&term, parser->context);
  int arg_count = 0;
  for (; !take(parser, ")"); arg_count++) {
    if (arg_count && !take(parser, ",")) return expected(parser, "',' or ')'");
    TRY(parse_nested(parser, parse_choice));
  }
  return emit_call(parser, term.name, arg_count);
}

static wgops_status parse_prefixed(parser *parser, const char *name) {
  TRY(parse_nested(parser, parse_operand));
  return emit_call(parser, name, 1);
}

static wgops_status parse_operand(parser *parser) {
  if (take(parser, "-")) return parse_prefixed(parser, "neg");
  if (take(parser, "!")) return parse_prefixed(parser, "not");
  if (take(parser, "+")) return parse_nested(parser, parse_operand);
  if (take(parser, "(")) {
    TRY(parse_nested(parser, parse_choice));
    return take(parser, ")") ? WGOPS_OK : expected(parser, "')'");
  }
  char first = *parser->at;
  if (first == '"' || first == '\'') return parse_text(parser);
  if (first && strchr(DIGITS ".", first)) return parse_number(parser);
  if (first && strchr(LETTERS, first)) return parse_name_or_call(parser);
  return expected(parser, "a number, a name or '('");
}

static wgops_status parse_infixes(parser *parser, int least_precedence) {
  TRY(parse_operand(parser));
  for (;;) {
    int i = 0;
    while (i < COUNT_OF(infixes) && !next_is(parser, infixes[i].symbol)) i++;
    if (i == COUNT_OF(infixes) || infixes[i].precedence < least_precedence) return WGOPS_OK;
    parser->at += strlen(infixes[i].symbol);
    TRY(parse_infixes(parser, infixes[i].precedence + 1));
    TRY(emit_call(parser, infixes[i].name, 2));
  }
}

static wgops_status parse_choice(parser *parser) {
  TRY(parse_infixes(parser, 1));
  if (!take(parser, "?")) return WGOPS_OK;
  TRY(parse_nested(parser, parse_choice));
  if (!take(parser, ":")) return expected(parser, "':'");
  TRY(parse_nested(parser, parse_choice));
  return emit_call(parser, "select", 3);
}

wgops_status wgops_formula_parse(const char *formula,
                                 wgops_status (*visit)(const wgops_term *term, void *context),
                                 void *context) {
  REQUIRE(formula);
  REQUIRE(visit);
  parser parser = {.formula = formula, .at = formula, .visit = visit, .context = context};
  TRY(parse_choice(&parser));
  return *parser.at ? expected(&parser, "an operator") : WGOPS_OK;
}
