/* Convolution as implicit GEMM. With X the matrix of x's patches, and one product for each group:
 *
 *     forward          y = X w^T
 *     weight gradient  w = y^T X
 *     input gradient   x = Y w, where Y holds the patches of y that each pixel of x went into
 *
 * Under a stride, a pixel of x meets only some of the taps, and which ones depends on its position modulo the stride.
 * So the input gradient is one product for each such phase, and multiplies no inserted zeros. */
#include "cpu/conv.h"

#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/amx_split.h"
#include "cpu/cpu.h"

/* Every pixel of a dense array (batch, size..., all_channels) as a row, with the channels of one group. */
static patches pixels_of(const conv_args *c, const int64_t size[3], int64_t all_channels) {
    patches p = {.channels = all_channels / c->groups};
    int64_t stride = all_channels;
    for (int dim = 3; dim >= 0; dim--) {
        int64_t extent = dim ? size[dim - 1] : c->batch;
        p.axis[dim] =
            (patch_axis){.extent = extent, .stride = stride, .count = extent, .step = 1, .taps = 1, .spacing = 1};
        stride *= extent;
    }
    return p;
}

static conv_pass forward_pass(const conv_args *c) {
    const window *w = &c->window;
    conv_pass pass = {pixels_of(c, w->in, c->in_channels), pixels_of(c, w->out, c->out_channels), {0}, {1, 1, 1}};
    for (int dim = 0; dim < 3; dim++) {
        patch_axis *axis = &pass.image.axis[dim + 1];
        axis->count = w->out[dim];
        axis->origin = -w->padding[dim];
        axis->step = w->stride[dim];
        axis->taps = w->kernel[dim];
        axis->spacing = w->dilation[dim];
    }
    return pass;
}

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

/* Narrows one axis of an input gradient to the places phase, phase + stride, ... Place i takes tap t from the output
 * (i + padding - t dilation) / stride, where that is whole. The taps are listed backwards, so that outputs ascend. */
static void select_phase(conv_pass *pass, const window *w, int dim, int64_t phase) {
    patch_axis *image = &pass->image.axis[dim + 1], *result = &pass->result.axis[dim + 1];
    int64_t stride = w->stride[dim], dilation = w->dilation[dim], period = stride / common_divisor(stride, dilation);
    int64_t last = w->kernel[dim] - 1;
    while (last >= 0 && (phase + w->padding[dim] - last * dilation) % stride) last--;
    result->origin = phase;
    result->step = stride;
    image->count = result->count = ceil_div(w->in[dim] - phase, stride);
    image->origin = (phase + w->padding[dim] - last * dilation) / stride;
    image->taps = last < 0 ? 0 : last / period + 1;
    image->spacing = period * dilation / stride;
    pass->first_tap[dim] = last;
    pass->tap_step[dim] = -period;
}

static int64_t filter_length(const conv_args *c) { return product(c->window.kernel, 3) * c->in_channels / c->groups; }

/* The rows of w that a phase multiplies by: its taps, and within each the output channels of one group. */
static patches phase_weights(const conv_args *c, const conv_pass *pass) {
    patches p = {.channels = c->in_channels / c->groups};
    int64_t stride = p.channels, outputs = c->out_channels / c->groups;
    for (int dim = 2; dim >= 0; dim--) {
        int64_t extent = c->window.kernel[dim], count = pass->image.axis[dim + 1].taps;
        p.axis[dim] = (patch_axis){extent, stride, count, pass->first_tap[dim], pass->tap_step[dim], 1, 1};
        stride *= extent;
    }
    p.axis[3] = (patch_axis){outputs, stride, outputs, 0, 1, 1, 1};
    return p;
}

/* The forward form, or one phase of the input gradient. */
static tl_status run_pass(const conv_args *c, const conv_pass *pass) {
    bool forward = c->form == CONV_FORWARD;
    void *image = forward ? c->x : c->y, *result = forward ? c->y : c->x;
    if (takes_path("cpu: conv depthwise", depthwise_suits(c))) {
        depthwise_pass(c, pass, image, c->w, result);
        return TL_OK;
    }
    note_path("cpu: conv by gemm");
    patches weights = phase_weights(c, pass);
    int64_t group_weights = c->out_channels / c->groups * filter_length(c);
    gemm_matrix filters = {.data = c->w, .batch_stride = group_weights, .stride = filter_length(c), .transposed = true};
    return gemm(&(gemm_problem){.dtype = c->dtype,
                                .batch = c->groups,
                                .m = patch_rows(&pass->image),
                                .n = pass->result.channels,
                                .k = patch_taps(&pass->image) * pass->image.channels,
                                .a = matrix_of_patches(image, pass->image.channels, &pass->image),
                                .b = forward ? filters : matrix_of_patches(c->w, group_weights, &weights),
                                .c = matrix_of_patches(result, pass->result.channels, &pass->result),
                                .b_contents = c->w_contents});
}

enum { CLEAR_BYTES = 1 << 18 };

static int64_t input_count(const conv_args *c) { return c->batch * product(c->window.in, 3) * c->in_channels; }

static void clear_input(void *context, int64_t task, int thread) {
    (void)thread;
    const conv_args *c = context;
    int64_t first = task * CLEAR_BYTES;
    memset((char *)c->x + first, 0, min64(CLEAR_BYTES, input_count(c) * itemsize(c->dtype) - first));
}

static conv_pass phase_pass(const conv_args *c, const int64_t phases[3], int64_t index) {
    const window *w = &c->window;
    conv_pass pass = {.image = pixels_of(c, w->out, c->out_channels), .result = pixels_of(c, w->in, c->in_channels)};
    for (int dim = 2; dim >= 0; index /= phases[dim--]) select_phase(&pass, w, dim, index % phases[dim]);
    return pass;
}

static tl_status input_grad(const conv_args *c) {
    int64_t phases[3];
    for (int dim = 0; dim < 3; dim++) phases[dim] = min64(c->window.stride[dim], c->window.in[dim]);
    bool gaps = false; /* pixels that no tap meets */
    for (int64_t index = 0; index < product(phases, 3) && !gaps; index++) {
        conv_pass pass = phase_pass(c, phases, index);
        gaps = patch_taps(&pass.image) == 0;
    }
    if (product(phases, 3) > 1) note_path("cpu: conv input gradient in phases");
    if (takes_path("cpu: conv input gradient with gaps", gaps))
        parallel_for(ceil_div(input_count(c) * itemsize(c->dtype), CLEAR_BYTES), tl_num_threads(), clear_input,
                     (void *)c);
    for (int64_t index = 0; index < product(phases, 3); index++) {
        conv_pass pass = phase_pass(c, phases, index);
        if (patch_taps(&pass.image) > 0) TRY(run_pass(c, &pass));
    }
    return TL_OK;
}

static tl_status weight_grad(const conv_args *c, const conv_pass *pass) {
    if (depthwise_suits(c)) return depthwise_weight_grad(c, pass);
    int64_t outputs = pass->result.channels, length = filter_length(c);
    return gemm(
        &(gemm_problem){.dtype = c->dtype,
                        .batch = c->groups,
                        .m = outputs,
                        .n = length,
                        .k = patch_rows(&pass->image),
                        .a = {.data = c->y, .batch_stride = outputs, .stride = c->out_channels, .transposed = true},
                        .b = matrix_of_patches(c->x, pass->image.channels, &pass->image),
                        .c = {.data = c->w, .batch_stride = outputs * length, .stride = length}});
}

static tl_status run_form(const conv_args *c) {
    conv_pass pass = forward_pass(c);
    if (takes_path("cpu: conv input gradient by scattering", scatter_suits(c)))
        return scatter_input_grad(c, &pass.image);
    if (c->form == CONV_INPUT_GRAD) return input_grad(c);
    return c->form == CONV_FORWARD ? run_pass(c, &pass) : weight_grad(c, &pass);
}

static tl_status run_with_arranged_filter(const conv_args *args) {
    block memory;
    TRY(cpu_allocate(NULL, args->out_channels * filter_length(args) * depthwise_repeats(args) * itemsize(args->dtype),
                     &memory));
    depthwise_arrange(args, memory.data);
    conv_args c = *args;
    c.w = memory.data;
    c.w_contents = (contents_id){0};
    tl_status status = run_form(&c);
    cpu_release(memory);
    return status;
}

static tl_status convolve(const conv_args *c) {
    if (takes_path("cpu: conv with repeated channels", repeating_suits(c))) return convolve_repeated(c);
    if (winograd_suits(c)) {
        bool finite;
        TRY(winograd(c, &finite));
        if (takes_path("cpu: conv by Winograd", finite)) return TL_OK;
        note_path("cpu: conv again after Winograd met an infinity");
    }
    if (takes_path("cpu: conv of a padded copy", padding_suits(c))) return convolve_padded(c);
    return depthwise_suits(c) && c->form != CONV_WEIGHT_GRAD ? run_with_arranged_filter(c) : run_form(c);
}

/* Each element is used many times, so 16-bit arrays are converted once, as a whole. */
static tl_status convolve_halves(const conv_args *args) {
    conv_args c = *args;
    void **arrays[] = {[CONV_FORWARD] = &c.y, [CONV_INPUT_GRAD] = &c.x, [CONV_WEIGHT_GRAD] = &c.w};
    int64_t counts[] = {[CONV_FORWARD] = c.batch * product(c.window.out, 3) * c.out_channels,
                        [CONV_INPUT_GRAD] = input_count(&c),
                        [CONV_WEIGHT_GRAD] = c.out_channels * filter_length(&c)};
    block memory;
    TRY(cpu_allocate(NULL, (counts[0] + counts[1] + counts[2] + 48) * sizeof(float), &memory));
    void *result = *arrays[c.form];
    float *next = memory.data;
    for (conv_form i = 0; i < 3; next += round_up(counts[i++], 16)) {
        if (i != c.form) convert_array(next, TL_FLOAT32, *arrays[i], c.dtype, counts[i]);
        *arrays[i] = next;
    }
    c.dtype = TL_FLOAT32;
    c.w_contents = (contents_id){0};
    tl_status status = convolve(&c);
    if (status == TL_OK) convert_array(result, args->dtype, *arrays[c.form], TL_FLOAT32, counts[c.form]);
    cpu_release(memory);
    return status;
}

/* The matrix unit takes bfloat16 as it is, and outruns Winograd's method. */
static bool stays_narrow(const conv_args *c) {
    return c->dtype == TL_BFLOAT16 && min64(c->in_channels, c->out_channels) / c->groups >= SPLIT_SIDE &&
           amx_split_loops();
}

tl_status cpu_conv(tl_stream *stream, const conv_args *args) {
    (void)stream;
    if (takes_path("cpu: conv of bfloat16 by AMX", stays_narrow(args))) return run_form(args);
    return takes_path("cpu: conv of 16-bit floats", is_half(args->dtype)) ? convolve_halves(args) : convolve(args);
}
