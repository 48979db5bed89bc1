# Normalisation layers.

forms: functional

batch_norm(Tensor input, Tensor? running_mean, Tensor? running_var, Tensor? weight=None, Tensor? bias=None, bool training=False, float momentum=0.1, float eps=1e-5) -> Tensor
    Normalises each channel by the batch's statistics in training, and else by the running ones.
instance_norm(Tensor input, Tensor? running_mean=None, Tensor? running_var=None, Tensor? weight=None, Tensor? bias=None, bool use_input_stats=True, float momentum=0.1, float eps=1e-5) -> Tensor
    Normalises each channel of each image by its own statistics, or else by the running ones.
local_response_norm(Tensor input, int size, float alpha=1e-4, float beta=0.75, float k=1.0) -> Tensor
    Divides each element by a power of the energy in the neighbouring channels.
normalize(Tensor input, float p=2.0, ints dim=1, float eps=1e-12) -> Tensor  [functional out]
    Divides each vector along a dimension by its p-norm.

forms: function

layer_norm(Tensor input, ints normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-5) -> Tensor
    Gives the last dimensions a mean of 0 and a variance of 1, then scales and shifts them.
rms_norm(Tensor input, ints normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor
    Gives the last dimensions a mean square of 1, then scales them.
group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1e-5) -> Tensor
    Normalises each group of channels of each image, then scales and shifts each channel.
