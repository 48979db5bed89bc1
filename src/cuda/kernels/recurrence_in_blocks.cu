/* A narrow sweep. Each block takes one sequence through all its turns, and holds the whole weight: in registers as far
 * as they go, and the rest in shared memory. A thread works on QUAD sums, over one of PARTS stretches of the factors.
 * The first WIDTH threads then add up the parts, and are the units. */
#include "recurrence.cuh"

constexpr int COLUMNS = SUMS * WIDTH, GROUPS = (COLUMNS + QUAD - 1) / QUAD, QUADS = PITCH / PARTS / QUAD;
constexpr int ROOM = HELD_WORDS / sizeof(real) / QUAD, HELD = QUADS < ROOM ? QUADS : ROOM;

/* A short turn is over before a load has arrived. */
constexpr int TURNS_AHEAD = 2 * HELD <= ROOM ? 3 : 1;

struct alignas(16) quad {
    real lane[QUAD];
};

struct shared_memory {
    quad feed[PITCH / QUAD], parts[PARTS][GROUPS];
    quad weights[1][QUAD][BLOCK]; /* and as many more as there are */
};

extern __shared__ __align__(16) char memory[];

ENTRY(BLOCK)(recurrence_job job) {
    wait_for_earlier_kernels();
    shared_memory &shared = *(shared_memory *)memory;
    quad held[HELD][QUAD], *spare = shared.weights[0][0] + threadIdx.x;
    int thread = threadIdx.x, group = thread % GROUPS, part = min(thread / GROUPS, PARTS - 1);
    UNROLLED for (int i = 0; i < QUADS * QUAD; i++) {
        const T *row =
            (T *)job.args.arrays[blockIdx.z][SWEEP_WEIGHT] + min(group * QUAD + i % QUAD, COLUMNS - 1) * PITCH;
        pack<T, QUAD> narrow = ((const pack<T, QUAD> *)row)[part * QUADS + i / QUAD];
        quad wide = {widen(narrow[0]), widen(narrow[1]), widen(narrow[2]), widen(narrow[3])};
        if (i < HELD * QUAD)
            held[i / QUAD][i % QUAD] = wide;
        else
            spare[(i - HELD * QUAD) * BLOCK] = wide;
    }
    for (int i = thread; i < PITCH / QUAD; i += BLOCK) shared.feed[i] = quad{};

    unit own = {job.args, (int)blockIdx.z, min(thread, WIDTH - 1), blockIdx.x};
    turn_inputs coming[TURNS_AHEAD];
    own.load_state();
    UNROLLED for (int i = 0; i < TURNS_AHEAD; i++) coming[i] = own.fetch(i);
    ROLLED for (int first = 0; first <= job.args.steps; first += TURNS_AHEAD) {
        UNROLLED for (int turn = 0; turn < TURNS_AHEAD; turn++) {
            __syncthreads();
            quad partial = {};
            UNROLLED for (int i = 0; i < QUADS; i++) {
                quad factors = shared.feed[part * QUADS + i];
                UNROLLED for (int j = 0; j < QUAD; j++) {
                    quad weights = i < HELD ? held[i % HELD][j] : spare[((i - HELD) * QUAD + j) * BLOCK];
                    UNROLLED for (int k = 0; k < QUAD; k++) partial.lane[j] =
                        fma(factors.lane[k], weights.lane[k], partial.lane[j]);
                }
            }
            if (thread < PARTS * GROUPS) shared.parts[part][group] = partial;
            __syncthreads();
            if (thread >= WIDTH) continue;
            real sums[SUMS] = {};
            UNROLLED for (int i = 0; i < SUMS * PARTS; i++) sums[i % SUMS] +=
                ((real *)shared.parts[i / SUMS])[i % SUMS * WIDTH + thread];
            own.take_turn(coming[turn], sums, [&](int place, T value) { ((real *)shared.feed)[place] = widen(value); });
            coming[turn] = own.fetch(first + turn + TURNS_AHEAD);
        }
    }
    if (thread < WIDTH) own.store_state();
}
