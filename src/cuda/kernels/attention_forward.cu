/* Attention's output, by the running softmax of Dao and others' FlashAttention. Each query keeps the peak of its scores
 * so far, and the total of its weights and the mix of values relative to that peak. If gridDim.y blocks share the keys,
 * each leaves its result for attention_merge.cu. */
#include "attention.cuh"

/* Peaks start finite, so that hidden keys weigh nothing even while no other has been seen. */
constexpr float LOWEST_PEAK = -0x1.fffffep127f;

struct running_softmax {
    float peak[2] = {LOWEST_PEAK, LOWEST_PEAK}, total[2] = {}; /* a lane has its own part of a total */
    sums<VALUE_WIDTH> mixed = {};

    INLINE void raise_peaks(sums<STEP> &scores, float to_exponent) {
        float top[2] = {peak[0], peak[1]}, shrink[2];
        scores.each([&](float score, int r, int) { top[r] = fmaxf(top[r], score); });
        if (!__any_sync(WHOLE_WARP, top[0] > peak[0] || top[1] > peak[1])) return;
        UNROLLED for (int r = 0; r < 2; r++) {
            top[r] = quad_max(top[r]);
            shrink[r] = quick_exp2((peak[r] - top[r]) * to_exponent);
            peak[r] = top[r];
            total[r] *= shrink[r];
        }
        mixed.each([&](float &x, int r, int) { x *= shrink[r]; });
    }

    /* A query that sees no key gives zeros. */
    INLINE void normalize(float boost) {
        float by[2];
        UNROLLED for (int r = 0; r < 2; r++) {
            total[r] = quad_sum(total[r]);
            by[r] = total[r] == 0 ? 0 : boost / total[r];
        }
        mixed.each([&](float &x, int r, int) { x *= by[r]; });
    }
};

ENTRY(BOUNDS)(const __grid_constant__ attention_job job) {
    wait_for_earlier_kernels();
    share own(job);
    own_tile<WIDTH> queries(0);
    queries.fetch(source_of(job.query, own.batch, own.head), own.first, job.queries);
    walk steps(job, own, own.head);
    uint32_t step = steps.from(steps.begin);
    if (step < steps.end) stage(queries.BYTES, 0).fetch(steps, step);
    wait_for_copies();
    queries.hold();

    running_softmax rows;
    for (uint32_t which = 0, next; step < steps.end; step = next, which ^= 1) {
        next = steps.from(step + 1);
        if (next < steps.end) stage(queries.BYTES, which ^ 1).fetch(steps, next);
        if (steps.has_work(step)) {
            stage keys_and_values(queries.BYTES, which);
            sums<STEP> scores;
            compare(scores, queries, keys_and_values.first);
            lottery drawn(steps, step);
            scores.await();
            steps.finish(scores, step);
            rows.raise_peaks(scores, steps.to_exponent());
            scores.each([&](float &score, int r, int c) {
                float weight = quick_exp2((score - rows.peak[r]) * steps.to_exponent());
                rows.total[r] += weight;
                score = drawn.keeps(job, r, c) ? weight : 0;
            });
            mix(rows.mixed, scores, keys_and_values.second);
            rows.mixed.await();
        }
        wait_for_copies();
    }

    rows.normalize(job.boost);
    uint64_t first = ((uint64_t)(blockIdx.y * job.batch + own.batch) * job.heads + own.head) * job.queries + own.first;
    UNROLLED for (int r = 0; r < 2; r++) {
        if (lane() % 4 == 0 && row_of(r) < own.count)
            (job.partials ? job.partial_statistics : job.statistics)[first + row_of(r)] = {rows.peak[r], rows.total[r]};
    }
    if (job.partials)
        rows.mixed.store(job.partials + first * VALUE_WIDTH, VALUE_WIDTH, own.count);
    else
        rows.mixed.store(row_at(job.output, own.batch, own.head, own.first), job.output.row_stride, own.count);
}
