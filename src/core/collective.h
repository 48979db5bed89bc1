/* What a back end provides if its devices can work with those of other processes. */
#ifndef TALLOW_CORE_COLLECTIVE_H
#define TALLOW_CORE_COLLECTIVE_H

#include "core/backend.h"
#include "tallow/collective.h"

/* A back end's own record begins with this. */
struct tl_communicator {
    tl_device device;
    int rank, size;
};

typedef enum { ALL_REDUCE, REDUCE_TO, BROADCAST, ALL_GATHER, REDUCE_SCATTER, SEND, RECEIVE } collective_kind;

/* Both sides are dense, and may be the same memory. `count` is the elements of the smaller. */
typedef struct {
    collective_kind kind;
    tl_combine how;
    int peer; /* or root */
    tl_dtype dtype;
    int64_t count;
    void *in, *out;
} collective_args;

typedef struct {
    const char *(*new_id)(void);
    tl_communicator *(*join)(const char *id, tl_communicator place);
    void (*leave)(tl_communicator *);
    tl_status (*check)(tl_communicator *);
    tl_status (*launch)(tl_stream *, tl_communicator *, const collective_args *, int64_t count); /* as one batch */
} collective_backend;

extern const collective_backend cuda_collectives;

#endif
