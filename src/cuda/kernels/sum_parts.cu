/* Adds up `rows` arrays that follow each other, of T or if WIDENED of its math dtype. SHARERS threads make one sum. */
#include "prelude.cuh"

ENTRY(THREADS)(unfold_job job) {
    wait_for_earlier_kernels();
    const auto *from = (const either<WIDENED, math_of<T>, T> *)job.from;
    int64_t element = thread_number() / SHARERS;
    math_of<T> sum = 0;
    if (element < job.count) {
        _Pragma("unroll 8") for (int64_t part = threadIdx.x % SHARERS; part < job.rows; part += SHARERS) sum +=
            widen(from[part * job.count + element]);
    }
    UNROLLED for (int half = SHARERS / 2; half > 0; half /= 2) sum += shuffle_xor(sum, half);
    if (element < job.count && threadIdx.x % SHARERS == 0) ((T *)job.to)[element] = cast<T>(sum);
}
