/* Convolutions as matrix products. With X (groups, output pixels, taps x channels of a group) holding x's patches:
 *
 *     forward          y = X w^T
 *     weight gradient  w = y^T X
 *     input gradient   X = y w, whose patches are then summed into x */
#include "core/path.h"
#include "cuda/conv.h"
#include "cuda/kernel.h"

enum { MOST_LANES = 4 };

static tl_status run(tl_stream *stream, const char *op, tl_dtype dtype, unfold_job job, int64_t elements) {
    int64_t lanes = job.channels / job.groups % MOST_LANES == 0 ? MOST_LANES : 1;
    job.count = elements / lanes;
    recipe what = {"unfold", op, dtype, false, {{"LANES", lanes}}};
    return run_recipe(stream, &what, job.count, ARGUMENTS(ARG(job)));
}

/* A product's results lie group after group. Folding them with a window of one tap puts the groups side by side. */
static tl_status interleave_groups(tl_stream *stream, const conv_args *c, const void *grouped) {
    int64_t rows = c->batch * product(c->window.out, 3);
    window single = {{1, 1, rows}, {1, 1, rows}, {1, 1, 1}, {1, 1, 1}, {0, 0, 0}, {1, 1, 1}};
    unfold_job job = {shape_of_window(&single), c->out_channels, c->groups, rows, .from = grouped, .to = c->y};
    return run(stream, "FOLD", c->dtype, job, rows * c->out_channels);
}

static matrix turned(matrix m) { return (matrix){m.data, m.batch_stride, m.column_stride, m.row_stride}; }

tl_status conv_by_unfolding(tl_stream *stream, const conv_args *c) {
    note_path("cuda: conv by unfolding");
    int64_t rows = c->batch * product(c->window.out, 3), outs = c->out_channels / c->groups;
    int64_t length = weight_count(c) / c->out_channels, groups = c->groups, bytes = itemsize(c->dtype);
    SCRATCH memory = {0};
    TRY(cuda_allocate(stream, c->batch * image_patches(c) * bytes, &memory));
    matrix patches = {memory.data, rows * length, length, 1}, w = {c->w, outs * length, length, 1},
           y = {c->y, outs, c->out_channels, 1};
    unfold_job job = {shape_of_window(&c->window), c->in_channels, groups, rows, .from = c->x, .to = memory.data};
    if (c->form == CONV_INPUT_GRAD) {
        TRY(cuda_matmul(stream, &(matmul_args){c->dtype, groups, rows, length, outs, y, w, .out = memory.data}));
        job.from = memory.data;
        job.to = c->x;
        return run(stream, "FOLD", c->dtype, job, c->batch * image_inputs(c));
    }
    TRY(run(stream, "UNFOLD", c->dtype, job, c->batch * image_patches(c)));
    if (c->form == CONV_WEIGHT_GRAD)
        return cuda_matmul(stream,
                           &(matmul_args){c->dtype, groups, outs, length, rows, turned(y), patches, .out = c->w});
    SCRATCH grouped = {0};
    if (groups > 1) TRY(cuda_allocate(stream, rows * c->out_channels * bytes, &grouped));
    void *out = groups > 1 ? grouped.data : c->y;
    TRY(cuda_matmul(stream, &(matmul_args){c->dtype, groups, rows, outs, length, patches, turned(w), .out = out}));
    return groups > 1 ? interleave_groups(stream, c, grouped.data) : TL_OK;
}
