#include "launcher/mlir/parser.h"

/* ---- Making attributes ---- */

Attribute *attribute_new(Parser *parser, AttributeKind kind)
{
    Attribute *attribute = module_take(parser->module, 1, sizeof *attribute);
    attribute->kind = kind;
    return attribute;
}

const Attribute *attribute_integer(Parser *parser, int64_t value)
{
    static const MlirType untyped = {0};
    Attribute *attribute = attribute_new(parser, ATTRIBUTE_INTEGER);
    attribute->integer = value;
    attribute->type = &untyped;
    return attribute;
}

const Attribute *attribute_word(Parser *parser, Span text)
{
    Attribute *attribute = attribute_new(parser, ATTRIBUTE_WORD);
    attribute->text = text;
    return attribute;
}

void attribute_append(Parser *parser, Attribute *list, const Attribute *item)
{
    list->items = module_grow(parser->module, (void *)list->items, list->count, sizeof(void *));
    list->items[list->count++] = item;
}

void attribute_put(Parser *parser, Attribute *dictionary, Span key, const Attribute *value)
{
    if (dictionary->count == MAX_ENTRIES)
        parser_lack(parser, parser->at, "a dictionary may have at most %d entries", MAX_ENTRIES);
    for (int i = 0; i < dictionary->count; i++)
        if (spans_match(dictionary->keys[i], key))
            parser_refuse(parser, parser->at, "'%.*s' is given twice", SPAN_ARGUMENTS(key));
    dictionary->keys = module_grow(parser->module, dictionary->keys, dictionary->count, sizeof key);
    dictionary->keys[dictionary->count] = key;
    attribute_append(parser, dictionary, value);
}

void operation_put(Parser *parser, Operation *op, const char *key, const Attribute *value)
{
    attribute_put(parser, &op->attributes, span_of(key), value);
}

/* ---- Reading them ---- */

void parse_entries(Parser *parser, Attribute *dictionary, const char *closer)
{
    for (int i = 0; lex_next(parser, i, closer); i++) {
        Span key = lex_peek(parser) == '"' ? lex_string(parser) : lex_word(parser);
        if (key.length == 0)
            lex_expected(parser, "an attribute's name");
        attribute_put(parser, dictionary, key,
                      lex_accept(parser, "=") ? parse_attribute(parser)
                                              : attribute_new(parser, ATTRIBUTE_OPAQUE));
    }
}

void parse_attributes(Parser *parser, Operation *op)
{
    if (lex_accept(parser, "{"))
        parse_entries(parser, &op->attributes, "}");
}

static const Attribute *parse_items(Parser *parser, const Attribute *(*parse_item)(Parser *),
                                    const char *closer)
{
    Attribute *list = attribute_new(parser, ATTRIBUTE_LIST);
    while (lex_next(parser, list->count, closer))
        attribute_append(parser, list, parse_item(parser));
    return list;
}

/* <i64: 1, 2> */
static const Attribute *parse_array(Parser *parser)
{
    lex_expect(parser, "<");
    parse_type(parser);
    lex_accept(parser, ":");
    return parse_items(parser, parse_bare_attribute, ">");
}

/* <key = value, ...> */
static const Attribute *parse_fields(Parser *parser)
{
    Attribute *fields = attribute_new(parser, ATTRIBUTE_DICTIONARY);
    lex_expect(parser, "<");
    parse_entries(parser, fields, ">");
    return fields;
}

/* <parallel>, or <comparison_direction LT>, where the last word is the member. */
static const Attribute *parse_member(Parser *parser)
{
    lex_expect(parser, "<");
    Span first = lex_word(parser), second = lex_word(parser);
    lex_expect(parser, ">");
    return attribute_word(parser, second.length ? second : first);
}

static const Attribute *parse_convolution(Parser *parser)
{
    lex_expect(parser, "<");
    const Attribute *dimensions = parse_convolution_dimensions(parser);
    lex_expect(parser, ">");
    return dimensions;
}

static const Attribute *parse_shardings(Parser *parser)
{
    lex_expect(parser, "<");
    lex_expect(parser, "[");
    const Attribute *list = parse_items(parser, parse_sharding, "]");
    lex_expect(parser, ">");
    return list;
}

static const struct {
    const char *name;
    const Attribute *(*parse)(Parser *parser);
} syntaxes[] = {
    {"dense", parse_dense},
    {"array", parse_array},
    {"affine_map", parse_affine_map},
    {"#linalg.iterator_type", parse_member},
    {"#linalg.type_fn", parse_member},
    {"#stablehlo", parse_member},
    {"#stablehlo.dot", parse_fields},
    {"#stablehlo.gather", parse_fields},
    {"#stablehlo.scatter", parse_fields},
    {"#stablehlo.conv", parse_convolution},
    {"#sdy.mesh", parse_mesh},
    {"#sdy.sharding", parse_sharding},
    {"#sdy.sharding_per_value", parse_shardings},
};

/* Whatever starts with a word or with '#'. */
static const Attribute *parse_named(Parser *parser)
{
    const char *at = lex_here(parser);
    Span name = *at == '#' ? lex_name(parser, '#') : lex_word(parser);
    if (name.length == 0)
        lex_expected(parser, "an attribute");
    Span whole = {at, (size_t)(parser->at - at)};
    for (size_t i = 0; i < sizeof syntaxes / sizeof *syntaxes; i++)
        if (span_is(whole, syntaxes[i].name) && lex_peek(parser) == '<')
            return syntaxes[i].parse(parser);
    if (span_is(whole, "dense_resource") || span_is(whole, "sparse"))
        parser_lack(parser, at, "'%.*s' constants are not supported; use 'dense'",
                    SPAN_ARGUMENTS(whole));
    if (*parser->at == '<' || span_is(whole, "loc")) {
        lex_skip_group(parser);
        return attribute_new(parser, ATTRIBUTE_OPAQUE);
    }
    if (*at != '#')
        return attribute_word(parser, name);
    const Attribute *aliased = names_find(&parser->module->names, '#', name);
    if (!aliased)
        parser_refuse(parser, at, "the alias '%.*s' is not defined", SPAN_ARGUMENTS(whole));
    return aliased;
}

static bool parser_at_scalar(Parser *parser)
{
    const char *start = lex_here(parser);
    bool found = lex_at_number(parser) || lex_accept(parser, "true") || lex_accept(parser, "false");
    parser->at = start;
    return found;
}

static const Attribute *parse_any(Parser *parser, bool may_have_type)
{
    if (parser_at_scalar(parser))
        return parse_scalar(parser, may_have_type);
    if (lex_accept(parser, "["))
        return parse_items(parser, parse_attribute, "]");
    if (lex_accept(parser, "{")) {
        Attribute *dictionary = attribute_new(parser, ATTRIBUTE_DICTIONARY);
        parse_entries(parser, dictionary, "}");
        return dictionary;
    }
    if (*parser->at == '"')
        return attribute_word(parser, lex_string(parser));
    if (*parser->at == '@')
        return attribute_word(parser, lex_name(parser, '@'));
    if (*parser->at == '(')
        return parse_signature(parser);
    if (!parser_at_type(parser))
        return parse_named(parser);
    parse_type(parser);
    return attribute_new(parser, ATTRIBUTE_OPAQUE);
}

static const Attribute *parse_nested(Parser *parser, bool may_have_type)
{
    parser_descend(parser);
    const Attribute *attribute = parse_any(parser, may_have_type);
    parser_ascend(parser);
    return attribute;
}

const Attribute *parse_attribute(Parser *parser)
{
    return parse_nested(parser, true);
}

const Attribute *parse_bare_attribute(Parser *parser)
{
    return parse_nested(parser, false);
}
