/* Samples from distributions whose parameters are tensors, one for each element. The values for a seed are
 * Tallow's own. A NULL generator is the device's default one. */
#ifndef TALLOW_SAMPLING_H
#define TALLOW_SAMPLING_H

#include "tallow/base.h"

/* Gamma samples of scale 1, which can be differentiated once by their concentration. */
TL_API tl_tensor *tl_standard_gamma(tl_tensor *concentration, tl_generator *generator);

/* Shares along the last dimension that add up to 1, which can be differentiated once likewise. */
TL_API tl_tensor *tl_dirichlet(tl_tensor *concentration, tl_generator *generator);

/* The derivative of a sample x by its concentration, as it keeps its quantile. For a share x of a Dirichlet sample,
 * whose concentrations add up to `total`, it is divided by 1 - x. */
TL_API tl_tensor *tl_standard_gamma_slope(tl_tensor *concentration, tl_tensor *x);
TL_API tl_tensor *tl_dirichlet_slope(tl_tensor *x, tl_tensor *concentration, tl_tensor *total);

/* Counts, in the floating-point dtype of the parameters. */
TL_API tl_tensor *tl_poisson(tl_tensor *rate, tl_generator *generator);
TL_API tl_tensor *tl_binomial(tl_tensor *count, tl_tensor *prob, tl_generator *generator);

#endif
