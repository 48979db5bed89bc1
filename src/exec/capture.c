/* Captures. What is pending belongs before one, or inside it. A graph has addresses and strides built in, so the
 * storages that it touches never move, and are in the hidden order that it knows whenever it runs. */
#include "core/capture.h"

#include "exec/layout.h"
#include "exec/plan.h"
#include "tallow/random.h"

static tl_status make_ready(queue *q) {
    TRY(queue_follow_stream(q));
    TRY(run_everything(q));
    return restore_graph_orders(q);
}

tl_capture *tl_capture_begin(tl_stream *stream, int64_t pool) {
    static atomic_uint captures;
    tl_generator *generator = stream ? tl_default_generator(stream->device) : NULL;
    if (!generator) return NULL;
    LOCK(q, queue_of(stream->device));
    if (stream == q->default_stream)
        return tl_fail(TL_ERR_DEVICE, "a CUDA graph must be captured on a stream other than the default one"), NULL;
    if (make_ready(q) != TL_OK) return NULL;
    if (!atomic_compare_exchange_strong(&open_capture, &(unsigned){0}, ++captures))
        return tl_fail(TL_ERR_DEVICE, "another CUDA graph is being captured already"), NULL;
    tl_capture *capture = q->backend->captures->begin(stream, pool, generator);
    if (!capture) open_capture = 0;
    return capture;
}

/* The capture ends whatever fails. */
tl_status tl_capture_end(tl_capture *capture) {
    if (!capture) return tl_last_status();
    LOCK(q, queue_of(capture->stream->device));
    if (capture->has_ended) return tl_fail(TL_ERR_DEVICE, "the capture of this CUDA graph has ended already");
    tl_stream *current = current_stream(q);
    tl_status status = tl_set_current_stream(capture->stream);
    if (run_everything(q) != TL_OK) status = tl_last_status();
    if (restore_graph_orders(q) != TL_OK) status = tl_last_status();
    if (tl_set_current_stream(current) != TL_OK) status = tl_last_status();
    if (q->backend->captures->end(capture) != TL_OK) status = tl_last_status();
    capture->has_ended = true;
    open_capture = 0;
    return settle_watched(q) == TL_OK ? status : tl_last_status();
}

tl_status tl_capture_replay(tl_capture *capture) {
    if (!capture) return tl_last_status();
    LOCK(q, queue_of(capture->stream->device));
    if (open_capture) return tl_fail(TL_ERR_DEVICE, "a CUDA graph cannot be replayed while one is being captured");
    TRY(make_ready(q));
    q->launches++;
    tl_status status = q->backend->captures->replay(capture, q->stream);
    return settle_watched(q) == TL_OK ? status : tl_last_status();
}

void tl_capture_free(tl_capture *capture) {
    if (!capture) return;
    if (!capture->has_ended) (void)tl_capture_end(capture);
    queue_of(capture->stream->device)->backend->captures->free(capture);
}

bool tl_is_capturing(const tl_stream *stream) {
    return stream && open_capture && queue_of(stream->device)->backend->captures->is_capturing(stream);
}
