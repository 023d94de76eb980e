/* One run of a dense routine. The algorithms are written once, over column-major matrices that are
 * dealt block-cyclically to a grid of ranks. For LAPACK the grid is 1 x 1. */
#ifndef RUNTIME_LINALG_DENSE_CALL_H
#define RUNTIME_LINALG_DENSE_CALL_H

#include "runtime/record/call.h"

enum { ROWS, COLUMNS };

typedef struct {
    int size[2], place[2];
    int block; /* how many rows, or columns, are dealt at a time */
    int blacs;
} Grid;

typedef struct {
    char *data;
    int extent[2], held[2];
    int pitch;         /* from one column to the next */
    int descriptor[9]; /* ScaLAPACK's account of all this */
} Matrix;

typedef struct Job Job;

/* What LAPACK and ScaLAPACK both do. Each returns LAPACK's `info`, or 0 once job_ok is false.
 * `triangle` is 'L' or 'U', and NULL stands for vectors that are not wanted. eigh makes its own. */
typedef struct {
    int (*lu)(Job *job, Matrix *a, int *pivots);
    int (*lu_solve)(Job *job, Matrix *a, int *pivots, Matrix *b);
    int (*triangular_solve)(Job *job, char triangle, bool unit, Matrix *a, Matrix *b);
    int (*cholesky)(Job *job, char triangle, Matrix *a);
    int (*qr)(Job *job, Matrix *a, void *scales);
    int (*form_q)(Job *job, Matrix *a, int reflectors, void *scales);
    int (*eigh)(Job *job, char triangle, Matrix *a, void *values, Matrix *vectors);
    int (*svd)(Job *job, Matrix *a, void *values, Matrix *u, Matrix *vh);
} Library;

enum { MAX_JOB_BUFFERS = 16 };

struct Job {
    const CallFrame *frame;
    const Library *library;
    Type type;
    Grid grid;
    int64_t index; /* of the matrix in this rank's part of a batch */
    /* Every matrix of a batch asks for the same buffers in turn, so they are made once. */
    int buffers_used;
    void *buffers[MAX_JOB_BUFFERS];
};

typedef void Algorithm(Job *job);

/* Runs it with LAPACK, on each matrix that this rank holds. */
void job_run_local(const CallFrame *frame, Algorithm *algorithm, int result_count);

/* The grid of all ranks that suits a matrix of `shape`, and running it there with ScaLAPACK. */
Grid grid_choose(const Network *network, const Shape *shape);
void job_run_on_grid(const CallFrame *frame, Algorithm *algorithm, const Shape *shape);

static inline bool job_is_spread(const Job *job)
{
    return job->grid.size[ROWS] * job->grid.size[COLUMNS] > 1;
}

/* Whether no rank of the grid has failed. Ask before using what was allocated. */
bool job_ok(Job *job);

/* These do nothing after a failure. What they make lasts until job_free. */
void *job_allocate(Job *job, int64_t count, int size);
Matrix job_matrix(Job *job, int64_t rows, int64_t columns);
void job_free(Job *job);

/* Workspace of the size that a query returned in `answer`, as an element of `type`. */
void *job_workspace(Job *job, Type type, const Scalar *answer, int64_t extra, int *count);

/* Copies between the rectangle of a matrix at `corner` and a dense array of `shape` in C order. */
void matrix_copy(const Matrix *matrix, const int64_t corner[2], const Shape *shape, int size,
                 void *dense, bool to_matrix);

/* Moves between a block and the leading part of a matrix. They communicate on a grid. */
void job_load(Job *job, Matrix *matrix, const Block *block);
void job_store(Job *job, const Matrix *matrix, const Block *block);

/* How many of the first `extent` rows or columns the ranks at `place` hold. */
int grid_held(const Grid *grid, int side, int place, int64_t extent);

/* Which row or column is number `held` on the ranks at `place`. */
static inline int64_t grid_global(const Grid *grid, int side, int place, int64_t held)
{
    return (held / grid->block * grid->size[side] + place) * grid->block + held % grid->block;
}

/* job_load and job_store on a grid, through bounded buffers. */
void redistribute(Job *job, const Matrix *matrix, const Block *block, bool to_grid);

enum { REDISTRIBUTION_BYTES = 1 << 19 }; /* of each of its two buffers, or else one row */

/* Libraries may round differently from one processor or thread count to the next, so of the ranks
 * that hold the same block, only the first computes it. All ranks call copies_fill. */
bool copies_is_first(const CallFrame *frame, const Block *block);
void copies_fill(const CallFrame *frame, const Block *block);

#endif
