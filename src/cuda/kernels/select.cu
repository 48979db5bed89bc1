/* Finds ranks in rows of T. A block takes one chunk of a row. Each step settles one more digit of the wanted key, from
 * the top, by the counts of the step before it. The last step picks the elements out. A thread reads EACH at a time. */
#include "ranking.cuh"

INLINE const T *row_of(const select_job &job, index_t question) {
    return (const T *)job.in + question / job.each * job.length;
}

INLINE index_t rank_of(const select_job &job, index_t question) { return job.ranks ? job.ranks[question] : job.rank; }

INLINE void rank_by_counting(const select_job &job) {
    index_t question = thread_number() / job.length;
    if (question >= job.questions) return;
    const T *row = row_of(job, question);
    uint32_t position = thread_number() - question * job.length, rank = 0, wanted = rank_of(job, question);
    sort_key key = key_of(row[position], job.descending);
    for (uint32_t i = 0; i < (uint32_t)job.length; i++) {
        sort_key other = key_of(row[i], job.descending);
        rank += other < key || (other == key && i < position);
    }
    if (job.all && rank <= wanted) job.positions[question * (wanted + 1) + rank] = position;
    if (!job.all && rank == wanted) job.positions[question] = position;
}

/* How many keys that begin with the prefix go on with the thread's own digit. */
INLINE uint32_t count_digits(const T *row, index_t begin, index_t end, sort_key prefix, int shift, bool descending) {
    __shared__ uint32_t counts[DIGITS];
    counts[threadIdx.x] = 0;
    __syncthreads();
    ROLLED for (index_t tile = begin; tile < end; tile += THREADS * EACH) {
        uint32_t count = min(end - tile, (index_t)THREADS * EACH);
        T loaded[EACH];
        UNROLLED for (int i = 0; i < EACH; i++) loaded[i] = row[tile + min(threadIdx.x + i * THREADS, count - 1)];
        UNROLLED for (int i = 0; i < EACH; i++) {
            if (threadIdx.x + i * THREADS >= count) break;
            sort_key top = key_of(loaded[i], descending) >> shift;
            if (top / DIGITS == prefix) atomicAdd(&counts[top % DIGITS], 1);
        }
    }
    __syncthreads();
    return counts[threadIdx.x];
}

/* The counts are of the thread's own digit: in the whole row, and in the chunks before this one. */
INLINE select_state settle_digit(select_state state, index_t all, index_t earlier, bool has_chunks) {
    __shared__ select_state next;
    index_t lower = sum_over_block(all).before, lower_earlier = has_chunks ? sum_over_block(earlier).before : 0;
    if (lower <= state.rank && state.rank < lower + all)
        next = {state.prefix * DIGITS + threadIdx.x, state.rank - lower, state.ahead + lower_earlier, earlier};
    __syncthreads();
    return next;
}

/* Smaller keys come first, and then as many ties as there is room for. */
INLINE void pick_out(const select_job &job, select_state state, index_t question, index_t begin, index_t end) {
    const T *row = row_of(job, question);
    int64_t *out = job.positions + (job.all ? question * (job.rank + 1) : question);
    ROLLED for (int tied = !job.all; tied < 2; tied++) {
        auto is_wanted = [&](T x) {
            sort_key key = key_of(x, job.descending);
            return tied ? key == (sort_key)state.prefix : key < (sort_key)state.prefix;
        };
        auto store = [&](T, index_t position, index_t number) {
            if (!tied)
                out[number] = position;
            else if (job.all ? number <= state.rank : number == state.rank)
                out[job.all ? job.rank - state.rank + number : 0] = position;
        };
        number_hits<EACH>([=](index_t at) { return row[at]; }, begin, end, tied ? state.ties : state.ahead, is_wanted,
                          store);
    }
}

ENTRY(THREADS)(select_job job) {
    wait_for_earlier_kernels();
    if (job.length <= RANKED_ROW) return rank_by_counting(job);
    uint32_t chunks = job.chunks, question = blockIdx.x / chunks, chunk = blockIdx.x % chunks, counted = 0;
    index_t begin = chunk * job.chunk_length, end = min(begin + job.chunk_length, job.length);
    select_state state = job.first_step == 0 ? select_state{0, rank_of(job, question)} : job.states[blockIdx.x];
    ROLLED for (uint32_t step = job.first_step; step <= job.last_step; step++) {
        if (step > 0) {
            index_t all = counted, earlier = 0;
            _Pragma("unroll 16") for (uint32_t other = 0; other < (chunks > 1 ? chunks : 0); other++) {
                uint32_t count = job.counts_before[(question * chunks + other) * DIGITS + threadIdx.x];
                all += count;
                earlier += other < chunk ? count : 0;
            }
            state = settle_digit(state, all, earlier, chunks > 1);
        }
        if (step == sizeof(T)) return pick_out(job, state, question, begin, end);
        counted =
            count_digits(row_of(job, question), begin, end, state.prefix, 8 * (sizeof(T) - 1 - step), job.descending);
    }
    job.counts[thread_number()] = counted;
    if (threadIdx.x == 0) job.states[blockIdx.x] = state;
}
