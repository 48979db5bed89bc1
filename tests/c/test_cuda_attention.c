/* What can be checked of attention's kernels with no GPU: they compile, they fit, and no length compiles another. */
#include "fake_driver.h"

static int compilations, most_shared_bytes;
static __typeof__(nv.nvrtcCompileProgram) real_compile;

static unsigned counting_compile(nvrtcProgram unit, int count, const char *const *options) {
    compilations++;
    return real_compile ? real_compile(unit, count, options) : 0;
}

static CUresult accept_module(CUmodule *module, const void *image) { return 0; }

static CUresult note_shared_bytes(CUfunction function, unsigned attribute, int bytes) {
    most_shared_bytes = (int)max64(most_shared_bytes, bytes);
    return 0;
}

static tl_stream *gpu_of_capability(int capability) {
    gpu_of(streams[0])->info.major = capability / 10;
    gpu_of(streams[0])->info.minor = capability % 10;
    return streams[0];
}

static attention_args problem(attention_form form, tl_dtype dtype, int64_t width, int64_t queries, int64_t keys) {
    return (attention_args){form, dtype, TL_BOOL, 1, 2, 2, queries, keys, width, width, .scale = 1};
}

static attention_args with_mask_and_dropout(attention_args args) {
    args.masked = true;
    args.operands[MASK].stride[3] = 1;
    args.dropout = 0.1;
    return args;
}

static void run(int capability, attention_args args) {
    tl_stream *stream = gpu_of_capability(capability);
    CHECK(cuda_backend.has_attention(stream, &args));
    CHECK_THAT(cuda_backend.attention(stream, &args) == TL_OK, "sm_%d: %s", capability, tl_last_error());
    cuda_backend.finish_launches(stream);
}

static void test_an_older_gpu_declines(void) {
    attention_args args = problem(ATTENTION_FORWARD, TL_FLOAT16, 64, 100, 100);
    CHECK(!cuda_backend.has_attention(gpu_of_capability(75), &args));
}

static void test_the_kernels_compile(void) {
    run(80, problem(ATTENTION_FORWARD, TL_FLOAT32, 16, 1, 5000));
    run(86, problem(ATTENTION_BACKWARD, TL_FLOAT16, 16, 100, 100));
    run(90, with_mask_and_dropout(problem(ATTENTION_FORWARD, TL_BFLOAT16, 64, 100, 100)));
    run(90, problem(ATTENTION_KEPT, TL_BFLOAT16, 64, 100, 100));
    if (library_version(TL_LIBRARY_NVRTC) >= 130000) run(120, problem(ATTENTION_FORWARD, TL_BFLOAT16, 16, 100, 100));
}

static void test_no_length_compiles_another_kernel(void) {
    int before = compilations;
    for (int64_t length = 1; length < 100000; length = length * 3 + 1)
        run(90, with_mask_and_dropout(problem(ATTENTION_FORWARD, TL_BFLOAT16, 64, length, min64(length, 400))));
    CHECK(compilations == before);
}

/* Only the sizes matter here, so nothing is compiled. */
static void test_every_width_fits_in_shared_memory(int capability, int kibibytes) {
    real_compile = NULL;
    nv.cuModuleLoadData = accept_module;
    most_shared_bytes = 0;
    for (int64_t width = 8; width <= 256; width += 8)
        for (int i = 0; i < 4; i++)
            run(capability,
                problem(i % 2 ? ATTENTION_FORWARD : ATTENTION_BACKWARD, i / 2 ? TL_FLOAT32 : TL_FLOAT16, width, 9, 9));
    CHECK(most_shared_bytes > 0 && most_shared_bytes <= kibibytes << 10);
}

int main(void) {
    stand_in_for_the_driver();
    test_an_older_gpu_declines();
    if (library_open(TL_LIBRARY_NVRTC) != TL_OK) {
        printf("skipped: %s\n", tl_last_error());
        return check_status() ? 1 : SKIPPED;
    }
    setenv("TALLOW_CACHE_DIR", "/dev/null", 1);
    real_compile = nv.nvrtcCompileProgram;
    nv.nvrtcCompileProgram = counting_compile;
    nv.cuFuncSetAttribute = note_shared_bytes;
    test_the_kernels_compile();
    test_no_length_compiles_another_kernel();
    test_every_width_fits_in_shared_memory(86, 99);
    test_every_width_fits_in_shared_memory(90, 227);
    return check_status();
}
