/* Resizing along one dimension. The device makes its own table of weights, which is quicker than an upload. */
#include "core/resize.h"

#include "core/path.h"
#include "cuda/kernel.h"
#include "cuda/kernels/resize_job.h"

enum { MOST_LANES = 4 };

tl_status cuda_resize(tl_stream *stream, const resize_args *args) {
    const resizing *how = &args->how;
    int64_t length = length_after(how), taps = most_taps(how);
    tl_dtype math = args->dtype == TL_FLOAT64 ? TL_FLOAT64 : TL_FLOAT32;
    SCRATCH memory = {0};
    bool means = takes_path("cuda: resize with no table", divides_sums(how));
    if (!means) TRY(cuda_allocate(stream, length * (sizeof(tap_span) + taps * itemsize(math)), &memory));
    uintptr_t starts = (uintptr_t)args->in / itemsize(args->dtype) | (uintptr_t)args->out / itemsize(args->out_dtype);
    int64_t lanes = (starts | (uintptr_t)args->inner) % MOST_LANES == 0 ? MOST_LANES : 1;
    int64_t sheets = lanes > 1 ? 2 : MOST_LANES;
    note_path(lanes > 1 ? "cuda: resize of packs" : "cuda: resize of single elements");
    resize_job job = {*how,
                      .count = length,
                      .outer = args->outer,
                      .length_before = length_before(how),
                      .length = divisor_of(length),
                      .packs = divisor_of(args->inner / lanes),
                      .spans = memory.data,
                      .weights = means ? NULL : (tap_span *)memory.data + length,
                      .in = args->in,
                      .out = args->out};
    recipe what = {"resize", "TABLE", math, true, {{"LANES", 1}, {"SHEETS", 1}, {"WIDE_IN", 0}, {"WIDE_OUT", 0}}};
    if (!means) TRY(run_recipe(stream, &what, length, ARGUMENTS(ARG(job))));

    tl_dtype dtype = args->dtype == math ? args->out_dtype : args->dtype;
    int64_t largest = max64((args->outer + sheets) * max64(how->in, how->out) * args->inner, taps * length);
    what = (recipe){"resize",
                    means ? "MEANS" : "SUMS",
                    dtype,
                    is_wide(largest),
                    {{"LANES", lanes},
                     {"SHEETS", sheets},
                     {"WIDE_IN", args->dtype != dtype},
                     {"WIDE_OUT", args->out_dtype != dtype}}};
    job.count = ceil_div(args->outer, sheets) * length * (args->inner / lanes);
    return run_recipe(stream, &what, (int64_t)job.count, ARGUMENTS(ARG(job)));
}
