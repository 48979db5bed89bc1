#include "cuda/device.h"

const tl_backend cuda_backend = {
    .name = "cuda",

    .map = cuda_map,
    .reduce = cuda_reduce,
    .scan = cuda_scan,
    .sort = cuda_sort,
    .gather = cuda_gather,
    .scatter = cuda_scatter,
    .random = cuda_random,
    .matmul = cuda_matmul,
    .conv = cuda_conv,
    .pool = cuda_pool,
    .softmax = cuda_softmax,
    .attention = cuda_attention,
    .has_softmax = cuda_has_softmax,
    .has_attention = cuda_has_attention,
    .finish_launches = cuda_finish_launches,

    .upload = cuda_upload,
    .download = cuda_download,
    .transfer = cuda_transfer,

    .device_count = cuda_device_count,
    .open = cuda_open,
    .describe = cuda_describe,
    .synchronize = cuda_synchronize,
    .library_version = library_version,

    .allocate = cuda_allocate,
    .release = cuda_release,
    .record_stream = cuda_record_stream,
    .memory_stats = cuda_memory_stats,
    .reset_peak_memory = cuda_reset_peak_memory,
    .empty_cache = cuda_empty_cache,
    .allocate_pinned = cuda_allocate_pinned,
    .release_pinned = cuda_release_pinned,

    .stream_new = cuda_stream_new,
    .event_new = cuda_event_new,
    .event_free = cuda_event_free,
    .event_record = cuda_event_record,
    .event_wait = cuda_event_wait,
    .event_query = cuda_event_query,
    .event_elapsed = cuda_event_elapsed,
};
