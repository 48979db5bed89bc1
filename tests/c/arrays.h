/* Arrays of any dtype with a copy in doubles, for testing primitives against plain loops. */
#ifndef TALLOW_TESTS_ARRAYS_H
#define TALLOW_TESTS_ARRAYS_H

#include <stdlib.h>

#include "check.h"
#include "core/backend.h"
#include "core/integer.h"

/* `data` is exactly as long as it must be, so that the sanitizer sees any access past it. */
typedef struct {
    tl_dtype dtype;
    int64_t count;
    void *data;
    double *values;
} array;

static inline double array_get(const array *a, int64_t i) {
    scalar value = scalar_load((char *)a->data + i * itemsize(a->dtype), a->dtype);
    return is_floating(a->dtype) ? value.real : (double)value.integer;
}

/* Rounds or wraps the value to the dtype. */
static inline void array_set(array *a, int64_t i, double value) {
    scalar rounded = is_floating(a->dtype) ? scalar_cast((scalar){.real = value}, TL_FLOAT64, a->dtype)
                                           : scalar_cast((scalar){.integer = (int64_t)value}, TL_INT64, a->dtype);
    scalar_store((char *)a->data + i * itemsize(a->dtype), a->dtype, rounded);
    a->values[i] = array_get(a, i);
}

/* Floats lie in [-1, 1], and integers in [-100, 100] before they wrap. */
static inline array random_array(tl_dtype dtype, int64_t count) {
    array a = {dtype, count, malloc(count * itemsize(dtype)), calloc(count, sizeof(double))};
    for (int64_t i = 0; i < count; i++) array_set(&a, i, random_real(-1, 1) * (is_floating(dtype) ? 1 : 100));
    return a;
}

static inline void array_free(array *a) {
    free(a->data);
    free(a->values);
}

/* Makes ready for a result: `data` holds what no kernel may keep or use, and the expected `values` start from 0. */
static inline void array_clear(array *a) {
    memset(a->data, 0xff, a->count * itemsize(a->dtype));
    memset(a->values, 0, a->count * sizeof(double));
}

/* Whether `data` is `values`, to one rounding in its dtype and the error of summing `terms` numbers up to 1. */
static inline bool array_matches(array *a, int64_t terms, const char *what) {
    double rounding = a->dtype == TL_BFLOAT16 ? 0x1p-8 : a->dtype == TL_FLOAT16 ? 0x1p-11 : 0;
    double unit = !is_floating(a->dtype) ? 0 : a->dtype == TL_FLOAT64 ? 0x1p-50 : 0x1p-24;
    for (int64_t i = 0; i < a->count; i++) {
        double got = array_get(a, i);
        if (!is_floating(a->dtype)) array_set(a, i, a->values[i]);
        double expected = a->values[i], size = fabs(expected);
        if (!is_near(got, expected, rounding * size + 64 * unit * (size + sqrt((double)terms))))
            return CHECK_THAT(false, "%s in %s: element %ld is %.9g, not %.9g", what, dtype_table[a->dtype].name,
                              (long)i, got, expected);
    }
    return true;
}

/* Runs a primitive on one thread and on several, and checks that `result` gets the same bits. */
static inline void run_twice(tl_status (*run)(const void *), const void *args, array *result, const char *what) {
    size_t bytes = result->count * itemsize(result->dtype);
    void *first = malloc(bytes);
    tl_set_num_threads(1);
    CHECK_OK(run(args));
    memcpy(first, result->data, bytes);
    memset(result->data, 0xff, bytes);
    tl_set_num_threads((int)random_int(2, 16));
    CHECK_OK(run(args));
    CHECK_THAT(memcmp(first, result->data, bytes) == 0, "%s depends on the number of threads", what);
    free(first);
}

/* Small sizes are as likely as large ones. */
static inline int64_t random_size(int64_t most) { return (int64_t)exp(random_real(0, log((double)most + 1))); }

static inline tl_dtype random_floating(void) {
    const tl_dtype dtypes[] = {TL_FLOAT32, TL_FLOAT32, TL_FLOAT32, TL_FLOAT64, TL_FLOAT16, TL_BFLOAT16};
    return dtypes[random_int(0, 5)];
}

/* The place in `in` of one tap of one window, both numbered flat, or -1 if it lies in the padding. */
static inline int64_t tap_place(const window *w, int64_t out, int64_t tap) {
    int64_t place = 0, stride = 1;
    for (int dim = 2; dim >= 0; dim--) {
        int64_t at = out % w->out[dim] * w->stride[dim] - w->padding[dim] + tap % w->kernel[dim] * w->dilation[dim];
        if (at < 0 || at >= w->in[dim]) return -1;
        place += at * stride;
        stride *= w->in[dim];
        out /= w->out[dim];
        tap /= w->kernel[dim];
    }
    return place;
}

#endif
