#include "exec/copies.h"

#include <stdlib.h>

#include "exec/exec.h"
#include "exec/layout.h"

static _Thread_local struct {
    level_list levels;
    tl_randomness randomness[TL_MAX_LEVELS];
} mapping;

static tl_status fail_too_deep(void) {
    return tl_fail(TL_ERR_UNSUPPORTED, "vmap nests at most %d deep", TL_MAX_LEVELS);
}

int64_t tl_map_begin(int64_t size, tl_randomness randomness) {
    if (size < 1) return tl_fail(TL_ERR_ARGUMENT, "vmap: cannot map over a dimension of size %lld", (long long)size), 0;
    if (mapping.levels.count == TL_MAX_LEVELS) return fail_too_deep(), 0;
    mapping.randomness[mapping.levels.count] = randomness;
    return (mapping.levels.items[mapping.levels.count++] = (map_level){++latest_map_level, size}).number;
}

tl_status tl_map_end(void) {
    if (mapping.levels.count == 0) return tl_fail(TL_ERR_ARGUMENT, "vmap: no level is open");
    mapping.levels.count--;
    return TL_OK;
}

map_level exec_open_level(int64_t number) {
    for (int i = 0; i < mapping.levels.count; i++)
        if (mapping.levels.items[i].number == number) return mapping.levels.items[i];
    return (map_level){0, 0};
}

tl_status levels_that_draw(level_list *levels) {
    levels->count = 0;
    for (int i = 0; i < mapping.levels.count; i++) {
        if (mapping.randomness[i] == TL_RANDOMNESS_ERROR)
            return tl_fail(TL_ERR_ARGUMENT, "vmap: called a random operation; pass randomness='same' or 'different'");
        if (mapping.randomness[i] == TL_RANDOMNESS_DIFFERENT) levels->items[levels->count++] = mapping.levels.items[i];
    }
    return TL_OK;
}

static int place_of(const tl_storage *storage, int64_t number) {
    for (int i = 0; storage->copies && i < storage->copies->count; i++)
        if (storage->copies->along[i].level.number == number) return i;
    return -1;
}

bool tl_is_mapped(const tl_tensor *t, int64_t level) {
    return t && has_copies(t) && (level == 0 || place_of(t->storage, level) >= 0);
}

tl_status check_single(const tl_tensor *t) {
    if (!has_copies(t)) return TL_OK;
    return tl_fail(TL_ERR_UNSUPPORTED,
                   "vmap: this needs the values of a tensor, which differ across the batch; as with item() "
                   "or a result whose shape depends on them, it cannot be mapped");
}

int64_t copy_stride(const tl_tensor *t, map_level level) {
    int place = given(t) ? place_of(t->storage, level.number) : -1;
    return place < 0 ? 0 : t->storage->copies->along[place].stride / itemsize(t->dtype);
}

tl_status add_levels_of(level_list *levels, const tl_tensor *t) {
    for (int i = 0; has_copies(t) && i < t->storage->copies->count; i++) {
        map_level level = t->storage->copies->along[i].level;
        if (t->storage->copies->along[i].stride % itemsize(t->dtype) != 0)
            return tl_fail(TL_ERR_UNSUPPORTED, "vmap: the copies of a tensor are not aligned for %s", dtype_str(t));
        int place = 0; /* inner levels come first, and so get the shorter strides */
        while (place < levels->count && levels->items[place].number > level.number) place++;
        if (place < levels->count && levels->items[place].number == level.number) continue;
        if (levels->count == TL_MAX_LEVELS) return fail_too_deep();
        memmove(levels->items + place + 1, levels->items + place, (levels->count++ - place) * sizeof level);
        levels->items[place] = level;
    }
    return TL_OK;
}

static tl_status add_level(tl_storage *storage, map_level level, int64_t stride) {
    if (!storage->copies && !(storage->copies = calloc(1, sizeof *storage->copies)))
        return fail_no_memory(sizeof *storage->copies);
    if (storage->copies->count == TL_MAX_LEVELS) return fail_too_deep();
    storage->copies->along[storage->copies->count].level = level;
    storage->copies->along[storage->copies->count++].stride = stride;
    return TL_OK;
}

static void remove_level(tl_storage *storage, map_level level) {
    storage_copies *copies = storage->copies;
    copies->along[place_of(storage, level.number)] = copies->along[copies->count - 1];
    if (--copies->count > 0) return;
    free(copies);
    storage->copies = NULL;
}

/* Repeats the bytes as they lie, whatever copies and hidden order they are made up of. */
static tl_status repeat_contents(const tl_tensor *t, int64_t bytes, int64_t times) {
    tl_storage *storage = t->storage;
    storage_copies *copies = storage->copies;
    int64_t channels = storage->hidden.channels;
    storage->copies = NULL;
    storage->hidden.channels = 0;
    tl_dtype dtype = has_arithmetic(t->dtype) && bytes % itemsize(t->dtype) == 0 ? t->dtype : TL_UINT8;
    int64_t count = bytes / itemsize(dtype);
    tl_status status = exec_copy(tensor_new(storage, dtype, SHAPE(times - 1, count), (int64_t[]){count, 1}, count),
                                 tensor_new(storage, dtype, SHAPE(count), (int64_t[]){1}, 0));
    storage->copies = copies;
    storage->hidden.channels = channels;
    return status;
}

tl_status spread_over(queue *q, const tl_tensor *t, const level_list *levels) {
    tl_storage *storage = t->storage;
    for (const map_level *level = levels->items; level < levels->items + levels->count; level++) {
        if (place_of(storage, level->number) >= 0) continue;
        if (storage->born_in < level->number || is_watched(storage) || storage->data != storage->memory.data)
            return tl_fail(TL_ERR_ARGUMENT,
                           "vmap: inplace arithmetic is not possible, as values that differ across the batch "
                           "would be written to a tensor that it does not map; use the op without the underscore");
        int64_t bytes = (int64_t)storage->bytes, all;
        if (__builtin_mul_overflow(bytes, level->size, &all) || (q->backend && (size_t)all > q->total_memory))
            return fail_no_memory(storage->bytes * level->size);
        bool has_contents = storage->data || storage->pending;
        TRY(grow_storage(q, storage, all));
        if (has_contents) TRY(repeat_contents(t, bytes, level->size));
        TRY(add_level(storage, *level, bytes));
    }
    return TL_OK;
}

tl_tensor *across(tl_tensor *t, const level_list *levels, int ndim) {
    if (!given(t)) return t;
    dim_list size = {levels->count + ndim, {0}}, stride = size;
    if (size.count > TL_MAX_DIMS) return check_size(as_ints(&size)), NULL;
    for (int i = 0; i < levels->count; i++) {
        map_level level = levels->items[levels->count - 1 - i];
        size.items[i] = level.size;
        stride.items[i] = copy_stride(t, level);
    }
    for (int i = levels->count, own = t->ndim - ndim; i < size.count; i++, own++) {
        size.items[i] = own < 0 ? 1 : t->size[own];
        stride.items[i] = own < 0 ? 0 : t->stride[own];
    }
    return tensor_view(t, as_ints(&size), stride.items, t->offset);
}

static tl_tensor *first_slice(const tl_tensor *t) {
    return tensor_view(t, (tl_ints){t->ndim - 1, t->size + 1}, t->stride + 1, 0);
}

static int64_t slice_bytes(const tl_tensor *t) { return numel(t) / t->size[0] * itemsize(t->dtype); }

tl_tensor *exec_mapped(tl_tensor *t, map_level level) {
    tl_tensor *all = t ? exec_empty(sizes(t), t->dtype, t->device) : NULL;
    if (exec_copy(all, t) != TL_OK || !all) return NULL;
    return add_level(all->storage, level, slice_bytes(all)) == TL_OK ? first_slice(all) : NULL;
}

tl_tensor *exec_unmapped(tl_tensor *t, map_level level) {
    if (!t) return NULL;
    dim_list size = {t->ndim + 1, {level.size}};
    if (size.count > TL_MAX_DIMS) return check_size(as_ints(&size)), NULL;
    memcpy(size.items + 1, t->size, t->ndim * sizeof(int64_t));
    tl_tensor *all = exec_empty(as_ints(&size), t->dtype, t->device);
    if (!all || add_level(all->storage, level, slice_bytes(all)) != TL_OK) return NULL;
    tl_status status = exec_copy(first_slice(all), t);
    remove_level(all->storage, level);
    return status == TL_OK ? all : NULL;
}
