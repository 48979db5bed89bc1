/* Convolution and pooling over 1 to 3 dimensions, as `dims` says. Images are (batch, channels, ...), or lack the batch.
 * A list of sizes has one for each of those dimensions, or one for all, or is absent for the default. */
#ifndef TALLOW_CONVOLUTION_H
#define TALLOW_CONVOLUTION_H

#include "tallow/base.h"

typedef struct tl_conv_options {
    tl_ints stride, padding, dilation;
    tl_ints output_padding; /* only for a transposed convolution */
    int64_t groups;         /* at least 1 */
} tl_conv_options;

/* The weight is (out, in / groups, ...), or for a transposed convolution (in, out / groups, ...). bias may be TL_NONE.
 */
TL_API tl_tensor *tl_conv(int dims, tl_tensor *x, tl_tensor *weight, tl_tensor *bias, tl_conv_options options);
TL_API tl_tensor *tl_conv_transpose(int dims, tl_tensor *x, tl_tensor *weight, tl_tensor *bias,
                                    tl_conv_options options);

/* With `padding` "valid" or "same" in place of the options' own. */
TL_API tl_tensor *tl_conv_padded(int dims, tl_tensor *x, tl_tensor *weight, tl_tensor *bias, const char *padding,
                                 tl_conv_options options);

/* The gradient of tl_conv's input or of its weight, which has that size, given the other of the two. */
TL_API tl_tensor *tl_conv_grad(int dims, bool of_weight, tl_ints size, tl_tensor *other, tl_tensor *output_grad,
                               tl_conv_options options);

typedef struct tl_pool_options {
    tl_ints kernel;
    tl_ints stride; /* the kernel's size by default */
    tl_ints padding;
    tl_ints dilation; /* only for a maximum */
    bool ceil_mode;
} tl_pool_options;

/* The second result says where in its plane each maximum lies. An absent divisor is the count of elements. */
TL_API tl_tensor *tl_max_pool(int dims, tl_tensor *x, tl_pool_options options);
TL_API tl_pair tl_max_pool_with_indices(int dims, tl_tensor *x, tl_pool_options options);
TL_API tl_tensor *tl_avg_pool(int dims, tl_tensor *x, tl_pool_options options, bool count_padding, int64_t divisor);
TL_API tl_pair tl_adaptive_max_pool(int dims, tl_tensor *x, tl_ints output_size);
TL_API tl_tensor *tl_adaptive_avg_pool(int dims, tl_tensor *x, tl_ints output_size);

#endif
