# Loss functions. A reduction is 0 for none, 1 for the mean and 2 for the sum.

forms: function

_nll_loss(Tensor input, Tensor target, Tensor? weight, int reduction, int ignore_index) -> Tensor
_cross_entropy(Tensor input, Tensor target, Tensor? weight, int reduction, int ignore_index, float label_smoothing) -> Tensor
_linear_cross_entropy(Tensor input, Tensor linear_weight, Tensor? linear_bias, Tensor target, Tensor? weight, int reduction, int? ignore_index, float label_smoothing, int? chunk) -> Tensor
_mse_loss(Tensor input, Tensor target, Tensor? weight, int reduction) -> Tensor
_l1_loss(Tensor input, Tensor target, Tensor? weight, int reduction) -> Tensor
_huber_loss(Tensor input, Tensor target, Tensor? weight, int reduction, float delta) -> Tensor
_smooth_l1_loss(Tensor input, Tensor target, int reduction, float beta) -> Tensor
_binary_cross_entropy(Tensor input, Tensor target, Tensor? weight, int reduction) -> Tensor
_binary_cross_entropy_with_logits(Tensor input, Tensor target, Tensor? weight, int reduction, Tensor? pos_weight) -> Tensor
_kl_div(Tensor input, Tensor target, int reduction, bool log_target) -> Tensor
_poisson_nll_loss(Tensor input, Tensor target, bool log_input, bool full, float eps, int reduction) -> Tensor
_gaussian_nll_loss(Tensor input, Tensor target, Operand var, bool full, float eps, int reduction) -> Tensor
_soft_margin_loss(Tensor input, Tensor target, int reduction) -> Tensor
_multilabel_soft_margin_loss(Tensor input, Tensor target, Tensor? weight, int reduction) -> Tensor
_multilabel_margin_loss(Tensor input, Tensor target, int reduction) -> Tensor
_multi_margin_loss(Tensor input, Tensor target, int p, float margin, Tensor? weight, int reduction) -> Tensor
_hinge_embedding_loss(Tensor input, Tensor target, float margin, int reduction) -> Tensor
_margin_ranking_loss(Tensor input1, Tensor input2, Tensor target, float margin, int reduction) -> Tensor
_cosine_embedding_loss(Tensor input1, Tensor input2, Tensor target, float margin, int reduction) -> Tensor
_triplet_loss(Tensor near, Tensor far, float margin, int reduction) -> Tensor
_ctc_loss(Tensor log_probs, Tensor targets, ints input_lengths, ints target_lengths, int blank, int reduction, bool zero_infinity) -> Tensor
