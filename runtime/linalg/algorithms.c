/* What each dense routine does with one matrix, whichever library does the arithmetic. */
#include "config.h"
#include "ops/scalar/blocks.h"
#include "runtime/linalg/dense.h"
#include "runtime/linalg/dense_call.h"

#include <math.h>

static const DenseTask *task_of(const Job *job)
{
    return job->frame->payload;
}

/* On a grid, a matrix is all of an array. Otherwise it is as much as this rank holds. */
static int64_t block_extent(const Job *job, const Block *block, int side)
{
    int dim = block->shape.ndim - 2 + side;
    return job_is_spread(job) ? block->shape.extent[dim] : box_extent(&block->box, dim);
}

static Matrix matrix_like(Job *job, const Block *block)
{
    return job_matrix(job, block_extent(job, block, ROWS), block_extent(job, block, COLUMNS));
}

static Matrix matrix_load(Job *job, int operand)
{
    Matrix matrix = matrix_like(job, &job->frame->operands[operand]);
    job_load(job, &matrix, &job->frame->operands[operand]);
    return matrix;
}

static char *element_at(const Job *job, const Matrix *a, int64_t row, int64_t column)
{
    return a->data + (row + column * a->pitch) * type_size(job->type);
}

/* The diagonal's element in row `held_row` of this rank's part, or NULL if another rank has it. */
static const char *diagonal_at(const Job *job, const Matrix *a, int held_row)
{
    const Grid *grid = &job->grid;
    int64_t row = grid_global(grid, ROWS, grid->place[ROWS], held_row);
    if (row / grid->block % grid->size[COLUMNS] != grid->place[COLUMNS])
        return NULL;
    return element_at(job, a, held_row, grid_held(grid, COLUMNS, grid->place[COLUMNS], row));
}

static void matrix_keep_triangle(const Job *job, Matrix *a, char triangle)
{
    const Grid *grid = &job->grid;
    for (int j = 0; j < a->held[COLUMNS]; j++) {
        int64_t column = grid_global(grid, COLUMNS, grid->place[COLUMNS], j);
        int64_t border = min64(column + (triangle == 'U'), a->extent[ROWS]);
        int above = grid_held(grid, ROWS, grid->place[ROWS], border);
        int first = triangle == 'U' ? above : 0, stop = triangle == 'U' ? a->held[ROWS] : above;
        memset(element_at(job, a, first, j), 0, (size_t)(stop - first) * type_size(job->type));
    }
}

/* Iterations on NaN or infinity may abort, or never end. */
static bool require_finite(Job *job, const Matrix *a, const char *message)
{
    int64_t count = (int64_t)a->held[ROWS] * a->held[COLUMNS];
    count *= type_is(job->type, KIND_COMPLEX) ? 2 : 1;
    bool is_single = type_part(job->type) == TYPE_FLOAT32, finite = true;
    for (int64_t i = 0; i < count; i++)
        finite &= isfinite(is_single ? ((float *)a->data)[i] : ((double *)a->data)[i]) != 0;
    if (!finite)
        error_set(job->frame->error, ERROR_LINALG, "%s: the matrix has a NaN or an infinity",
                  message);
    return job_ok(job);
}

static bool succeeded(Job *job, int info, const char *message)
{
    if (info > 0)
        error_set(job->frame->error, ERROR_LINALG, "%s", message);
    if (info < 0)
        error_set(job->frame->error, ERROR_INTERNAL, "LAPACK refused its argument %d", -info);
    return job_ok(job);
}

/* The first result, where that is a vector for each matrix. */
static char *vector_result(const Job *job)
{
    const Block *block = &job->frame->results[0];
    int64_t length = block->shape.extent[block->shape.ndim - 1];
    return (char *)block->data + job->index * length * type_size(block->type);
}

static int *pivots_allocate(Job *job, const Matrix *a)
{
    return job_allocate(job, (int64_t)a->held[ROWS] + job->grid.block, sizeof(int));
}

static void solve(Job *job)
{
    Matrix a = matrix_load(job, 1), b = matrix_load(job, 0);
    int *pivots = pivots_allocate(job, &a);
    if (job_ok(job) && succeeded(job, job->library->lu(job, &a, pivots), "Singular matrix") &&
        succeeded(job, job->library->lu_solve(job, &a, pivots, &b), "Singular matrix"))
        job_store(job, &b, &job->frame->results[0]);
}

/* ScaLAPACK's own check misses some. */
static bool has_zero_pivot(const Job *job, const Matrix *a)
{
    bool is_nonzero = true;
    for (int i = 0; i < a->held[ROWS] && is_nonzero; i++)
        if (diagonal_at(job, a, i))
            block_cast(1, TYPE_BOOL, &is_nonzero, job->type, diagonal_at(job, a, i));
    return !is_nonzero;
}

static void solve_triangular(Job *job)
{
    const DenseTask *task = task_of(job);
    Matrix a = matrix_load(job, 1), b = matrix_load(job, 0);
    if (!job_ok(job) ||
        !succeeded(job, !task->unit_diagonal && has_zero_pivot(job, &a), "Singular matrix"))
        return;
    int info = job->library->triangular_solve(job, task->triangle, task->unit_diagonal, &a, &b);
    if (succeeded(job, info, "Singular matrix"))
        job_store(job, &b, &job->frame->results[0]);
}

static void cholesky(Job *job)
{
    char triangle = task_of(job)->triangle;
    Matrix a = matrix_load(job, 0);
    if (!job_ok(job) || !succeeded(job, job->library->cholesky(job, triangle, &a),
                                   "Matrix is not positive definite"))
        return;
    matrix_keep_triangle(job, &a, triangle);
    job_store(job, &a, &job->frame->results[0]);
}

static void signed_pivots(Job *job)
{
    const Grid *grid = &job->grid;
    Matrix a = matrix_load(job, 0);
    int *pivots = pivots_allocate(job, &a);
    /* A singular matrix is no error here: it has a zero on the diagonal. */
    if (!job_ok(job) || !succeeded(job, (int)min64(job->library->lu(job, &a, pivots), 0), ""))
        return;
    bool is_single = type_part(job->type) == TYPE_FLOAT32;
    int size = type_size(job->type), parts = type_is(job->type, KIND_COMPLEX) ? 2 : 1;
    char *diagonal = memset(vector_result(job), 0, (size_t)a.extent[ROWS] * size);
    for (int i = 0; i < a.held[ROWS]; i++) {
        int64_t row = grid_global(grid, ROWS, grid->place[ROWS], i);
        const char *element = diagonal_at(job, &a, i);
        if (!element)
            continue;
        void *pivot = memcpy(diagonal + row * size, element, (size_t)size);
        for (int p = 0; p < parts && pivots[i] != row + 1; p++) {
            if (is_single)
                ((float *)pivot)[p] *= -1;
            else
                ((double *)pivot)[p] *= -1;
        }
    }
    if (job_is_spread(job))
        MPI_Allreduce(MPI_IN_PLACE, diagonal, a.extent[ROWS] * parts,
                      is_single ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, job->frame->network->comm);
}

/* The first `columns` columns of `a`, in place. */
static Matrix matrix_narrow(const Job *job, Matrix a, int64_t columns)
{
    a.extent[COLUMNS] = (int)columns;
    a.held[COLUMNS] = grid_held(&job->grid, COLUMNS, job->grid.place[COLUMNS], columns);
    return a;
}

/* R is stored with the reflectors still under its diagonal, for the caller to mask. */
static void qr(Job *job)
{
    const Block *operand = &job->frame->operands[0], *results = job->frame->results;
    int64_t m = block_extent(job, operand, ROWS), n = block_extent(job, operand, COLUMNS);
    bool wants_q = task_of(job)->result_count == 2;
    int64_t q_columns = wants_q ? block_extent(job, &results[1], COLUMNS) : 0;
    Matrix room = job_matrix(job, m, max64(n, q_columns));
    Matrix a = matrix_narrow(job, room, n), q = matrix_narrow(job, room, q_columns);
    void *scales = job_allocate(job, max64(n, q_columns), type_size(job->type));
    job_load(job, &a, operand);
    if (!job_ok(job) || !succeeded(job, job->library->qr(job, &a, scales), "QR failed"))
        return;
    job_store(job, &a, &results[0]);
    if (wants_q &&
        succeeded(job, job->library->form_q(job, &q, (int)min64(m, n), scales), "QR failed"))
        job_store(job, &q, &results[1]);
}

static void eigh(Job *job)
{
    const char *failure = "Eigenvalues did not converge";
    const DenseTask *task = task_of(job);
    Matrix a = matrix_load(job, 0), vectors = {0};
    if (!job_ok(job))
        return;
    matrix_keep_triangle(job, &a, task->triangle);
    if (!require_finite(job, &a, failure))
        return;
    int info = job->library->eigh(job, task->triangle, &a, vector_result(job),
                                  task->result_count == 2 ? &vectors : NULL);
    if (succeeded(job, info, failure) && task->result_count == 2)
        job_store(job, &vectors, &job->frame->results[1]);
}

static void svd(Job *job)
{
    const char *failure = "SVD did not converge";
    const Block *results = job->frame->results;
    bool wants_vectors = task_of(job)->result_count == 3;
    Matrix a = matrix_load(job, 0), u = {0}, vh = {0};
    if (wants_vectors) {
        u = matrix_like(job, &results[1]);
        vh = matrix_like(job, &results[2]);
    }
    if (!job_ok(job) || !require_finite(job, &a, failure))
        return;
    int info = job->library->svd(job, &a, vector_result(job), wants_vectors ? &u : NULL, &vh);
    if (succeeded(job, info, failure) && wants_vectors) {
        job_store(job, &u, &results[1]);
        job_store(job, &vh, &results[2]);
    }
}

static Algorithm *const algorithms[DENSE_COUNT] = {
    [DENSE_SOLVE] = solve,
    [DENSE_TRIANGULAR] = solve_triangular,
    [DENSE_CHOLESKY] = cholesky,
    [DENSE_PIVOTS] = signed_pivots,
    [DENSE_QR] = qr,
    [DENSE_EIGH] = eigh,
    [DENSE_SVD] = svd,
};

void dense_run_local(const CallFrame *frame)
{
    const DenseTask *task = frame->payload;
    job_run_local(frame, algorithms[task->kind], task->result_count);
}

#ifdef HAVE_SCALAPACK
void dense_run_on_grid(const CallFrame *frame)
{
    const DenseTask *task = frame->payload;
    job_run_on_grid(frame, algorithms[task->kind], &frame->operands[dense_is_solve(task)].shape);
    if (frame->results[0].shape.ndim == 1)
        copies_fill(frame, &frame->results[0]);
}
#endif
