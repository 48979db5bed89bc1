/* Gathers, or scatters by OP, elements of T, over DIMS dimensions and with INDICES indices. A thread takes EACH.
 *
 * A scatter that must give the same bits every time has two launches with a stable sort between them: FIND_TARGETS,
 * and then one IN_ORDER, where one thread applies all the updates of an element. */
#include "fault.cuh"
#include "layout.cuh"

enum { GATHER, FIND_TARGETS, SET, ADD, MUL, MAX, MIN };
enum { DENSE, TABLE, FIRST_INDEX }; /* the operands */

typedef layout<0, DIMS, FIRST_INDEX + INDICES> operands;
typedef either<WAY == IN_PACKS, uint4, T> moved;

/* The offset in the table, or -1 if an index is bad. */
INLINE signed_index_t find_target(const index_job &job, const operands &args, index_t position,
                                  const int64_t *indices) {
    index_t target = (index_t)job.origin + args.offset(TABLE, 0, position);
    UNROLLED for (int i = 0; i < INDICES; i++) {
        int64_t index = indices[i], bound = job.indices[i].bound;
        int64_t wrapped = index < 0 && job.wrap ? index + bound : index;
        if (wrapped < 0 || wrapped >= bound) {
            report(job, index, bound, job.indices[i].dim);
            return -1;
        }
        target += (index_t)wrapped * (index_t)job.indices[i].table_stride;
    }
    return target;
}

template <class E> INLINE E combine(E old, E update) {
    if constexpr (OP <= SET && sizeof(E) > 0)
        return update;
    else {
        typedef either<same<math_of<E>, int64_t>, uint64_t, math_of<E>> wrapping;
        wrapping a = widen(old), b = widen(update);
        if (OP == ADD || OP == MUL) return cast<E>((math_of<E>)(OP == ADD ? a + b : a * b));
        return beats<OP == MAX>(widen(update), widen(old)) ? update : old;
    }
}

/* An element narrower than a word is swapped together with its neighbours. */
template <class E> INLINE void combine_by_swapping(E *target, E update) {
    typedef either<sizeof(E) == 8, uint64_t, uint32_t> word;
    typedef unsigned_of<sizeof(E)> bits;
    word *home = (word *)((uint64_t)target & ~(uint64_t)(sizeof(word) - 1));
    int shift = 8 * ((char *)target - (char *)home);
    for (word seen = *(volatile word *)home;;) {
        bits old = seen >> shift, changed = old ^ reinterpret<bits>(combine(reinterpret<E>(old), update));
        if (!changed) return;
        word found = atomicCAS(home, seen, seen ^ (word)changed << shift);
        if (found == seen) return;
        seen = found;
    }
}

template <class E> INLINE void combine_atomically(E *target, E update) {
    if constexpr (OP <= SET && sizeof(E) > 0)
        *target = update;
    else if constexpr (OP == ADD && same<E, float>)
        asm volatile("red.global.add.f32 [%0], %1;" : : "l"(__cvta_generic_to_global(target)), "f"(update));
    else if constexpr (OP == ADD && (same<E, double> || same<E, int32_t>))
        atomicAdd(target, update);
    else if constexpr (OP == ADD && same<E, int64_t>)
        atomicAdd((uint64_t *)target, (uint64_t)update);
#if __CUDA_ARCH__ >= 700
    else if constexpr (OP == ADD && same<E, float16>)
        asm volatile("red.add.noftz.f16 [%0], %1;" : : "l"(target), "h"(update.bits) : "memory");
#endif
#if __CUDA_ARCH__ >= 900
    else if constexpr (OP == ADD && same<E, bfloat16>)
        asm volatile("red.add.noftz.bf16 [%0], %1;" : : "l"(target), "h"(update.bits) : "memory");
#endif
    else
        combine_by_swapping(target, update);
}

template <class E> INLINE void add_pack(uint4 *target, uint4 update) {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
#define ADD_WORDS(type, constraint, words)                                                          \
    asm volatile("red.global.add" type " [%0], {%1, %2, %3, %4};"                                   \
                 :                                                                                  \
                 : "l"(__cvta_generic_to_global(target)), constraint(words.x), constraint(words.y), \
                   constraint(words.z), constraint(words.w))
    float4 floats = reinterpret<float4>(update);
    if (same<E, float>) ADD_WORDS(".v4.f32", "f", floats);
    if (same<E, float16>) ADD_WORDS(".noftz.v4.f16x2", "r", update);
    if (same<E, bfloat16>) ADD_WORDS(".noftz.v4.bf16x2", "r", update);
#else
    constexpr int LANES = sizeof update / sizeof(E);
    UNROLLED for (int i = 0; i < LANES; i++)
        combine_atomically((E *)target + i, reinterpret<pack<E, LANES>>(update)[i]);
#endif
}

INLINE void scatter_in_order(const index_job &job, const operands &args, T *table, index_t first) {
    int64_t target = job.targets[first];
    if (target < 0 || (first > 0 && job.targets[first - 1] == target)) return;
    T value = table[target];
    for (index_t i = first; i < job.count && job.targets[i] == target; i++)
        value = combine(value, *args.element<T>(DENSE, 0, job.order[i]));
    table[target] = value;
}

/* What a band reads once is marked as such, so that the band's part of the table stays in the cache. */
template <class E> INLINE E load_dense(const index_job &job, const E *from) {
    if constexpr (same<E, uint4>)
        if (job.in_bands) return __ldcs(from);
    return *from;
}

/* A thread's reads are all under way before its first write. */
template <class Update>
INLINE void move_elements(const index_job &job, const operands &args, index_t first, Update update) {
    moved *table = (moved *)args.operands[TABLE].data, values[EACH];
    index_t positions[EACH];
    int64_t indices[EACH][INDICES + 1];
    signed_index_t targets[EACH];
    UNROLLED for (int k = 0; k < EACH; k++) {
        positions[k] = min(first + k * THREADS, (index_t)job.count - 1);
        UNROLLED for (int i = 0; i < INDICES; i++) indices[k][i] =
            *args.element<int64_t>(FIRST_INDEX + i, 0, positions[k]);
        if (OP >= SET) values[k] = load_dense(job, args.element<moved>(DENSE, 0, positions[k]));
    }
    UNROLLED for (int k = 0; k < EACH; k++) targets[k] = find_target(job, args, positions[k], indices[k]);
    UNROLLED for (int k = 0; k < EACH; k++) if (OP == GATHER) values[k] =
        targets[k] < 0 ? moved() : moved(table[targets[k]]);
    UNROLLED for (int k = 0; k < EACH && first + k * THREADS < job.count; k++) {
        if (OP == FIND_TARGETS)
            job.targets[positions[k]] = targets[k];
        else if (OP == GATHER)
            *args.element<moved>(DENSE, 0, positions[k]) = values[k];
        else if (targets[k] >= 0)
            update((index_t)targets[k], values[k]);
    }
}

template <class M> INLINE void add_shared(M *sum, M term) { atomicAdd(sum, term); }

/* Shared memory adds only 32 bits at once. */
INLINE void add_shared(int64_t *sum, int64_t term) {
    uint32_t *halves = (uint32_t *)sum, low = term;
    uint32_t high = (uint32_t)(term >> 32) + (atomicAdd(halves, low) + low < low);
    if (high) atomicAdd(halves + 1, high);
}

/* A block keeps its own sums for the targets that come first to a slot, which the commonest are likely to. */
template <class E> INLINE void add_privately(const index_job &job, const operands &args, E *table, index_t first) {
    constexpr index_t NOBODY = ~(index_t)0;
    __shared__ math_of<E> sums[PRIVATE_SUMS];
    __shared__ index_t owners[PRIVATE_SUMS];
    for (int slot = threadIdx.x; slot < PRIVATE_SUMS; slot += THREADS) {
        sums[slot] = -0.0;
        owners[slot] = NOBODY;
    }
    __syncthreads();
    ROLLED for (; first < job.count; first += gridDim.x * THREADS * EACH) {
        move_elements(job, args, first, [&](index_t target, E value) {
            index_t slot = target % PRIVATE_SUMS, owner = atomicCAS(&owners[slot], NOBODY, target);
            if (owner == NOBODY || owner == target)
                add_shared(&sums[slot], widen(value));
            else
                combine_atomically(table + target, value);
        });
    }
    __syncthreads();
    for (int slot = threadIdx.x; slot < PRIVATE_SUMS; slot += THREADS)
        if (owners[slot] != NOBODY) combine_atomically(table + owners[slot], cast<E>(sums[slot]));
}

template <class E> INLINE void run(const index_job &job, const operands &args, E *table) {
    index_t first = (index_t)blockIdx.x * THREADS * EACH + threadIdx.x;
    if constexpr (WAY == PRIVATELY)
        add_privately(job, args, table, first);
    else if (first >= job.count)
        return;
    else if constexpr (WAY == IN_ORDER)
        scatter_in_order(job, args, table, first);
    else if constexpr (WAY == IN_PACKS)
        move_elements(job, args, first,
                      [=](index_t target, auto value) { add_pack<E>((uint4 *)table + target, value); });
    else
        move_elements(job, args, first, [=](index_t target, E value) { combine_atomically(table + target, value); });
}

ENTRY(THREADS)(index_job job, operands args) {
    wait_for_earlier_kernels();
    run(job, args, (T *)args.operands[TABLE].data);
}
