/* Forward-mode differentiation, and mapping a function over a batch. Both work for every op, and nest with each other
 * and with backward passes in any order. A level belongs to the thread that begins it, and levels of one kind must end
 * in order. */
#ifndef TALLOW_TRANSFORM_H
#define TALLOW_TRANSFORM_H

#include "tallow/base.h"

/* The most levels of either kind that can be open, or that one tensor can take part in. */
#define TL_MAX_LEVELS 8

/* Inside a level of forward mode, the results of ops on tensors that have tangents get tangents too, whether or not
 * gradients are enabled. Levels are numbered from 0, outermost first; on failure the number is -1. When a level ends,
 * its tangents are gone. */
TL_API int tl_forward_begin(void);
TL_API tl_status tl_forward_end(void);

/* A bit for each level whose tangents ops pass on. It returns the previous bits. A custom function is recorded with
 * none, and then sets its results' tangents itself. */
TL_API unsigned tl_set_forward_levels(unsigned levels);

/* `primal`'s memory and history, with a tangent of the same shape. */
TL_API tl_tensor *tl_make_dual(tl_tensor *primal, tl_tensor *tangent, int level);

/* The same for t itself, which must be new. */
TL_API tl_status tl_set_tangent(tl_tensor *t, tl_tensor *tangent, int level);

/* t without its tangent of that level, and that tangent or TL_NONE. */
TL_API tl_pair tl_unpack_dual(tl_tensor *t, int level);

/* t's memory as the result of an op. Where gradients are disabled that is tl_detach, but for keeping the tangents. */
TL_API tl_tensor *tl_pass_through(tl_tensor *t);

typedef enum tl_randomness { TL_RANDOMNESS_ERROR, TL_RANDOMNESS_SAME, TL_RANDOMNESS_DIFFERENT } tl_randomness;

/* Inside a level of mapping, a tensor may stand for `size` tensors of its shape, and an op on it is done for each. Such
 * a tensor cannot be read, nor written to one that was made before the level began. Returns the level's number, which
 * is never used again; 0 on failure. */
TL_API int64_t tl_map_begin(int64_t size, tl_randomness randomness);
TL_API tl_status tl_map_end(void);

/* A tensor that stands for copies of t's slices along `dim`, and the reverse, which stacks them there. */
TL_API tl_tensor *tl_mapped(tl_tensor *t, int64_t dim, int64_t level);
TL_API tl_tensor *tl_unmapped(tl_tensor *t, int64_t dim, int64_t level);

/* Whether t differs across that level, or for 0 across any. */
TL_API bool tl_is_mapped(const tl_tensor *t, int64_t level);

#endif
