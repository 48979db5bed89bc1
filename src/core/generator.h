/* The state of a random stream: MT19937 on the CPU, and a Philox key and counter on a GPU. */
#ifndef TALLOW_CORE_GENERATOR_H
#define TALLOW_CORE_GENERATOR_H

#include "tallow/base.h"

enum { TWISTER_WORDS = 624 };

typedef struct {
    uint64_t seed;
    uint64_t counter;    /* the Philox blocks that have been used */
    double spare_normal; /* the second of a pair of normals that were drawn singly */
    uint32_t has_spare;  /* whether spare_normal is still to be used */
    uint32_t next;       /* the word to use next; TWISTER_WORDS when the words must be renewed first */
    uint32_t words[TWISTER_WORDS];
} generator_state;

/* The state is guarded by the lock of the device's queue. */
struct tl_generator {
    bool seeded; /* a default generator is seeded at its first use */
    tl_device device;
    generator_state state;
};

void generator_seed(generator_state *state, uint64_t seed);

#endif
