/* Prints this machine's peak float32 rate, its memory's bandwidth, and that of reading alone, with as many threads as
 * the argument says. `tallow bench` compiles it for the processor in hand. */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __AVX512F__
enum { VECTOR_BYTES = 64 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif
enum { CHAINS = 12, STEPS = 1 << 23, SWEPT_BYTES = 256 << 20, MOST_THREADS = 256, TRIES = 5 };

typedef float vector __attribute__((vector_size(VECTOR_BYTES)));

static void *multiply(void *memory) {
    vector *data = memory, sums[CHAINS], factor = data[CHAINS];
    for (int k = 0; k < CHAINS; k++) sums[k] = data[k];
    for (int i = 0; i < STEPS; i++)
#pragma GCC unroll 12
        for (int k = 0; k < CHAINS; k++) sums[k] = sums[k] * factor + factor;
    for (int k = 0; k < CHAINS; k++) data[k] = sums[k];
    return NULL;
}

/* Reads and writes each byte once. */
static void *sweep(void *memory) {
    vector *data = memory;
    for (int i = 0; i < SWEPT_BYTES / VECTOR_BYTES; i++) data[i] *= 0.0F;
    return NULL;
}

/* Reads each byte once, in four streams, as one alone leaves the memory idle at times. */
static void *read_all(void *memory) {
    enum { QUARTER = SWEPT_BYTES / VECTOR_BYTES / 4 };
    vector *data = memory, sum = data[0];
    for (int i = 0; i < QUARTER; i++)
        sum += (data[i] + data[i + QUARTER]) + (data[i + 2 * QUARTER] + data[i + 3 * QUARTER]);
    data[0] = sum;
    return NULL;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double shortest_time(void *(*work)(void *), void **memory, long count) {
    double best = 1e9;
    for (int try = 0; try < TRIES; try++) {
        pthread_t threads[MOST_THREADS];
        double start = seconds();
        for (long i = 0; i < count; i++)
            if (pthread_create(&threads[i], NULL, work, memory[i]) != 0) exit(1);
        for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
        if (seconds() - start < best) best = seconds() - start;
    }
    return best;
}

int main(int argc, char **argv) {
    static void *memory[MOST_THREADS];
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS) return 1;
    for (long i = 0; i < count; i++)
        if (posix_memalign(&memory[i], VECTOR_BYTES, SWEPT_BYTES) != 0) return 1;
    double bandwidth = 2.0 * SWEPT_BYTES * (double)count / shortest_time(sweep, memory, count);
    double reading = (double)SWEPT_BYTES * (double)count / shortest_time(read_all, memory, count);
    double rate =
        2.0 * VECTOR_BYTES / sizeof(float) * CHAINS * STEPS * (double)count / shortest_time(multiply, memory, count);
    printf("%g %g %g\n", rate, bandwidth, reading);
    return 0;
}
