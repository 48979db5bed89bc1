/* Better ways for convolutions whose input has only a few channels in a group. */
#include "core/error.h"
#include "core/threads.h"
#include "cpu/conv.h"
#include "cpu/cpu.h"

enum { CHUNK_REALS = 1 << 15 };

typedef struct {
    const conv_args *args;
    const patches *image;
    const gemm_loops *loops;
    int64_t length, chunk_rows, images_per_task;
    void *workspace;
} scatter_job;

/* Windows overlap, so a task takes whole images. The workspace holds w with its rows padded, and then each thread's
 * chunk of the product. */
static void scatter_images(void *context, int64_t task, int thread) {
    const scatter_job *job = context;
    const conv_args *c = job->args;
    int64_t first = task * job->images_per_task, end = min64(c->batch, first + job->images_per_task);
    int64_t inputs = product(c->window.in, 3) * c->in_channels, outputs = product(c->window.out, 3),
            bytes = job->loops->bytes;
    memset(advance(c->x, first * inputs, bytes), 0, (end - first) * inputs * bytes);
    buffer shares = {advance(job->workspace, (c->out_channels + thread * job->chunk_rows) * job->length, bytes),
                     job->length};
    block_product product = {.columns = patch_taps(job->image) * c->in_channels,
                             .depth = c->out_channels,
                             .b = job->workspace,
                             .c = shares.data,
                             .a_row = c->out_channels,
                             .a_step = 1,
                             .b_panel = job->loops->panel,
                             .b_step = job->length,
                             .c_row = job->length};
    for (int64_t row = first * outputs; row < end * outputs; row += product.rows) {
        product.rows = min64(job->chunk_rows, end * outputs - row);
        product.a = advance(c->y, row * c->out_channels, bytes);
        job->loops->multiply(&product, &(lookahead){0});
        patches_add(job->image, c->x, job->loops, row, product.rows, shares);
    }
}

bool scatter_suits(const conv_args *c) {
    int64_t length = product(c->window.kernel, 3) * c->in_channels;
    return c->form == CONV_INPUT_GRAD && c->groups == 1 && !depthwise_suits(c) &&
           2 * c->in_channels <= gemm_loops_for(c->dtype)->lanes && length > c->in_channels &&
           c->out_channels * length <= 4 * CHUNK_REALS;
}

tl_status scatter_input_grad(const conv_args *c, const patches *image) {
    scatter_job job = {.args = c, .image = image, .loops = gemm_loops_for(c->dtype)};
    int64_t columns = patch_taps(image) * c->in_channels;
    job.length = round_up(columns, job.loops->lanes);
    job.chunk_rows = round_up(min64(ceil_div(CHUNK_REALS / 4, job.length), patch_rows(image)), TILE_ROWS);
    int threads =
        threads_for((double)(patch_rows(image) * ceil_div(columns, job.loops->lanes)) * (double)(c->out_channels + 8));
    job.images_per_task = ceil_div(c->batch, 8 * (int64_t)threads);
    block memory;
    TRY(cpu_allocate(NULL, (c->out_channels + threads * job.chunk_rows) * job.length * job.loops->bytes, &memory));
    job.workspace = memory.data;
    memset(job.workspace, 0, c->out_channels * job.length * job.loops->bytes);
    job.loops->copy(&(rectangle){job.workspace, c->w, job.length, columns, c->out_channels, columns}, c->dtype);
    parallel_for(ceil_div(c->batch, job.images_per_task), threads, scatter_images, &job);
    cpu_release(memory);
    return TL_OK;
}

typedef struct {
    const conv_args *args;
    void *repeated;
    int64_t count, times;
} repeat_job;

/* Repeats a chunk of x, or for its gradient sums the repeats. */
static void repeat_chunk(void *context, int64_t task, int thread) {
    (void)thread;
    const repeat_job *job = context;
    const int64_t first = task * CHUNK_REALS, end = min64(job->count, first + CHUNK_REALS), times = job->times;
    const bool single = job->args->dtype == TL_FLOAT32, sum = job->args->form == CONV_INPUT_GRAD;
    float *x = job->args->x, *many = job->repeated;
    double *x64 = job->args->x, *many64 = job->repeated;
    for (int64_t r = 0; r < times; r++) {
        if (single && sum)
            for (int64_t i = first; i < end; i++) x[i] = (r ? x[i] : 0) + many[i * times + r];
        else if (single)
            for (int64_t i = first; i < end; i++) many[i * times + r] = x[i];
        else if (sum)
            for (int64_t i = first; i < end; i++) x64[i] = (r ? x64[i] : 0) + many64[i * times + r];
        else
            for (int64_t i = first; i < end; i++) many64[i * times + r] = x64[i];
    }
}

bool repeating_suits(const conv_args *c) {
    return c->groups > 1 && c->groups == c->in_channels && c->out_channels > c->groups &&
           c->out_channels <= 8 * c->groups;
}

tl_status convolve_repeated(const conv_args *args) {
    repeat_job job = {args, NULL, args->batch * product(args->window.in, 3) * args->in_channels,
                      args->out_channels / args->groups};
    block memory;
    TRY(cpu_allocate(NULL, job.count * job.times * itemsize(args->dtype), &memory));
    conv_args c = *args;
    c.in_channels = c.groups = c.out_channels;
    c.x = job.repeated = memory.data;
    int64_t chunks = ceil_div(job.count, CHUNK_REALS);
    if (c.form != CONV_INPUT_GRAD) parallel_for(chunks, tl_num_threads(), repeat_chunk, &job);
    tl_status status = cpu_conv(NULL, &c);
    if (c.form == CONV_INPUT_GRAD && status == TL_OK) parallel_for(chunks, tl_num_threads(), repeat_chunk, &job);
    cpu_release(memory);
    return status;
}

typedef struct {
    const conv_args *args, *padded;
    int64_t lines, lines_per_task; /* of the padded x */
} padding_job;

static void pad_lines(void *context, int64_t task, int thread) {
    (void)thread;
    const padding_job *job = context;
    const int64_t *in = job->args->window.in, *padding = job->args->window.padding, *wide = job->padded->window.in;
    int64_t pixel = job->args->in_channels * itemsize(job->args->dtype);
    int64_t first = task * job->lines_per_task, end = min64(job->lines, first + job->lines_per_task);
    memset(advance(job->padded->x, first * wide[2], pixel), 0, (end - first) * wide[2] * pixel);
    for (int64_t line = first; line < end; line++) {
        int64_t image = line / wide[1] / wide[0], d = line / wide[1] % wide[0] - padding[0],
                h = line % wide[1] - padding[1];
        if (d < 0 || d >= in[0] || h < 0 || h >= in[1]) continue;
        const void *from = advance(job->args->x, ((image * in[0] + d) * in[1] + h) * in[2], pixel);
        memcpy(advance(job->padded->x, line * wide[2] + padding[2], pixel), from, in[2] * pixel);
    }
}

/* Each pixel whose window meets the edge is gathered by itself, which takes longer than a few channels' arithmetic. */
bool padding_suits(const conv_args *c) {
    const window *w = &c->window;
    for (int dim = 0; dim < 3; dim++)
        if (w->padding[dim] > w->in[dim]) return false;
    return c->form != CONV_INPUT_GRAD && c->groups == 1 && w->padding[2] > 0 &&
           c->in_channels * w->out[2] <= 256 * w->padding[2];
}

tl_status convolve_padded(const conv_args *args) {
    conv_args c = *args;
    for (int dim = 0; dim < 3; dim++) {
        c.window.in[dim] += 2 * c.window.padding[dim];
        c.window.padding[dim] = 0;
    }
    int64_t lines = c.batch * product(c.window.in, 2), length = c.window.in[2] * c.in_channels;
    block memory;
    TRY(cpu_allocate(NULL, lines * length * itemsize(c.dtype), &memory));
    c.x = memory.data;
    padding_job job = {args, &c, lines, ceil_div(CHUNK_REALS, length)};
    parallel_for(ceil_div(lines, job.lines_per_task), tl_num_threads(), pad_lines, &job);
    tl_status status = cpu_conv(NULL, &c);
    cpu_release(memory);
    return status;
}
