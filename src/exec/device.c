/* Opening devices, and the public calls about them, which must first bring their queues up to date. */
#include "exec/exec.h"
#include "exec/plan.h"

queue queues[QUEUE_COUNT];

static _Thread_local struct {
    tl_device default_device;
    int gpu;
    tl_stream *streams[QUEUE_COUNT]; /* NULL for the default one */
} current;

static const tl_backend *backend_of(tl_device_type type) {
    return type == TL_CPU ? &cpu_backend : type == TL_CUDA ? &cuda_backend : NULL;
}

__attribute__((constructor)) static void create_queues(void) {
    for (int i = 0; i < QUEUE_COUNT; i++) {
        pthread_mutex_init(&queues[i].mutex, NULL);
        queues[i].device = i < 2 ? (tl_device){i ? TL_META : TL_CPU, 0} : (tl_device){TL_CUDA, i - 2};
        queues[i].backend = backend_of(queues[i].device.type);
        queues[i].random_order.refs = 1;
    }
}

int tl_device_count(tl_device_type type) {
    return type == TL_CUDA ? cuda_backend.device_count() : type == TL_CPU || type == TL_META;
}

int tl_expected_gpu_count(void) { return cuda_backend.expected_count ? cuda_backend.expected_count() : -1; }

bool tl_gpu_is_open(void) {
    for (const queue *q = queues; q < queues + QUEUE_COUNT; q++)
        if (q->device.type == TL_CUDA && q->opened) return true;
    return false;
}

tl_status tl_gpu_holding(const void *address, tl_device *device) {
    if (tl_device_count(TL_CUDA) == 0) return tl_last_status();
    device->type = TL_CUDA;
    return cuda_backend.find_memory(address, &device->index);
}

static _Atomic uint64_t opened_queues; /* a bit for each */

static tl_status open_device(queue *unopened) {
    LOCK(q, unopened);
    if (q->opened) return TL_OK;
    if (q->backend) {
        tl_device_info info;
        if (!(q->stream = q->default_stream = q->backend->open(q->device.index))) return tl_last_status();
        TRY(q->backend->describe(q->device.index, &info));
        q->total_memory = info.total_memory;
    }
    if (q->device.type == TL_CPU) guard_queue_against_fork();
    q->opened = true;
    opened_queues |= (uint64_t)1 << (q - queues);
    return TL_OK;
}

/* Fills in the defaults, and checks that the device exists. */
static tl_status name_device(tl_device *device) {
    if (device->type == TL_DEVICE_AUTO) *device = tl_default_device();
    if ((unsigned)device->type >= TL_DEVICE_TYPE_COUNT)
        return tl_fail(TL_ERR_DEVICE, "unknown device type %d", device->type);
    if (device->type != TL_CUDA) return device->index = 0, TL_OK;
    if (device->index < 0) device->index = current.gpu;
    if (device->index < MAX_GPUS && queue_of(*device)->opened) return TL_OK;
    int count = tl_device_count(TL_CUDA);
    if (count == 0) return tl_last_status();
    if (device->index < count) return TL_OK;
    return tl_fail(TL_ERR_DEVICE, "invalid device ordinal: there is no %s, only %d GPU%s", device_str(*device), count,
                   count == 1 ? "" : "s");
}

tl_status resolve_device(tl_device *device) {
    TRY(name_device(device));
    return queue_of(*device)->opened ? TL_OK : open_device(queue_of(*device));
}

bool reports_at_once(tl_device device) { return device.type == TL_CPU; }

int tl_current_device(tl_device_type type) { return type == TL_CUDA ? current.gpu : 0; }
void tl_set_default_device(tl_device device) { current.default_device = device; }

tl_device tl_default_device(void) {
    return current.default_device.type == TL_DEVICE_AUTO ? (tl_device){TL_CPU, 0} : current.default_device;
}

tl_status tl_set_current_device(tl_device device) {
    TRY(name_device(&device));
    if (device.type == TL_CUDA) current.gpu = device.index;
    return TL_OK;
}

/* The queue of a device that has hardware behind it, or NULL. */
static queue *real_queue(tl_device device) {
    if (resolve_device(&device) != TL_OK) return NULL;
    if (device.type == TL_META) return tl_fail(TL_ERR_DEVICE, "the meta device has no hardware"), NULL;
    return queue_of(device);
}

static queue *gpu_queue(tl_device device) {
    queue *q = real_queue(device);
    if (q && !q->backend->stream_new)
        return tl_fail(TL_ERR_DEVICE, "%s has no streams or events", device_str(device)), NULL;
    return q;
}

static tl_status drain(queue *which) {
    if (!which) return tl_last_status();
    LOCK(q, which);
    return run_everything(q);
}

tl_status tl_get_device_info(tl_device device, tl_device_info *info) {
    TRY(name_device(&device));
    if (device.type == TL_META) return tl_fail(TL_ERR_DEVICE, "the meta device has no hardware");
    return backend_of(device.type)->describe(device.index, info);
}

int tl_library_version(tl_library library) { return cuda_backend.library_version(library); }

tl_status tl_flush(void) {
    for (uint64_t left = opened_queues; left; left &= left - 1) TRY(drain(&queues[__builtin_ctzll(left)]));
    return TL_OK;
}

tl_status tl_compute(tl_tensor *t) {
    if (!t || !given(t)) return t ? TL_OK : tl_last_status();
    LOCK(q, queue_of(t->device));
    return t->storage->pending ? queue_prepare(q, t->storage, false) : TL_OK;
}

tl_status tl_synchronize(tl_device device) {
    TRY(resolve_device(&device));
    LOCK(q, queue_of(device));
    TRY(run_everything(q));
    if (!q->backend || !q->backend->synchronize) return TL_OK;
    expect_long_wait();
    return q->backend->synchronize(device.index);
}

int64_t tl_launch_count(tl_device device) {
    if (resolve_device(&device) != TL_OK) return 0;
    LOCK(q, queue_of(device));
    return q->launches;
}

tl_status tl_get_memory_stats(tl_device device, tl_memory_stats *stats) {
    queue *q = real_queue(device);
    TRY(drain(q));
    return q->backend->memory_stats(q->device.index, stats);
}

tl_status tl_reset_peak_memory(tl_device device) {
    queue *q = real_queue(device);
    TRY(drain(q));
    q->backend->reset_peak_memory(q->device.index);
    return TL_OK;
}

tl_status tl_empty_cache(tl_device device) {
    queue *q = real_queue(device);
    TRY(drain(q));
    return q->backend->empty_cache(q->device.index);
}

tl_stream *current_stream(const queue *q) {
    return current.streams[q - queues] ? current.streams[q - queues] : q->default_stream;
}

tl_stream *tl_default_stream(tl_device device) {
    const queue *q = gpu_queue(device);
    return q ? q->default_stream : NULL;
}

tl_stream *tl_current_stream(tl_device device) {
    const queue *q = gpu_queue(device);
    return q ? current_stream(q) : NULL;
}

tl_stream *tl_stream_new(tl_device device, int priority) {
    const queue *q = gpu_queue(device);
    return q ? q->backend->stream_new(q->device.index, priority) : NULL;
}

tl_stream *tl_stream_adopt(tl_device device, void *native) {
    const queue *q = gpu_queue(device);
    return q ? q->backend->stream_adopt(q->device.index, native) : NULL;
}

tl_device tl_stream_device(const tl_stream *stream) { return stream->device; }
void *tl_stream_native(const tl_stream *stream) {
    const tl_backend *backend = queue_of(stream->device)->backend;
    if (backend->finish_launches) backend->finish_launches(stream);
    return stream->native;
}

tl_status tl_set_current_stream(tl_stream *stream) {
    if (!stream) return tl_last_status();
    LOCK(q, queue_of(stream->device));
    current.streams[q - queues] = stream;
    return queue_follow_stream(q);
}

tl_status tl_record_stream(tl_tensor *t, tl_stream *stream) {
    if (!t || !stream) return tl_last_status();
    if (t->device.type != TL_CUDA)
        return tl_fail(TL_ERR_DEVICE, "record_stream: the tensor is on %s", device_str(t->device));
    LOCK(q, queue_of(t->device));
    TRY(queue_prepare(q, t->storage, false));
    t->storage->stream = NULL;
    return t->storage->memory.data ? q->backend->record_stream(t->storage->memory, stream) : TL_OK;
}

tl_event *tl_event_new(tl_device device, bool timed) {
    const queue *q = gpu_queue(device);
    return q ? q->backend->event_new(q->device.index, timed) : NULL;
}

void tl_event_free(tl_event *event) {
    if (event) backend_of(event->device.type)->event_free(event);
}

tl_status tl_event_record(tl_event *event, tl_stream *stream) {
    if (!event || !stream) return tl_last_status();
    TRY(drain(queue_of(stream->device)));
    return backend_of(event->device.type)->event_record(event, stream);
}

tl_status tl_event_wait(tl_event *event, tl_stream *stream) {
    if (!event) return tl_last_status();
    LOCK(q, queue_of(stream ? stream->device : event->device));
    TRY(run_everything(q));
    if (!stream) expect_long_wait();
    return q->backend->event_wait(event, stream);
}

tl_status tl_event_query(tl_event *event, bool *reached) {
    return event ? backend_of(event->device.type)->event_query(event, reached) : tl_last_status();
}

tl_status tl_event_elapsed(tl_event *start, tl_event *end, double *milliseconds) {
    return start && end ? backend_of(start->device.type)->event_elapsed(start, end, milliseconds) : tl_last_status();
}
