/* Fourier transforms. The one kernel takes a line in each lane of a vector, and all else is reduced to that: a long or
 * lonely line is folded into a matrix, and an awkward length becomes a convolution of a quick one. */
#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/fft_table.h"
#include "cpu/tile.h"

enum {
    WORK_EACH = 1 << 14,      /* points that are worth a task */
    CACHED_BYTES = 512 << 10, /* of a thread's buffer */
    SHORTEST_FOLDED = 256,
};

#define WORKSPACE(name, bytes)                                \
    __attribute__((cleanup(workspace_close))) workspace name; \
    TRY(workspace_open(&(name), bytes))

static const fft_loops *loops_for(tl_dtype dtype) { return dtype == TL_FLOAT32 ? fft_float32() : fft_float64(); }
static bool is_real(fft_kind kind) { return kind == FFT_FROM_REAL || kind == FFT_TO_REAL; }
static int64_t point_bytes(tl_dtype dtype) { return 2 * itemsize(dtype); }
static int threads_for(int64_t points) { return (int)min64(tl_num_threads(), ceil_div(points, WORK_EACH)); }

static tl_status transform_lines(fft_lines lines, tl_dtype dtype);

typedef struct {
    fft_pass pass;
    const fft_loops *loops;
    int64_t groups, groups_each, groups_across, buffer_bytes;
    char *buffers;
} lane_job;

static void run_groups(void *context, int64_t task, int thread) {
    const lane_job *job = context;
    const fft_lines *l = &job->pass.lines;
    const int64_t lanes = job->loops->lanes, end = min64((task + 1) * job->groups_each, job->groups);
    for (int64_t group = task * job->groups_each; group < end; group++) {
        int64_t outer = l->inner == 1 ? group * lanes : group / job->groups_across;
        int64_t inner = group % job->groups_across * lanes;
        job->loops->transform(&job->pass, outer, inner,
                              min64(lanes, l->inner == 1 ? l->outer - outer : l->inner - inner),
                              job->buffers + thread * job->buffer_bytes);
    }
}

static tl_status in_lanes(fft_lines lines, tl_dtype dtype, const void *twiddles) {
    const int64_t points = is_real(lines.kind) ? lines.length / 2 : lines.length;
    lane_job job = {.pass = {.lines = lines, .points = points, .twiddles = twiddles}, .loops = loops_for(dtype)};
    if (!(job.pass.roots = fft_table(TABLE_ROOTS, points, dtype, NULL)) ||
        !(job.pass.order = fft_table(TABLE_ORDER, points, dtype, NULL)) ||
        (is_real(lines.kind) && !(job.pass.half_roots = fft_table(TABLE_HALF_ROOTS, lines.length, dtype, NULL))))
        return TL_ERR_MEMORY;
    const int64_t lanes = job.loops->lanes;
    job.groups_across = ceil_div(lines.inner, lanes);
    job.groups = lines.inner == 1 ? ceil_div(lines.outer, lanes) : lines.outer * job.groups_across;
    job.groups_each = ceil_div(WORK_EACH, points * lanes);
    job.buffer_bytes = round_up((points + 1) * lanes * point_bytes(dtype), 64);
    int64_t tasks = ceil_div(job.groups, job.groups_each), threads = min64(tl_num_threads(), tasks);
    WORKSPACE(buffers, threads * job.buffer_bytes);
    job.buffers = buffers.data;
    parallel_for(tasks, (int)threads, run_groups, &job);
    return TL_OK;
}

/* How many lines to take at a time, so that what lies between two steps stays in the caches. */
static int64_t lines_at_once(int64_t lines, int64_t bytes_each, int64_t least) {
    return min64(lines, round_up(ceil_div((int64_t)CACHED_BYTES * tl_num_threads(), bytes_each), least));
}

/* The four-step method: transform the columns, turn each entry, transpose, and transform the columns again. */
static tl_status folded(fft_lines l, tl_dtype dtype) {
    const int64_t height = fold_height(l.length), width = l.length / height, bytes = l.length * point_bytes(dtype);
    const int64_t most = lines_at_once(l.outer, bytes, 1);
    const void *twiddles = fft_table(TABLE_TWIDDLES, l.length, dtype, NULL);
    if (!twiddles) return TL_ERR_MEMORY;
    WORKSPACE(turned, most * bytes);
    for (int64_t first = 0; first < l.outer; first += most) {
        int64_t count = min64(most, l.outer - first);
        const char *in = (const char *)l.in + first * bytes;
        TRY(in_lanes((fft_lines){l.kind, count, height, width, in, turned.data}, dtype, twiddles));
        TRY(in_lanes((fft_lines){l.kind, count, width, height, turned.data, (char *)l.out + first * bytes}, dtype,
                     NULL));
    }
    return TL_OK;
}

/* Some of the lines, each with a complex row of its own to be worked on. */
typedef struct {
    fft_lines lines;
    const fft_loops *loops;
    int64_t first, row_length, row_bytes, point_bytes;
    char *rows;
    const void *factors, *filter;
} row_job;

static void untangle_row(void *context, int64_t row, int thread) {
    (void)thread;
    const row_job *job = context;
    int64_t spectrum = (job->first + row) * (job->row_bytes + job->point_bytes);
    char *pairs = job->rows + row * job->row_bytes;
    if (job->lines.kind == FFT_TO_REAL)
        job->loops->untangle(pairs, (const char *)job->lines.in + spectrum, job->row_length, job->factors, true);
    else
        job->loops->untangle((char *)job->lines.out + spectrum, pairs, job->row_length, job->factors, false);
}

/* Real lines, as folded complex ones of half the length. */
static tl_status folded_pairs(fft_lines l, tl_dtype dtype) {
    const int64_t points = l.length / 2, bytes = points * point_bytes(dtype), most = lines_at_once(l.outer, bytes, 1);
    row_job job = {l, loops_for(dtype), .row_length = points, .row_bytes = bytes, .point_bytes = point_bytes(dtype)};
    if (!(job.factors = fft_table(TABLE_HALF_ROOTS, l.length, dtype, NULL))) return TL_ERR_MEMORY;
    WORKSPACE(rows, most * bytes);
    for (job.rows = rows.data; job.first < l.outer; job.first += most) {
        int64_t count = min64(most, l.outer - job.first), start = job.first * bytes;
        if (l.kind == FFT_FROM_REAL)
            TRY(folded((fft_lines){FFT_FORWARD, count, points, 1, (const char *)l.in + start, job.rows}, dtype));
        parallel_for(count, threads_for(count * points), untangle_row, &job);
        if (l.kind == FFT_TO_REAL)
            TRY(folded((fft_lines){FFT_INVERSE, count, points, 1, job.rows, (char *)l.out + start}, dtype));
    }
    return TL_OK;
}

static void stage_row(void *context, int64_t row, int thread) {
    (void)thread;
    const row_job *job = context;
    job->loops->stage(job->rows + row * job->row_bytes, job->row_length, &job->lines, job->first + row, job->factors);
}

static void filter_row(void *context, int64_t row, int thread) {
    (void)thread;
    const row_job *job = context;
    job->loops->multiply(job->rows + row * job->row_bytes, job->filter, job->row_length);
}

static void unstage_row(void *context, int64_t row, int thread) {
    (void)thread;
    const row_job *job = context;
    job->loops->unstage(job->rows + row * job->row_bytes, &job->lines, job->first + row, job->factors);
}

static tl_status find_chirp(row_job *job, tl_dtype dtype) {
    bool is_new = false;
    job->row_length = chirp_length(job->lines.length);
    job->factors = fft_table(TABLE_CHIRP, job->lines.length, dtype, NULL);
    void *filter = job->factors ? fft_table(TABLE_FILTER, job->lines.length, dtype, &is_new) : NULL;
    if (!(job->filter = filter)) return TL_ERR_MEMORY;
    if (!is_new || transform_lines((fft_lines){FFT_FORWARD, 1, job->row_length, 1, filter, filter}, dtype) == TL_OK)
        return TL_OK;
    trim_fft_tables(true);
    return TL_ERR_MEMORY;
}

/* Real lines of odd length are made complex. So are lines with a large prime factor, which Bluestein's method turns
 * into a convolution with a chirp. */
static tl_status staged(fft_lines l, tl_dtype dtype) {
    row_job job = {l, loops_for(dtype), .row_length = l.length};
    if (takes_path("cpu: fft by Bluestein's method", !is_smooth(l.length))) TRY(find_chirp(&job, dtype));
    job.row_bytes = job.row_length * point_bytes(dtype);
    const int64_t lines = l.outer * l.inner;
    const int64_t most = lines_at_once(lines, job.row_bytes, job.row_bytes < CACHED_BYTES ? job.loops->lanes : 1);
    WORKSPACE(rows, most * job.row_bytes);
    for (job.rows = rows.data; job.first < lines; job.first += most) {
        fft_lines part = {FFT_FORWARD, min64(most, lines - job.first), job.row_length, 1, job.rows, job.rows};
        int threads = threads_for(part.outer * part.length);
        parallel_for(part.outer, threads, stage_row, &job);
        TRY(transform_lines(part, dtype));
        if (job.filter) {
            parallel_for(part.outer, threads, filter_row, &job);
            part.kind = FFT_INVERSE;
            TRY(transform_lines(part, dtype));
        }
        parallel_for(part.outer, threads, unstage_row, &job);
    }
    return TL_OK;
}

/* Complex lines may be transformed in place. */
static tl_status transform_lines(fft_lines l, tl_dtype dtype) {
    const bool real = is_real(l.kind);
    if (!is_smooth(l.length) || takes_path("cpu: fft of odd real lines", real && l.length % 2)) return staged(l, dtype);
    const int64_t points = real ? l.length / 2 : l.length, lanes = loops_for(dtype)->lanes;
    bool wasteful = points * lanes * point_bytes(dtype) > CACHED_BYTES || 2 * l.outer <= lanes;
    if (l.inner > 1 || points < SHORTEST_FOLDED || !wasteful) return in_lanes(l, dtype, NULL);
    note_path(real ? "cpu: fft of folded real lines" : "cpu: fft of folded lines");
    return real ? folded_pairs(l, dtype) : folded(l, dtype);
}

/* The dimensions before the last, one after another. Their lines are `inner` apart at first. */
static tl_status transform_columns(const fft_args *a, fft_kind kind, int64_t inner, const void *in, void *out) {
    for (int dim = a->rank - 2; dim >= 0; inner *= a->size[dim--], in = out)
        TRY(transform_lines((fft_lines){kind, a->batch * product(a->size, dim), a->size[dim], inner, in, out},
                            a->dtype));
    return TL_OK;
}

tl_status cpu_fft(tl_stream *stream, const fft_args *a) {
    (void)stream;
    trim_fft_tables(false);
    fft_lines rows = {a->kind, a->batch * product(a->size, a->rank - 1), a->size[a->rank - 1], 1, a->in, a->out};
    const int64_t width = spectrum_length(a->kind, rows.length);
    if (a->kind != FFT_TO_REAL || a->rank == 1) {
        TRY(transform_lines(rows, a->dtype));
        return transform_columns(a, a->kind == FFT_INVERSE ? FFT_INVERSE : FFT_FORWARD, width, a->out, a->out);
    }
    WORKSPACE(spectra, rows.outer * width * point_bytes(a->dtype));
    TRY(transform_columns(a, FFT_INVERSE, width, a->in, spectra.data));
    rows.in = spectra.data;
    return transform_lines(rows, a->dtype);
}
