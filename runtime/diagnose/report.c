/* shale_report. */
#include "runtime/context/state.h"

#include "ops/kernel/gemm.h"
#include "ops/base/target.h"

static void warn_of_generic_products(const shale_context *cx, Text *text)
{
    if (cx->target > 0 && !strcmp(gemm_architecture(), "generic"))
        text_add(text, "warning: BLIS does not know this CPU, and has picked slow generic kernels; "
                       "use a newer BLIS, or set BLIS_ARCH_TYPE (3 is haswell in BLIS 0.9)\n");
}

static void write_warnings(shale_context *cx, Text *text, const void *user)
{
    (void)user;
    text_add(text, "%s", "");
    if (cx->totals.compiler_failures > 0)
        text_add(text, "warning: some kernels could not be compiled and were interpreted, which is "
                       "slower; set SHALE_CC to a working C compiler, or fill the kernel cache "
                       "beforehand\n");
    if (cx->totals.gemm_calls > 0)
        warn_of_generic_products(cx, text);
}

static void write_info(shale_context *cx, Text *text, const void *user)
{
    (void)user;
    const Settings *settings = &cx->settings;
    const Target *target = &targets[cx->target];
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(mpi, &length);
    text_add(text, "Shale %s, with %.*s, %s and BLIS %s\n", shale_version(),
             (int)strcspn(mpi, ",\n"), mpi, topology_library(), gemm_version());
    text_add(text, "kernels: %s, %d-bit vectors, %s%s; BLIS's %s kernels\n", target->name,
             8 * target->vector_bytes, cx->options.interprets ? "interpreted" : "compiled by ",
             cx->options.interprets ? "" : cx->options.cc, gemm_architecture());
    text_add(text, "each rank: %d thread%s, a memory limit of %s", settings->threads,
             settings->threads == 1 ? "" : "s", bytes_text((double)settings->memory_limit).text);
    text_add(text, "; caches of %s and %s for each core\n",
             bytes_text(settings->machine.core_cache).text,
             bytes_text(settings->machine.shared_cache).text);
    text_add(text, "mesh: %s (%d rank%s)\n", cx->mesh.text, cx->size, cx->size == 1 ? "" : "s");
    seats_print(cx->seats, cx->size, &cx->mesh, text);
    warn_of_generic_products(cx, text);
}

static void write_machine(shale_context *cx, Text *text, const void *user)
{
    text_add(text,
             "# Measured by shale calibrate on %d ranks. Distances that the job lacks keep their "
             "defaults.\n",
             cx->size);
    machine_print(user, text);
}

static void write_plans(shale_context *cx, Text *text, const void *as_json)
{
    const char *plans = cx->profile.plans[as_json != NULL];
    if (as_json)
        text_add(text, "{\"ranks\": %d, \"mesh\": \"%s\", \"plans\": [\n%s\n]}\n", cx->size,
                 cx->mesh.text, plans ? plans : "");
    else
        text_add(text, "%s", plans ? plans : "nothing to compute\n");
}

const char *shale_report(shale_context *cx, const char *name)
{
    if (cx && cx->is_planning && name && (!strcmp(name, "plans") || !strcmp(name, "plans-json")))
        return context_write(cx, write_plans, strchr(name, '-'));
    if (!context_agree(cx, NULL))
        return "";
    name = name ? name : "";
    if (!cx->is_planning && !strcmp(name, "info"))
        return context_write(cx, write_info, NULL);
    if (!strcmp(name, "warnings"))
        return context_write(cx, write_warnings, NULL);
    if (!strcmp(name, "profile"))
        return cx->options.profile && !cx->is_planning ? profile_report(cx) : "";
    if (!cx->is_planning && !strcmp(name, "calibrate")) {
        Machine machine = cx->settings.machine;
        return calibrate(cx, &machine) ? context_write(cx, write_machine, &machine) : "";
    }
    record_fail(cx, ERROR_VALUE, "this context has no report \"%.100s\"", name);
    return "";
}
