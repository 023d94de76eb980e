/* Adopting the caller's buffers, and lending ours. */
#include "runtime/context/state.h"

#include "sharding/layout/from_blocks.h"

#include <stdlib.h>

Home *home_of(const shale_context *cx, const Cell *cell)
{
    Home *home = cx->homes;
    while (home && home->cell != cell)
        home = home->next;
    return home;
}

void homes_collect(shale_context *cx, bool all)
{
    for (Home **link = &cx->homes; *link;) {
        Home *home = *link;
        Cell *cell = home->cell;
        if (!vertex_is_pending(cell->value) && cell->value->storage) {
            vertex_release(cx, home->resident);
            home->resident = vertex_retain(cell->value);
        }
        if (!all && (cell->handles || cell->children > 1 ||
                     (vertex_is_pending(cell->value) && !cell->value->is_shunned))) {
            link = &home->next;
            continue;
        }
        *link = home->next;
        /* Pending values and compiled functions may still read the block. */
        home->resident->storage->release = home->buffer.release;
        home->resident->storage->user = home->buffer.user;
        vertex_release(cx, home->resident);
        cell->children--;
        cell_collect(cx, cell);
        halo_free(cx, home->halo);
        free(home);
    }
}

static bool fill_strides(shale_buffer *buffer)
{
    bool is_given = false;
    for (int d = 0; d < buffer->ndim; d++)
        is_given |= buffer->strides[d] != 0;
    int64_t stride = 1;
    for (int d = buffer->ndim; !is_given && d--;) {
        buffer->strides[d] = stride;
        stride = saturating_multiply(stride, max64(1, buffer->extent[d] + 2 * buffer->ghosts[d]));
    }
    /* Each stride must clear all that the smaller ones reach. */
    for (int d = 0; d < buffer->ndim; d++) {
        Wide reach = 0;
        for (int e = 0; e < buffer->ndim; e++)
            if (buffer->strides[e] < buffer->strides[d] ||
                (buffer->strides[e] == buffer->strides[d] && e > d))
                reach += (Wide)buffer->strides[e] * (buffer->extent[e] + 2 * buffer->ghosts[e] - 1);
        if (buffer->strides[d] < 1 ||
            (buffer->extent[d] + 2 * buffer->ghosts[d] > 1 && reach >= buffer->strides[d]))
            return false;
    }
    return true;
}

static void check_block(const shale_context *cx, shale_buffer *buffer, Error *error)
{
    if ((unsigned)buffer->type >= TYPE_COUNT || buffer->ndim < 0 || buffer->ndim > MAX_DIMS) {
        error_set(error, ERROR_VALUE, "rank %d's buffer has a bad type, or not 0 to %d dimensions",
                  cx->rank, MAX_DIMS);
        return;
    }
    bool is_empty = false;
    for (int d = 0; d < buffer->ndim; d++)
        is_empty |= buffer->extent[d] == 0;
    for (int d = 0; d < buffer->ndim; d++) {
        buffer->offset[d] = is_empty ? 0 : buffer->offset[d];
        if (buffer->extent[d] < 0 || buffer->offset[d] < 0 || buffer->ghosts[d] < 0 ||
            buffer->ghosts[d] > INT32_MAX || buffer->shape[d] < buffer->extent[d] ||
            buffer->offset[d] > buffer->shape[d] - buffer->extent[d])
            error_set(error, ERROR_VALUE,
                      "rank %d's block does not lie within the array along axis %d", cx->rank, d);
    }
    if (!error->code && !fill_strides(buffer) && !is_empty)
        error_set(error, ERROR_VALUE,
                  "rank %d's strides must be positive, and keep its elements and ghost cells apart",
                  cx->rank);
    if (!buffer->data && !is_empty)
        error_set(error, ERROR_VALUE, "rank %d's block has elements but no data", cx->rank);
}

static Box buffer_box(const shale_buffer *buffer, const int *order)
{
    Box box = {.ndim = buffer->ndim};
    for (int d = 0; d < buffer->ndim; d++) {
        box.start[d] = buffer->offset[order[d]];
        box.stop[d] = box.start[d] + buffer->extent[order[d]];
    }
    return box;
}

/* Any order is right; that of the largest block's strides is the fast one. */
static void find_order(const shale_buffer *all, int count, int *order)
{
    for (int d = 0; d < all->ndim; d++)
        order[d] = d;
    const shale_buffer *largest = all;
    for (const shale_buffer *buffer = all; buffer < all + count; buffer++) {
        Box box = buffer_box(buffer, order), best = buffer_box(largest, order);
        largest = box_count(&box) > box_count(&best) ? buffer : largest;
    }
    for (int d = 1; d < all->ndim; d++)
        for (int e = d; e > 0 && largest->strides[order[e]] > largest->strides[order[e - 1]]; e--) {
            int swapped = order[e];
            order[e] = order[e - 1];
            order[e - 1] = swapped;
        }
}

static Berth find_berth(const shale_context *cx, const shale_buffer *all, const int *order,
                        const Shape *shape)
{
    Berth berth = {0};
    int inner = shape->ndim - 1;
    while (inner > 0 && shape->extent[inner] == 1)
        inner--;
    for (int rank = 0; rank < cx->size; rank++) {
        Box box = buffer_box(&all[rank], order);
        if (box_is_empty(&box))
            continue;
        hash_bytes(&berth.hash, all[rank].strides, (size_t)shape->ndim * sizeof(int64_t));
        berth.is_strided |= inner >= 0 && all[rank].strides[order[inner]] != 1;
        berth.count += rank == cx->network.rank;
        for (int d = 0; rank == cx->network.rank && d < shape->ndim; d++) {
            berth.strides[d] = all[rank].strides[order[d]];
            berth.count += berth.strides[d] * (box_extent(&box, d) - 1);
        }
    }
    return berth;
}

static bool same_array(const shale_buffer *a, const shale_buffer *b)
{
    size_t size = (size_t)a->ndim * sizeof(int64_t);
    return a->type == b->type && a->ndim == b->ndim && a->read_only == b->read_only &&
           !memcmp(a->shape, b->shape, size) && !memcmp(a->ghosts, b->ghosts, size);
}

/* `all` is followed by room for the blocks' boxes and the layout's tables. */
static const Placement *find_placement(shale_context *cx, const shale_buffer *all, const int *order,
                                       const Shape *shape)
{
    Box *blocks = (Box *)(all + cx->size);
    for (int rank = 0; rank < cx->size; rank++)
        blocks[rank] = buffer_box(&all[rank], order);
    Spec spec = {0};
    if (!layout_from_blocks(&spec.layout, &cx->mesh, shape, blocks, (int64_t *)(blocks + cx->size),
                            &cx->error))
        return NULL;
    for (int d = 0; d < shape->ndim; d++) {
        const int64_t **table = &spec.layout.cuts[d].table;
        size_t size = ((size_t)layout_parts(&spec.layout, &cx->mesh, d) + 2) * sizeof(int64_t);
        const int64_t *kept =
            *table ? context_intern(cx, (Hash){(uint64_t)(*table)[-1], size}, *table - 1, size)
                   : NULL;
        *table = kept ? kept + 1 : NULL;
    }
    return record_active(cx) ? placement_intern(cx, &spec, "") : NULL;
}

static shale_array make_home(shale_context *cx, const shale_buffer *all)
{
    Home home = {.next = cx->homes, .buffer = all[cx->network.rank]};
    for (int rank = 0; rank < cx->size; rank++)
        if (!same_array(all, &all[rank]))
            return record_fail(cx, ERROR_VALUE,
                               "ranks %d and %d give different types, shapes, ghost widths or "
                               "rights for one buffer",
                               cx->seats[0].rank, cx->seats[rank].rank);
    View view;
    if (!shape_read(cx, all->ndim, all->shape, &view.shape))
        return record_nothing(cx);
    find_order(all, cx->size, home.order);
    Shape shape = view.shape;
    map_clear(&view.map, shape.ndim);
    for (int d = 0; d < shape.ndim; d++) {
        shape.extent[d] = view.shape.extent[home.order[d]];
        map_add(&view.map, d, home.order[d], shape.extent[d] != 1);
    }
    const Placement *placement = find_placement(cx, all, home.order, &shape);
    Storage storage = {.data = home.buffer.data,
                       .is_foreign = true,
                       .berth = find_berth(cx, all, home.order, &shape)};
    if (!placement)
        return record_nothing(cx);
    storage.layout = placement->spec.layout;
    shale_array result =
        array_of_vertex(cx, vertex_new_input(cx, (Type)all->type, &shape, &storage), &view);
    Array *array = array_get(result);
    Home *kept = array ? context_malloc(cx, sizeof *kept) : NULL;
    if (kept) {
        home.cell = array->cell;
        home.cell->placement = placement;
        home.cell->is_fixed = true;
        home.cell->children++;
        home.resident = vertex_retain(home.cell->value);
        array->is_read_only = all->read_only;
        *(cx->homes = kept) = home;
    }
    return result;
}

static shale_array survey_blocks(shale_context *cx, const shale_buffer *own, shale_buffer *all)
{
    MPI_Allgather(own, sizeof *own, MPI_BYTE, all, sizeof *own, MPI_BYTE, cx->network.comm);
    return make_home(cx, all);
}

static shale_array adopt(shale_context *cx, const shale_buffer *buffer)
{
    if (context_is_planning(cx))
        return record_fail(cx, ERROR_NEEDS_DATA, "a planning context cannot adopt a buffer");
    if (!shale_ok(cx))
        return record_nothing(cx);
    shale_buffer own = *buffer;
    Error error = {0};
    check_block(cx, &own, &error);
    size_t size = (size_t)cx->size;
    shale_buffer *all = context_malloc(cx, size * (sizeof *all + sizeof(Box)) +
                                               (size + 3 * (size_t)MAX_DIMS) * sizeof(int64_t));
    shale_array result = record_nothing(cx);
    if (context_agree(cx, &error)) {
        result = survey_blocks(cx, &own, all);
        /* The host cut its array by its own ranks, which the mesh may have seated otherwise. */
        if (cx->error.code == ERROR_VALUE && cx->handles.live_count == 0 && topology_reseat(cx)) {
            cx->error.code = ERROR_NONE;
            result = survey_blocks(cx, &own, all);
        }
    }
    free(all);
    return result;
}

shale_array shale_adopt(shale_context *cx, const shale_buffer *buffer)
{
    shale_array result = adopt(cx, buffer);
    if (!record_active(cx) && buffer->release)
        buffer->release(buffer->user);
    return result;
}

bool cell_own_block(shale_context *cx, Cell *cell, bool keeps)
{
    Vertex *old = cell->value;
    /* Whether it is shared may differ between ranks, so either way leaves the same trace. */
    Recording before = cx->recording;
    if (!old->storage || (old->references > 1 && !old->storage->is_foreign)) {
        Vertex *fresh = vertex_new_stored(cx, old->node.type, &old->node.shape, vertex_layout(old));
        if (!fresh)
            return false;
        Box box = layout_box(vertex_layout(old), &cx->mesh, &old->node.shape, cx->network.rank);
        if (keeps && !cx->is_planning)
            box_copy(&box, type_size(old->node.type), vertex_data(fresh), &box, vertex_data(old),
                     &box);
        cell_bind(cx, cell, fresh);
    } else {
        cell->version++;
        vertex_drop_twin(cx, old);
    }
    cx->recording.calls = before.calls;
    cx->recording.is_dirty = before.is_dirty;
    cell->value->serial = cx->recording.serial = before.serial + 1;
    cell->value->from_host = false;
    return true;
}

static void describe_block(const shale_context *cx, const Array *array, shale_buffer *buffer)
{
    Vertex *value = array->cell->value;
    const Shape *shape = &array->view.shape;
    const Map *map = &array->view.map;
    Box held = layout_box(vertex_layout(value), &cx->mesh, &value->node.shape, cx->network.rank);
    Shape local = box_shape(&held);
    int64_t strides[MAX_DIMS];
    shape_strides(&local, strides);
    *buffer = (shale_buffer){
        .data = vertex_data(value), .type = (shale_type)array->type, .ndim = shape->ndim};
    for (int d = 0; d < shape->ndim; d++) {
        buffer->shape[d] = shape->extent[d];
        buffer->extent[d] = !box_is_empty(&held);
        buffer->strides[d] = 1;
    }
    for (int t = 0; t < map->term_count; t++) {
        buffer->offset[map->from[t]] = held.start[map->to[t]];
        buffer->extent[map->from[t]] = local.extent[map->to[t]];
        buffer->strides[map->from[t]] =
            value->is_homed ? value->storage->berth.strides[map->to[t]] : strides[map->to[t]];
    }
}

shale_status shale_map(shale_array a, bool read_only, shale_buffer *buffer)
{
    shale_context *cx = a.context;
    *buffer = (shale_buffer){0};
    shale_eval(cx, 1, &a);
    const Array *array = array_get(a);
    if (!array)
        return shale_error(cx);
    if (cx->is_planning)
        record_fail(cx, ERROR_NEEDS_DATA, "a planning context has no values");
    else if (array->cell->reshaped || !view_is_permutation(&array->view, cell_shape(array->cell)))
        record_fail(cx, ERROR_VALUE, "a view cannot be mapped; map its base, or a copy");
    else if (array->is_read_only && !read_only)
        record_fail(cx, ERROR_VALUE, "a read-only array cannot be mapped for writing");
    else if (!read_only)
        cell_own_block(cx, array->cell, true);
    if (context_agree(cx, NULL)) {
        const Home *home = home_of(cx, array->cell);
        describe_block(cx, array, buffer);
        for (int t = 0; home && t < array->view.map.term_count; t++)
            buffer->ghosts[array->view.map.from[t]] =
                home->buffer.ghosts[home->order[array->view.map.to[t]]];
        buffer->read_only = read_only;
        array->cell->is_mapped = true;
    }
    return shale_error(cx);
}

shale_status shale_unmap(shale_array a)
{
    const Array *array = array_get(a);
    if (array && !array->cell->is_mapped)
        record_fail(a.context, ERROR_VALUE, "the array is not mapped");
    else if (array)
        array->cell->is_mapped = false;
    return shale_error(a.context);
}
