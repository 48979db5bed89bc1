#ifndef TALLOW_EXEC_TRANSFER_H
#define TALLOW_EXEC_TRANSFER_H

#include "core/tensor.h"

/* exec_copy for tensors on two devices. */
tl_status copy_between_devices(tl_tensor *to, tl_tensor *from);

#endif
