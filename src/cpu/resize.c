/* Resizing along one dimension: each new row is a weighted sum of a few old ones. Where rows are too narrow for
 * vectors, those of several outer slices are put side by side. */
#include "core/resize.h"

#include "core/error.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/gemm_tasks.h"
#include "cpu/map_loops.h"

enum { WIDE_ROW = 24, JOINED_ROW = 64, PIECE_REALS = 1 << 14, TABLE_PIECE = 512 };

/* A piece is `places` places of `sheets` outer slices. */
typedef struct {
    const resize_args *args;
    const gemm_loops *loops;
    tl_dtype math;
    int64_t length, taps, sheets, places, ranges, pieces, per_task;
    int64_t room; /* of each of a thread's two buffers */
    tap_span *spans;
    void *weights, *buffers;
} resize_job;

static void make_table(void *context, int64_t task, int thread) {
    (void)thread;
    const resize_job *job = context;
    for (int64_t i = task * TABLE_PIECE; i < min64(job->length, (task + 1) * TABLE_PIECE); i++) {
        job->spans[i] = span_of_taps(&job->args->how, i);
        write_weights(&job->args->how, i, job->spans[i], advance(job->weights, i * job->taps, job->loops->bytes), 1,
                      job->math == TL_FLOAT64);
    }
}

/* All that the places from `first` on read, as far as a piece goes. */
static tap_span reach_of(const resize_job *job, int64_t first) {
    tap_span last = job->spans[min64(first + job->places, job->length) - 1];
    return (tap_span){job->spans[first].first, last.first + last.count - job->spans[first].first};
}

/* Gives the columns of `rows` as rows of reals: in `to`, unless they already are. `spare` is overwritten. */
static const void *load_piece(const resize_job *job, rectangle rows, void *spare) {
    tl_dtype dtype = job->args->dtype;
    if (dtype != job->math) {
        for (int64_t i = 0; i < rows.rows; i++)
            cast_array(advance(rows.rows > 1 ? spare : rows.to, i * rows.columns, job->loops->bytes), job->math,
                       advance(rows.from, i * rows.from_row, itemsize(dtype)), dtype, rows.columns);
        rows.from = rows.rows > 1 ? spare : rows.to;
        rows.from_row = rows.columns;
    }
    if (rows.rows == 1) return rows.from;
    if (rows.columns > 0) job->loops->transpose(&rows);
    return rows.to;
}

static void store_piece(const resize_job *job, rectangle sums, void *spare) {
    tl_dtype dtype = job->args->out_dtype;
    const void *rows = sums.from;
    if (sums.columns > 1) {
        job->loops->transpose(dtype == job->math
                                  ? &sums
                                  : &(rectangle){spare, sums.from, sums.rows, sums.from_row, sums.rows, sums.columns});
        rows = spare;
    }
    for (int64_t i = 0; i < sums.columns && dtype != job->math; i++)
        cast_array(advance(sums.to, i * sums.to_row, itemsize(dtype)), dtype,
                   advance(rows, i * sums.rows, job->loops->bytes), job->math, sums.rows);
}

static void resize_piece(const resize_job *job, int64_t sheet, int64_t first, void *old, void *new) {
    const resize_args *a = job->args;
    int64_t sheets = min64(job->sheets, a->outer - sheet), places = min64(job->places, job->length - first);
    int64_t before = length_before(&a->how) * a->inner, after = job->length * a->inner, bytes = job->loops->bytes;
    tap_span reach = reach_of(job, first);
    const void *in = advance(a->in, sheet * before + reach.first * a->inner, itemsize(a->dtype));
    void *out = advance(a->out, sheet * after + first * a->inner, itemsize(a->out_dtype));
    in = load_piece(job, (rectangle){old, in, sheets, before, sheets, reach.count * a->inner}, new);
    void *sums = sheets == 1 && a->out_dtype == job->math ? out : new;
    row_blend row = {.width = sheets * a->inner, .averages = divides_sums(&a->how), .for_bytes = a->dtype == TL_UINT8};
    for (int64_t i = first; i < first + places; i++) {
        row.to = advance(sums, (i - first) * row.width, bytes);
        row.from = advance(in, (job->spans[i].first - reach.first) * row.width, bytes);
        row.weights = advance(job->weights, i * job->taps, bytes);
        row.taps = job->spans[i].count;
        job->loops->blend(&row);
    }
    store_piece(job, (rectangle){out, sums, after, sheets, places * a->inner, sheets}, old);
}

static void resize_pieces(void *context, int64_t task, int thread) {
    const resize_job *job = context;
    void *old = advance(job->buffers, 2 * job->room * thread, job->loops->bytes);
    for (int64_t i = task * job->per_task; i < min64(job->pieces, (task + 1) * job->per_task); i++)
        resize_piece(job, i / job->ranges * job->sheets, i % job->ranges * job->places, old,
                     advance(old, job->room, job->loops->bytes));
}

static tl_status resize_by_table(resize_job *job) {
    const resize_args *a = job->args;
    bool joins = takes_path("cpu: resize of slices side by side", a->inner < WIDE_ROW && a->outer > 1);
    job->sheets = joins ? min64(a->outer, round_up(ceil_div(JOINED_ROW, a->inner), job->loops->lanes)) : 1;
    int64_t width = job->sheets * a->inner, longer = max64(a->how.in, a->how.out);
    job->places = round_up(max64(PIECE_REALS / width * job->length / longer, 4), joins ? job->loops->lanes : 1);
    job->ranges = ceil_div(job->length, job->places);
    job->pieces = ceil_div(a->outer, job->sheets) * job->ranges;
    bool casts = takes_path("cpu: resize with casts", a->dtype != job->math || a->out_dtype != job->math);
    for (int64_t i = 0; i < job->length && (joins || casts); i += job->places)
        job->room =
            max64(job->room, round_up(max64(reach_of(job, i).count, min64(job->places, job->length)) * width, PACK));
    int threads = (int)min64(threads_for((double)(a->outer * longer * a->inner)), job->pieces);
    job->per_task = ceil_div(job->pieces, 8 * (int64_t)threads);
    block memory;
    TRY(cpu_allocate(NULL, (2 * job->room * threads + 1) * job->loops->bytes, &memory));
    job->buffers = memory.data;
    parallel_for(ceil_div(job->pieces, job->per_task), threads, resize_pieces, job);
    cpu_release(memory);
    return TL_OK;
}

tl_status cpu_resize(tl_stream *stream, const resize_args *args) {
    (void)stream;
    resize_job job = {.args = args,
                      .loops = gemm_loops_for(args->dtype),
                      .math = args->dtype == TL_FLOAT64 ? TL_FLOAT64 : TL_FLOAT32,
                      .length = length_after(&args->how),
                      .taps = most_taps(&args->how)};
    block table;
    TRY(cpu_allocate(NULL, job.length * (sizeof(tap_span) + job.taps * job.loops->bytes), &table));
    job.spans = table.data;
    job.weights = job.spans + job.length;
    parallel_for(ceil_div(job.length, TABLE_PIECE), tl_num_threads(), make_table, &job);
    tl_status status = resize_by_table(&job);
    cpu_release(table);
    return status;
}
