#include "core/launch_log.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define UNREPORTED UINT64_MAX

typedef struct loss {
    uint64_t first, last; /* launches; `last` is UNREPORTED at first */
    struct loss *earlier;
    char reason[512];
} loss;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Launches fail in order, so only the latest loss can cover this one. With no memory, that loss takes it in. */
void log_failure(launch_log *log, uint64_t launch) {
    pthread_mutex_lock(&lock);
    loss *latest = log->losses;
    if (!latest || launch > latest->last) {
        loss *added = malloc(sizeof *added);
        if (added) {
            *added = (loss){launch, UNREPORTED, latest, ""};
            snprintf(added->reason, sizeof added->reason, "an earlier launch failed: %s", tl_last_error());
            log->losses = added;
        } else if (latest) {
            latest->last = UNREPORTED;
        }
    }
    pthread_mutex_unlock(&lock);
}

/* Skipping a number keeps what is written from now on, even with no launch, out of the loss. */
tl_status log_report(launch_log *log) {
    if (!log->losses) return TL_OK;
    pthread_mutex_lock(&lock);
    loss *latest = log->losses;
    bool is_news = latest->last == UNREPORTED;
    if (is_news) latest->last = log->latest++;
    pthread_mutex_unlock(&lock);
    return is_news ? tl_fail(TL_ERR_DEVICE, "%s", latest->reason) : TL_OK;
}

const char *log_loss_of(const launch_log *log, uint64_t launch) {
    pthread_mutex_lock(&lock);
    const loss *found = log->losses;
    while (found && (launch < found->first || launch > found->last)) found = found->earlier;
    pthread_mutex_unlock(&lock);
    return found ? found->reason : NULL;
}
