/* Shardy's meshes and shardings, put into Shale's spelling. */
#include "launcher/mlir/parser.h"
#include "launcher/mlir/step.h"

#include <stdio.h>
#include <string.h>

/* A name goes into a spec as it is, so it must not look like a spec's punctuation. */
static Span parse_axis(Parser *parser)
{
    const char *at = lex_here(parser);
    const Span name = lex_string(parser);
    const size_t plain = strspn(name.start, "abcdefghijklmnopqrstuvwxyz"
                                            "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    if (name.length == 0 || plain < name.length || strchr("0123456789", *name.start))
        parser_lack(parser, at,
                    "an axis's name may have only letters, digits and underscores, "
                    "and must not start with a digit");
    if (lex_peek(parser) == ':')
        parser_lack(parser, at, "a part of an axis is not supported; give the mesh two axes");
    return name;
}

/* Room for Shale's spelling of what was read since `start`, which is never twice as long. */
static char *spelling_take(Parser *parser, const char *start)
{
    return module_take(parser->module, (size_t)(parser->at - start) + 1, 2);
}

/* <["x"=2, "y"=4], device_ids=[...]>. Shale places the ranks itself, by the hardware. */
const Attribute *parse_mesh(Parser *parser)
{
    const char *start = lex_here(parser);
    Attribute *mesh = attribute_new(parser, ATTRIBUTE_MESH);
    lex_expect(parser, "<");
    lex_expect(parser, "[");
    while (lex_next(parser, mesh->count, "]")) {
        const Span name = parse_axis(parser);
        lex_expect(parser, "=");
        const int64_t size = lex_integer(parser);
        if (size < 1 || size > INT32_MAX)
            parser_refuse(parser, name.start, "an axis's size must be from 1 to %d", INT32_MAX);
        attribute_put(parser, mesh, name, attribute_integer(parser, size));
    }
    lex_accept(parser, ",");
    parse_entries(parser, attribute_new(parser, ATTRIBUTE_DICTIONARY), ">");
    char *text = spelling_take(parser, start);
    mesh->spec = text;
    for (int i = 0; i < mesh->count; i++)
        text += sprintf(text, "%s%.*s=%" PRId64, i ? ", " : "", (int)mesh->keys[i].length,
                        mesh->keys[i].start, mesh->items[i]->integer);
    return mesh;
}

/* {"x", "y", ?}p1. Axes that are named are kept to, even if the list is open. */
static const Attribute *parse_dimension(Parser *parser)
{
    Attribute *axes = attribute_new(parser, ATTRIBUTE_LIST);
    axes->spec = "-";
    lex_expect(parser, "{");
    for (int i = 0; lex_next(parser, i, "}"); i++) {
        if (lex_accept(parser, "?"))
            axes->spec = "?";
        else
            attribute_append(parser, axes, attribute_word(parser, parse_axis(parser)));
    }
    if (*parser->at == 'p')
        lex_word(parser);
    return axes;
}

/* <@mesh, [{"x"}, {}], replicated={"y"}> */
const Attribute *parse_sharding(Parser *parser)
{
    const char *start = lex_here(parser);
    Attribute *sharding = attribute_new(parser, ATTRIBUTE_SHARDING);
    lex_expect(parser, "<");
    sharding->text = lex_name(parser, '@');
    parse_format(parser, NULL, ", [");
    while (lex_next(parser, sharding->count, "]"))
        attribute_append(parser, sharding, parse_dimension(parser));
    while (lex_next(parser, 1, ">")) {
        if (!lex_accept(parser, "replicated"))
            parser_lack(parser, parser->at, "only 'replicated' is supported here");
        lex_expect(parser, "=");
        parse_dimension(parser);
    }
    char *text = spelling_take(parser, start);
    sharding->spec = text;
    for (int d = 0; d < sharding->count; d++) {
        const Attribute *axes = sharding->items[d];
        text = stpcpy(stpcpy(text, d ? ", " : ""), axes->count ? "" : axes->spec);
        for (int i = 0; i < axes->count; i++)
            text = mempcpy(stpcpy(text, i ? "*" : ""), axes->items[i]->text.start,
                           axes->items[i]->text.length);
    }
    return sharding;
}

static int mesh_find_axis(const Attribute *mesh, Span name)
{
    for (int i = 0; i < mesh->count; i++)
        if (spans_match(mesh->keys[i], name))
            return i;
    return -1;
}

const char *sharding_spec(OpRun *step, const Attribute *sharding, const MlirType *type)
{
    REQUIRE(step, sharding->kind == ATTRIBUTE_SHARDING, "expected a #sdy.sharding");
    const Operation *owner = names_find(&step->module->names, '@', sharding->text);
    const Attribute *mesh = owner ? attribute_entry(&owner->attributes, "mesh") : NULL;
    REQUIRE(step, mesh && mesh->kind == ATTRIBUTE_MESH, "there is no mesh @%.*s",
            SPAN_ARGUMENTS(sharding->text));
    REQUIRE(step, sharding->count == type->shape.count,
            "a sharding of %d dimensions does not fit %s", sharding->count, type_phrase(type).text);
    bool is_used[MAX_ENTRIES] = {false};
    for (int d = 0; d < sharding->count; d++) {
        for (int i = 0; i < sharding->items[d]->count; i++) {
            const Span name = sharding->items[d]->items[i]->text;
            const int axis = mesh_find_axis(mesh, name);
            REQUIRE(step, axis >= 0, "the mesh has no axis \"%.*s\"", SPAN_ARGUMENTS(name));
            REQUIRE(step, !is_used[axis], "the axis \"%.*s\" is used twice", SPAN_ARGUMENTS(name));
            is_used[axis] = true;
        }
    }
    /* A single element lies on every rank whatever is said. */
    return sharding->count > 0 ? sharding->spec : NULL;
}

const char *attributes_spec(OpRun *step, const Attribute *attributes, const MlirType *type)
{
    if (attribute_entry(attributes, "mhlo.sharding"))
        step_lack(step, "'mhlo.sharding' is not supported; export with Shardy, for 'sdy.sharding'");
    const Attribute *sharding = attribute_entry(attributes, "sdy.sharding");
    return sharding && type ? sharding_spec(step, sharding, type) : NULL;
}

static void parse_mesh_value(Parser *parser, Operation *op)
{
    operation_put(parser, op, "mesh", parse_mesh(parser));
}

static void parse_constraint(Parser *parser, Operation *op)
{
    operation_put(parser, op, "sharding", parse_sharding(parser));
}

static void apply_constraint(OpRun *step)
{
    const MlirType *type = step_operand(step, 0);
    require_result(step, 0, type->element, step_shape(step, 0));
    const char *spec =
        sharding_spec(step, step_attribute(step, "sharding", ATTRIBUTE_SHARDING), type);
    if (step->run && spec)
        step_give(step, 0, shale_shard(step_array(step, 0), spec));
    else if (step->run)
        step_give_operand(step, 0, 0);
}

const Opcode sdy_opcodes[] = {
    {"sdy.mesh", 0, 0, 0, "$sym_name = & {}", apply_nothing, TOP_LEVEL, .parse = parse_mesh_value},
    {"sdy.sharding_constraint", 1, 1, 0, "% & {} : S", apply_constraint, .parse = parse_constraint},
    {"sdy.reshard", 1, 1, 0, "% & {} : S", apply_constraint, .parse = parse_constraint},
    {0},
};
