/* Attention. */
#ifndef TALLOW_ATTENTION_H
#define TALLOW_ATTENTION_H

#include "tallow/base.h"

/* Returns dropout(softmax(scale * query @ key^T + mask)) @ value: (..., L, E), (..., S, E) and (..., S, V) give
 * (..., L, V).
 *
 * `mask` is TL_NONE or broadcasts to (..., L, S); a bool mask is true where a query may see a key. With `is_causal`,
 * query i sees keys 0 to i. A query that may see no key gives zeros. `scale` is a number, or TL_NONE for 1 / sqrt(E).
 * With `enable_gqa`, each head (dimension -3) of the key and the value serves a run of the query's heads. */
TL_API tl_tensor *tl_scaled_dot_product_attention(tl_tensor *query, tl_tensor *key, tl_tensor *value, tl_tensor *mask,
                                                  double dropout, bool is_causal, tl_tensor *scale, bool enable_gqa);

#endif
