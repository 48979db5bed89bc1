/* A thread tries one box of T, counting from `first`, against the BLOCK boxes from `leaders` on. Either those are the
 * same boxes, and one block settles them among themselves, or the leaders have been settled and these come after. */
#include "prelude.cuh"

#include "suppression.h"

struct box {
    T left, top, right, bottom;
    int64_t group;
};

INLINE box box_at(const suppression_args &args, int64_t i) {
    const T *edges = (const T *)args.edges + i;
    return {edges[0], edges[args.count], edges[2 * args.count], edges[3 * args.count],
            args.groups ? args.groups[i] : 0};
}

INLINE T area(box of) { return (of.right - of.left) * (of.bottom - of.top); }

INLINE bool strikes_out(box a, box b, T threshold) {
    if (a.group != b.group) return false;
    T across = (b.right < a.right ? b.right : a.right) - (b.left > a.left ? b.left : a.left);
    T down = (b.bottom < a.bottom ? b.bottom : a.bottom) - (b.top > a.top ? b.top : a.top);
    T shared = (across > 0 ? across : 0) * (down > 0 ? down : 0);
    return shared / (area(a) + area(b) - shared) > threshold;
}

ENTRY(BLOCK)(suppression_args args, int64_t leaders, int64_t first) {
    wait_for_earlier_kernels();
    __shared__ box boxes[BLOCK];
    __shared__ bool kept[BLOCK];
    int member = threadIdx.x;
    int64_t leader = leaders + member, own = first + (int64_t)blockIdx.x * BLOCK + member;
    bool settles = first == leaders, is_first_round = leaders == 0; /* before which args.kept holds nothing */
    kept[member] = leader < args.count && ((settles && is_first_round) || args.kept[leader]);
    if (leader < args.count) boxes[member] = box_at(args, leader);
    bool stays = own < args.count && (is_first_round || args.kept[own]);
    box mine = box_at(args, own < args.count ? own : 0);
    __syncthreads();

    /* A thread that is ahead writes only beyond the next kept leader, where it then waits for the others. */
    ROLLED for (int i = 0; i < BLOCK; i++) {
        if (!kept[i]) continue;
        if (stays && leaders + i < own && strikes_out(boxes[i], mine, (T)args.threshold)) {
            stays = false;
            if (settles) kept[member] = false;
        }
        if (settles) __syncthreads();
    }
    if (own < args.count) args.kept[own] = stays;
}
