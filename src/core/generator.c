#include "core/generator.h"

enum { TWISTER_SHIFT = 397 };

void generator_seed(generator_state *state, uint64_t seed) {
    *state = (generator_state){.seed = seed, .next = TWISTER_WORDS};
    uint32_t *words = state->words;
    words[0] = (uint32_t)seed;
    for (uint32_t i = 1; i < TWISTER_WORDS; i++) words[i] = 1812433253U * (words[i - 1] ^ words[i - 1] >> 30) + i;
}

static uint32_t twist(uint32_t word, uint32_t next, uint32_t far) {
    uint32_t joined = (word & 0x80000000U) | (next & 0x7fffffffU);
    return far ^ joined >> 1 ^ (-(next & 1) & 0x9908b0dfU);
}

/* Three stretches, so that no index wraps inside a loop and the loops vectorise. */
static void renew(uint32_t *words) {
    enum { LAST = TWISTER_WORDS - 1, TURN = TWISTER_WORDS - TWISTER_SHIFT };
#pragma omp simd
    for (int i = 0; i < TURN; i++) words[i] = twist(words[i], words[i + 1], words[i + TWISTER_SHIFT]);
#pragma omp simd safelen(16)
    for (int i = TURN; i < LAST; i++) words[i] = twist(words[i], words[i + 1], words[i - TURN]);
    words[LAST] = twist(words[LAST], words[0], words[LAST - TURN]);
}

static uint32_t temper(uint32_t word) {
    word ^= word >> 11;
    word ^= word << 7 & 0x9d2c5680U;
    word ^= word << 15 & 0xefc60000U;
    return word ^ word >> 18;
}

void generator_words(generator_state *state, uint32_t *restrict out, int64_t count) {
    while (count > 0) {
        if (state->next >= TWISTER_WORDS) {
            renew(state->words);
            state->next = 0;
        }
        int64_t left = TWISTER_WORDS - state->next, run = count < left ? count : left;
        const uint32_t *words = state->words + state->next;
#pragma omp simd
        for (int64_t i = 0; i < run; i++) out[i] = temper(words[i]);
        state->next += (uint32_t)run;
        out += run;
        count -= run;
    }
}
