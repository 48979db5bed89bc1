/* Linear algebra on the last two dimensions of float32, float64, complex64 and complex128 tensors. Any dimensions
 * before those are a batch. The names are those of Python's `linalg`, or else of its older functions.
 *
 * A matrix that is singular, indefinite or not finite where that matters fails with TL_ERR_LINALG, for which the host
 * waits. A function with `check` does that only if it is set; its last result, an int32 for each matrix, is 0 where all
 * went well, and otherwise the place, counted from 1, of the first bad pivot. */
#ifndef TALLOW_LINALG_H
#define TALLOW_LINALG_H

#include "tallow/base.h"

/* The file that LAPACK is loaded from, or NULL and a failure. Small matrices and GPUs do without it. */
TL_API const char *tl_lapack_path(void);

/* x with a x = b, or unless `left` with x a = b. For tl_solve, b may be a vector for each matrix. */
TL_API tl_tensor *tl_solve(tl_tensor *a, tl_tensor *b, bool left);
TL_API tl_pair tl_solve_ex(tl_tensor *a, tl_tensor *b, bool left, bool check);
TL_API tl_tensor *tl_solve_triangular(tl_tensor *a, tl_tensor *b, bool upper, bool left, bool unit_diagonal);

/* The older form, for a x = b or a^T x = b. It gives x and a copy of a. */
TL_API tl_pair tl_triangular_solve(tl_tensor *b, tl_tensor *a, bool upper, bool transpose, bool unit_diagonal);

TL_API tl_tensor *tl_inv(tl_tensor *a);
TL_API tl_pair tl_inv_ex(tl_tensor *a, bool check);

/* The inverse of tl_tensordot over the first `count` dimensions; and x with tl_tensordot(a, x) = b, after the listed
 * dimensions of a, if any, have moved to its end. */
TL_API tl_tensor *tl_tensorinv(tl_tensor *a, int64_t count);
TL_API tl_tensor *tl_tensorsolve(tl_tensor *a, tl_tensor *b, tl_ints dims);

/* Four results: the shortest x that minimises |a x - b|, the squared residuals, the rank and the singular values. As in
 * PyTorch, the `driver` leaves some of the last three empty. It is "gelsy" or NULL; "gelsd" or "gelss", which give all;
 * or "gels", which needs full rank. Singular values below `rcond` times the largest count as 0; NaN chooses it. */
TL_API tl_tensors tl_lstsq(tl_tensor *a, tl_tensor *b, double rcond, const char *driver);

/* tl_slogdet gives the sign, and the logarithm of the size. */
TL_API tl_tensor *tl_det(tl_tensor *a);
TL_API tl_tensor *tl_logdet(tl_tensor *a);
TL_API tl_pair tl_slogdet(tl_tensor *a);

/* a = L L^H, or if `upper` U^H U, from that triangle of a. */
TL_API tl_tensor *tl_cholesky(tl_tensor *a, bool upper);
TL_API tl_pair tl_cholesky_ex(tl_tensor *a, bool upper, bool check);
TL_API tl_tensor *tl_cholesky_solve(tl_tensor *b, tl_tensor *factor, bool upper);
TL_API tl_tensor *tl_cholesky_inverse(tl_tensor *factor, bool upper);

/* a = P L U. tl_lu and tl_lu_unpack give those three, or empty tensors for what is not wanted. tl_lu_factor gives L and
 * U in one matrix, and then the row that each was swapped with, from 1. Only a GPU can do without pivoting. */
TL_API tl_tensors tl_lu(tl_tensor *a, bool pivot);
TL_API tl_tensors tl_lu_factor(tl_tensor *a, bool pivot, bool check);
TL_API tl_tensors tl_lu_unpack(tl_tensor *factors, tl_tensor *pivots, bool want_triangles, bool want_permutation);
TL_API tl_tensor *tl_lu_solve(tl_tensor *factors, tl_tensor *pivots, tl_tensor *b, bool left, bool adjoint);

/* The factors and pivots of a symmetric or Hermitian matrix, as LAPACK's sytrf packs them. These have no gradient. */
TL_API tl_tensors tl_ldl_factor(tl_tensor *a, bool hermitian, bool check);
TL_API tl_tensor *tl_ldl_solve(tl_tensor *factors, tl_tensor *pivots, tl_tensor *b, bool hermitian);

/* a = Q R. `mode` is "reduced", "complete", or "r" for an empty Q. */
TL_API tl_pair tl_qr(tl_tensor *a, const char *mode);

/* tl_geqrf gives R with Householder reflectors below it, and their scales; it has no gradient. From those two come the
 * first columns of Q, and the product of Q or its adjoint with b. */
TL_API tl_pair tl_geqrf(tl_tensor *a);
TL_API tl_tensor *tl_householder_product(tl_tensor *reflectors, tl_tensor *scales);
TL_API tl_tensor *tl_ormqr(tl_tensor *reflectors, tl_tensor *scales, tl_tensor *b, bool left, bool adjoint);

/* Eigenvalues, and eigenvectors in columns. Those of a Hermitian matrix, of which one triangle is read, are real and
 * rise. Those of any other are complex. */
TL_API tl_pair tl_eigh(tl_tensor *a, bool upper);
TL_API tl_tensor *tl_eigvalsh(tl_tensor *a, bool upper);
TL_API tl_pair tl_eig(tl_tensor *a);
TL_API tl_tensor *tl_eigvals(tl_tensor *a);

/* a = U diag(S) V^H, as U, the falling S, and V^H. The two are square if `full`. */
TL_API tl_tensors tl_svd(tl_tensor *a, bool full);
TL_API tl_tensor *tl_svdvals(tl_tensor *a);

/* Singular values count as 0 up to `atol`, or `rtol` times the largest. Each is a number, a tensor with a value for
 * each matrix, or TL_NONE. With neither, rtol is the dtype's precision times the longer side. */
TL_API tl_tensor *tl_pinv(tl_tensor *a, tl_tensor *atol, tl_tensor *rtol, bool hermitian);
TL_API tl_tensor *tl_matrix_rank(tl_tensor *a, tl_tensor *atol, tl_tensor *rtol, bool hermitian);

/* The condition number in the norm of tl_matrix_norm, or in that of tl_named_norm. */
TL_API tl_tensor *tl_cond(tl_tensor *a, double order);
TL_API tl_tensor *tl_named_cond(tl_tensor *a, const char *order);

/* It takes 16-bit floats too. The host waits to learn how large the matrices are. */
TL_API tl_tensor *tl_matrix_exp(tl_tensor *a);

/* The product of two or more matrices in the cheapest order. The first and the last may be vectors. */
TL_API tl_tensor *tl_multi_dot(tl_tensors factors);

/* The sums of conj(a) b along a dimension. */
TL_API tl_tensor *tl_vecdot(tl_tensor *a, tl_tensor *b, int64_t dim);

/* The first `count` powers of each element, from 0, along a new last dimension. An absent count makes a square. */
TL_API tl_tensor *tl_vander(tl_tensor *x, int64_t count);

#endif
