/* Runs the same seeded calls on the GPU and the CPU and compares all the memory that they could touch, and then checks
 * what only a GPU has. With an argument, runs only the part of that name. */
#include <sys/wait.h>
#include <unistd.h>

#include "core/generator.h"
#include "cuda_cases.h"

enum { SKIPPED = 77, GUARD = 256, GUARD_BYTE = 0xa5 };

static tl_stream *stream;

/* A buffer's copy on the GPU, between guards that nothing may write. */
typedef struct {
    block memory;
    size_t start, bytes;
    unsigned char *image;
} mirror;

static mirror upload_buffer(int number, bool misaligned) {
    int64_t element_bytes = itemsize(buffers[number].dtype);
    mirror made = {.start = GUARD + misaligned * element_bytes, .bytes = buffer_counts[number] * element_bytes};
    size_t total = made.start + made.bytes + GUARD;
    made.image = memset(malloc(total), GUARD_BYTE, total);
    memcpy(made.image + made.start, buffers[number].data, made.bytes);
    CHECK_OK(cuda_backend.allocate(stream, total, &made.memory));
    CHECK_OK(cuda_backend.upload(stream, made.memory.data, made.image, total));
    return made;
}

/* Points every word of the arguments that is a buffer's address at its mirror. */
static any_args relocate(const any_args *args, const mirror *mirrors) {
    any_args moved = *args;
    for (char *word = (char *)&moved; word < (char *)(&moved + 1); word += sizeof(void *))
        for (int i = 0; i < buffer_count; i++) {
            void *there = (char *)mirrors[i].memory.data + mirrors[i].start;
            if (memcmp(word, &buffers[i].data, sizeof there) == 0) memcpy(word, &there, sizeof there);
        }
    return moved;
}

static bool agrees(scalar got, scalar expected, tl_dtype dtype, double slack) {
    if (same_value(got, expected, dtype)) return true;
    if (slack == 0 || !is_floating(dtype)) return false;
    double unit = dtype == TL_FLOAT64 ? 0x1p-52 : 0x1p-23, size = fabs(expected.real);
    double rounding = dtype == TL_BFLOAT16 ? 0x1p-7 : dtype == TL_FLOAT16 ? 0x1p-10 : 0;
    return is_near(got.real, expected.real, slack * unit * (1 + size) + rounding * size);
}

static void compare_buffer(int number, mirror *copy, double slack, const char *what) {
    size_t end = copy->start + copy->bytes;
    if (!CHECK_OK(cuda_backend.download(stream, copy->image, copy->memory.data, end + GUARD))) return;
    bool guarded = true;
    for (size_t i = 0; i < GUARD; i++) guarded &= copy->image[i] == GUARD_BYTE && copy->image[end + i] == GUARD_BYTE;
    CHECK_THAT(guarded, "%s wrote outside buffer %d", what, number);
    tl_dtype dtype = buffers[number].dtype;
    for (int64_t i = 0; i < buffer_counts[number]; i++) {
        scalar got = scalar_load(copy->image + copy->start + i * itemsize(dtype), dtype);
        scalar expected = scalar_load(element(&buffers[number], i), dtype);
        if (agrees(got, expected, dtype, slack)) continue;
        CHECK_THAT(false, "%s: element %ld of buffer %d (%s) is %.17g, not %.17g", what, (long)i, number,
                   tl_dtype_name(dtype), is_floating(dtype) ? got.real : (double)got.integer,
                   is_floating(dtype) ? expected.real : (double)expected.integer);
        return;
    }
}

static void run_case(primitive which, const any_args *args, double slack, const char *what) {
    char name[256];
    snprintf(name, sizeof name, "%s", what);
    mirror mirrors[COUNT_OF(buffers)];
    bool misaligned = random_int(0, 4) == 0;
    for (int i = 0; i < buffer_count; i++) mirrors[i] = upload_buffer(i, misaligned && random_int(0, 1));
    any_args moved = relocate(args, mirrors);
    tl_status status = call(&cuda_backend, stream, which, &moved);
    bool ran = CHECK_THAT(status == TL_OK, "%s: %s", name, tl_last_error());
    ran &= CHECK_OK(call(&cpu_backend, NULL, which, args));
    for (int i = 0; i < buffer_count; i++) {
        if (ran) compare_buffer(i, &mirrors[i], slack, name);
        cuda_backend.release(mirrors[i].memory);
        free(mirrors[i].image);
    }
}

static block new_block(const void *contents, size_t bytes) {
    block made = {0};
    CHECK_OK(cuda_backend.allocate(stream, bytes, &made));
    if (contents) CHECK_OK(cuda_backend.upload(stream, made.data, contents, bytes));
    return made;
}

/* The same values, as dense halves or as floats that lie turned and in more dimensions, give the same bits. */
static void reduce_order_case(int number) {
    int64_t rows = number < 2 ? 6 : 6000, columns = number < 2 ? 40000 : 72, runs = number % 2 ? rows : columns;
    operand halves = {.data = new_buffer(TL_FLOAT16, rows * columns, TAME), .dtype = TL_FLOAT16};
    float *turned = new_buffer(TL_FLOAT32, rows * columns, TAME), *results[2];
    for (int64_t i = 0; i < rows * columns; i++)
        turned[i % columns * rows + i / columns] = (float)scalar_load(element(&halves, i), TL_FLOAT16).real;
    for (int way = 0; way < 2; way++) {
        block in = way ? new_block(turned, rows * columns * 4) : new_block(halves.data, rows * columns * 2);
        block out = new_block(NULL, 3 * runs * sizeof(float));
        reduce_args args = {.row_dims = 1, .rows = rows, .columns = columns, .along_rows = number % 2};
        args.front = way ? (map_args){.ndim = 3, .size = {rows, columns / 4, 4}}
                         : (map_args){.ndim = 2, .size = {rows, columns}};
        args.back = (map_args){.ndim = 1, .size = {runs}};
        add_load(&args.front, add_dense(&args.front, in.data, way ? TL_FLOAT32 : TL_FLOAT16));
        if (way) args.front.operands[0] = (operand){in.data, TL_FLOAT32, {1, 4 * rows, rows}};
        add_reduction(&args, REDUCE_SUM, 0);
        add_reduction(&args, REDUCE_MOMENTS, 0);
        for (int i = 0; i < 3; i++)
            add_store(&args.back, add_dense(&args.back, (float *)out.data + i * runs, TL_FLOAT32), i);
        results[way] = new_buffer(TL_FLOAT32, 3 * runs, TAME);
        CHECK_OK(cuda_backend.reduce(stream, &args));
        CHECK_OK(cuda_backend.download(stream, results[way], out.data, 3 * runs * sizeof(float)));
        cuda_backend.release(in);
        cuda_backend.release(out);
    }
    CHECK(memcmp((void *)results[0], (void *)results[1], 3 * runs * sizeof(float)) == 0);
}

/* Counts and positions past 2^31, over a broadcast that needs no memory. */
static void huge_case(int number) {
    int64_t rows = 70000, columns = 70001, runs = number % 2 ? rows : columns, length = rows * columns / runs;
    int64_t *sums = new_buffer(TL_INT64, runs, TAME);
    block out = new_block(NULL, runs * sizeof *sums);
    reduce_args args = {
        {.ndim = 2, .size = {rows, columns}, .operand_count = 1, .operands = {{NULL, TL_INT64, {columns, 1}}}},
        {.ndim = 1, .size = {runs}},
        1,
        rows,
        columns,
        .along_rows = number % 2};
    add_reduction(&args, REDUCE_SUM, add_step(&args.front, STEP_INDEX, TL_INT64, TL_INT64, 0, 0, 0));
    add_store(&args.back, add_dense(&args.back, out.data, TL_INT64), 0);
    CHECK_OK(cuda_backend.reduce(stream, &args));
    CHECK_OK(cuda_backend.download(stream, sums, out.data, runs * sizeof *sums));
    int64_t between_runs = number % 2 ? columns : 1, within_run = number % 2 ? 1 : columns;
    for (int64_t i = 0; i < runs; i++)
        if (!CHECK(sums[i] == i * between_runs * length + length * (length - 1) / 2 * within_run)) break;
    cuda_backend.release(out);
}

/* A map writes more than 2^31 bytes, each of which is the low byte of its own position. */
static void huge_map_case(int number) {
    enum { TAIL = 1000 };
    int64_t rows = 50000, columns = 50000 + number, count = rows * columns;
    uint8_t tail[TAIL];
    block out;
    if (cuda_backend.allocate(stream, count, &out) == TL_ERR_DEVICE_MEMORY) return;
    map_args map = {.ndim = 2, .size = {rows, columns}};
    int position = add_step(&map, STEP_INDEX, TL_INT64, TL_INT64, add_dense(&map, NULL, TL_INT64), 0, 0);
    int low_byte = add_function(&map, FN_copy, TL_INT64, TL_UINT8, position, 0, 0);
    add_store(&map, add_dense(&map, out.data, TL_UINT8), low_byte);
    CHECK_OK(cuda_backend.map(stream, &map));
    CHECK_OK(cuda_backend.download(stream, tail, (char *)out.data + count - TAIL, TAIL));
    for (int64_t i = 0; i < TAIL && CHECK(tail[i] == (uint8_t)(count - TAIL + i)); i++) continue;
    cuda_backend.release(out);
}

/* A kernel that starts early must still see all that the one before it wrote: each adds 1 to the other's transpose. */
static void chain_case(int number) {
    enum { LINKS = 200 };
    int64_t side = number ? 1500 : 200, count = side * side;
    float *values = memset(new_buffer(TL_FLOAT32, count, TAME), 0, count * sizeof(float));
    block arrays[] = {new_block(values, count * sizeof(float)), new_block(values, count * sizeof(float))};
    for (int link = 0; link < LINKS; link++) {
        map_args map = {.ndim = 2, .size = {side, side}, .operand_count = 1};
        map.operands[0] = (operand){arrays[link % 2].data, TL_FLOAT32, {1, side}};
        int x = add_load(&map, 0), one = add_constant(&map, TL_FLOAT32, (scalar){.real = 1});
        int sum = add_function(&map, FN_add, TL_FLOAT32, TL_FLOAT32, x, one, 0);
        add_store(&map, add_dense(&map, arrays[1 - link % 2].data, TL_FLOAT32), sum);
        CHECK_OK(cuda_backend.map(stream, &map));
    }
    CHECK_OK(cuda_backend.download(stream, values, arrays[0].data, count * sizeof(float)));
    for (int64_t i = 0; i < count && CHECK(values[i] == LINKS); i++) continue;
    cuda_backend.release(arrays[0]);
    cuda_backend.release(arrays[1]);
}

static operand draw(distribution from, tl_dtype dtype, int64_t count, tl_generator *generator) {
    operand values = {.data = new_buffer(dtype, count, TAME), .dtype = dtype};
    block out = new_block(NULL, count * itemsize(dtype));
    CHECK_OK(cuda_backend.random(stream, &(random_args){from, generator, dtype, count, out.data}));
    CHECK_OK(cuda_backend.download(stream, values.data, out.data, count * itemsize(dtype)));
    cuda_backend.release(out);
    return values;
}

static void distribution_case(int number) {
    enum { COUNT = 200003 };
    static const struct {
        distribution from;
        double mean, variance, low, high;
    } laws[] = {{{.kind = RANDOM_UNIFORM, .a = -1, .b = 3}, 1, 16.0 / 12, -1, 3},
                {{.kind = RANDOM_NORMAL, .a = 2, .b = 3}, 2, 9, -20, 24},
                {{.kind = RANDOM_BERNOULLI, .a = 0.25}, 0.25, 0.1875, 0, 2},
                {{.kind = RANDOM_INTEGER, .low = -2, .range = 7}, 1, 4, -2, 5}};
    static tl_generator generator = {.state.seed = 7};
    int law = number % 4;
    operand values = draw(laws[law].from, nth_floating(number / 4), COUNT, &generator);
    double sum = 0, squares = 0, neighbours = 0, previous = 0, variance = laws[law].variance;
    for (int64_t i = 0; i < COUNT; i++) {
        double value = scalar_load(element(&values, i), values.dtype).real, distance = value - laws[law].mean;
        if (!CHECK(value >= laws[law].low && value < laws[law].high)) return;
        sum += distance;
        squares += distance * distance;
        neighbours += distance * previous;
        previous = distance;
    }
    CHECK_NEAR(sum / COUNT, 0, 0.02 * sqrt(variance));
    CHECK_NEAR(squares / COUNT, variance, 0.02 * variance);
    CHECK_NEAR(neighbours / COUNT, 0, 0.02 * variance);
}

/* The first block is the known answer that Philox's authors publish for a zero key and counter. */
static void stream_of_bits_case(int number) {
    tl_generator generator = {0};
    int64_t count = number ? 100 : 5000,
            *values = draw((distribution){.kind = RANDOM_INTEGER}, TL_INT64, 2, &generator).data;
    CHECK((uint64_t)values[0] == 0x6627e8d5e169c58dU && (uint64_t)values[1] == 0xbc57ac4c9b00dbd8U);
    CHECK(generator.state.counter == 1);
    values = draw((distribution){.kind = RANDOM_PERMUTATION}, TL_INT64, count, &generator).data;
    bool *seen = memset(new_buffer(TL_BOOL, count, TAME), 0, count);
    int64_t unmoved = 0;
    for (int64_t i = 0; i < count && CHECK(values[i] >= 0 && values[i] < count && !seen[values[i]]); i++) {
        seen[values[i]] = true;
        unmoved += values[i] == i;
    }
    CHECK(unmoved < 10);
}

static void bad_index_case(int number) {
    float values[] = {10, 11, 12}, got[3];
    int64_t picks[] = {2, number ? -1 : 3, 0};
    block table = new_block(values, sizeof values), dense = new_block(values, sizeof values);
    block indices = new_block(picks, sizeof picks);
    index_args args = {1,
                       1,
                       {3},
                       {dense.data, TL_FLOAT32, {1}},
                       {table.data, TL_FLOAT32, {0}},
                       {{{indices.data, TL_INT64, {1}}, 3, 1, 4}},
                       .bad_index = number ? TL_ERR_ARGUMENT : TL_ERR_INDEX};
    CHECK_OK(number ? cuda_backend.scatter(stream, &args) : cuda_backend.gather(stream, &args));
    CHECK((number ? cuda_backend.download(stream, got, table.data, sizeof got) : cuda_backend.synchronize(0)) ==
          args.bad_index);
    CHECK(
        strstr(tl_last_error(), format_text("index %ld is out of bounds for dimension 4 with size 3", (long)picks[1])));
    CHECK_OK(cuda_backend.download(stream, got, number ? table.data : dense.data, sizeof got));
    CHECK(got[0] == 12 && got[2] == 10);
    cuda_backend.release(table);
    cuda_backend.release(dense);
    cuda_backend.release(indices);
}

/* More bytes than the staging ring holds go up on one stream, across on another, and down into pinned memory. */
static void copies_case(int number) {
    int64_t count = number ? 1 : 5 << 20, *sent = new_buffer(TL_INT64, count, WILD);
    size_t bytes = count * sizeof *sent;
    tl_stream *other = cuda_backend.stream_new(0, -1);
    tl_event *start = cuda_backend.event_new(0, true), *end = cuda_backend.event_new(0, true);
    block pinned, second = new_block(NULL, bytes), too_much;
    if (!CHECK(other && start && end) || !CHECK_OK(cuda_backend.allocate_pinned(bytes, &pinned))) return;
    CHECK_OK(cuda_backend.event_record(start, stream));
    block first = new_block(sent, bytes);
    CHECK_OK(cuda_backend.transfer(other, second.data, stream, first.data, bytes));
    CHECK_OK(cuda_backend.record_stream(second, other));
    CHECK_OK(cuda_backend.event_record(end, other));
    CHECK_OK(cuda_backend.event_wait(end, stream));
    CHECK_OK(cuda_backend.download(stream, pinned.data, second.data, bytes));
    CHECK(memcmp(pinned.data, sent, bytes) == 0);
    bool reached = false;
    double milliseconds = 0;
    CHECK(cuda_backend.event_query(end, &reached) == TL_OK && reached);
    CHECK(cuda_backend.event_elapsed(start, end, &milliseconds) == TL_OK && milliseconds > 0);
    cuda_backend.event_free(start);
    cuda_backend.event_free(end);
    cuda_backend.release_pinned(pinned.owner);
    cuda_backend.release(first);
    cuda_backend.release(second);

    tl_device_info info;
    tl_memory_stats stats;
    CHECK_OK(cuda_backend.describe(0, &info));
    CHECK(cuda_backend.allocate(stream, info.total_memory, &too_much) == TL_ERR_DEVICE_MEMORY);
    CHECK(cuda_backend.memory_stats(0, &stats) == TL_OK && stats.allocated == 0 && stats.reserved == 0);
}

static void fork_case(int number) {
    block memory = new_block(&number, sizeof number), more;
    pid_t child = fork();
    if (child == 0) {
        cuda_backend.release(memory);
        _exit(cuda_backend.allocate(stream, 1, &more) != TL_ERR_DEVICE || !strstr(tl_last_error(), "forked"));
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK_OK(cuda_backend.synchronize(0));
    cuda_backend.release(memory);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*make)(int);
        int count;
    } parts[] = {
        {"functions", function_case, FUNCTION_CASES},
        {"map", map_case, 40},
        {"transpose", transpose_case, 8},
        {"reduce", reduce_case, 40},
        {"order", reduce_order_case, 4},
        {"huge", huge_case, 2},
        {"huge", huge_map_case, 2},
        {"order", chain_case, 2},
        {"scan", scan_case, 40},
        {"sort", sort_case, 30},
        {"softmax", softmax_case, 20},
        {"index", index_case, 60},
        {"matmul", matmul_case, 120},
        {"conv", conv_case, 72},
        {"pool", pool_case, 32},
        {"random", distribution_case, 16},
        {"random", stream_of_bits_case, 2},
        {"runtime", bad_index_case, 2},
        {"runtime", copies_case, 2},
        {"runtime", fork_case, 1},
    };
    if (cuda_backend.device_count() == 0) {
        printf("skipped: %s\n", tl_last_error());
        return SKIPPED;
    }
    stream = cuda_backend.open(0);
    if (!CHECK_THAT(stream, "%s", tl_last_error())) return 1;
    for (int i = 0; i < COUNT_OF(parts); i++)
        for (int number = 0; number < parts[i].count && (count < 2 || !strcmp(arguments[1], parts[i].name)); number++) {
            parts[i].make(number);
            free_buffers();
        }
    return check_status();
}
