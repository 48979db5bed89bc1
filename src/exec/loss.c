#include "exec/loss.h"

static const char *loss_of(const launch_log *log, const tl_storage *storage) {
    return log_loss_of(log, storage->last_launch);
}

static void mark_lost(tl_storage *storage, const char *reason) {
    if (!reason || storage->failure) return;
    storage->failure = strdup(reason);
    storage->failure_status = TL_ERR_DEVICE;
}

tl_status check_for_loss(queue *q, tl_storage *storage) {
    mark_lost(storage, loss_of(q->stream->log, storage));
    return log_report(q->stream->log);
}

void note_launched(const launch_log *log, const instruction *it) {
    const use *end = it->uses + it->use_count;
    const char *reason = NULL;
    for (const use *u = it->uses; log->losses && u < end && !reason; u++) reason = loss_of(log, u->storage);
    for (const use *u = it->uses; u < end; u++) {
        if (!u->writes || !u->storage->backend) continue; /* the order of random draws is not a result */
        mark_lost(u->storage, reason);
        u->storage->last_launch = log->latest;
    }
}
