# Linear algebra. tallow.linalg stands on the private rows; the public ones are the older spellings.

forms: function

_lapack_path() -> str
_store(Tensor target, Tensor result) -> Tensor
_solve(Tensor A, Tensor B, bool left) -> Tensor
_solve_ex(Tensor A, Tensor B, bool left, bool check_errors) -> Pair
_solve_triangular(Tensor A, Tensor B, bool upper, bool left, bool unitriangular) -> Tensor
_inv(Tensor A) -> Tensor
_inv_ex(Tensor A, bool check_errors) -> Pair
_tensorinv(Tensor A, int ind) -> Tensor
_tensorsolve(Tensor A, Tensor B, ints? dims) -> Tensor
_lstsq(Tensor A, Tensor B, float? rcond, str? driver) -> Tensors
_cholesky_ex(Tensor A, bool upper, bool check_errors) -> Pair
_lu(Tensor A, bool pivot) -> Tensors
_lu_factor(Tensor A, bool pivot, bool check_errors) -> Tensors
_lu_unpack(Tensor LU, Tensor pivots, bool unpack_data, bool unpack_pivots) -> Tensors
_lu_solve(Tensor LU, Tensor pivots, Tensor B, bool left, bool adjoint) -> Tensor
_ldl_factor(Tensor A, bool hermitian, bool check_errors) -> Tensors
_ldl_solve(Tensor LD, Tensor pivots, Tensor B, bool hermitian) -> Tensor
_qr(Tensor A, str mode) -> Pair
_householder_product(Tensor input, Tensor tau) -> Tensor
_eigh(Tensor A, bool upper) -> Pair
_eigvalsh(Tensor A, bool upper) -> Tensor
_eig(Tensor A) -> Pair
_eigvals(Tensor A) -> Tensor
_svd(Tensor A, bool full_matrices) -> Tensors
_svdvals(Tensor A) -> Tensor
_pinv(Tensor A, Operand? atol, Operand? rtol, bool hermitian) -> Tensor
_matrix_rank(Tensor A, Operand? atol, Operand? rtol, bool hermitian) -> Tensor
_cond(Tensor A, float p) -> Tensor
_cond(Tensor A, str p) -> Tensor
    = tl_named_cond(A, p)
_multi_dot(Tensors tensors) -> Tensor
_vecdot(Tensor x, Tensor y, int dim) -> Tensor
_vander(Tensor x, int? N) -> Tensor

forms: function out same-dtype

nuclear_norm(Tensor input, bool keepdim=False) -> Tensor
    = tl_named_norm(input, "nuc", TL_NO_INTS, keepdim, TL_DTYPE_AUTO)
    The sum of the singular values of a matrix, or of those that two dimensions hold.
nuclear_norm(Tensor input, ints dim, bool keepdim=False) -> Tensor
    = tl_named_norm(input, "nuc", dim, keepdim, TL_DTYPE_AUTO)
frobenius_norm(Tensor input, ints dim, bool keepdim=False) -> Tensor
    = tl_named_norm(input, "fro", dim, keepdim, TL_DTYPE_AUTO)
    The root of the sum of squares along one or two dimensions.

forms: function method

det(Tensor input) -> Tensor
    The determinant of each matrix.
logdet(Tensor input) -> Tensor
    The logarithm of each determinant, which is NaN where that is real and negative.
matrix_exp(Tensor input) -> Tensor
    The exponential of each matrix.
pinverse(Tensor input, float rcond=1e-15) -> Tensor
    = tl_pinv(input, TL_NONE, tl_real(rcond), false)
    The pseudo-inverse. Singular values count as 0 up to rcond times the largest.

forms: function method out same-dtype

inverse(Tensor input) -> Tensor
    = tl_inv(input)
    The inverse of each matrix.
slogdet(Tensor input) -> Pair<sign, logabsdet>
    The sign of each determinant, and the logarithm of its size.
qr(Tensor input, bool some=True) -> Pair<Q, R>
    = tl_qr(input, some ? "reduced" : "complete")
    Q with orthonormal columns, which is square unless `some`, and an upper triangular R.

forms: function method out

cholesky(Tensor input, bool upper=False) -> Tensor
    The triangular L with L @ L.mH equal to a positive-definite matrix, or its adjoint.
cholesky_solve(Tensor input, Tensor input2, bool upper=False) -> Tensor
    X with A @ X = input, where input2 is the Cholesky factor of A.
cholesky_inverse(Tensor input, bool upper=False) -> Tensor
    The inverse of the matrix that has this Cholesky factor.
triangular_solve(Tensor input, Tensor A, bool upper=True, bool transpose=False, bool unitriangular=False) -> Pair<solution, cloned_coefficient>
    X with A @ X = input, or A.mT @ X = input, for a triangular A; and a copy of A.
lu_solve(Tensor input, Tensor LU_data, Tensor LU_pivots) -> Tensor
    = tl_lu_solve(LU_data, LU_pivots, input, true, false)
    X with A @ X = input, from the results of lu_factor(A).
geqrf(Tensor input) -> Pair<a, tau>
    R with the Householder reflectors of Q below it, and their scales.
orgqr(Tensor input, Tensor input2) -> Tensor
    = tl_householder_product(input, input2)
    The first columns of Q, from the results of geqrf().
ormqr(Tensor input, Tensor input2, Tensor input3, bool left=True, bool transpose=False) -> Tensor
    The product of input3 with Q or Q.mH, from the results of geqrf().
