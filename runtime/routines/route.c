#include "runtime/routines/route.h"

#include "runtime/routines/keys.h"

/* Of what two ranks trade at a time: more take fewer messages, and more memory. */
enum { BUFFER_BYTES = 1 << 19 };

/* How many items travel at a time. Partners have rows of one size, and so agree. */
static int64_t bufferful(const Network *network, Rows rows)
{
    int64_t item_bytes = rows.outer * rows.size + (int64_t)sizeof(int64_t);
    return max64(1, min64(BUFFER_BYTES, network->message_limit) / item_bytes);
}

double route_workspace(const CallFrame *frame, int64_t count, Rows rows)
{
    double item_bytes = (double)rows.outer * (double)rows.size + sizeof(int64_t);
    double buffers = 2 * (double)min64(count, bufferful(frame->network, rows)) * item_bytes;
    return ((double)count + 4 * (double)frame->network->mesh->size) * sizeof(int64_t) + buffers +
           SCRATCH_SLACK;
}

static void handle_all(const Route *route, int64_t count, const int64_t *items, Rows rows)
{
    for (int64_t first = 0; first < count; first += ROUTE_BATCH)
        route->handle(route->user, min64(ROUTE_BATCH, count - first), items + first,
                      rows_from(rows, first));
}

/* The table's parts are numbered in C order over the dimensions of the run. */
typedef struct {
    int count;
    int along[MAX_DIMS];
    const uint64_t *bounds[MAX_DIMS]; /* where each part but the first begins */
    uint64_t unit[MAX_DIMS];          /* flat indices to a step along the dimension */
    uint64_t limit;                   /* of a flat index */
} Parts;

/* A route's items, sorted by part, and the buffers for one meeting. */
typedef struct {
    const Route *route;
    Group group;
    Parts parts;
    Scratch scratch;
    int64_t *order, *starts;         /* part p has the items order[starts[p]...starts[p + 1]] */
    int64_t *out_counts, *in_counts; /* by member */
    int64_t *out_items, *in_items;
    char *own_rows, *other_rows; /* for this rank's items, and for its partner's */
} Post;

static void parts_describe(Parts *parts, const Route *route, uint64_t *room)
{
    const Block *table = route->table;
    parts->count = 1;
    parts->limit = 1;
    for (int d = route->run.first + route->run.count - 1; d >= route->run.first; d--) {
        int along = layout_parts(table->layout, route->frame->network->mesh, d);
        int64_t extent = table->shape.extent[d];
        parts->along[d] = along;
        parts->unit[d] = parts->limit;
        parts->bounds[d] = room;
        for (int part = 1; part < along; part++)
            *room++ = (uint64_t)layout_cut(table->layout, d, extent, along, part) * parts->unit[d];
        parts->count *= along;
        parts->limit *= (uint64_t)extent;
    }
}

/* parts->count for an item that has no part. */
static inline int part_of_item(const Parts *parts, const Route *route, uint64_t item)
{
    if (route->bounds)
        return (int)records_below(route->bounds, 1, parts->count - 1, item,
                                  route->bounds_are_inclusive);
    if (item >= parts->limit)
        return parts->count;
    int part = 0;
    for (int d = route->run.first; d < route->run.first + route->run.count; d++) {
        if (parts->along[d] == 1)
            continue;
        uint64_t rest = d == route->run.first ? item : item % parts->unit[d - 1];
        part = part * parts->along[d] +
               (int)records_below(parts->bounds[d], 1, parts->along[d] - 1, rest, true);
    }
    return part;
}

static int part_of_member(const Post *post, int member)
{
    const Route *route = post->route;
    const Network *network = route->frame->network;
    int rank = mesh_group_member(network->mesh, post->group.factors, network->rank, member);
    int part = 0;
    for (int d = route->run.first; d < route->run.first + route->run.count; d++)
        part =
            part * post->parts.along[d] + layout_part(route->table->layout, network->mesh, d, rank);
    return part;
}

/* A stable counting sort. The counts are kept two places up, so that they end as the starts. */
static void sort_items(Post *post)
{
    const Route route = *post->route;
    const Parts parts = post->parts;
    int64_t *starts = post->starts;
    memset(starts, 0, (size_t)(parts.count + 3) * sizeof *starts);
    for (int64_t i = 0; i < route.count; i++)
        starts[part_of_item(&parts, &route, (uint64_t)route.items[i]) + 2]++;
    for (int part = 0; part < parts.count; part++)
        starts[part + 2] += starts[part + 1];
    for (int64_t i = 0; i < route.count; i++)
        post->order[starts[part_of_item(&parts, &route, (uint64_t)route.items[i]) + 1]++] = i;
}

static bool post_open(Post *post, const Route *route, FactorSet factors)
{
    Network *network = route->frame->network;
    *post = (Post){route, network_group(network, factors), .scratch = {.frame = route->frame}};
    Scratch *scratch = &post->scratch;
    uint64_t *bounds = scratch_take(scratch, network->mesh->size, sizeof *bounds);
    post->order = scratch_take(scratch, route->count, sizeof(int64_t));
    post->starts = scratch_take(scratch, network->mesh->size + 3, sizeof(int64_t));
    post->out_counts = scratch_take(scratch, post->group.size, 2 * sizeof(int64_t));
    if (!scratch_agree(scratch))
        return false;
    post->in_counts = post->out_counts + post->group.size;
    parts_describe(&post->parts, route, bounds);
    sort_items(post);

    int64_t most_out = 0, most_in = 0, row_size = route->rows.outer * route->rows.size;
    for (int member = 0; member < post->group.size; member++) {
        int part = part_of_member(post, member);
        post->out_counts[member] = row_size ? post->starts[part + 1] - post->starts[part] : 0;
    }
    group_swap_sizes(&post->group, post->out_counts, post->in_counts);
    for (int member = 0; member < post->group.size; member++) {
        most_out = max64(most_out, post->out_counts[member]);
        most_in = max64(most_in, member == post->group.index ? 0 : post->in_counts[member]);
    }
    most_out = min64(most_out, bufferful(network, route->rows));
    most_in = min64(most_in, bufferful(network, route->rows));
    post->out_items = scratch_take(scratch, most_out, sizeof(int64_t));
    post->in_items = scratch_take(scratch, most_in, sizeof(int64_t));
    post->own_rows = scratch_take(scratch, most_out, row_size);
    post->other_rows = scratch_take(scratch, most_in, row_size);
    return scratch_agree(scratch);
}

static Rows packed_rows(const Post *post, char *data, int64_t count)
{
    Rows like = post->route->rows;
    return (Rows){data, like.outer, count * like.size, like.size, like.size};
}

static void swap(const Post *post, int member, int64_t size, const void *out, int64_t out_count,
                 void *in, int64_t in_count)
{
    group_send_receive(&post->group, out, out_count * size, out_count ? member : MPI_PROC_NULL, in,
                       in_count * size, in_count ? member : MPI_PROC_NULL);
}

static void trade(const Post *post, int member, bool asks, const int64_t *order, int64_t sent,
                  int64_t received)
{
    const Route *route = post->route;
    int64_t row_size = route->rows.outer * route->rows.size;
    Rows own = packed_rows(post, post->own_rows, sent);
    for (int64_t i = 0; i < sent; i++)
        post->out_items[i] = route->items[order[i]];
    if (!asks)
        rows_take(own, route->rows, sent, order);
    if (member == post->group.index) {
        handle_all(route, sent, post->out_items, own);
    } else {
        swap(post, member, sizeof(int64_t), post->out_items, sent, post->in_items, received);
        if (!asks)
            swap(post, member, row_size, own.data, sent, post->other_rows, received);
        handle_all(route, received, post->in_items, packed_rows(post, post->other_rows, received));
        if (asks)
            swap(post, member, row_size, post->other_rows, received, own.data, sent);
    }
    if (asks)
        rows_put(route->rows, own, sent, order);
}

static void meet(const Post *post, int member, bool asks)
{
    int64_t sent = post->out_counts[member], received = post->in_counts[member];
    int64_t most = bufferful(post->group.network, post->route->rows);
    const int64_t *order = post->order + post->starts[part_of_member(post, member)];
    for (int64_t done = 0; done < max64(sent, received); done += most)
        trade(post, member, asks, order + min64(done, sent), clamp64(sent - done, 0, most),
              clamp64(received - done, 0, most));
}

void route_ask(const Route *route)
{
    FactorSet factors = layout_factors_of(route->table->layout, dims_of(route->run));
    if (!factors) {
        handle_all(route, route->count, route->items, route->rows);
        return;
    }
    Post post;
    if (post_open(&post, route, factors)) {
        /* In each round, the members whose numbers add up to it meet. */
        int size = post.group.size;
        for (int round = 0; round < size; round++)
            meet(&post, (round + size - post.group.index) % size, true);
        for (int64_t i = post.starts[post.parts.count]; i < route->count; i++)
            rows_take(rows_from(route->rows, post.order[i]), route->rows, 1, &(int64_t){-1});
    }
    scratch_release(&post.scratch);
}

void route_tell(const Route *route, const Layout *order)
{
    /* Ranks that differ in any other factor hold the same items, and serve their own groups. */
    int dim = route->run.first;
    FactorSet factors = layout_factors_of(order, 1U << dim);
    if (!factors) {
        handle_all(route, route->count, route->items, route->rows);
        return;
    }
    const Network *network = route->frame->network;
    Post post;
    if (post_open(&post, route, factors)) {
        /* No deadlock: parts i and j meet once all pairs with a smaller sum have. */
        for (int part = 0; part < post.group.size; part++) {
            int rank = layout_rank_with(order, network->mesh, dim, part, network->rank);
            meet(&post, mesh_group_index(network->mesh, factors, rank), false);
        }
    }
    scratch_release(&post.scratch);
}
