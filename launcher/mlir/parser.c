/* Operations, regions and the names of values. The custom syntaxes are in the dialects' tables. */
#include "launcher/mlir/parser.h"

#include <stdio.h>
#include <string.h>

/* The sigil under which the table of names holds opcodes. */
#define OPCODE 'o'

static const Opcode *const dialects[] = {
    func_opcodes,         scf_opcodes,       arith_opcodes,       tensor_opcodes,
    tensor_slice_opcodes, linalg_opcodes,    sdy_opcodes,         check_opcodes,
    hlo_scalar_opcodes,   hlo_shape_opcodes, hlo_control_opcodes, hlo_reduce_opcodes,
    hlo_product_opcodes,  hlo_index_opcodes, hlo_sort_opcodes,
};

/* ---- Values ---- */

/* "%name" stands for `count` variables, which "%name#1" chooses among. */
struct Definition {
    Span name;
    int count;
    Variable **variables;
    Definition *next;
};

static void parser_define(Parser *parser, Span name, int count, Variable **variables)
{
    if (names_find(&parser->module->names, '%', name))
        parser_refuse(parser, name.start - 1, "%%%.*s is already defined", SPAN_ARGUMENTS(name));
    Definition *definition = module_take(parser->module, 1, sizeof *definition);
    *definition = (Definition){name, count, variables, parser->definitions};
    parser->definitions = definition;
    module_bind(parser->module, '%', name, definition);
}

static void variables_add(Parser *parser, Variables *list, const MlirType *type, Operation *definer)
{
    Variable *variable = module_take(parser->module, 1, sizeof *variable);
    variable->type = type;
    variable->definer = definer;
    APPEND(parser->module, *list, variable);
}

void operation_add_result(Parser *parser, Operation *op, const MlirType *type)
{
    variables_add(parser, &op->results, type, op);
}

void parse_operand(Parser *parser, Operation *op)
{
    const char *at = lex_here(parser);
    if (*at != '%')
        lex_expected(parser, "a value, such as %0");
    Span name = lex_name(parser, '%');
    const Definition *definition = names_find(&parser->module->names, '%', name);
    if (!definition)
        parser_refuse(parser, at, "%%%.*s is not defined here", SPAN_ARGUMENTS(name));
    int64_t index = *parser->at == '#' && lex_accept(parser, "#") ? lex_integer(parser) : 0;
    if (index < 0 || index >= definition->count)
        parser_refuse(parser, at, "%%%.*s has only %d values", SPAN_ARGUMENTS(name),
                      definition->count);
    APPEND(parser->module, op->operands, definition->variables[index]);
}

void operation_match_type(Parser *parser, const Operation *op, int index, const MlirType *type,
                          const char *at)
{
    if (index >= op->operands.count)
        parser_refuse(parser, at, "there are more types than operands");
    const MlirType *actual = op->operands.at[index]->type;
    if (!types_equal(actual, type))
        parser_refuse(parser, at, "operand %d is %s, not %s", index, type_phrase(actual).text,
                      type_phrase(type).text);
}

void parse_operation_signature(Parser *parser, Operation *op)
{
    const char *at = lex_here(parser);
    const Attribute *signature = parse_signature(parser);
    if (signature->inputs.count < op->operands.count)
        parser_refuse(parser, at, "there are fewer types than operands");
    for (int i = 0; i < signature->inputs.count; i++)
        operation_match_type(parser, op, i, signature->inputs.at[i], at);
    for (int i = 0; i < signature->outputs.count; i++)
        operation_add_result(parser, op, signature->outputs.at[i]);
}

NamedArgument *parse_parameter(Parser *parser, Parameters *parameters)
{
    NamedArgument *parameter = module_take(parser->module, 1, sizeof *parameter);
    parameter->name = lex_name(parser, '%');
    return APPEND(parser->module, *parameters, parameter);
}

NamedArgument *parse_typed_parameter(Parser *parser, Parameters *parameters)
{
    NamedArgument *parameter = parse_parameter(parser, parameters);
    lex_expect(parser, ":");
    parameter->type = parse_type(parser);
    lex_skip_location(parser);
    return parameter;
}

/* ---- Operations ---- */

static const Opcode *parse_opcode(Parser *parser)
{
    const char *at = lex_here(parser);
    Span name = *at == '"' ? lex_string(parser) : lex_word(parser);
    if (name.length == 0)
        lex_expected(parser, "an operation");
    const Opcode *opcode = names_find(&parser->module->names, OPCODE, name);
    /* These two dialects' prefixes may be left out. */
    if (!opcode && *at != '"') {
        char full[32];
        (void)snprintf(full, sizeof full, "%s.%.*s", span_is(name, "module") ? "builtin" : "func",
                       SPAN_ARGUMENTS(name));
        opcode = names_find(&parser->module->names, OPCODE, span_of(full));
    }
    if (!opcode)
        parser_lack(parser, at, "the operation '%.*s' is not supported", SPAN_ARGUMENTS(name));
    return opcode;
}

static Operation *region_add_operation(Parser *parser, MlirRegion *region, const Opcode *opcode,
                                       const char *at)
{
    for (; parser->counted < at; parser->counted++)
        parser->line += *parser->counted == '\n';
    Operation *op = module_take(parser->module, 1, sizeof *op);
    *op = (Operation){.opcode = opcode, .at = at, .line = parser->line, .parent = parser->current};
    op->attributes.kind = ATTRIBUTE_DICTIONARY;
    *(region->last ? &region->last->next : &region->first) = op;
    return region->last = op;
}

static void parse_generic(Parser *parser, Operation *op)
{
    parse_format(parser, op, "( %* )");
    if (lex_accept(parser, "<")) {
        parse_attributes(parser, op);
        lex_expect(parser, ">");
    }
    if (lex_accept(parser, "("))
        while (lex_next(parser, op->region_count, ")"))
            parse_region(parser, op, NULL);
    parse_format(parser, op, "{} : F");
}

/* Reads "%a, %b:2 =" into a list in the order of the text. */
static Definition *parse_result_names(Parser *parser, int64_t *total)
{
    Definition *first = NULL, **link = &first;
    for (int i = 0; (i > 0 || lex_peek(parser) == '%') && lex_next(parser, i, "="); i++) {
        Definition *names = *link = module_take(parser->module, 1, sizeof *names);
        names->name = lex_name(parser, '%');
        int64_t count = lex_accept(parser, ":") ? lex_integer(parser) : 1;
        if (count < 1 || count > INT32_MAX)
            parser_refuse(parser, names->name.start, "this is no count of results");
        *total += names->count = (int)count;
        link = &names->next;
    }
    return first;
}

static void parse_operation(Parser *parser, MlirRegion *region)
{
    int64_t named = 0;
    const Definition *names = parse_result_names(parser, &named);
    const char *at = lex_here(parser);
    Operation *op = region_add_operation(parser, region, parse_opcode(parser), at);
    const int typed = parser->typed;
    parser->current = op;
    parser->typed = 0;
    if (*at == '"')
        parse_generic(parser, op);
    else if (op->opcode->format)
        parse_format(parser, op, op->opcode->format);
    else
        parser_refuse(parser, at, "%s has only the generic syntax, in quotes", op->opcode->name);
    parser->current = op->parent;
    parser->typed = typed;
    lex_skip_location(parser);
    if (names && named != op->results.count)
        parser_refuse(parser, at, "%s has %d results, but %lld are named", op->opcode->name,
                      op->results.count, (long long)named);
    for (Variable **results = op->results.at; names; names = names->next) {
        parser_define(parser, names->name, names->count, results);
        results += names->count;
    }
}

/* ---- Regions ---- */

MlirRegion *operation_add_region(Parser *parser, Operation *op)
{
    op->regions = module_grow(parser->module, op->regions, op->region_count, sizeof(void *));
    return op->regions[op->region_count++] = module_take(parser->module, 1, sizeof(MlirRegion));
}

static Operation *region_add_terminator(Parser *parser, MlirRegion *region, const Operation *owner)
{
    Span name = span_of(owner->opcode->terminator);
    return region_add_operation(parser, region, names_find(&parser->module->names, OPCODE, name),
                                owner->at);
}

/* ^bb0(%a: f32, %b: f32): */
static Parameters parse_label(Parser *parser)
{
    Parameters parameters = {0};
    lex_name(parser, '^');
    if (lex_accept(parser, "("))
        while (lex_next(parser, parameters.count, ")"))
            parse_typed_parameter(parser, &parameters);
    lex_expect(parser, ":");
    return parameters;
}

void parse_region(Parser *parser, Operation *op, const Parameters *parameters)
{
    MlirRegion *region = operation_add_region(parser, op);
    Definition *outer = parser->definitions;
    parser_descend(parser);
    lex_expect(parser, "{");
    Parameters own = parameters ? *parameters : (Parameters){0};
    if (own.count == 0 && lex_peek(parser) == '^')
        own = parse_label(parser);
    for (int i = 0; i < own.count; i++)
        variables_add(parser, &region->arguments, own.at[i]->type, NULL);
    for (int i = 0; i < own.count; i++)
        parser_define(parser, own.at[i]->name, 1, &region->arguments.at[i]);
    while (!lex_accept(parser, "}")) {
        if (lex_peek(parser) == '^')
            parser_lack(parser, parser->at, "a region of several blocks is not supported");
        if (lex_peek(parser) == '\0')
            lex_expected(parser, "'}'");
        parse_operation(parser, region);
    }
    if (op->opcode->traits & IMPLIED_END && *op->at != '"' &&
        !(region->last && region->last->opcode->traits & TERMINATOR))
        region_add_terminator(parser, region, op);
    for (; parser->definitions != outer; parser->definitions = parser->definitions->next)
        module_bind(parser->module, '%', parser->definitions->name, NULL);
    parser_ascend(parser);
}

Operation *parse_implied_region(Parser *parser, Operation *op, Types types, const MlirType *result)
{
    MlirRegion *region = operation_add_region(parser, op);
    const char *at = lex_here(parser);
    Operation *inner = region_add_operation(parser, region, parse_opcode(parser), at);
    for (int i = 0; i < types.count; i++) {
        variables_add(parser, &region->arguments, types.at[i], NULL);
        APPEND(parser->module, inner->operands, region->arguments.at[i]);
    }
    operation_add_result(parser, inner, result);
    Operation *terminator = region_add_terminator(parser, region, op);
    APPEND(parser->module, terminator->operands, inner->results.at[0]);
    return inner;
}

/* ---- The file ---- */

static void parse_alias_definition(Parser *parser)
{
    const char *at = lex_here(parser);
    Span name = lex_name(parser, *at);
    if (names_find(&parser->module->names, *at, name))
        parser_refuse(parser, at, "%c%.*s is already defined", *at, SPAN_ARGUMENTS(name));
    lex_expect(parser, "=");
    module_bind(parser->module, *at, name,
                *at == '#' ? (void *)parse_attribute(parser) : (void *)parse_type(parser));
}

void module_parse(Module *module)
{
    Parser parser = {.module = module, .at = module->text, .counted = module->text, .line = 1};
    for (size_t i = 0; i < sizeof dialects / sizeof(void *); i++)
        for (const Opcode *opcode = dialects[i]; opcode->name; opcode++)
            module_bind(module, OPCODE, span_of(opcode->name), (void *)opcode);
    while (lex_peek(&parser)) {
        if (*parser.at == '#' || *parser.at == '!')
            parse_alias_definition(&parser);
        else
            parse_operation(&parser, &module->body);
    }
}
