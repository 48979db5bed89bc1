/* Convolutions by cuDNN. */
#include "cuda/capture.h"
#include "cuda/conv.h"
#include "cuda/cudnn.h"

enum { X, W, Y, TENSOR_COUNT, BEST_ALIGNMENT = 16, SPARE_SHARE = 64 };

/* The key of a plan. */
typedef struct {
    int64_t form, dtype, batch, in_channels, out_channels, groups;
    window window;
    int64_t alignment[TENSOR_COUNT], tensor_cores, repeatable, timed, blocked;
} problem;

/* 1 if the depth can be left out, which gives cuDNN more engines. */
static int first_dim(const window *w) { return w->in[0] == 1 && w->kernel[0] == 1 && w->padding[0] == 0; }

/* A bit for each engine that is known to get large 3-d convolutions silently wrong. */
static int64_t blocked_engines(const conv_args *args) {
    static const struct {
        conv_form form;
        int engine, first_release, last_release;
    } faults[] = {{CONV_FORWARD, 23, 90800, 91499}, {CONV_INPUT_GRAD, 23, 0, INT32_MAX}};
    if (first_dim(&args->window) == 1) return 0;
    int64_t blocked = 0, release = library_version(TL_LIBRARY_CUDNN);
    for (int i = 0; i < COUNT_OF(faults); i++)
        if (faults[i].form == args->form && release >= faults[i].first_release && release <= faults[i].last_release)
            blocked |= INT64_C(1) << faults[i].engine;
    return blocked;
}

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
    p.blocked = blocked_engines(args);
    for (int i = 0; i < TENSOR_COUNT; i++) p.alignment[i] = alignment_of((uintptr_t)memory->data[i], BEST_ALIGNMENT);
    return p;
}

static unsigned data_type(int64_t dtype) {
    if (dtype == TL_FLOAT16) return CUDNN_DATA_HALF;
    return dtype == TL_BFLOAT16 ? CUDNN_DATA_BFLOAT16 : dtype == TL_FLOAT32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE;
}

/* Sizes are given with the channels second; the strides put them last. */
static descriptor build_tensor(descriptor_builder *b, const problem *p, int which, int64_t count, int64_t channels,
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

static descriptor build_window(descriptor_builder *b, const problem *p) {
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

static descriptor build_operation(descriptor_builder *b, const problem *p) {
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

/* Only a timed choice is worth a file: the heuristic's first takes no longer to make than to read. Every plan is tried
 * before it is kept. One that stands in for another is chosen under today's troubles, and is not written down. */
static tl_status make_plan(tl_stream *stream, const problem *p, const graph_memory *memory, bool stands_in,
                           graph_plan *made) {
    bool stored = p->timed && cudnn_load(stream, p, sizeof *p, made);
    if (stored && cudnn_works(stream, made, memory)) return TL_OK;
    cudnn_discard(made);
    BUILDER b = {0};
    descriptor operation = build_operation(&b, p);
    if (b.result != 0) return TL_OK;
    plan_wishes wishes = {p->tensor_cores, p->repeatable, p->timed, p->blocked};
    TRY(cudnn_choose(stream, &operation, 1, wishes, memory, made));
    if (p->timed && made->native && !stored && !stands_in) cudnn_save(gpu_of(stream), p, sizeof *p, made);
    return TL_OK;
}

typedef struct {
    graph_plan plan;
    int failures; /* the device's cudnn_failures when it was last tried */
} kept_plan;

/* A plan is tried in its turn, on the real result. But while launches wait for the compiler, the turn would be long in
 * coming, and no further kernel would be ordered until then. So it is tried at once, on a stream and a result of its
 * own, as it is during a capture. What it reads meanwhile does not matter. */
static bool moves_out_of_turn(tl_stream **stream, const conv_args *args, graph_memory *memory, block *result) {
    gpu *device = gpu_of(*stream);
    int written = args->form == CONV_FORWARD ? Y : args->form == CONV_INPUT_GRAD ? X : W;
    int64_t counts[] = {
        [X] = args->batch * image_inputs(args), [W] = weight_count(args), [Y] = args->batch * image_outputs(args)};
    size_t bytes = counts[written] * itemsize(args->dtype);
    if ((!device->launcher.compiling && !capture_of(*stream)) || bytes > device->info.total_memory / SPARE_SHARE)
        return false;
    if (make_stream(device, &device->trial_stream, 0) != TL_OK) return false;
    if (!try_allocate(&device->trial_stream.base, bytes, result)) return false;
    *stream = &device->trial_stream.base;
    memory->data[written] = result->data;
    return true;
}

/* Gives a problem its first plan, or another in place of `kept`. */
static kept_plan *choose_plan(tl_stream *stream, const conv_args *args, const problem *p, graph_memory memory,
                              kept_plan *kept) {
    gpu *device = gpu_of(stream);
    SCRATCH result = {0};
    if ((kept || p->timed || !moves_out_of_turn(&stream, args, &memory, &result)) && gpu_enter(device) != TL_OK)
        return NULL;
    kept_plan made = {.failures = device->cudnn_failures};
    if (cudnn_enter(stream) != TL_OK || make_plan(stream, p, &memory, kept != NULL, &made.plan) != TL_OK) return NULL;
    if (!kept) return table_add(&device->conv_plans, p, sizeof *p, &made, sizeof made);
    cudnn_discard(&kept->plan);
    *kept = made;
    return kept;
}

/* A plan gives way to another if its workspace no longer fits, or if cuDNN has failed since it was tried. */
tl_status conv_by_cudnn(tl_stream *stream, const conv_args *args, bool *served) {
    gpu *device = gpu_of(stream);
    graph_memory memory = {.data = {[X] = args->x, [W] = args->w, [Y] = args->y}};
    problem p = describe(args, &memory);
    kept_plan *kept = table_find(&device->conv_plans, &p, sizeof p);
    if (!kept && p.timed && capture_of(stream)) { /* nothing runs, so nothing can be timed */
        p.timed = false;
        kept = table_find(&device->conv_plans, &p, sizeof p);
    }
    SCRATCH workspace = {0};
    TRY(gpu_make_current(device));
    bool ready = kept && kept->failures == device->cudnn_failures &&
                 (kept->plan.workspace_bytes == 0 || try_allocate(stream, kept->plan.workspace_bytes, &workspace));
    if (!ready && !(kept = choose_plan(stream, args, &p, memory, kept))) return tl_last_status();
    *served = kept->plan.native != NULL;
    if (!*served) return TL_OK;
    return ready ? cudnn_run_in(stream, &kept->plan, &memory, workspace.data) : cudnn_run(stream, &kept->plan, &memory);
}
