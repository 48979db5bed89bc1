/* Collectives. Other processes wait for them, so they are never left pending. Their tensors are not exported, and
 * keep their hidden order: what crosses is in an order that depends on the shape alone. */
#include "core/collective.h"

#include "core/scope.h"
#include "exec/call.h"
#include "exec/copies.h"
#include "exec/exec.h"
#include "exec/layout.h"

static const collective_backend *const backend = &cuda_collectives;

const char *tl_communicator_id(void) { return backend->new_id(); }

tl_communicator *tl_communicator_new(const char *id, int rank, int size, tl_device device) {
    if (!id || resolve_device(&device) != TL_OK) return NULL;
    if (device.type != TL_CUDA) return tl_fail(TL_ERR_DEVICE, "NCCL needs a GPU, not %s", device_str(device)), NULL;
    if (rank < 0 || rank >= size) return tl_fail(TL_ERR_VALUE, "there is no rank %d among %d", rank, size), NULL;
    LOCK(q, queue_of(device));
    expect_long_wait();
    return backend->join(id, (tl_communicator){device, rank, size});
}

void tl_communicator_free(tl_communicator *communicator) {
    if (!communicator) return;
    LOCK(q, queue_of(communicator->device));
    expect_long_wait();
    backend->leave(communicator);
}

tl_status tl_communicator_check(tl_communicator *communicator) {
    return communicator ? backend->check(communicator) : tl_last_status();
}

/* One public call: tensors that are read, and tensors that are written. In place, the two lists are the same. */
typedef struct {
    collective_kind kind; /* SEND stands for an exchange */
    tl_combine how;
    int root;
    bool same_shapes;
    tl_tensors in, out;
    tl_ints to, from;
} request;

static tl_status check_side(const tl_communicator *communicator, tl_tensors tensors, tl_ints peers) {
    for (int64_t i = 0; i < tensors.count; i++) {
        const tl_tensor *t = tensors.items[i];
        if (!t) return tl_last_status();
        TRY(check_single(t));
        if (!given(t) || !same_device(t->device, communicator->device))
            return tl_fail(TL_ERR_DEVICE, "every tensor must be on %s", device_str(communicator->device));
    }
    for (int64_t i = 0; i < peers.count; i++)
        if (peers.items[i] < 0 || peers.items[i] >= communicator->size)
            return tl_fail(TL_ERR_VALUE, "there is no rank %lld among %d", (long long)peers.items[i],
                           communicator->size);
    return TL_OK;
}

static tl_status check_request(const tl_communicator *communicator, const request *r) {
    TRY(check_side(communicator, r->in, r->to));
    TRY(check_side(communicator, r->out, r->from));
    TRY(check_side(communicator, (tl_tensors){0}, SHAPE(r->root)));
    if ((unsigned)r->how > TL_COMBINE_MEAN) return tl_fail(TL_ERR_VALUE, "there is no way to combine %d", r->how);
    for (int64_t i = 0; i < r->out.count; i++)
        if (is_expanded(r->out.items[i])) return tl_fail(TL_ERR_ARGUMENT, "an expanded tensor cannot be written");
    if (r->kind == SEND && (r->to.count != r->in.count || r->from.count != r->out.count))
        return tl_fail(TL_ERR_VALUE, "each tensor needs one rank");
    if (r->kind != ALL_GATHER && r->kind != REDUCE_SCATTER) return TL_OK;
    const tl_tensor *whole = (r->kind == ALL_GATHER ? r->out : r->in).items[0];
    const tl_tensor *part = (r->kind == ALL_GATHER ? r->in : r->out).items[0];
    if (whole->dtype == part->dtype && numel(whole) == numel(part) * communicator->size) return TL_OK;
    return tl_fail(TL_ERR_SHAPE, "%s of %s is not %d times %s of %s", shape_str(whole), dtype_str(whole),
                   communicator->size, shape_str(part), dtype_str(part));
}

static dim_order crossing_order(const request *r, const tl_tensor *t) {
    return r->same_shapes && t->ndim >= 4 ? channels_last_order(t->ndim) : row_major_order();
}

static tl_status find_address(queue *q, const tl_tensor *t, bool to_write, void **address) {
    TRY(queue_prepare(q, t->storage, to_write));
    *address = numel(t) ? (char *)t->storage->data + locate(t).offset * itemsize(t->dtype) : NULL;
    return TL_OK;
}

static tl_status launch_request(tl_communicator *communicator, const request *r) {
    TRY(check_request(communicator, r));
    bool exchanges = r->kind == SEND, in_place = !exchanges && r->in.items == r->out.items;
    int64_t count = r->in.count + (exchanges ? r->out.count : 0), first_out = count - r->out.count;
    collective_args *args = scope_alloc(count + 1, sizeof *args);
    tl_tensor **in = (tl_tensor **)scope_alloc(r->in.count + r->out.count + 1, sizeof(tl_tensor *));
    if (!args || !in) return tl_last_status();
    tl_tensor **out = in_place ? in : in + r->in.count;

    LOCK(q, queue_of(communicator->device));
    for (int64_t i = 0; i < r->in.count; i++) TRY(settle_for(q, r->in.items[i]));
    for (int64_t i = 0; !in_place && i < r->out.count; i++) TRY(settle_for(q, r->out.items[i]));
    for (int64_t i = 0; i < r->in.count; i++) {
        if (!(in[i] = dense_input(q, r->in.items[i], crossing_order(r, r->in.items[i])))) return tl_last_status();
        int peer = exchanges ? (int)r->to.items[i] : r->root;
        args[i] = (collective_args){r->kind, r->how, peer, in[i]->dtype, numel(in[i]), NULL, NULL};
    }
    for (int64_t i = 0; i < r->in.count; i++) TRY(find_address(q, in[i], false, &args[i].in));
    for (int64_t i = 0; i < r->out.count; i++) {
        if (!in_place && !(out[i] = dense_output(q, r->out.items[i], row_major_order()))) return tl_last_status();
        collective_args *a = &args[first_out + i];
        if (exchanges) *a = (collective_args){.kind = RECEIVE, .peer = (int)r->from.items[i], .dtype = out[i]->dtype};
        if (r->kind != ALL_GATHER) a->count = numel(out[i]);
        TRY(find_address(q, out[i], true, &a->out));
    }
    expect_long_wait(); /* a first call connects to the other ranks */
    q->launches++;
    TRY(backend->launch(q->stream, communicator, args, count));
    for (int64_t i = 0; i < r->out.count; i++) TRY(finish_output(r->out.items[i], out[i]));
    return TL_OK;
}

static tl_status run(const char *name, tl_communicator *communicator, request r) {
    if (!communicator) return tl_last_status();
    call_enter(name);
    int64_t mark = scope_open();
    (void)launch_request(communicator, &r);
    scope_close(mark, NULL);
    return call_leave();
}

tl_status tl_all_reduce(tl_communicator *communicator, tl_tensors tensors, tl_combine how, bool same_shapes) {
    return run("all_reduce", communicator,
               (request){ALL_REDUCE, how, .same_shapes = same_shapes, .in = tensors, .out = tensors});
}

tl_status tl_reduce_to(tl_communicator *communicator, tl_tensors tensors, tl_combine how, int root) {
    return run("reduce", communicator, (request){REDUCE_TO, how, root, .in = tensors, .out = tensors});
}

tl_status tl_broadcast_from(tl_communicator *communicator, tl_tensors tensors, int root, bool same_shapes) {
    return run("broadcast", communicator,
               (request){BROADCAST, .root = root, .same_shapes = same_shapes, .in = tensors, .out = tensors});
}

tl_status tl_all_gather(tl_communicator *communicator, tl_tensor *whole, tl_tensor *part) {
    return run("all_gather", communicator, (request){ALL_GATHER, .in = TL_TENSORS(part), .out = TL_TENSORS(whole)});
}

tl_status tl_reduce_scatter(tl_communicator *communicator, tl_tensor *part, tl_tensor *whole, tl_combine how) {
    return run("reduce_scatter", communicator,
               (request){REDUCE_SCATTER, how, .in = TL_TENSORS(whole), .out = TL_TENSORS(part)});
}

tl_status tl_exchange(tl_communicator *communicator, tl_tensors sent, tl_ints to, tl_tensors received, tl_ints from) {
    return run("exchange", communicator, (request){SEND, .in = sent, .out = received, .to = to, .from = from});
}
