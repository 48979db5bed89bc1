/* Rows of a table that are added to rows of a result, without being stored on the way. */
#ifndef TALLOW_OPS_SEGMENT_H
#define TALLOW_OPS_SEGMENT_H

#include "ops/op.h"

/* Entry k takes row sources[k] to row targets[k], of which there are `count`. The lists are int64 vectors. */
typedef struct {
    tl_tensor *sources;
    tl_tensor *targets; /* may be TL_NONE if there are starts */
    tl_tensor *starts;  /* where each target's entries start, if they are in that order; else TL_NONE */
    int64_t count;
    int64_t skipped;  /* a source that counts for nothing, or TL_ABSENT */
    bool sparse_grad; /* of the table */
} routes;

/* Each row of the result is the sum of what is taken to it, times `weights` unless that is TL_NONE. */
tl_tensor *routed_sum(tl_tensor *table, tl_tensor *weights, routes how);
tl_tensor *wide_routed_sum(tl_tensor *table, tl_tensor *weights, routes how); /* in the table's math dtype */

/* For each entry, the dot product of its row of `table` and its row of `others`. It needs the targets. */
tl_tensor *routed_dots(tl_tensor *table, tl_tensor *others, routes how);

/* The two ways to tell which entries belong together, each from the other. */
tl_tensor *starts_of(tl_tensor *targets, int64_t count);
tl_tensor *targets_of(tl_tensor *starts, int64_t entries);

tl_status check_starts(tl_tensor *starts, int64_t entries, const char *message);

/* The gradient of a table from that of the rows that were picked from it, as a sparse tensor. */
tl_tensor *sparse_rows(tl_ints size, tl_tensor *picked, tl_tensor *rows, int64_t skipped);

#endif
