#include "tests/runtime/embed/field.h"

#include <math.h>

Grid grid_open(void)
{
    Grid grid = {.before = watch};
    MPI_Comm comm;
    MPI_Dims_create(host_size(), 2, grid.dims);
    MPI_Cart_create(MPI_COMM_WORLD, 2, grid.dims, (int[]){0, 0}, 0, &comm);
    MPI_Cart_coords(comm, host_rank(), 2, grid.at);
    grid.cx = host_open(comm, NULL);
    MPI_Comm_free(&comm);
    return grid;
}

void grid_close(Grid *grid)
{
    CHECK_OK(grid->cx);
    CHECK_INT(shale_close(grid->cx), 0);
    CHECK_INT(watch.blocks, grid->before.blocks);
    CHECK_INT(watch.mpi_objects, grid->before.mpi_objects);
}

double numbered(int64_t row, int64_t column)
{
    return (double)(100 * row + column + 1);
}

/* Blocks grow along the axis, and of three or more the second is empty. */
static int64_t cut(int64_t extent, int64_t part, int64_t parts)
{
    part += parts > 2 && part == 1;
    return extent * part * part / (parts * parts);
}

void field_make(Field *field, const Grid *grid, const Storage *storage, Formula *formula)
{
    shale_buffer *buffer = &field->buffer;
    *buffer = (shale_buffer){.type = SHALE_FLOAT64, .ndim = 2, .shape = {ROWS, COLUMNS}};
    for (int d = 0; d < 2; d++) {
        buffer->offset[d] = cut(buffer->shape[d], grid->at[d], grid->dims[d]);
        buffer->extent[d] =
            cut(buffer->shape[d], grid->at[d] + 1, grid->dims[d]) - buffer->offset[d];
        buffer->ghosts[d] = storage->ghosts;
    }
    int inner = !storage->is_column_major;
    buffer->strides[inner] = storage->spacing;
    buffer->strides[!inner] =
        storage->spacing * (buffer->extent[inner] + 2 * buffer->ghosts[inner] + storage->padding);
    buffer->data = field->memory + 1 + storage->ghosts * (buffer->strides[0] + buffer->strides[1]);
    field->name = storage->name;
    for (int k = 0; k < FIELD_CELLS; k++)
        field->memory[k] = NAN;
    field_fill(field, formula);
}

double *field_cell(const Field *field, int64_t i, int64_t j)
{
    const shale_buffer *buffer = &field->buffer;
    return (double *)buffer->data + i * buffer->strides[0] + j * buffer->strides[1];
}

void field_fill(Field *field, Formula *formula)
{
    const shale_buffer *buffer = &field->buffer;
    for (int64_t i = 0; i < buffer->extent[0]; i++)
        for (int64_t j = 0; j < buffer->extent[1]; j++)
            *field_cell(field, i, j) = formula(buffer->offset[0] + i, buffer->offset[1] + j);
}

void field_check(const Field *field, Formula *formula, const char *file, int line)
{
    const shale_buffer *buffer = &field->buffer;
    int64_t numbers = 0;
    for (int64_t i = 0; i < buffer->extent[0]; i++)
        for (int64_t j = 0; j < buffer->extent[1]; j++)
            suite_check_near(*field_cell(field, i, j),
                             formula(buffer->offset[0] + i, buffer->offset[1] + j), 0, field->name,
                             file, line);
    for (int k = 0; k < FIELD_CELLS; k++)
        numbers += !isnan(field->memory[k]);
    suite_check_int(numbers, buffer->extent[0] * buffer->extent[1],
                    "the count of cells that are not NaN", file, line);
}
