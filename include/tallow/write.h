/* Converting tensors, and writing to them in place. */
#ifndef TALLOW_WRITE_H
#define TALLOW_WRITE_H

#include "tallow/base.h"

/* Each returns t itself where nothing would change, but for tl_clone and `copy`. An AUTO dtype or device stays as it
 * is. From complex to real, tl_to and tl_copy_ drop the imaginary parts, and tl_cast fails. */
TL_API tl_tensor *tl_to(tl_tensor *t, tl_device device, tl_dtype dtype, bool copy, tl_memory_format format);
TL_API tl_tensor *tl_cast(tl_tensor *t, tl_dtype dtype);
TL_API tl_tensor *tl_contiguous(tl_tensor *t, tl_memory_format format);
TL_API tl_tensor *tl_clone(tl_tensor *t, tl_memory_format format);
TL_API tl_tensor *tl_pin_memory(tl_tensor *t);

/* `source` is broadcast and converted, and may be on another device. */
TL_API tl_tensor *tl_copy_(tl_tensor *t, tl_tensor *source);
TL_API tl_tensor *tl_fill_(tl_tensor *t, tl_tensor *value);
TL_API tl_tensor *tl_zero_(tl_tensor *t);

/* For a tensor with no values yet: under TL_SETTING_DETERMINISTIC, fills it with NaN or the largest integer. */
TL_API tl_tensor *tl_mark_unset(tl_tensor *t);

/* Any op can be done in place: t.mul_(u) is tl_update(t, tl_mul(tl_before_update(t), u)). In a named scope the
 * intermediate result is never written. tl_before_update keeps t's old values for the op's gradient, if that needs
 * them. */
TL_API tl_tensor *tl_before_update(tl_tensor *t);
TL_API tl_tensor *tl_update(tl_tensor *t, tl_tensor *result);

TL_API tl_tensor *tl_add_(tl_tensor *t, tl_tensor *other);
TL_API tl_tensor *tl_sub_(tl_tensor *t, tl_tensor *other);
TL_API tl_tensor *tl_mul_(tl_tensor *t, tl_tensor *other);
TL_API tl_tensor *tl_div_(tl_tensor *t, tl_tensor *other);

/* Python's out=: stores a result, which must have no history, in `out`. One of another shape is resized, and takes
 * the result's order. */
TL_API tl_tensor *tl_store(tl_tensor *out, tl_tensor *result);

/* Fails if tl_store would refuse these dense tensors, and writes nothing. */
TL_API tl_status tl_check_store(tl_tensor *out, tl_tensor *result);

/* Fails if `written` shares only part of its memory with `read`, where an op done in place would have no clear meaning.
 */
TL_API tl_status tl_check_overlap(tl_tensor *written, tl_tensor *read);

/* Gives t a new contiguous shape. A storage that is too small grows, for all its views; if it cannot, t leaves it. */
TL_API tl_tensor *tl_resize_(tl_tensor *t, tl_ints size, tl_memory_format format);

/* The same with a model's shape. The format to preserve is the model's. */
TL_API tl_tensor *tl_resize_as_(tl_tensor *t, tl_tensor *model, tl_memory_format format);

/* Makes t the same view as `view`, which is one of its own, such as its transpose: t.t_() is tl_become_(t, tl_t(t)). */
TL_API tl_tensor *tl_become_(tl_tensor *t, tl_tensor *view);

/* Makes t look at the memory of `source`. */
TL_API tl_tensor *tl_set_(tl_tensor *t, tl_tensor *source);

#endif
