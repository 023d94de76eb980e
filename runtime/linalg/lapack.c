/* LAPACK, through LAPACKE's lower level, which neither allocates nor refuses NaN. */
#include "runtime/linalg/lapack.h"

#include <limits.h>

#define EXTENTS(a) (a)->extent[ROWS], (a)->extent[COLUMNS]

static int lu(Job *job, Matrix *a, int *pivots)
{
    return LAPACK_ANY(job->type, getrf, EXTENTS(a), MATRIX(a), pivots);
}

static int lu_solve(Job *job, Matrix *a, int *pivots, Matrix *b)
{
    return LAPACK_ANY(job->type, getrs, 'N', EXTENTS(b), MATRIX(a), pivots, MATRIX(b));
}

static int triangular_solve(Job *job, char triangle, bool unit, Matrix *a, Matrix *b)
{
    return LAPACK_ANY(job->type, trtrs, triangle, 'N', unit ? 'U' : 'N', EXTENTS(b), MATRIX(a),
                      MATRIX(b));
}

static int cholesky(Job *job, char triangle, Matrix *a)
{
    return LAPACK_ANY(job->type, potrf, triangle, a->extent[ROWS], MATRIX(a));
}

/* The rest call twice: with a size of -1 to ask how much workspace they need, and then with it. */

static int qr(Job *job, Matrix *a, void *scales)
{
    Scalar answer = {0};
    void *work = &answer;
    for (int size = -1; job_ok(job); work = job_workspace(job, job->type, &answer, 0, &size)) {
        int info = LAPACK_ANY(job->type, geqrf, EXTENTS(a), MATRIX(a), scales, work, size);
        if (info || size >= 0)
            return info;
    }
    return 0;
}

static int form_q(Job *job, Matrix *a, int reflectors, void *scales)
{
    Scalar answer = {0};
    void *work = &answer;
    for (int size = -1; job_ok(job); work = job_workspace(job, job->type, &answer, 0, &size)) {
        int info = type_is(job->type, KIND_REAL)
                       ? LAPACK_REAL(job->type, orgqr, EXTENTS(a), reflectors, MATRIX(a), scales,
                                     work, size)
                       : LAPACK_COMPLEX(job->type, ungqr, EXTENTS(a), reflectors, MATRIX(a), scales,
                                        work, size);
        if (info || size >= 0)
            return info;
    }
    return 0;
}

/* LAPACK's own sum for the size of such a workspace would overflow unseen. */
static bool square_workspace_fits(Job *job, int64_t order)
{
    if (5 * order * order + 7 * order > INT_MAX)
        job_allocate(job, INT64_MAX, 1);
    return job_ok(job);
}

static int eigh(Job *job, char triangle, Matrix *a, void *values, Matrix *vectors)
{
    Type type = job->type;
    char task = vectors ? 'V' : 'N';
    int64_t n = a->extent[ROWS];
    if (vectors && !square_workspace_fits(job, n))
        return 0;
    int integer_count = (int)(3 + 5 * n), real_count = (int)(1 + 5 * n + (vectors ? 2 * n * n : 0));
    int *integers = job_allocate(job, integer_count, sizeof(int));
    void *reals = job_allocate(job, type_is(type, KIND_REAL) ? 0 : real_count, type_size(type) / 2);
    Scalar answer = {0};
    void *work = &answer;
    for (int size = -1; job_ok(job); work = job_workspace(job, type, &answer, 0, &size)) {
        int info = type_is(type, KIND_REAL)
                       ? LAPACK_REAL(type, syevd, task, triangle, (int)n, MATRIX(a), values, work,
                                     size, integers, integer_count)
                       : LAPACK_COMPLEX(type, heevd, task, triangle, (int)n, MATRIX(a), values,
                                        work, size, reals, real_count, integers, integer_count);
        if (info || size >= 0) {
            if (vectors)
                *vectors = *a;
            return info;
        }
    }
    return 0;
}

static int svd(Job *job, Matrix *a, void *values, Matrix *u, Matrix *vh)
{
    Type type = job->type;
    int64_t small = min64(a->extent[ROWS], a->extent[COLUMNS]);
    int64_t large = max64(a->extent[ROWS], a->extent[COLUMNS]);
    if (u && !square_workspace_fits(job, small))
        return 0;
    char task = !u ? 'N' : u->extent[COLUMNS] == small && vh->extent[ROWS] == small ? 'S' : 'A';
    Matrix *left = u ? u : a, *right = u ? vh : a; /* not touched if there are no vectors */
    int64_t real_count = small * (u ? max64(5 * small + 7, 2 * large + 2 * small + 1) : 7);
    int *integers = job_allocate(job, 8 * small, sizeof(int));
    void *reals = job_allocate(job, type_is(type, KIND_REAL) ? 0 : real_count, type_size(type) / 2);
    Scalar answer = {0};
    void *work = &answer;
    for (int size = -1; job_ok(job); work = job_workspace(job, type, &answer, 0, &size)) {
        int info = type_is(type, KIND_REAL)
                       ? LAPACK_REAL(type, gesdd, task, EXTENTS(a), MATRIX(a), values, MATRIX(left),
                                     MATRIX(right), work, size, integers)
                       : LAPACK_COMPLEX(type, gesdd, task, EXTENTS(a), MATRIX(a), values,
                                        MATRIX(left), MATRIX(right), work, size, reals, integers);
        if (info || size >= 0)
            return info;
    }
    return 0;
}

static const Library lapack = {lu, lu_solve, triangular_solve, cholesky, qr, form_q, eigh, svd};

void job_run_local(const CallFrame *frame, Algorithm *algorithm, int result_count)
{
    const Block *first = &frame->operands[0];
    Job job = {frame, &lapack, first->type, .grid = {.size = {1, 1}, .block = 1}};
    int64_t count = copies_is_first(frame, first);
    for (int d = 0; d < first->box.ndim - 2; d++)
        count *= box_extent(&first->box, d);
    for (; job.index < count && job_ok(&job); job.index++) {
        job.buffers_used = 0;
        algorithm(&job);
    }
    job_free(&job);
    for (int r = 0; r < result_count; r++)
        copies_fill(frame, &frame->results[r]);
}
