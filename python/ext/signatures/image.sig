# Padding, resampling and rearranging images.

forms: function

constant_pad_nd(Tensor input, ints pad, Number? value=None) -> Tensor
    = tl_pad(input, pad, "constant", value)
    Surrounds the last dimensions with a value, by a pair of widths for each.

forms: functional

pad(Tensor input, ints pad, str mode='constant', Number? value=None) -> Tensor
    Widens the last dimensions, the very last first, each by a pair of amounts; a negative amount crops.
