/* Recording what each op and each kernel costs. Times are seconds of CLOCK_MONOTONIC. */
#ifndef TALLOW_PROFILE_H
#define TALLOW_PROFILE_H

#include "tallow/base.h"

/* A call of an op, or, unless `kernel` is NULL, a launch. Pending work counts for the op during which it runs. */
typedef struct tl_profile_record {
    const char *op, *kernel;
    tl_device device;
    int64_t thread;
    double start, host_seconds;
    double device_start, device_seconds; /* on a GPU, between two events, which adds a few microseconds */
    bool is_gradient;                    /* the call is that of the op's gradient */
    const char *shape;                   /* of the kernel's work, or "" */
} tl_profile_record;

/* There is one profile at a time, of all threads. Stopping shows each record to `visit`, in the order they ended. */
TL_API tl_status tl_profile_start(void);
TL_API tl_status tl_profile_stop(void (*visit)(const tl_profile_record *record, void *context), void *context);

/* Records which paths the ops of all threads take, such as "cpu: conv by Winograd". Turning it on forgets the earlier
 * ones. Their names are given from index 0 on, and then "". They are for people, and change between releases. */
TL_API void tl_record_paths(bool on);
TL_API const char *tl_recorded_path(int64_t index);

/* The floating-point operations of one product, convolution or attention, as it was asked for. */
typedef struct tl_flop_record {
    const char *kind; /* "mm", "convolution" and so on */
    int64_t count;
    uint64_t node; /* the number of the graph's node whose gradient it is a part of, or 0 */
} tl_flop_record;

/* For the calling thread. Taking the records forgets them; so does stopping. */
TL_API tl_status tl_count_flops(bool on);
TL_API void tl_take_flops(void (*visit)(const tl_flop_record *, void *context), void *context);

#endif
