/* One turn of a sweep whose products are cuBLASLt's. */
#include "recurrence.cuh"

ENTRY(THREADS)(recurrence_job job) {
    wait_for_earlier_kernels();
    index_t number = thread_number();
    unit own = {job.args, job.first_way, (int)(number % WIDTH), (int64_t)(number / WIDTH)};
    if (own.sequence >= job.args.batch) return;
    turn_inputs in = own.fetch(job.turn);
    own.load_state();
    real sums[SUMS];
    UNROLLED for (int i = 0; i < SUMS; i++) sums[i] =
        widen(((const T *)job.sums)[(own.sequence * SUMS + i) * WIDTH + own.index]);
    T *feed = feed_of(job, own.way, 0, own.sequence);
    own.take_turn(in, sums, [=](int place, T value) { feed[place] = value; });
    own.store_state();
}
