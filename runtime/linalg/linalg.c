/* numpy.linalg's meanings, in terms of the factorisations of dense.h. */
#include "runtime/linalg/dense.h"
#include "runtime/record/record.h"

#include <float.h>

static int64_t rows_of(const Shape *shape)
{
    return shape->extent[shape->ndim - 2];
}

static int64_t columns_of(const Shape *shape)
{
    return shape->extent[shape->ndim - 1];
}

static shale_array adjoint(shale_array a)
{
    shale_array transposed = shale_matrix_transpose(a);
    return type_is(array_type(a), KIND_COMPLEX) ? shale_conj(transposed) : transposed;
}

static shale_array leading(shale_array a, int axis, int64_t count)
{
    return shale_slice_axis(a, axis, 0, count, 1);
}

static shale_array as_type(shale_array a, Type type)
{
    return array_type(a) == type ? a : record_cast(a, type);
}

/* The type that `a` is computed in, along with `b` if that is given. */
static Type working_type(shale_array a, shale_array b)
{
    Type type = array_type(a);
    if (type_is(type, KIND_HALF))
        context_fail(a.context, ERROR_TYPE, "array type %s is unsupported in linalg",
                     type_info[type].name);
    if (!type_is(type, KIND_REAL | KIND_COMPLEX))
        type = TYPE_FLOAT64;
    if (!b.context)
        return type;
    return (Type)shale_promote_types((shale_type)type,
                                     (shale_type)working_type(b, (shale_array){0}));
}

/* Checks that `*a` is matrices, and converts it to its working type. */
static bool take_matrices(shale_array *a, shale_array b, bool square, Shape *shape)
{
    const Shape *found = array_shape(*a);
    if (!found)
        return false;
    *shape = *found;
    if (shape->ndim < 2)
        context_fail(a->context, ERROR_LINALG,
                     "%d-dimensional array given. Array must be at least two-dimensional",
                     shape->ndim);
    else if (square && rows_of(shape) != columns_of(shape))
        context_fail(a->context, ERROR_LINALG,
                     "Last 2 dimensions of the array must be square, but the shape is %s",
                     shape_text(shape).text);
    *a = as_type(*a, working_type(*a, b));
    return context_active(a->context);
}

static char triangle_letter(shale_context *cx, shale_triangle triangle)
{
    if (triangle != SHALE_LOWER && triangle != SHALE_UPPER)
        context_fail(cx, ERROR_VALUE, "a triangle is SHALE_LOWER or SHALE_UPPER");
    return triangle == SHALE_UPPER ? 'U' : 'L';
}

/* Ends the scope, and hands out those of the results that have somewhere to go. */
static shale_status deliver(shale_scope scope, int count, const shale_array *results,
                            shale_array *const *wanted)
{
    shale_array kept[MAX_PORTS];
    int kept_count = 0;
    for (int r = 0; r < count; r++)
        if (wanted[r])
            *wanted[r] = kept[kept_count++] =
                context_active(scope.context) ? results[r] : failed_array(scope.context);
    return record_end_many(scope, kept_count, kept);
}

/* An identity matrix of `order` for each matrix of `shape`. */
static shale_array identities(shale_array a, Shape shape, int64_t order)
{
    shape.extent[shape.ndim - 2] = shape.extent[shape.ndim - 1] = order;
    shale_array identity = shale_identity(a.context, (shale_type)array_type(a), order);
    return shale_copy(shale_broadcast_to(identity, shape.ndim, shape.extent));
}

/* ---- Solving ---- */

static shale_array solve_alike(DenseTask task, shale_array a, shale_array b)
{
    const Shape *shape = array_shape(b);
    shale_array x = failed_array(a.context);
    if (shape)
        dense_record(task, a, b, (const int64_t[][2]){{rows_of(shape), columns_of(shape)}}, &x);
    return x;
}

/* One matrix is factorised once: the batch of `b` becomes more columns. */
static shale_array solve_one(DenseTask task, shale_array a, shale_array b, int ndim)
{
    if (ndim == 2)
        return solve_alike(task, a, b);
    b = shale_moveaxis(b, 1, (int[]){-2}, (int[]){0});
    if (!array_shape(b))
        return b;
    Shape moved = *array_shape(b), rest = moved;
    rest.extent[0] = 1;
    b = shale_reshape(b, 2, (int64_t[]){moved.extent[0], shape_count(&rest)});
    shale_array x = shale_reshape(solve_alike(task, a, b), moved.ndim, moved.extent);
    return shale_copy(shale_moveaxis(x, 1, (int[]){0}, (int[]){-2}));
}

static shale_array solve_batches(DenseTask task, shale_array a, Shape left, shale_array b,
                                 Shape right)
{
    if (left.ndim == 2)
        return solve_one(task, a, b, right.ndim);
    Shape joint = left.ndim > right.ndim ? left : right;
    for (int back = 3; back <= min64(left.ndim, right.ndim); back++) {
        int64_t extent = left.extent[left.ndim - back];
        joint.extent[joint.ndim - back] = extent == 1 ? right.extent[right.ndim - back] : extent;
    }
    joint.extent[joint.ndim - 1] = columns_of(&left);
    a = shale_broadcast_to(a, joint.ndim, joint.extent);
    joint.extent[joint.ndim - 1] = columns_of(&right);
    return solve_alike(task, a, shale_broadcast_to(b, joint.ndim, joint.extent));
}

static shale_array solve(DenseTask task, shale_array a, shale_array b)
{
    shale_context *cx = a.context;
    Shape left;
    if (!take_matrices(&a, b, true, &left))
        return failed_array(cx);
    if (!b.context || !array_shape(b))
        return context_fail(cx, ERROR_HANDLE, "solve needs a right-hand side");
    Shape right = *array_shape(b);
    bool is_vector = right.ndim == 1;
    if (right.ndim == 0 || (is_vector ? right.extent[0] : rows_of(&right)) != rows_of(&left))
        return context_fail(cx, ERROR_VALUE, "solve: shape %s does not fit a right-hand side of %s",
                            shape_text(&left).text, shape_text(&right).text);
    b = as_type(b, array_type(a));
    if (!is_vector)
        return solve_batches(task, a, left, b, right);
    b = shale_expand_dims(b, 1, (int[]){1});
    shale_array x = solve_batches(task, a, left, b, (Shape){2, {right.extent[0], 1}});
    return shale_squeeze(x, 1, (int[]){-1});
}

shale_array shale_solve(shale_array a, shale_array b)
{
    shale_scope scope = record_begin(a.context);
    return record_end(scope, solve((DenseTask){.kind = DENSE_SOLVE, .result_count = 1}, a, b));
}

shale_array shale_solve_triangular(shale_array a, shale_array b, shale_triangle triangle,
                                   bool unit_diagonal)
{
    shale_scope scope = record_begin(a.context);
    DenseTask task = {DENSE_TRIANGULAR, 1, triangle_letter(a.context, triangle), unit_diagonal};
    return record_end(scope, solve(task, a, b));
}

shale_array shale_inv(shale_array a)
{
    shale_scope scope = record_begin(a.context);
    Shape shape;
    if (take_matrices(&a, (shale_array){0}, true, &shape))
        a = shale_solve(a, identities(a, shape, rows_of(&shape)));
    return record_end(scope, a);
}

shale_array shale_cholesky(shale_array a, shale_triangle triangle)
{
    shale_scope scope = record_begin(a.context);
    DenseTask task = {DENSE_CHOLESKY, 1, triangle_letter(a.context, triangle), false};
    shale_array factor = failed_array(a.context);
    Shape shape;
    if (take_matrices(&a, (shale_array){0}, true, &shape))
        dense_record(task, a, (shale_array){0},
                     (const int64_t[][2]){{rows_of(&shape), rows_of(&shape)}}, &factor);
    return record_end(scope, factor);
}

/* ---- Determinants ---- */

shale_status shale_slogdet(shale_array a, shale_array *sign, shale_array *log_abs)
{
    shale_scope scope = record_begin(a.context);
    shale_array pivots, results[2] = {0};
    Shape shape;
    if (take_matrices(&a, (shale_array){0}, true, &shape)) {
        dense_record((DenseTask){.kind = DENSE_PIVOTS, .result_count = 1}, a, (shale_array){0},
                     (const int64_t[][2]){{rows_of(&shape), -1}}, &pivots);
        results[0] = shale_prod(shale_sign(pivots), SHALE_AXIS(-1));
        results[0] = shale_add(results[0], shale_scalar_int(a.context, 0)); /* never -0 */
        results[1] = shale_sum(shale_log(shale_abs(pivots)), SHALE_AXIS(-1));
    }
    return deliver(scope, 2, results, (shale_array *[]){sign, log_abs});
}

shale_array shale_det(shale_array a)
{
    shale_scope scope = record_begin(a.context);
    shale_array sign, log_abs;
    shale_slogdet(a, &sign, &log_abs);
    return record_end(scope, shale_multiply(sign, shale_exp(log_abs)));
}

/* ---- Decompositions ---- */

shale_status shale_qr(shale_array a, bool complete, shale_array *q, shale_array *r)
{
    shale_scope scope = record_begin(a.context);
    shale_array results[2] = {0};
    Shape shape;
    if (take_matrices(&a, (shale_array){0}, false, &shape)) {
        int64_t m = rows_of(&shape), n = columns_of(&shape), k = complete ? m : min64(m, n);
        dense_record((DenseTask){.kind = DENSE_QR, .result_count = q ? 2 : 1}, a, (shale_array){0},
                     (const int64_t[][2]){{k, n}, {m, k}}, results);
        results[0] = shale_triu(results[0], 0);
    }
    return deliver(scope, 2, results, (shale_array *[]){r, q});
}

shale_status shale_eigh(shale_array a, shale_triangle triangle, shale_array *values,
                        shale_array *vectors)
{
    shale_scope scope = record_begin(a.context);
    DenseTask task = {DENSE_EIGH, vectors ? 2 : 1, triangle_letter(a.context, triangle), false};
    shale_array results[2] = {0};
    Shape shape;
    if (take_matrices(&a, (shale_array){0}, true, &shape)) {
        int64_t n = rows_of(&shape);
        dense_record(task, a, (shale_array){0}, (const int64_t[][2]){{n, -1}, {n, n}}, results);
    }
    return deliver(scope, 2, results, (shale_array *[]){values, vectors});
}

shale_array shale_eigvalsh(shale_array a, shale_triangle triangle)
{
    shale_array values;
    shale_eigh(a, triangle, &values, NULL);
    return values;
}

enum { S, U, VH };

/* A large oblong matrix comes down to the square R of its QR. */
static void svd_through_qr(shale_array a, const Shape *shape, bool full, bool vectors,
                           shale_array *results)
{
    int64_t m = rows_of(shape), n = columns_of(shape);
    if (m < n) {
        shale_array of_adjoint[3] = {0};
        svd_through_qr(adjoint(a), &(Shape){2, {n, m}}, full, vectors, of_adjoint);
        results[S] = of_adjoint[S];
        if (vectors) {
            results[U] = adjoint(of_adjoint[VH]);
            results[VH] = adjoint(of_adjoint[U]);
        }
        return;
    }
    shale_array q, r;
    shale_qr(a, full && vectors, vectors ? &q : NULL, &r);
    shale_svd(leading(r, 0, n), false, vectors ? &results[U] : NULL, &results[S],
              vectors ? &results[VH] : NULL);
    if (!vectors)
        return;
    results[U] = shale_matmul(leading(q, 1, n), results[U]);
    if (full)
        results[U] =
            shale_concatenate(2, (shale_array[]){results[U], shale_slice_axis(q, 1, n, m, 1)}, 1);
}

shale_status shale_svd(shale_array a, bool full_matrices, shale_array *u, shale_array *s,
                       shale_array *vh)
{
    shale_context *cx = a.context;
    shale_scope scope = record_begin(cx);
    shale_array results[3] = {0};
    Shape shape;
    if (take_matrices(&a, (shale_array){0}, false, &shape)) {
        int64_t m = rows_of(&shape), n = columns_of(&shape), k = min64(m, n);
        const int64_t sizes[][2] = {
            {k, -1}, {m, full_matrices ? m : k}, {full_matrices ? n : k, n}};
        if (m != n && (dense_is_large(cx, &shape) || dense_is_tall(cx, &shape)))
            svd_through_qr(a, &shape, full_matrices, u || vh, results);
        else
            dense_record((DenseTask){.kind = DENSE_SVD, .result_count = u || vh ? 3 : 1}, a,
                         (shale_array){0}, sizes, results);
        if (k == 0 && full_matrices) { /* where LAPACK does nothing */
            results[U] = identities(a, shape, m);
            results[VH] = identities(a, shape, n);
        }
    }
    return deliver(scope, 3, results, (shale_array *[]){s, u, vh});
}

/* ---- Least squares ---- */

enum { SOLUTION, RESIDUALS, RANK, SINGULAR_VALUES };

static void least_squares(shale_array a, const Shape *shape, shale_array b, double rcond,
                          shale_array *results)
{
    shale_context *cx = a.context;
    shale_array reduced = a, projected = b, u, s, vh;
    if (rows_of(shape) > columns_of(shape)) {
        shale_array q;
        shale_qr(a, false, &q, &reduced);
        projected = shale_matmul(adjoint(q), b);
    }
    shale_svd(reduced, false, &u, &s, &vh);
    if (rcond < 0)
        rcond = (type_part(array_type(a)) == TYPE_FLOAT32 ? FLT_EPSILON : DBL_EPSILON) *
                (double)max64(rows_of(shape), columns_of(shape));
    shale_array cutoff = shale_multiply(leading(s, 0, 1), shale_scalar(cx, rcond));
    shale_array counts = shale_greater(s, cutoff);
    shale_array inverse = shale_where(counts, shale_reciprocal(s), shale_scalar(cx, 0));
    results[SOLUTION] =
        shale_matmul(shale_multiply(adjoint(vh), inverse), shale_matmul(adjoint(u), projected));
    shale_array misfit = shale_abs(shale_subtract(shale_matmul(a, results[SOLUTION]), b));
    results[RESIDUALS] = shale_atleast(shale_sum(shale_square(misfit), SHALE_AXIS(0)), 1);
    results[RANK] = record_cast(shale_count_nonzero(counts, NULL), TYPE_INT32);
    results[SINGULAR_VALUES] = s;
}

shale_status shale_lstsq(shale_array a, shale_array b, double rcond, shale_array *x,
                         shale_array *residuals, shale_array *rank, shale_array *singular_values)
{
    shale_context *cx = a.context;
    shale_scope scope = record_begin(cx);
    shale_array results[4] = {0};
    Shape shape;
    if (take_matrices(&a, b, false, &shape)) {
        const Shape *right = b.context ? array_shape(b) : NULL;
        if (!right)
            context_fail(cx, ERROR_HANDLE, "lstsq needs a right-hand side");
        else if (shape.ndim != 2 || right->ndim < 1 || right->ndim > 2 ||
                 right->extent[0] != shape.extent[0])
            context_fail(cx, ERROR_LINALG, "Incompatible dimensions: lstsq of %s and %s",
                         shape_text(&shape).text, shape_text(right).text);
        else
            least_squares(a, &shape, as_type(b, array_type(a)), rcond, results);
    }
    return deliver(scope, 4, results, (shale_array *[]){x, residuals, rank, singular_values});
}
