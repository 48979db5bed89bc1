#include "core/generator.h"

void generator_seed(generator_state *state, uint64_t seed) {
    *state = (generator_state){.seed = seed, .next = TWISTER_WORDS};
    uint32_t *words = state->words;
    words[0] = (uint32_t)seed;
    for (uint32_t i = 1; i < TWISTER_WORDS; i++) words[i] = 1812433253U * (words[i - 1] ^ words[i - 1] >> 30) + i;
}
