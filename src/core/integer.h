/* Small sums on sizes. */
#ifndef TALLOW_CORE_INTEGER_H
#define TALLOW_CORE_INTEGER_H

#include <stdint.h>

static inline int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

static inline int64_t product(const int64_t *values, int count) {
    uint64_t result = 1; /* sizes beside a zero may overflow on the way */
    for (int i = 0; i < count; i++) result *= (uint64_t)values[i];
    return (int64_t)result;
}

#endif
