# Recurrent layers and attention.

forms: function

_recurrent(str cell, Tensor input, ints? batch_sizes, Tensors state, Tensors weights, bool has_biases, int layers, float dropout, bool bidirectional) -> Tensors
_recurrent_cell(str cell, Tensor input, Tensors state, Tensor weight_ih, Tensor weight_hh, Tensor? bias_ih, Tensor? bias_hh) -> Tensors

forms: functional

scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0.0, bool is_causal=False, *, Number? scale=None, bool enable_gqa=False) -> Tensor
    softmax(scale * query @ key.T + attn_mask) @ value, with dropout on the weights. A bool mask is True where a query may look.
