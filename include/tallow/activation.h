/* Activation functions. */
#ifndef TALLOW_ACTIVATION_H
#define TALLOW_ACTIVATION_H

#include "tallow/base.h"

TL_API tl_tensor *tl_relu(tl_tensor *x);

#endif
