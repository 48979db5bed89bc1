/* Devices: what there is, their memory, and their streams and events. */
#ifndef TALLOW_DEVICE_H
#define TALLOW_DEVICE_H

#include "tallow/base.h"

typedef struct tl_stream tl_stream;
typedef struct tl_event tl_event;

typedef struct tl_device_info {
    char name[256];
    char instruction_set[16]; /* "avx2", "sm_90" */
    int major, minor;         /* a GPU's compute capability */
    int processors;           /* cores, or a GPU's multiprocessors */
    size_t total_memory;
} tl_device_info;

/* In bytes. Reserved memory is what the allocator holds: the allocated blocks, and the free ones that it caches. */
typedef struct tl_memory_stats {
    size_t allocated, peak_allocated;
    size_t reserved, peak_reserved;
    size_t device_free; /* what no process holds */
} tl_memory_stats;

typedef enum tl_library {
    TL_LIBRARY_DRIVER,
    TL_LIBRARY_NVRTC,
    TL_LIBRARY_CUBLAS,
    TL_LIBRARY_CUDNN,
    TL_LIBRARY_NCCL,
    TL_LIBRARY_CUSOLVER,
    TL_LIBRARY_CUFFT,
    TL_LIBRARY_COUNT
} tl_library;

/* How many devices of a type can be used. If none, tl_last_error says why. */
TL_API int tl_device_count(tl_device_type type);

/* How many GPUs there would be, asked of NVML, so that the process can still fork or set CUDA_VISIBLE_DEVICES. It is -1
 * where only tl_device_count can tell, as once the driver has started. */
TL_API int tl_expected_gpu_count(void);

/* Whether this process has used a GPU. */
TL_API bool tl_gpu_is_open(void);

/* The GPU whose memory an address lies in, as tl_from_memory needs to know. */
TL_API tl_status tl_gpu_holding(const void *address, tl_device *device);

/* The calling thread's current device of a type, which an index of -1 stands for. */
TL_API int tl_current_device(tl_device_type type);
TL_API tl_status tl_set_current_device(tl_device device);

/* Where the calling thread makes tensors when no device is named; the CPU at first. */
TL_API tl_device tl_default_device(void);
TL_API void tl_set_default_device(tl_device device);

TL_API tl_status tl_get_device_info(tl_device device, tl_device_info *info);

/* An NVIDIA library's version as major * 10000 + minor * 100 + patch, or 0 if it cannot be loaded. */
TL_API int tl_library_version(tl_library library);

/* Starts all the work that is pending on any device, without waiting for a GPU to finish it. */
TL_API tl_status tl_flush(void);

/* The same for only the work that t's values need. */
TL_API tl_status tl_compute(tl_tensor *t);

/* Runs the device's pending work and waits for all of it. A bad index that a GPU met is reported here. */
TL_API tl_status tl_synchronize(tl_device device);

/* How many kernels and library calls the device has been given so far. */
TL_API int64_t tl_launch_count(tl_device device);

TL_API tl_status tl_get_memory_stats(tl_device device, tl_memory_stats *stats);
TL_API tl_status tl_reset_peak_memory(tl_device device);

/* Gives the allocator's free blocks back to the system. */
TL_API tl_status tl_empty_cache(tl_device device);

/* Streams belong to the library and last as long as the process; tl_stream_new hands out those of a pool in turn. The
 * default stream is the driver's legacy null stream. */
TL_API tl_stream *tl_default_stream(tl_device device);
TL_API tl_stream *tl_stream_new(tl_device device, int priority);
TL_API tl_device tl_stream_device(const tl_stream *stream);
TL_API void *tl_stream_native(const tl_stream *stream); /* the CUstream */

/* The stream that stands for someone else's CUstream, which they must keep for as long as it is used. */
TL_API tl_stream *tl_stream_adopt(tl_device device, void *native);

/* The stream that the calling thread's work on a device goes to. */
TL_API tl_stream *tl_current_stream(tl_device device);
TL_API tl_status tl_set_current_stream(tl_stream *stream);

/* Keeps t's memory from being reused until the work that `stream` has when t is freed has finished. */
TL_API tl_status tl_record_stream(tl_tensor *t, tl_stream *stream);

/* An event marks a point in a stream. Free it with tl_event_free. */
TL_API tl_event *tl_event_new(tl_device device, bool timed);
TL_API void tl_event_free(tl_event *event);
TL_API tl_status tl_event_record(tl_event *event, tl_stream *stream);
TL_API tl_status tl_event_query(tl_event *event, bool *reached);
TL_API tl_status tl_event_elapsed(tl_event *start, tl_event *end, double *milliseconds);

/* Makes `stream`, or the calling thread if it is NULL, wait until the event is reached. */
TL_API tl_status tl_event_wait(tl_event *event, tl_stream *stream);

/* For a host with a lock of its own, such as Python's. A thread calls `release` before it computes or waits for long,
 * and later passes the result to `acquire`. Neither is called while the thread holds a lock that the other needs. */
TL_API void tl_set_host_lock(void *(*release)(void), void (*acquire)(void *state));

#endif
