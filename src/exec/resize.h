/* Queueing the primitive of src/core/resize.h. */
#ifndef TALLOW_EXEC_RESIZE_H
#define TALLOW_EXEC_RESIZE_H

#include "core/resize.h"
#include "core/tensor.h"

/* Overwrites the new tensor y with x, resized along `dim`. Both are (images, channels, ...). */
tl_status exec_resize(resizing how, int dim, tl_tensor *x, tl_tensor *y);

#endif
