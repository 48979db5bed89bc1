/* A GPU and its streams, and the functions that fill in cuda_backend. */
#ifndef TALLOW_CUDA_DEVICE_H
#define TALLOW_CUDA_DEVICE_H

#include <pthread.h>

#include "core/backend.h"
#include "core/error.h"
#include "core/integer.h"
#include "cuda/cache.h"
#include "cuda/inventory.h"
#include "cuda/kernels/arguments.h"
#include "cuda/launcher.h"
#include "cuda/library.h"

enum { POOLED_STREAMS = 16, STAGING_PARTS = 8, ARRIVAL_COUNTERS = 1 << 14 };

typedef struct gpu gpu;

/* The free pieces of some segments of memory, in order of size. It has room for all their pieces, free or not. */
typedef struct {
    struct piece **free;
    int free_count, piece_count, capacity;
    bool is_small;
} piece_pool;

/* The memory that a stream's work takes: its own, or what it has of a pool of captures. */
typedef struct arena {
    piece_pool small, large; /* under the device's memory_lock */
    uint32_t *arrivals;      /* reduce_grid's counters, made at first use */
    int64_t pool;
    struct arena *next; /* of the same stream */
} arena;

/* A ring of pinned memory that uploads pass through. A part's event is recorded when the ring moves on from it. */
typedef struct {
    pthread_mutex_t lock;
    char *memory;
    CUevent drained[STAGING_PARTS];
    int part;
    size_t used; /* of that part */
} staging_ring;

typedef struct gpu_stream {
    tl_stream base;
    gpu *device;
    struct gpu_stream *earlier; /* in the list of all the device's */
    bool is_foreign;            /* its owner may wait for it or destroy it at any time, so no launch on it is put off */
    arena memory;
    staging_ring staging;
} gpu_stream;

typedef struct {
    cudnnHandle_t native;
    CUstream stream;
} cudnn_handle;

struct gpu {
    int index;
    tl_device_info info; /* with the compute capability of TALLOW_CUDA_ARCH, if that is set */
    bool is_pretending;
    CUcontext context;
    gpu_stream default_stream, pooled_streams[2][POOLED_STREAMS]; /* of normal and of high priority */
    atomic_uint streams_given[2];
    gpu_stream *_Atomic latest_stream;
    index_fault *fault;    /* in mapped host memory */
    uint32_t *fault_taken; /* on the device: whether a kernel has claimed `fault` */

    pthread_mutex_t memory_lock;
    tl_memory_stats memory;
    struct piece *waiting; /* released, but still in use on another stream */
    struct gpu_capture *captures, *_Atomic open_capture;

    /* Only primitives use these, so the queue's lock guards them. */
    launcher launcher;
    table kernels, matmul_plans, conv_plans;
    cublasLtHandle_t cublas;
    cudnn_handle cudnn[3];    /* these two streams have their own */
    gpu_stream trial_stream;  /* on which plans are tried out of turn */
    gpu_stream second_stream; /* for branch.c, like the event */
    CUevent branch_mark;
    atomic_int cudnn_failures; /* of plans that had been kept */
};

static inline gpu *gpu_of(const tl_stream *stream) { return ((const gpu_stream *)stream)->device; }
static inline CUdeviceptr device_address(const void *pointer) { return (CUdeviceptr)(uintptr_t)pointer; }

/* The largest power of two, up to `most`, that an address or a distance in bytes is a multiple of. */
static inline int64_t alignment_of(uintptr_t bytes, int64_t most) {
    uintptr_t bits = bytes | (uintptr_t)most;
    return (int64_t)(bits & -bits);
}

/* Whether float32 factors may be rounded to TF32. As in PyTorch, recurrent layers have their own say only with cuDNN.
 */
static inline bool allows_tf32(bool recurrent) {
    return tl_get_setting(recurrent && tl_get_setting(TL_SETTING_CUDNN) ? TL_SETTING_RNN_TF32 : TL_SETTING_MATMUL_TF32);
}

/* Calls the driver, and gives a status. */
#define DRIVER(function, ...) driver_status(nv.function(__VA_ARGS__), #function)
tl_status driver_failure(CUresult result, const char *function);
static inline tl_status driver_status(CUresult result, const char *function) {
    return result == 0 ? TL_OK : driver_failure(result, function);
}

/* device.c */

/* Whether this process was forked after the driver had started. It may then not call the driver, or take a lock. */
extern atomic_bool cuda_forked;

tl_status refuse_if_forked(void);

/* Makes the device's context current on this thread, which every call to the driver needs. gpu_enter also waits for the
 * launches that were put off, which every call that has to do with a stream needs. A caller that only adds to a stream
 * enters in passing, which does not end the burst of launches. */
tl_status gpu_make_current(const gpu *device);
tl_status gpu_enter(gpu *device);
tl_status gpu_enter_in_passing(gpu *device);
bool gpu_enter_quietly(gpu *device);
void cuda_finish_launches(const tl_stream *stream);

/* Opens and enters a device, or gives NULL and a failure. */
gpu *gpu_get(int index);

/* The device if it has been opened, or else NULL. An index of -1 asks for any. */
gpu *gpu_if_open(int index);

/* After waiting for the GPU: fails if a kernel has met a bad index, and forgets it. */
tl_status gpu_report_fault(gpu *device);

/* Of the GPUs that the driver has found, or before it has started, of the machine's. */
capability_range gpu_capabilities(void);

int cuda_device_count(void);
int cuda_expected_count(void);
tl_status cuda_find_memory(const void *address, int *index);
tl_stream *cuda_open(int index);
tl_status cuda_describe(int index, tl_device_info *info);
tl_status cuda_synchronize(int index);

/* stream.c */

void add_stream(gpu *device, gpu_stream *stream, CUstream native);
tl_status make_stream(gpu *device, gpu_stream *stream, int priority); /* unless it has been made */
tl_stream *cuda_stream_new(int index, int priority);
tl_stream *cuda_stream_adopt(int index, void *native);

/* branch.c */

tl_stream *cuda_branch(tl_stream *stream);
void cuda_rejoin(tl_stream *stream);

/* memory.c */

tl_status cuda_allocate(tl_stream *stream, size_t bytes, block *result);
void cuda_release(block memory);
tl_status cuda_record_stream(block memory, tl_stream *stream);
tl_status cuda_memory_stats(int index, tl_memory_stats *stats);
void cuda_reset_peak_memory(int index);
tl_status cuda_empty_cache(int index);

/* Where the stream's memory comes from now; NULL if the host has none for the record. */
arena *arena_of(gpu_stream *stream);

/* cuda_allocate on a current device, for a caller that can do without: it reports no failure. */
bool try_allocate(tl_stream *stream, size_t bytes, block *result);

/* A primitive's temporary memory: declared as {0}, it is released at the end of its scope. That is safe while
 * kernels still use it, because only later work on the same stream can be given it. */
#define SCRATCH __attribute__((cleanup(release_scratch))) block
static inline void release_scratch(block *memory) {
    if (memory->owner) cuda_release(*memory);
}

/* pinned.c */

tl_status cuda_allocate_pinned(size_t bytes, block *result);
void cuda_release_pinned(void *owner);
void empty_pinned_cache(void);

/* transfer.c */

tl_status cuda_upload(tl_stream *stream, void *to, const void *from, size_t bytes);
tl_status cuda_download(tl_stream *stream, void *to, const void *from, size_t bytes);
tl_status cuda_transfer(tl_stream *stream, void *to, tl_stream *source, const void *from, size_t bytes);

/* event.c */

tl_event *cuda_event_new(int index, bool timed);
void cuda_event_free(tl_event *event);
tl_status cuda_event_record(tl_event *event, tl_stream *stream);
tl_status cuda_event_wait(tl_event *event, tl_stream *stream);
tl_status cuda_event_query(tl_event *event, bool *reached);
tl_status cuda_event_elapsed(tl_event *start, tl_event *end, double *milliseconds);

/* The primitives. */

tl_status cuda_map(tl_stream *stream, const map_args *args);
tl_status cuda_reduce(tl_stream *stream, const reduce_args *args);
tl_status cuda_phases(tl_stream *stream, pass_list phases);
tl_status cuda_list(tl_stream *stream, pass_list list);
tl_status cuda_scan(tl_stream *stream, const scan_args *args);
tl_status cuda_sort(tl_stream *stream, const sort_args *args);
tl_status cuda_gather(tl_stream *stream, const index_args *args);
tl_status cuda_scatter(tl_stream *stream, const index_args *args);
tl_status cuda_random(tl_stream *stream, const random_args *args);
tl_status cuda_matmul(tl_stream *stream, const matmul_args *args);
tl_status cuda_conv(tl_stream *stream, const conv_args *args);
tl_status cuda_pool(tl_stream *stream, const pool_args *args);
tl_status cuda_fft(tl_stream *stream, const struct fft_args *args);
tl_status cuda_softmax(tl_stream *stream, const softmax_args *args);
tl_status cuda_attention(tl_stream *stream, const attention_args *args);
tl_status cuda_recurrence(tl_stream *stream, const struct recurrence_args *args);
tl_status cuda_alignment(tl_stream *stream, const struct alignment_args *args);
tl_status cuda_distance(tl_stream *stream, const struct distance_args *args);
bool cuda_has_phases(tl_stream *stream, pass_list phases);
bool cuda_has_epilogue(const matmul_args *args, const map_args *map, int product);
tl_status cuda_suppress(tl_stream *stream, const struct suppression_args *args);
tl_status cuda_decompose(tl_stream *stream, const struct decomposition_args *args);
bool cuda_has_softmax(const softmax_args *args);
bool cuda_has_attention(tl_stream *stream, const attention_args *args);

#endif
