/* Sampling images at a grid. The taps of a few points are listed, and then serve each channel in turn. */
#include "core/grid.h"

#include "core/integer.h"
#include "core/threads.h"
#include "cpu/gemm_tasks.h"
#include "cpu/map_loops.h"

enum { LISTED_TAPS = 512, TASK_POINTS = 2048 };

/* A task takes some of an image's points. To spread, it takes some of its channels instead, as points share pixels. */
typedef struct {
    const grid_args *args;
    int64_t parts, each;
} grid_job;

typedef struct {
    int64_t offset; /* -1 is outside */
    double weight;
} listed_tap;

ALWAYS_INLINE double element(bool single, const void *array, int64_t i) {
    return single ? ((const float *)array)[i] : ((const double *)array)[i];
}

ALWAYS_INLINE void set_element(bool single, void *array, int64_t i, double value) {
    if (single)
        ((float *)array)[i] = (float)value;
    else
        ((double *)array)[i] = value;
}

ALWAYS_INLINE void list_taps(const grid_args *a, int mode, int dims, int64_t point, listed_tap *listed) {
    grid_taps along[3];
#pragma GCC unroll 2
    for (int d = 0; d < dims; d++)
        along[d] = taps_along(&a->how, mode, d, element(a->how.single, a->grid, point * dims + d));
#pragma GCC unroll 4
    for (int corner = 0; corner < 1 << (mode * dims); corner++) {
        int64_t pixel = 0, signs = 0;
        double weight = 1;
#pragma GCC unroll 2
        for (int d = dims - 1; d >= 0; d--) {
            int k = corner >> (mode * d) & ((1 << mode) - 1);
            pixel = pixel * a->how.size[d] + along[d].places[k];
            signs |= along[d].places[k];
            weight *= along[d].weights[k];
        }
        listed[corner] = (listed_tap){signs < 0 ? -1 : pixel * (a->interleaved ? a->channels : 1), weight};
    }
}

/* One channel of `count` points. */
ALWAYS_INLINE void use_taps(const grid_args *a, int taps, const listed_tap *listed, int64_t count, int64_t plane,
                            int64_t first) {
    for (int64_t i = first; i < first + count && !a->spreads; i++, listed += taps) {
        double sum = 0;
#pragma GCC unroll 4
        for (int k = 0; k < taps; k++)
            sum += listed[k].weight *
                   (listed[k].offset < 0 ? 0 : element(a->how.single, a->images, plane + listed[k].offset));
        set_element(a->how.single, a->samples, i, sum);
    }
    for (int64_t i = first; i < first + count && a->spreads; i++, listed += taps) {
        double sample = element(a->how.single, a->samples, i);
#pragma GCC unroll 4
        for (int k = 0; k < taps; k++) {
            int64_t at = plane + listed[k].offset;
            if (listed[k].offset >= 0)
                set_element(a->how.single, a->images, at,
                            element(a->how.single, a->images, at) + listed[k].weight * sample);
        }
    }
}

ALWAYS_INLINE void run_part(const grid_job *job, int64_t task, int mode, int dims, bool single) {
    grid_args a = *job->args; /* a copy, in which these are constants */
    a.how.single = single;
    a.how.dims = dims;
    int64_t image = task / job->parts, start = task % job->parts * job->each, end = start + job->each;
    int64_t last_point = a.spreads ? a.points : min64(end, a.points);
    int64_t last_channel = a.spreads ? min64(end, a.channels) : a.channels;
    const int taps = 1 << (mode * dims);
    listed_tap listed[LISTED_TAPS];
    for (int64_t point = a.spreads ? 0 : start; point < last_point; point += LISTED_TAPS / taps) {
        int64_t count = min64(LISTED_TAPS / taps, last_point - point);
        for (int64_t i = 0; i < count; i++) list_taps(&a, mode, dims, image * a.points + point + i, listed + i * taps);
        for (int64_t c = a.spreads ? start : 0; c < last_channel; c++)
            use_taps(&a, taps, listed, count, image * a.channels * a.pixels + c * (a.interleaved ? 1 : a.pixels),
                     (image * a.channels + c) * a.points + point);
    }
}

static void run_task(void *context, int64_t task, int thread) {
    (void)thread;
    const grid_job *job = context;
    const grid_sampling *how = &job->args->how;
    if (how->single && how->dims == 2 && how->mode == GRID_LINEAR)
        run_part(job, task, GRID_LINEAR, 2, true);
    else if (how->single && how->dims == 2 && how->mode == GRID_NEAREST)
        run_part(job, task, GRID_NEAREST, 2, true);
    else
        run_part(job, task, how->mode, how->dims, how->single);
}

tl_status cpu_grid(tl_stream *stream, const grid_args *args) {
    (void)stream;
    int threads = threads_for(4 * (double)(args->batch * args->points * (args->channels + 4)));
    grid_job job = {args, 0, TASK_POINTS};
    if (args->spreads) job.each = ceil_div(args->channels, ceil_div(threads, args->batch));
    job.parts = ceil_div(args->spreads ? args->channels : args->points, job.each);
    parallel_for(args->batch * job.parts, threads, run_task, &job);
    return TL_OK;
}
