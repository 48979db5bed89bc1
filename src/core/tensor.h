/* A tensor is a strided view of a storage. The strides are the ones that users see; src/exec knows the physical ones.
 */
#ifndef TALLOW_CORE_TENSOR_H
#define TALLOW_CORE_TENSOR_H

#include "core/error.h"
#include "core/integer.h"
#include "core/storage.h"
#include "tallow/tensor.h"

/* The count of in-place writes for a family of views that does not share its storage's. */
typedef struct {
    atomic_int refs;
    atomic_uint version;
} version_counter;

/* A tensor's place in the graph. It is src/autograd's to fill in, and `forget`, unless NULL, empties it. */
typedef struct {
    void (*forget)(tl_tensor *);
    struct tl_node *node; /* made this tensor, or for a leaf gathers its gradient */
    int output;           /* which of the node's results this is */
    bool requires_grad;
    uint8_t view_kind;
    uint64_t base_stamp; /* of a view: tells which history of the base `node` follows from */
    tl_tensor *base;     /* of a view: the tensor that an in-place write changes the history of */
    tl_tensor *grad;
} tensor_history;

/* In `refs`: the tensor holds its wrapper, until the wrapper's own is the only reference left. */
enum { KEEPS_WRAPPER = 1 << 30 };

struct tl_tensor {
    atomic_int refs;
    int ndim;
    tl_dtype dtype;
    tl_device device;
    bool is_number; /* made by tl_real or its kin */
    tl_storage *storage;
    int64_t offset;
    version_counter *own_version; /* NULL for the storage's */
    tensor_history history;
    void *wrapper;
    int64_t size[TL_MAX_DIMS], stride[TL_MAX_DIMS];
};

/* Sizes, strides or dimensions that are being worked out. */
typedef struct {
    int count;
    int64_t items[TL_MAX_DIMS];
} dim_list;

#define SHAPE TL_INTS
#define SCALAR_SHAPE ((tl_ints){0, (int64_t[]){0}})

static inline tl_ints as_ints(const dim_list *list) { return (tl_ints){list->count, list->items}; }
static inline tl_ints sizes(const tl_tensor *t) { return (tl_ints){t->ndim, t->size}; }
static inline tl_ints strides(const tl_tensor *t) { return (tl_ints){t->ndim, t->stride}; }
static inline int64_t numel(const tl_tensor *t) { return product(t->size, t->ndim); }
static inline bool given(const tl_tensor *t) { return t != TL_NONE; }
static inline bool same_device(tl_device a, tl_device b) { return a.type == b.type && a.index == b.index; }
static inline const char *shape_str(const tl_tensor *t) { return ints_str(sizes(t)); }
static inline const char *dtype_str(const tl_tensor *t) { return tl_dtype_name(t->dtype); }

static inline atomic_uint *version_of(const tl_tensor *t) {
    return t->own_version ? &t->own_version->version : &t->storage->version;
}

static inline bool same_ints(tl_ints a, tl_ints b) {
    if (a.count != b.count) return false;
    for (int i = 0; i < a.count; i++)
        if (a.items[i] != b.items[i]) return false;
    return true;
}

static inline bool same_shape(const tl_tensor *a, const tl_tensor *b) { return same_ints(sizes(a), sizes(b)); }

static inline dim_list to_list(tl_ints values) {
    dim_list list;
    list.count = values.count;
    for (int i = 0; i < values.count; i++) list.items[i] = values.items[i];
    return list;
}

/* These make a tensor with no history, which the open scope owns, and check nothing. A view shares t's version. */
tl_tensor *tensor_new(tl_storage *storage, tl_dtype dtype, tl_ints size, const int64_t *stride, int64_t offset);
tl_tensor *tensor_view(const tl_tensor *t, tl_ints size, const int64_t *stride, int64_t offset);
tl_tensor *tensor_alias(const tl_tensor *t);

/* A plain number of any dtype that has arithmetic. */
tl_tensor *number_new(tl_dtype dtype, scalar value);

/* Gives t a count of writes that only its later views share. */
tl_status tensor_own_version(tl_tensor *t, unsigned version);

/* Makes t look at what `source` looks at. Its history and its count of writes stay. */
tl_status tensor_rebind(tl_tensor *t, const tl_tensor *source);

/* Takes a reference to a tensor that is known only weakly; false if it is already being freed. */
bool tensor_try_retain(tl_tensor *t);

#endif
