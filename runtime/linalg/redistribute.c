/* Between the planner's boxes and ScaLAPACK's block-cyclic layout.
 *
 * What one rank's box has in common with another's cyclic part is a plain rectangle of that part.
 * The ranks pair off at each distance in turn, and stream those rectangles by the bufferful. */
#include "runtime/context/pool.h"
#include "runtime/linalg/dense_call.h"

/* The rectangle, in the cyclic rank's own indices. */
typedef struct {
    int place[2];
    int64_t start[2], stop[2];
} Overlap;

typedef struct {
    DenseCall *call;
    const Matrix *matrix;
    const Block *block;
    bool to_grid;
    int size;
    int64_t capacity; /* of each buffer, in elements */
    char *out, *in;
} Redistribution;

static Overlap overlap_of(const Redistribution *transfer, int box_rank, int cyclic_rank)
{
    const Grid *grid = &transfer->call->grid;
    const Mesh *mesh = transfer->call->frame->network->mesh;
    const Block *block = transfer->block;
    Overlap overlap = {
        .place = {cyclic_rank / grid->size[COLUMNS], cyclic_rank % grid->size[COLUMNS]}};
    /* Every copy of a box is filled, but each rank takes from the one copy that is nearest. */
    FactorSet copies = mesh_all(mesh) & ~layout_factors(block->layout);
    if (transfer->to_grid &&
        mesh_group_index(mesh, copies, box_rank) != mesh_group_index(mesh, copies, cyclic_rank))
        return overlap;
    Box box = layout_box(block->layout, mesh, &block->shape, box_rank);
    for (int side = ROWS; side <= COLUMNS; side++) {
        overlap.start[side] = grid_held(grid, side, overlap.place[side], box.start[side]);
        overlap.stop[side] = grid_held(grid, side, overlap.place[side], box.stop[side]);
    }
    return overlap;
}

/* Takes a bufferful of rows off the front of `rest`, and gives its size in bytes. */
static int64_t overlap_take(const Redistribution *transfer, Overlap *rest, Overlap *taken)
{
    int64_t width = rest->stop[COLUMNS] - rest->start[COLUMNS];
    int64_t rows = rest->stop[ROWS] - rest->start[ROWS];
    rows = width > 0 ? clamp64(rows, 0, transfer->capacity / width) : 0;
    *taken = *rest;
    taken->stop[ROWS] = rest->start[ROWS] += rows;
    return rows * width * transfer->size;
}

/* A buffer holds its rectangle in C order. */
static void copy_block(const Redistribution *transfer, const Overlap *part, char *buffer)
{
    const Grid *grid = &transfer->call->grid;
    const Box *box = &transfer->block->box;
    for (int64_t i = part->start[ROWS]; i < part->stop[ROWS]; i++) {
        int64_t row = grid_global(grid, ROWS, part->place[ROWS], i) - box->start[ROWS];
        for (int64_t j = part->start[COLUMNS], run; j < part->stop[COLUMNS]; j += run) {
            int64_t column = grid_global(grid, COLUMNS, part->place[COLUMNS], j);
            int64_t at = row * box_extent(box, COLUMNS) + column - box->start[COLUMNS];
            char *data = (char *)transfer->block->data + at * transfer->size;
            run = min64(grid->block - j % grid->block, part->stop[COLUMNS] - j);
            memcpy(transfer->to_grid ? buffer : data, transfer->to_grid ? data : buffer,
                   (size_t)(run * transfer->size));
            buffer += run * transfer->size;
        }
    }
}

static void copy_matrix(const Redistribution *transfer, const Overlap *part, char *buffer)
{
    Shape shape = {2, {part->stop[0] - part->start[0], part->stop[1] - part->start[1]}};
    matrix_copy(transfer->matrix, part->start, &shape, transfer->size, buffer, transfer->to_grid);
}

static void stream(const Redistribution *transfer, const Group *all, int distance)
{
    bool to_grid = transfer->to_grid;
    int self = all->index;
    int to = (self + distance) % all->size, from = (self - distance + all->size) % all->size;
    Overlap sending = overlap_of(transfer, to_grid ? self : to, to_grid ? to : self);
    Overlap receiving = overlap_of(transfer, to_grid ? from : self, to_grid ? self : from);
    for (;;) {
        Overlap out, in;
        int64_t out_size = overlap_take(transfer, &sending, &out);
        int64_t in_size = overlap_take(transfer, &receiving, &in);
        if (!out_size && !in_size)
            return;
        if (out_size && to_grid)
            copy_block(transfer, &out, transfer->out);
        else if (out_size)
            copy_matrix(transfer, &out, transfer->out);
        if (distance > 0)
            group_send_receive(all, transfer->out, out_size, out_size ? to : MPI_PROC_NULL,
                               transfer->in, in_size, in_size ? from : MPI_PROC_NULL);
        char *arrived = distance > 0 ? transfer->in : transfer->out;
        if (in_size && to_grid)
            copy_matrix(transfer, &in, arrived);
        else if (in_size)
            copy_block(transfer, &in, arrived);
    }
}

void redistribute(DenseCall *call, const Matrix *matrix, const Block *block, bool to_grid)
{
    const CallFrame *frame = call->frame;
    Group all = network_group(frame->network, mesh_all(frame->network->mesh));
    Redistribution transfer = {call, matrix, block, to_grid, .size = type_size(call->type)};
    int64_t widest = grid_held(&call->grid, COLUMNS, 0, block->shape.extent[COLUMNS]);
    int64_t share = ceil_div(shape_count(&block->shape), 8 * (int64_t)all.size);
    transfer.capacity = max64(min64(REDISTRIBUTION_BYTES / transfer.size, share), max64(widest, 1));
    transfer.out = context_allocate(frame->context, 2 * transfer.capacity * transfer.size);
    if (!transfer.out)
        error_set(frame->error, ERROR_MEMORY, "out of memory for a redistribution buffer");
    if (dense_call_ok(call) && transfer.out) {
        transfer.in = transfer.out + transfer.capacity * transfer.size;
        for (int distance = 0; distance < all.size; distance++)
            stream(&transfer, &all, distance);
    }
    context_free(frame->context, transfer.out);
}
