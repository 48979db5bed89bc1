/* Where a thread stands inside the library: its call, with the scopes and ops that are open in it.
 *
 * Users' code that runs inside a call, such as a hook or a deleter, gets a fresh frame. So it sees what it would see
 * outside: results are its own, its work runs when its own calls return, and a failure that it handles is over. */
#ifndef TALLOW_CORE_FRAME_H
#define TALLOW_CORE_FRAME_H

#include "tallow/base.h"

typedef struct {
    int scopes, ops; /* that are open */
    const char *op;  /* the outermost one, whose name messages carry; NULL outside any */
    bool failed;     /* then later failures keep the first message */

    /* These are src/exec's. */
    bool queues_all;             /* even the smallest map, which is one step of a long formula */
    unsigned serial;             /* among the thread's calls */
    uint64_t node;               /* the number of the one whose gradient the call works out, or 0 */
    uint64_t touched, with_work; /* a bit for each queue */
} call_frame;

extern _Thread_local call_frame this_call;

typedef struct {
    call_frame frame;
    tl_status status;
    char *message; /* of its failure, which one in the fresh frame would overwrite */
} outer_frame;

outer_frame frame_push(void);

/* Unless `status` is TL_OK, the outer call fails too, with the latest message. Returns `status`. */
tl_status frame_pop(outer_frame outer, tl_status status);

void call_deleter(void (*deleter)(void *), void *context);

#endif
