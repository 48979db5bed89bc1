/* The caching allocator: blocks that stay apart, memory that is reused and bounded, threads, fork and failure. */
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "cpu/cpu.h"

enum { MIB = 1 << 20 };

static tl_memory_stats stats(void) {
    tl_memory_stats now;
    CHECK_OK(cpu_memory_stats(0, &now));
    return now;
}

/* Each block is filled with its own number, which an overlap would spoil. */
static void *churn(void *first_number) {
    enum { SLOTS = 40 };
    block blocks[SLOTS] = {{0}};
    size_t sizes[SLOTS] = {0};
    for (int round = 0; round < 3000; round++) {
        int slot = (int)random_int(0, SLOTS - 1);
        char *data = blocks[slot].data, mark = (char)(*(int *)first_number + slot);
        if (sizes[slot]) CHECK(data[0] == mark && memcmp(data, data + 1, sizes[slot] - 1) == 0);
        cpu_release(blocks[slot]);
        sizes[slot] = (size_t)random_int(0, (int64_t)1 << random_int(4, 19));
        if (!CHECK_OK(cpu_allocate(NULL, sizes[slot], &blocks[slot]))) return NULL;
        CHECK((uintptr_t)blocks[slot].data % 64 == 0);
        memset(blocks[slot].data, mark, sizes[slot]);
    }
    for (int slot = 0; slot < SLOTS; slot++) cpu_release(blocks[slot]);
    return NULL;
}

static void test_threads_and_fork(int forks) {
    pthread_t other;
    int numbers[] = {0, 64};
    pthread_create(&other, NULL, churn, &numbers[1]);
    for (int i = 0; i < forks; i++) {
        block probe;
        pid_t child = fork();
        if (child == 0) _exit(cpu_allocate(NULL, MIB, &probe) != TL_OK);
        int status = -1;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    churn(&numbers[0]);
    pthread_join(other, NULL);
    CHECK(stats().allocated == 0);
}

static long page_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

static void fill_and_free(int count, size_t bytes) {
    block blocks[64];
    for (int i = 0; i < count; i++)
        if (CHECK_OK(cpu_allocate(NULL, bytes, &blocks[i]))) memset(blocks[i].data, 1, bytes);
    for (int i = 0; i < count; i++) cpu_release(blocks[i]);
}

static void test_freed_memory_serves_other_sizes(void) {
    fill_and_free(1, (size_t)32 * MIB);
    size_t reserved = stats().reserved;
    long before = page_faults();
    fill_and_free(64, MIB / 2);
    fill_and_free(3, (size_t)10 * MIB);
    CHECK(stats().reserved == reserved && page_faults() - before < 8);
}

static void test_the_cache_stays_near_the_peak(void) {
    cpu_reset_peak_memory(0);
    size_t bytes = 0;
    for (int round = 0; round < 30; round++) { /* each block is too large for those before it */
        block large;
        bytes += (size_t)7 * MIB;
        if (CHECK_OK(cpu_allocate(NULL, bytes, &large))) cpu_release(large);
    }
    CHECK(stats().peak_allocated == bytes && stats().peak_reserved < bytes * 3 / 2);
    CHECK_OK(cpu_empty_cache(0));
    CHECK(stats().reserved == 0);
}

static void test_too_much_is_refused(void) {
    block memory;
    CHECK(cpu_allocate(NULL, SIZE_MAX, &memory) == TL_ERR_MEMORY);
    CHECK(cpu_allocate(NULL, cpu_total_memory() + MIB, &memory) == TL_ERR_MEMORY);
    CHECK(strstr(tl_last_error(), "out of memory") && stats().allocated == 0);
}

int main(void) {
    fill_and_free(1, 1);
    bool caching = stats().reserved > 0; /* it is not, under AddressSanitizer, whose own malloc may hang after a fork */
    if (caching) test_freed_memory_serves_other_sizes();
    test_threads_and_fork(caching ? 10 : 0);
    test_the_cache_stays_near_the_peak();
    test_too_much_is_refused();
    return check_status();
}
