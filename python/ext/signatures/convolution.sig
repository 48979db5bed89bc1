# Convolution and pooling.

forms: function

conv1d(Tensor input, Tensor weight, Tensor? bias=None, ints stride=1, ints padding=0, ints dilation=1, int groups=1) -> Tensor
    = tl_conv(1, input, weight, bias, (tl_conv_options){stride, padding, dilation, TL_NO_INTS, groups})
    Slides filters of shape (out, in / groups, ...) over 1 dimension.
conv1d(Tensor input, Tensor weight, Tensor? bias=None, ints stride=1, str padding='valid', ints dilation=1, int groups=1) -> Tensor
    = tl_conv_padded(1, input, weight, bias, padding, (tl_conv_options){stride, TL_NO_INTS, dilation, TL_NO_INTS, groups})
conv_transpose1d(Tensor input, Tensor weight, Tensor? bias=None, ints stride=1, ints padding=0, ints output_padding=0, int groups=1, ints dilation=1) -> Tensor
    = tl_conv_transpose(1, input, weight, bias, (tl_conv_options){stride, padding, dilation, output_padding, groups})
    The transpose of conv1d, with filters of shape (in, out / groups, ...).
conv2d(Tensor input, Tensor weight, Tensor? bias=None, ints stride=1, ints padding=0, ints dilation=1, int groups=1) -> Tensor
    = tl_conv(2, input, weight, bias, (tl_conv_options){stride, padding, dilation, TL_NO_INTS, groups})
    Slides filters of shape (out, in / groups, ...) over 2 dimensions.
conv2d(Tensor input, Tensor weight, Tensor? bias=None, ints stride=1, str padding='valid', ints dilation=1, int groups=1) -> Tensor
    = tl_conv_padded(2, input, weight, bias, padding, (tl_conv_options){stride, TL_NO_INTS, dilation, TL_NO_INTS, groups})
conv_transpose2d(Tensor input, Tensor weight, Tensor? bias=None, ints stride=1, ints padding=0, ints output_padding=0, int groups=1, ints dilation=1) -> Tensor
    = tl_conv_transpose(2, input, weight, bias, (tl_conv_options){stride, padding, dilation, output_padding, groups})
    The transpose of conv2d, with filters of shape (in, out / groups, ...).
conv3d(Tensor input, Tensor weight, Tensor? bias=None, ints stride=1, ints padding=0, ints dilation=1, int groups=1) -> Tensor
    = tl_conv(3, input, weight, bias, (tl_conv_options){stride, padding, dilation, TL_NO_INTS, groups})
    Slides filters of shape (out, in / groups, ...) over 3 dimensions.
conv3d(Tensor input, Tensor weight, Tensor? bias=None, ints stride=1, str padding='valid', ints dilation=1, int groups=1) -> Tensor
    = tl_conv_padded(3, input, weight, bias, padding, (tl_conv_options){stride, TL_NO_INTS, dilation, TL_NO_INTS, groups})
conv_transpose3d(Tensor input, Tensor weight, Tensor? bias=None, ints stride=1, ints padding=0, ints output_padding=0, int groups=1, ints dilation=1) -> Tensor
    = tl_conv_transpose(3, input, weight, bias, (tl_conv_options){stride, padding, dilation, output_padding, groups})
    The transpose of conv3d, with filters of shape (in, out / groups, ...).
conv_tbc(Tensor input, Tensor weight, Tensor bias, int pad=0) -> Tensor
    = tl_contiguous(tl_permute(tl_conv(1, tl_permute(input, TL_INTS(1, 2, 0)), tl_permute(weight, TL_INTS(2, 1, 0)), bias, (tl_conv_options){.padding = TL_INTS(pad), .groups = 1}), TL_INTS(2, 0, 1)), TL_CONTIGUOUS_FORMAT)
    conv1d() of an input (time, batch, channels) with a weight (taps, in, out).
_conv_grad(int dims, bool of_weight, ints size, Tensor other, Tensor grad_output, ints stride, ints padding, ints dilation, int groups) -> Tensor
    = tl_conv_grad(dims, of_weight, size, other, grad_output, (tl_conv_options){stride, padding, dilation, TL_NO_INTS, groups})

forms: function

_max_pool(int dims, Tensor input, ints kernel_size, ints? stride, ints padding, ints dilation, bool ceil_mode) -> Tensor
    = tl_max_pool(dims, input, (tl_pool_options){kernel_size, stride, padding, dilation, ceil_mode})
_max_pool_with_indices(int dims, Tensor input, ints kernel_size, ints? stride, ints padding, ints dilation, bool ceil_mode) -> Pair
    = tl_max_pool_with_indices(dims, input, (tl_pool_options){kernel_size, stride, padding, dilation, ceil_mode})
_avg_pool(int dims, Tensor input, ints kernel_size, ints? stride, ints padding, bool ceil_mode, bool count_include_pad, int? divisor) -> Tensor
    = tl_avg_pool(dims, input, (tl_pool_options){kernel_size, stride, padding, TL_NO_INTS, ceil_mode}, count_include_pad, divisor)
_adaptive_max_pool(int dims, Tensor input, ints output_size) -> Pair
_adaptive_avg_pool(int dims, Tensor input, ints output_size) -> Tensor
