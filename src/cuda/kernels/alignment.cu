/* A block takes one way through one sequence. A thread keeps EACH neighbouring places in registers, so that of the step
 * before it needs from another thread only the paths on the last label. */
#include "alignment.h"

constexpr int STEPS_AHEAD = EACH <= 2 ? 4 : 1;

/* The scores of one step. */
struct emissions {
    T blank, labels[EACH];
};

INLINE T either_path(T a, T b) { return (a > b ? a : b) + log(1 + exp(a == b ? 0 : -fabs(a - b))); }

ENTRY(BLOCK)(alignment_args args) {
    __shared__ T last_labels[2][BLOCK];
    wait_for_earlier_kernels();
    const T NEVER = lowest<T>();
    int way = blockIdx.x / args.batch, first = threadIdx.x * EACH;
    int64_t sequence = blockIdx.x % args.batch, steps = args.lengths[sequence];
    int length = args.lengths[args.batch + sequence], classes[EACH];
    bool may_skip[EACH];
    T blanks[EACH], labels[EACH];
    UNROLLED for (int i = 0; i < EACH; i++) {
        classes[i] = label_at(&args, way, sequence, first + i);
        may_skip[i] = classes[i] != label_at(&args, way, sequence, first + i - 1);
        blanks[i] = first + i == 0 ? 0 : NEVER, labels[i] = NEVER;
    }

    auto row_of = [&](int64_t turn) { return in_way(way, turn, steps) * args.batch + sequence; };
    auto fetch = [&](int64_t turn) {
        const T *scores = (const T *)args.scores + row_of(min(turn, args.steps - 1)) * args.classes;
        emissions now = {scores[args.blank]};
        UNROLLED for (int i = 0; i < EACH; i++) now.labels[i] = scores[max(classes[i], 0)];
        return now;
    };
    auto keep = [&](int64_t turn, int place, T on_blank, T on_label) {
        if (!args.on_blanks || place >= args.places) return;
        int64_t start = (way * args.steps * args.batch + row_of(turn)) * args.places;
        ((T *)args.on_blanks)[start + in_way(way, place, length + 1)] = on_blank;
        ((T *)args.on_labels)[start + in_way(way, place, length)] = on_label;
    };

    emissions coming[STEPS_AHEAD];
    UNROLLED for (int k = 0; k < STEPS_AHEAD; k++) coming[k] = fetch(k);
    ROLLED for (int64_t turn = 0; turn < steps;) {
        UNROLLED for (int k = 0; k < STEPS_AHEAD; k++, turn++) {
            if (turn >= steps) break;
            last_labels[turn & 1][threadIdx.x] = labels[EACH - 1];
            __syncthreads();
            T before = threadIdx.x ? last_labels[turn & 1][threadIdx.x - 1] : NEVER;
            UNROLLED for (int i = 0; i < EACH; i++) {
                bool has_blank = first + i <= length, has_label = first + i < length;
                T to_blank = has_blank ? either_path(blanks[i], before) : NEVER;
                T to_label = has_label ? either_path(labels[i], may_skip[i] ? to_blank : blanks[i]) : NEVER;
                before = labels[i];
                blanks[i] = has_blank ? to_blank + coming[k].blank : NEVER;
                labels[i] = has_label ? to_label + coming[k].labels[i] : NEVER;
                keep(turn, first + i, way ? to_blank : blanks[i], way ? to_label : labels[i]);
            }
            coming[k] = fetch(turn + STEPS_AHEAD);
        }
    }
    UNROLLED for (int i = 0; i < EACH; i++) {
        for (int64_t turn = steps; turn < args.steps; turn++) keep(turn, first + i, NEVER, NEVER);
        T *ends = (T *)args.ends + 2 * sequence;
        if (way == 0 && first + i == length) ends[0] = blanks[i];
        if (way == 0 && first + i == max(length - 1, 0)) ends[1] = labels[i];
    }
}
