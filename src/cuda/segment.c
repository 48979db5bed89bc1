/* Sums, maxima and dot products of picked rows. */
#include "core/segment.h"

#include "cuda/kernel.h"
#include "cuda/kernels/segment_job.h"

enum { MOST_LANES = 4, PACK_BYTES = 16 };

tl_status cuda_segment(tl_stream *stream, const segment_args *args) {
    const gpu *device = gpu_of(stream);
    int64_t bytes = itemsize(args->dtype);
    uintptr_t starts = (uintptr_t)args->table | (uintptr_t)args->others | (uintptr_t)(args->width * bytes);
    int64_t lanes = max64(min64(alignment_of(starts, PACK_BYTES) / bytes, MOST_LANES), 1);
    recipe what = {"segment",
                   NULL,
                   args->dtype,
                   true,
                   {{"LANES", lanes}, {"DOTS", args->others != NULL}, {"MAXIMA", args->maxima}}};
    segment_job job = {args->table_rows, args->width / lanes, args->entries, args->count,         args->skipped,
                       args->table,      args->weights,       args->others,  args->indices,       args->starts,
                       args->owners,     args->out,           device->fault, device->fault_taken, TL_ERR_ARGUMENT};
    int64_t threads = args->others ? args->entries * DOT_THREADS : args->count * job.packs;
    return run_recipe(stream, &what, threads, ARGUMENTS(ARG(job)));
}
