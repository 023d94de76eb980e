/* A host's own 2-d field, with unequal and empty blocks, and NaN wherever Shale has no business. */
#ifndef TESTS_RUNTIME_EMBED_FIELD_H
#define TESTS_RUNTIME_EMBED_FIELD_H

#include "tests/support/host.h"

enum { ROWS = 11, COLUMNS = 7, FIELD_CELLS = 512 };

typedef struct {
    shale_context *cx;
    int dims[2], at[2];
    Watch before;
} Grid;

/* All ranks, on a Cartesian communicator. Closing checks for errors and leaks. */
Grid grid_open(void);
void grid_close(Grid *grid);

typedef struct {
    const char *name;
    int ghosts, padding, spacing;
    bool is_column_major;
} Storage;

typedef struct {
    shale_buffer buffer;
    const char *name;
    double memory[FIELD_CELLS];
} Field;

typedef double Formula(int64_t row, int64_t column);
Formula numbered;

void field_make(Field *field, const Grid *grid, const Storage *storage, Formula *formula);
void field_fill(Field *field, Formula *formula);

/* By its place in the block. Ghost cells lie before 0 and past the extent. */
double *field_cell(const Field *field, int64_t i, int64_t j);

/* The block holds `formula`, and all other cells are still NaN. */
#define CHECK_FIELD(field, formula) field_check(field, formula, __FILE__, __LINE__)
void field_check(const Field *field, Formula *formula, const char *file, int line);

#endif
