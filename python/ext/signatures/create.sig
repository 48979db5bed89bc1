# New tensors.

forms: function out

empty(ints... size, *, format? memory_format=None, Options) -> Tensor
    = memory_format ? tl_empty_like(tl_empty(size, options), options, memory_format) : tl_empty(size, options)
    A tensor whose elements have not been set.
empty_strided(ints size, ints stride, *, Options) -> Tensor
    A tensor with these strides whose elements have not been set.
zeros(ints... size, *, Options) -> Tensor
    A tensor of zeros.
ones(ints... size, *, Options) -> Tensor
    A tensor of ones.
full(ints size, Number fill_value, *, Options) -> Tensor
    A tensor with one value everywhere.
arange(Number end, *, Options) -> Tensor
    = tl_arange(tl_integer(0), end, tl_integer(1), options)
    The numbers from start up to but without end, a step apart.
arange(Number start, Number end, Number step=1, *, Options) -> Tensor

forms: function

empty_like(Tensor input, *, format? memory_format=None, Options) -> Tensor
    = tl_empty_like(input, options, memory_format)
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
    = tl_empty(size, tl_options_like(input, options))
    A tensor of this one's dtype and device whose elements have not been set.
new_zeros(Tensor input, ints... size, *, Options) -> Tensor
    = tl_zeros(size, tl_options_like(input, options))
    Zeros of this tensor's dtype and device.
new_ones(Tensor input, ints... size, *, Options) -> Tensor
    = tl_ones(size, tl_options_like(input, options))
    Ones of this tensor's dtype and device.
new_full(Tensor input, ints size, Number fill_value, *, Options) -> Tensor
    = tl_full(size, fill_value, tl_options_like(input, options))
    One value, in this tensor's dtype and on its device.
