#include "exec/layout.h"

#include <stdlib.h>

#include "core/path.h"
#include "exec/exec.h"

/* Each dimension of a view must step through images alone, channels alone or pixels alone, and never carry over from
 * one into the next. */
static bool translate(const tl_tensor *t, location *at) {
    const int64_t channels = t->storage->hidden.channels, pixels = t->storage->hidden.pixels, image = channels * pixels;
    if (image <= 0 || t->storage->hidden.itemsize != itemsize(t->dtype)) return false;
    int64_t channel = 0, pixel = 0;
    at->offset = 0;
    if (t->offset) {
        channel = t->offset % image / pixels;
        pixel = t->offset % pixels;
        at->offset = t->offset - t->offset % image + pixel * channels + channel;
    }
    for (int i = 0; i < t->ndim; i++) {
        int64_t stride = t->size[i] > 1 ? t->stride[i] : 0;
        if (stride < pixels) {
            at->stride[i] = stride * channels;
            pixel += stride * (t->size[i] - 1);
        } else if (stride < image) {
            at->stride[i] = stride == pixels ? 1 : stride / pixels;
            if (at->stride[i] * pixels != stride) return false;
            channel += at->stride[i] * (t->size[i] - 1);
        } else {
            at->stride[i] = stride;
            if (stride != image && stride % image != 0) return false;
        }
    }
    return channel < channels && pixel < pixels;
}

location locate(const tl_tensor *t) {
    location at;
    if (t->storage->hidden.channels && translate(t, &at)) return at;
    at.offset = t->offset;
    for (int i = 0; i < t->ndim; i++) at.stride[i] = t->stride[i];
    return at;
}

/* Copies (images, rows, columns) elements as (images, columns, rows). */
static tl_status copy_images(queue *q, void *to, void *from, const int64_t size[3], int64_t bytes_each) {
    tl_dtype dtype = bits_dtype(bytes_each);
    int64_t rows = size[1], columns = size[2], image = rows * columns;
    map_args copy = {
        .code = {2, {{STEP_LOAD, math_dtype(dtype), dtype, {0}}, {STEP_STORE, math_dtype(dtype), dtype, {1, 0}}}},
        .ndim = 3,
        .operand_count = 2,
        .size = {size[0], columns, rows},
        .operands = {{from, dtype, {image, 1, columns}}, {to, dtype, {image, rows, 1}}},
    };
    q->launches++;
    return image > 0 ? q->backend->map(q->stream, &copy) : TL_OK;
}

/* Copies a storage so into `bytes` of new memory, which it then keeps, unless it `stays` and the copy is copied back.
 */
static tl_status move_storage(queue *q, tl_storage *storage, size_t bytes, const int64_t size[3], int64_t bytes_each,
                              bool stays) {
    if (!q->backend || (!storage->data && !storage->pending)) return TL_OK;
    TRY(queue_prepare(q, storage, true));
    block moved = {0};
    if (bytes > 0) TRY(q->backend->allocate(q->stream, bytes, &moved));
    tl_status status = copy_images(q, moved.data, storage->data, size, bytes_each);
    if (status == TL_OK && stays)
        status = copy_images(q, storage->data, moved.data, (int64_t[]){1, product(size, 3), 1}, bytes_each);
    if (status == TL_OK && !stays && storage->stream != q->stream && q->backend->record_stream)
        status = q->backend->record_stream(storage->memory, q->stream);
    block unwanted = status == TL_OK && !stays ? storage->memory : moved;
    if (unwanted.data) q->backend->release(unwanted);
    if (status != TL_OK || stays) return status;
    storage->memory = moved;
    storage->data = moved.data;
    storage->stream = q->stream;
    return TL_OK;
}

/* Whether a graph has its address, or will have to work on it as it is now. What a capture makes is its own. */
static bool must_stay(const tl_storage *storage) {
    if (storage->device.type == TL_CPU) return false;
    return open_capture ? storage->capture != open_capture : storage->in_graph;
}

static tl_status transpose_storage(queue *q, tl_storage *storage, int64_t rows, int64_t columns, int64_t bytes_each) {
    int64_t images = (int64_t)storage->bytes / bytes_each / (rows * columns);
    return move_storage(q, storage, storage->bytes, (int64_t[]){images, rows, columns}, bytes_each, must_stay(storage));
}

static tl_status set_size(queue *q, tl_storage *storage, size_t bytes) {
    int64_t kept = min64((int64_t)bytes, (int64_t)storage->bytes), bytes_each = kept % 4 ? 1 : 4;
    TRY(move_storage(q, storage, bytes, (int64_t[]){1, kept / bytes_each, 1}, bytes_each, false));
    storage->shrunk |= bytes < storage->bytes;
    storage->bytes = bytes;
    return TL_OK;
}

tl_status grow_storage(queue *q, tl_storage *storage, size_t bytes) {
    if (storage->data) return set_size(q, storage, bytes);
    storage->bytes = bytes;
    return TL_OK;
}

bool can_resize(const tl_storage *storage) {
    return storage->leases == 0 && storage->data == storage->memory.data && !storage->deleter && !storage->copies;
}

bool tl_is_resizable(const tl_tensor *t) { return t && given(t) && can_resize(t->storage); }

tl_status exec_resize_storage(tl_tensor *t, size_t bytes) {
    LOCK(q, queue_of(t->device));
    tl_storage *storage = t->storage;
    if (bytes == storage->bytes) return TL_OK;
    if (!can_resize(storage))
        return tl_fail(TL_ERR_ARGUMENT, "the storage is not resizable, as its memory is shared with something else");
    if (q->backend && bytes > q->total_memory) return fail_no_memory(bytes);
    if (storage->hidden.channels) TRY(settle(q, storage));
    return set_size(q, storage, bytes);
}

/* A storage that has been settled although a graph expects it in a hidden order. The record has a reference to it. */
typedef struct displaced {
    tl_storage *storage;
    hidden_order order;
    size_t bytes;
    struct displaced *next;
} displaced;

static tl_status note_displaced(queue *q, tl_storage *storage) {
    for (const displaced *known = q->displaced; known; known = known->next)
        if (known->storage == storage) return TL_OK;
    displaced *added = malloc(sizeof *added);
    if (!added) return fail_no_memory(sizeof *added);
    *added = (displaced){storage, storage->hidden, storage->bytes, q->displaced};
    q->displaced = added;
    storage->refs++;
    return TL_OK;
}

tl_status restore_graph_orders(queue *q) {
    for (displaced **link = &q->displaced, *it; (it = *link);) {
        tl_storage *storage = it->storage;
        if (!storage->hidden.channels && storage->bytes == it->bytes) {
            tl_status status = transpose_storage(q, storage, it->order.channels, it->order.pixels, it->order.itemsize);
            if (status != TL_OK && !open_capture) return status; /* a capture has run nothing, and so lost nothing */
            storage->hidden = it->order;
        }
        if (is_watched(storage) && storage_views(storage) > 1) {
            link = &it->next;
            continue;
        }
        *link = it->next;
        storage_release(storage);
        free(it);
    }
    return TL_OK;
}

tl_status settle_watched(queue *q) {
    for (const displaced *it = q->displaced; it; it = it->next) TRY(settle(q, it->storage));
    if (q->displaced) q->backend->finish_launches(q->stream);
    return TL_OK;
}

tl_status settle(queue *q, tl_storage *storage) {
    if (storage->hidden.channels && must_stay(storage)) TRY(note_displaced(q, storage));
    if (storage->hidden.channels)
        TRY(transpose_storage(q, storage, storage->hidden.pixels, storage->hidden.channels, storage->hidden.itemsize));
    storage->hidden.channels = 0;
    storage->settled = true;
    return TL_OK;
}

static tl_status check_inside(const tl_tensor *t) {
    int64_t needed = numel(t) ? (t->offset + span(sizes(t), t->stride)) * itemsize(t->dtype) : 0;
    if ((size_t)needed <= t->storage->bytes) return TL_OK;
    return tl_fail(TL_ERR_ARGUMENT, "a tensor of shape %s needs %s of its storage, which has been resized to %s",
                   shape_str(t), bytes_str((double)needed), bytes_str((double)t->storage->bytes));
}

tl_status settle_if_needed(queue *q, const tl_tensor *t) {
    location at;
    if (t->storage->shrunk) TRY(check_inside(t));
    if (!t->storage->hidden.channels || numel(t) == 0 || translate(t, &at)) return TL_OK;
    note_path("any: a view settles a hidden order");
    return settle(q, t->storage);
}

bool is_hidden_image(const tl_tensor *t) {
    return t->storage->hidden.channels && t->ndim >= 3 && t->size[1] > 1 && t->stride[1] == t->storage->hidden.pixels;
}

static int64_t pixels_of(const tl_tensor *t) { return product(t->size + 2, t->ndim - 2); }

static bool gains_from_hiding(const tl_tensor *t) {
    return t->ndim >= 3 && t->size[0] > 0 && t->size[1] > 1 && pixels_of(t) > 1 && has_arithmetic(t->dtype) &&
           tl_get_setting(TL_SETTING_LAYOUT) && is_contiguous(t);
}

tl_tensor *with_hidden_order(tl_tensor *t) {
    if (!t || !gains_from_hiding(t)) return t;
    t->storage->hidden.channels = t->size[1];
    t->storage->hidden.pixels = pixels_of(t);
    t->storage->hidden.itemsize = itemsize(t->dtype);
    return t;
}

tl_tensor *with_order_of(tl_tensor *t, const tl_tensor *model) {
    const tl_storage *from = model->storage;
    if (!t || !from->hidden.channels || t->storage->hidden.channels || t->ndim != model->ndim) return t;
    bool is_twin = has_arithmetic(t->dtype) && numel(model) * from->hidden.itemsize == (int64_t)from->bytes;
    for (int i = 0; is_twin && i < t->ndim; i++)
        is_twin = t->size[i] == model->size[i] && (t->size[i] == 1 || t->stride[i] == model->stride[i]);
    if (!is_twin) return is_hidden_image(model) ? with_hidden_order(t) : t;
    t->storage->hidden = from->hidden;
    t->storage->hidden.itemsize = itemsize(t->dtype);
    return t;
}

tl_status exec_hide(tl_tensor *t) {
    LOCK(q, queue_of(t->device));
    tl_storage *storage = t->storage;
    if (storage->hidden.channels || storage->settled || is_watched(storage) || must_stay(storage)) return TL_OK;
    if (!gains_from_hiding(t)) return TL_OK;
    if (storage->bytes != (size_t)(numel(t) * itemsize(t->dtype))) return TL_OK;
    TRY(transpose_storage(q, storage, t->size[1], pixels_of(t), itemsize(t->dtype)));
    note_path("any: a storage moves into hidden order");
    with_hidden_order(t);
    return TL_OK;
}

bool lies_dense(const tl_tensor *t, dim_order order) {
    location at = locate(t);
    return is_dense_in(sizes(t), at.stride, order);
}

bool exec_lies_row_major(const tl_tensor *t) {
    LOCK(q, queue_of(t->device));
    return lies_dense(t, row_major_order());
}

tl_tensor *dense_output(queue *q, tl_tensor *t, dim_order order) {
    if (!t || settle_for(q, t) != TL_OK) return NULL;
    return lies_dense(t, order) ? t : exec_empty_in(sizes(t), order, t->dtype, t->device);
}

tl_tensor *dense_input(queue *q, tl_tensor *t, dim_order order) {
    tl_tensor *dense = dense_output(q, t, order);
    return !dense || dense == t || exec_copy(dense, t) == TL_OK ? dense : NULL;
}

tl_status finish_output(tl_tensor *t, tl_tensor *computed) { return computed == t ? TL_OK : exec_copy(t, computed); }
