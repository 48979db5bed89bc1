/* Reduces. How the work is shared out fixes the order of the arithmetic, so it depends only on the matrix's two sizes
 * and on the device. */
#include "core/path.h"
#include "cuda/capture.h"
#include "cuda/program.h"

enum {
    LONGEST_CHAIN = 512, /* values that one thread adds in a row, for accuracy */
    LARGEST_STATE = 24,  /* bytes of one reduction in kernels/reduce.cuh */
    ROW_BYTES_IN_FLIGHT = 64,
    COLUMN_BYTES_IN_FLIGHT = 256,
};

/* `steps` is what a thread would take if no run were split, and `wanted` the splits that would fill the device. A split
 * costs a second fold, so it must leave each thread `least_steps`. */
static int64_t count_splits(int64_t blocks, int64_t steps, int64_t wanted, int64_t least_steps) {
    if (blocks > ARRIVAL_COUNTERS) return 1;
    int64_t splits = max64(min64(wanted, steps / least_steps), ceil_div(steps, LONGEST_CHAIN));
    return min64(splits, MAX_GRID_Y);
}

static int64_t processors_of(const tl_stream *stream) { return ((const gpu_stream *)stream)->device->info.processors; }

/* Rows of such a length cannot all be aligned, so a thread gains nothing by taking neighbours. */
static bool is_odd(int64_t rows, int64_t columns) { return rows > 1 && columns % REDUCE_LANES != 0; }

static int lanes_down(int64_t rows, int64_t columns) {
    return is_odd(rows, columns) && columns > 2 * (int64_t)WARP ? 1 : REDUCE_LANES;
}

sharing share_rows(const tl_stream *stream, int64_t rows, int64_t columns) {
    enum { STEPS_EACH = 4, BLOCKS_EACH = 8, NARROWEST = 2 };
    int64_t packs = ceil_div(columns, REDUCE_LANES), filling = processors_of(stream) * BLOCKS_EACH;
    int widest = (int)min64(ceil_log2(packs), ceil_log2(THREADS));
    int64_t threads = is_odd(rows, columns) ? packs : ceil_div(packs, STEPS_EACH);
    int log_width = (int)min64(max64(ceil_log2(threads), NARROWEST), widest);
    while (log_width < widest && rows << log_width < filling * THREADS / 2) log_width++;
    sharing plan = {ceil_div(rows, THREADS >> log_width), 1, log_width};
    if (1 << log_width == THREADS)
        plan.splits = count_splits(rows, ceil_div(packs, THREADS), filling / rows, STEPS_EACH);
    return plan;
}

/* A processor runs one block, or few, so the aim is one whole wave of them, or else several. */
static sharing share_columns(const tl_stream *stream, int64_t rows, int64_t columns) {
    enum { WAVES = 4 };
    int64_t processors = processors_of(stream);
    int log_width = ceil_log2(WARP), widest = ceil_log2(COLUMN_THREADS);
    while (log_width < widest && columns >> (log_width + 1) >= WAVES * processors) log_width++;
    int64_t blocks = ceil_div(columns, (int64_t)1 << log_width), height = (int64_t)lanes_down(rows, columns)
                                                                          << (widest - log_width);
    bool one_wave = processors / blocks * blocks >= processors * 3 / 4;
    int64_t wanted = one_wave ? processors / blocks : ceil_div(WAVES * processors, blocks);
    return (sharing){blocks, count_splits(blocks, ceil_div(rows, height), wanted, 2), log_width};
}

/* A captured stream runs nothing, so the default one clears the counters for it. */
static tl_status make_arrivals(const tl_stream *stream, arena *memory) {
    size_t bytes = ARRIVAL_COUNTERS * sizeof *memory->arrivals;
    CUdeviceptr counters;
    TRY(DRIVER(cuMemAlloc, &counters, bytes));
    TRY(DRIVER(cuMemsetD8Async, counters, 0, bytes, capture_of(stream) ? NULL : stream->native));
    memory->arrivals = (uint32_t *)(uintptr_t)counters;
    return capture_of(stream) ? DRIVER(cuStreamSynchronize, NULL) : TL_OK;
}

tl_status make_meeting_place(tl_stream *stream, int64_t results, block *partials, reduce_grid *grid) {
    arena *own = arena_of((gpu_stream *)stream);
    if (!own) return fail_no_memory(sizeof *own);
    if (!own->arrivals) TRY(make_arrivals(stream, own));
    TRY(cuda_allocate(stream, results * LARGEST_STATE, partials));
    grid->partials = partials->data;
    grid->arrivals = own->arrivals;
    return TL_OK;
}

pass_key *add_reduce_pass(program_key *key, const reduce_args *args, int row_dims, int ndim, bool along_rows) {
    bool reduces = args->reduction_count > 0;
    pass_key *pass = add_pass(key, &args->front, reduces ? &args->back : NULL);
    if (start_form(&pass->front, &args->front, row_dims, ndim) != TL_OK) return NULL;
    if (reduces && start_form(&pass->back, &args->back, 0, args->back.ndim) != TL_OK) return NULL;
    int64_t rows = product(args->front.size, row_dims), columns = product(args->front.size + row_dims, ndim - row_dims);
    choose_access(&pass->front, &args->front, along_rows ? REDUCE_LANES : lanes_down(rows, columns), !along_rows);
    pass->front.ragged = columns % pass->front.lanes != 0;
    if (takes_path("cuda: reduce of odd rows", along_rows && is_odd(rows, columns))) spread_lanes(&pass->front);
    if (pass->front.lanes == 1) note_path("cuda: reduce of single columns");
    choose_unroll(&pass->front, &args->front, along_rows ? ROW_BYTES_IN_FLIGHT : COLUMN_BYTES_IN_FLIGHT);
    pass->reduction_count = args->reduction_count;
    memcpy(pass->reductions, args->reductions, args->reduction_count * sizeof(reduced_step));
    return pass;
}

tl_status cuda_reduce(tl_stream *stream, const reduce_args *args) {
    /* A single column is better taken as a single row. */
    bool turned = !args->along_rows && args->columns == 1, along_rows = args->along_rows || turned;
    int64_t rows = turned ? 1 : args->rows, columns = turned ? args->rows : args->columns;
    int ndim = turned ? args->row_dims : args->front.ndim;

    program_key key;
    start_key(&key, along_rows ? "reduce_rows" : "reduce_columns");
    if (!add_reduce_pass(&key, args, turned ? 0 : args->row_dims, ndim, along_rows)) return tl_last_status();
    layout_words front, back;
    layout_program(&front, gpu_of(stream), &args->front, ndim);
    layout_program(&back, gpu_of(stream), &args->back, args->back.ndim);
    key.wide = front.wide || back.wide;
    const kernel *code = program_kernel(stream, &key, along_rows ? THREADS : COLUMN_THREADS);
    if (!code) return tl_last_status();

    sharing plan = (along_rows ? share_rows : share_columns)(stream, rows, columns);
    reduce_grid grid = {rows, columns, NULL, NULL, plan.log_width};
    SCRATCH partials = {0};
    if (plan.splits > 1) {
        note_path(along_rows ? "cuda: reduce of split rows" : "cuda: reduce of split columns");
        int64_t results = (plan.blocks * plan.splits * args->reduction_count) << (along_rows ? 0 : plan.log_width);
        TRY(make_meeting_place(stream, results, &partials, &grid));
    }
    return kernel_launch(stream, code, plan.blocks, plan.splits,
                         ARGUMENTS(ARG(grid), LAYOUT_ARG(front), LAYOUT_ARG(back)));
}
