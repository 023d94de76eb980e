/* Reshapes. Splitting a dimension is an affine read and joining dimensions is an affine write, so
 * any reshape is at most one of each. */
#include "runtime/context/heap.h"
#include "runtime/record/builder.h"

#include <stdlib.h>

/* The runs of dimensions, in two shapes, that hold the same elements. Extents of 1 are in none. */
typedef struct {
    Shape joined;
    Map from_old, from_new; /* each to `joined` */
} Runs;

static void add_run(Map *map, int run, const Shape *shape, int first, int end)
{
    int64_t step = 1;
    for (int d = end; d-- > first; step *= shape->extent[d])
        map_add(map, run, d, shape->extent[d] == 1 ? 0 : step);
}

/* The shapes have the same number of elements, and it is not 0. */
static Runs find_runs(const Shape *old, const Shape *new)
{
    Runs runs = {0};
    for (int i = 0, j = 0; i < old->ndim;) {
        int first_i = i, first_j = j;
        int64_t left = old->extent[i++], right = 1;
        while (left != right) {
            if (right < left)
                right *= new->extent[j++];
            else
                left *= old->extent[i++];
        }
        if (left == 1)
            continue;
        add_run(&runs.from_old, runs.joined.ndim, old, first_i, i);
        add_run(&runs.from_new, runs.joined.ndim, new, first_j, j);
        runs.joined.extent[runs.joined.ndim++] = left;
    }
    runs.from_old.ndim = runs.from_new.ndim = runs.joined.ndim;
    return runs;
}

/* For a map that only renames dimensions. */
static Map inverted(const Map *map, int ndim)
{
    Map inverse;
    map_clear(&inverse, ndim);
    for (int t = 0; t < map->term_count; t++)
        map_add(&inverse, map->from[t], map->to[t], 1);
    return inverse;
}

/* The reshape as a view of the same source, if it joins nothing. */
static bool split_view(const View *view, const Runs *runs, const Shape *shape, View *split)
{
    Map to_old, from_joined = inverted(&runs->from_old, view->shape.ndim);
    split->shape = *shape;
    return map_is_separable(&runs->from_old) &&
           map_compose(&to_old, &from_joined, &runs->from_new) &&
           map_compose(&split->map, &view->map, &to_old);
}

Vertex *vertex_reshaped(shale_context *cx, Vertex *source, const View *view, const Shape *shape)
{
    if (!source)
        return NULL;
    Type type = source->node.type;
    Runs runs = find_runs(&view->shape, shape);
    View split;
    if (split_view(view, &runs, shape, &split))
        return vertex_of_view(cx, source, &split, type, NULL);

    bool only_joins = map_is_separable(&runs.from_new);
    Map target = runs.from_old, to_new = inverted(&runs.from_new, shape->ndim);
    if (only_joins)
        map_compose(&target, &to_new, &runs.from_old);
    NodeBuilder builder;
    builder_begin(&builder, cx, &view->shape);
    builder.node.kind = NODE_RESHAPE;
    builder.node.shape = only_joins ? *shape : runs.joined;
    builder.node.target = &target;
    Vertex *joined = builder_record(&builder, builder_load(&builder, source, &view->map));
    if (only_joins)
        return joined;
    Vertex *result = vertex_of_view(cx, joined, &(View){*shape, runs.from_new}, type, NULL);
    vertex_release(cx, joined);
    return result;
}

/* NumPy gives a view if the dimensions of each run step through memory as one. */
static bool strides_after(const Array *array, const Runs *runs, int64_t *strides)
{
    int64_t old[MAX_DIMS], unit[MAX_DIMS];
    array_strides(array, old);
    const Map *from_old = &runs->from_old, *from_new = &runs->from_new;
    for (int t = from_old->term_count; t--;) {
        if (from_old->step[t] == 1)
            unit[from_old->to[t]] = old[from_old->from[t]];
        else if (old[from_old->from[t]] != unit[from_old->to[t]] * from_old->step[t])
            return false;
    }
    memset(strides, 0, MAX_DIMS * sizeof *strides);
    for (int t = 0; t < from_new->term_count; t++)
        strides[from_new->from[t]] = unit[from_new->to[t]] * from_new->step[t];
    return true;
}

int body_reinterpret(Body *body, int in, Type type)
{
    if (body->at[in].type == TYPE_BOOL)
        in = body_cast(body, in, TYPE_UINT8);
    if (type != TYPE_BOOL && type != body->at[in].type)
        in = body_add(body, (Instruction){.op = OP_bitcast, .type = type, .in = {(int16_t)in}});
    return body_cast(body, in, type);
}

static Vertex *derive_value(shale_context *cx, Vertex *whole, const Reshaped *reshaped)
{
    if (!whole || reshaped->showing == SHOWS_VALUES)
        return vertex_reshaped(cx, whole, &reshaped->view, &reshaped->shape);
    NodeBuilder builder;
    builder_begin(&builder, cx, &reshaped->shape);
    int number = builder_load(&builder, whole, &reshaped->view.map);
    Body *body = &builder.node.body;
    if (reshaped->showing == SHOWS_BITS)
        return builder_record(&builder, body_reinterpret(body, number, reshaped->type));
    Op part = reshaped->showing == SHOWS_IMAGINARY_PARTS ? OP_imag : OP_real;
    return builder_record(&builder, body_apply(body, part, number, 0));
}

Vertex *cell_value(shale_context *cx, Cell *cell)
{
    Reshaped *reshaped = cell->reshaped;
    if (cell->is_mapped)
        context_fail(cx, ERROR_VALUE, "the array is mapped; unmap it first");
    if (reshaped) {
        Vertex *whole = cell_value(cx, reshaped->parent);
        if (!cell->value || reshaped->seen != reshaped->parent->version)
            cell_bind(cx, cell, derive_value(cx, whole, reshaped));
        reshaped->seen = reshaped->parent->version;
    }
    if (!context_active(cx))
        return NULL;
    cell->value->cell = cell;
    return cell->value;
}

void cells_tidy(shale_context *cx)
{
    for (Cell *cell = context_handles(cx)->reshaped; cell;) {
        Reshaped *reshaped = cell->reshaped;
        const Cell *parent = reshaped->parent;
        Cell *next = reshaped->next;
        /* The caller may change an adopted buffer, so nothing made from one is kept past its use.
         */
        if (cell->value && (reshaped->seen != parent->version ||
                            (parent->is_fixed && cell->value->references == 1)))
            cell_bind(cx, cell, NULL);
        else if (cell->value && !parent->handles && parent->children == 1 && !parent->reshaped)
            cell_detach(cx, cell);
        cell = next;
    }
}

/* NULL after an error. */
static Cell *derived_cell(shale_context *cx, const Reshaped *relation)
{
    Reshaped *reshaped = context_malloc(cx, sizeof *reshaped);
    Cell *cell = reshaped ? cell_new(cx, NULL) : NULL;
    if (!cell) {
        free(reshaped);
        return NULL;
    }
    *reshaped = *relation;
    if ((reshaped->next = context_handles(cx)->reshaped))
        reshaped->next->reshaped->previous = cell;
    context_handles(cx)->reshaped = cell;
    cell->reshaped = reshaped;
    reshaped->parent->children++;
    cell_value(cx, cell);
    return cell;
}

/* A reshape of a whole reshaped cell hangs on that one's parent, which keeps chains short. */
static shale_array reshaped_view(shale_context *cx, const Array *array, const Shape *shape,
                                 const int64_t *strides)
{
    const Reshaped *above = array->cell->reshaped;
    bool skips = above && above->showing == SHOWS_VALUES && array_is_whole(array);
    Reshaped relation = {.parent = skips ? above->parent : array->cell,
                         .view = skips ? above->view : array->view,
                         .shape = *shape};
    memcpy(relation.strides, strides, sizeof relation.strides);
    return array_of_cell(cx, derived_cell(cx, &relation), array->type, NULL);
}

/* A view of the same shape, whose elements are of `type`. */
static shale_array retyped_view(shale_context *cx, const Array *array, Showing showing, Type type)
{
    /* That of a transposed array lies as the array does. */
    const Shape *whole = cell_shape(array->cell);
    bool shows_all = view_is_permutation(&array->view, whole);
    Array source = *array;
    if (shows_all)
        source.view = (View){*whole, map_identity(whole)};
    Reshaped relation = {.parent = array->cell,
                         .view = source.view,
                         .shape = source.view.shape,
                         .showing = showing,
                         .type = type,
                         .parent_type = array->type};
    array_strides(&source, relation.strides);
    for (int d = 0; d < relation.shape.ndim; d++)
        relation.strides[d] *= type_size(array->type) / type_size(type);
    shale_array result =
        array_of_cell(cx, derived_cell(cx, &relation), type, shows_all ? &array->view : NULL);
    return array->is_read_only ? array_read_only(result) : result;
}

shale_array shale_complex_part(shale_array a, bool imaginary)
{
    shale_context *cx = a.context;
    const Array *array = array_get(a);
    if (!array)
        return failed_array(cx);
    if (!type_is(array->type, KIND_COMPLEX))
        return context_fail(cx, ERROR_TYPE, "%s has no parts to view", type_info[array->type].name);
    return retyped_view(cx, array, imaginary ? SHOWS_IMAGINARY_PARTS : SHOWS_REAL_PARTS,
                        type_part(array->type));
}

shale_array shale_view_as(shale_array a, shale_type type)
{
    shale_context *cx = a.context;
    const Array *array = array_get(a);
    if (!array)
        return failed_array(cx);
    if (shale_type_size(type) != type_size(array->type))
        return context_fail(cx, ERROR_TYPE, "the bits of %s do not make one %s",
                            type_info[array->type].name, shale_type_name(type));
    return retyped_view(cx, array, SHOWS_BITS, (Type)type);
}

static bool read_new_shape(shale_context *cx, int64_t count, int ndim, const int64_t *extents,
                           Shape *shape)
{
    int64_t known[MAX_DIMS];
    int unknown = NONE;
    for (int d = 0; d < ndim && d < MAX_DIMS; d++) {
        if (extents[d] == -1 && unknown != NONE)
            context_fail(cx, ERROR_VALUE, "can only specify one unknown dimension");
        unknown = extents[d] == -1 ? d : unknown;
        known[d] = extents[d] == -1 ? 1 : extents[d];
    }
    if (!shape_read(cx, ndim, known, shape))
        return false;
    int64_t rest = shape_count(shape);
    if (unknown != NONE)
        shape->extent[unknown] = rest > 0 && count % rest == 0 ? count / rest : -1;
    if (unknown == NONE ? rest != count : shape->extent[unknown] < 0)
        context_fail(cx, ERROR_VALUE, "cannot reshape array of size %lld into shape %s",
                     (long long)count, shape_text(shape).text);
    return context_active(cx);
}

shale_array shale_reshape(shale_array a, int ndim, const int64_t *shape)
{
    shale_context *cx = a.context;
    const Array *array = array_get_shaped(a);
    View view;
    if (!array || !read_new_shape(cx, shape_count(&array->view.shape), ndim, shape, &view.shape))
        return failed_array(cx);
    Shape wanted = view.shape;
    if (shape_count(&wanted) == 0)
        return shale_view(a, ndim, wanted.extent, NULL, 0, NULL);

    Runs runs = find_runs(&array->view.shape, &wanted);
    int64_t strides[MAX_DIMS];
    shale_array result;
    if (map_is_separable(&runs.from_new) && split_view(&array->view, &runs, &wanted, &view))
        result = array_of_cell(cx, array->cell, array->type, &view);
    else if (strides_after(array, &runs, strides))
        result = reshaped_view(cx, array, &wanted, strides);
    else
        return array_of_vertex(
            cx, vertex_reshaped(cx, cell_value(cx, array->cell), &array->view, &wanted), NULL);
    return array->is_read_only ? array_read_only(result) : result;
}
