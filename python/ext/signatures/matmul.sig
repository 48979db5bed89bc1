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
