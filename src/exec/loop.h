/* For an op that is a long loop. */
#ifndef TALLOW_EXEC_LOOP_H
#define TALLOW_EXEC_LOOP_H

#include "core/tensor.h"

/* Work waits for the outermost op to return. Call this between two turns, once their temporaries are dead, so that it
 * does not pile up. */
tl_status exec_catch_up(tl_device device);

#endif
