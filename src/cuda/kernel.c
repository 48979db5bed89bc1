#include "cuda/kernel.h"

#include <inttypes.h>
#include <stdlib.h>

/* The files of src/cuda/kernels and scalar_math.h, from cmake/embed.cmake. */
extern const int embedded_count;
extern const char *const embedded_names[], *const embedded_texts[];

const char *kernel_type(tl_dtype dtype) { return dtype == TL_BOOL ? "boolean" : tl_dtype_name(dtype); }

void write_heading(FILE *source, const char *name, bool wide) {
    fprintf(source, "#define KERNEL %s\n#define INDEX_BITS %d\n", name, wide ? 64 : 32);
}

/* Machine code loads on any driver of the release. Only a GPU that is newer than NVRTC, or than it
 * pretends to be, needs PTX. */
typedef struct {
    char option[32];
    int capability;
    bool is_ptx;
} target;

static tl_status choose_target(const gpu *device, target *chosen) {
    int wanted = device->info.major * 10 + device->info.minor, best = 0, count = 0, known[64];
    if (nv.nvrtcGetNumSupportedArchs(&count) != 0 || count > COUNT_OF(known) || nv.nvrtcGetSupportedArchs(known) != 0)
        count = 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= wanted && known[i] > best) best = known[i];
    if (best == 0)
        return tl_fail(TL_ERR_DEVICE, "NVRTC %d cannot compile for %s (sm_%d); CUDA 12's libraries serve older GPUs",
                       library_version(TL_LIBRARY_NVRTC) / 10000, device->info.name, wanted);
    chosen->capability = best;
    chosen->is_ptx = best != wanted || device->is_pretending;
    snprintf(chosen->option, sizeof chosen->option, "-arch=%s_%d%s", chosen->is_ptx ? "compute" : "sm", best,
             wanted == 90 ? "a" : ""); /* with the instructions that only sm_90 has */
    return TL_OK;
}

static void fail_with_log(nvrtcProgram unit, const char *name, unsigned result) {
    size_t bytes = 0;
    char *log = nv.nvrtcGetProgramLogSize(unit, &bytes) == 0 ? calloc(bytes + 1, 1) : NULL;
    if (log) nv.nvrtcGetProgramLog(unit, log);
    tl_fail(TL_ERR_DEVICE, "NVRTC could not compile the kernel %s (status %u):\n%s", name, result, log ? log : "");
    free(log);
}

static char *take_image(nvrtcProgram unit, bool is_ptx, size_t *bytes) {
    *bytes = 0;
    (is_ptx ? nv.nvrtcGetPTXSize : nv.nvrtcGetCUBINSize)(unit, bytes);
    char *image = calloc(*bytes + 1, 1);
    if (image)
        (is_ptx ? nv.nvrtcGetPTX : nv.nvrtcGetCUBIN)(unit, image);
    else
        fail_no_memory(*bytes);
    return image;
}

/* Nothing contracts a * b + c by itself, so that fused and unfused maps give the same bits. */
static const char *const fixed_options[] = {"--fmad=false", "-std=c++17", "-default-device"};

/* Gives code for the caller to free, or NULL and a failure. */
static char *compile(const char *source, const char *name, const target *to, size_t *bytes) {
    const char *options[1 + COUNT_OF(fixed_options)] = {to->option};
    memcpy(options + 1, fixed_options, sizeof fixed_options);
    nvrtcProgram unit;
    if (nv.nvrtcCreateProgram(&unit, source, name, embedded_count, embedded_texts, embedded_names) != 0) {
        fail_no_memory(strlen(source));
        return NULL;
    }
    unsigned result = nv.nvrtcCompileProgram(unit, COUNT_OF(options), options);
    if (result != 0) fail_with_log(unit, name, result);
    char *image = result == 0 ? take_image(unit, to->is_ptx, bytes) : NULL;
    nv.nvrtcDestroyProgram(&unit);
    return image;
}

static uint64_t hash_texts(const char *const *texts, int count, uint64_t hash) {
    for (int i = 0; i < count; i++) hash = hash_bytes(texts[i], strlen(texts[i]), hash);
    return hash;
}

/* A text that names everything that the code depends on, for the caller to free. */
static char *disk_key(const char *source, const target *to) {
    static _Atomic uint64_t shared_hash;
    if (!shared_hash)
        shared_hash = hash_texts(embedded_texts, embedded_count, hash_texts(fixed_options, COUNT_OF(fixed_options), 0));
    char *key;
    int length = asprintf(&key, "kernel %d %" PRId64 " %s %" PRIx64 "\n%s", library_version(TL_LIBRARY_NVRTC),
                          library_file_bytes(TL_LIBRARY_NVRTC), to->option, (uint64_t)shared_hash, source);
    return length < 0 ? NULL : key;
}

enum { FIRST_TO_CAPTURE_EARLY_STARTS = 120300 }; /* among drivers */

/* A kernel that is on its way from source to the device. */
typedef struct {
    gpu *device;
    kernel *made;
    target to;
    char name[KERNEL_NAME_BYTES], *source, *disk_key;
} kernel_order;

static void free_order(kernel_order *order) {
    free(order->source);
    free(order->disk_key);
    free(order);
}

static tl_status write_order(kernel_order *order, const void *key, source_writer write) {
    size_t length = 0;
    FILE *text = open_memstream(&order->source, &length);
    if (!text) return fail_no_memory(BUFSIZ);
    write(text, order->name, key);
    bool whole = !ferror(text);
    if (fclose(text) != 0 || !whole) return fail_no_memory(length);
    const char *show = getenv("TALLOW_SHOW_KERNELS");
    if (show && *show && strcmp(show, "0") != 0) fprintf(stderr, "%s\n", order->source);
    TRY(library_open(TL_LIBRARY_NVRTC));
    TRY(choose_target(order->device, &order->to));
    order->made->starts_early =
        order->to.capability >= 90 && library_version(TL_LIBRARY_DRIVER) >= FIRST_TO_CAPTURE_EARLY_STARTS;
    return (order->disk_key = disk_key(order->source, &order->to)) ? TL_OK : fail_no_memory(length);
}

static tl_status take_function(const kernel_order *order, CUmodule module) {
    kernel *made = order->made;
    int blocks_each = 0;
    TRY(DRIVER(cuModuleGetFunction, &made->function, module, order->name));
    if (made->shared_bytes)
        TRY(DRIVER(cuFuncSetAttribute, made->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                   made->shared_bytes));
    TRY(DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks_each, made->function, made->threads,
               made->shared_bytes));
    made->resident_blocks = (int)max64(blocks_each, 1) * order->device->info.processors;
    return TL_OK;
}

static bool load_from_disk(const kernel_order *order, CUmodule *module) {
    char *image = disk_read(order->disk_key);
    bool loaded = image && nv.cuModuleLoadData(module, image) == 0;
    free(image);
    return loaded;
}

static tl_status compile_and_load(const kernel_order *order) {
    size_t bytes = 0;
    CUmodule module = NULL;
    TRY(gpu_make_current(order->device));
    char *image = compile(order->source, order->name, &order->to, &bytes);
    if (!image) return TL_ERR_DEVICE;
    disk_write(order->disk_key, image, bytes);
    tl_status status = DRIVER(cuModuleLoadData, &module, image);
    free(image);
    return status == TL_OK ? take_function(order, module) : status;
}

enum { MOST_COMPILERS = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_is_made = PTHREAD_COND_INITIALIZER;

/* Frees the order. */
static void *fill_order(void *context) {
    kernel_order *order = context;
    if (compile_and_load(order) != TL_OK) order->made->failure = strdup(tl_last_error());
    pthread_mutex_lock(&lock);
    order->made->is_made = true;
    order->device->launcher.compiling--;
    pthread_cond_broadcast(&one_is_made);
    pthread_mutex_unlock(&lock);
    free_order(order);
    return NULL;
}

static void hand_to_a_thread(kernel_order *order) {
    launcher *l = &order->device->launcher;
    int most = (int)min64(usable_cores(), MOST_COMPILERS);
    pthread_mutex_lock(&lock);
    while (l->compiling >= most) pthread_cond_wait(&one_is_made, &lock);
    l->compiling++;
    pthread_mutex_unlock(&lock);
    if (!start_helper(fill_order, order)) fill_order(order);
}

tl_status await_kernel(const kernel *code) {
    if (!code->is_made) {
        pthread_mutex_lock(&lock);
        while (!code->is_made) pthread_cond_wait(&one_is_made, &lock);
        pthread_mutex_unlock(&lock);
    }
    return code->failure ? tl_fail(TL_ERR_DEVICE, "%s", code->failure) : TL_OK;
}

/* A kernel lasts as long as the process. One that has failed is ordered again, but launches may still wait for it. */
static kernel *order_kernel(gpu *device, const void *key, kernel_kind kind) {
    kernel_order *order = calloc(1, sizeof *order);
    kernel *made = calloc(1, sizeof *made);
    if (!order || !made) return free(order), free(made), fail_no_memory(sizeof *order), NULL;
    *made = (kernel){.threads = kind.threads, .shared_bytes = kind.shared_bytes};
    *order = (kernel_order){.device = device, .made = made};
    CUmodule module = NULL;
    tl_status status = write_order(order, key, kind.write);
    if (status == TL_OK && !load_from_disk(order, &module)) return hand_to_a_thread(order), made;
    if (status == TL_OK) status = take_function(order, module);
    free_order(order);
    made->is_made = true;
    return status == TL_OK ? made : (free(made), NULL);
}

const kernel *kernel_get_soon(tl_stream *stream, const void *key, size_t key_bytes, kernel_kind kind) {
    gpu *device = gpu_of(stream);
    if (gpu_make_current(device) != TL_OK) return NULL;
    kernel **known = table_find(&device->kernels, key, key_bytes);
    if (!known && !(known = table_add(&device->kernels, key, key_bytes, &(kernel *){NULL}, sizeof *known))) return NULL;
    if (!*known || ((*known)->is_made && (*known)->failure)) *known = order_kernel(device, key, kind);
    return *known;
}

/* The arguments follow each other in `words`. The driver may read a little past the last. */
typedef struct {
    const kernel *code;
    unsigned blocks[2], starts[MOST_ARGUMENTS];
    uint64_t words[MOST_ARGUMENT_BYTES / 8];
} kernel_job;

static tl_status start_kernel(tl_stream *stream, void *context) {
    kernel_job *job = context;
    const kernel *code = job->code;
    TRY(await_kernel(code));
    void *arguments[MOST_ARGUMENTS];
    for (int i = 0; i < MOST_ARGUMENTS; i++) arguments[i] = job->words + job->starts[i];
    launch_attribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, .value.flag = 1};
    launch_config launch = {{job->blocks[0], job->blocks[1], 1},
                            {code->threads, 1, 1},
                            code->shared_bytes,
                            stream->native,
                            &early,
                            code->starts_early};
    return DRIVER(cuLaunchKernelEx, &launch, code->function, arguments, NULL);
}

tl_status kernel_launch(tl_stream *stream, const kernel *code, int64_t blocks_x, int64_t blocks_y,
                        const argument *arguments) {
    if (blocks_x > INT32_MAX)
        return tl_fail(TL_ERR_UNSUPPORTED, "the work needs %" PRId64 " blocks, more than a GPU can start", blocks_x);
    kernel_job job;
    job.code = code;
    job.blocks[0] = blocks_x, job.blocks[1] = blocks_y;
    int64_t used = 0;
    for (int i = 0; i < MOST_ARGUMENTS; i++) {
        job.starts[i] = used;
        if (arguments[i].bytes) memcpy(job.words + used, arguments[i].data, arguments[i].bytes);
        used += ceil_div((int64_t)arguments[i].bytes, 8);
    }
    return launch_soon(stream, start_kernel, &job, offsetof(kernel_job, words) + (used + UNUSED_WORDS) * 8);
}

static void write_recipe(FILE *source, char name[KERNEL_NAME_BYTES], const void *key) {
    const recipe *what = key;
    snprintf(name, KERNEL_NAME_BYTES, "%s_%s%s%s", what->name, what->op ? what->op : "", what->op ? "_" : "",
             tl_dtype_name(what->dtype));
    write_heading(source, name, what->wide);
    fprintf(source, "#include \"prelude.cuh\"\ntypedef %s T;\n", kernel_type(what->dtype));
    if (what->op) fprintf(source, "#define OP %s\n", what->op);
    for (int i = 0; i < COUNT_OF(what->numbers) && what->numbers[i].name; i++)
        fprintf(source, "constexpr int %s = %" PRId64 ";\n", what->numbers[i].name, what->numbers[i].value);
    fprintf(source, "#include \"%s.cu\"\n", what->name);
}

tl_status run_recipe(tl_stream *stream, const recipe *what, int64_t threads, const argument *arguments) {
    int each = THREADS;
    for (int i = 0; i < COUNT_OF(what->numbers) && what->numbers[i].name; i++)
        if (strcmp(what->numbers[i].name, "BLOCK") == 0) each = (int)what->numbers[i].value;
    const kernel *code = kernel_get_soon(stream, what, sizeof *what, (kernel_kind){write_recipe, each, 0});
    return code ? kernel_launch(stream, code, ceil_div(threads, each), 1, arguments) : tl_last_status();
}
