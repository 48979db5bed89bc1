/* An inclusive scan by OP of lines of T. A GROUP of threads, one or a warp, takes one chunk of one line. If lines have
 * several chunks, a first launch only finds each chunk's total, and the second starts from those before it. */
#include "prelude.cuh"

enum { SUM, PROD, MAX, MIN, LOGSUMEXP };

constexpr bool EXTREME = OP == MAX || OP == MIN;

/* Sums in double come out the same however they are grouped, once rounded, so those of positive values never fall. */
typedef either<same<math_of<T>, float> && (OP == SUM || OP == PROD), double, math_of<T>> math;

struct plain {
    math value = OP == SUM ? 0 : OP == PROD ? 1 : lowest<math>();
};

struct placed {
    math value = OP == MAX ? lowest<math>() : highest<math>();
    int64_t position = -1;
};

typedef either<EXTREME, placed, plain> state;

template <class M> INLINE M log_add_exp(M a, M b) {
    M larger = beats<true>(a, b) ? a : b, smaller = beats<true>(a, b) ? b : a;
    return isinf(larger) ? larger : larger + log1p(exp(smaller - larger));
}

/* The order of a and b does not matter. */
template <class State> INLINE State combine(State a, State b) {
    typedef decltype(a.value) M;
    typedef either<same<M, int64_t>, uint64_t, M> wrapping;
    if constexpr (same<State, placed>) {
        bool later_tie = b.position > a.position && !beats<OP == MAX>(a.value, b.value);
        if (later_tie || beats<OP == MAX>(b.value, a.value)) a = b;
    } else if constexpr (OP == LOGSUMEXP && !same<M, int64_t>)
        a.value = log_add_exp(a.value, b.value);
    else
        a.value = OP == SUM ? (wrapping)a.value + (wrapping)b.value : (wrapping)a.value * (wrapping)b.value;
    return a;
}

INLINE void set_position(plain &, index_t) {}
INLINE void set_position(placed &item, index_t position) { item.position = position; }
INLINE void store_position(plain, int64_t *) {}
INLINE void store_position(placed item, int64_t *to) { *to = item.position; }

INLINE state group_total(state mine) {
    UNROLLED for (int half = GROUP / 2; half > 0; half /= 2) mine = combine(mine, shuffle_xor(mine, half));
    return mine;
}

/* Gives each member `carry` combined with the values up to its own, and moves `carry` past the whole group. */
INLINE state group_scan(state mine, state &carry, int member) {
    UNROLLED for (int distance = 1; distance < GROUP; distance *= 2) {
        state earlier = each_word(mine, [=](uint32_t word) { return __shfl_up_sync(WHOLE_WARP, word, distance); });
        if (member >= distance) mine = combine(earlier, mine);
    }
    carry = mine = combine(carry, mine);
    if (GROUP > 1) carry = each_word(mine, [](uint32_t word) { return __shfl_sync(WHOLE_WARP, word, WARP - 1); });
    return mine;
}

ENTRY(THREADS)(scan_job job) {
    wait_for_earlier_kernels();
    constexpr int BATCH = 4; /* loads in flight */
    index_t lines = job.lines, length = job.length, inner = job.inner, group = thread_number() / GROUP;
    index_t line = group % lines, chunk = group / lines, member = threadIdx.x % GROUP;
    if (chunk >= job.chunks) return;
    index_t origin = line / inner * length * inner + line % inner;
    index_t begin = chunk * (index_t)job.chunk_length, end = min(begin + (index_t)job.chunk_length, length);
    state *totals = (state *)job.totals + line, carry;

    if (!job.totals_only) {
        for (index_t earlier = member; earlier < chunk; earlier += GROUP)
            carry = combine(carry, totals[earlier * lines]);
        carry = group_total(carry);
    }
    ROLLED for (index_t first = begin; first < end; first += BATCH * GROUP) {
        T loaded[BATCH];
        UNROLLED for (int i = 0; i < BATCH; i++) loaded[i] =
            ((const T *)job.in)[origin + min(first + i * GROUP + member, end - 1) * inner];
        UNROLLED for (int i = 0; i < BATCH; i++) {
            index_t position = first + i * GROUP + member;
            state item;
            if (position < end) {
                item.value = widen(loaded[i]);
                set_position(item, position);
            }
            if (job.totals_only) {
                carry = combine(carry, item);
                continue;
            }
            item = group_scan(item, carry, member);
            if (position >= end) continue;
            ((T *)job.out)[origin + position * inner] = cast<T>(item.value);
            if (job.positions) store_position(item, job.positions + origin + position * inner);
        }
    }
    if (!job.totals_only) return;
    carry = group_total(carry);
    if (member == 0) totals[chunk * lines] = carry;
}
