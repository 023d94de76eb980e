/* The custom syntaxes. An opcode's format is a list of these, with spaces between:
 *
 *   %  %*        an operand; any number of them, with commas
 *   %[key]       a list such as [0, %i], with markers in the attribute `key` for its operands
 *   $key  {}     the attribute `key`; an optional dictionary
 *   <>           a group in angle brackets that means nothing here
 *   ^  &         a region; whatever the opcode's own `parse` reads
 *   ?( ... )?    an optional part, present if its leading tokens are
 *   T  T*  T0    the type of the next operand; of all that are left; of the one with that number
 *   R  R*        the result's type; one type, or a list in parentheses
 *   R0  E  I     nothing: the result has that operand's type, operand 0's element, or is an index
 *   F            (operand types) -> result types
 *   S  B  W      F, or else one type for all of the operands and, in turn: the result too; a
 *                result of i1; the result, after an optional type for the condition
 *   O            the types of all operands, which the results have too
 *
 * Anything else stands for itself. */
#include "launcher/mlir/parser.h"

#include <string.h>

static Span format_next(const char **format)
{
    Span token = {*format, strcspn(*format, " ")};
    *format += token.length + ((*format)[token.length] == ' ');
    return token;
}

static bool token_is_literal(Span token)
{
    return !strchr("%$^&?", *token.start) && !(*token.start >= 'A' && *token.start <= 'Z') &&
           !span_is(token, "{}") && !span_is(token, "<>");
}

/* A comma that no operand follows is left for the rest of the format. */
static void parse_operands(Parser *parser, Operation *op)
{
    for (const char *end = parser->at; lex_peek(parser) == '%' || (parser->at = end, false);) {
        parse_operand(parser, op);
        end = parser->at;
        if (!lex_accept(parser, ","))
            return;
    }
}

static void parse_mixed_list(Parser *parser, Operation *op, Span key)
{
    Attribute *list = attribute_new(parser, ATTRIBUTE_LIST);
    lex_expect(parser, "[");
    while (lex_next(parser, list->count, "]")) {
        int64_t value = DYNAMIC;
        if (lex_peek(parser) == '%')
            parse_operand(parser, op);
        else
            value = lex_integer(parser);
        attribute_append(parser, list, attribute_integer(parser, value));
    }
    attribute_put(parser, &op->attributes, key, list);
}

static void parse_operand_type(Parser *parser, Operation *op, int index)
{
    const char *at = lex_here(parser);
    operation_match_type(parser, op, index, parse_type(parser), at);
}

static void parse_remaining_types(Parser *parser, Operation *op)
{
    for (const int first = parser->typed; parser->typed < op->operands.count; parser->typed++) {
        if (parser->typed > first)
            lex_expect(parser, ",");
        parse_operand_type(parser, op, parser->typed);
    }
}

static void parse_shared_type(Parser *parser, Operation *op, char form)
{
    const char *at = lex_here(parser);
    const MlirType *type = parse_type(parser);
    if (form == 'W' && lex_accept(parser, ",")) {
        operation_match_type(parser, op, 0, type, at);
        at = lex_here(parser);
        type = parse_type(parser);
    }
    for (int i = form == 'W'; i < op->operands.count; i++)
        operation_match_type(parser, op, i, type, at);
    operation_add_result(parser, op,
                         form == 'B' ? parser_retype(parser, type, element_of(SHALE_BOOL)) : type);
}

static void parse_types(Parser *parser, Operation *op, Span token)
{
    const char form = token.start[0], modifier = (char)(token.length > 1 ? token.start[1] : 0);
    if (form == 'T' && modifier == '*') {
        parse_remaining_types(parser, op);
    } else if (form == 'T') {
        parse_operand_type(parser, op, modifier ? modifier - '0' : parser->typed++);
    } else if (form == 'E' || form == 'I') {
        const Element *element = form == 'E' ? op->operands.at[0]->type->element : element_index();
        operation_add_result(parser, op, parser_scalar_type(parser, element));
    } else if (form == 'R' && modifier == '*') {
        Types types = parse_result_types(parser);
        for (int i = 0; i < types.count; i++)
            operation_add_result(parser, op, types.at[i]);
    } else if (form == 'R') {
        operation_add_result(parser, op,
                             modifier ? op->operands.at[modifier - '0']->type : parse_type(parser));
    } else if (form == 'O') {
        parse_remaining_types(parser, op);
        for (int i = 0; i < op->operands.count; i++)
            operation_add_result(parser, op, op->operands.at[i]->type);
    } else if (form == 'F' || lex_peek(parser) == '(') {
        parse_operation_signature(parser, op);
    } else {
        parse_shared_type(parser, op, form);
    }
}

/* Reads an optional part's leading tokens, or else moves `format` past the part. */
static void parse_option(Parser *parser, const char **format)
{
    const char *start = parser->at;
    for (const char *rest = *format;; *format = rest) {
        Span token = format_next(&rest);
        if (span_is(token, ")?") || !token_is_literal(token))
            return;
        if (!lex_accept_span(parser, token))
            break;
    }
    parser->at = start;
    *format = strstr(*format, ")?");
}

static void parse_literal(Parser *parser, Span token)
{
    char text[40] = "";
    memcpy(text, token.start, token.length);
    lex_expect(parser, text);
}

void parse_format(Parser *parser, Operation *op, const char *format)
{
    while (*format) {
        Span token = format_next(&format);
        if (span_is(token, ")?"))
            continue;
        if (token_is_literal(token))
            parse_literal(parser, token);
        else if (*token.start == '?')
            parse_option(parser, &format);
        else if (span_is(token, "%"))
            parse_operand(parser, op);
        else if (span_is(token, "%*"))
            parse_operands(parser, op);
        else if (*token.start == '%')
            parse_mixed_list(parser, op, (Span){token.start + 2, token.length - 3});
        else if (*token.start == '$')
            attribute_put(parser, &op->attributes, (Span){token.start + 1, token.length - 1},
                          parse_bare_attribute(parser));
        else if (*token.start == '{')
            parse_attributes(parser, op);
        else if (*token.start == '<')
            lex_skip_group(parser);
        else if (*token.start == '^')
            parse_region(parser, op, NULL);
        else if (*token.start == '&')
            op->opcode->parse(parser, op);
        else
            parse_types(parser, op, token);
    }
}
