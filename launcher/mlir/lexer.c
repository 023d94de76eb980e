#include "launcher/mlir/parser.h"

#include <stdlib.h>
#include <string.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool starts_word(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static bool continues_word(char c)
{
    return starts_word(c) || is_digit(c) || c == '.' || c == '$';
}

const char *lex_here(Parser *parser)
{
    for (const char *at = parser->at;;) {
        if (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r')
            at++;
        else if (at[0] == '/' && at[1] == '/')
            at += strcspn(at, "\r\n");
        else
            return parser->at = at;
    }
}

char lex_peek(Parser *parser)
{
    return *lex_here(parser);
}

bool lex_accept_span(Parser *parser, Span token)
{
    const char *at = lex_here(parser);
    if (strncmp(at, token.start, token.length) != 0 ||
        (starts_word(*at) && continues_word(at[token.length])))
        return false;
    parser->at += token.length;
    return true;
}

bool lex_accept(Parser *parser, const char *token)
{
    return lex_accept_span(parser, span_of(token));
}

_Noreturn void lex_expected(Parser *parser, const char *what)
{
    unsigned char next = (unsigned char)lex_peek(parser);
    parser_refuse(parser, parser->at, "expected %s%s", what,
                  next == 0     ? ", but the file ends"
                  : next < ' '  ? ", but found a control character"
                  : next >= 128 ? ", but found a character that is not ASCII"
                                : "");
}

void lex_expect(Parser *parser, const char *token)
{
    if (lex_accept(parser, token))
        return;
    char quoted[48] = "'";
    memcpy(stpncpy(quoted + 1, token, sizeof quoted - 3), "'", 2);
    lex_expected(parser, quoted);
}

bool lex_next(Parser *parser, int index, const char *closer)
{
    if (index == 0)
        return !lex_accept(parser, closer);
    if (lex_accept(parser, ","))
        return true;
    lex_expect(parser, closer);
    return false;
}

Span lex_word(Parser *parser)
{
    const char *start = lex_here(parser);
    if (starts_word(*start))
        while (continues_word(*parser->at))
            parser->at++;
    return (Span){start, (size_t)(parser->at - start)};
}

Span lex_name(Parser *parser, char sigil)
{
    lex_expect(parser, (char[]){sigil, '\0'});
    if (sigil == '@' && *parser->at == '"')
        return lex_string(parser);
    const char *start = parser->at;
    while (continues_word(*parser->at) || (*parser->at == '-' && parser->at[1] != '>'))
        parser->at++;
    if (parser->at == start)
        parser_refuse(parser, start, "expected a name after '%c'", sigil);
    return (Span){start, (size_t)(parser->at - start)};
}

Span lex_string(Parser *parser)
{
    lex_expect(parser, "\"");
    const char *start = parser->at, *at = start;
    while (*(at += strcspn(at, "\"\\\n")) == '\\' && at[1])
        at += 2;
    if (*at != '"')
        parser_refuse(parser, start - 1, "this string is not closed on its line");
    parser->at = at + 1;
    return (Span){start, (size_t)(at - start)};
}

bool lex_at_number(Parser *parser)
{
    const char *at = lex_here(parser);
    return is_digit(at[*at == '-']);
}

Number lex_number(Parser *parser)
{
    if (!lex_at_number(parser))
        lex_expected(parser, "a number");
    Number number = {.at = parser->at, .is_negative = *parser->at == '-'};
    const char *at = number.at + number.is_negative;
    number.is_hexadecimal = at[0] == '0' && at[1] == 'x';
    number.is_real = at[strspn(at, "0123456789")] == '.';
    char *end = NULL;
    if (number.is_real) {
        number.real = strtod_l(number.at, &end, parser->module->locale);
        parser->at = end;
        return number;
    }
    const unsigned base = number.is_hexadecimal ? 16 : 10;
    at += number.is_hexadecimal ? 2 : 0;
    parser->at = at + strspn(at, number.is_hexadecimal ? "0123456789abcdefABCDEF" : "0123456789");
    if (at == parser->at)
        parser_refuse(parser, at, "expected hexadecimal digits");
    for (; at < parser->at; at++) {
        unsigned digit = is_digit(*at) ? *at - '0' : (*at | 0x20) - 'a' + 10;
        if (__builtin_mul_overflow(number.magnitude, base, &number.magnitude) ||
            __builtin_add_overflow(number.magnitude, digit, &number.magnitude))
            parser_refuse(parser, number.at, "this integer does not fit in 64 bits");
    }
    if ((*at == 'e' || *at == 'E') && (is_digit(at[1]) || at[1] == '-' || at[1] == '+'))
        parser_refuse(parser, number.at, "a float needs a point before its exponent, as in 1.0e3");
    return number;
}

int64_t lex_integer(Parser *parser)
{
    Number number = lex_number(parser);
    if (number.is_real || number.magnitude > (uint64_t)INT64_MAX + number.is_negative)
        parser_refuse(parser, number.at, "expected an integer of 64 bits");
    return (int64_t)(number.is_negative ? -number.magnitude : number.magnitude);
}

void lex_skip_group(Parser *parser)
{
    const char *opener = lex_here(parser);
    if (!*opener || !strchr("<([{", *opener))
        lex_expected(parser, "an opening bracket");
    size_t depth = 0;
    do {
        char c = lex_peek(parser);
        if (c == '\0')
            parser_refuse(parser, opener, "this bracket is never closed");
        if (c == '"') {
            lex_string(parser);
        } else if (!lex_accept(parser, "->") && !lex_accept(parser, ">=")) {
            depth += strchr("<([{", c) != NULL;
            depth -= strchr(">)]}", c) != NULL;
            parser->at++;
        }
    } while (depth > 0);
}

void lex_skip_location(Parser *parser)
{
    if (lex_accept(parser, "loc"))
        lex_skip_group(parser);
}

void parser_descend(Parser *parser)
{
    if (++parser->nesting > MAX_NESTING)
        parser_lack(parser, lex_here(parser), "nesting is deeper than the limit of %d",
                    MAX_NESTING);
}

void parser_ascend(Parser *parser)
{
    parser->nesting--;
}
