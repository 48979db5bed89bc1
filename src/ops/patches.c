/* Cutting images into patches, and shuffling pixels and channels. */
#include "ops/layer.h"
#include "ops/order.h"
#include "ops/window.h"

static tl_status plan_patches(tl_patch_options o, window *w) {
    RETURNS(tl_status);
    CHECK(window_sizes("kernel_size", o.kernel, 2, 1, w->kernel) || window_sizes("stride", o.stride, 2, 1, w->stride) ||
          window_sizes("padding", o.padding, 2, 0, w->padding) ||
          window_sizes("dilation", o.dilation, 2, 1, w->dilation));
    return TL_OK;
}

/* (batch, channels, height, width) as (batch, channels times the kernel's size, patches). */
static tl_tensor *patches_of(tl_tensor *x, const window *w, tl_tensor *border) {
    x = tl_pad(x, SHAPE(w->padding[2], w->padding[2], w->padding[1], w->padding[1]), "constant", border);
    for (int i = 1; i <= 2; i++) {
        x = tl_unfold(x, 1 + i, (w->kernel[i] - 1) * w->dilation[i] + 1, w->stride[i]);
        x = tl_slice(x, -1, 0, TL_ABSENT, w->dilation[i]);
    }
    x = tl_contiguous(tl_permute(x, SHAPE(0, 1, 4, 5, 2, 3)), TL_CONTIGUOUS_FORMAT);
    return unlinked(tl_flatten(tl_flatten(x, 4, 5), 1, 3));
}

tl_tensor *tl_im2col(tl_tensor *x, tl_patch_options options) {
    OP("unfold", x);
    window w;
    CHECK(plan_patches(options, &w));
    return RESULT(batched_as(patches_of(batched(x, 2), &w, TL_NONE), x, 2));
}

/* The patches of an image of pixel numbers say where each element goes. The padding goes to a spare pixel. */
tl_tensor *tl_col2im(tl_tensor *columns, tl_ints size, tl_patch_options options) {
    OP("fold", columns);
    window w;
    CHECK(plan_patches(options, &w) || window_sizes("output_size", size, 2, 1, w.in));
    int64_t pixels = w.in[1] * w.in[2];
    tl_tensor *numbers = tl_view(counting(pixels, columns->device), SHAPE(1, 1, w.in[1], w.in[2]));
    tl_tensor *places = patches_of(numbers, &w, whole(pixels)), *x = batched(columns, 1);
    NEED(places && x);
    REQUIRE(x->size[1] % places->size[1] == 0 && x->size[2] == places->size[2], TL_ERR_SHAPE,
            "the input %s must have a multiple of %" PRId64 " rows, and a column for each of the %" PRId64 " patches",
            shape_str(columns), places->size[1], places->size[2]);
    int64_t channels = x->size[1] / places->size[1];
    tl_tensor *y = tl_zeros(SHAPE(x->size[0], channels, pixels + 1), options_of(x));
    y = tl_index_add_(y, 2, tl_flatten(places, 0, -1), tl_reshape(x, SHAPE(x->size[0], channels, numel(places))),
                      TL_NONE);
    y = tl_contiguous(tl_unflatten(tl_narrow(y, 2, 0, pixels), 2, SHAPE(w.in[1], w.in[2])), TL_CONTIGUOUS_FORMAT);
    return RESULT(unlinked(batched_as(y, columns, 1)));
}

/* A copy of x seen as `split`, with those dimensions reordered, and with its last three sizes then as given. */
static tl_tensor *shuffled(tl_tensor *x, tl_ints split, tl_ints order, int64_t channels, int64_t height,
                           int64_t width) {
    dim_list size = to_list(sizes(x));
    memcpy(size.items + x->ndim - 3, (int64_t[]){channels, height, width}, 3 * sizeof(int64_t));
    tl_tensor *y = tl_clone(tl_permute(tl_reshape(x, split), order), TL_CONTIGUOUS_FORMAT);
    return in_order(unlinked(tl_view(y, as_ints(&size))), x->ndim == 4 ? image_order(x) : row_major_order());
}

tl_tensor *tl_pixel_shuffle(tl_tensor *x, int64_t factor) {
    OP("pixel_shuffle", x);
    const int64_t *last = x->size + max64(x->ndim - 3, 0);
    REQUIRE(x->ndim >= 3 && factor > 0 && factor <= INT32_MAX && last[0] % (factor * factor) == 0, TL_ERR_SHAPE,
            "the channels of (..., C, H, W) must divide by the square of %" PRId64 ", but the shape is %s", factor,
            shape_str(x));
    int64_t channels = last[0] / (factor * factor);
    tl_ints split = SHAPE(product(x->size, x->ndim - 3) * channels, factor, factor, last[1], last[2]);
    return RESULT(shuffled(x, split, SHAPE(0, 3, 1, 4, 2), channels, last[1] * factor, last[2] * factor));
}

tl_tensor *tl_pixel_unshuffle(tl_tensor *x, int64_t factor) {
    OP("pixel_unshuffle", x);
    const int64_t *last = x->size + max64(x->ndim - 3, 0);
    REQUIRE(x->ndim >= 3 && factor > 0 && factor <= INT16_MAX && last[1] % factor == 0 && last[2] % factor == 0,
            TL_ERR_SHAPE, "the height and width of (..., C, H, W) must divide by %" PRId64 ", but the shape is %s",
            factor, shape_str(x));
    int64_t height = last[1] / factor, width = last[2] / factor;
    tl_ints split = SHAPE(product(x->size, x->ndim - 2), height, factor, width, factor);
    return RESULT(shuffled(x, split, SHAPE(0, 2, 4, 1, 3), last[0] * factor * factor, height, width));
}

tl_tensor *tl_channel_shuffle(tl_tensor *x, int64_t groups) {
    OP("channel_shuffle", x);
    REQUIRE(x->ndim > 2 && groups > 0 && x->size[1] % groups == 0, TL_ERR_SHAPE,
            "the channels of (batch, channels, ...) must divide into %" PRId64 " groups, but the shape is %s", groups,
            shape_str(x));
    tl_tensor *order =
        exec_positions(SHAPE(x->size[1] / groups, groups), (int64_t[]){1, x->size[1] / groups}, x->device);
    return RESULT(slices_in_order(x, 1, tl_flatten(order, 0, 1), image_order(x)));
}
