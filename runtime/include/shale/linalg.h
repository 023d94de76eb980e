/* Linear algebra, with the meanings of numpy.linalg. Include <shale.h>, not this file.
 *
 * The last two dimensions are the matrix, and any before them are a batch. Integers become float64.
 * Single precision is computed in double, and rounded. Where there are several results, pass NULL
 * for those that are not wanted: they may then cost nothing.
 *
 * The functions that communicate evaluate their results, so that a singular or indefinite matrix is
 * SHALE_ERROR_LINALG at the call. In a function given to shale_compile, it is that of a later run.
 */
#ifndef SHALE_LINALG_H
#define SHALE_LINALG_H

#include "shale/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The half of a square matrix that is read, with the diagonal. */
typedef enum { SHALE_LOWER, SHALE_UPPER } shale_triangle;

/* Communicates. x such that a @ x = b. `b` is one vector, or matrices whose batch broadcasts with
 * a's. */
shale_array shale_solve(shale_array a, shale_array b);

/* Communicates. As shale_solve, for a triangular matrix. A unit diagonal is taken as read. */
shale_array shale_solve_triangular(shale_array a, shale_array b, shale_triangle triangle,
                                   bool unit_diagonal);

/* Communicates. */
shale_array shale_inv(shale_array a);

/* Communicates. The triangular factor of a Hermitian positive definite matrix. */
shale_array shale_cholesky(shale_array a, shale_triangle triangle);

/* Alike. The determinant, and the same as sign * exp(log_abs), which does not overflow. */
shale_array shale_det(shale_array a);
shale_status shale_slogdet(shale_array a, shale_array *sign, shale_array *log_abs);

/* Alike. a = q @ r. For m x n, q has min(m, n) columns, or m if `complete`. */
shale_status shale_qr(shale_array a, bool complete, shale_array *q, shale_array *r);

/* Communicates. The rising eigenvalues of a Hermitian matrix, and its eigenvectors as columns. */
shale_status shale_eigh(shale_array a, shale_triangle triangle, shale_array *values,
                        shale_array *vectors);
shale_array shale_eigvalsh(shale_array a, shale_triangle triangle);

/* Communicates. a = (u * s) @ vh, with s falling. With `full_matrices`, u and vh are square. */
shale_status shale_svd(shale_array a, bool full_matrices, shale_array *u, shale_array *s,
                       shale_array *vh);

/* Communicates. The shortest x that minimises |a @ x - b|, for one matrix. Singular values up to
 * `rcond` times the largest count as zero. A negative `rcond` is float64's epsilon times max(m, n);
 * 0, or 1 and over, is its unit roundoff, as in LAPACK.
 * `residuals` is the squared norm of each column of a @ x - b, whatever the rank. */
shale_status shale_lstsq(shale_array a, shale_array b, double rcond, shale_array *x,
                         shale_array *residuals, shale_array *rank, shale_array *singular_values);

#ifdef __cplusplus
}
#endif
#endif
