/* Failures, and the text that goes into their messages. */
#ifndef TALLOW_CORE_ERROR_H
#define TALLOW_CORE_ERROR_H

#include "core/frame.h"

/* Returns from a function whose result is a status if `call` fails. */
#define TRY(call)                             \
    do {                                      \
        tl_status status_ = (call);           \
        if (status_ != TL_OK) return status_; \
    } while (0)

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Inside a call, tl_fail starts its message with the op's name and keeps the first failure. So a function that can
 * recover from a fault must not report it. */
static inline bool error_in_call(void) { return this_call.failed; }

/* Adds to the latest message that the failure arose in the deferred work of `op`, unless that is the current op. */
void error_blame(const char *op);

/* tl_last_status after a failure. It is never TL_OK, which a static analyser can see too. */
static inline tl_status failed_status(void) {
    tl_status status = tl_last_status();
    return status == TL_OK ? TL_ERR_ARGUMENT : status;
}

/* tl_fail for the host's heap. */
tl_status fail_no_memory(size_t bytes);

/* Text for a message. It lives in a ring of eight buffers that belongs to the thread. */
const char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *ints_str(tl_ints values);    /* "(2, 3)" */
const char *bytes_str(double bytes);     /* "1.50 GiB" */
const char *device_str(tl_device where); /* "cuda:0" */

#endif
