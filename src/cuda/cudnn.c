#include "cuda/cudnn.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_ENGINES = 128, TIMED_ENGINES = 8, TIMED_RUNS = 3, AMPLE_WORKSPACE = 128 << 20 };

static tl_status cudnn_status(unsigned result, const char *function) {
    if (result == 0) return TL_OK;
    return tl_fail(TL_ERR_DEVICE, "cuDNN error: %s (%s returned %u)", nv.cudnnGetErrorString(result), function, result);
}

#define CUDNN(function, ...) cudnn_status(nv.function(__VA_ARGS__), #function)

static descriptor create(descriptor_builder *b, unsigned kind) {
    descriptor made = NULL;
    if (b->result == 0) b->result = nv.cudnnBackendCreateDescriptor(kind, &made);
    if (b->result == 0) b->made[b->count++] = made;
    return made;
}

descriptor build(descriptor_builder *b, unsigned kind, const attribute *attributes) {
    descriptor made = create(b, kind);
    for (const attribute *a = attributes; a->count > 0 && b->result == 0; a++)
        b->result = nv.cudnnBackendSetAttribute(made, a->name, a->type, a->count, a->values);
    if (b->result == 0) b->result = nv.cudnnBackendFinalize(made);
    return made;
}

void destroy_built(descriptor_builder *b) {
    while (b->count > 0) nv.cudnnBackendDestroyDescriptor(b->made[--b->count]);
}

/* How many values were read. */
static int64_t read_attribute(descriptor from, unsigned name, unsigned type, int64_t room, void *values) {
    int64_t count = 0;
    if (nv.cudnnBackendGetAttribute(from, name, type, room, &count, values) != 0) return 0;
    return values ? min64(count, room) : count;
}

static cudnn_handle *handle_of(const tl_stream *stream) {
    gpu *device = gpu_of(stream);
    return &device->cudnn[stream == &device->trial_stream.base ? 1 : stream == &device->second_stream.base ? 2 : 0];
}

/* A plan from the trial stream may be the first that another handle sees. */
tl_status cudnn_enter(tl_stream *stream) {
    cudnn_handle *handle = handle_of(stream);
    TRY(library_open(TL_LIBRARY_CUDNN));
    if (!handle->native) TRY(CUDNN(cudnnCreate, &handle->native));
    if (handle->stream != stream->native) TRY(CUDNN(cudnnSetStream, handle->native, stream->native));
    handle->stream = stream->native;
    return TL_OK;
}

static unsigned execute(const tl_stream *stream, const graph_plan *plan, const graph_memory *memory, void *workspace) {
    int64_t ids[GRAPH_TENSORS], count = 0;
    const void *data[GRAPH_TENSORS];
    for (int i = 0; i < GRAPH_TENSORS; i++) {
        ids[count] = i + 1;
        data[count] = memory->data[i];
        count += data[count] != NULL;
    }
    BUILDER b = {0};
    descriptor pack = BUILD(&b, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
                            {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, ids},
                            {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count, data},
                            {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &workspace});
    return b.result ? b.result : nv.cudnnBackendExecute(handle_of(stream)->native, plan->native, pack);
}

typedef struct {
    graph_plan plan;
    graph_memory memory;
    void *workspace;
} graph_job;

static tl_status start_graph(tl_stream *stream, void *context) {
    const graph_job *job = context;
    TRY(cudnn_enter(stream));
    unsigned result = execute(stream, &job->plan, &job->memory, job->workspace);
    if (result != 0) gpu_of(stream)->cudnn_failures++;
    return cudnn_status(result, "cudnnBackendExecute");
}

tl_status cudnn_run_in(tl_stream *stream, const graph_plan *plan, const graph_memory *memory, void *workspace) {
    return launch_soon(stream, start_graph, &(graph_job){*plan, *memory, workspace}, sizeof(graph_job));
}

tl_status cudnn_run(tl_stream *stream, const graph_plan *plan, const graph_memory *memory) {
    SCRATCH workspace = {0};
    if (plan->workspace_bytes > 0) TRY(cuda_allocate(stream, plan->workspace_bytes, &workspace));
    return cudnn_run_in(stream, plan, memory, workspace.data);
}

/* A plan may own the code of kernels that are still running. */
void cudnn_discard(graph_plan *plan) {
    if (plan->native && nv.cuCtxSynchronize() == 0) nv.cudnnBackendDestroyDescriptor(plan->native);
    *plan = (graph_plan){0};
}

/* Makes a plan from an engine's configuration or from a stored text. */
static bool make_plan(const tl_stream *stream, attribute origin, graph_plan *plan) {
    BUILDER b = {0};
    descriptor native =
        BUILD(&b, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
              {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle_of(stream)->native}, origin);
    if (b.result != 0) return false;
    if (!read_attribute(native, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &plan->workspace_bytes))
        return false;
    plan->native = native;
    b.count = 0; /* it is the caller's now */
    return true;
}

static bool is_acceptable(descriptor configuration, plan_wishes wishes) {
    BUILDER b = {0};
    descriptor engine = create(&b, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    if (b.result ||
        !read_attribute(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &engine))
        return false;
    int64_t number = -1;
    if (wishes.blocked) read_attribute(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &number);
    if (number >= 0 && number < 64 && wishes.blocked >> number & 1) return false;
    unsigned notes[32];
    int64_t count =
        read_attribute(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, COUNT_OF(notes), notes);
    for (int i = 0; i < count; i++) {
        if (notes[i] == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) return false;
        if (notes[i] == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && !wishes.tensor_cores) return false;
        if (notes[i] == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC && wishes.repeatable) return false;
    }
    return true;
}

/* The search for a plan. */
typedef struct {
    tl_stream *stream;
    const graph_memory *memory;
    plan_wishes wishes;
    CUevent marks[TIMED_RUNS + 1];
    graph_plan best;
    float best_time;
    int working;             /* the candidates that have run */
    int64_t unmet_workspace; /* the least that a candidate needed and could not have */
    unsigned result;         /* of the latest request for suggestions */
} search;

/* The shortest of a few runs in milliseconds, or infinity. */
static float time_plan(const search *s, const graph_plan *plan, void *workspace) {
    for (int run = 0; run <= TIMED_RUNS; run++) {
        if (execute(s->stream, plan, s->memory, workspace) != 0) return INFINITY;
        nv.cuEventRecord(s->marks[run], s->stream->native);
    }
    float shortest = INFINITY, time;
    nv.cuEventSynchronize(s->marks[TIMED_RUNS]);
    for (int run = 0; run < TIMED_RUNS; run++)
        if (nv.cuEventElapsedTime(&time, s->marks[run], s->marks[run + 1]) == 0 && time < shortest) shortest = time;
    return shortest;
}

/* Infinity if it does not run, and 0 if it does and time is not measured. */
static float try_plan(search *s, const graph_plan *plan) {
    if (!s->memory) return 0;
    if (s->best.native && plan->workspace_bytes > max64(s->best.workspace_bytes, AMPLE_WORKSPACE)) return INFINITY;
    if (s->unmet_workspace > 0 && plan->workspace_bytes >= s->unmet_workspace) return INFINITY;
    SCRATCH workspace = {0};
    if (plan->workspace_bytes > 0 && !try_allocate(s->stream, plan->workspace_bytes, &workspace)) {
        s->unmet_workspace = plan->workspace_bytes;
        return INFINITY;
    }
    if (s->wishes.timed) return time_plan(s, plan, workspace.data);
    return execute(s->stream, plan, s->memory, workspace.data) == 0 ? 0 : INFINITY;
}

bool cudnn_works(tl_stream *stream, const graph_plan *plan, const graph_memory *memory) {
    return try_plan(&(search){.stream = stream, .memory = memory}, plan) < INFINITY;
}

static void try_engine(search *s, descriptor configuration) {
    graph_plan plan;
    attribute origin = {CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &configuration};
    if (!is_acceptable(configuration, s->wishes) || !make_plan(s->stream, origin, &plan)) return;
    float time = try_plan(s, &plan);
    s->working += time < INFINITY;
    descriptor loser = time < s->best_time ? s->best.native : plan.native;
    if (time < s->best_time) {
        s->best = plan;
        s->best_time = time;
    }
    if (loser) nv.cudnnBackendDestroyDescriptor(loser);
}

static void try_suggestions(search *s, descriptor graph, unsigned mode) {
    BUILDER b = {0};
    descriptor heuristic = BUILD(&b, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
                                 {CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &graph},
                                 {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode});
    s->result = b.result;
    if (b.result != 0) return;
    descriptor engines[MOST_ENGINES];
    int made = 0;
    while (made < MOST_ENGINES &&
           nv.cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, &engines[made]) == 0)
        made++;
    int64_t count =
        read_attribute(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, made, engines);
    for (int i = 0; i < count && s->working < (s->wishes.timed ? TIMED_ENGINES : 1); i++) try_engine(s, engines[i]);
    while (made > 0) nv.cudnnBackendDestroyDescriptor(engines[--made]);
}

static bool lacks_a_part(unsigned result) {
    return result == CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH || result == CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED ||
           result == CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE;
}

tl_status cudnn_choose(tl_stream *stream, const descriptor *operations, int count, plan_wishes wishes,
                       const graph_memory *memory, graph_plan *chosen) {
    BUILDER b = {0};
    descriptor graph = BUILD(&b, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                             {CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, count, operations},
                             {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle_of(stream)->native});
    search s = {.stream = stream, .memory = memory, .wishes = wishes, .best_time = INFINITY, .result = b.result};
    for (int i = 0; i < COUNT_OF(s.marks) && s.wishes.timed; i++)
        s.wishes.timed = nv.cuEventCreate(&s.marks[i], 0) == 0;
    if (b.result == 0) try_suggestions(&s, graph, CUDNN_HEUR_MODE_A);
    if (b.result == 0 && !s.best.native) try_suggestions(&s, graph, CUDNN_HEUR_MODE_FALLBACK);
    for (int i = 0; i < COUNT_OF(s.marks) && s.marks[i]; i++) nv.cuEventDestroy(s.marks[i]);
    *chosen = s.best;
    if (s.best.native) return TL_OK;
    if (lacks_a_part(s.result))
        return tl_fail(TL_ERR_DEVICE,
                       "cuDNN is incomplete (%s): its libcudnn_*.so.9 files must be in one folder and of one release",
                       nv.cudnnGetErrorString(s.result));
    if (s.unmet_workspace == 0) return TL_OK;
    return tl_fail(TL_ERR_DEVICE_MEMORY, "CUDA out of memory: cuDNN needs a workspace of %s on %s",
                   bytes_str((double)s.unmet_workspace), device_str(stream->device));
}

static const char *disk_key(const gpu *device, const void *key, size_t key_bytes) {
    return format_text("plan %zu %zu %s %" PRIx64 " %" PRIx64, nv.cudnnGetVersion(), nv.cudnnGetCudartVersion(),
                       device->info.name, hash_bytes(key, key_bytes, 1), hash_bytes(key, key_bytes, 2));
}

bool cudnn_load(const tl_stream *stream, const void *key, size_t key_bytes, graph_plan *plan) {
    char *text = disk_read(disk_key(gpu_of(stream), key, key_bytes));
    if (!text) return false;
    attribute origin = {CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, (int64_t)strlen(text) + 1,
                        text};
    bool loaded = make_plan(stream, origin, plan);
    free(text);
    return loaded;
}

void cudnn_save(const gpu *device, const void *key, size_t key_bytes, const graph_plan *plan) {
    unsigned name = CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION;
    int64_t bytes = read_attribute(plan->native, name, CUDNN_TYPE_CHAR, 0, NULL);
    char *text = bytes > 0 ? malloc(bytes) : NULL;
    if (text && read_attribute(plan->native, name, CUDNN_TYPE_CHAR, bytes, text) == bytes)
        disk_write(disk_key(device, key, key_bytes), text, bytes);
    free(text);
}
