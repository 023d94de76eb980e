/* Runs a function of an MLIR module on .npy files. */
#include "launcher/command/run_mlir.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "launcher/command/command.h"
#include "launcher/command/print_array.h"
#include "launcher/mlir/shale-mlir.h"

typedef struct {
    shale_context *cx;
    const MlirRequest *request;
    const shale_mlir_module *module;
    const char *entry;
    const shale_mlir_signature *signature;
} MlirJob;

__attribute__((format(printf, 2, 3))) static void program_refuse(const MlirJob *program,
                                                                 const char *format, ...)
{
    char cause[700], message[1000];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    (void)snprintf(message, sizeof message, "%.250s: error: %s", program->request->path, cause);
    shale_raise(program->cx, SHALE_ERROR_VALUE, message);
}

/* ---- The mesh. Both the module's and the context's are spelled like "x=2, y=3". ---- */

static const char *mesh_next_axis(const char *axis)
{
    axis += strcspn(axis, ",");
    return axis + strspn(axis, ", ");
}

static bool mesh_has_axes_of(const char *mesh, const char *other)
{
    for (; *other; other = mesh_next_axis(other)) {
        const char *axis = mesh;
        while (*axis && strncmp(axis, other, strcspn(other, "=") + 1) != 0)
            axis = mesh_next_axis(axis);
        if (!*axis)
            return false;
    }
    return true;
}

static void program_fit_mesh(const MlirJob *program)
{
    shale_context *cx = program->cx;
    const char *own = shale_mlir_mesh(program->module);
    if (!own || (program->request->mesh_given ? mesh_has_axes_of(shale_mesh(cx), own)
                                              : shale_set_mesh(cx, own) == SHALE_OK))
        return;
    shale_clear(cx);
    char flag[200] = "";
    for (const char *axis = own; *axis; axis = mesh_next_axis(axis))
        (void)snprintf(flag + strlen(flag), sizeof flag - strlen(flag), "%s%.*s=*",
                       axis == own ? "" : ", ", (int)strcspn(axis, "="), axis);
    if (program->request->mesh_given)
        program_refuse(program,
                       "the mesh \"%s\" lacks an axis of the program's, \"%s\"; give --mesh \"%s\"",
                       shale_mesh(cx), own, flag);
    else
        program_refuse(program,
                       "the program's mesh \"%s\" does not fit a job of %d rank%s; to resize it, "
                       "give --mesh \"%s\"",
                       own, shale_size(cx), shale_size(cx) == 1 ? "" : "s", flag);
}

/* ---- Arguments and results ---- */

/* A plan needs only types and shapes, which the signature may give in place of a file. */
static shale_array argument_imagine(const MlirJob *program, int index)
{
    const shale_mlir_type *type = &program->signature->arguments[index];
    bool is_static = type->ndim >= 0;
    for (int d = 0; d < type->ndim; d++)
        is_static &= type->shape[d] >= 0;
    if (!is_static)
        program_refuse(program, "argument %d of @%s has dynamic sizes, so it needs an --input",
                       index, program->entry);
    shale_array array = shale_empty(program->cx, type->type, type->ndim, type->shape);
    if (type->spec)
        array = shale_shard(array, type->spec);
    /* Left pending, it would be planned as the constant that it is. */
    shale_eval(program->cx, 1, &array);
    return array;
}

static shale_array argument_load(const MlirJob *program, int index)
{
    const shale_mlir_type *type = &program->signature->arguments[index];
    shale_array array = shale_load(program->cx, program->request->inputs[index], NULL);
    /* .npy has no bfloat16. */
    if (type->type == SHALE_BFLOAT16 && shale_dtype(array) == SHALE_FLOAT32)
        return shale_astype(array, SHALE_BFLOAT16);
    return array;
}

static void program_call(const MlirJob *program, shale_array *arguments, shale_array *results)
{
    shale_context *cx = program->cx;
    const MlirRequest *request = program->request;
    const int argument_count = program->signature->argument_count;
    const int result_count = program->signature->result_count;
    for (int i = 0; i < argument_count; i++) {
        shale_scope scope = shale_enter(cx);
        arguments[i] =
            shale_leave_with(scope, i < request->input_count ? argument_load(program, i)
                                                             : argument_imagine(program, i));
    }
    shale_mlir_call(cx, program->module, program->entry, argument_count, arguments, result_count,
                    results);
    for (int i = 0; i < argument_count; i++)
        shale_release(arguments[i]);
    shale_eval(cx, result_count, results);
    for (int i = 0; i < result_count && !request->plan_only; i++) {
        if (i < request->output_count)
            shale_save(results[i], request->outputs[i]);
        else
            print_array(results[i], stdout);
    }
}

static int program_run(const MlirJob *program)
{
    const MlirRequest *request = program->request;
    const shale_mlir_signature *signature = program->signature;
    if (request->input_count > signature->argument_count ||
        (request->input_count < signature->argument_count && !request->plan_only)) {
        program_refuse(program, "@%s needs an --input for each of its %d arguments, but has %d",
                       program->entry, signature->argument_count, request->input_count);
        return EXIT_USAGE;
    }
    if (request->output_count > signature->result_count) {
        program_refuse(program, "@%s has %d results, too few for %d --output files", program->entry,
                       signature->result_count, request->output_count);
        return EXIT_USAGE;
    }
    program_fit_mesh(program);
    const size_t count = (size_t)signature->argument_count + (size_t)signature->result_count;
    shale_array *arrays = calloc(count + 1, sizeof *arrays);
    if (shale_any_rank(program->cx, !arrays))
        shale_raise(program->cx, SHALE_ERROR_MEMORY, "out of memory");
    if (arrays && shale_ok(program->cx)) {
        /* Inside a scope, the call's end is no evaluation point, and the inputs can go first. */
        shale_scope scope = shale_enter(program->cx);
        program_call(program, arrays, arrays + signature->argument_count);
        shale_leave(scope);
    }
    free(arrays);
    return shale_ok(program->cx) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int run_mlir(shale_context *cx, const MlirRequest *request)
{
    const bool is_job = !request->check_only && !request->plan_only;
    shale_mlir_module *module =
        shale_mlir_load(is_job ? MPI_COMM_WORLD : MPI_COMM_NULL, request->path);
    MlirJob program = {cx, request, module, request->entry ? request->entry : "main", NULL};
    program.entry += *program.entry == '@';
    program.signature = shale_mlir_find(module, program.entry);
    int status = EXIT_FAILURE;
    if (shale_mlir_error(module))
        shale_raise(cx, shale_mlir_error(module), shale_mlir_message(module));
    else if (!program.signature && (request->entry || !request->check_only))
        program_refuse(&program, "there is no function @%s; name one with --entry", program.entry);
    else
        status = request->check_only ? EXIT_SUCCESS : program_run(&program);
    shale_mlir_free(module);
    return status;
}
