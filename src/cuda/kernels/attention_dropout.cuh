/* Which of attention's weights are dropped. That follows from the seed and a weight's position, and from nothing else,
 * so kernels with different tiles agree. */
#pragma once
#include "philox.cuh"

#include "attention_job.h"

/* A lane's part of the draws for 16 queries by 16 keys of one head, 16 bits for each weight. They are four squares, as
 * in tensor_cores.cuh: word i + 2 * j has the queries of half i and the keys of half j. */
INLINE words_of<uint4> dropout_draws(uint64_t seed_of_head, uint32_t first_query, uint32_t first_key, uint32_t lane) {
    uint4 counter = {(uint32_t)seed_of_head, first_key * 2 + lane, (uint32_t)(seed_of_head >> 32), first_query};
    return reinterpret<words_of<uint4>>(philox<7>(0, counter));
}

INLINE bool is_kept(const attention_job &job, uint32_t word, int half) {
    return (half ? word : word << 16) >= job.least_kept;
}
