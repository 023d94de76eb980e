/* affine_map<(d0, d1) -> (d0 + 2 * d1, d1 floordiv 4)> */
#include "launcher/mlir/parser.h"

#include <string.h>

typedef struct {
    Parser *parser;
    Span loops[SHALE_MAX_DIMS];
    int loop_count, node_count;
} MapReader;

static const Affine *affine_new(MapReader *reader, Affine node)
{
    Parser *parser = reader->parser;
    if (++reader->node_count > MAX_AFFINE_NODES)
        parser_lack(parser, parser->at, "an affine map may have at most %d terms and operators",
                    MAX_AFFINE_NODES);
    if (node.value < -MAX_EXTENT || node.value > MAX_EXTENT)
        parser_lack(parser, parser->at, "an affine map's constants may be at most 2^56");
    return memcpy(module_take(parser->module, 1, sizeof node), &node, sizeof node);
}

static const Affine *affine_constant(MapReader *reader, int64_t value)
{
    return affine_new(reader, (Affine){.kind = AFFINE_CONSTANT, .value = value});
}

/* `left` times, over or modulo a constant. */
static const Affine *affine_scale(MapReader *reader, AffineKind kind, const Affine *left,
                                  int64_t right)
{
    if (left->kind != AFFINE_CONSTANT)
        return affine_new(reader, (Affine){.kind = kind, .left = left, .value = right});
    int64_t value = left->value;
    if (kind == AFFINE_MULTIPLY)
        return affine_constant(reader,
                               __builtin_mul_overflow(value, right, &value) ? INT64_MAX : value);
    int64_t rest = (value % right + right) % right;
    return affine_constant(reader, kind == AFFINE_MODULO
                                       ? rest
                                       : (value - rest) / right +
                                             (kind == AFFINE_CEIL_DIVIDE && rest != 0));
}

static const Affine *parse_sum(MapReader *reader);

static const Affine *parse_loop(MapReader *reader)
{
    Span name = lex_word(reader->parser);
    for (int i = 0; i < reader->loop_count; i++)
        if (spans_match(name, reader->loops[i]))
            return affine_new(reader, (Affine){.kind = AFFINE_LOOP, .value = i});
    parser_refuse(reader->parser, name.start, "expected one of the map's dimensions, or a number");
}

static const Affine *parse_factor(MapReader *reader)
{
    Parser *parser = reader->parser;
    const Affine *factor = NULL;
    parser_descend(parser);
    if (lex_accept(parser, "-")) {
        factor = affine_scale(reader, AFFINE_MULTIPLY, parse_factor(reader), -1);
    } else if (lex_accept(parser, "(")) {
        factor = parse_sum(reader);
        lex_expect(parser, ")");
    } else {
        factor = lex_at_number(parser) ? affine_constant(reader, lex_integer(parser))
                                       : parse_loop(reader);
    }
    parser_ascend(parser);
    return factor;
}

static const Affine *parse_product(MapReader *reader)
{
    Parser *parser = reader->parser;
    for (const Affine *left = parse_factor(reader);;) {
        const char *at = lex_here(parser);
        AffineKind kind = lex_accept(parser, "*")          ? AFFINE_MULTIPLY
                          : lex_accept(parser, "floordiv") ? AFFINE_FLOOR_DIVIDE
                          : lex_accept(parser, "ceildiv")  ? AFFINE_CEIL_DIVIDE
                          : lex_accept(parser, "mod")      ? AFFINE_MODULO
                                                           : AFFINE_ADD;
        if (kind == AFFINE_ADD)
            return left;
        const Affine *right = parse_factor(reader);
        if (kind == AFFINE_MULTIPLY && left->kind == AFFINE_CONSTANT)
            left = affine_scale(reader, kind, right, left->value);
        else if (right->kind == AFFINE_CONSTANT && (kind == AFFINE_MULTIPLY || right->value > 0))
            left = affine_scale(reader, kind, left, right->value);
        else
            parser_refuse(parser, at, "this is not affine: %s",
                          kind == AFFINE_MULTIPLY ? "one factor must be a constant"
                                                  : "the divisor must be a positive constant");
    }
}

static const Affine *parse_sum(MapReader *reader)
{
    for (const Affine *left = parse_product(reader);;) {
        bool subtracts = lex_accept(reader->parser, "-");
        if (!subtracts && !lex_accept(reader->parser, "+"))
            return left;
        const Affine *right = parse_product(reader);
        if (subtracts)
            right = affine_scale(reader, AFFINE_MULTIPLY, right, -1);
        left = left->kind == AFFINE_CONSTANT && right->kind == AFFINE_CONSTANT
                   ? affine_constant(reader, left->value + right->value)
                   : affine_new(reader, (Affine){.kind = AFFINE_ADD, .left = left, .right = right});
    }
}

const Attribute *parse_affine_map(Parser *parser)
{
    MapReader reader = {.parser = parser};
    AffineMap *map = module_take(parser->module, 1, sizeof *map);
    lex_expect(parser, "<");
    lex_expect(parser, "(");
    for (; lex_next(parser, reader.loop_count, ")"); reader.loop_count++) {
        if (reader.loop_count == SHALE_MAX_DIMS)
            parser_lack(parser, parser->at, "a map may have at most %d dimensions", SHALE_MAX_DIMS);
        reader.loops[reader.loop_count] = lex_word(parser);
        if (reader.loops[reader.loop_count].length == 0)
            lex_expected(parser, "a dimension's name");
    }
    map->loop_count = reader.loop_count;
    if (lex_accept(parser, "[") && !lex_accept(parser, "]"))
        parser_lack(parser, parser->at, "symbols in an affine map are not supported");
    lex_expect(parser, "->");
    lex_expect(parser, "(");
    for (; lex_next(parser, map->result_count, ")"); map->result_count++) {
        if (map->result_count == SHALE_MAX_DIMS)
            parser_lack(parser, parser->at, "a map may have at most %d results", SHALE_MAX_DIMS);
        map->results[map->result_count] = parse_sum(&reader);
    }
    lex_expect(parser, ">");
    Attribute *attribute = attribute_new(parser, ATTRIBUTE_MAP);
    attribute->map = map;
    return attribute;
}
