/* Philox4x32, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3". They find that 7 rounds pass
 * BigCrush, and advise 10 for a margin. */
#pragma once
#include "prelude.cuh"

template <int ROUNDS> INLINE uint4 philox(uint64_t key, uint4 block) {
    uint32_t key0 = key, key1 = key >> 32;
    UNROLLED for (int round = 0; round < ROUNDS; round++) {
        constexpr uint32_t FIRST = 0xD2511F53, SECOND = 0xCD9E8D57;
        block = {__umulhi(SECOND, block.z) ^ block.y ^ key0, SECOND * block.z,
                 __umulhi(FIRST, block.x) ^ block.w ^ key1, FIRST * block.x};
        key0 += 0x9E3779B9;
        key1 += 0xBB67AE85;
    }
    return block;
}
