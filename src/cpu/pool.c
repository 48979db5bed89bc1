/* Shares pooling out among the threads. Its loops are in simd/pool.h. */
#include <math.h>

#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/gemm_tasks.h"

typedef struct {
    const pool_args *args;
    const gemm_loops *loops;
    int64_t units, per_task; /* forward, a unit is a line of y; backward, a slice of one image's channels */
    int64_t slices, slice_channels;
} pool_job;

static int64_t x_count(const pool_args *p) { return p->batch * product(p->window.in, 3) * p->channels; }
static int64_t y_count(const pool_args *p) { return p->batch * product(p->window.out, 3) * p->channels; }

static void forward_task(void *context, int64_t task, int thread) {
    (void)thread;
    const pool_job *job = context;
    job->loops->pool(job->args, task * job->per_task, min64(job->units, (task + 1) * job->per_task));
}

/* Windows overlap, so only images and channels can be shared out. */
static void backward_task(void *context, int64_t task, int thread) {
    (void)thread;
    const pool_job *job = context;
    const pool_args *p = job->args;
    int64_t places = product(p->window.in, 3), bytes = job->loops->bytes;
    for (int64_t unit = task * job->per_task; unit < min64(job->units, (task + 1) * job->per_task); unit++) {
        int64_t image = unit / job->slices, first = unit % job->slices * job->slice_channels;
        int64_t count = min64(job->slice_channels, p->channels - first);
        void *x = advance(p->x, image * places * p->channels + first, bytes);
        if (job->slices == 1)
            memset(x, 0, places * count * bytes);
        else
            job->loops->copy(&(rectangle){.to = x, .to_row = p->channels, .rows = places, .columns = count}, p->dtype);
        job->loops->unpool(p, image, first, first + count);
    }
}

static void pool_reals(const pool_args *p) {
    pool_job job = {.args = p, .loops = gemm_loops_for(p->dtype)};
    int threads = threads_for((double)(x_count(p) + y_count(p)));
    job.slice_channels = round_up(ceil_div(p->channels, ceil_div(threads, p->batch)), 16);
    job.slices = ceil_div(p->channels, job.slice_channels);
    if (p->backward && job.slices > 1) note_path("cpu: pool gradient in slices of channels");
    note_path(p->channels > 1 ? "cpu: pool interleaved" : "cpu: pool planar");
    job.units = p->batch * (p->backward ? job.slices : p->window.out[0] * p->window.out[1]);
    job.per_task = ceil_div(job.units, 8 * (int64_t)threads);
    parallel_for(ceil_div(job.units, job.per_task), threads, p->backward ? backward_task : forward_task, &job);
}

static tl_status widen(void *to, const void *from, tl_dtype dtype, int64_t count) {
    if (is_half(dtype)) {
        convert_array(to, TL_FLOAT32, from, dtype, count);
        return TL_OK;
    }
    for (int64_t i = 0; i < count; i++) {
        double value = (double)scalar_load(advance(from, i, itemsize(dtype)), dtype).integer;
        if (fabs(value) >= 0x1p53) return tl_fail(TL_ERR_UNSUPPORTED, "integers of 2^53 or more cannot be pooled");
        ((double *)to)[i] = value;
    }
    return TL_OK;
}

static void narrow(void *to, const void *from, tl_dtype dtype, int64_t count) {
    if (is_half(dtype)) {
        convert_array(to, dtype, from, TL_FLOAT32, count);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        scalar value = scalar_cast((scalar){.real = ((const double *)from)[i]}, TL_FLOAT64, dtype);
        scalar_store(advance(to, i, itemsize(dtype)), dtype, value);
    }
}

/* The 16-bit floats are pooled as float32, and integers as float64. */
static tl_status pool_widened(const pool_args *args) {
    pool_args p = *args;
    note_path(is_half(args->dtype) ? "cpu: pool of 16-bit floats" : "cpu: pool of integers");
    p.dtype = is_half(args->dtype) ? TL_FLOAT32 : TL_FLOAT64;
    block memory;
    TRY(cpu_allocate(NULL, (x_count(&p) + y_count(&p)) * itemsize(p.dtype), &memory));
    p.x = memory.data;
    p.y = advance(p.x, x_count(&p), itemsize(p.dtype));
    tl_status status =
        p.backward ? widen(p.y, args->y, args->dtype, y_count(&p)) : widen(p.x, args->x, args->dtype, x_count(&p));
    if (status == TL_OK) {
        pool_reals(&p);
        if (p.backward)
            narrow(args->x, p.x, args->dtype, x_count(&p));
        else
            narrow(args->y, p.y, args->dtype, y_count(&p));
    }
    cpu_release(memory);
    return status;
}

tl_status cpu_pool(tl_stream *stream, const pool_args *args) {
    (void)stream;
    int64_t places = product(args->window.in, 3);
    if (args->how.maximum && args->positions && places > INT32_MAX) /* a lane counts the places */
        return tl_fail(TL_ERR_UNSUPPORTED, "max pooling takes images of fewer than 2^31 pixels, not %lld",
                       (long long)places);
    if (args->dtype != TL_FLOAT32 && args->dtype != TL_FLOAT64) return pool_widened(args);
    pool_reals(args);
    return TL_OK;
}
