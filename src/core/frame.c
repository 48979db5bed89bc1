#include "core/frame.h"

#include <stdlib.h>
#include <string.h>

_Thread_local call_frame this_call;

outer_frame frame_push(void) {
    outer_frame outer = {this_call, TL_OK, NULL};
    if (this_call.op && this_call.failed) {
        outer.status = tl_last_status();
        outer.message = strdup(tl_last_error());
    }
    this_call = (call_frame){0};
    return outer;
}

tl_status frame_pop(outer_frame outer, tl_status status) {
    if (outer.message) tl_fail(outer.status, "%s", outer.message);
    free(outer.message);
    this_call = outer.frame;
    this_call.failed |= status != TL_OK;
    return status;
}

void call_deleter(void (*deleter)(void *), void *context) {
    outer_frame outer = frame_push();
    deleter(context);
    frame_pop(outer, TL_OK);
}
