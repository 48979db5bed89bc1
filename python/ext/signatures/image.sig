# Padding, resampling and rearranging images.

forms: function

constant_pad_nd(Tensor input, ints pad, Number? value=None) -> Tensor
    = tl_pad(input, pad, "constant", value)
    Surrounds the last dimensions with a value, by a pair of widths for each.

forms: functional

pad(Tensor input, ints pad, str mode='constant', Number? value=None) -> Tensor
    Widens the last dimensions, the very last first, each by a pair of amounts; a negative amount crops.
unfold(Tensor input, ints kernel_size, ints dilation=1, ints padding=0, ints stride=1) -> Tensor
    = tl_im2col(input, (tl_patch_options){kernel_size, dilation, padding, stride})
    Each patch of an image as a column.
fold(Tensor input, ints output_size, ints kernel_size, ints dilation=1, ints padding=0, ints stride=1) -> Tensor
    = tl_col2im(input, output_size, (tl_patch_options){kernel_size, dilation, padding, stride})
    Adds columns of patches up into an image.
grid_sample(Tensor input, Tensor grid, str mode='bilinear', str padding_mode='zeros', bool? align_corners=None) -> Tensor
    Samples images at a grid of (x, y) places, in which -1 and 1 are the edges.
affine_grid(Tensor theta, ints size, bool? align_corners=None) -> Tensor
    The grid for grid_sample() that a batch of affine matrices gives.

forms: function

pixel_shuffle(Tensor input, int upscale_factor) -> Tensor
    Turns channels into blocks of pixels.
pixel_unshuffle(Tensor input, int downscale_factor) -> Tensor
    Turns blocks of pixels into channels.
channel_shuffle(Tensor input, int groups) -> Tensor
    Interleaves groups of channels.
_interpolate(Tensor input, ints size, floats? scales, str mode, bool? align_corners, bool antialias) -> Tensor
    = tl_interpolate(input, size, scales.count == size.count ? scales.items : NULL, mode, align_corners, antialias)
_max_unpool(Tensor input, Tensor indices, ints size) -> Tensor
_lp_pool(int dims, Tensor input, float p, ints kernel_size, ints? stride, bool ceil_mode) -> Tensor
_fractional_max_pool(int dims, Tensor input, ints kernel_size, ints output_size, Tensor samples) -> Pair
_nms(Tensor boxes, Tensor scores, Tensor? groups, float threshold) -> Tensor
