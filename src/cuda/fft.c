/* Fourier transforms, by cuFFT. */
#include "core/fft.h"
#include "core/path.h"
#include "cuda/kernel.h"

/* A plan holds memory on the device, and signals come in many lengths, so only the latest plans are kept. */
enum { KEPT_PLANS = 64 };

typedef struct {
    int64_t type, rank, batch, size[MAX_FFT_RANK];
} problem;

typedef struct {
    problem solves; /* zeroed in a free place */
    cufftHandle handle;
    size_t workspace_bytes;
} plan;

static plan plans[MAX_GPUS][KEPT_PLANS]; /* the latest first; a device's queue guards its own */

#define CUFFT(function, ...) cufft_status(nv.function(__VA_ARGS__), #function)

static tl_status cufft_status(unsigned result, const char *function) {
    if (result == CUFFT_ALLOC_FAILED) return tl_fail(TL_ERR_DEVICE_MEMORY, "CUDA out of memory in %s", function);
    return result == 0 ? TL_OK : tl_fail(TL_ERR_DEVICE, "%s failed with cuFFT's status %u", function, result);
}

static problem describe(const fft_args *args) {
    static const int types[][2] = {[FFT_FORWARD] = {CUFFT_C2C, CUFFT_Z2Z},
                                   [FFT_INVERSE] = {CUFFT_C2C, CUFFT_Z2Z},
                                   [FFT_FROM_REAL] = {CUFFT_R2C, CUFFT_D2Z},
                                   [FFT_TO_REAL] = {CUFFT_C2R, CUFFT_Z2D}};
    problem p = {types[args->kind][args->dtype == TL_FLOAT64], args->rank, args->batch, {0}};
    memcpy(p.size, args->size, args->rank * sizeof(int64_t));
    return p;
}

static tl_status make_plan(plan *made) {
    const problem *p = &made->solves;
    long long size[MAX_FFT_RANK] = {p->size[0], p->size[1], p->size[2]};
    TRY(library_open(TL_LIBRARY_CUFFT));
    TRY(CUFFT(cufftCreate, &made->handle));
    tl_status status = CUFFT(cufftSetAutoAllocation, made->handle, 0);
    if (status == TL_OK)
        status = CUFFT(cufftMakePlanMany64, made->handle, (int)p->rank, size, NULL, 1, 1, NULL, 1, 1, p->type, p->batch,
                       &made->workspace_bytes);
    if (status != TL_OK) nv.cufftDestroy(made->handle);
    return status;
}

static tl_status find_plan(gpu *device, const fft_args *args, plan *found) {
    plan *kept = plans[device->index];
    *found = (plan){.solves = describe(args)};
    int at = 0;
    while (at < KEPT_PLANS && memcmp(&kept[at].solves, &found->solves, sizeof(problem)) != 0) at++;
    if (at < KEPT_PLANS) {
        *found = kept[at];
    } else {
        bool is_full = kept[--at].solves.rank > 0;
        TRY(is_full ? cuda_synchronize(device->index) : gpu_enter(device)); /* the oldest may still be running */
        TRY(make_plan(found));
        if (takes_path("cuda: fft in place of the oldest plan", is_full)) nv.cufftDestroy(kept[at].handle);
    }
    memmove(kept + 1, kept, at * sizeof(plan));
    kept[0] = *found;
    return TL_OK;
}

typedef struct {
    cufftHandle handle;
    int direction;
    void *in, *out, *workspace;
} transform_job;

static tl_status start_transform(tl_stream *stream, void *context) {
    const transform_job *job = context;
    TRY(CUFFT(cufftSetStream, job->handle, stream->native));
    if (job->workspace) TRY(CUFFT(cufftSetWorkArea, job->handle, job->workspace));
    return CUFFT(cufftXtExec, job->handle, job->in, job->out, job->direction);
}

/* cuFFT overwrites a half spectrum, and gives no defined result unless a real signal could have made it. */
static tl_status copy_spectrum(tl_stream *stream, const fft_args *args, int64_t reals, void *to) {
    const int last = args->rank - 1;
    spectrum_job job = {.count = reals / 2,
                        .length = args->size[last],
                        .columns = divisor_of(args->size[last] / 2 + 1),
                        .rows = divisor_of(last > 0 ? args->size[last - 1] : 1),
                        .planes = divisor_of(last > 1 ? args->size[0] : 1),
                        .in = args->in,
                        .out = to};
    recipe what = {.name = "hermitian", .dtype = args->dtype, .wide = is_wide(reals)};
    return run_recipe(stream, &what, reals / 2, ARGUMENTS(ARG(job)));
}

static tl_status copy_reals(tl_stream *stream, uint8_t dtype, int64_t reals, const void *from, void *to) {
    map_args copy = {.code = {2, {{STEP_LOAD, dtype, dtype, {0}}, {STEP_STORE, dtype, dtype, {1, 0}}}},
                     .ndim = 1,
                     .operand_count = 2,
                     .size = {reals},
                     .operands = {{(void *)from, dtype, {1}}, {to, dtype, {1}}}};
    return cuda_map(stream, &copy);
}

tl_status cuda_fft(tl_stream *stream, const fft_args *args) {
    plan how;
    TRY(find_plan(gpu_of(stream), args, &how));
    bool forward = args->kind == FFT_FORWARD || args->kind == FFT_FROM_REAL;
    transform_job job = {how.handle, forward ? CUFFT_FORWARD : CUFFT_INVERSE, (void *)args->in, args->out, NULL};
    SCRATCH copy = {0};
    SCRATCH workspace = {0};
    const int64_t bytes = itemsize(args->dtype), length = args->size[args->rank - 1];
    if (args->kind == FFT_TO_REAL ||
        takes_path("cuda: fft of a copy that is aligned", (uintptr_t)args->in % (2 * bytes))) {
        int64_t reals = args->batch * product(args->size, args->rank - 1) *
                        (args->kind == FFT_FROM_REAL ? length : 2 * spectrum_length(args->kind, length));
        TRY(cuda_allocate(stream, reals * bytes, &copy));
        job.in = copy.data;
        TRY(args->kind == FFT_TO_REAL ? copy_spectrum(stream, args, reals, job.in)
                                      : copy_reals(stream, args->dtype, reals, args->in, job.in));
    }
    SCRATCH aligned = {0}; /* under vmap, a signal of odd length may start between two pairs */
    int64_t signals = args->batch * product(args->size, args->rank);
    if (takes_path("cuda: fft into room that is aligned",
                   args->kind == FFT_TO_REAL && (uintptr_t)args->out % (2 * bytes))) {
        TRY(cuda_allocate(stream, signals * bytes, &aligned));
        job.out = aligned.data;
    }
    if (how.workspace_bytes > 0) TRY(cuda_allocate(stream, how.workspace_bytes, &workspace));
    job.workspace = workspace.data;
    TRY(launch_soon(stream, start_transform, &job, sizeof job));
    return aligned.data ? copy_reals(stream, args->dtype, signals, aligned.data, args->out) : TL_OK;
}
