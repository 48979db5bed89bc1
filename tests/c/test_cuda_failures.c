/* What the CUDA back end does when a launch or a cuDNN engine fails, or memory runs short, shown with stand-ins. */
#include "fake_driver.h"
#include "tallow/tallow.h"

static const tl_device the_gpu = {TL_CUDA, 1};

/* NVRTC */

static unsigned fake_nvrtc_version(int *major, int *minor) { return *major = 13, *minor = 0; }
static unsigned fake_architecture_count(int *count) { return *count = 1, 0; }
static unsigned fake_architectures(int *known) { return *known = 90, 0; }
static unsigned fake_destroy_program(nvrtcProgram *unit) { return 0; }
static unsigned fake_compile(nvrtcProgram unit, int count, const char *const *options) { return 0; }
static unsigned fake_code_bytes(nvrtcProgram unit, size_t *bytes) { return *bytes = 5, 0; }
static unsigned fake_code(nvrtcProgram unit, char *code) { return memcpy(code, "\177ELF", 5), 0; }

static unsigned fake_program(nvrtcProgram *unit, const char *source, const char *name, int count,
                             const char *const *texts, const char *const *names) {
    return *unit = NULL, 0;
}

static void stand_in_for_nvrtc(void) {
    nv.nvrtcVersion = fake_nvrtc_version;
    nv.nvrtcGetNumSupportedArchs = fake_architecture_count;
    nv.nvrtcGetSupportedArchs = fake_architectures;
    nv.nvrtcCreateProgram = fake_program;
    nv.nvrtcDestroyProgram = fake_destroy_program;
    nv.nvrtcCompileProgram = fake_compile;
    nv.nvrtcGetCUBINSize = fake_code_bytes;
    nv.nvrtcGetCUBIN = fake_code;
    library_ready[TL_LIBRARY_NVRTC] = true;
    setenv("TALLOW_CACHE_DIR", "/dev/null/none", 1); /* which cannot be made */
}

/* cuDNN. A descriptor is the place of an engine in the order that they are suggested. */

static const int64_t engines[] = {23, 5, 7}, workspaces[] = {0, 100 * MIB, 0};
static int64_t cudnn_release, broken_engine = -1, latest_engine;

static size_t fake_cudnn_version(void) { return cudnn_release; }
static const char *fake_cudnn_text(unsigned result) { return "broken"; }
static unsigned fake_cudnn_create(cudnnHandle_t *handle) { return *handle = (cudnnHandle_t)&nv, 0; }
static unsigned fake_new_descriptor(unsigned kind, void **made) { return !(*made = calloc(1, sizeof(int))); }
static unsigned fake_free_descriptor(void *which) { return free(which), 0; }
static unsigned fake_finalize(void *which) { return 0; }

static unsigned fake_set(void *which, unsigned name, unsigned type, int64_t count, const void *values) {
    if (name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG) *(int *)which = **(int *const *)values;
    return 0;
}

static unsigned fake_read(void *which, unsigned name, unsigned type, int64_t room, int64_t *count, void *values) {
    int place = *(int *)which, **descriptors = (int **)values;
    *count = name == CUDNN_ATTR_ENGINEHEUR_RESULTS ? COUNT_OF(engines) : name != CUDNN_ATTR_ENGINE_NUMERICAL_NOTE;
    for (int i = 0; name == CUDNN_ATTR_ENGINEHEUR_RESULTS && i < *count; i++) *descriptors[i] = i;
    if (name == CUDNN_ATTR_ENGINECFG_ENGINE) *descriptors[0] = place;
    if (name == CUDNN_ATTR_ENGINE_GLOBAL_INDEX) *(int64_t *)values = engines[place];
    if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) *(int64_t *)values = workspaces[place];
    return 0;
}

static unsigned fake_execute(cudnnHandle_t handle, void *plan, void *pack) {
    latest_engine = engines[*(int *)plan];
    return latest_engine == broken_engine;
}

static void stand_in_for_cudnn(void) {
    nv.cudnnGetVersion = fake_cudnn_version;
    nv.cudnnGetErrorString = fake_cudnn_text;
    nv.cudnnCreate = fake_cudnn_create;
    nv.cudnnBackendCreateDescriptor = fake_new_descriptor;
    nv.cudnnBackendDestroyDescriptor = fake_free_descriptor;
    nv.cudnnBackendFinalize = fake_finalize;
    nv.cudnnBackendSetAttribute = fake_set;
    nv.cudnnBackendGetAttribute = fake_read;
    nv.cudnnBackendExecute = fake_execute;
    library_ready[TL_LIBRARY_CUDNN] = true;
}

/* The engine that a pointwise convolution ends up with, or -1 if it fails. */
static int64_t engine_for(conv_form form, int64_t depth, int64_t batch) {
    window w = {{depth, 4, 4}, {depth, 4, 4}, {1, 1, 1}, {1, 1, 1}, {0, 0, 0}, {1, 1, 1}};
    tl_stream *stream = streams[the_gpu.index];
    tl_status status = cuda_backend.conv(stream, &(conv_args){form, TL_FLOAT16, batch, 8, 8, 1, .window = w});
    return status == TL_OK && cuda_backend.synchronize(the_gpu.index) == TL_OK ? latest_engine : -1;
}

static void test_engines_are_blocked_by_release(void) {
    static const int64_t releases[] = {90701, 90800, 91400, 91500}, forward[] = {23, 5, 5, 23};
    for (int i = 0; i < COUNT_OF(releases); i++) {
        cudnn_release = releases[i];
        CHECK(engine_for(CONV_FORWARD, 2, 1) == forward[i]);
        CHECK(engine_for(CONV_INPUT_GRAD, 2, 1) == 5);
        CHECK(engine_for(CONV_WEIGHT_GRAD, 2, 1) == 23);
        CHECK(engine_for(CONV_FORWARD, 1, 1) == 23 && engine_for(CONV_INPUT_GRAD, 1, 1) == 23);
    }
}

static void test_another_engine_follows_one_that_fails(void) {
    broken_engine = 23;
    CHECK(engine_for(CONV_FORWARD, 1, 2) == 5);
    broken_engine = 5;
    CHECK(engine_for(CONV_FORWARD, 1, 2) == -1 && strstr(tl_last_error(), "broken"));
    CHECK(engine_for(CONV_FORWARD, 1, 2) == 23);
    broken_engine = -1;
}

static void test_another_engine_follows_one_whose_workspace_no_longer_fits(void) {
    CHECK(engine_for(CONV_INPUT_GRAD, 2, 3) == 5);
    block ballast;
    if (!CHECK_OK(cuda_backend.allocate(streams[the_gpu.index], 200 * (size_t)MIB, &ballast))) return;
    CHECK(engine_for(CONV_INPUT_GRAD, 2, 3) == 7);
    cuda_backend.release(ballast);
}

/* The launch that is so many from now is refused. */
static atomic_int until_refusal;

static CUresult fake_text(CUresult result, const char **text) { return *text = "refused", 0; }
static CUresult fake_download(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return memset(to, 0, bytes), 0;
}

static CUresult refusing_launch(const launch_config *launch, CUfunction function, void **arguments, void **extra) {
    return --until_refusal == 0;
}

static bool can_read(tl_tensor *t) {
    float values[4];
    return t && tl_read(t, values, sizeof values) == TL_OK;
}

static tl_tensor *new_ones(void) { return tl_ones(TL_INTS(4), (tl_options){.device = the_gpu}); }

/* Each scan is launched by its own call, and after a burst of them by the second thread. */
static void test_a_late_failure_marks_its_results_and_no_others(void) {
    nv.cuGetErrorString = fake_text;
    nv.cuMemcpyDtoHAsync = fake_download;
    nv.cuLaunchKernelEx = refusing_launch;
    tl_scope scope = tl_scope_begin(NULL);
    tl_tensor *earlier = new_ones();
    CHECK(can_read(earlier));
    until_refusal = 101;
    for (int i = 0; i < 100; i++) earlier = tl_cumsum(earlier, 0, TL_DTYPE_AUTO);
    tl_tensor *lost = tl_cumsum(earlier, 0, TL_DTYPE_AUTO), *derived = tl_neg(lost);
    CHECK(!derived || tl_synchronize(the_gpu) != TL_OK);
    CHECK(strstr(tl_last_error(), "refused"));
    for (int attempt = 0; attempt < 2; attempt++) CHECK(!can_read(lost) && !can_read(derived) && !tl_abs(lost));
    CHECK(can_read(earlier) && can_read(tl_cumsum(earlier, 0, TL_DTYPE_AUTO)) && can_read(new_ones()));
    tl_scope_end(scope);
}

static void test_a_foreign_stream_has_its_launches_when_a_call_returns(void) {
    tl_scope scope = tl_scope_begin(NULL);
    tl_stream *usual = tl_default_stream(the_gpu), *foreign = tl_stream_adopt(the_gpu, &nv);
    CHECK(tl_stream_native(usual) == NULL && tl_stream_adopt(the_gpu, NULL) != foreign);
    CHECK(tl_stream_adopt(the_gpu, &nv) == foreign && tl_stream_native(foreign) == &nv);
    CHECK_OK(tl_set_current_stream(foreign));
    tl_tensor *t = tl_cumsum(new_ones(), 0, TL_DTYPE_AUTO);
    until_refusal = 0;
    for (int i = 1; i <= 100; i++) {
        t = tl_cumsum(t, 0, TL_DTYPE_AUTO);
        if (!CHECK(until_refusal == -i)) break;
    }
    CHECK_OK(tl_set_current_stream(usual));
    tl_scope_end(scope);
}

int main(void) {
    stand_in_for_the_driver();
    stand_in_for_nvrtc();
    stand_in_for_cudnn();
    test_engines_are_blocked_by_release();
    test_another_engine_follows_one_that_fails();
    test_another_engine_follows_one_whose_workspace_no_longer_fits();
    test_a_late_failure_marks_its_results_and_no_others();
    test_a_foreign_stream_has_its_launches_when_a_call_returns();
    return check_status();
}
