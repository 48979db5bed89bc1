/* Saved tensors that are copied only if somebody writes them. PyTorch keeps an intermediate for some gradients where
 * Tallow keeps the input, so programs expect to be free to change that input in place. */
#ifndef TALLOW_AUTOGRAD_SPARE_H
#define TALLOW_AUTOGRAD_SPARE_H

#include "autograd/graph.h"

/* Makes the node of the new tensor y, if it has one, keep the present values of what it saved at `index`. Returns y. */
tl_tensor *with_saved_spared(tl_tensor *y, int index);

/* Before t is written: gives each spared tensor in its storage a copy. */
tl_status spare_saved(const tl_tensor *t);

#endif
