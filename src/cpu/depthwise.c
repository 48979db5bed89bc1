/* Depthwise convolution, and that of very narrow groups, has too few channels to sum over for a GEMM. It runs directly,
 * a strip at a time, on a copy of the filter in the order that its loops want. */
#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/conv.h"
#include "cpu/cpu.h"

enum {
    TASK_ELEMENTS = 1 << 14,
    GRAD_PARTS = 32,   /* the most partial sums of a weight gradient, whatever the number of threads */
    GRAD_PIXELS = 64,  /* summed in registers, and read again from the first cache for each tap */
    GRAD_BATCH = 4096, /* pixels that are summed before they join a longer sum */
};

typedef struct {
    const conv_args *args;
    const conv_pass *pass;
    const gemm_loops *loops;
    const void *image;
    void *filter, *result;
    int64_t repeats, task_rows;
} depthwise_job;

bool depthwise_suits(const conv_args *c) {
    int64_t width = c->in_channels / c->groups;
    bool is_one_plane = c->in_channels == 1 && c->window.stride[2] == 1;
    return (c->groups > 1 || is_one_plane) && c->in_channels == c->out_channels &&
           gemm_loops_for(c->dtype)->lanes % width == 0;
}

/* A few channels would leave lanes empty. So where windows are one pixel apart, this many pixels stand for one, with
 * their channels in a row, and the filter repeats as often. */
int64_t depthwise_repeats(const conv_args *c) {
    int64_t lanes = gemm_loops_for(c->dtype)->lanes, repeats = c->in_channels % 2 ? 2 * lanes : lanes;
    bool is_ragged = c->in_channels < 2 * lanes && c->in_channels % lanes != 0;
    return is_ragged && c->groups == c->in_channels && c->window.stride[2] == 1 && c->window.out[2] >= repeats ? repeats
                                                                                                               : 1;
}

void depthwise_arrange(const conv_args *c, void *filter) {
    const gemm_loops *loops = gemm_loops_for(c->dtype);
    int64_t channels = c->in_channels, width = channels / c->groups, taps = product(c->window.kernel, 3);
    bool to_w = c->form == CONV_WEIGHT_GRAD;
    if (width == 1) {
        int64_t row = channels * depthwise_repeats(c);
        if (!to_w) loops->transpose(&(rectangle){filter, c->w, row, taps, channels, taps});
        for (int64_t at = channels; takes_path("cpu: conv of few channels", at < row); at += channels) {
            void *repeat = advance(filter, at, loops->bytes);
            if (to_w)
                loops->add(&(rectangle){filter, repeat, row, row, taps, channels});
            else
                loops->copy(&(rectangle){repeat, filter, row, row, taps, channels}, c->dtype);
        }
        if (to_w) loops->transpose(&(rectangle){c->w, filter, taps, row, taps, channels});
        return;
    }
    note_path("cpu: conv of narrow groups");
    for (int64_t row = 0; row < taps * width; row++) {
        int64_t tap = row / width, turn = row % width;
        for (int64_t lane = 0; lane < channels; lane++) {
            int64_t met = width == loops->lanes ? lane - lane % width + turn : lane ^ turn;
            int64_t out = c->form == CONV_INPUT_GRAD ? met : lane, in = (out ^ met ^ lane) & (width - 1);
            void *stored = advance(c->w, (out * taps + tap) * width + in, loops->bytes);
            void *arranged = advance(filter, row * channels + lane, loops->bytes);
            if (c->dtype == TL_FLOAT32)
                memcpy(to_w ? stored : arranged, to_w ? arranged : stored, sizeof(float));
            else
                memcpy(to_w ? stored : arranged, to_w ? arranged : stored, sizeof(double));
        }
    }
}

/* The run that starts at `row`, of at most `limit` pixels. */
static depthwise_run run_at(const depthwise_job *job, void *filter, int64_t row, int64_t limit) {
    const conv_pass *pass = job->pass;
    const patch_axis *image = pass->image.axis, *result = pass->result.axis;
    strip s, out;
    find_strip(&pass->image, row, limit, &s);
    find_strip(&pass->result, row, 1, &out);
    depthwise_run run = {.pixels = s.rows,
                         .channels = job->args->in_channels,
                         .width = pass->image.channels,
                         .image = advance(job->image, s.offset, job->loops->bytes),
                         .result = advance(job->result, out.offset, job->loops->bytes),
                         .image_step = image[3].step * image[3].stride,
                         .result_step = result[3].step * result[3].stride};
    int64_t stride = run.width * run.channels * job->repeats, offset = 0;
    for (int dim = 2; dim >= 0; stride *= job->args->window.kernel[dim--]) {
        run.taps[dim] = s.taps[dim];
        run.image_tap[dim] = image[dim + 1].spacing * image[dim + 1].stride;
        run.filter_tap[dim] = pass->tap_step[dim] * stride;
        offset += (pass->first_tap[dim] + s.first[dim] * pass->tap_step[dim]) * stride;
    }
    run.filter = advance(filter, offset, job->loops->bytes);
    return run;
}

/* What is left over of the repeats is one more pixel. */
static void run_in_repeats(const depthwise_job *job, depthwise_run run, void (*loop)(const depthwise_run *)) {
    int64_t channels = run.channels, rest = run.pixels % job->repeats;
    run.pixels /= job->repeats;
    run.channels *= job->repeats;
    run.image_step *= job->repeats;
    run.result_step *= job->repeats;
    if (run.pixels > 0) loop(&run);
    run.image = advance(run.image, run.pixels * run.image_step, job->loops->bytes);
    run.result = advance(run.result, run.pixels * run.result_step, job->loops->bytes);
    run.pixels = 1;
    run.channels = rest * channels;
    if (rest > 0) loop(&run);
}

static int64_t weight_count(const conv_args *c) {
    return product(c->window.kernel, 3) * c->in_channels / c->groups * c->in_channels * depthwise_repeats(c);
}

static int threads_of(const depthwise_job *job) {
    const patches *image = &job->pass->image;
    return threads_for((double)(patch_rows(image) * ceil_div(job->args->in_channels, job->loops->lanes)) *
                       (double)(2 * patch_taps(image) * image->channels));
}

static void convolve_rows(void *context, int64_t task, int thread) {
    (void)thread;
    const depthwise_job *job = context;
    int64_t row = task * job->task_rows, end = min64(row + job->task_rows, patch_rows(&job->pass->image));
    while (row < end) {
        depthwise_run run = run_at(job, job->filter, row, end - row);
        run_in_repeats(job, run, job->loops->depthwise);
        row += run.pixels;
    }
}

void depthwise_pass(const conv_args *args, const conv_pass *pass, const void *image, void *filter, void *result) {
    depthwise_job job = {args, pass, gemm_loops_for(args->dtype), image, filter, result, depthwise_repeats(args), 0};
    int64_t rows = patch_rows(&pass->image);
    int threads = threads_of(&job);
    job.task_rows = max64(ceil_div(TASK_ELEMENTS, args->in_channels), rows / (8 * (int64_t)threads));
    parallel_for(ceil_div(rows, job.task_rows), threads, convolve_rows, &job);
}

/* `filter` holds a sum for each task, and after them all a batch's sum for each task. */
static void sum_rows(void *context, int64_t task, int thread) {
    (void)thread;
    const depthwise_job *job = context;
    int64_t rows = patch_rows(&job->pass->image), length = weight_count(job->args);
    int64_t row = task * job->task_rows, end = min64(row + job->task_rows, rows), bytes = job->loops->bytes;
    void *total = advance(job->filter, task * length, bytes);
    void *batch = advance(total, ceil_div(rows, job->task_rows) * length, bytes);
    memset(total, 0, length * bytes);
    for (void *sum = total; row < end; sum = batch) {
        if (takes_path("cpu: depthwise weight gradient in batches", sum == batch)) memset(batch, 0, length * bytes);
        for (int64_t stop = min64(end, row + GRAD_BATCH); row < stop;) {
            depthwise_run run = run_at(job, sum, row, min64(GRAD_PIXELS * job->repeats, stop - row));
            run_in_repeats(job, run, job->loops->depthwise_filter_grad);
            row += run.pixels;
        }
        if (sum == batch) job->loops->add(&(rectangle){.to = total, .from = batch, .rows = 1, .columns = length});
    }
}

tl_status depthwise_weight_grad(const conv_args *args, const conv_pass *pass) {
    int64_t rows = patch_rows(&pass->image), length = weight_count(args);
    depthwise_job job = {args, pass, gemm_loops_for(args->dtype), args->x, NULL, args->y, depthwise_repeats(args), 0};
    job.task_rows = max64(ceil_div(rows, GRAD_PARTS), 4 * GRAD_PIXELS);
    int64_t parts = ceil_div(rows, job.task_rows);
    block memory;
    TRY(cpu_allocate(NULL, 2 * parts * length * job.loops->bytes, &memory));
    job.filter = memory.data;
    parallel_for(parts, threads_of(&job), sum_rows, &job);
    sum_parts(job.loops, job.filter, job.filter, parts, length);
    depthwise_arrange(args, job.filter);
    cpu_release(memory);
    return TL_OK;
}
