#include "cpu/twister.h"

#include "core/integer.h"

enum { TWISTER_SHIFT = 397 };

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

static void next_words(generator_state *state, uint32_t *restrict out, int64_t count) {
    while (count > 0) {
        if (state->next >= TWISTER_WORDS) {
            renew(state->words);
            state->next = 0;
        }
        int64_t run = min64(count, TWISTER_WORDS - state->next);
        const uint32_t *words = state->words + state->next;
#pragma omp simd
        for (int64_t i = 0; i < run; i++) out[i] = temper(words[i]);
        state->next += (uint32_t)run;
        out += run;
        count -= run;
    }
}

/* In halves, because 32-bit comparisons vectorise everywhere. */
static void below(generator_state *state, uint8_t *restrict out, int64_t count, int64_t limit) {
    enum { BATCH = 1024 };
    const int32_t limit_high = (int32_t)(limit >> 32);
    const uint32_t limit_low = (uint32_t)limit;
    for (uint32_t words[2 * BATCH]; count > 0; count -= BATCH, out += BATCH) {
        int64_t run = min64(count, BATCH);
        next_words(state, words, 2 * run);
#pragma omp simd
        for (int64_t i = 0; i < run; i++) // NOLINTNEXTLINE(*Undefined*): the words have been written
            out[i] = (int32_t)(words[2 * i] & 0x1fffff) - (words[2 * i + 1] < limit_low) < limit_high;
    }
}

const twister_loop_table ISA_NAME(twister) = {next_words, below};
