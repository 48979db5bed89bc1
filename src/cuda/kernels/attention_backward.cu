/* Attention's gradients. The weights are worked out again from the forward pass's statistics, once by blocks that own
 * queries and once by blocks that own keys. So each sum has one owner, and the bits repeat.
 *
 * With slope = weight * (output_grad . value - output_grad . output), a query's gradient is the mix of keys by its
 * slopes, and a key's the mix of queries: each is the FIRST_GRAD of its kernel. A value's is the mix of output_grad by
 * its weights. */
#include "attention.cuh"

/* What a query's slopes need. The owners of queries find these, and leave them in job.terms for the owners of keys. */
enum { PEAK, LOG_TOTAL, BASELINE, TERMS };
static_assert(TERMS == ATTENTION_TERMS);

INLINE float *terms_of(const attention_job &job, uint32_t batch, uint32_t head, int term) {
    return job.terms + ((uint64_t)(batch * job.heads + head) * TERMS + term) * job.terms_stride;
}

INLINE void find_terms(const attention_job &job, const share &own, uint32_t row, float (&terms)[TERMS]) {
    row_statistics found = {};
    float baseline = 0;
    if (row < own.count) {
        found = job.statistics[(uint64_t)(own.batch * job.heads + own.head) * job.queries + own.first + row];
        auto *output = (const pack<T, CHUNK> *)row_at(job.output, own.batch, own.head, own.first + row);
        auto *grad = (const pack<T, CHUNK> *)row_at(job.output_grad, own.batch, own.head, own.first + row);
        UNROLLED for (int left = 0; left < VALUE_WIDTH / CHUNK; left += 4) {
            if (left + lane() % 4 >= VALUE_WIDTH / CHUNK) break;
            pack<T, CHUNK> a = output[left + lane() % 4], b = grad[left + lane() % 4];
            UNROLLED for (int i = 0; i < CHUNK; i++) baseline = fmaf(widen(a[i]), widen(b[i]), baseline);
        }
    }
    terms[PEAK] = found.peak;
    terms[LOG_TOTAL] = found.total == 0 ? 0 : log2f(found.total);
    terms[BASELINE] = quad_sum(baseline);
    UNROLLED for (int term = 0; term < TERMS; term++) {
        if (lane() % 4 == term && own.first + row < job.terms_stride)
            terms_of(job, own.batch, own.head, term)[own.first + row] = terms[term];
    }
}

/* Shared memory has the block's own rows, the stages, and each stage's terms. */
constexpr int STAGES_START = own_tile<WIDTH>::BYTES + own_tile<VALUE_WIDTH>::BYTES;
constexpr int TERMS_START = STAGES_START + 2 * stage::BYTES, TERMS_BYTES = TERMS * STEP * sizeof(float);

INLINE void fetch(const walk &steps, uint32_t step, uint32_t which) {
    stage(STAGES_START, which).fetch(steps, step);
    static_assert(TERMS_BYTES / 16 <= BLOCK || !OWNS_KEYS);
    if (!OWNS_KEYS || threadIdx.x >= TERMS_BYTES / 16) return;
    uint32_t query = step * STEP + threadIdx.x * 4 % STEP;
    const float *from = terms_of(steps.job, steps.own.batch, steps.head, threadIdx.x * 4 / STEP) + query;
    copy_soon(TERMS_START + which * TERMS_BYTES + threadIdx.x * 16, from, query < steps.job.terms_stride);
}

INLINE float staged_term(uint32_t which, int term, int c) {
    const float *terms = (const float *)(shared + TERMS_START + which * TERMS_BYTES) + term * STEP;
    pack<float, 2> pair = *(const pack<float, 2> *)(terms + column_of(c / 2 * 2));
    return pair[c % 2];
}

/* Takes a step's two products while they are under way, and turns them into the weights that are kept and the slopes.
 */
template <class Terms>
INLINE void find_slopes(const walk &steps, uint32_t step, sums<STEP> &weights, sums<STEP> &slopes, Terms term) {
    lottery drawn(steps, step);
    weights.await<FIRST_GRAD>();
    steps.finish(weights, step);
    weights.each([&](float &weight, int r, int c) {
        weight = quick_exp2(fmaf(weight - term(PEAK, r, c), steps.to_exponent(), -term(LOG_TOTAL, r, c)));
    });
    if (FIRST_GRAD) {
        slopes.await();
        slopes.each([&](float &slope, int r, int c) {
            float kept = drawn.keeps(steps.job, r, c) ? slope : 0;
            slope = weights(r, c) * fmaf(kept, DROPS ? steps.job.boost : 1, -term(BASELINE, r, c));
        });
    }
    weights.each([&](float &weight, int r, int c) { weight = drawn.keeps(steps.job, r, c) ? weight : 0; });
}

INLINE void write_mask_grad(const walk &steps, uint32_t step, sums<STEP> &slopes) {
    const share &own = steps.own;
    slopes.each([&](float slope, int r, int c) {
        mask_t *row = row_at<mask_t>(steps.job.mask_grad, own.batch, own.head, own.first + row_of(r)) + step * STEP;
        if (row_of(r) < own.count && column_of(c) < steps.others - step * STEP) row[column_of(c)] = cast<mask_t>(slope);
    });
}

template <int COLUMNS>
INLINE void write_grad(sums<COLUMNS> &grad, float by, const attention_rows &to, const share &own) {
    grad.each([&](float &x, int, int) { x *= by; });
    grad.store(row_at(to, own.batch, own.head, own.first), to.row_stride, own.count);
}

ENTRY(BOUNDS)(const __grid_constant__ attention_job job) {
    wait_for_earlier_kernels();
    share own(job);
    const attention_rows &a = OWNS_KEYS ? job.key : job.query, &b = OWNS_KEYS ? job.value : job.output_grad;
    own_tile<WIDTH> first(0);
    own_tile<VALUE_WIDTH> second(first.BYTES);
    first.fetch(source_of(a, own.batch, own.head), own.first, own.first + own.count);
    if (FIRST_GRAD) second.fetch(source_of(b, own.batch, own.head), own.first, own.first + own.count);

    sums<WIDTH> first_grad = {};
    sums<VALUE_WIDTH> value_grad = {};
    uint32_t heads = OWNS_KEYS ? job.group : 1;
    ROLLED for (uint32_t member = 0; member < heads; member++) {
        walk steps(job, own, own.head * heads + member);
        uint32_t step = steps.from(steps.begin);
        if (step < steps.end) fetch(steps, step, 0);
        float own_terms[2][TERMS];
        UNROLLED for (int r = 0; r < (OWNS_KEYS ? 0 : 2); r++) find_terms(job, own, row_of(r), own_terms[r]);
        wait_for_copies();
        first.hold();
        if (FIRST_GRAD) second.hold();

        for (uint32_t which = 0, next; step < steps.end; step = next, which ^= 1) {
            next = steps.from(step + 1);
            if (next < steps.end) fetch(steps, next, which ^ 1);
            if (steps.has_work(step)) {
                stage others(STAGES_START, which);
                sums<STEP> weights, slopes;
                compare(weights, first, others.first);
                if (FIRST_GRAD) compare(slopes, second, others.second);
                find_slopes(steps, step, weights, slopes, [&](int term, int r, int c) {
                    return OWNS_KEYS ? staged_term(which, term, c) : own_terms[r][term];
                });
                if constexpr (MASK_GRAD) write_mask_grad(steps, step, slopes);
                if (VALUE_GRAD) mix(value_grad, weights, others.second);
                if (FIRST_GRAD) mix(first_grad, slopes, others.first);
                if (VALUE_GRAD) value_grad.await();
                if (FIRST_GRAD) first_grad.await();
            }
            wait_for_copies();
        }
    }
    if (FIRST_GRAD) write_grad(first_grad, job.scale, OWNS_KEYS ? job.key_grad : job.query_grad, own);
    if (VALUE_GRAD) write_grad(value_grad, job.boost, job.value_grad, own);
}
