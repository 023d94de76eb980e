/* Opening, configuring and closing contexts. */
#include "runtime/context/state.h"

#include "config.h"
#include "ops/cpu/toolchain.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_THREADS = 1024, LARGEST_TILE = 3 << 20, LARGEST_WAVE = 8 << 20 };

const char *shale_version(void)
{
    return PACKAGE_VERSION;
}

static bool read_machine_file(void *user)
{
    shale_context *cx = user;
    Blob file = blob_read(cx->options.machine, &cx->text);
    if (!file.data)
        return error_set(&cx->held, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_IO,
                         "cannot read the machine file %.800s: %s", cx->options.machine,
                         strerror(errno));
    return machine_parse(&cx->settings.machine, file.data, &cx->held);
}

static void share_from_rank_0(shale_context *cx, void *data, size_t size)
{
    if (!cx->is_planning)
        MPI_Bcast(data, (int)size, MPI_BYTE, context_mesh_rank(cx, 0), cx->network.comm);
}

/* Collective. An error is held. */
static void configure(shale_context *cx)
{
    const Options *options = &cx->options;
    Settings *settings = &cx->settings;
    *settings = (Settings){.mesh = &cx->mesh, .machine = cx->machine};
    if (options->machine[0] && cx->rank == 0)
        arena_guard(&cx->text, read_machine_file, cx, &cx->held);
    share_from_rank_0(cx, &settings->machine, sizeof settings->machine);

    settings->threads =
        options->threads ? (int)min64(options->threads, MOST_THREADS) : cx->own_cores;
    settings->memory_limit = options->memory_limit ? options->memory_limit : cx->memory_share;
    settings->split_threshold = options->split_threshold;
    /* Threads meet after each launch, so their tiles are larger, and fit the shared cache. */
    int64_t tile_bytes = (int64_t)settings->machine.core_cache / 2;
    if (settings->threads > 1)
        tile_bytes = clamp64((int64_t)settings->machine.shared_cache / 4, tile_bytes, LARGEST_TILE);
    tile_bytes = min64(tile_bytes, ceil_div(settings->memory_limit / 16 + 1, settings->threads));
    settings->tile_bytes = options->tile_bytes ? options->tile_bytes : tile_bytes;
    /* A lowered tile size lowers this too, so that small arrays take the paths of large ones. */
    settings->wave_bytes = min64(options->tile_bytes ? saturating_multiply(options->tile_bytes, 32)
                                                     : (int64_t)settings->machine.shared_cache,
                                 LARGEST_WAVE);
    settings->panel_bytes = clamp64(options->panel_bytes, 1, settings->memory_limit / 32);
    settings->strict = options->strict;
    cx->network.message_limit = clamp64(options->message_limit, 1, LONGEST_MESSAGE);
    cx->profile.is_on = options->profile || options->trace[0];
    cx->configuration++;
    plans_forget(&cx->plans);
}

/* A Cartesian communicator's dimensions are x, y, z and then d3, d4 and so on. */
static void cartesian_mesh(MPI_Comm comm, char *text, size_t size)
{
    int count, sizes[MAX_AXES + 1], periods[MAX_AXES + 1], coordinates[MAX_AXES + 1];
    MPI_Cartdim_get(comm, &count);
    count = (int)min64(count, MAX_AXES + 1);
    MPI_Cart_get(comm, count, sizes, periods, coordinates);
    for (int d = 0, at = 0; d < count; d++)
        at += snprintf(text + at, size - (size_t)at, d < 3 ? "%c=%d," : "d%d=%d,",
                       d < 3 ? 'x' + d : d, sizes[d]);
}

static void choose_mesh(shale_context *cx, const char *text)
{
    char fallback[64];
    seats_default_mesh(&cx->machine, cx->size, fallback, sizeof fallback);
    Error error = {0};
    if (!mesh_parse(&cx->mesh, text && *text ? text : fallback, cx->size, &error))
        error_set(&cx->held, error.code, "%s", error.message);
    hash_bytes(&cx->recording.calls, cx->mesh.text, strlen(cx->mesh.text));
}

static shale_context *start(shale_context *cx, const char *mesh)
{
    if (cx->rank == 0)
        options_from_environment(&cx->options, &cx->held);
    share_from_rank_0(cx, &cx->options, sizeof cx->options);
    mesh_parse(&cx->mesh, "all=*", cx->size, &cx->held);
    choose_mesh(cx, mesh ? mesh : cx->options.mesh);
    configure(cx);
    context_agree(cx, NULL);
    return cx;
}

shale_context *shale_open(MPI_Comm comm, const char *mesh)
{
    int is_ready, size, kind;
    MPI_Initialized(&is_ready);
    if (!is_ready || comm == MPI_COMM_NULL)
        return NULL;
    MPI_Comm own;
    MPI_Comm_dup(comm, &own);
    MPI_Comm_set_errhandler(own, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_size(own, &size);
    shale_context *cx = calloc(1, sizeof *cx);
    Seat *seats = calloc((size_t)size, sizeof *seats);
    int has_memory = cx && seats;
    MPI_Allreduce(MPI_IN_PLACE, &has_memory, 1, MPI_INT, MPI_MIN, own);
    if (!has_memory || !cx) {
        free(cx);
        free(seats);
        MPI_Comm_free(&own);
        return NULL;
    }
    cx->size = size;
    cx->seats = seats;
    MPI_Comm_rank(own, &cx->rank);
    MPI_Topo_test(own, &kind);
    if (!network_open(&cx->network, topology_discover(cx, own, kind == MPI_CART), &cx->mesh))
        context_out_of_memory(cx);
    char grid[MAX_AXES * 24] = "";
    if (kind == MPI_CART)
        cartesian_mesh(own, grid, sizeof grid);
    MPI_Comm_free(&own);
    return start(cx, mesh || !*grid ? mesh : grid);
}

shale_context *shale_open_planning(int ranks, const char *mesh)
{
    shale_context *cx = calloc(1, sizeof *cx);
    if (!cx)
        return NULL;
    cx->is_planning = true;
    cx->size = (int)clamp64(ranks, 1, MAX_RANKS);
    cx->network = (Network){.comm = MPI_COMM_NULL, .mesh = &cx->mesh, .rank = cx->size - 1};
    cx->machine = machine_default(cx->size);
    cx->own_cores = 1;
    cx->memory_share = INT64_MAX;
    if (ranks != cx->size)
        error_set(&cx->held, ERROR_VALUE, "a job has from 1 to %d ranks, not %d", MAX_RANKS, ranks);
    return start(cx, mesh);
}

int shale_close(shale_context *cx)
{
    if (!cx)
        return SHALE_ERROR_MEMORY;
    if (cx->homes)
        evaluate_if_dirty(cx);
    if (!cx->is_planning) {
        agree_to_close(cx);
        profile_write_trace(cx);
    }
    int status = (int)cx->error.code;
    while (cx->functions)
        shale_function_free(cx->functions);
    handles_release(cx, NULL, NULL);
    homes_collect(cx, true);
    if (!cx->is_planning)
        network_close(&cx->network);
    handles_free(&cx->handles);
    for (int b = 0; b < INTERNED_BUCKETS; b++)
        for (Interned *entry = cx->interned[b], *next; entry; entry = next) {
            next = entry->next;
            free(entry);
        }
    plans_close(&cx->plans);
    pool_drain(&cx->pool);
    recording_free(&cx->recording);
    profile_free(&cx->profile);
    arena_free(&cx->text);
    void *blocks[] = {cx->selection.graph.nodes, cx->selection.graph.is_output, cx->selection.given,
                      cx->seats, cx};
    for (int b = 0; b < COUNT_OF(blocks); b++)
        free(blocks[b]);
    return status;
}

shale_status shale_set_mesh(shale_context *cx, const char *mesh)
{
    if (!record_active(cx))
        return shale_error(cx);
    Mesh old = cx->mesh;
    if (cx->handles.live_count > 0)
        error_set(&cx->held, ERROR_VALUE, "the mesh cannot change once arrays exist");
    else
        choose_mesh(cx, mesh);
    if (!context_agree(cx, NULL))
        cx->mesh = old;
    plans_forget(&cx->plans);
    cx->configuration++;
    network_forget_groups(&cx->network);
    return shale_error(cx);
}

shale_status shale_set_option(shale_context *cx, const char *name, const char *value)
{
    if (!context_agree(cx, NULL))
        return shale_error(cx);
    Options old = cx->options;
    if (cx->rank == 0)
        options_set(&cx->options, name ? name : "", value, &cx->held);
    share_from_rank_0(cx, &cx->options, sizeof cx->options);
    configure(cx);
    if (context_agree(cx, NULL) && name && !strcmp(name, "mesh"))
        shale_set_mesh(cx, cx->options.mesh);
    if (!shale_ok(cx)) {
        cx->options = old;
        configure(cx);
    }
    return shale_error(cx);
}
