/* What the C test programs share. A failed check prints its place and the program goes on; main returns check_status().
 */
#ifndef TALLOW_TESTS_CHECK_H
#define TALLOW_TESTS_CHECK_H

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "tallow/base.h"

/* Each gives whether it held. */
#define CHECK(condition) check_that((condition), __FILE__, __LINE__, "%s", #condition)
#define CHECK_THAT(condition, ...) check_that((condition), __FILE__, __LINE__, __VA_ARGS__)
#define CHECK_OK(call) check_ok((call), __FILE__, __LINE__, #call)
#define CHECK_NEAR(got, expected, tolerance) check_near((got), (expected), (tolerance), __FILE__, __LINE__, #got)

static _Atomic int check_failures;

__attribute__((format(printf, 4, 5))) static inline bool check_that(bool held, const char *file, int line,
                                                                    const char *format, ...) {
    enum { MOST_SHOWN = 20 };
    if (held || check_failures++ >= MOST_SHOWN) return held;
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: failed: ", file, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return false;
}

static inline bool check_ok(tl_status status, const char *file, int line, const char *text) {
    return status == TL_OK || check_that(false, file, line, "%s: %s", text, tl_last_error());
}

/* The tolerance is absolute. NaN is near only NaN, and an infinity only itself. */
static inline bool is_near(double got, double expected, double tolerance) {
    if (!isfinite(got) || !isfinite(expected)) return got == expected || (isnan(got) && isnan(expected));
    return fabs(got - expected) <= tolerance;
}

static inline bool check_near(double got, double expected, double tolerance, const char *file, int line,
                              const char *text) {
    return is_near(got, expected, tolerance) ||
           check_that(false, file, line, "%s is %.17g, not %.17g", text, got, expected);
}

static inline int check_status(void) {
    if (check_failures) fprintf(stderr, "%d checks failed\n", check_failures);
    return check_failures != 0;
}

/* SplitMix64 from a fixed seed, so every run sees the same numbers. */
static inline uint64_t random_bits(void) {
    static _Thread_local uint64_t state;
    uint64_t bits = state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* In [low, high], and in [low, high). */
static inline int64_t random_int(int64_t low, int64_t high) {
    return low + (int64_t)(random_bits() % (uint64_t)(high - low + 1));
}

static inline double random_real(double low, double high) {
    return low + (high - low) * (double)(random_bits() >> 11) * 0x1p-53;
}

#endif
