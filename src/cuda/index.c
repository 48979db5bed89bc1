/* Gather and scatter. */
#include "core/path.h"
#include "cuda/program.h"

enum { WIDEST_ELEMENT = 16, MANY_ELEMENTS = 1 << 20 };

/* Where only bytes move and the last dimension is a dense stretch that one index picks, makes its elements as wide as
 * the alignment allows. */
static void widen_elements(index_args *args) {
    int last = args->ndim - 1;
    int64_t bytes = itemsize(args->dense.dtype), strides = args->size[last];
    bool stretch = args->dense.stride[last] == 1 && args->table.stride[last] == 1;
    for (int d = 0; d < last; d++) strides |= args->dense.stride[d] | args->table.stride[d];
    for (int i = 0; i < args->index_count; i++) {
        stretch &= args->indices[i].values.stride[last] == 0;
        strides |= args->indices[i].table_stride;
    }
    uintptr_t starts = (uintptr_t)args->dense.data | (uintptr_t)args->table.data | (uintptr_t)(strides * bytes);
    int64_t factor = stretch ? max64(alignment_of(starts, WIDEST_ELEMENT) / bytes, 1) : 1;
    args->dense.dtype = dtype_of_size(bytes * factor);
    if (factor == 1) return;
    note_path("cuda: index moves wider elements");
    args->size[last] /= factor;
    for (int d = 0; d < last; d++) {
        args->dense.stride[d] /= factor;
        args->table.stride[d] /= factor;
    }
    for (int i = 0; i < args->index_count; i++) args->indices[i].table_stride /= factor;
}

enum { DIMS, INDICES, IN_ORDER, EACH }; /* the numbers of the kernel's recipe */

typedef struct {
    recipe what;
    index_job job;
    layout_words layout;
} index_launch;

static void prepare(index_launch *launch, const gpu *device, const index_args *args) {
    _Static_assert(COUNT_OF(launch->job.indices) == MAX_INDICES, "a job has room for every index");
    int ndim = args->ndim;
    int64_t reach = 0;
    launch->job = (index_job){product(args->size, ndim), device->fault, device->fault_taken, .wrap = args->wrap,
                              .status = args->bad_index};
    layout_start(&launch->layout, ndim, args->size);
    layout_add(&launch->layout, ndim, args->size, &args->dense);
    layout_add(&launch->layout, ndim, args->size, &args->table);
    for (int d = 0; d < ndim; d++) reach += (args->size[d] - 1) * args->table.stride[d];
    for (int i = 0; i < args->index_count; i++) {
        layout_add(&launch->layout, ndim, args->size, &args->indices[i].values);
        launch->job.indices[i].bound = args->indices[i].bound;
        launch->job.indices[i].table_stride = args->indices[i].table_stride;
        launch->job.indices[i].dim = args->indices[i].dim;
        reach += args->indices[i].bound * args->indices[i].table_stride;
    }
    launch->what = (recipe){"index",
                            NULL,
                            args->dense.dtype,
                            launch->layout.wide || is_wide(reach),
                            {[DIMS] = {"DIMS", ndim},
                             [INDICES] = {"INDICES", args->index_count},
                             [IN_ORDER] = {"IN_ORDER", false},
                             [EACH] = {"EACH", 1}}};
}

static tl_status run(tl_stream *stream, index_launch *launch, const char *op, bool in_order) {
    launch->what.op = op;
    launch->what.numbers[IN_ORDER].value = in_order;
    int64_t each = launch->what.numbers[EACH].value;
    if (launch->what.wide) note_path("cuda: index with 64-bit offsets");
    return run_recipe(stream, &launch->what, ceil_div((int64_t)launch->job.count, each),
                      ARGUMENTS(ARG(launch->job), LAYOUT_ARG(launch->layout)));
}

/* Applies the updates of each element in the order of their positions, as the CPU does. */
static tl_status scatter_in_order(tl_stream *stream, index_launch *launch, const char *op) {
    note_path("cuda: scatter in order");
    int64_t count = (int64_t)launch->job.count;
    SCRATCH memory = {0};
    TRY(cuda_allocate(stream, 3 * count * sizeof(int64_t), &memory));
    int64_t *targets = memory.data, *sorted = targets + count, *order = sorted + count;
    launch->job.targets = targets;
    TRY(run(stream, launch, "FIND_TARGETS", false));
    TRY(cuda_sort(stream, &(sort_args){TL_INT64, 1, count, false, targets, sorted, order}));
    launch->job.targets = sorted;
    launch->job.order = order;
    return run(stream, launch, op, true);
}

/* Copies the arguments with at least one dimension. */
static void copy_args(index_args *copy, const index_args *args) {
    memcpy(copy, args, offsetof(index_args, indices) + args->index_count * sizeof *args->indices);
    copy->wrap = args->wrap;
    copy->bad_index = args->bad_index;
    if (args->ndim == 0) copy->size[copy->ndim++] = 1;
}

tl_status cuda_gather(tl_stream *stream, const index_args *args) {
    index_args wide;
    index_launch launch;
    copy_args(&wide, args);
    widen_elements(&wide);
    prepare(&launch, gpu_of(stream), &wide);
    if (takes_path("cuda: gather of several elements a thread", launch.job.count >= MANY_ELEMENTS))
        launch.what.numbers[EACH].value = 4;
    return run(stream, &launch, "GATHER", false);
}

tl_status cuda_scatter(tl_stream *stream, const index_args *args) {
    static const char *const ops[] = {[SCATTER_SET] = "SET",
                                      [SCATTER_ADD] = "ADD",
                                      [SCATTER_MUL] = "MUL",
                                      [SCATTER_MAX] = "MAX",
                                      [SCATTER_MIN] = "MIN"};
    index_args wide;
    index_launch launch;
    copy_args(&wide, args);
    if (args->op == SCATTER_SET) widen_elements(&wide);
    prepare(&launch, gpu_of(stream), &wide);
    bool order_matters = args->op == SCATTER_SET || is_floating(args->dense.dtype);
    if (order_matters && tl_get_setting(TL_SETTING_DETERMINISTIC))
        return scatter_in_order(stream, &launch, ops[args->op]);
    note_path("cuda: scatter by atomics");
    return run(stream, &launch, ops[args->op], false);
}
