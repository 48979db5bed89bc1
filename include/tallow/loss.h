/* Loss functions. */
#ifndef TALLOW_LOSS_H
#define TALLOW_LOSS_H

#include "tallow/base.h"

typedef enum tl_reduction { TL_REDUCTION_NONE, TL_REDUCTION_MEAN, TL_REDUCTION_SUM } tl_reduction;

#endif
