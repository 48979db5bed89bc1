#include "exec/aside.h"

#include "core/path.h"
#include "exec/flops.h"

/* Shorter work does not repay the four calls to the driver. Work on larger tensors is too long to notice a gap, and
 * holding them would raise the peak of memory. */
enum { LEAST_PRODUCTS = 1 << 28, MEMORY_SHARE = 256 };

/* The multiplications of a filter's gradient, or 0 for anything else. Matrix products fill the device, and gain
 * nothing. */
static int64_t gradient_products(const instruction *it) {
    const conv_args *c = it->primitive.args;
    return it->kind == DO_conv && c->form == CONV_WEIGHT_GRAD ? conv_products(c) : 0;
}

static bool suits_aside(const queue *q, const instruction *it) {
    if (!q->backend->branch || it->use_count > MOST_ASIDE || gradient_products(it) < LEAST_PRODUCTS) return false;
    size_t bytes = 0;
    for (const use *u = it->uses; u < it->uses + it->use_count; u++) {
        if (is_watched(u->storage)) return false;
        bytes += u->storage->bytes;
    }
    return bytes <= q->total_memory / MEMORY_SHARE;
}

void rejoin(queue *q) {
    if (q->aside_count > 0) q->backend->rejoin(q->stream);
    while (q->aside_count > 0) {
        tl_storage *storage = q->aside[--q->aside_count];
        storage->aside = NOT_ASIDE;
        queue_let_go(q, storage);
    }
}

tl_stream *stream_for(queue *q, const instruction *it) {
    if (!suits_aside(q, it)) return q->stream;
    rejoin(q);
    tl_stream *second = q->backend->branch(q->stream);
    if (!takes_path("cuda: weight's gradient on a second stream", second != NULL)) return q->stream;
    for (const use *u = it->uses; u < it->uses + it->use_count; u++) {
        tl_storage *storage = q->aside[q->aside_count++] = u->storage;
        storage->aside = u->writes ? WRITTEN_ASIDE : READ_ASIDE;
        storage->pending++;
        q->held_bytes -= storage->counted_bytes; /* draining the queue for their sake would cut chains of maps */
        storage->counted_bytes = 0;
    }
    return second;
}
