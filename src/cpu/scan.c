/* Scans, accumulated in double or int64. Neighbouring columns advance together, so memory is read in order. */
#include <math.h>

#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/map_loops.h"

enum { BATCH = 1024, STRIP = 512, TASK_VALUES = 16384 };

typedef struct {
    const scan_args *args;
    int64_t strips; /* in each of the outer slices */
    int64_t strips_per_task;
} scan_job;

static double log_add_exp(double a, double b) {
    if (a == b) return a + M_LN2; /* infinities too */
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

static inline scalar accumulate(scan_op op, bool real, scalar total, scalar x) {
    if (op == SCAN_LOGSUMEXP) return (scalar){.real = log_add_exp(total.real, x.real)};
    if (real) return (scalar){.real = op == SCAN_SUM ? total.real + x.real : total.real * x.real};
    uint64_t a = (uint64_t)total.integer, b = (uint64_t)x.integer;
    return (scalar){.integer = (int64_t)(op == SCAN_SUM ? a + b : a * b)};
}

/* In the next two, the totals for values[i] are at i - width. */
static void scan_totals(scan_op op, bool real, scalar *values, int64_t first, int64_t count, int64_t width) {
    if (op == SCAN_SUM && real && width == 1) { /* the total stays in a register */
        double total = values[first - 1].real;
        for (int64_t i = first; i < count; i++) values[i].real = total += values[i].real;
    } else {
        for (int64_t i = first; i < count; i++) values[i] = accumulate(op, real, values[i - width], values[i]);
    }
}

static bool takes_over(scan_op op, bool real, scalar extreme, scalar x) {
    if (!real) return op == SCAN_MAX ? x.integer >= extreme.integer : x.integer <= extreme.integer;
    return isnan(x.real) || (op == SCAN_MAX ? x.real >= extreme.real : x.real <= extreme.real);
}

static void scan_extremes(const scan_args *args, scalar *values, int64_t *positions, int64_t first_row, int64_t rows,
                          int64_t width) {
    bool real = is_floating(args->dtype);
    for (int64_t row = first_row; row < first_row + rows; row++, values += width, positions += args->inner) {
        for (int64_t i = 0; i < width; i++) {
            bool fresh = row == 0 || takes_over(args->op, real, values[i - width], values[i]);
            positions[i] = fresh ? row : positions[i - args->inner];
            if (!fresh) values[i] = values[i - width];
        }
    }
}

static void scan_rows(const scan_args *args, scalar *values, int64_t at, int64_t first_row, int64_t rows,
                      int64_t width) {
    if (args->op == SCAN_MAX || args->op == SCAN_MIN)
        scan_extremes(args, values, args->positions + at, first_row, rows, width);
    else
        scan_totals(args->op, is_floating(args->dtype), values, first_row == 0 ? width : 0, rows * width, width);
}

/* Scans `width` columns from element `start` down, in batches of adjacent rows. Several slices must fit one batch. */
static void scan_strip(const scan_args *args, int64_t start, int64_t width, int64_t slices) {
    scalar buffer[STRIP + BATCH], *values = buffer + STRIP;
    tl_dtype wide = is_floating(args->dtype) ? TL_FLOAT64 : TL_INT64;
    int64_t batch_rows = width == args->inner ? BATCH / width : 1, bytes = itemsize(args->dtype);
    for (int64_t row = 0; row < args->length; row += batch_rows) {
        int64_t rows = min64(batch_rows, args->length - row), count = rows * width, at = start + row * args->inner;
        cast_array(values, wide, (const char *)args->in + at * bytes, args->dtype, slices * count);
        for (int64_t s = 0; s < slices; s++) scan_rows(args, values + s * count, at + s * count, row, rows, width);
        cast_array((char *)args->out + at * bytes, args->dtype, values, wide, slices * count);
        memcpy(values - width, values + count - width, width * sizeof(scalar));
    }
}

/* The usual cases need no buffer. Gives false, having done nothing, for the others. */
static bool totals_along_rows(const scan_args *args, int64_t first, int64_t end) {
    bool is_float = args->dtype == TL_FLOAT32, is_wide = args->dtype == TL_FLOAT64 || args->dtype == TL_INT64;
    if (args->inner != 1 || !(args->op == SCAN_SUM ? is_float || is_wide : args->op == SCAN_PROD && is_float))
        return false;
    const float *in = args->in;
    float *out = args->out;
    for (int64_t length = args->length, at = first * length; at < end * length; at += length) {
        if (args->op == SCAN_PROD) {
            double total = 1;
            for (int64_t i = at; i < at + length; i++) out[i] = (float)(total *= in[i]);
        } else if (is_float) {
            double total = -0.0;
            for (int64_t i = at; i < at + length; i++) out[i] = (float)(total += in[i]);
        } else if (args->dtype == TL_FLOAT64) {
            double total = -0.0;
            for (int64_t i = at; i < at + length; i++)
                ((double *)args->out)[i] = total += ((const double *)args->in)[i];
        } else {
            uint64_t total = 0;
            for (int64_t i = at; i < at + length; i++)
                ((uint64_t *)args->out)[i] = total += ((const uint64_t *)args->in)[i];
        }
    }
    return true;
}

/* Likewise, with the extreme so far in a register. */
static bool extremes_along_rows(const scan_args *args, int64_t first, int64_t end) {
    if ((args->op != SCAN_MAX && args->op != SCAN_MIN) || args->inner != 1 || args->dtype != TL_FLOAT32) return false;
    bool largest = args->op == SCAN_MAX;
    for (int64_t length = args->length, at = first * length; at < end * length; at += length) {
        const float *in = (const float *)args->in + at;
        float *out = (float *)args->out + at, extreme = in[0];
        for (int64_t i = 0, place = 0, *positions = args->positions + at; i < length; i++) {
            if (isnan(in[i]) || (largest ? in[i] >= extreme : in[i] <= extreme)) {
                extreme = in[i];
                place = i;
            }
            out[i] = extreme;
            positions[i] = place;
        }
    }
    return true;
}

static void scan_task(void *context, int64_t task, int thread) {
    (void)thread;
    const scan_job *job = context;
    const scan_args *args = job->args;
    int64_t end = min64((task + 1) * job->strips_per_task, args->outer * job->strips);
    if (takes_path("cpu: scan of totals in place", totals_along_rows(args, task * job->strips_per_task, end))) return;
    if (takes_path("cpu: scan of extremes in place", extremes_along_rows(args, task * job->strips_per_task, end)))
        return;
    int64_t together = job->strips == 1 ? max64(BATCH / (args->length * args->inner), 1) : 1;
    note_path(together > 1      ? "cpu: scan of slices together"
              : job->strips > 1 ? "cpu: scan in strips"
                                : "cpu: scan in batches of rows");
    for (int64_t strip = task * job->strips_per_task; strip < end; strip += together) {
        int64_t slice = strip / job->strips, column = strip % job->strips * STRIP;
        scan_strip(args, slice * args->length * args->inner + column, min64(STRIP, args->inner - column),
                   min64(together, end - strip));
    }
}

tl_status cpu_scan(tl_stream *stream, const scan_args *args) {
    (void)stream;
    scan_job job = {args, ceil_div(args->inner, STRIP),
                    ceil_div(TASK_VALUES, args->length * min64(args->inner, STRIP))};
    parallel_for(ceil_div(args->outer * job.strips, job.strips_per_task), tl_num_threads(), scan_task, &job);
    return TL_OK;
}
