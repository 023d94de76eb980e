/* builtin.module and the func dialect. */
#include "launcher/mlir/parser.h"
#include "launcher/mlir/step.h"

static void parse_module(Parser *parser, Operation *op)
{
    if (lex_peek(parser) == '@')
        lex_name(parser, '@');
    parse_format(parser, op, "?( attributes {} )? ^");
}

static void apply_module(OpRun *step)
{
    REQUIRE(step, step->op->regions[0]->arguments.count == 0, "its region takes no arguments");
}

/* A list of "%name: type {attributes}", where the name and the attributes may be missing. */
static Types parse_ports(Parser *parser, Operation *op, const char *key, Parameters *parameters)
{
    Types types = {0};
    Attribute *dictionaries = attribute_new(parser, ATTRIBUTE_LIST);
    lex_expect(parser, "(");
    while (lex_next(parser, types.count, ")")) {
        const MlirType *type = parameters && lex_peek(parser) == '%'
                                   ? parse_typed_parameter(parser, parameters)->type
                                   : parse_type(parser);
        APPEND(parser->module, types, type);
        attribute_append(parser, dictionaries,
                         lex_peek(parser) == '{' ? parse_attribute(parser)
                                                 : attribute_new(parser, ATTRIBUTE_DICTIONARY));
        lex_skip_location(parser);
    }
    operation_put(parser, op, key, dictionaries);
    return types;
}

static void parse_function(Parser *parser, Operation *op)
{
    if (lex_peek(parser) != '@')
        operation_put(parser, op, "sym_visibility", attribute_word(parser, lex_word(parser)));
    operation_put(parser, op, "sym_name", attribute_word(parser, lex_name(parser, '@')));
    Parameters parameters = {0};
    Attribute *type = attribute_new(parser, ATTRIBUTE_SIGNATURE);
    type->inputs = parse_ports(parser, op, "arg_attrs", &parameters);
    if (lex_accept(parser, "->"))
        type->outputs = lex_peek(parser) == '(' ? parse_ports(parser, op, "res_attrs", NULL)
                                                : parse_result_types(parser);
    operation_put(parser, op, "function_type", type);
    parse_format(parser, op, "?( attributes {} )?");
    if (lex_peek(parser) == '{')
        parse_region(parser, op, &parameters);
    else
        operation_add_region(parser, op);
}

static void apply_function(OpRun *step)
{
    const Attribute *type = step_attribute(step, "function_type", ATTRIBUTE_SIGNATURE);
    const MlirRegion *body = step->op->regions[0];
    int visibility = 0;
    if (operation_attribute(step->op, "sym_visibility"))
        visibility =
            step_choice(step, "sym_visibility", (const char *[]){"public", "private", "nested", 0});
    REQUIRE(step, body->first || visibility > 0, "a public function needs a body");
    if (!body->first)
        return;
    require_types(step, "argument", step_types(step, body->arguments, 0), type->inputs);
    step->op = body->last; /* so that a wrong result is shown where it is returned */
    require_types(step, "result", step_types(step, body->last->operands, 0), type->outputs);
}

static void apply_call(OpRun *step)
{
    const Span name = step_attribute(step, "callee", ATTRIBUTE_WORD)->text;
    const Operation *callee = module_function(step->module, name);
    REQUIRE(step, callee, "there is no function @%.*s with a body", SPAN_ARGUMENTS(name));
    if (step->run) {
        function_run(step, callee, step->operands, step->results);
        return;
    }
    const Attribute *type = operation_attribute(callee, "function_type");
    REQUIRE(step, type && type->kind == ATTRIBUTE_SIGNATURE, "its callee has no function type");
    require_types(step, "operand", step_types(step, step->op->operands, 0), type->inputs);
    require_types(step, "result", step_types(step, step->op->results, 0), type->outputs);
}

const Opcode func_opcodes[] = {
    {"builtin.module", 0, 0, 1, "&", apply_module, TOP_LEVEL, .parse = parse_module},
    {"func.func", 0, 0, 1, "&", apply_function, TOP_LEVEL, "func.return", .parse = parse_function},
    {"func.return", MANY, 0, 0, "{} %* ?( : T* )?", apply_nothing, .traits = TERMINATOR},
    {"func.call", MANY, MANY, 0, "$callee ( %* ) {} : F", apply_call, .traits = LIFTS},
    {0},
};
