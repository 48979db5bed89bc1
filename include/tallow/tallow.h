/* Tallow's C API. base.h says how errors are reported, and tensor.h who owns what.
 *
 * An op has the name, the arguments and the meaning of its Python counterpart unless its comment says otherwise. A
 * dimension may count from the end. A name that ends in an underscore writes its first argument and returns it. */
#ifndef TALLOW_TALLOW_H
#define TALLOW_TALLOW_H

#include "tallow/activation.h"
#include "tallow/attention.h"
#include "tallow/autograd.h"
#include "tallow/base.h"
#include "tallow/capture.h"
#include "tallow/collective.h"
#include "tallow/complex.h"
#include "tallow/convolution.h"
#include "tallow/create.h"
#include "tallow/device.h"
#include "tallow/elementwise.h"
#include "tallow/extension.h"
#include "tallow/fft.h"
#include "tallow/image.h"
#include "tallow/index.h"
#include "tallow/linalg.h"
#include "tallow/loss.h"
#include "tallow/matmul.h"
#include "tallow/nn.h"
#include "tallow/normalization.h"
#include "tallow/optim.h"
#include "tallow/profile.h"
#include "tallow/random.h"
#include "tallow/recurrent.h"
#include "tallow/reduce.h"
#include "tallow/safetensors.h"
#include "tallow/sampling.h"
#include "tallow/shape.h"
#include "tallow/sort.h"
#include "tallow/sparse.h"
#include "tallow/special.h"
#include "tallow/tensor.h"
#include "tallow/transform.h"
#include "tallow/write.h"

#endif
