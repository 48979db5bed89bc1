# New tensors.

forms: function out

empty(ints... size, *, format? memory_format=None, Options) -> Tensor
    = tl_mark_unset(memory_format ? tl_empty_like(tl_empty(size, options), options, memory_format) : tl_empty(size, options))
    A tensor whose elements have not been set.
empty_strided(ints size, ints stride, *, Options) -> Tensor
    = tl_mark_unset(tl_empty_strided(size, stride, options))
    A tensor with these strides whose elements have not been set.
zeros(ints... size, *, Options) -> Tensor
    A tensor of zeros.
ones(ints... size, *, Options) -> Tensor
    A tensor of ones.
full(ints size, Number fill_value, *, Options) -> Tensor
    A tensor with one value everywhere.
arange(Number end, *, Options) -> Tensor  [function out fills]
    = tl_arange(tl_integer(0), end, tl_integer(1), options)
    The numbers from start up to but without end, a step apart.
arange(Number start, Number end, Number step=1, *, Options) -> Tensor  [function out fills]
range(Number start, Number end, Number step=1, *, Options) -> Tensor  [function out fills]
    An old form of arange() that includes the end, and gives floats unless a dtype is named.
linspace(Operand start, Operand end, int steps, *, Options) -> Tensor  [function out fills]
    Evenly spaced numbers from start to end, both included.
logspace(Operand start, Operand end, int steps, float base=10.0, *, Options) -> Tensor  [function out fills]
    The base to the powers that linspace() gives.
eye(int n, int? m=None, *, Options) -> Tensor
    = tl_eye(n, m == TL_ABSENT ? n : m, options)
    A matrix with ones on its diagonal and zeros elsewhere.

forms: function

scalar_tensor(Number s, *, Options) -> Tensor
    = with_grad(tl_fill_(tl_detach(tl_empty(TL_NO_INTS, options)), s), options)
    A number as a tensor with no dimensions, of the default dtype.
hann_window(int window_length, bool periodic=True, *, Options) -> Tensor
    = tl_hamming_window(window_length, periodic, 0.5, 0.5, options)
    A raised cosine that starts at zero.
hamming_window(int window_length, bool periodic=True, float alpha=0.54, float beta=0.46, *, Options) -> Tensor
    alpha - beta * cos() over one turn.
fill(Tensor input, Operand value) -> Tensor
    = tl_fill_(copy_of(input), value)
    A copy with one value everywhere.
empty_like(Tensor input, *, format? memory_format=None, Options) -> Tensor
    = tl_mark_unset(tl_empty_like(input, options, memory_format))
    A tensor like the input whose elements have not been set.
zeros_like(Tensor input, *, format? memory_format=None, Options) -> Tensor
    = tl_zeros_like(input, options, memory_format)
    Zeros with the input's shape, dtype and device.
ones_like(Tensor input, *, format? memory_format=None, Options) -> Tensor
    = tl_ones_like(input, options, memory_format)
    Ones with the input's shape, dtype and device.
full_like(Tensor input, Number fill_value, *, format? memory_format=None, Options) -> Tensor
    = tl_full_like(input, fill_value, options, memory_format)
    One value with the input's shape, dtype and device.

forms: method

new_empty(Tensor input, ints... size, *, Options) -> Tensor
    = tl_mark_unset(tl_empty(size, tl_options_like(input, options)))
    A tensor of this one's dtype and device whose elements have not been set.
new_empty_strided(Tensor input, ints size, ints stride, *, Options) -> Tensor
    = tl_mark_unset(tl_empty_strided(size, stride, tl_options_like(input, options)))
    new_empty() with these strides.
new_zeros(Tensor input, ints... size, *, Options) -> Tensor
    = tl_zeros(size, tl_options_like(input, options))
    Zeros of this tensor's dtype and device.
new_ones(Tensor input, ints... size, *, Options) -> Tensor
    = tl_ones(size, tl_options_like(input, options))
    Ones of this tensor's dtype and device.
new_full(Tensor input, ints size, Number fill_value, *, Options) -> Tensor
    = tl_full(size, fill_value, tl_options_like(input, options))
    One value, in this tensor's dtype and on its device.
