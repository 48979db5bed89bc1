/* Tensors: who owns them, what can be asked of them, and how data gets in and out.
 *
 * Arguments are borrowed. A tensor that a call returns is the caller's, to be freed with tl_release; inside a scope it
 * is the scope's. */
#ifndef TALLOW_TENSOR_H
#define TALLOW_TENSOR_H

#include "tallow/base.h"

/* These take NULL and TL_NONE too. tl_retain returns its argument. */
TL_API tl_tensor *tl_retain(tl_tensor *t);
TL_API void tl_release(tl_tensor *t);
TL_API void tl_release_list(tl_tensors list);

/* A scope owns every tensor and list that calls return on this thread until it ends; tl_retain keeps one longer.
 * Scopes nest, and must end in order.
 *
 * A scope that is given a name acts as a single op: messages carry that name, and its heavy work runs when it ends,
 * with its temporaries already gone, so that they need never be written. If a call inside it has failed, the work that
 * it has not yet run is dropped. tl_scope_end reports either failure. The name must outlast the process's last tensor.
 */
typedef struct tl_scope {
    int64_t mark;
    bool named;
} tl_scope;

TL_API tl_scope tl_scope_begin(const char *name);
TL_API tl_status tl_scope_end(tl_scope scope);

/* A plain number to use as an operand. Like Python's, it suits any device and does not widen a tensor's dtype. */
TL_API tl_tensor *tl_real(double value);
TL_API tl_tensor *tl_integer(int64_t value);
TL_API tl_tensor *tl_boolean(bool value);

/* The lists last until t's shape changes. Strides and the offset count elements. A failed tensor reads as empty. */
TL_API int tl_ndim(const tl_tensor *t);
TL_API tl_ints tl_sizes(const tl_tensor *t);
TL_API tl_ints tl_strides(const tl_tensor *t);
TL_API int64_t tl_storage_offset(const tl_tensor *t);
TL_API int64_t tl_numel(const tl_tensor *t);
TL_API tl_dtype tl_dtype_of(const tl_tensor *t);
TL_API tl_device tl_device_of(const tl_tensor *t);
TL_API bool tl_is_contiguous(const tl_tensor *t, tl_memory_format format);
TL_API bool tl_is_pinned(const tl_tensor *t);

/* The storage under t: its size, and an identity that all its views share while it lives. */
TL_API size_t tl_storage_bytes(const tl_tensor *t);
TL_API const void *tl_storage_id(const tl_tensor *t);

/* For caches: a count that grows with every write to the storage that the library can know of, through any view. */
TL_API int64_t tl_storage_writes(const tl_tensor *t);

/* A new contiguous tensor with a copy of `data`, which holds elements of options.dtype on the host. */
TL_API tl_tensor *tl_from_data(const void *data, tl_ints size, tl_options options);

/* A tensor over the caller's memory; absent strides mean contiguous. `deleter`, unless NULL, is given `context` when
 * the last view is gone, or at once if the call fails. */
TL_API tl_tensor *tl_from_memory(void *data, tl_ints size, tl_ints stride, tl_dtype dtype, tl_device device,
                                 void (*deleter)(void *), void *context);

/* Copies t's elements to the host in row-major order, as they are. `bytes` must be their exact size. */
TL_API tl_status tl_read(tl_tensor *t, void *out, size_t bytes);

/* Overwrites the whole storage of a CPU tensor with the bytes at an offset in an open file, on several threads. */
TL_API tl_status tl_fill_from_file(tl_tensor *t, int descriptor, int64_t offset);

/* The one element of t, converted. */
TL_API tl_status tl_item(tl_tensor *t, double *value);
TL_API tl_status tl_item_integer(tl_tensor *t, int64_t *value);

/* The address of t's first element, laid out as tl_strides says. From here on every op on this storage has run, or on a
 * GPU has been launched, when its call returns, which costs it fusion across calls. */
TL_API tl_status tl_data(tl_tensor *t, void **data);

/* The same for as long as a lease lasts, after which fusion and hidden layout come back. A lease is a tensor that keeps
 * the memory alive, and is ended, on any thread, by tl_lease_end alone. If the address `stays`, it is valid for as long
 * as the storage lives and is not resized, though only a lease sees finished values there. */
TL_API tl_tensor *tl_lease(tl_tensor *t, bool stays, void **data);
TL_API void tl_lease_end(tl_tensor *lease);

/* Gives t's storage another size, for all its views, and keeps the bytes that fit. An op refuses a view that reaches
 * past the end. It fails if the memory is lent, or is not the library's own. */
TL_API tl_status tl_resize_storage(tl_tensor *t, size_t bytes);
TL_API bool tl_is_resizable(const tl_tensor *t);

/* Moves the storage of a CPU tensor, for all its views, into tl_storage_bytes of the caller's memory. The deleter is as
 * for tl_from_memory. */
TL_API tl_status tl_move_storage(tl_tensor *t, void *data, void (*deleter)(void *), void *context);

/* A slot in which a language binding keeps its one object for this tensor. The library never looks inside. */
TL_API void **tl_wrapper_slot(tl_tensor *t);

/* For a wrapper that is about to go, and holds one reference to t. If there are others, this returns true, and the
 * wrapper must stay: `drop`, which is the same for all tensors, is given it when they are gone. */
TL_API bool tl_keep_wrapper(tl_tensor *t, void (*drop)(void *wrapper));
TL_API bool tl_is_held_elsewhere(const tl_tensor *t); /* whether there are others */

#endif
