/* A wide sweep on tensor cores, whose blocks must all run at once. A block has UNITS units, and holds their weights in
 * registers, each warp those of one stretch of the factors. The blocks of one blockIdx.y share some tiles of sequences,
 * and hand each other the factors through memory. */
#include "recurrence.cuh"

constexpr bool WARPGROUPS = false;
#include "tensor_cores.cuh"

constexpr int WARPS = THREADS / WARP, COLUMNS = SUMS * UNITS, PIECES = COLUMNS / 8;
constexpr int CHUNKS = PITCH * sizeof(T) / CHUNK_BYTES / WARPS, LANES_IN_CHUNK = CHUNK_BYTES / sizeof(fragment);

/* A lane's 16 bytes of a chunk are the same factors in the weight and in the feed, so their order does not matter. */
INLINE fragment load_chunk(const T *row, int chunk) {
    int first = (threadIdx.x / WARP * CHUNKS + chunk) * LANES_IN_CHUNK;
    return reinterpret<fragment>(__ldcg((const uint4 *)row + first + threadIdx.x % LANES_IN_CHUNK));
}

INLINE T for_tensor_cores(T value) {
    if constexpr (same<T, float>) return reinterpret<T>(round_to_tf32(reinterpret<unsigned_of<sizeof(T)>>(value)));
    return value;
}

INLINE void arrive(uint32_t *counter) {
    __syncthreads();
    if (threadIdx.x == 0) asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(counter) : "memory");
}

INLINE void wait_for(const uint32_t *counter, uint32_t arrivals) {
    for (uint32_t seen = arrivals - 1; threadIdx.x == 0 && (int32_t)(seen - arrivals) < 0;)
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
    __syncthreads();
}

/* A warp's part of the product, from the rows that a lane has of a tile. */
INLINE void multiply(float (&sums)[PIECES][4], const T *upper, const T *lower, const fragment (&held)[CHUNKS][PIECES]) {
    fragment above[CHUNKS], below[CHUNKS];
    UNROLLED for (int i = 0; i < CHUNKS + IN_FLIGHT; i++) {
        if (int chunk = i - IN_FLIGHT; chunk >= 0) {
            UNROLLED for (int k = 0; k < 4; k += 2) {
                const uint32_t *a = above[chunk].word + k, *b = below[chunk].word + k;
                UNROLLED for (int j = 0; j < PIECES; j++) warp_multiply(
                    sums[j], {a[0], b[0], a[1], b[1]}, held[chunk][j].word[k], held[chunk][j].word[k + 1]);
            }
        }
        if (i < CHUNKS) above[i] = load_chunk(upper, i), below[i] = load_chunk(lower, i);
    }
}

ENTRY(THREADS)(recurrence_job job) {
    __shared__ __align__(
        8) float parts[WARPS][TILE_SEQUENCES][COLUMNS | 8]; /* an odd number of pieces spares the banks */
    int way = job.first_way + blockIdx.z, warp = threadIdx.x / WARP, row = threadIdx.x % WARP / LANES_IN_CHUNK;
    fragment held[CHUNKS][PIECES];
    UNROLLED for (int j = 0; j < PIECES; j++) {
        int column = j * 8 + row, index = min((int)blockIdx.x * UNITS + column % UNITS, WIDTH - 1);
        const T *weights = (T *)job.args.arrays[way][SWEEP_WEIGHT] + (column / UNITS * WIDTH + index) * PITCH;
        UNROLLED for (int i = 0; i < CHUNKS; i++) {
            held[i][j] = load_chunk(weights, i);
            if (same<T, float>) held[i][j] = each_word(held[i][j], round_to_tf32);
        }
    }

    int own_row = threadIdx.x / UNITS, own_column = threadIdx.x % UNITS, index = blockIdx.x * UNITS + own_column;
    int batch = job.args.batch;
    ROLLED for (int turn = 0; turn <= job.args.steps; turn++) {
        ROLLED for (int tile = blockIdx.y; tile * TILE_SEQUENCES < batch; tile += gridDim.y) {
            int first = tile * TILE_SEQUENCES;
            unit own = {job.args, way, min(index, WIDTH - 1), min(first + own_row, batch - 1)};
            bool is_unit = own_row < TILE_SEQUENCES && first + own_row < batch && index < WIDTH;
            turn_inputs in = own.fetch(turn);
            if (is_unit) own.load_state();
            uint32_t *counter = job.arrivals[way] + tile * COUNTER_WORDS;
            wait_for(counter, turn * gridDim.x);

            float partial[PIECES][4] = {};
            multiply(partial, feed_of(job, way, turn - 1, min(first + row, batch - 1)),
                     feed_of(job, way, turn - 1, min(first + row + 8, batch - 1)), held);
            UNROLLED for (int i = 0; i < 2 * PIECES; i++) {
                float *place = &parts[warp][row + i % 2 * 8][i / 2 * 8 + threadIdx.x % LANES_IN_CHUNK * 2];
                *(float2 *)place = {partial[i / 2][i % 2 * 2], partial[i / 2][i % 2 * 2 + 1]};
            }
            __syncthreads();
            if (is_unit) {
                real sums[SUMS] = {};
                UNROLLED for (int i = 0; i < SUMS * WARPS; i++) sums[i % SUMS] +=
                    parts[i / SUMS][own_row][i % SUMS * UNITS + own_column];
                T *feed = feed_of(job, way, turn, own.sequence);
                own.take_turn(in, sums, [=](int place, T value) { feed[place] = for_tensor_cores(value); });
                own.store_state();
            }
            arrive(counter);
        }
    }
}
