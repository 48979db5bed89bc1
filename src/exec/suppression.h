/* Queueing a suppression, on the terms of exec.h. */
#ifndef TALLOW_EXEC_SUPPRESSION_H
#define TALLOW_EXEC_SUPPRESSION_H

#include "exec/exec.h"

/* Tells which boxes are kept, as core/suppression.h has it. `edges` is (4, count), and `groups` may be TL_NONE. */
tl_tensor *exec_suppress(tl_tensor *edges, tl_tensor *groups, double threshold);

#endif
