#include "runtime/loop/memory.h"

#include "runtime/context/pool.h"
#include "runtime/context/settings.h"
#include "runtime/evaluate/evaluate.h"

static int64_t bytes_of(const RootBlock *root)
{
    return saturating_multiply(shape_count(cell_shape(root->cell)), type_size(root->type));
}

static bool is_whole_here(const Vertex *value)
{
    return value && !vertex_is_pending(value) && value->storage && !value->is_external &&
           vertex_layout(value)->count == 0;
}

static Cell *ancestor_of(Cell *cell)
{
    while (cell->reshaped)
        cell = cell->reshaped->parent;
    return cell;
}

static bool check_root(const LoopMemory *memory, const RootBlock *root, Error *error)
{
    shale_context *cx = memory->loop->cx;
    if (bytes_of(root) > shale_host_limit(cx))
        return error_set(error, ERROR_UNSUPPORTED, "an array of %s is over the limit of %s",
                         bytes_text((double)bytes_of(root)).text,
                         bytes_text((double)shale_host_limit(cx)).text);
    for (const RootBlock *other = memory->roots; other < root; other++)
        if (other->cell && (root->is_written || other->is_written) &&
            ancestor_of(other->cell) == ancestor_of(root->cell))
            return error_set(error, ERROR_UNSUPPORTED,
                             "it writes an array that it sees in two shapes");
    return true;
}

bool loop_memory_find(LoopMemory *memory, Error *error)
{
    const shale_loop *loop = memory->loop;
    for (int v = 0; v < loop->ports.count; v++) {
        const LoopPort *port = &loop->ports.at[v];
        const LoopVariable *variable = &loop->writer.variables.at[v];
        const Array *array = port->given.context ? array_peek(port->given) : NULL;
        if (!array && variable->values.ndim > 0 && !variable->is_set)
            return error_set(error, ERROR_VALUE, "variable %d has not been given its array", v);
        if (!array || port->root == NONE)
            continue;
        RootBlock *root = &memory->roots[port->root];
        root->cell = array->cell;
        root->type = array->type;
        root->is_written = roots_meet(loop->writer.written, roots_of(port->root));
        root->is_seen_read_only |= array->is_read_only;
    }
    for (int r = 0; r < loop->root_count; r++)
        if (memory->roots[r].cell && !check_root(memory, &memory->roots[r], error))
            return false;
    return true;
}

static Vertex *stored_copy(shale_context *cx, Type type, const Shape *shape, const void *data)
{
    Vertex *copy = vertex_new_stored(cx, type, shape, &(Layout){0});
    if (copy && copy->storage->size > 0)
        memcpy(vertex_data(copy), data, (size_t)copy->storage->size);
    return copy;
}

/* What is gathered is the loop's own, so it needs no second copy. */
static int gather_roots(LoopMemory *memory, Vertex **gathered)
{
    shale_loop *loop = memory->loop;
    shale_context *cx = loop->cx;
    int count = 0;
    for (RootBlock *root = memory->roots; root < memory->roots + loop->root_count; root++) {
        Vertex *value = root->cell ? cell_value(cx, root->cell) : NULL;
        if (!value || is_whole_here(value))
            continue;
        const Shape *shape = &value->node.shape;
        root->value = vertex_copy(cx, value, &(View){*shape, map_identity(shape)}, root->type,
                                  placement_intern(cx, &(Spec){0}, ""));
        if (root->value)
            gathered[count++] = root->value;
        loop->totals.copied_bytes += bytes_of(root);
    }
    return count;
}

static void settle_root(LoopMemory *memory, RootBlock *root)
{
    shale_context *cx = memory->loop->cx;
    Cell *cell = root->cell;
    Vertex *gathered = root->value, *value = gathered ? gathered : cell->value;
    if (gathered ? !gathered->storage : root->is_written) {
        root->value = stored_copy(cx, root->type, &value->node.shape, vertex_data(value));
        memory->loop->totals.copied_bytes += bytes_of(root);
        vertex_release(cx, gathered);
    } else if (!gathered) {
        root->value = vertex_retain(value);
    }
    /* The loop may well run again, so an array that may lie anywhere stays whole. */
    bool is_free = !cell->placement && !cell->reshaped && !cell->is_fixed;
    if (gathered && root->value && !root->is_written && is_free)
        cell_bind(cx, cell, vertex_retain(root->value));
}

/* Every access is to the workspace, at a distance that may reach another block. */
static int64_t distance_to(const LoopMemory *memory, int thread, const RootBlock *root)
{
    intptr_t bytes =
        (intptr_t)vertex_data(root->value) - (intptr_t)loop_memory_cell(memory, thread, 0);
    return bytes / type_size(root->type);
}

static void write_variable(LoopMemory *memory, int thread, int number)
{
    const LoopPort *port = &memory->loop->ports.at[number];
    const LoopVariable *variable = &memory->loop->writer.variables.at[number];
    if (variable->first_cell == NONE)
        return;
    Scalar *fields = loop_memory_cell(memory, thread, variable->first_cell);
    memset(fields, 0, (size_t)(variable_stamp_field(variable) + 1) * sizeof *fields);
    if (variable->values.ndim == 0)
        fields[FIELD_SCALAR] = port->scalar;
    if (variable->values.ndim == 0 || !port->given.context)
        return;
    const View *view = &array_peek(port->given)->view;
    const RootBlock *root = &memory->roots[port->root];
    int64_t strides[MAX_DIMS];
    fields[FIELD_OFFSET].int64 =
        distance_to(memory, thread, root) + view_locate(view, cell_shape(root->cell), strides);
    fields[FIELD_OWNER].int64 = -1 - port->root;
    fields[FIELD_ORIGIN].int64 = number;
    for (int d = 0; d < view->shape.ndim; d++) {
        fields[field_extent(d)].int64 = view->shape.extent[d];
        fields[field_stride(d)].int64 = strides[d];
    }
}

static bool allocate(LoopMemory *memory, bool may_share)
{
    const shale_loop *loop = memory->loop;
    shale_context *cx = loop->cx;
    const Settings *settings = context_settings(cx);
    int64_t scratch = (int64_t)settings->backend->scratch_size(&loop->kernel, NULL, 1);
    memory->threads = may_share ? settings->threads : 1;
    memory->spacing = loop->writer.workspace_size + scratch;
    memory->workspace = context_allocate(cx, memory->threads * memory->spacing);
    memory->calls = context_allocate(cx, memory->threads * (int64_t)sizeof *memory->calls);
    if (!may_share)
        return memory->workspace && memory->calls;
    memory->packed_size = loop->ports.count * (int64_t)sizeof(Scalar);
    for (const RootBlock *root = memory->roots; root < memory->roots + loop->root_count; root++)
        if (root->is_written && shale_size(cx) > 1)
            memory->packed_size =
                max64(memory->packed_size, min64(bytes_of(root), settings->panel_bytes));
    memory->packed = context_allocate(cx, memory->packed_size);
    memory->sizes =
        context_allocate(cx, max64(shale_size(cx), loop->ports.count) * (int64_t)sizeof(int64_t));
    return memory->workspace && memory->calls && memory->packed && memory->sizes;
}

void loop_memory_fill(LoopMemory *memory, bool may_share)
{
    shale_loop *loop = memory->loop;
    shale_context *cx = loop->cx;
    for (LoopPort *port = loop->ports.at; port < loop->ports.at + loop->ports.count; port++)
        if (port->given.context && port->root == NONE)
            shale_to_host(port->given, &port->scalar);
    Vertex *gathered[MAX_GIVEN_ROOTS];
    int count = gather_roots(memory, gathered);
    if (count > 0)
        evaluate(cx, count, gathered, SELECT_WORTHWHILE);
    for (int r = 0; r < loop->root_count && context_active(cx); r++)
        if (memory->roots[r].cell)
            settle_root(memory, &memory->roots[r]);
    if (!context_active(cx))
        return;
    if (!allocate(memory, may_share)) {
        context_out_of_memory(cx);
        return;
    }
    for (int thread = 0; thread < memory->threads; thread++) {
        char *workspace = (char *)loop_memory_cell(memory, thread, 0);
        KernelCall *call = &memory->calls[thread];
        *call = (KernelCall){.arguments = {[LOOP_START] = loop->start, [LOOP_STEP] = loop->step},
                             .scratch = workspace + loop->writer.workspace_size};
        for (Type type = 0; type < TYPE_COUNT; type++)
            call->buffers[type] = workspace;
        for (int v = 0; v < loop->ports.count; v++)
            write_variable(memory, thread, v);
    }
}

/* ---- Results ---- */

static void unravel(int64_t offset, const Shape *shape, int64_t *point)
{
    for (int d = shape->ndim; d--; offset /= shape->extent[d])
        point[d] = offset % shape->extent[d];
}

/* The variable's array as a view of `whole`, in which it starts at `offset`. */
static shale_array view_in(shale_array whole, int64_t offset, int ndim, const Scalar *fields)
{
    const Shape *shape = array_shape(whole);
    Shape own = {ndim, {0}};
    for (int d = 0; d < ndim; d++)
        own.extent[d] = fields[field_extent(d)].int64;
    if (!shape || shape_count(&own) == 0)
        return shale_view(whole, ndim, own.extent, NULL, 0, NULL);
    int64_t start[MAX_DIMS], next[MAX_DIMS];
    shale_term terms[MAX_DIMS * MAX_DIMS];
    int count = 0;
    unravel(offset, shape, start);
    for (int d = 0; d < ndim; d++) {
        unravel(offset + (own.extent[d] > 1 ? fields[field_stride(d)].int64 : 0), shape, next);
        for (int axis = 0; axis < shape->ndim; axis++)
            if (next[axis] != start[axis])
                terms[count++] =
                    (shale_term){.axis = axis, .view_axis = d, .step = next[axis] - start[axis]};
    }
    return shale_view(whole, ndim, own.extent, start, count, terms);
}

/* A view that splits an axis could not be assigned to, so it is made as a reshape of a vector. */
static shale_array reshape_in(shale_loop *loop, shale_array whole, int64_t offset, int ndim,
                              const Scalar *fields)
{
    Scalar vector[MAX_FIELDS] = {0};
    int64_t extents[MAX_DIMS], count = 1, step = 0;
    for (int d = ndim; d--; count *= extents[d]) {
        extents[d] = fields[field_extent(d)].int64;
        step = count == 1 ? fields[field_stride(d)].int64 : step;
        if (extents[d] > 1 && fields[field_stride(d)].int64 != count * step) {
            loop->totals.is_left = true;
            return context_fail(loop->cx, ERROR_UNSUPPORTED,
                                "a variable ends with part of a reshaped vector");
        }
    }
    vector[field_extent(0)].int64 = count;
    vector[field_stride(0)].int64 = step;
    return shale_reshape(view_in(whole, offset, 1, vector), ndim, extents);
}

static shale_array copy_temporary(const LoopMemory *memory, Type type, int64_t owner)
{
    const int64_t *header = (const int64_t *)(memory->workspace + owner);
    Shape shape = {(int)header[0], {0}};
    memcpy(shape.extent, header + 1, (size_t)shape.ndim * sizeof *header);
    shale_context *cx = memory->loop->cx;
    return array_of_vertex(
        cx, stored_copy(cx, type, &shape, memory->workspace + owner + TEMPORARY_HEADER), NULL);
}

static int64_t owner_of(const LoopMemory *memory, int number)
{
    const LoopVariable *variable = &memory->loop->writer.variables.at[number];
    bool has_array = variable->is_set && variable->values.ndim > 0;
    return has_array ? loop_memory_cell(memory, 0, variable->first_cell)[FIELD_OWNER].int64 : 0;
}

/* Variables that hold parts of one temporary get views of one array. */
static shale_array whole_temporary(const LoopMemory *memory, int number, Type type)
{
    shale_context *cx = memory->loop->cx;
    for (int v = 0; v < number; v++) {
        const Array *earlier = owner_of(memory, v) == owner_of(memory, number)
                                   ? array_peek(memory->loop->ports.at[v].result)
                                   : NULL;
        if (earlier)
            return array_of_cell(cx, ancestor_of(earlier->cell), type, NULL);
    }
    return copy_temporary(memory, type, owner_of(memory, number));
}

static void read_variable(LoopMemory *memory, int number)
{
    shale_context *cx = memory->loop->cx;
    LoopPort *port = &memory->loop->ports.at[number];
    const LoopVariable *variable = &memory->loop->writer.variables.at[number];
    const Scalar *fields = loop_memory_cell(memory, 0, variable->first_cell);
    Type type = variable->values.type;
    int64_t owner = owner_of(memory, number);
    if (variable->values.ndim == 0)
        port->scalar = fields[FIELD_SCALAR];
    if (owner == 0)
        return;
    const RootBlock *root = owner < 0 ? &memory->roots[-1 - owner] : NULL;
    shale_array whole =
        root ? array_of_cell(cx, root->cell, type, NULL) : whole_temporary(memory, number, type);
    int64_t first =
        root ? distance_to(memory, 0, root) : (owner + TEMPORARY_HEADER) / type_size(type);
    port->origin = (int)fields[FIELD_ORIGIN].int64;
    int64_t offset = fields[FIELD_OFFSET].int64 - first;
    shale_array view = view_in(whole, offset, variable->values.ndim, fields);
    if (root && root->is_seen_read_only && variable->values.is_read_only)
        array_read_only(view);
    else if (context_active(cx) && !shale_is_writable(view))
        view = reshape_in(memory->loop, whole, offset, variable->values.ndim, fields);
    port->result = shale_keep(view);
}

void loop_memory_commit(LoopMemory *memory)
{
    shale_loop *loop = memory->loop;
    shale_context *cx = loop->cx;
    for (int v = 0; v < loop->ports.count; v++)
        if (loop->writer.variables.at[v].is_set)
            read_variable(memory, v);
    for (RootBlock *root = memory->roots; root < memory->roots + loop->root_count; root++) {
        if (!root->cell || !root->is_written)
            continue;
        vertex_renew(cx, root->value);
        shale_assign(array_of_cell(cx, root->cell, root->type, NULL),
                     array_of_vertex(cx, vertex_retain(root->value), NULL));
    }
}

void loop_memory_release(LoopMemory *memory)
{
    for (int r = 0; r < memory->loop->root_count; r++)
        vertex_release(memory->loop->cx, memory->roots[r].value);
    void *buffers[] = {memory->workspace, memory->calls, memory->packed, memory->sizes};
    for (int b = 0; b < COUNT_OF(buffers); b++)
        context_free(memory->loop->cx, buffers[b]);
}
