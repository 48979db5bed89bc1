/* Collectives, through NCCL. */
#include <stdlib.h>

#include "core/collective.h"
#include "core/dtype.h"
#include "cuda/device.h"

typedef struct {
    tl_communicator base;
    ncclComm_t native;
} gpu_communicator;

enum { ID_DIGITS = 2 * sizeof(ncclUniqueId) };
static const char digits[] = "0123456789abcdef";

static tl_status nccl_status(unsigned result) {
    if (result == 0) return TL_OK;
    const char *detail = nv.ncclGetLastError(NULL);
    return tl_fail(TL_ERR_DEVICE, "NCCL: %s%s%s", nv.ncclGetErrorString(result), *detail ? ": " : "", detail);
}

static const char *new_id(void) {
    static _Thread_local char text[ID_DIGITS + 1];
    ncclUniqueId id;
    if (library_open(TL_LIBRARY_NCCL) != TL_OK || nccl_status(nv.ncclGetUniqueId(&id)) != TL_OK) return NULL;
    for (size_t i = 0; i < ID_DIGITS; i++) text[i] = digits[id.bytes[i / 2] >> (i % 2 * 4) & 15];
    return text;
}

static tl_communicator *join(const char *text, tl_communicator place) {
    if (strlen(text) != ID_DIGITS || strspn(text, digits) != ID_DIGITS)
        return tl_fail(TL_ERR_VALUE, "the id is not one that tl_communicator_id made"), NULL;
    ncclUniqueId id = {0};
    for (size_t i = 0; i < ID_DIGITS; i++) id.bytes[i / 2] |= (strchr(digits, text[i]) - digits) << (i % 2 * 4);
    if (library_open(TL_LIBRARY_NCCL) != TL_OK || !gpu_get(place.device.index)) return NULL;
    gpu_communicator *own = malloc(sizeof *own);
    if (!own) return fail_no_memory(sizeof *own), NULL;
    own->base = place;
    if (nccl_status(nv.ncclCommInitRank(&own->native, place.size, id, place.rank)) == TL_OK) return &own->base;
    free(own);
    return NULL;
}

static void leave(tl_communicator *communicator) {
    if (gpu_enter_quietly(gpu_if_open(communicator->device.index)))
        nv.ncclCommDestroy(((gpu_communicator *)communicator)->native);
    free(communicator);
}

static tl_status check(tl_communicator *communicator) {
    unsigned result = 0;
    TRY(nccl_status(nv.ncclCommGetAsyncError(((gpu_communicator *)communicator)->native, &result)));
    return nccl_status(result);
}

/* A call's elements and operator as NCCL knows them. */
typedef struct {
    size_t count;
    unsigned type, op;
} elements;

static tl_status describe(const collective_args *args, int ranks, elements *e) {
    static const unsigned ops[] = {ncclSum, ncclProd, ncclMax, ncclMin, ncclAvg};
    tl_combine how = args->how == TL_COMBINE_MEAN && ranks == 1 ? TL_COMBINE_SUM : args->how;
    *e = (elements){args->count, ncclUint8, ops[how]};
    if (args->kind != ALL_REDUCE && args->kind != REDUCE_TO && args->kind != REDUCE_SCATTER)
        return e->count *= itemsize(args->dtype), TL_OK;
    switch (args->dtype) {
    case TL_UINT8: return TL_OK;
    case TL_INT8: return e->type = ncclInt8, TL_OK;
    case TL_INT32: return e->type = ncclInt32, TL_OK;
    case TL_INT64: return e->type = ncclInt64, TL_OK;
    case TL_FLOAT16: return e->type = ncclFloat16, TL_OK;
    case TL_BFLOAT16: return e->type = ncclBfloat16, TL_OK;
    case TL_FLOAT32: return e->type = ncclFloat32, TL_OK;
    case TL_FLOAT64: return e->type = ncclFloat64, TL_OK;
    case TL_BOOL:
        if (args->how == TL_COMBINE_MEAN) return tl_fail(TL_ERR_TYPE, "bools have no mean");
        return e->op = how == TL_COMBINE_SUM || how == TL_COMBINE_MAX ? ncclMax : ncclMin, TL_OK;
    default: return tl_fail(TL_ERR_TYPE, "NCCL cannot reduce %s", tl_dtype_name(args->dtype));
    }
}

static unsigned enqueue(const collective_args *a, elements e, ncclComm_t comm, CUstream stream) {
    switch (a->kind) {
    case ALL_REDUCE: return nv.ncclAllReduce(a->in, a->out, e.count, e.type, e.op, comm, stream);
    case REDUCE_TO: return nv.ncclReduce(a->in, a->out, e.count, e.type, e.op, a->peer, comm, stream);
    case BROADCAST: return nv.ncclBroadcast(a->in, a->out, e.count, e.type, a->peer, comm, stream);
    case ALL_GATHER: return nv.ncclAllGather(a->in, a->out, e.count, e.type, comm, stream);
    case REDUCE_SCATTER: return nv.ncclReduceScatter(a->in, a->out, e.count, e.type, e.op, comm, stream);
    case SEND: return nv.ncclSend(a->in, e.count, e.type, a->peer, comm, stream);
    default: return nv.ncclRecv(a->out, e.count, e.type, a->peer, comm, stream);
    }
}

/* A batch is checked whole before any of it is queued, so that a refusal leaves the ranks in step. */
static tl_status launch(tl_stream *stream, tl_communicator *communicator, const collective_args *args, int64_t count) {
    elements e;
    for (int64_t i = 0; i < count; i++) TRY(describe(&args[i], communicator->size, &e));
    TRY(gpu_enter_in_passing(gpu_of(stream)));
    TRY(nccl_status(nv.ncclGroupStart()));
    unsigned result = 0;
    for (int64_t i = 0; i < count && result == 0; i++) {
        (void)describe(&args[i], communicator->size, &e);
        if (e.count) result = enqueue(&args[i], e, ((gpu_communicator *)communicator)->native, stream->native);
    }
    unsigned ended = nv.ncclGroupEnd();
    return nccl_status(result ? result : ended);
}

const collective_backend cuda_collectives = {
    .new_id = new_id, .join = join, .leave = leave, .check = check, .launch = launch};
