# Normalisation layers.

forms: functional

batch_norm(Tensor input, Tensor? running_mean, Tensor? running_var, Tensor? weight=None, Tensor? bias=None, bool training=False, float momentum=0.1, float eps=1e-5) -> Tensor
    Normalises each channel by the batch's statistics in training, and else by the running ones.
