/* Depthwise convolution, for which cuDNN's kernels are slow. A tile of y meets x. For the input's gradient a tile of x
 * meets y under the flipped filter, so without a stride the two forms share a kernel. */
#include "cuda/conv.h"
#include "cuda/kernel.h"
#include "cuda/kernels/depthwise_job.h"

enum {
    MOST_TAPS = 49, /* in a plane of the filter */
    MOST_STRIDE = 4,
    MOST_HELD = 136,      /* registers for a thread's filter, window and rows of the source */
    SHARED_REALS = 12000, /* for the filters of a block's channels, which are at least LEAST_WIDTH */
    LEAST_WIDTH = 4,
    LONG_TILE = 8, /* times its overlap */
    SECTOR_BYTES = 32,
};

/* A kernel's key. The pairs are for rows and columns. */
typedef struct {
    source_writer write;
    int dtype, filter_grad, lanes, resident, most_width, terms, planes, columns, taps[2], step[2], spread[2];
} variant;

static void write_variant(FILE *source, char name[KERNEL_NAME_BYTES], const void *key) {
    const variant *v = key;
    snprintf(name, KERNEL_NAME_BYTES, "depthwise_%s%s", v->filter_grad ? "filter_grad_" : "", tl_dtype_name(v->dtype));
    write_heading(source, name, false);
    fprintf(source, "#include \"prelude.cuh\"\ntypedef %s T;\n", kernel_type(v->dtype));
    fprintf(source, "constexpr int FILTER_GRAD = %d, LANES = %d, RESIDENT = %d;\n", v->filter_grad, v->lanes,
            v->resident);
    fprintf(source, "constexpr int MOST_WIDTH = %d, TERMS = %d, PLANES = %d, COLUMNS = %d;\n", v->most_width, v->terms,
            v->planes, v->columns);
    for (int i = 0; i < 2; i++) {
        const char *axis = i ? "COLUMN" : "ROW";
        fprintf(source, "constexpr int %s_TAPS = %d, %s_STEP = %d, %s_SPREAD = %d;\n", axis, v->taps[i], axis,
                v->step[i], axis, v->spread[i]);
    }
    fputs("#include \"depthwise.cu\"\n", source);
}

/* A plane of the filter must fit a thread's registers. A flat image under a larger one has each row as a plane. */
static window in_planes(window w) {
    if (w.kernel[1] * w.kernel[2] <= MOST_TAPS || w.in[0] * w.out[0] * w.kernel[0] > 1 || w.padding[0] > 0) return w;
    int64_t *members[] = {w.in, w.out, w.kernel, w.stride, w.padding, w.dilation};
    for (int i = 0; i < COUNT_OF(members); i++) {
        int64_t depth = members[i][0];
        members[i][0] = members[i][1];
        members[i][1] = depth;
    }
    return w;
}

bool suits_depthwise_kernel(const conv_args *c) {
    if (c->groups == 1 || c->groups != c->in_channels || c->dtype == TL_FLOAT64) return false;
    window w = in_planes(c->window);
    for (int d = 0; d < 3; d++)
        if (w.stride[d] > MOST_STRIDE || (w.stride[d] > 1 && w.dilation[d] > 1) || w.dilation[d] > w.in[d] ||
            is_wide(w.padding[d] + w.kernel[d] * w.dilation[d]))
            return false;
    return w.kernel[1] * w.kernel[2] <= MOST_TAPS && weight_count(c) / c->groups < SHARED_REALS / LEAST_WIDTH &&
           !is_wide(weight_count(c)) && !is_wide(max64(image_inputs(c), image_outputs(c)) * itemsize(c->dtype)) &&
           !is_wide(c->batch * max64(product(w.in, 3), product(w.out, 3)) * MOST_STRIDE * MOST_STRIDE);
}

/* All but its tiles. Along the depth these are single places. */
static depthwise_axis axis_of(const window *w, int d, bool tiles_x) {
    int64_t spread = tiles_x ? w->stride[d] : 1;
    int64_t padding = tiles_x ? (w->kernel[d] - 1) * w->dilation[d] - w->padding[d] : w->padding[d];
    return (depthwise_axis){.size = (int32_t)(tiles_x ? w->in : w->out)[d],
                            .source_size = (int32_t)(tiles_x ? w->out : w->in)[d],
                            .step = tiles_x ? 1 : (int32_t)w->stride[d],
                            .dilation = (int32_t)w->dilation[d],
                            .padding = (int32_t)padding,
                            .shift = d > 0 ? (int32_t)((spread - padding % spread) % spread) : 0,
                            .spread = divisor_of(spread),
                            .gap = divisor_of(d > 0 ? w->dilation[d] : 1)};
}

static int64_t places_of(const depthwise_axis *axis) {
    return ceil_div(axis->size + axis->shift, (int64_t)axis->gap.value);
}

/* Gives the number of tiles. */
static int64_t cut(depthwise_axis *axis, int64_t extent) {
    axis->extent = (int32_t)extent;
    axis->tiles = divisor_of(ceil_div(places_of(axis), extent) * (int64_t)axis->gap.value);
    return (int64_t)axis->tiles.value;
}

static int64_t registers_for(const variant *v, int64_t columns) {
    int64_t rows = max64(ceil_div(v->taps[0], v->step[0]), v->spread[0]),
            words = ceil_div(v->lanes * itemsize(v->dtype), 4);
    int64_t line = ((columns - 1) * v->step[1] + v->taps[1] - 1) / v->spread[1] + 1;
    return v->lanes * ((int64_t)v->taps[0] * v->taps[1] + rows * columns) + v->step[0] * line * (v->lanes + words) +
           v->filter_grad * columns * words;
}

/* A wide tile uses each load often. Images are often multiples of 7 wide. */
static int choose_columns(const variant *v, int64_t places) {
    int64_t columns = v->taps[0] == 1 && v->taps[1] > 9 ? 16 : 8;
    while (columns > 1 && (columns / 2 >= places || registers_for(v, columns - columns / 8) > MOST_HELD)) columns /= 2;
    if (columns >= 8 &&
        (registers_for(v, columns) > MOST_HELD || round_up(places, columns / 8 * 7) <= round_up(places, columns)))
        columns = columns / 8 * 7;
    return (int)round_up(columns, v->spread[1]);
}

/* A small filter waits for memory, and so wants wide loads. */
static variant choose_variant(const conv_args *c, const window *w, const depthwise_axis axes[3]) {
    int64_t taps = w->kernel[1] * w->kernel[2], bytes = itemsize(c->dtype), multiplier = c->out_channels / c->groups;
    int64_t lanes = multiplier > 1 || taps > 16 ? 1 : taps > 9 ? 2 : 8 / bytes;
    uintptr_t starts = (uintptr_t)c->x | (uintptr_t)c->y | (uintptr_t)(c->in_channels * bytes);
    variant v = {.write = write_variant,
                 .dtype = c->dtype,
                 .filter_grad = c->form == CONV_WEIGHT_GRAD,
                 .lanes = (int)(alignment_of(starts, lanes * bytes) / bytes),
                 .most_width = WARP,
                 .terms = c->form == CONV_INPUT_GRAD ? (int)multiplier : 1,
                 .planes = (int)w->kernel[0],
                 .taps = {(int)w->kernel[1], (int)w->kernel[2]},
                 .step = {axes[1].step, axes[2].step},
                 .spread = {(int)axes[1].spread.value, (int)axes[2].spread.value}};
    while (v.most_width * v.lanes * (v.terms * v.planes * taps + 1) > SHARED_REALS) v.most_width /= 2;
    v.columns = choose_columns(&v, places_of(&axes[2]));
    int64_t held = registers_for(&v, v.columns);
    v.resident = held > MOST_HELD ? 2 : held > MOST_HELD * 5 / 8 ? 3 : 4;
    return v;
}

/* As many packs as may be, unless fewer leave far fewer threads idle. */
static int choose_log_width(const variant *v, int64_t packs) {
    int log_width = ceil_log2(min64(packs, v->most_width));
    int64_t bytes = v->lanes * itemsize(v->dtype);
    while (log_width > 0 && bytes << log_width > SECTOR_BYTES && 8 * round_up(packs, 1 << log_width) > 9 * packs)
        log_width--;
    return log_width;
}

/* A tile reads again the rows that it shares with its neighbour. So tiles are long, as far as that fills the device. */
static int64_t choose_rows(const variant *v, int64_t places, int64_t wanted_tiles) {
    int64_t overlap = (v->taps[0] - 1) / v->step[0];
    int64_t rows = max64(min64(ceil_div(places, wanted_tiles), LONG_TILE * (overlap + 1)), max64(overlap, 1));
    return round_up(ceil_div(places, ceil_div(places, rows)), v->spread[0]);
}

tl_status conv_by_depthwise_kernel(tl_stream *stream, const conv_args *c) {
    bool tiles_x = c->form == CONV_INPUT_GRAD;
    window w = in_planes(c->window);
    depthwise_job job = {{axis_of(&w, 0, tiles_x), axis_of(&w, 1, tiles_x), axis_of(&w, 2, tiles_x)},
                         .channels = (int32_t)(tiles_x ? c->in_channels : c->out_channels),
                         .source_channels = (int32_t)(tiles_x ? c->out_channels : c->in_channels),
                         .flipped = tiles_x,
                         .sharers = divisor_of(tiles_x ? 1 : c->out_channels / c->groups),
                         .source = tiles_x ? c->y : c->x,
                         .tiled = tiles_x ? c->x : c->y,
                         .filter = c->w};
    variant v = choose_variant(c, &w, job.axes);
    const kernel *code = kernel_get_soon(stream, &v, sizeof v, (kernel_kind){write_variant, DEPTHWISE_THREADS, 0});
    if (!code) return tl_last_status();
    job.log_width = choose_log_width(&v, job.channels / v.lanes);
    job.channel_blocks = divisor_of(ceil_div(job.channels, v.lanes << job.log_width));
    int64_t across = (int64_t)job.channel_blocks.value * (v.filter_grad ? v.planes : 1);
    int64_t slots = DEPTHWISE_THREADS >> job.log_width,
            resident_parts = max64((int64_t)v.resident * gpu_of(stream)->info.processors / across, 1);
    int64_t strips = c->batch * cut(&job.axes[0], 1) * cut(&job.axes[2], v.columns);
    int64_t wanted = max64(resident_parts * slots / strips / (int64_t)job.axes[1].gap.value, 1);
    job.tiles = strips * cut(&job.axes[1], choose_rows(&v, places_of(&job.axes[1]), wanted));
    int64_t parts = ceil_div(job.tiles, slots);
    SCRATCH gradients = {0};
    if (v.filter_grad) { /* as few turns as the device allows, and then as few blocks */
        parts = ceil_div(parts, ceil_div(parts, resident_parts));
        TRY(cuda_allocate(stream, parts * weight_count(c) * sizeof(float), &gradients));
        job.filter = gradients.data;
    }
    job.parts = divisor_of(parts);
    TRY(kernel_launch(stream, code, across * parts, 1, ARGUMENTS(ARG(job))));
    return v.filter_grad ? sum_gradient_parts(stream, c, gradients.data, TL_FLOAT32, parts) : TL_OK;
}
