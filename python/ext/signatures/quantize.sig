# Training for quantisation.

forms: function

fake_quantize_per_tensor_affine(Tensor input, Operand scale, Operand zero_point, int quant_min, int quant_max) -> Tensor
    = tl_fake_quantize(input, scale, zero_point, TL_ABSENT, quant_min, quant_max)
    The nearest of (level - zero_point) * scale, for whole levels in a range. Gradients pass where the input is in range.
fake_quantize_per_channel_affine(Tensor input, Tensor scale, Tensor zero_point, int axis, int quant_min, int quant_max) -> Tensor
    = tl_fake_quantize(input, scale, zero_point, axis, quant_min, quant_max)
    fake_quantize_per_tensor_affine() with a scale and a zero point for each slice along an axis.
