/* One pass of a stable sort of long rows of T, by one digit of their keys. A block takes a tile. A first launch counts
 * its digits. When a scan has summed those over the tiles, a second orders the tile in shared memory and deals it out.
 */
#include "ranking.cuh"

enum { EACH = RADIX_TILE / THREADS, WARPS = THREADS / WARP };

INLINE uint32_t digit_of(const radix_job &job, T x) { return (key_of(x, job.descending) >> job.shift) % DIGITS; }

/* How many of the warp's earlier elements have this digit. `counts` is the warp's own. */
INLINE uint32_t take_turn(uint16_t *counts, uint32_t digit) {
    uint32_t peers = WHOLE_WARP;
    UNROLLED for (uint32_t bit = 1; bit < DIGITS; bit *= 2) {
        uint32_t have_it = __ballot_sync(WHOLE_WARP, digit & bit);
        peers &= digit & bit ? have_it : ~have_it;
    }
    uint32_t turn = counts[digit] + count_lower_lanes(peers);
    __syncwarp();
    if (peers >> lane_number() == 1) counts[digit] = turn + 1;
    __syncwarp();
    return turn;
}

ENTRY(THREADS)(radix_job job) {
    wait_for_earlier_kernels();
    __shared__ __align__(16) T values[RADIX_TILE];
    __shared__ uint16_t origins[RADIX_TILE], starts[WARPS][DIGITS];
    __shared__ uint32_t counts[DIGITS];
    __shared__ index_t shifts[DIGITS]; /* from a slot of the ordered tile to its place in the result */
    uint32_t row = blockIdx.x / (uint32_t)job.tiles, tile = blockIdx.x % (uint32_t)job.tiles;
    index_t column = (index_t)tile * RADIX_TILE, start = row * job.length + column;
    uint32_t count = min(job.length - column, (index_t)RADIX_TILE), first = first_slot(EACH), warp = threadIdx.x / WARP;
    int64_t *ends = job.ends + ((index_t)row * DIGITS + threadIdx.x) * job.tiles;
    T own[EACH];
    UNROLLED for (int i = 0; i < EACH; i++) own[i] = ((const T *)job.in)[start + min(first + i * WARP, count - 1)];
    counts[threadIdx.x] = 0;
    UNROLLED for (int each = 0; each < WARPS; each++) starts[each][threadIdx.x] = 0;
    __syncthreads();
    if (job.counting) {
        UNROLLED for (int i = 0; i < EACH; i++) if (first + i * WARP < count)
            atomicAdd(&counts[digit_of(job, own[i])], 1);
        __syncthreads();
        ends[tile] = counts[threadIdx.x];
        return;
    }

    index_t in_row = ends[job.tiles - 1], in_earlier_tiles = tile ? ends[tile - 1] : 0;
    uint32_t turns[EACH], in_tile = 0; /* with the digit in the low byte. What lies past the end comes last. */
    UNROLLED for (int i = 0; i < EACH; i++) {
        uint32_t digit = first + i * WARP < count ? digit_of(job, own[i]) : DIGITS - 1;
        turns[i] = take_turn(starts[warp], digit) * DIGITS + digit;
    }
    __syncthreads();
    UNROLLED for (int each = 0; each < WARPS; each++) in_tile += starts[each][threadIdx.x];
    uint32_t next = sum_over_block(in_tile).before;
    shifts[threadIdx.x] = row * job.length + sum_over_block(in_row).before + in_earlier_tiles - next;
    UNROLLED for (int each = 0; each < WARPS; each++) {
        uint32_t in_warp = starts[each][threadIdx.x];
        starts[each][threadIdx.x] = next;
        next += in_warp;
    }
    __syncthreads();
    UNROLLED for (int i = 0; i < EACH; i++) {
        uint32_t slot = starts[warp][turns[i] % DIGITS] + turns[i] / DIGITS;
        values[slot] = own[i];
        origins[slot] = first + i * WARP;
    }
    __syncthreads();
    int64_t positions[EACH];
    UNROLLED for (int i = 0; i < EACH; i++) {
        uint32_t origin = origins[min(threadIdx.x + i * THREADS, count - 1)];
        positions[i] = job.in_positions ? job.in_positions[start + origin] : column + origin;
    }
    UNROLLED for (int i = 0; i < EACH; i++) {
        uint32_t slot = threadIdx.x + i * THREADS;
        if (slot >= count) break;
        index_t place = shifts[digit_of(job, values[slot])] + slot;
        ((T *)job.out)[place] = values[slot];
        if (job.positions) job.positions[place] = positions[i];
    }
}
