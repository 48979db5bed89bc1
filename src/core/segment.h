/* The primitive behind sparse products and bags of embeddings: rows of a table are picked by index, and used at once.
 */
#ifndef TALLOW_CORE_SEGMENT_H
#define TALLOW_CORE_SEGMENT_H

#include "core/backend.h"

/* All arrays are contiguous. The table, (table_rows, width), and `others`, (count, width), have `dtype`; the weights
 * and `out` have its math dtype. An index that is out of range is an error, and one that equals `skipped` counts for
 * nothing.
 *
 * Without `others`, row i of `out`, (count, width), is the sum of weights[k] table[indices[k]], in the order of k from
 * starts[i] up to starts[i + 1]. The starts are clamped to the entries, and NULL weights are ones.
 * With them, out[k] is the dot product of table[indices[k]] and others[owners[k]].
 *
 * With `maxima`, for floats, `out` is int64 and holds in place of each sum the index of its first largest term, where a
 * NaN wins, or -1 if there is none. */
typedef struct segment_args {
    tl_dtype dtype;
    int64_t table_rows, width, entries, count, skipped;
    const void *table, *weights, *others;
    const int64_t *indices, *starts, *owners;
    void *out;
    bool maxima;
} segment_args;

tl_status cpu_segment(tl_stream *stream, const segment_args *args);
tl_status cuda_segment(tl_stream *stream, const segment_args *args);

#endif
