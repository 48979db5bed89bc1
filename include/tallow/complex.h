/* Complex tensors. The ordinary ops take them too, or fail with TL_ERR_UNSUPPORTED or TL_ERR_DTYPE where they have no
 * complex meaning. The gradient of a real loss at z is d loss / d Re z + i d loss / d Im z, as in PyTorch. */
#ifndef TALLOW_COMPLEX_H
#define TALLOW_COMPLEX_H

#include "tallow/base.h"

/* A plain number, as from tl_real. */
TL_API tl_tensor *tl_complex_number(double real, double imag);

/* The one element of t: its real part, and then its imaginary part, which is 0 if t is real. */
TL_API tl_status tl_item_complex(tl_tensor *t, double value[2]);

/* These take two tensors of one dtype: float16, float32 or float64. */
TL_API tl_tensor *tl_complex(tl_tensor *real, tl_tensor *imag);
TL_API tl_tensor *tl_polar(tl_tensor *length, tl_tensor *angle);

/* Views of the same memory: a complex tensor is a real one with a last dimension of 2. */
TL_API tl_tensor *tl_view_as_real(tl_tensor *z);
TL_API tl_tensor *tl_view_as_complex(tl_tensor *pairs);

/* Views. A real tensor is its own real part, and has no imaginary one. */
TL_API tl_tensor *tl_real_part(tl_tensor *z);
TL_API tl_tensor *tl_imag_part(tl_tensor *z);

/* A new tensor, or z itself if it is real. */
TL_API tl_tensor *tl_conj(tl_tensor *z);

/* The conjugate with its last two dimensions swapped, which is a view if z is real. */
TL_API tl_tensor *tl_adjoint(tl_tensor *z);

/* These take real tensors too. */
TL_API tl_tensor *tl_angle(tl_tensor *z);
TL_API tl_tensor *tl_sgn(tl_tensor *z);
TL_API tl_tensor *tl_isreal(tl_tensor *z);
TL_API tl_tensor *tl_vdot(tl_tensor *a, tl_tensor *b);

#endif
