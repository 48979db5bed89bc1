/* A call is an outermost op, with the ops inside it. The work that it makes due runs when it ends. */
#ifndef TALLOW_EXEC_CALL_H
#define TALLOW_EXEC_CALL_H

#include "tallow/base.h"

void call_enter(const char *op);

/* For the outermost op, runs its due work and reports any failure in the call, whose unfinished work it then drops. */
tl_status call_leave(void);

/* Tells a profile which op's gradient the current call works out. */
void call_is_gradient(const char *op, uint64_t node);

/* Work waits for the outermost op to return. One that is a long loop calls this between two turns, once their
 * temporaries are dead, so that it does not pile up. */
tl_status exec_catch_up(tl_device device);

#endif
