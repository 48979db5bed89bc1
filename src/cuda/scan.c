#include "core/path.h"
#include "cuda/kernel.h"

enum { THREADS_TO_FILL = 1024, SHORTEST_CHUNK = 32, MOST_CHUNKS = 128, LARGEST_STATE = 16 };

tl_status cuda_scan(tl_stream *stream, const scan_args *args) {
    static const char *const ops[] = {[SCAN_SUM] = "SUM",
                                      [SCAN_PROD] = "PROD",
                                      [SCAN_MAX] = "MAX",
                                      [SCAN_MIN] = "MIN",
                                      [SCAN_LOGSUMEXP] = "LOGSUMEXP"};
    /* A warp shares a line if neighbouring lines are not neighbours in memory. */
    int64_t lines = args->outer * args->inner, group = args->inner < 4 && args->length > 16 ? WARP : 1;
    int64_t filling = (int64_t)gpu_of(stream)->info.processors * THREADS_TO_FILL / (lines * group);
    int64_t wanted = max64(min64(min64(filling, MOST_CHUNKS * group), args->length / (SHORTEST_CHUNK * group)), 1);
    int64_t chunk_length = round_up(ceil_div(args->length, wanted), group),
            chunks = ceil_div(args->length, chunk_length);
    int64_t threads = lines * chunks * group;

    SCRATCH totals = {0};
    if (chunks > 1) TRY(cuda_allocate(stream, lines * chunks * LARGEST_STATE, &totals));
    recipe what = {
        "scan", ops[args->op], args->dtype, is_wide(max64(lines * args->length, threads)), {{"GROUP", group}}};
    scan_job job = {lines,    args->length, args->inner, chunks,          chunk_length,
                    args->in, args->out,    totals.data, args->positions, .totals_only = true};
    note_path(group > 1 ? "cuda: scan by warps" : "cuda: scan by threads");
    if (what.wide) note_path("cuda: scan with 64-bit offsets");
    if (takes_path("cuda: scan in chunks", chunks > 1)) TRY(run_recipe(stream, &what, threads, ARGUMENTS(ARG(job))));
    job.totals_only = false;
    return run_recipe(stream, &what, threads, ARGUMENTS(ARG(job)));
}
