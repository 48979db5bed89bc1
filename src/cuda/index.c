/* Gather and scatter. */
#include "core/path.h"
#include "cuda/program.h"

enum { WIDEST_ELEMENT = 16, MANY_ELEMENTS = 1 << 20, LINE_BYTES = 128, CACHED_BYTES = 24 << 20 };
enum { FEWEST_PRIVATE = 1 << 15, PRIVATE_SHARE = 4096, BLOCKS_TO_FILL = 4 };

/* The elements from the first that can be picked from the table to the last. */
static int64_t table_reach(const index_args *args) {
    int64_t reach = 1;
    for (int d = 0; d < args->ndim; d++)
        reach += (args->size[d] - 1) * max64(args->table.stride[d], -args->table.stride[d]);
    for (int i = 0; i < args->index_count; i++) reach += (args->indices[i].bound - 1) * args->indices[i].table_stride;
    return reach;
}

/* Whether the last dimension is a dense stretch that no index varies along. */
static bool moves_rows(const index_args *args) {
    int last = args->ndim - 1;
    bool rows = args->dense.stride[last] == 1 && args->table.stride[last] == 1;
    for (int i = 0; i < args->index_count; i++) rows &= args->indices[i].values.stride[last] == 0;
    return rows;
}

/* The most bytes that can move at once. */
static int64_t widest_element(const index_args *args) {
    int64_t bytes = itemsize(args->dense.dtype), strides = args->size[args->ndim - 1];
    for (int d = 0; d < args->ndim - 1; d++) strides |= args->dense.stride[d] | args->table.stride[d];
    for (int i = 0; i < args->index_count; i++) strides |= args->indices[i].table_stride;
    uintptr_t starts = (uintptr_t)args->dense.data | (uintptr_t)args->table.data | (uintptr_t)(strides * bytes);
    return moves_rows(args) ? max64(alignment_of(starts, WIDEST_ELEMENT), bytes) : bytes;
}

static void widen_elements(index_args *args) {
    int64_t bytes = widest_element(args), factor = bytes / itemsize(args->dense.dtype);
    args->dense.dtype = dtype_of_size(bytes);
    if (factor == 1) return;
    note_path("cuda: index moves wider elements");
    args->size[args->ndim - 1] /= factor;
    for (int d = 0; d < args->ndim - 1; d++) {
        args->dense.stride[d] /= factor;
        args->table.stride[d] /= factor;
    }
    for (int i = 0; i < args->index_count; i++) args->indices[i].table_stride /= factor;
}

static void put_in_front(int64_t *items, int count, int64_t item) {
    memmove(items + 1, items, count * sizeof *items);
    items[0] = item;
}

/* Where rows are added to several times in a table too large for the cache, goes through all the indices for one band
 * of its columns after another. The elements have been widened. */
static bool cut_into_bands(index_args *args) {
    int64_t reach = table_reach(args), width = args->size[args->ndim - 1], line = LINE_BYTES / WIDEST_ELEMENT;
    int64_t bands = ceil_div(reach * WIDEST_ELEMENT, CACHED_BYTES);
    if (bands == 1 || args->ndim != 2 || args->table.stride[0] != 0 || product(args->size, 2) < 2 * reach) return false;
    while (bands * line <= width && width % (bands * line) != 0) bands++;
    if (bands * line > width) return false;
    args->size[1] = width / bands;
    put_in_front(args->dense.stride, 2, width / bands);
    put_in_front(args->table.stride, 2, width / bands);
    for (int i = 0; i < args->index_count; i++) put_in_front(args->indices[i].values.stride, 2, 0);
    put_in_front(args->size, args->ndim++, bands);
    note_path("cuda: scatter adds in bands");
    return true;
}

enum { DIMS, INDICES, WAY, EACH }; /* the numbers of the kernel's recipe */

typedef struct {
    recipe what;
    index_job job;
    layout_words layout;
} index_launch;

static void prepare(index_launch *launch, const gpu *device, const index_args *args) {
    _Static_assert(COUNT_OF(launch->job.indices) == MAX_INDICES, "a job has room for every index");
    int ndim = args->ndim;
    launch->job = (index_job){product(args->size, ndim), device->fault, device->fault_taken, .wrap = args->wrap,
                              .status = args->bad_index};
    for (int d = 0; d < ndim; d++) launch->job.origin -= min64(args->table.stride[d], 0) * (args->size[d] - 1);
    layout_start(&launch->layout, ndim, args->size);
    layout_add(&launch->layout, ndim, args->size, &args->dense);
    layout_add(&launch->layout, ndim, args->size, &args->table);
    for (int i = 0; i < args->index_count; i++) {
        layout_add(&launch->layout, ndim, args->size, &args->indices[i].values);
        launch->job.indices[i].bound = args->indices[i].bound;
        launch->job.indices[i].table_stride = args->indices[i].table_stride;
        launch->job.indices[i].dim = args->indices[i].dim;
    }
    bool several = takes_path("cuda: index moves several elements a thread", launch->job.count >= MANY_ELEMENTS);
    launch->what = (recipe){"index",
                            NULL,
                            args->dense.dtype,
                            launch->layout.wide || is_wide(table_reach(args)),
                            {[DIMS] = {"DIMS", ndim},
                             [INDICES] = {"INDICES", args->index_count},
                             [WAY] = {"WAY", DIRECTLY},
                             [EACH] = {"EACH", several ? 4 : 1}}};
}

static tl_status run(tl_stream *stream, index_launch *launch, const char *op, int way) {
    launch->what.op = op;
    launch->what.numbers[WAY].value = way;
    if (way == IN_ORDER || way == PRIVATELY) launch->what.numbers[EACH].value = way == IN_ORDER ? 1 : 4;
    int64_t count = (int64_t)launch->job.count, threads = ceil_div(count, launch->what.numbers[EACH].value);
    if (way == PRIVATELY)
        threads = min64(count / PRIVATE_SHARE, (int64_t)gpu_of(stream)->info.processors * BLOCKS_TO_FILL) * THREADS;
    if (launch->what.wide) note_path("cuda: index with 64-bit offsets");
    return run_recipe(stream, &launch->what, threads, ARGUMENTS(ARG(launch->job), LAYOUT_ARG(launch->layout)));
}

/* Applies the updates of each element in the order of their positions, as the CPU does. */
static tl_status scatter_in_order(tl_stream *stream, index_launch *launch, const char *op) {
    note_path("cuda: scatter in order");
    int64_t count = (int64_t)launch->job.count;
    SCRATCH memory = {0};
    TRY(cuda_allocate(stream, 3 * count * sizeof(int64_t), &memory));
    int64_t *targets = memory.data, *sorted = targets + count, *order = sorted + count;
    launch->job.targets = targets;
    TRY(run(stream, launch, "FIND_TARGETS", DIRECTLY));
    TRY(cuda_sort(stream, &(sort_args){TL_INT64, 1, count, false, targets, sorted, order}));
    launch->job.targets = sorted;
    launch->job.order = order;
    return run(stream, launch, op, IN_ORDER);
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
    return run(stream, &launch, "GATHER", DIRECTLY);
}

/* Sums are kept privately where many terms meet. Rows crowd the memory less than single elements do. */
static int way_to_add(const gpu *device, const index_args *args) {
    int64_t count = product(args->size, args->ndim), reach = table_reach(args);
    bool crowded = moves_rows(args) ? reach <= PRIVATE_SUMS && count >= 256 * reach : count >= 8 * reach;
    if (takes_path("cuda: scatter adds privately", crowded && count >= FEWEST_PRIVATE)) return PRIVATELY;
    bool has_packs = device->info.major >= 9 && math_dtype(args->dense.dtype) == TL_FLOAT32;
    return has_packs && widest_element(args) == WIDEST_ELEMENT ? IN_PACKS : DIRECTLY;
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
    bool in_order =
        (args->op == SCATTER_SET || is_floating(args->dense.dtype)) && tl_get_setting(TL_SETTING_DETERMINISTIC);
    int way = args->op == SCATTER_ADD && !in_order ? way_to_add(gpu_of(stream), &wide) : DIRECTLY;
    if (args->op == SCATTER_SET || takes_path("cuda: scatter adds packs", way == IN_PACKS)) widen_elements(&wide);
    bool in_bands = way == IN_PACKS && cut_into_bands(&wide);
    prepare(&launch, gpu_of(stream), &wide);
    launch.job.in_bands = in_bands;
    if (way == IN_PACKS) launch.what.dtype = args->dense.dtype;
    if (in_order) return scatter_in_order(stream, &launch, ops[args->op]);
    note_path("cuda: scatter by atomics");
    return run(stream, &launch, ops[args->op], way);
}
