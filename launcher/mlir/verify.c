/* One walk over a parsed module: it checks the structure, has each opcode check its own rules, and
 * finds where each variable dies. */
#include "launcher/mlir/step.h"

#include <string.h>

typedef struct {
    Module *module;
    Operation *function;
    Operation *open[MAX_NESTING + 2]; /* at each depth, the operation being visited */
} Walk;

static void walk_apply(Walk *walk, Operation *op, void (*apply)(OpRun *step))
{
    OpRun step = {.module = walk->module, .op = op, .diagnostic = &walk->module->diagnostic};
    step.user = walk;
    if (!step_try(&step, apply))
        longjmp(walk->module->escape, 1);
}

/* ---- Symbols, which may be used before they are defined ---- */

static void region_declare(Module *module, const MlirRegion *region)
{
    for (Operation *op = region->first; op; op = op->next) {
        if (operation_is(op, "builtin.module")) {
            for (int i = 0; i < op->region_count; i++)
                region_declare(module, op->regions[i]);
            continue;
        }
        const Attribute *name = attribute_entry(&op->attributes, "sym_name");
        if (!(op->opcode->traits & TOP_LEVEL))
            module_refuse(module, SHALE_ERROR_VALUE, op->at, "%s must be inside a function",
                          op->opcode->name);
        if (!name || name->kind != ATTRIBUTE_WORD)
            module_refuse(module, SHALE_ERROR_VALUE, op->at, "%s needs a name", op->opcode->name);
        if (names_find(&module->names, '@', name->text))
            module_refuse(module, SHALE_ERROR_VALUE, op->at, "@%.*s is already defined",
                          (int)name->text.length, name->text.start);
        module_bind(module, '@', name->text, op);
    }
}

/* ---- What is kept of a function and of a mesh ---- */

static const shale_mlir_type *ports_describe(OpRun *step, Types types, const char *key)
{
    const Attribute *lists = operation_attribute(step->op, key);
    REQUIRE(step, !lists || (lists->kind == ATTRIBUTE_LIST && lists->count == types.count),
            "'%s' should be a list of %d dictionaries", key, types.count);
    const Walk *walk = step->user;
    shale_mlir_type *ports = module_take(walk->module, (size_t)types.count, sizeof *ports);
    for (int i = 0; i < types.count; i++) {
        const Dims *shape = &types.at[i]->shape;
        ports[i].type = types.at[i]->element->type;
        ports[i].ndim = shape->count;
        for (int d = 0; d < shape->count; d++)
            ports[i].shape[d] = shape->at[d] == DYNAMIC ? -1 : shape->at[d];
        ports[i].spec = lists ? attributes_spec(step, lists->items[i], types.at[i]) : NULL;
    }
    return ports;
}

static void function_describe(OpRun *step)
{
    Walk *walk = step->user;
    const Attribute *type = step_attribute(step, "function_type", ATTRIBUTE_SIGNATURE);
    shale_mlir_signature *signature = module_take(walk->module, 1, sizeof *signature);
    *signature = (shale_mlir_signature){type->inputs.count, type->outputs.count,
                                        ports_describe(step, type->inputs, "arg_attrs"),
                                        ports_describe(step, type->outputs, "res_attrs")};
    walk->function->signature = signature;
    const Variables arguments = step->op->regions[0]->arguments;
    for (int i = 0; i < arguments.count && i < signature->argument_count; i++)
        arguments.at[i]->spec = signature->arguments[i].spec;
}

/* A job has one mesh. Beside it a module may have only meshes with no axes. */
static void mesh_adopt(OpRun *step)
{
    Module *module = ((Walk *)step->user)->module;
    const char *mesh = step_attribute(step, "mesh", ATTRIBUTE_MESH)->spec;
    if (*mesh && module->mesh && strcmp(mesh, module->mesh) != 0)
        step_lack(step, "a module may have only one mesh, and this one has \"%.200s\"",
                  module->mesh);
    if (*mesh)
        module->mesh = mesh;
}

/* ---- Operations ---- */

static void require_count(OpRun *step, const char *what, int count, int expected)
{
    REQUIRE(step, expected == MANY || count == expected, "it should have %d %s, not %d", expected,
            what, count);
}

static void structure_check(OpRun *step)
{
    const Operation *op = step->op;
    const Opcode *opcode = op->opcode;
    require_count(step, "operands", op->operands.count, opcode->operands);
    require_count(step, "results", op->results.count, opcode->results);
    require_count(step, "regions", op->region_count, opcode->regions);
    REQUIRE(step, !(opcode->traits & TOP_LEVEL && ((Walk *)step->user)->function),
            "it cannot be inside a function");
    REQUIRE(step, !(opcode->traits & TERMINATOR && op->next), "it must be the last in its region");
    for (int i = 0; opcode->terminator && i < op->region_count; i++) {
        const MlirRegion *region = op->regions[i];
        const char *name =
            i == 0 && opcode->first_terminator ? opcode->first_terminator : opcode->terminator;
        REQUIRE(step,
                region->last ? operation_is(region->last, name) : region->arguments.count == 0,
                "its region must end with %s", name);
    }
}

static void results_shard(OpRun *step)
{
    const Variables results = step->op->results;
    const Attribute *list = operation_attribute(step->op, "sdy.sharding");
    attributes_spec(step, &step->op->attributes, NULL);
    if (!list)
        return;
    REQUIRE(step, list->kind == ATTRIBUTE_LIST && list->count == results.count,
            "'sdy.sharding' needs one sharding for each result");
    for (int i = 0; i < results.count; i++)
        results.at[i]->spec = sharding_spec(step, list->items[i], results.at[i]->type);
}

static void variables_place(Walk *walk, Variables variables, int depth)
{
    for (int i = 0; walk->function && i < variables.count; i++) {
        variables.at[i]->slot = walk->function->slot_count++;
        variables.at[i]->depth = depth;
    }
}

static void variables_retire(Walk *walk, Variables variables)
{
    for (int i = 0; i < variables.count; i++)
        if (variables.at[i]->last_user)
            APPEND(walk->module, variables.at[i]->last_user->dying, variables.at[i]);
}

static void operands_use(Walk *walk, Operation *op, int depth)
{
    for (int i = 0; i < op->operands.count; i++) {
        Variable *variable = op->operands.at[i];
        variable->use_count++;
        variable->last_user = walk->open[variable->depth];
        /* An operation's own operands are seen before those in its regions. */
        variable->is_captured = variable->depth < depth;
        op->is_dynamic |= !type_is_static(variable->type);
    }
}

static void region_verify(Walk *walk, const MlirRegion *region, int depth)
{
    variables_place(walk, region->arguments, depth);
    for (Operation *op = region->first; op; op = op->next) {
        const bool is_function = operation_is(op, "func.func");
        walk->open[depth] = op;
        walk_apply(walk, op, structure_check);
        operands_use(walk, op, depth);
        if (is_function) {
            walk->function = op;
            walk_apply(walk, op, function_describe);
        }
        for (int i = 0; i < op->region_count; i++)
            region_verify(walk, op->regions[i], depth + 1);
        if (is_function)
            walk->function = NULL;
        variables_place(walk, op->results, depth);
        if (!(op->is_dynamic && op->opcode->traits & NEEDS_SHAPES))
            walk_apply(walk, op, op->opcode->apply);
        walk_apply(walk, op, operation_is(op, "sdy.mesh") ? mesh_adopt : results_shard);
    }
    variables_retire(walk, region->arguments);
    for (const Operation *op = region->first; op; op = op->next)
        variables_retire(walk, op->results);
}

void module_verify(Module *module)
{
    region_declare(module, &module->body);
    region_verify(&(Walk){.module = module}, &module->body, 0);
}
