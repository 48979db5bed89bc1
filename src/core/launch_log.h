/* A launch that a back end has put off can fail after its instruction has gone, and what is launched behind it may read
 * its results. So a device numbers its launches, and a storage remembers the number of its last write. All from a
 * failed launch up to the report of the failure count as lost. */
#ifndef TALLOW_CORE_LAUNCH_LOG_H
#define TALLOW_CORE_LAUNCH_LOG_H

#include <stdatomic.h>

#include "tallow/base.h"

/* Zeroed, it is empty. */
typedef struct {
    atomic_uint_fast64_t latest; /* the first launch has number 1 */
    struct loss *_Atomic losses; /* NULL until a launch fails */
} launch_log;

/* Notes that a launch has failed, for the reason in tl_last_error. */
void log_failure(launch_log *log, uint64_t launch);

/* Fails if there is a failure that has not been reported yet. */
tl_status log_report(launch_log *log);

/* Why the results of a launch are lost, or NULL if they are not. */
const char *log_loss_of(const launch_log *log, uint64_t launch);

#endif
