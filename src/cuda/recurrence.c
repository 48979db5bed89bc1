/* Sweeps of recurrent layers. A turn is too short to be worth a launch, or to read the weight from memory. So where the
 * weight fits in the registers of one block, or else of the whole GPU, one launch takes all the turns. */
#include "cuda/kernel.h"

#include "core/path.h"
#include "core/recurrence.h"
#include "cuda/kernels/recurrence_job.h"

enum { SHORTEST_STRETCH = 16, SMALL_ROOM = 64 << 10, COMMON_ROOM = 99 << 10, ALIGNMENT = 256 };

/* What a turn costs on an H100, in nanoseconds or in what a processor gets through in one. */
enum {
    TWO_LAUNCHES = 12000,
    BLOCK_TURN = 100,
    WEIGHTS_PER_NANOSECOND = 80,
    GRID_TURN = 1700,
    BYTES_PER_NANOSECOND = 42
};

/* A kernel's key, which has no gaps. The kernels' files explain the numbers. */
typedef struct {
    const char *name;
    int dtype, cell, width, backward, packed, pitch, threads, parts, units, in_flight, shared_bytes;
} variant;

typedef struct {
    variant code;
    int64_t columns, depth; /* of a turn's product */
    unsigned blocks[3];     /* the last counts the ways that go at once */
} sweep_plan;

static void write_variant(FILE *source, char name[KERNEL_NAME_BYTES], const void *key) {
    const variant *v = key;
    snprintf(name, KERNEL_NAME_BYTES, "%s_%s%s", v->name, v->backward ? "backward_" : "", tl_dtype_name(v->dtype));
    write_heading(source, name, true);
    fprintf(source,
            "#include \"prelude.cuh\"\ntypedef %s T;\nconstexpr int CELL = %d, WIDTH = %d, BACKWARD = %d, PITCH = %d;\n"
            "constexpr int PACKED = %d, BLOCK = %d, PARTS = %d, UNITS = %d, IN_FLIGHT = %d;\n#include \"%s.cu\"\n",
            kernel_type(v->dtype), v->cell, v->width, v->backward, v->pitch, v->packed, v->threads, v->parts, v->units,
            v->in_flight, v->name);
}

/* Each of these two changes the plan only if it suits. */
static bool plan_in_blocks(sweep_plan *plan, const recurrence_args *args, const tl_device_info *info) {
    int64_t groups = ceil_div(plan->columns, QUAD), bytes = itemsize(math_dtype(args->dtype));
    if (groups > THREADS || args->width > THREADS) return false;
    int64_t parts = min64(THREADS / groups, ceil_div(plan->depth, SHORTEST_STRETCH));
    int64_t quads = ceil_div(plan->depth, parts * QUAD), threads = round_up(max64(groups * parts, args->width), WARP);
    int64_t spare = max64(quads - HELD_WORDS / bytes / QUAD, 0) * QUAD * threads;
    int64_t shared_bytes = (parts * (quads + groups) + spare) * QUAD * bytes;
    int64_t cost = ceil_div(args->batch * args->ways, info->processors) *
                   (BLOCK_TURN + plan->columns * plan->depth / WEIGHTS_PER_NANOSECOND);
    if (shared_bytes > (info->major < 8 ? SMALL_ROOM : COMMON_ROOM) || cost > TWO_LAUNCHES) return false;
    variant *v = &plan->code;
    v->name = "recurrence_in_blocks";
    v->pitch = (int)(parts * quads * QUAD), v->threads = (int)threads;
    v->parts = (int)parts, v->shared_bytes = (int)shared_bytes;
    plan->blocks[0] = args->batch, plan->blocks[2] = args->ways;
    return true;
}

static bool plan_across_grid(sweep_plan *plan, const recurrence_args *args, const tl_device_info *info) {
    bool may_round = args->dtype == TL_FLOAT32 && allows_tf32(true);
    if (info->major < 8 || !(is_half(args->dtype) || may_round)) return false;
    int64_t bytes = itemsize(args->dtype), each_chunk = CHUNK_BYTES * THREADS / WARP;
    int64_t chunks = ceil_div(plan->depth * bytes, each_chunk), tiles = ceil_div(args->batch, TILE_SEQUENCES);
    int64_t turn = GRID_TURN + chunks * each_chunk * min64(args->batch, TILE_SEQUENCES) / BYTES_PER_NANOSECOND;
    int64_t best = TWO_LAUNCHES * (int64_t)args->ways;
    variant *v = &plan->code;
    for (int units = 8; units <= THREADS / TILE_SEQUENCES; units *= 2) {
        int64_t slices = ceil_div(args->width, units), held = chunks * (plan->columns / args->width) * units / 2;
        if (held > HELD_WORDS || slices > info->processors) continue;
        int64_t ways = min64(info->processors / slices, args->ways);
        int64_t groups = min64(info->processors / slices / ways, tiles);
        int64_t cost = args->ways / ways * ceil_div(tiles, groups) * turn;
        if (cost >= best) continue;
        best = cost;
        v->name = "recurrence_across_grid";
        v->pitch = (int)(chunks * each_chunk / bytes), v->units = units, v->in_flight = held > 128 ? 3 : 6;
        plan->blocks[0] = slices, plan->blocks[1] = groups, plan->blocks[2] = ways;
    }
    return v->units > 0;
}

typedef struct {
    void *data;
    size_t bytes;
} extent;

static tl_status start_clearing(tl_stream *stream, void *context) {
    const extent *memory = context;
    return DRIVER(cuMemsetD8Async, device_address(memory->data), 0, memory->bytes, stream->native);
}

static tl_status copy_weight(tl_stream *stream, const sweep_plan *plan, void *to, void *from) {
    const variant *v = &plan->code;
    uint8_t dtype = v->dtype, math = math_dtype(v->dtype);
    map_args copy = {.code = {2, {{STEP_LOAD, math, dtype, {0}}, {STEP_STORE, math, dtype, {1, 0}}}},
                     .ndim = 2,
                     .operand_count = 2,
                     .size = {plan->columns, plan->depth},
                     .operands = {{from, v->dtype, {v->backward ? 1 : v->width, v->backward ? v->width : 1}},
                                  {to, v->dtype, {v->pitch, 1}}}};
    return cuda_map(stream, &copy);
}

/* Gives the job its memory, all from one block. */
static tl_status prepare_job(tl_stream *stream, const sweep_plan *plan, recurrence_job *job, block *memory) {
    recurrence_args *args = &job->args;
    int64_t bytes = itemsize(args->dtype), row = plan->code.pitch * bytes;
    int64_t weight = round_up(plan->columns * row, ALIGNMENT), feed = round_up(2 * args->batch * row, ALIGNMENT);
    int64_t counters = round_up(ceil_div(args->batch, TILE_SEQUENCES) * COUNTER_WORDS * 4, ALIGNMENT);
    extent all = {NULL, args->ways * (weight + feed + counters) + args->batch * plan->columns * bytes};
    TRY(cuda_allocate(stream, all.bytes, memory));
    char *next = all.data = memory->data;
    TRY(launch_soon(stream, start_clearing, &all, sizeof all));
    for (int way = 0; way < args->ways; way++, next += weight + feed + counters) {
        TRY(copy_weight(stream, plan, next, args->arrays[way][SWEEP_WEIGHT]));
        args->arrays[way][SWEEP_WEIGHT] = next;
        job->feeds[way] = next + weight;
        job->arrivals[way] = (uint32_t *)(next + weight + feed);
    }
    job->sums = next;
    return TL_OK;
}

typedef struct {
    CUfunction function;
    sweep_plan plan;
    recurrence_job job;
} sweep_launch;

/* Blocks that wait for each other need the driver's promise that they all run at once. */
static tl_status start_sweep(tl_stream *stream, void *context) {
    sweep_launch *it = context;
    const sweep_plan *plan = &it->plan;
    launch_attribute together = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.flag = 1};
    launch_config launch = {{plan->blocks[0], plan->blocks[1], plan->blocks[2]},
                            {plan->code.threads, 1, 1},
                            plan->code.shared_bytes,
                            stream->native,
                            &together,
                            plan->code.units > 0};
    return DRIVER(cuLaunchKernelEx, &launch, it->function, (void *[]){&it->job}, NULL);
}

static tl_status take_each_turn(tl_stream *stream, const sweep_plan *plan, const kernel *code, recurrence_job job) {
    const recurrence_args *args = &job.args;
    int64_t pitch = plan->code.pitch, blocks = ceil_div(args->batch * args->width, THREADS);
    matmul_args product = {.dtype = args->dtype,
                           .batch = 1,
                           .m = args->batch,
                           .n = plan->columns,
                           .k = pitch,
                           .a = {job.feeds[job.first_way], 0, pitch, 1},
                           .b = {args->arrays[job.first_way][SWEEP_WEIGHT], 0, 1, pitch},
                           .out = job.sums,
                           .recurrent = true};
    for (job.turn = 0; job.turn <= args->steps; job.turn++) {
        if (job.turn > 0) TRY(cuda_matmul(stream, &product));
        TRY(kernel_launch(stream, code, blocks, 1, ARGUMENTS(ARG(job))));
    }
    return TL_OK;
}

tl_status cuda_recurrence(tl_stream *stream, const recurrence_args *args) {
    const tl_device_info *info = &gpu_of(stream)->info;
    int64_t gates = GATES_OF(args->cell) * args->width, depth = args->backward ? gates : args->width;
    sweep_launch it = {.job.args = *args};
    it.plan = (sweep_plan){{"recurrence_turn", args->dtype, args->cell, (int)args->width, args->backward,
                            args->starts != NULL, (int)round_up(depth, 8), .threads = THREADS},
                           .columns = args->backward ? args->width : gates,
                           .depth = depth,
                           .blocks = {1, 1, 1}};
    bool at_once = takes_path("cuda: sweep in a block for each sequence", plan_in_blocks(&it.plan, args, info)) ||
                   takes_path("cuda: sweep across the grid", plan_across_grid(&it.plan, args, info));
    const variant *v = &it.plan.code;
    const kernel *code =
        kernel_get_soon(stream, v, sizeof *v, (kernel_kind){write_variant, v->threads, v->shared_bytes});
    if (!code) return tl_last_status();
    TRY(await_kernel(code));
    it.function = code->function;
    SCRATCH memory = {0};
    TRY(prepare_job(stream, &it.plan, &it.job, &memory));
    for (; it.job.first_way < args->ways; it.job.first_way += (int)it.plan.blocks[2]) {
        if (takes_path("cuda: sweep with launches for each turn", !at_once))
            TRY(take_each_turn(stream, &it.plan, code, it.job));
        else
            TRY(launch_soon(stream, start_sweep, &it, sizeof it));
    }
    return TL_OK;
}
