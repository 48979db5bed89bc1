/* Gathers, or scatters by OP, elements of T, over DIMS dimensions and with INDICES indices. A thread takes EACH.
 *
 * A scatter that must give the same bits every time has two launches with a stable sort between them: FIND_TARGETS,
 * and then one with IN_ORDER, where one thread applies all the updates of an element. */
#include "fault.cuh"
#include "layout.cuh"

enum { GATHER, FIND_TARGETS, SET, ADD, MUL, MAX, MIN };
enum { DENSE, TABLE, FIRST_INDEX }; /* the operands */

typedef layout<0, DIMS, FIRST_INDEX + INDICES> operands;

/* The offset in the table, or -1 if an index is bad. */
INLINE signed_index_t find_target(const index_job &job, const operands &args, index_t position,
                                  const int64_t *indices) {
    index_t target = args.offset(TABLE, 0, position);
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

INLINE void scatter_in_order(const index_job &job, const operands &args, T *table, index_t first) {
    int64_t target = job.targets[first];
    if (target < 0 || (first > 0 && job.targets[first - 1] == target)) return;
    T value = table[target];
    for (index_t i = first; i < job.count && job.targets[i] == target; i++)
        value = combine(value, *args.element<T>(DENSE, 0, job.order[i]));
    table[target] = value;
}

/* A thread's reads are all under way before its first write. */
ENTRY(THREADS)(index_job job, operands args) {
    wait_for_earlier_kernels();
    index_t first = (index_t)blockIdx.x * THREADS * EACH + threadIdx.x;
    if (first >= job.count) return;
    T *table = (T *)args.operands[TABLE].data, values[EACH];
    if (IN_ORDER) return scatter_in_order(job, args, table, first);
    index_t positions[EACH];
    int64_t indices[EACH][INDICES + 1];
    signed_index_t targets[EACH];
    UNROLLED for (int k = 0; k < EACH; k++) {
        positions[k] = min(first + k * THREADS, (index_t)job.count - 1);
        UNROLLED for (int i = 0; i < INDICES; i++) indices[k][i] =
            *args.element<int64_t>(FIRST_INDEX + i, 0, positions[k]);
        if (OP >= SET) values[k] = *args.element<T>(DENSE, 0, positions[k]);
    }
    UNROLLED for (int k = 0; k < EACH; k++) targets[k] = find_target(job, args, positions[k], indices[k]);
    UNROLLED for (int k = 0; k < EACH; k++) if (OP == GATHER) values[k] = targets[k] < 0 ? T() : T(table[targets[k]]);
    UNROLLED for (int k = 0; k < EACH && first + k * THREADS < job.count; k++) {
        if (OP == FIND_TARGETS)
            job.targets[positions[k]] = targets[k];
        else if (OP == GATHER)
            *args.element<T>(DENSE, 0, positions[k]) = values[k];
        else if (targets[k] >= 0)
            combine_atomically(table + targets[k], values[k]);
    }
}
