# Matrix products.

forms: function method out

mm(Tensor input, Tensor mat2) -> Tensor
    The product of two matrices.
bmm(Tensor input, Tensor mat2) -> Tensor
    The products of two batches of matrices.
matmul(Tensor input, Tensor other) -> Tensor
    The product of vectors, matrices, or batches of them, which broadcast.
linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor  [functional]
    input @ weight.T + bias.
dot(Tensor input, Tensor tensor) -> Tensor
    The dot product of two vectors.
vdot(Tensor input, Tensor other) -> Tensor
    The dot product of two vectors, of which the first is conjugated.
inner(Tensor input, Tensor other) -> Tensor
    The dot products along the last dimensions.
kron(Tensor input, Tensor other) -> Tensor
    The Kronecker product.
cross(Tensor input, Tensor other, int? dim=None) -> Tensor
    The cross products along a dimension of size 3.
trace(Tensor input) -> Tensor
    The sum of a matrix's diagonal.
bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor  [functional]
    input1 @ weight[k] @ input2 + bias[k] for each output k.
_einsum(str equation, Tensors operands) -> Tensor  [function]
_tensordot(Tensor a, Tensor b, ints a_dims, ints b_dims) -> Tensor  [function out]
mv(Tensor input, Tensor vec) -> Tensor
    The product of a matrix and a vector.
outer|ger(Tensor input, Tensor vec2) -> Tensor
    The matrix of products of each element of one vector with each of another.

forms: function method inplace out

addmm(Tensor input, Tensor mat1, Tensor mat2, *, Number? beta=None, Number? alpha=None) -> Tensor
    beta * input + alpha * (mat1 @ mat2).
addmm(Tensor input, Number beta, Number alpha, Tensor mat1, Tensor mat2) -> Tensor  [method inplace]
    = tl_addmm(input, mat1, mat2, beta, alpha)
addmv(Tensor input, Tensor mat, Tensor vec, *, Number? beta=None, Number? alpha=None) -> Tensor
    beta * input + alpha * (mat @ vec).
addmv(Tensor input, Number beta, Number alpha, Tensor mat, Tensor vec) -> Tensor  [method inplace]
    = tl_addmv(input, mat, vec, beta, alpha)
addr(Tensor input, Tensor vec1, Tensor vec2, *, Number? beta=None, Number? alpha=None) -> Tensor
    beta * input + alpha * outer(vec1, vec2).
addr(Tensor input, Number beta, Number alpha, Tensor vec1, Tensor vec2) -> Tensor  [method inplace]
    = tl_addr(input, vec1, vec2, beta, alpha)
baddbmm(Tensor input, Tensor batch1, Tensor batch2, *, Number? beta=None, Number? alpha=None) -> Tensor
    beta * input + alpha * bmm(batch1, batch2).
addbmm(Tensor input, Tensor batch1, Tensor batch2, *, Number? beta=None, Number? alpha=None) -> Tensor
    beta * input + alpha * bmm(batch1, batch2).sum(0).

forms: function method

matrix_power(Tensor input, int n) -> Tensor  [function method out]
    The product of n copies of a square matrix, or of -n copies of its inverse.
cov(Tensor input, *, int correction=1, Tensor? fweights=None, Tensor? aweights=None) -> Tensor
    The covariance of each two rows.
corrcoef(Tensor input) -> Tensor
    The correlation of each two rows.
