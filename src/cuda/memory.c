/* The caching allocator. It takes segments from the driver, cuts them into pieces, and joins free neighbours again.
 *
 * A segment belongs to one stream, so a released piece can be handed out at once: its new work comes after the old.
 * Small requests have segments of their own, so that they never keep a large one from being given back. */
#include <stdlib.h>

#include "cuda/capture.h"

enum {
    GRAIN = 512,
    SMALL_LIMIT = 1 << 20,
    SEGMENT_GRAIN = 2 << 20,
    SHARED_LIMIT = 10 << 20, /* large requests below this share a segment of SHARED_SEGMENT bytes */
    SHARED_SEGMENT = 20 << 20,
};

/* Another stream that a piece is used on. The event is recorded there when the piece is released. */
typedef struct borrower {
    gpu_stream *stream;
    CUevent finished;
    struct borrower *next;
} borrower;

typedef struct piece {
    char *data;
    size_t bytes;
    bool is_free;
    gpu_stream *stream;
    piece_pool *pool;
    struct piece *before, *after; /* in the segment */
    struct piece *next_waiting;
    borrower *uses;
} piece;

/* Where a piece of this size and address stands among the free ones, or would stand. */
static int rank(const piece_pool *pool, size_t bytes, const char *data) {
    int low = 0;
    for (int high = pool->free_count; low < high;) {
        int middle = (low + high) / 2;
        const piece *other = pool->free[middle];
        if (other->bytes < bytes || (other->bytes == bytes && (uintptr_t)other->data < (uintptr_t)data))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void list_as_free(piece *p) {
    piece_pool *pool = p->pool;
    int at = rank(pool, p->bytes, p->data);
    memmove(pool->free + at + 1, pool->free + at, (pool->free_count++ - at) * sizeof(piece *));
    pool->free[at] = p;
    p->is_free = true;
}

static piece *unlist(piece_pool *pool, int at) {
    piece *p = pool->free[at];
    memmove(pool->free + at, pool->free + at + 1, (--pool->free_count - at) * sizeof(piece *));
    p->is_free = false;
    return p;
}

/* The list grows here, so that a release never needs memory. */
static piece *new_piece(gpu_stream *stream, piece_pool *pool) {
    if (pool->piece_count == pool->capacity) {
        int capacity = pool->capacity ? 2 * pool->capacity : 64;
        piece **larger = realloc(pool->free, capacity * sizeof(piece *));
        if (!larger) return NULL;
        pool->free = larger;
        pool->capacity = capacity;
    }
    piece *p = malloc(sizeof *p);
    if (!p) return NULL;
    *p = (piece){.stream = stream, .pool = pool};
    pool->piece_count++;
    return p;
}

static void delete_piece(piece *p) {
    p->pool->piece_count--;
    free(p);
}

/* Frees what lies beyond `bytes`, if the pool could use it. */
static void trim(piece *p, size_t bytes) {
    size_t least = p->pool->is_small ? GRAIN : SMALL_LIMIT + GRAIN;
    piece *rest = p->bytes - bytes >= least ? new_piece(p->stream, p->pool) : NULL;
    if (!rest) return;
    rest->data = p->data + bytes;
    rest->bytes = p->bytes - bytes;
    rest->before = p;
    rest->after = p->after;
    if (rest->after) rest->after->before = rest;
    p->after = rest;
    p->bytes = bytes;
    list_as_free(rest);
}

static void absorb_next(piece *p) {
    piece *next = p->after;
    p->bytes += next->bytes;
    p->after = next->after;
    if (p->after) p->after->before = p;
    delete_piece(next);
}

static void make_free(piece *p) {
    piece_pool *pool = p->pool;
    if (p->after && p->after->is_free) {
        unlist(pool, rank(pool, p->after->bytes, p->after->data));
        absorb_next(p);
    }
    if (p->before && p->before->is_free) {
        p = unlist(pool, rank(pool, p->before->bytes, p->before->data));
        absorb_next(p);
    }
    list_as_free(p);
}

/* Frees the released pieces that other streams have finished with; if `patient`, all of them. */
static void collect_waiting(gpu *device, bool patient) {
    for (piece **link = &device->waiting; *link;) {
        piece *p = *link;
        while (p->uses && (patient ? nv.cuEventSynchronize : nv.cuEventQuery)(p->uses->finished) == 0) {
            borrower *done = p->uses;
            p->uses = done->next;
            nv.cuEventDestroy(done->finished);
            free(done);
        }
        if (p->uses) {
            link = &p->next_waiting;
            continue;
        }
        *link = p->next_waiting;
        make_free(p);
    }
}

static void return_segments(gpu *device, piece_pool *pool) {
    for (int at = pool->free_count - 1; at >= 0; at--) {
        piece *p = pool->free[at];
        if (p->before || p->after) continue;
        nv.cuMemFree(device_address(p->data));
        device->memory.reserved -= p->bytes;
        delete_piece(unlist(pool, at));
    }
}

static bool is_captured_from(const gpu *device, int64_t pool) {
    for (const gpu_capture *capture = device->captures; capture; capture = capture->next)
        if (capture->pool == pool) return true;
    return false;
}

/* Waiting for the device would spoil an open capture, and a graph goes on using the pieces that its capture freed. */
static void return_free_segments(gpu *device) {
    if (device->open_capture) return;
    launcher_wait(&device->launcher);
    nv.cuCtxSynchronize(); /* kernels may still be using free pieces */
    collect_waiting(device, true);
    for (gpu_stream *stream = device->latest_stream; stream; stream = stream->earlier) {
        for (arena *it = &stream->memory; it; it = it->next) {
            if (it != &stream->memory && is_captured_from(device, it->pool)) continue;
            return_segments(device, &it->small);
            return_segments(device, &it->large);
        }
    }
}

static void raise_peak(size_t *peak, size_t now) { *peak = now > *peak ? now : *peak; }

static piece *new_segment(gpu_stream *stream, piece_pool *pool, size_t bytes, CUresult *result) {
    gpu *device = stream->device;
    size_t least = round_up((int64_t)bytes, SEGMENT_GRAIN);
    size_t segment_bytes = bytes > SMALL_LIMIT && bytes < SHARED_LIMIT ? SHARED_SEGMENT : least;
    CUdeviceptr address;
    *result = nv.cuMemAlloc(&address, segment_bytes);
    if (*result == CUDA_ERROR_OUT_OF_MEMORY) {
        return_free_segments(device);
        segment_bytes = least;
        *result = nv.cuMemAlloc(&address, segment_bytes);
    }
    if (*result != 0) return NULL;
    piece *p = new_piece(stream, pool);
    if (!p) {
        nv.cuMemFree(address);
        return NULL;
    }
    p->data = (char *)(uintptr_t)address;
    p->bytes = segment_bytes;
    raise_peak(&device->memory.peak_reserved, device->memory.reserved += segment_bytes);
    return p;
}

static piece *best_fit(piece_pool *pool, size_t bytes) {
    int at = rank(pool, bytes, NULL);
    return at < pool->free_count ? unlist(pool, at) : NULL;
}

arena *arena_of(gpu_stream *stream) {
    const gpu_capture *capture = capture_of(&stream->base);
    if (!capture) return &stream->memory;
    pthread_mutex_lock(&stream->device->memory_lock);
    arena **link = &stream->memory.next;
    while (*link && (*link)->pool != capture->pool) link = &(*link)->next;
    if (!*link && (*link = malloc(sizeof(arena)))) **link = (arena){.small.is_small = true, .pool = capture->pool};
    arena *found = *link;
    pthread_mutex_unlock(&stream->device->memory_lock);
    return found;
}

/* Without a piece, `result` is the driver's fault, or 0 if it was the host that had no memory. */
static piece *take_piece(gpu_stream *stream, size_t bytes, CUresult *result) {
    gpu *device = stream->device;
    *result = CUDA_ERROR_OUT_OF_MEMORY;
    if (bytes > device->info.total_memory) return NULL;
    bytes = round_up(max64((int64_t)bytes, 1), GRAIN);
    arena *from = arena_of(stream);
    if (!from) return *result = 0, NULL;
    piece_pool *pool = bytes <= SMALL_LIMIT ? &from->small : &from->large;

    pthread_mutex_lock(&device->memory_lock);
    if (device->waiting && !device->open_capture) collect_waiting(device, false);
    piece *p = best_fit(pool, bytes);
    if (!p) p = new_segment(stream, pool, bytes, result);
    if (!p) p = best_fit(pool, bytes); /* the attempt has waited for other streams */
    if (p) {
        trim(p, bytes);
        raise_peak(&device->memory.peak_allocated, device->memory.allocated += p->bytes);
    }
    pthread_mutex_unlock(&device->memory_lock);
    return p;
}

bool try_allocate(tl_stream *stream, size_t bytes, block *result) {
    CUresult fault;
    piece *p = take_piece((gpu_stream *)stream, bytes, &fault);
    if (p) *result = (block){p->data, p};
    return p != NULL;
}

static tl_status fail_out_of_memory(const gpu *device, size_t bytes) {
    tl_memory_stats now = {0};
    TRY(cuda_memory_stats(device->index, &now));
    return tl_fail(TL_ERR_DEVICE_MEMORY,
                   "CUDA out of memory: tried to allocate %s on cuda:%d, which has %s free of %s; tensors take %s, and "
                   "%s lies unused between them",
                   bytes_str((double)bytes), device->index, bytes_str((double)now.device_free),
                   bytes_str((double)device->info.total_memory), bytes_str((double)now.allocated),
                   bytes_str((double)(now.reserved - now.allocated)));
}

tl_status cuda_allocate(tl_stream *stream, size_t bytes, block *result) {
    TRY(gpu_make_current(gpu_of(stream)));
    CUresult fault;
    piece *p = take_piece((gpu_stream *)stream, bytes, &fault);
    if (!p && fault == CUDA_ERROR_OUT_OF_MEMORY) return fail_out_of_memory(gpu_of(stream), bytes);
    if (!p) return fault ? driver_failure(fault, "cuMemAlloc") : fail_no_memory(sizeof *p);
    *result = (block){p->data, p};
    return TL_OK;
}

void cuda_release(block memory) {
    piece *p = memory.owner;
    if (!p || cuda_forked) return;
    gpu *device = p->stream->device;
    pthread_mutex_lock(&device->memory_lock);
    device->memory.allocated -= p->bytes;
    for (borrower *other = p->uses; other; other = other->next)
        if (gpu_enter_quietly(other->stream->device) && !capture_of(&other->stream->base))
            nv.cuEventRecord(other->finished, other->stream->base.native);
    if (p->uses) {
        p->next_waiting = device->waiting;
        device->waiting = p;
    } else {
        make_free(p);
    }
    pthread_mutex_unlock(&device->memory_lock);
}

static tl_status add_use(piece *p, gpu_stream *stream) {
    for (borrower *known = p->uses; known; known = known->next)
        if (known->stream == stream) return TL_OK;
    CUevent finished;
    TRY(DRIVER(cuEventCreate, &finished, CU_EVENT_DISABLE_TIMING));
    borrower *added = malloc(sizeof *added);
    if (!added) {
        nv.cuEventDestroy(finished);
        return fail_no_memory(sizeof *added);
    }
    *added = (borrower){stream, finished, p->uses};
    p->uses = added;
    return TL_OK;
}

tl_status cuda_record_stream(block memory, tl_stream *stream) {
    piece *p = memory.owner;
    if (!p || &p->stream->base == stream) return TL_OK;
    TRY(gpu_enter(gpu_of(stream)));
    pthread_mutex_lock(&p->stream->device->memory_lock);
    tl_status status = add_use(p, (gpu_stream *)stream);
    pthread_mutex_unlock(&p->stream->device->memory_lock);
    return status;
}

tl_status cuda_memory_stats(int index, tl_memory_stats *stats) {
    gpu *device = gpu_get(index);
    if (!device) return tl_last_status();
    pthread_mutex_lock(&device->memory_lock);
    *stats = device->memory;
    pthread_mutex_unlock(&device->memory_lock);
    size_t total;
    return DRIVER(cuMemGetInfo, &stats->device_free, &total);
}

void cuda_reset_peak_memory(int index) {
    gpu *device = gpu_if_open(index);
    if (!device || cuda_forked) return;
    pthread_mutex_lock(&device->memory_lock);
    device->memory.peak_allocated = device->memory.allocated;
    device->memory.peak_reserved = device->memory.reserved;
    pthread_mutex_unlock(&device->memory_lock);
}

tl_status cuda_empty_cache(int index) {
    gpu *device = gpu_if_open(index);
    if (!device) return TL_OK;
    TRY(gpu_enter(device));
    pthread_mutex_lock(&device->memory_lock);
    return_free_segments(device);
    pthread_mutex_unlock(&device->memory_lock);
    empty_pinned_cache();
    return TL_OK;
}
