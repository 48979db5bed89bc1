#include "autograd/spare.h"

#include <stdlib.h>

#include "core/scope.h"
#include "exec/exec.h"

/* A saved tensor's packed form. It is listed for as long as `value` looks at the original's storage. */
typedef struct spare {
    tl_tensor *value;
    unsigned version;
    struct spare *next, **place; /* `place` points at this one, and is NULL once it is off its list */
} spare;

enum { LISTS = 251 };
static spare *lists[LISTS]; /* by storage, and guarded by the graph's lock */
static atomic_int listed;

static spare **list_for(const tl_storage *storage) { return &lists[(uintptr_t)storage % LISTS]; }

static void unlist(spare *s) {
    if (!s->place) return;
    if ((*s->place = s->next)) s->next->place = s->place;
    s->place = NULL;
    listed--;
}

static void free_spare(void *packed) {
    spare *s = packed;
    graph_lock();
    unlist(s);
    graph_unlock();
    tl_release(s->value);
    free(s);
}

static tl_tensor *unpack_spare(void *packed) {
    const spare *s = packed;
    if (!s->place || *version_of(s->value) == s->version) return tl_retain(s->value);
    tl_fail(TL_ERR_AUTOGRAD, "a tensor of shape %s that a gradient needs has been modified by an inplace operation",
            shape_str(s->value));
    return NULL;
}

tl_tensor *with_saved_spared(tl_tensor *y, int index) {
    saved_tensor *saved = y && y->history.node ? &y->history.node->saved[index] : NULL;
    if (!saved || !saved->value || !given(saved->value) || saved->original) return y;
    spare *s = malloc(sizeof *s);
    if (!s) return fail_no_memory(sizeof *s), NULL;
    *s = (spare){saved->value, saved->version, NULL, list_for(saved->value->storage)};
    saved->value = NULL;
    saved->packed = s;
    saved->unpack = unpack_spare;
    saved->free_packed = free_spare;
    graph_lock();
    if ((s->next = *s->place)) s->next->place = &s->next;
    *s->place = s;
    listed++;
    graph_unlock();
    return y;
}

/* A reference to one spared tensor in the storage, which is then off its list; NULL if there is none. */
static tl_tensor *take_spared(const tl_storage *storage) {
    graph_lock();
    spare *s = *list_for(storage);
    while (s && (s->value->storage != storage || *version_of(s->value) != s->version)) s = s->next;
    if (s) unlist(s);
    tl_tensor *value = s ? tl_retain(s->value) : NULL;
    graph_unlock();
    return value;
}

tl_status spare_saved(const tl_tensor *t) {
    for (tl_tensor *value; listed && (value = take_spared(t->storage));) {
        tl_tensor *copy = scope_adopt(value) ? exec_empty_like(value, sizes(value), value->dtype) : NULL;
        TRY(exec_copy(copy, value));
        TRY(tensor_rebind(value, copy));
    }
    return TL_OK;
}
