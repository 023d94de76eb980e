/* Fills the ghost cells of an adopted array, for the caller's own loops. Shale's steps do not use
 * them. A periodic axis has an image of the array on either side. */
#include "runtime/context/state.h"

#include <stdlib.h>

struct Halo {
    Arena arena;
    DimSet periodic;
    bool is_flying;
    Exchange exchange; /* all of its places are in `staging` */
    LIST(Copy) packing, unpacking;
    Flight flight;
    char *staging;
    int64_t size, message_limit;
};

typedef struct {
    shale_context *cx;
    const Home *home;
    Halo *halo;
    Box own;
    int64_t shift[MAX_DIMS]; /* from the image to the array */
    bool is_image, sends;
} Survey;

/* A block with its ghost cells, in the array's own coordinates. */
static Box reach_of(const Survey *survey, const Box *block)
{
    Box box = *block;
    for (int d = 0; d < box.ndim; d++) {
        int64_t ghosts = survey->home->buffer.ghosts[survey->home->order[d]];
        box.start[d] += survey->shift[d] - ghosts;
        box.stop[d] += survey->shift[d] + ghosts;
    }
    return box_is_empty(block) ? BOX_NOTHING : box;
}

static Box shared_part(const Survey *survey, const Box *theirs)
{
    Box reach = reach_of(survey, survey->sends ? theirs : &survey->own);
    return box_intersect(&reach, survey->sends ? &survey->own : theirs);
}

static bool is_neighbour(const Box *theirs, void *user)
{
    Box part = shared_part(user, theirs);
    return !box_is_empty(&part);
}

static void add_transfer(int peer, const Box *theirs, void *user)
{
    Survey *survey = user;
    Halo *halo = survey->halo;
    const Vertex *resident = survey->home->resident;
    if (peer == survey->cx->network.rank && !survey->is_image)
        return;
    Box part = shared_part(survey, theirs);
    Copy copy = {.shape = box_shape(&part), .size = type_size(resident->node.type)};
    Place *cells = survey->sends ? &copy.from : &copy.to,
          *packed = survey->sends ? &copy.to : &copy.from;
    int64_t *strides = survey->sends ? copy.from_strides : copy.to_strides;
    shape_strides(&copy.shape, survey->sends ? copy.to_strides : copy.from_strides);
    for (int d = 0; d < part.ndim; d++) {
        strides[d] = resident->storage->berth.strides[d];
        cells->offset +=
            (part.start[d] - survey->own.start[d] - (survey->sends ? 0 : survey->shift[d])) *
            strides[d] * copy.size;
    }
    packed->offset = halo->size;
    Transfer transfer = {peer, *packed, box_count(&part) * copy.size};
    halo->size += transfer.size;
    if (survey->sends) {
        *LIST_PUSH(&halo->arena, halo->packing) = copy;
        *LIST_PUSH(&halo->arena, halo->exchange.sends) = transfer;
    } else {
        *LIST_PUSH(&halo->arena, halo->unpacking) = copy;
        *LIST_PUSH(&halo->arena, halo->exchange.receives) = transfer;
    }
}

static void survey_images(Survey *survey, int dim, bool is_image)
{
    const Vertex *resident = survey->home->resident;
    const Shape *shape = &resident->node.shape;
    const Mesh *mesh = &survey->cx->mesh;
    if (dim == shape->ndim) {
        survey->is_image = is_image;
        for (int sends = 0; sends < 2; sends++) {
            survey->sends = sends;
            layout_walk(vertex_layout(resident), mesh, shape, survey->cx->network.rank,
                        mesh_all(mesh), &(LayoutWalk){is_neighbour, add_transfer, survey});
        }
        return;
    }
    int64_t ghosts = survey->home->buffer.ghosts[survey->home->order[dim]],
            extent = shape->extent[dim];
    int64_t images = survey->halo->periodic >> dim & 1 && extent > 0 ? ceil_div(ghosts, extent) : 0;
    for (int64_t image = -images; image <= images; image++) {
        survey->shift[dim] = image * extent;
        survey_images(survey, dim + 1, is_image || image);
    }
}

static bool plan_halo(void *user)
{
    Survey *survey = user;
    Halo *halo = survey->halo;
    survey_images(survey, 0, false);
    halo->flight.requests = ARENA_NEW(
        &halo->arena, MPI_Request, exchange_request_count(&survey->cx->network, &halo->exchange));
    halo->message_limit = survey->cx->network.message_limit;
    return true;
}

void halo_free(shale_context *cx, Halo *halo)
{
    if (!halo)
        return;
    if (halo->is_flying)
        exchange_wait(&halo->flight);
    context_free(cx, halo->staging);
    arena_free(&halo->arena);
    free(halo);
}

static bool make_halo(shale_context *cx, Home *home, DimSet periodic)
{
    halo_free(cx, home->halo);
    Halo *halo = home->halo = context_malloc(cx, sizeof *halo);
    if (halo) {
        const Vertex *resident = home->resident;
        *halo = (Halo){.periodic = periodic};
        Survey survey = {
            cx,
            home,
            halo,
            layout_box(vertex_layout(resident), &cx->mesh, &resident->node.shape, cx->network.rank),
            {0},
            false,
            false};
        if (arena_guard(&halo->arena, plan_halo, &survey, &cx->held) &&
            !(halo->staging = context_allocate(cx, halo->size)))
            context_out_of_memory(cx);
    }
    hash_word(&cx->recording.calls, periodic);
    if (context_agree(cx, NULL))
        return true;
    halo_free(cx, halo);
    home->halo = NULL;
    return false;
}

static Home *find_home(shale_array a, bool is_flying)
{
    const Array *array = array_get(a);
    Home *home = array ? home_of(a.context, array->cell) : NULL;
    if (!home || home->buffer.read_only)
        record_fail(a.context, ERROR_VALUE,
                    "only a writable adopted array has ghost cells to fill");
    else if (is_flying != (home->halo && home->halo->is_flying))
        record_fail(a.context, ERROR_VALUE,
                    is_flying ? "no halo exchange has been started"
                              : "the last halo exchange has not been finished");
    return record_active(a.context) ? home : NULL;
}

shale_status shale_halo_start(shale_array a, const bool *periodic)
{
    shale_context *cx = a.context;
    Home *home = evaluate_if_dirty(cx) ? find_home(a, false) : NULL;
    DimSet dims = 0;
    for (int d = 0; home && periodic && d < home->buffer.ndim; d++)
        dims |= (unsigned)periodic[home->order[d]] << d;
    bool is_planned = home && home->halo && home->halo->periodic == dims &&
                      home->halo->message_limit == cx->network.message_limit;
    if (!home || !(is_planned || make_halo(cx, home, dims)))
        return shale_error(cx);
    Halo *halo = home->halo;
    for (const Copy *copy = halo->packing.at; copy < halo->packing.at + halo->packing.count; copy++)
        strided_copy(&copy->shape, copy->size, halo->staging + copy->to.offset, copy->to_strides,
                     (char *)home->buffer.data + copy->from.offset, copy->from_strides);
    exchange_start(&cx->network, &halo->exchange, &halo->staging, &halo->flight);
    halo->is_flying = true;
    return SHALE_OK;
}

shale_status shale_halo_finish(shale_array a)
{
    Home *home = find_home(a, true);
    if (!home)
        return shale_error(a.context);
    Halo *halo = home->halo;
    exchange_wait(&halo->flight);
    halo->is_flying = false;
    for (const Copy *copy = halo->unpacking.at; copy < halo->unpacking.at + halo->unpacking.count;
         copy++)
        strided_copy(&copy->shape, copy->size, (char *)home->buffer.data + copy->to.offset,
                     copy->to_strides, halo->staging + copy->from.offset, copy->from_strides);
    return SHALE_OK;
}
