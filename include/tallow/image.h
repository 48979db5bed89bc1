/* Padding, resampling and rearranging images, which are (batch, channels, ...). */
#ifndef TALLOW_IMAGE_H
#define TALLOW_IMAGE_H

#include "tallow/base.h"

/* `amounts` has a pair for each of the last dimensions, the very last first; a negative one crops. `mode` is
 * "constant", "reflect", "replicate" or "circular". `value` is a number for the first of those, or TL_NONE for 0. */
TL_API tl_tensor *tl_pad(tl_tensor *x, tl_ints amounts, const char *mode, tl_tensor *value);

/* `mode` is "nearest", "nearest-exact", "linear", "cubic" or "lanczos". `size` has an entry for each dimension after
 * the channels. So has `scales`, unless it is NULL: the factors that place the samples, in place of the sizes' ratios.
 */
TL_API tl_tensor *tl_interpolate(tl_tensor *x, tl_ints size, const double *scales, const char *mode, bool align_corners,
                                 bool antialias);

/* `mode` is "nearest", "bilinear" or "bicubic", and `padding` is "zeros", "border" or "reflection". */
TL_API tl_tensor *tl_grid_sample(tl_tensor *x, tl_tensor *grid, const char *mode, const char *padding,
                                 bool align_corners);
TL_API tl_tensor *tl_affine_grid(tl_tensor *theta, tl_ints size, bool align_corners);

typedef struct tl_patch_options {
    tl_ints kernel, dilation, padding, stride;
} tl_patch_options;

/* nn.functional's unfold and fold: each patch of an image as a column, and the columns summed back into an image. */
TL_API tl_tensor *tl_im2col(tl_tensor *x, tl_patch_options options);
TL_API tl_tensor *tl_col2im(tl_tensor *columns, tl_ints size, tl_patch_options options);

TL_API tl_tensor *tl_pixel_shuffle(tl_tensor *x, int64_t factor);
TL_API tl_tensor *tl_pixel_unshuffle(tl_tensor *x, int64_t factor);
TL_API tl_tensor *tl_channel_shuffle(tl_tensor *x, int64_t groups);

/* Zeros whose last dimensions are `size`, with x at the places that tl_max_pool_with_indices gave. */
TL_API tl_tensor *tl_max_unpool(tl_tensor *x, tl_tensor *indices, tl_ints size);

/* The p-norm of each window, up to the signs of its elements. */
TL_API tl_tensor *tl_lp_pool(int dims, tl_tensor *x, double p, tl_ints kernel, tl_ints stride, bool ceil_mode);

/* `samples` (batch, channels, dims) lie in [0, 1), and place each plane's windows. */
TL_API tl_pair tl_fractional_max_pool(int dims, tl_tensor *x, tl_ints kernel, tl_ints size, tl_tensor *samples);

/* Non-maximum suppression. Returns, best first, the indices of the boxes (N, 4), which are (x1, y1, x2, y2), that no
 * better kept box overlaps by an intersection over union above the threshold. Of equal scores the earlier is better.
 * Only boxes of one group compete; `groups` has an integer for each, or is TL_NONE. */
TL_API tl_tensor *tl_nms(tl_tensor *boxes, tl_tensor *scores, tl_tensor *groups, double threshold);

#endif
