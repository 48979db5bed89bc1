/* Convolutions: by cuDNN, or by a direct kernel for the shapes that it does not take. */
#include "core/path.h"
#include "cuda/cudnn.h"
#include "cuda/kernel.h"

enum { X, W, Y, TENSOR_COUNT, BEST_ALIGNMENT = 16 };

/* The key of a plan. */
typedef struct {
    int64_t form, dtype, batch, in_channels, out_channels, groups;
    window window;
    int64_t alignment[TENSOR_COUNT], tensor_cores, repeatable, timed;
} problem;

static problem describe(const conv_args *args, const graph_memory *memory) {
    problem p = {args->form,
                 args->dtype,
                 args->batch,
                 args->in_channels,
                 args->out_channels,
                 args->groups,
                 args->window,
                 .tensor_cores = args->dtype != TL_FLOAT32 || tl_get_setting(TL_SETTING_CONV_TF32),
                 .repeatable = tl_get_setting(TL_SETTING_CONV_REPEATS) || tl_get_setting(TL_SETTING_DETERMINISTIC)};
    p.timed = tl_get_setting(TL_SETTING_CONV_TUNING) && !p.repeatable; /* the winner can differ from run to run */
    for (int i = 0; i < TENSOR_COUNT; i++) p.alignment[i] = alignment_of((uintptr_t)memory->data[i], BEST_ALIGNMENT);
    return p;
}

/* cuDNN works out the output's size for itself, so it cannot leave out a window that would fit. */
static bool has_every_window(const window *w) {
    for (int d = 0; d < 3; d++) {
        int64_t room = w->in[d] + 2 * w->padding[d] - (w->kernel[d] - 1) * w->dilation[d] - 1;
        if (room < 0 || room / w->stride[d] + 1 != w->out[d]) return false;
    }
    return true;
}

/* 1 if the depth can be left out, which gives cuDNN more engines. */
static int first_dim(const window *w) { return w->in[0] == 1 && w->kernel[0] == 1 && w->padding[0] == 0; }

static unsigned data_type(int64_t dtype) {
    if (dtype == TL_FLOAT16) return CUDNN_DATA_HALF;
    return dtype == TL_BFLOAT16 ? CUDNN_DATA_BFLOAT16 : dtype == TL_FLOAT32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE;
}

/* Sizes are given with the channels second; the strides put them last. */
static descriptor build_tensor(builder *b, const problem *p, int which, int64_t count, int64_t channels,
                               const int64_t extent[3]) {
    int first = first_dim(&p->window), ndim = 5 - first;
    int64_t size[5] = {count, channels}, stride[5] = {0, 1}, id = which + 1, next = channels;
    for (int d = ndim - 1; d >= 2; d--) {
        size[d] = extent[d - 2 + first];
        stride[d] = next;
        next *= size[d];
    }
    stride[0] = next;
    unsigned type = data_type(p->dtype);
    return BUILD(b, CUDNN_BACKEND_TENSOR_DESCRIPTOR, {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type},
                 {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, ndim, size},
                 {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, ndim, stride},
                 {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &id},
                 {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, 1, &p->alignment[which]});
}

static descriptor build_window(builder *b, const problem *p) {
    const window *w = &p->window;
    int64_t first = first_dim(w), ndim = 3 - first;
    unsigned math = data_type(math_dtype(p->dtype)), mode = CUDNN_CROSS_CORRELATION;
    return BUILD(b, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
                 {CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &math},
                 {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode},
                 {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, 1, &ndim},
                 {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, ndim, w->padding + first},
                 {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, ndim, w->padding + first},
                 {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, ndim, w->dilation + first},
                 {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, ndim, w->stride + first});
}

static descriptor build_operation(builder *b, const problem *p) {
#define NAMES(form, x, w, y)                                                                                \
    CUDNN_ATTR_OPERATION_CONVOLUTION_##form##_##x, CUDNN_ATTR_OPERATION_CONVOLUTION_##form##_##w,           \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##form##_##y, CUDNN_ATTR_OPERATION_CONVOLUTION_##form##_CONV_DESC, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##form##_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_##form##_BETA
    static const struct form_names {
        unsigned kind, x, w, y, window, alpha, beta;
    } forms[] = {
        [CONV_FORWARD] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, NAMES(FORWARD, X, W, Y)},
        [CONV_INPUT_GRAD] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, NAMES(BWD_DATA, DX, W, DY)},
        [CONV_WEIGHT_GRAD] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                              NAMES(BWD_FILTER, X, DW, DY)},
    };
#undef NAMES
    static const float floats[] = {0, 1};
    static const double doubles[] = {0, 1};
    descriptor x = build_tensor(b, p, X, p->batch, p->in_channels, p->window.in);
    descriptor w = build_tensor(b, p, W, p->out_channels, p->in_channels / p->groups, p->window.kernel);
    descriptor y = build_tensor(b, p, Y, p->batch, p->out_channels, p->window.out), sliding = build_window(b, p);
    const struct form_names *names = &forms[p->form];
    bool is_double = p->dtype == TL_FLOAT64;
    unsigned number = is_double ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT, part = CUDNN_TYPE_BACKEND_DESCRIPTOR;
    return BUILD(b, names->kind, {names->x, part, 1, &x}, {names->w, part, 1, &w}, {names->y, part, 1, &y},
                 {names->window, part, 1, &sliding},
                 {names->alpha, number, 1, is_double ? (const void *)&doubles[1] : &floats[1]},
                 {names->beta, number, 1, is_double ? (const void *)&doubles[0] : &floats[0]});
}

/* Only a timed choice is worth a file: the heuristic's first takes no longer to make than to read. */
static tl_status make_plan(tl_stream *stream, const problem *p, const graph_memory *memory, graph_plan *made) {
    if (p->timed && cudnn_load(gpu_of(stream), p, sizeof *p, made)) return TL_OK;
    BUILDER b = {0};
    descriptor operation = build_operation(&b, p);
    if (b.result != 0) return TL_OK;
    TRY(cudnn_choose(stream, &operation, 1, (plan_wishes){p->tensor_cores, p->repeatable, p->timed}, memory, made));
    if (p->timed && made->native) cudnn_save(gpu_of(stream), p, sizeof *p, made);
    return TL_OK;
}

static tl_status run_directly(tl_stream *stream, const conv_args *args) {
    static const char *const ops[] = {
        [CONV_FORWARD] = "FORWARD", [CONV_INPUT_GRAD] = "INPUT_GRAD", [CONV_WEIGHT_GRAD] = "WEIGHT_GRAD"};
    note_path("cuda: conv by the direct kernel");
    const window *w = &args->window;
    int64_t counts[] = {[CONV_FORWARD] = args->batch * product(w->out, 3) * args->out_channels,
                        [CONV_INPUT_GRAD] = args->batch * product(w->in, 3) * args->in_channels,
                        [CONV_WEIGHT_GRAD] =
                            args->out_channels * product(w->kernel, 3) * args->in_channels / args->groups};
    conv_job job = {shape_of_window(w),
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

tl_status cuda_conv(tl_stream *stream, const conv_args *args) {
    if (!has_every_window(&args->window)) return run_directly(stream, args);
    table *plans = &gpu_of(stream)->conv_plans;
    graph_memory memory = {.data = {[X] = args->x, [W] = args->w, [Y] = args->y}};
    problem p = describe(args, &memory);
    const graph_plan *plan = table_find(plans, &p, sizeof p);
    if (!plan) {
        graph_plan made = {0};
        TRY(cudnn_enter(stream));
        TRY(make_plan(stream, &p, &memory, &made));
        plan = table_add(plans, &p, sizeof p, &made, sizeof made);
        if (!plan) return TL_ERR_MEMORY;
    }
    return takes_path("cuda: conv by cuDNN", plan->native) ? cudnn_run(stream, plan, &memory)
                                                           : run_directly(stream, args);
}
