/* Decompositions: by Tallow's own loops for small matrices, and else by LAPACK. */
#include "cpu/cpu.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "core/decomposition.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/lapack.h"
#include "cpu/small_matrices.h"

/* These count multiplications, as decomposition_work does. */
enum {
    SMALL_WORK = 1 << 12,
    SMALL_JACOBI_WORK = 1 << 8,
    TASK_WORK = 1 << 13,
    SLICE_WORK = 1 << 19,
    LARGE_WORK = 1 << 28
};
enum { MANY_MATRICES = 64, NARROWEST_SLICE = 16, MOST_LAPACK_CALLERS = 64, CACHE_LINE = 64 };

typedef struct {
    const decomposition_args *args;
    int64_t share; /* the matrices in a task of small ones; the columns in one of LAPACK's */
    char *scratch;
    int64_t scratch_bytes;             /* for each thread */
    int lapack_threads, panel_threads; /* the second is 0 unless it goes by panels */
    atomic_bool out_of_memory;
} job;

/* Jacobi's method gives vectors other signs than LAPACK, and so PyTorch, does. Only many matrices are worth that. */
static bool suits_own_loops(const decomposition_args *args) {
    if (args->kind == SWAP_ROWS) return true;
    if (!iterates(args)) return has_small_form(args) && decomposition_work(args) <= SMALL_WORK;
    return has_small_form(args) && decomposition_work(args) <= SMALL_JACOBI_WORK &&
           (args->batch >= MANY_MATRICES || !args->vectors);
}

static void run_small(void *context, int64_t task, int thread) {
    const job *j = context;
    int64_t first = task * j->share;
    decompose_small(j->args, first, min64(first + j->share, j->args->batch), j->scratch + thread * j->scratch_bytes);
}

static tl_status by_own_loops(const decomposition_args *args, int threads) {
    job j = {.args = args, .share = (int64_t)(TASK_WORK / decomposition_work(args)) + 1};
    j.scratch_bytes = round_up(small_form_scratch(args) * itemsize(args->dtype) + 1, CACHE_LINE);
    block scratch;
    TRY(cpu_allocate(NULL, threads * j.scratch_bytes, &scratch));
    j.scratch = scratch.data;
    parallel_for(ceil_div(args->batch, j.share), threads, run_small, &j);
    cpu_release(scratch);
    return TL_OK;
}

static void run_lapack(void *context, int64_t task, int thread) {
    (void)thread;
    job *j = context;
    int64_t slices = ceil_div(j->args->columns, j->share), first = task % slices * j->share;
    int before = lapack_use_threads(j->lapack_threads);
    bool had_room = j->panel_threads
                        ? decompose_by_panels(j->args, task, j->panel_threads)
                        : lapack_decompose(j->args, task / slices, first, min64(j->share, j->args->columns - first));
    if (!had_room) j->out_of_memory = true;
    lapack_use_threads(before);
}

/* LAPACK's threads spin for a while after each call, on the cores that Tallow's want. So Tallow's share out the batch,
 * or the columns of a matrix, and LAPACK's start only for a large matrix that cannot be divided. */
static tl_status by_lapack(const decomposition_args *args, int threads) {
    TRY(lapack_open());
    int64_t side = args->full || args->kind >= SOLVE_TRIANGULAR ? args->rows : short_side(args);
    if (!lapack_is_wide() && (double)side * (double)long_side(args) * (iterates(args) ? 8 : 1) > INT32_MAX)
        return tl_fail(TL_ERR_UNSUPPORTED, "a %" PRId64 " x %" PRId64 " matrix is too large for the 32-bit LAPACK %s",
                       args->rows, args->columns, lapack_path());
    double work = decomposition_work(args);
    job j = {.args = args, .share = args->columns, .lapack_threads = 1};
    if (args->kind == SOLVE_TRIANGULAR && work >= 2 * SLICE_WORK)
        j.share = round_up(ceil_div(args->columns, min64(ceil_div(threads, args->batch), (int64_t)(work / SLICE_WORK))),
                           NARROWEST_SLICE);
    int64_t tasks = args->batch * ceil_div(args->columns, j.share);
    if (takes_path("cpu: decomposition by panels", goes_by_panels(args)))
        j.panel_threads = (int)min64(threads, MOST_LAPACK_CALLERS);
    bool are_few = 2 * tasks <= threads, is_divided = goes_by_columns(args) || (j.panel_threads && !iterates(args));
    if (iterates(args) && !j.panel_threads) work *= 8;
    if (takes_path("cpu: decomposition on LAPACK's threads", are_few && !is_divided && work >= LARGE_WORK))
        j.lapack_threads = threads;
    if (are_few && (j.panel_threads || j.lapack_threads > 1)) threads = 1;
    if (tasks > args->batch) note_path("cpu: triangular solve in slices");
    int before = lapack_use_threads(j.lapack_threads);
    parallel_for(tasks, (int)min64(threads, MOST_LAPACK_CALLERS), run_lapack, &j);
    lapack_use_threads(before);
    return j.out_of_memory ? tl_fail(TL_ERR_MEMORY, "out of memory for LAPACK's workspace") : TL_OK;
}

tl_status cpu_decompose(tl_stream *stream, const decomposition_args *args) {
    (void)stream;
    if (args->kind == FACTOR_LU && !args->operands[PIVOTS].data)
        return tl_fail(TL_ERR_UNSUPPORTED,
                       "LAPACK has no LU decomposition without pivoting, so pivot=False needs a GPU");
    if (takes_path("cpu: decomposition by own loops", suits_own_loops(args)))
        return by_own_loops(args, tl_num_threads());
    note_path("cpu: decomposition by LAPACK");
    return by_lapack(args, tl_num_threads());
}
