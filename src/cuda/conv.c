/* Depthwise convolutions have their own kernel, and the others go to cuDNN. If it is turned off or declines they go to
 * cuBLASLt, and as a last resort to a direct kernel. */
#include "cuda/conv.h"

#include "core/path.h"
#include "cuda/kernel.h"

enum { UNFOLDED_BYTES = 256 << 20 };

static void warn_once(atomic_bool *warned, const conv_args *args, const char *how) {
    if (atomic_exchange(warned, true)) return;
    const window *w = &args->window;
    tl_warn("a %s convolution of %s with the kernel %s %s", tl_dtype_name(args->dtype),
            ints_str(TL_INTS(args->batch, args->in_channels, w->in[0], w->in[1], w->in[2])),
            ints_str((tl_ints){3, w->kernel}), how);
}

static tl_status run_directly(tl_stream *stream, const conv_args *args) {
    static const char *const ops[] = {
        [CONV_FORWARD] = "FORWARD", [CONV_INPUT_GRAD] = "INPUT_GRAD", [CONV_WEIGHT_GRAD] = "WEIGHT_GRAD"};
    static atomic_bool warned;
    note_path("cuda: conv by the direct kernel");
    warn_once(&warned, args, "runs without cuDNN and is too large to unfold, so it takes a very slow direct kernel");
    int64_t counts[] = {[CONV_FORWARD] = args->batch * image_outputs(args),
                        [CONV_INPUT_GRAD] = args->batch * image_inputs(args),
                        [CONV_WEIGHT_GRAD] = weight_count(args)};
    conv_job job = {shape_of_window(&args->window),
                    args->batch,
                    args->in_channels,
                    args->out_channels,
                    args->groups,
                    counts[args->form],
                    args->x,
                    args->w,
                    args->y};
    recipe what = {.name = "direct_conv", .op = ops[args->form], .dtype = args->dtype, .wide = true};
    return run_recipe(stream, &what, job.count, ARGUMENTS(ARG(job)));
}

tl_status sum_gradient_parts(tl_stream *stream, const conv_args *args, const void *from, tl_dtype dtype,
                             int64_t parts) {
    enum { SHARERS = 8 };
    unfold_job job = {.rows = parts, .count = weight_count(args), .from = from, .to = args->w};
    recipe what = {"sum_parts", NULL, args->dtype, true, {{"SHARERS", SHARERS}, {"WIDENED", dtype != args->dtype}}};
    return run_recipe(stream, &what, job.count * SHARERS, ARGUMENTS(ARG(job)));
}

/* Runs at most `most` images at a time, and at least one. */
static tl_status in_parts(tl_stream *stream, const conv_args *args, int64_t most,
                          tl_status (*run)(tl_stream *, const conv_args *)) {
    if (args->batch <= most || args->batch == 1) return run(stream, args);
    note_path("cuda: conv in parts of the batch");
    int64_t each = ceil_div(args->batch, ceil_div(args->batch, max64(most, 1))), parts = ceil_div(args->batch, each);
    int64_t bytes = itemsize(args->dtype);
    SCRATCH gradients = {0};
    if (args->form == CONV_WEIGHT_GRAD) TRY(cuda_allocate(stream, parts * weight_count(args) * bytes, &gradients));
    for (int64_t i = 0; i < parts; i++) {
        conv_args part = *args;
        part.batch = min64(each, args->batch - i * each);
        part.x = (char *)args->x + i * each * image_inputs(args) * bytes;
        part.y = (char *)args->y + i * each * image_outputs(args) * bytes;
        if (gradients.data) part.w = (char *)gradients.data + i * weight_count(args) * bytes;
        TRY(run(stream, &part));
    }
    return gradients.data ? sum_gradient_parts(stream, args, gradients.data, args->dtype, parts) : TL_OK;
}

static tl_status run_without_cudnn(tl_stream *stream, const conv_args *args) {
    const window *w = &args->window;
    int64_t image = max64(image_patches(args), max64(image_inputs(args), image_outputs(args))), reach = 0;
    for (int d = 0; d < 3; d++)
        reach = max64(reach, w->in[d] + 2 * w->padding[d] + w->stride[d] + w->kernel[d] * w->dilation[d]);
    if (is_wide(max64(image, reach))) return run_directly(stream, args);
    return in_parts(stream, args, UNFOLDED_BYTES / itemsize(args->dtype) / image, conv_by_unfolding);
}

static tl_status offer_to_cudnn(tl_stream *stream, const conv_args *args) {
    static atomic_bool warned;
    bool served = false;
    TRY(conv_by_cudnn(stream, args, &served));
    if (takes_path("cuda: conv by cuDNN", served)) return TL_OK;
    warn_once(&warned, args, "has no engine in cuDNN, so it takes a slower way");
    return run_without_cudnn(stream, args);
}

/* cuDNN works out the output's size for itself, so it cannot leave out a window that would fit. */
static bool has_every_window(const window *w) {
    for (int d = 0; d < 3; d++) {
        int64_t room = w->in[d] + 2 * w->padding[d] - (w->kernel[d] - 1) * w->dilation[d] - 1;
        if (room < 0 || room / w->stride[d] + 1 != w->out[d]) return false;
    }
    return true;
}

/* Few of cuDNN's engines take more than 2^31 elements, and none before release 9.3. */
tl_status cuda_conv(tl_stream *stream, const conv_args *args) {
    if (takes_path("cuda: conv depthwise", suits_depthwise_kernel(args))) return conv_by_depthwise_kernel(stream, args);
    if (!has_every_window(&args->window)) return run_directly(stream, args);
    if (!tl_get_setting(TL_SETTING_CUDNN)) return run_without_cudnn(stream, args);
    return in_parts(stream, args, INT32_MAX / max64(image_inputs(args), image_outputs(args)), offer_to_cudnn);
}
