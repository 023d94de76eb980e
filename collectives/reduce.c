#include "collectives/reduce.h"

#include "sharding/plan/plan.h"

static int64_t padded(int64_t bytes)
{
    return ceil_div(bytes, sizeof(Scalar)) * (int64_t)sizeof(Scalar);
}

/* Points `arrays` at a tuple of `count` elements laid out from `room` on. Returns its bytes. */
static int64_t lay_out(const Partial *partial, int64_t count, char *room, char **arrays)
{
    int64_t at = 0;
    for (int i = 0; i < partial->width; i++) {
        arrays[i] = room + at;
        at += padded(count * partial->sizes[i]);
    }
    return at;
}

static bool is_small(const Partial *partial)
{
    for (int i = 0; i < partial->width; i++)
        if (partial->count * partial->sizes[i] > SMALL_ALL_REDUCE)
            return false;
    return true;
}

/* Copies the small partials into a packet, or out of it. Returns its bytes. */
static int64_t move_packet(const Partial *partials, int count, char *packet, bool packs)
{
    int64_t at = 0;
    for (const Partial *partial = partials; partial < partials + count; partial++) {
        char *arrays[MAX_REDUCED];
        if (!is_small(partial) || partial->count == 0)
            continue;
        at += lay_out(partial, partial->count, packet + at, arrays);
        for (int i = 0; i < partial->width; i++)
            memcpy(packs ? arrays[i] : partial->data[i], packs ? partial->data[i] : arrays[i],
                   (size_t)(partial->count * partial->sizes[i]));
    }
    return at;
}

static void combine_packets(const Partial *partials, int count, char *into, char *from)
{
    int64_t at = 0;
    for (const Partial *partial = partials; partial < partials + count; partial++) {
        char *left[MAX_REDUCED], *right[MAX_REDUCED];
        if (!is_small(partial) || partial->count == 0)
            continue;
        lay_out(partial, partial->count, into + at, left);
        at += lay_out(partial, partial->count, from + at, right);
        partial->combine(partial->user, left, right, partial->count);
    }
}

/* Recursive doubling. Members past the last power of two hand their packets in first. */
static void all_reduce_small(const Group *group, const Partial *partials, int count, char *room)
{
    int64_t size = move_packet(partials, count, room, true);
    char *own = room, *other = room + size;
    int index = group->index, core = 1 << (31 - __builtin_clz((unsigned)group->size));
    if (index >= core) {
        group_send_receive(group, own, size, index - core, NULL, 0, MPI_PROC_NULL);
        group_send_receive(group, NULL, 0, MPI_PROC_NULL, own, size, index - core);
    } else {
        bool has_guest = index + core < group->size;
        if (has_guest) {
            group_send_receive(group, NULL, 0, MPI_PROC_NULL, other, size, index + core);
            combine_packets(partials, count, own, other);
        }
        for (int bit = 1; bit < core; bit *= 2) {
            group_send_receive(group, own, size, index ^ bit, other, size, index ^ bit);
            char *lower = index & bit ? other : own, *upper = index & bit ? own : other;
            combine_packets(partials, count, lower, upper);
            own = lower;
            other = upper;
        }
        if (has_guest)
            group_send_receive(group, own, size, index + core, NULL, 0, MPI_PROC_NULL);
    }
    move_packet(partials, count, own, false);
}

/* A member's block: under the layout, or an even share of a flat array if there is none. */
static Box block_of(const Group *group, const Layout *layout, const Shape *shape, int member)
{
    if (!layout)
        return (Box){1,
                     {even_cut(shape->extent[0], group->size, member)},
                     {even_cut(shape->extent[0], group->size, member + 1)}};
    const Network *network = group->network;
    return layout_box(layout, network->mesh, shape,
                      mesh_group_member(network->mesh, group->factors, network->rank, member));
}

/* `results` start as this member's own partial values. */
static void reduce_blocks(const Group *group, const Partial *partial, const Box *box,
                          const Layout *layout, const Shape *shape, char *const *results,
                          char *room)
{
    Box own = block_of(group, layout, shape, group->index);
    int64_t count = box_count(&own);
    char *arrived[MAX_REDUCED], *packed = room + lay_out(partial, count, room, arrived);
    for (int step = 1; step < group->size; step++) {
        int to = (group->index + step) % group->size,
            from = (group->index - step + group->size) % group->size;
        Box block = block_of(group, layout, shape, to);
        int64_t offset = box_run_offset(&block, box);
        for (int i = 0; i < partial->width; i++) {
            int size = partial->sizes[i];
            if (offset < 0)
                box_copy(&block, size, packed, &block, partial->data[i], box);
            group_send_receive(group, offset < 0 ? packed : partial->data[i] + offset * size,
                               box_count(&block) * size, to, arrived[i], count * size, from);
        }
        if (count > 0)
            partial->combine(partial->user, results, arrived, count);
    }
}

void group_reduce_scatter(const Group *group, const Partial *partial, const Box *box,
                          const Layout *layout, const Shape *shape, char *const *results,
                          char *room)
{
    Box own = block_of(group, layout, shape, group->index);
    for (int i = 0; i < partial->width; i++)
        box_copy(&own, partial->sizes[i], results[i], &own, partial->data[i], box);
    reduce_blocks(group, partial, box, layout, shape, results, room);
}

static void all_reduce_large(const Group *group, const Partial *partial, char *room)
{
    Shape shape = {1, {partial->count}};
    Box whole = box_whole(&shape);
    int members = group->size;
    char *results[MAX_REDUCED];
    for (int i = 0; i < partial->width; i++)
        results[i] =
            partial->data[i] + even_cut(partial->count, members, group->index) * partial->sizes[i];
    reduce_blocks(group, partial, &whole, NULL, &shape, results, room);
    for (int step = 1; step < members; step++) {
        int to = (group->index + step) % members, from = (group->index - step + members) % members;
        Box own = block_of(group, NULL, &shape, group->index),
            theirs = block_of(group, NULL, &shape, from);
        for (int i = 0; i < partial->width; i++)
            group_send_receive(group, results[i], box_count(&own) * partial->sizes[i], to,
                               partial->data[i] + theirs.start[0] * partial->sizes[i],
                               box_count(&theirs) * partial->sizes[i], from);
    }
}

void group_all_reduce(const Group *group, const Partial *partials, int count, char *room)
{
    all_reduce_small(group, partials, count, room);
    for (int p = 0; p < count; p++)
        if (!is_small(&partials[p]))
            all_reduce_large(group, &partials[p], room);
}
