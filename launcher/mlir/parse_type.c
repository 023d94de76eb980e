#include "launcher/mlir/parser.h"

#include <stdlib.h>

const MlirType *parser_retype(Parser *parser, const MlirType *type, const Element *element)
{
    MlirType *result = module_take(parser->module, 1, sizeof *result);
    *result = *type;
    result->element = element;
    return result;
}

const MlirType *parser_scalar_type(Parser *parser, const Element *element)
{
    return parser_retype(parser, &(MlirType){0}, element);
}

bool parser_at_type(Parser *parser)
{
    const char *start = lex_here(parser);
    Span word = lex_word(parser);
    parser->at = start;
    return *start == '!' || span_is(word, "tensor") || span_is(word, "complex") ||
           element_named(word);
}

static const MlirType *parse_alias(Parser *parser)
{
    const char *at = lex_here(parser);
    Span name = lex_name(parser, '!');
    const MlirType *type = names_find(&parser->module->names, '!', name);
    if (!type)
        parser_lack(parser, at, "the type '!%.*s' is neither an alias nor supported",
                    SPAN_ARGUMENTS(name));
    return type;
}

static const Element *parse_element(Parser *parser)
{
    const char *at = lex_here(parser);
    if (*at == '!') {
        const MlirType *type = parse_alias(parser);
        if (type->is_tensor)
            parser_refuse(parser, at, "a tensor's elements cannot be tensors");
        return type->element;
    }
    Span word = lex_word(parser);
    if (word.length == 0)
        lex_expected(parser, "a type");
    const Element *element = element_named(word);
    if (span_is(word, "complex")) {
        lex_expect(parser, "<");
        const Element *part = element_named(lex_word(parser));
        lex_expect(parser, ">");
        word.length = (size_t)(parser->at - word.start);
        element = part && part->kind == REAL ? element_sized(COMPLEX, 2 * part->bits) : NULL;
    }
    if (!element)
        parser_lack(parser, at, "the type '%.*s' is not supported", SPAN_ARGUMENTS(word));
    return element;
}

/* Sizes are decimal, even where "0x4" looks otherwise. */
static Dims parse_shape(Parser *parser)
{
    const char *start = lex_here(parser);
    Dims shape = {0}, known = {0};
    for (char c = *start; c == '?' || (c == '*' && !shape.count) || (c >= '0' && c <= '9');
         c = lex_peek(parser)) {
        if (shape.count == SHALE_MAX_DIMS)
            parser_lack(parser, start, "a tensor may have at most %d dimensions", SHALE_MAX_DIMS);
        char *end = (char *)parser->at + 1;
        int64_t size = c == '?' || c == '*' ? DYNAMIC : strtoll(parser->at, &end, 10);
        shape.at[shape.count++] = size;
        known.at[known.count++] = size == DYNAMIC ? 1 : size;
        parser->at = end;
        if (lex_peek(parser) != 'x')
            lex_expected(parser, "'x' after a size");
        parser->at++;
        if (c == '*')
            return (Dims){.count = UNRANKED};
    }
    if (dims_product(&known) == DYNAMIC)
        parser_lack(parser, start, "a tensor may have at most 2^56 elements");
    return shape;
}

const MlirType *parse_type(Parser *parser)
{
    if (lex_peek(parser) == '!')
        return parse_alias(parser);
    if (!lex_accept(parser, "tensor"))
        return parser_scalar_type(parser, parse_element(parser));
    lex_expect(parser, "<");
    MlirType type = {.is_tensor = true, .shape = parse_shape(parser)};
    const Element *element = parse_element(parser);
    if (lex_peek(parser) == ',')
        parser_lack(parser, parser->at, "a tensor's encoding is not supported");
    lex_expect(parser, ">");
    return parser_retype(parser, &type, element);
}

Types parse_result_types(Parser *parser)
{
    Types types = {0};
    bool is_list = lex_accept(parser, "(");
    while (is_list ? lex_next(parser, types.count, ")") : types.count == 0) {
        const MlirType *type = parse_type(parser);
        APPEND(parser->module, types, type);
    }
    return types;
}

const Attribute *parse_signature(Parser *parser)
{
    if (lex_peek(parser) != '(')
        lex_expected(parser, "a function type");
    Attribute *signature = attribute_new(parser, ATTRIBUTE_SIGNATURE);
    signature->inputs = parse_result_types(parser);
    lex_expect(parser, "->");
    signature->outputs = parse_result_types(parser);
    return signature;
}
