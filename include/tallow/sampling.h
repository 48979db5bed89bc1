/* Samples from distributions whose parameters are tensors, one for each element. They are drawn by rejection, so they
 * wait for the device, and the values for a seed are Tallow's own. A NULL generator is the device's default one. */
#ifndef TALLOW_SAMPLING_H
#define TALLOW_SAMPLING_H

#include "tallow/base.h"

/* Gamma samples of scale 1, which can be differentiated once by their concentration. */
TL_API tl_tensor *tl_standard_gamma(tl_tensor *concentration, tl_generator *generator);

/* Counts, in the floating-point dtype of the parameters. */
TL_API tl_tensor *tl_poisson(tl_tensor *rate, tl_generator *generator);
TL_API tl_tensor *tl_binomial(tl_tensor *count, tl_tensor *prob, tl_generator *generator);

#endif
