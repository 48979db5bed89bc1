/* Sorts. Their passes write to the result and to a spare array in turn, and end in the result. */
#include "core/path.h"
#include "cuda/kernel.h"
#include "cuda/kernels/selection_jobs.h"

typedef struct {
    void *values;
    int64_t *positions;
} sorted_rows;

static tl_status sort_by_merges(tl_stream *stream, const sort_args *args, const sorted_rows sides[2], int merges) {
    int log_piece = ceil_log2(min64(args->length, SORT_TILE));
    bool wide = takes_path("cuda: sort with 64-bit offsets", is_wide(args->rows * args->length));
    recipe what = {.name = "sort", .dtype = args->dtype, .wide = wide};
    sort_job job = {args->rows, args->length, .in = args->in, .log_piece = log_piece, .descending = args->descending};
    int64_t pieces = args->rows * ceil_div(args->length, (int64_t)1 << log_piece);
    note_path(merges > 0 ? "cuda: sort with merges" : "cuda: sort in one tile");
    for (int pass = 0; pass <= merges; pass++) {
        job.out = sides[(merges - pass) % 2].values;
        job.positions = sides[(merges - pass) % 2].positions;
        TRY(run_recipe(stream, &what, ceil_div(pieces, SORT_TILE >> log_piece) * THREADS, ARGUMENTS(ARG(job))));
        job.in = job.out;
        job.in_positions = job.positions;
        job.run_length = (uint64_t)SORT_TILE << pass;
    }
    return TL_OK;
}

static tl_status sort_by_digits(tl_stream *stream, const sort_args *args, const sorted_rows sides[2]) {
    int64_t tiles = ceil_div(args->length, RADIX_TILE), threads = args->rows * tiles * THREADS;
    SCRATCH ends = {0};
    TRY(cuda_allocate(stream, threads * sizeof(int64_t), &ends));
    recipe what = {.name = "radix_sort", .dtype = args->dtype, .wide = true};
    radix_job job = {args->length, tiles, .in = args->in, .ends = ends.data, .descending = args->descending};
    scan_args summing = {SCAN_SUM, TL_INT64, args->rows * DIGITS, tiles, 1, ends.data, ends.data, NULL};
    for (int64_t left = itemsize(args->dtype) - 1; left >= 0; left--, job.shift += 8) {
        job.out = sides[left % 2].values;
        job.positions = sides[left % 2].positions;
        job.counting = true;
        TRY(run_recipe(stream, &what, threads, ARGUMENTS(ARG(job))));
        TRY(cuda_scan(stream, &summing));
        job.counting = false;
        TRY(run_recipe(stream, &what, threads, ARGUMENTS(ARG(job))));
        job.in = job.out;
        job.in_positions = job.positions;
    }
    return TL_OK;
}

tl_status cuda_sort(tl_stream *stream, const sort_args *args) {
    int64_t count = args->rows * args->length, bytes = itemsize(args->dtype);
    int merges = ceil_log2(ceil_div(args->length, SORT_TILE));
    SCRATCH values = {0};
    SCRATCH positions = {0};
    if (merges > 0) TRY(cuda_allocate(stream, count * bytes, &values));
    if (merges > 0 && args->positions) TRY(cuda_allocate(stream, count * sizeof(int64_t), &positions));
    sorted_rows sides[2] = {{args->out, args->positions}, {values.data, positions.data}};
    if (takes_path("cuda: sort by digits", merges > bytes)) /* which takes a pass for each byte */
        return sort_by_digits(stream, args, sides);
    return sort_by_merges(stream, args, sides, merges);
}
