/* The primitives that go through time. core/recurrence.h and core/alignment.h say what they compute. */
#ifndef TALLOW_EXEC_SEQUENCE_H
#define TALLOW_EXEC_SEQUENCE_H

#include "core/tensor.h"

#include "core/alignment.h"
#include "core/recurrence.h"

/* The dtype in which a device sweeps a layer of that dtype. */
static inline tl_dtype sweep_dtype(tl_device device, tl_dtype dtype) {
    return device.type == TL_CPU ? math_dtype(dtype) : dtype;
}

/* `how` is complete but for its addresses. The arrays that are written are new and contiguous, and TL_NONE stands for
 * NULL. None is empty. */
tl_status exec_recurrence(recurrence_args how, tl_tensor *starts, tl_tensor *arrays[MAX_WAYS][SWEEP_ARRAYS]);

/* Gives the ends. The two tables are new and contiguous, or TL_NONE. */
tl_tensor *exec_alignment(tl_tensor *scores, tl_tensor *labels, tl_tensor *lengths, int64_t blank, tl_pair tables);

#endif
