# The ops that libtorch's C++ spells otherwise than Python does, as rows like those in ../signatures. They are tried
# after the table's own, but for the names in generate_headers.py's RESPELLED, whose rows they replace.

forms: function method

slice(Tensor input, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor
alias(Tensor input) -> Tensor
    = tl_view(input, tl_sizes(input))
sum(Tensor input, dtype dtype) -> Tensor
    = tl_sum(input, TL_NO_INTS, false, dtype)
mean(Tensor input, dtype dtype) -> Tensor
    = tl_mean(input, TL_NO_INTS, false, dtype)
prod(Tensor input, dtype dtype) -> Tensor
    = tl_prod(input, TL_NO_INTS, false, dtype)
sort(Tensor input, int dim=-1, bool descending=False) -> Pair  [function method out]
sort(Tensor input, bool stable, int dim, bool descending=False) -> Pair  [function method out]
    = ((void)stable, tl_sort(input, dim, descending))
argsort(Tensor input, int dim=-1, bool descending=False) -> Tensor
argsort(Tensor input, bool stable, int dim, bool descending=False) -> Tensor
    = ((void)stable, tl_argsort(input, dim, descending))
nonzero(Tensor input) -> Tensor  [function method out]

forms: method

grad|mutable_grad(Tensor input) -> Tensor?
data|variable_data|tensor_data(Tensor input) -> Tensor
    = tl_untracked(input)
set_data(Tensor input, Tensor data) -> Status
set_(Tensor input, Tensor source) -> Tensor
mT(Tensor input) -> Tensor
    = tl_transpose(input, -2, -1)

forms: function

einsum(str equation, Tensors operands) -> Tensor
tensordot(Tensor input, Tensor other, ints dims_self, ints dims_other) -> Tensor
log_sigmoid(Tensor input) -> Tensor
    = tl_logsigmoid(input)
embedding(Tensor weight, Tensor indices, int padding_idx=-1, bool scale_grad_by_freq=False) -> Tensor
    = tl_embedding(indices, weight, (tl_embedding_options){padding_idx < 0 ? TL_ABSENT : padding_idx, NAN, 2, scale_grad_by_freq})
batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? mean, Tensor? variance, bool training, float momentum, float eps, bool cudnn_is_a_hint) -> Tensor
    = tl_batch_norm(input, mean, variance, weight, bias, training, momentum, eps)
instance_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? mean, Tensor? variance, bool use_input_stats, float momentum, float eps, bool cudnn_is_a_hint) -> Tensor
    = tl_instance_norm(input, mean, variance, weight, bias, use_input_stats, momentum, eps)
im2col(Tensor input, ints kernel_size, ints dilation, ints padding, ints stride) -> Tensor
    = tl_im2col(input, (tl_patch_options){kernel_size, dilation, padding, stride})
col2im(Tensor input, ints output_size, ints kernel_size, ints dilation, ints padding, ints stride) -> Tensor
    = tl_col2im(input, output_size, (tl_patch_options){kernel_size, dilation, padding, stride})
max_pool2d(Tensor input, ints kernel_size, ints stride=(), ints padding=0, ints dilation=1, bool ceil_mode=False) -> Tensor
    = tl_max_pool(2, input, (tl_pool_options){kernel_size, stride.count ? stride : kernel_size, padding, dilation, ceil_mode})
avg_pool2d(Tensor input, ints kernel_size, ints stride=(), ints padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor=None) -> Tensor
    = tl_avg_pool(2, input, (tl_pool_options){kernel_size, stride.count ? stride : kernel_size, padding, TL_NO_INTS, ceil_mode}, count_include_pad, divisor)
adaptive_avg_pool2d(Tensor input, ints output_size) -> Tensor
    = tl_adaptive_avg_pool(2, input, output_size)
reflection_pad1d|reflection_pad2d|reflection_pad3d(Tensor input, ints padding) -> Tensor
    = tl_pad(input, padding, "reflect", TL_NONE)
replication_pad1d|replication_pad2d|replication_pad3d(Tensor input, ints padding) -> Tensor
    = tl_pad(input, padding, "replicate", TL_NONE)
upsample_nearest1d|upsample_nearest2d|upsample_nearest3d(Tensor input, ints output_size) -> Tensor
    = tl_interpolate(input, output_size, NULL, "nearest", false, false)
upsample_bilinear2d(Tensor input, ints output_size, bool align_corners) -> Tensor
    = tl_interpolate(input, output_size, NULL, "bilinear", align_corners, false)
nll_loss(Tensor input, Tensor target, Tensor? weight=None, int reduction=1, int ignore_index=-100) -> Tensor
    = tl_nll_loss(input, target, weight, (tl_reduction)reduction, ignore_index)
cross_entropy_loss(Tensor input, Tensor target, Tensor? weight=None, int reduction=1, int ignore_index=-100, float label_smoothing=0) -> Tensor
    = tl_cross_entropy(input, target, weight, (tl_reduction)reduction, ignore_index, label_smoothing)
binary_cross_entropy(Tensor input, Tensor target, Tensor? weight=None, int reduction=1) -> Tensor
    = tl_binary_cross_entropy(input, target, weight, (tl_reduction)reduction)
mse_loss(Tensor input, Tensor target, int reduction=1) -> Tensor
    = tl_mse_loss(input, target, TL_NONE, (tl_reduction)reduction)
l1_loss(Tensor input, Tensor target, int reduction=1) -> Tensor
    = tl_l1_loss(input, target, TL_NONE, (tl_reduction)reduction)
smooth_l1_loss(Tensor input, Tensor target, int reduction=1, float beta=1.0) -> Tensor
    = tl_smooth_l1_loss(input, target, (tl_reduction)reduction, beta)
