/* The primitives that find positions: of a rank in a row, of a value in a sorted row, and of the flags that are set.
 * All their arrays are dense. */
#ifndef TALLOW_CORE_SELECTION_H
#define TALLOW_CORE_SELECTION_H

#include "core/backend.h"

/* Finds, without sorting, the element that the stable sort of sort_args would put at a rank of its row. Each row is
 * asked `each` times, for its own `ranks`, which lie in [0, length), or if those are NULL for `rank`.
 *
 * With `all`, a row is asked once, for `rank`, and gives rank + 1 positions: those of every element up to that one, in
 * any order in which equal elements keep theirs. */
typedef struct select_args {
    tl_dtype dtype;
    int64_t rows, length, each, rank;
    bool descending, all;
    const void *in;
    const int64_t *ranks;
    int64_t *positions;
} select_args;

/* For `each` values in each row, how many elements of that row of `sorted` are smaller, or with `right` no larger. A
 * NaN comes after them all. The dtype is int32, int64, float32 or float64. */
typedef struct search_args {
    tl_dtype dtype;
    int64_t rows, length, each;
    bool right;
    const void *sorted, *values;
    int64_t *counts;
} search_args;

/* Packs what stands under the set flags of a bool mask. This takes two calls, as the host must make room in between.
 * One with `counting` writes how many flags are set in each chunk. The other reads that, and writes `total` elements of
 * `values` to `out`, and their places to `positions`; either may be NULL. */
typedef struct compact_args {
    tl_dtype dtype;
    int64_t length, chunk_length, total;
    bool counting;
    const uint8_t *mask;
    int64_t *counts;
    const void *values;
    void *out;
    int64_t *positions;
} compact_args;

tl_status cpu_select(tl_stream *stream, const select_args *args);
tl_status cpu_search(tl_stream *stream, const search_args *args);
tl_status cpu_compact(tl_stream *stream, const compact_args *args);
tl_status cuda_select(tl_stream *stream, const select_args *args);
tl_status cuda_search(tl_stream *stream, const search_args *args);
tl_status cuda_compact(tl_stream *stream, const compact_args *args);

#endif
