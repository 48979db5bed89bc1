/* Random numbers. After the same seed, the CPU draws the same values as PyTorch; a GPU has a Philox stream of its own.
 * A NULL generator is the device's default one. */
#ifndef TALLOW_RANDOM_H
#define TALLOW_RANDOM_H

#include "tallow/base.h"

/* Seeds the default generator of every device. */
TL_API tl_status tl_manual_seed(uint64_t seed);

/* Borrowed, and good for the life of the process. It can be seeded without starting the device. */
TL_API tl_generator *tl_default_generator(tl_device device);

TL_API tl_generator *tl_generator_new(tl_device device);
TL_API void tl_generator_free(tl_generator *generator);
TL_API tl_device tl_generator_device(const tl_generator *generator);
TL_API tl_status tl_generator_seed(tl_generator *generator, uint64_t seed);
TL_API uint64_t tl_generator_initial_seed(const tl_generator *generator);

/* The state as a uint8 tensor on the CPU, in PyTorch's layout. */
TL_API tl_tensor *tl_generator_get_state(tl_generator *generator);
TL_API tl_status tl_generator_set_state(tl_generator *generator, tl_tensor *state);

/* These fill t in place and return it. */
TL_API tl_tensor *tl_uniform_(tl_tensor *t, double low, double high, tl_generator *generator);
TL_API tl_tensor *tl_normal_(tl_tensor *t, double mean, double std, tl_generator *generator);
TL_API tl_tensor *tl_bernoulli_(tl_tensor *t, double p, tl_generator *generator);
TL_API tl_tensor *tl_exponential_(tl_tensor *t, double rate, tl_generator *generator);
TL_API tl_tensor *tl_cauchy_(tl_tensor *t, double median, double scale, tl_generator *generator);
TL_API tl_tensor *tl_log_normal_(tl_tensor *t, double mean, double std, tl_generator *generator);
TL_API tl_tensor *tl_geometric_(tl_tensor *t, double p, tl_generator *generator);

/* Whole numbers in [low, high). An absent `high` is one past the largest that t's dtype holds exactly; an absent
 * `low` is the lowest int64. */
TL_API tl_tensor *tl_random_(tl_tensor *t, int64_t low, int64_t high, tl_generator *generator);

TL_API tl_tensor *tl_rand(tl_ints size, tl_generator *generator, tl_options options);
TL_API tl_tensor *tl_randn(tl_ints size, tl_generator *generator, tl_options options);
TL_API tl_tensor *tl_randint(int64_t low, int64_t high, tl_ints size, tl_generator *generator, tl_options options);
TL_API tl_tensor *tl_randperm(int64_t count, tl_generator *generator, tl_options options);

/* One draw for each element of the parameters, which broadcast. One of `mean` and `std` may be a number. */
TL_API tl_tensor *tl_bernoulli(tl_tensor *p, tl_generator *generator);
TL_API tl_tensor *tl_normal(tl_tensor *mean, tl_tensor *std, tl_generator *generator);

/* `count` positions from each row of weights. On a GPU bad weights are reported as a bad index is. */
TL_API tl_tensor *tl_multinomial(tl_tensor *weights, int64_t count, bool replacement, tl_generator *generator);

#endif
