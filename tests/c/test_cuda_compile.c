/* What can be checked of the CUDA back end with no GPU. A stand-in takes the driver's place, and with it the allocator
 * is tried, and the primitives compile their kernels with the real NVRTC for an old GPU and a new one. */
#include <ftw.h>
#include <unistd.h>

#include "core/alignment.h"
#include "core/distance.h"
#include "core/generator.h"
#include "core/grid.h"
#include "core/recurrence.h"
#include "core/resize.h"
#include "core/segment.h"
#include "core/selection.h"
#include "core/suppression.h"
#include "cuda/conv.h"
#include "cuda/kernel.h"
#include "cuda_cases.h"
#include "fake_driver.h"

static int compilations;
static __typeof__(nv.nvrtcCompileProgram) real_compile;

static unsigned counting_compile(nvrtcProgram unit, int count, const char *const *options) {
    compilations++;
    return real_compile(unit, count, options);
}

static tl_memory_stats stats(void) {
    tl_memory_stats now = {0};
    CHECK_OK(cuda_backend.memory_stats(0, &now));
    return now;
}

static void test_blocks_never_overlap_and_all_come_back(void) {
    block held[40] = {0};
    int64_t bytes[COUNT_OF(held)] = {0};
    for (int round = 0; round < 20000; round++) {
        int64_t i = random_int(0, COUNT_OF(held) - 1);
        cuda_backend.release(held[i]);
        bytes[i] = any_size(12 * (int64_t)MIB);
        if (!CHECK_OK(cuda_backend.allocate(streams[0], bytes[i], &held[i]))) return;
        uintptr_t start = (uintptr_t)held[i].data;
        CHECK(start % 512 == 0 && (uint32_t)start + (size_t)bytes[i] <= segment_bytes[start >> 32]);
        for (int k = 0; k < COUNT_OF(held); k++) {
            uintptr_t other = (uintptr_t)held[k].data;
            CHECK(k == i || !other || other + bytes[k] <= start || start + bytes[i] <= other);
        }
    }
    for (int i = 0; i < COUNT_OF(held); i++) cuda_backend.release(held[i]);
    CHECK_OK(cuda_backend.empty_cache(0));
    CHECK(stats().allocated == 0 && stats().reserved == 0 && stats().peak_allocated > 0);
}

static void test_a_full_device_gives_up_its_cache_and_then_fails(void) {
    block first, second;
    CHECK_OK(cuda_backend.allocate(streams[0], 150 * (size_t)MIB, &first));
    CHECK(cuda_backend.allocate(streams[0], 200 * (size_t)MIB, &second) == TL_ERR_DEVICE_MEMORY);
    CHECK(strstr(tl_last_error(), "CUDA out of memory") && strstr(tl_last_error(), "200.00 MiB"));
    CHECK(cuda_backend.allocate(streams[0], SIZE_MAX, &second) == TL_ERR_DEVICE_MEMORY);
    cuda_backend.release(first);
    if (CHECK_OK(cuda_backend.allocate(streams[0], 200 * (size_t)MIB, &second))) cuda_backend.release(second);
    CHECK_OK(cuda_backend.empty_cache(0));
}

static void test_a_block_waits_for_the_other_streams_that_use_it(void) {
    block first, second, third;
    CHECK_OK(cuda_backend.allocate(streams[0], 100, &first));
    CHECK_OK(cuda_backend.record_stream(first, cuda_backend.stream_new(0, 0)));
    cuda_backend.release(first);
    CHECK_OK(cuda_backend.allocate(streams[0], 100, &second));
    events_reached = true;
    CHECK_OK(cuda_backend.allocate(streams[0], 100, &third));
    CHECK(second.data != first.data && third.data == first.data);
}

static void run_case(primitive which, const any_args *args, double slack, const char *what) {
    for (int i = 0; i < COUNT_OF(streams); i++) {
        int before = launches;
        tl_status status = call(&cuda_backend, streams[i], which, args);
        cuda_backend.finish_launches(streams[i]);
        CHECK_THAT(status == TL_OK && launches > before, "%s: %s", what, tl_last_error());
    }
}

static void run_cases(void (*make)(int), int count) {
    for (int number = 0; number < count; number++) {
        make(number);
        free_buffers();
    }
}

/* Layer norm's shape as phases, and as lists its reduce and its map, over memory that no launch touches. */
static void shared_launches(void) {
    static reduce_args reduce = {.front = {.ndim = 2, .size = {1, 4096}},
                                 .back = {.ndim = 1, .size = {1}},
                                 .row_dims = 1,
                                 .rows = 1,
                                 .columns = 4096,
                                 .along_rows = true};
    static reduce_args map = {.front = {.ndim = 1, .size = {4096}}, .rows = 1, .columns = 4096, .along_rows = true};
    static _Alignas(16) char memory[16];
    add_reduction(&reduce, REDUCE_MOMENTS, add_load(&reduce.front, add_dense(&reduce.front, memory, TL_BFLOAT16)));
    add_store(&reduce.back, add_dense(&reduce.back, memory, TL_FLOAT32), 0);
    int x = add_load(&map.front, add_dense(&map.front, memory, TL_BFLOAT16));
    add_store(&map.front, 0, add_function(&map.front, FN_exp, TL_FLOAT32, TL_BFLOAT16, x, 0, 0));
    for (int i = 0; i < COUNT_OF(streams); i++) {
        CHECK_OK(cuda_backend.phases(streams[i], (pass_list){3, (const reduce_args *[]){&reduce, &reduce, &map}}));
        CHECK_OK(cuda_backend.list(streams[i], (pass_list){2, (const reduce_args *[]){&reduce, &reduce}}));
        CHECK_OK(cuda_backend.list(streams[i], (pass_list){2, (const reduce_args *[]){&map, &map}}));
    }
}

static void random_case(int number) {
    static const tl_dtype dtypes[] = {TL_BFLOAT16, TL_FLOAT64, TL_BOOL, TL_INT32};
    static tl_generator generator;
    random_args args = {{.kind = (random_kind)number}, &generator, dtypes[number], 10, NULL};
    for (int i = 0; i < COUNT_OF(streams); i++) CHECK_OK(cuda_backend.random(streams[i], &args));
}

/* A copy between all the dtypes, over memory that no launch touches. */
static void run_casts(int64_t count) {
    static _Alignas(16) char memory[16];
    any_args args = {.map = {.ndim = 1, .size = {count}}};
    add_load(&args.map, add_dense(&args.map, memory, TL_FLOAT32));
    for (int i = 0; i < 10; i++) add_function(&args.map, FN_copy, math_dtype(nth_dtype(i)), nth_dtype(i + 1), i, 0, 0);
    for (int i = 1; i <= 10; i++) add_store(&args.map, add_dense(&args.map, memory, dtype_of(&args.map, i)), i);
    run_case(MAP, &args, 0, "casts");
}

static void segment_kernels(void) {
    static const tl_dtype dtypes[] = {TL_FLOAT32, TL_BFLOAT16, TL_FLOAT64, TL_BOOL};
    for (int i = 0; i < COUNT_OF(streams); i++)
        for (int k = 0; k < COUNT_OF(dtypes); k++) {
            segment_args args = {dtypes[k], 9, 8 + k / 3, 9, 9, .others = k % 3 == 1 ? dtypes : NULL};
            CHECK_OK(cuda_segment(streams[i], &args));
        }
}

static void window_kernels(void) {
    window w = {{1, 9, 9}, {1, 4, 4}, {1, 3, 3}, {1, 2, 2}, {0, 0, 0}, {1, 1, 1}};
    resizing how = {.filter = CUBIC_FILTER, .in = 9, .out = 4, .scale = 2.25};
    for (int i = 0; i < COUNT_OF(streams); i++) {
        CHECK_OK(cuda_conv(streams[i], &(conv_args){CONV_INPUT_GRAD, TL_BFLOAT16, 2, 3, 6, 3, .window = w}));
        CHECK_OK(cuda_conv(streams[i], &(conv_args){CONV_WEIGHT_GRAD, TL_FLOAT32, 2, 4, 4, 4, .window = w}));
        resize_args args = {how, i ? TL_UINT8 : TL_FLOAT16, i ? TL_UINT8 : TL_FLOAT32, .outer = 5, .inner = 3 + i};
        CHECK_OK(cuda_resize(streams[i], &args));
        grid_args grid = {
            {.mode = GRID_LINEAR, .dims = 2 + i}, i, false, i ? TL_FLOAT64 : TL_FLOAT32, 1, 3, 9, .points = 9};
        CHECK_OK(cuda_grid(streams[i], &grid));
    }
}

/* A sweep of no steps has no product for cuBLASLt. */
static void sequence_and_distance_kernels(void) {
    static _Alignas(16) char memory[16];
    recurrence_args sweep = {TL_FLOAT16, CELL_GRU, 1, .batch = 3, .arrays = {{memory}}};
    for (int i = 0; i < COUNT_OF(streams); i++) {
        tl_dtype dtype = i ? TL_FLOAT32 : TL_FLOAT64;
        sweep.backward = i;
        for (sweep.width = 9; sweep.width < 400; sweep.width += 300) CHECK_OK(cuda_recurrence(streams[i], &sweep));
        CHECK_OK(cuda_alignment(streams[i], &(alignment_args){dtype, 9, 2, 5, .places = 9}));
        distance_args pairs = {dtype, NORM_OTHER, PAIRS_BY_POINT, 3, 1, 9, 9, 9, 1, .grads = i ? memory : NULL};
        CHECK_OK(cuda_distance(streams[i], &pairs));
    }
}

/* Also a long sort, and the two ways to add that the index cases are too small or ragged for. */
static void selection_kernels(void) {
    for (int i = 0; i < COUNT_OF(streams); i++) {
        tl_dtype dtype = i ? TL_BFLOAT16 : TL_INT64;
        CHECK_OK(cuda_select(streams[i], &(select_args){.dtype = dtype, .rows = 1, .length = 99999, .each = 1}));
        CHECK_OK(cuda_search(streams[i], &(search_args){.dtype = TL_FLOAT32, .rows = 1, .length = 9, .each = 9}));
        CHECK_OK(cuda_compact(streams[i], &(compact_args){.dtype = dtype, .length = 9, .chunk_length = 4096}));
        CHECK_OK(cuda_sort(streams[i], &(sort_args){.dtype = dtype, .rows = 1, .length = 999999}));
        for (int64_t picks = 9; picks < 99999; picks *= 9999) {
            index_args args = {2, 1, {picks, 8}, {NULL, dtype, {8, 1}}, {NULL, dtype, {0, 1}}, .op = SCATTER_ADD};
            args.indices[0].values = (operand){NULL, TL_INT64, {1, 0}};
            args.indices[0].bound = args.indices[0].table_stride = 8;
            CHECK_OK(cuda_scatter(streams[i], &args));
        }
    }
}

static int damage_file(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    return kind == FTW_F ? truncate(path, facts->st_size / 2) : 0;
}

static int remove_file(const char *path, const struct stat *facts, int kind, struct FTW *place) { return remove(path); }

/* How many kernels a new process would compile for run_casts. */
static int compilations_from_disk(void) {
    static table earlier[8][COUNT_OF(streams)];
    static int calls;
    for (int i = 0; i < COUNT_OF(streams); i++) {
        earlier[calls][i] = gpu_of(streams[i])->kernels;
        gpu_of(streams[i])->kernels = (table){0};
    }
    CHECK(earlier[calls++][0].count > 0);
    compilations = 0;
    run_casts(1000);
    return compilations;
}

static void test_kernels_are_compiled_once(const char *folder) {
    run_casts(1000);
    compilations = 0;
    run_casts(12345);
    CHECK(compilations == 0);
    run_casts((int64_t)1 << 33);
    CHECK(compilations == COUNT_OF(streams));
    CHECK(compilations_from_disk() == 0);
    CHECK(nftw(folder, damage_file, 4, FTW_PHYS) == 0);
    CHECK(compilations_from_disk() == COUNT_OF(streams));
    CHECK(compilations_from_disk() == 0);
}

int main(void) {
    stand_in_for_the_driver();
    test_blocks_never_overlap_and_all_come_back();
    test_a_full_device_gives_up_its_cache_and_then_fails();
    test_a_block_waits_for_the_other_streams_that_use_it();
    if (library_open(TL_LIBRARY_NVRTC) != TL_OK) {
        printf("skipped: %s\n", tl_last_error());
        return check_status() ? 1 : SKIPPED;
    }
    char folder[] = "/tmp/tallow-kernels-XXXXXX";
    if (!CHECK(mkdtemp(folder) && setenv("TALLOW_CACHE_DIR", folder, 1) == 0)) return 1;
    real_compile = nv.nvrtcCompileProgram;
    nv.nvrtcCompileProgram = counting_compile;

    run_cases(function_case, FUNCTION_CASES);
    run_cases(map_case, 4);
    run_cases(transpose_case, 1);
    run_cases(reduce_case, 4);
    shared_launches();
    run_cases(scan_case, 5);
    run_cases(sort_case, 1);
    run_cases(softmax_case, 2);
    run_cases(index_case, 6);
    segment_kernels();
    selection_kernels();
    sequence_and_distance_kernels();
    run_cases(random_case, 4);
    run_cases(matmul_case, 1);
    run_cases(conv_case, 3);
    window_kernels();
    run_cases(pool_case, 2);
    for (int i = 0; i < COUNT_OF(streams); i++) {
        recipe what = {.name = "hermitian", .dtype = i ? TL_FLOAT32 : TL_FLOAT64, .wide = i};
        CHECK_OK(run_recipe(streams[i], &what, 1, ARGUMENTS(ARG((spectrum_job){0}))));
    }
    for (int i = 0; i < COUNT_OF(streams); i++)
        CHECK_OK(cuda_suppress(streams[i], &(suppression_args){.dtype = i ? TL_FLOAT32 : TL_FLOAT64, .count = 600}));
    test_kernels_are_compiled_once(folder);
    nftw(folder, remove_file, 4, FTW_DEPTH | FTW_PHYS);
    return check_status();
}
