/* A warning may arise under a lock or on a back end's own thread, so it waits for the end of a call. */
#ifndef TALLOW_CORE_WARNING_H
#define TALLOW_CORE_WARNING_H

#include <stdatomic.h>

extern atomic_int warnings_waiting;

/* Gives them to the handler. If that fails, so does the current call. */
void deliver_warnings(void);

#endif
