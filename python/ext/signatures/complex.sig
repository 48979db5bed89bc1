forms: function out

complex(Tensor real, Tensor imag) -> Tensor  [function out same-dtype]
    Complex numbers from their parts.
polar(Tensor abs, Tensor angle) -> Tensor  [function out same-dtype]
    Complex numbers from their lengths and angles.

forms: function

view_as_real(Tensor input) -> Tensor
    A complex tensor as a real view with a last dimension of 2.
view_as_complex(Tensor input) -> Tensor
    A real tensor with a last dimension of 2 as a complex view.
real(Tensor input) -> Tensor
    = tl_real_part(input)
    A view of the real parts.
imag(Tensor input) -> Tensor
    = tl_imag_part(input)
    A view of the imaginary parts.

forms: function method

conj(Tensor input) -> Tensor
    The conjugates, as a new tensor; a real tensor itself.
conj_physical(Tensor input) -> Tensor  [function method inplace out]
    = tl_conj(input)
    The same as conj().
resolve_conj|resolve_neg|positive(Tensor input) -> Tensor
    = input
    The tensor itself.
adjoint(Tensor input) -> Tensor
    The conjugate with its last two dimensions swapped; a view if the tensor is real.
isreal(Tensor input) -> Tensor
    Whether each element's imaginary part is zero.
angle(Tensor input) -> Tensor  [function method out]
    Each element's angle in the complex plane, from -pi to pi.
sgn(Tensor input) -> Tensor  [function method inplace out]
    Each element over its length, or 0.

forms: method

chalf(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, TL_COMPLEX32, false, memory_format)
    The tensor as complex32.
cfloat(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, TL_COMPLEX64, false, memory_format)
    The tensor as complex64.
cdouble(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, TL_COMPLEX128, false, memory_format)
    The tensor as complex128.
