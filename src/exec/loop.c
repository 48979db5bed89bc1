#include "exec/loop.h"

#include "exec/plan.h"

tl_status exec_catch_up(tl_device device) {
    enum { BACKLOG = 64 };
    LOCK(q, queue_of(device));
    return q->count > BACKLOG ? run_everything(q) : TL_OK;
}
