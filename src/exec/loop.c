#include "exec/loop.h"

#include "core/geometry.h"
#include "core/path.h"
#include "core/scope.h"
#include "exec/plan.h"
#include "exec/profile.h"

tl_status exec_catch_up(tl_device device) {
    enum { BACKLOG = 64 };
    LOCK(q, queue_of(device));
    return q->count > BACKLOG ? run_everything(q) : TL_OK;
}

enum { MOST_LAUNCHES = 8, MOST_TEMPORARIES = 32, FEWEST_TURNS = 4 };

typedef struct {
    bool is_product;
    matmul_args product;
    map_args map; /* of a product, its epilogue */
} recorded_launch;

/* An address among the arguments, and how far it moves with each turn. */
typedef struct {
    void **address;
    int64_t bytes;
} drift;

/* The counts go on past what there is room for. */
typedef struct launch_tape {
    int launch_count, temporary_count, drift_count;
    recorded_launch launches[MOST_LAUNCHES];
    tl_storage *temporaries[MOST_TEMPORARIES]; /* held, so that their addresses serve every turn */
    drift drifts[MOST_LAUNCHES * (MAX_OPERANDS + 3)];
} launch_tape;

void record_launch(launch_tape *r, const map_args *map, const matmul_args *product) {
    if (r->launch_count++ >= MOST_LAUNCHES) return;
    recorded_launch *launch = &r->launches[r->launch_count - 1];
    launch->is_product = product != NULL;
    if (product) {
        launch->product = *product;
        map = product->epilogue;
    }
    if (product && map) launch->product.epilogue = &launch->map;
    if (map) launch->map = *map;
}

void record_storage(launch_tape *r, tl_storage *storage) {
    if (r->temporary_count++ >= MOST_TEMPORARIES) return;
    r->temporaries[r->temporary_count - 1] = storage;
    storage->refs++;
}

static void find_drift(launch_tape *r, const loop *l, void **address) {
    for (int64_t i = 0; i < l->moving.count; i++) {
        const tl_tensor *t = l->moving.items[i];
        if (!given(t) || (uintptr_t)*address - (uintptr_t)t->storage->data >= t->storage->bytes) continue;
        r->drifts[r->drift_count++] = (drift){address, l->rows * t->size[1] * itemsize(t->dtype)};
        return;
    }
}

static tl_status replay(queue *q, launch_tape *r, const loop *l) {
    for (recorded_launch *launch = r->launches; launch < r->launches + r->launch_count; launch++) {
        for (int i = 0; i < launch->map.operand_count; i++) find_drift(r, l, &launch->map.operands[i].data);
        if (!launch->is_product) continue;
        find_drift(r, l, (void **)&launch->product.a.data);
        find_drift(r, l, (void **)&launch->product.b.data);
    }
    expect_long_wait();
    for (int64_t turn = 1; turn < l->turns; turn++) {
        for (const drift *d = r->drifts; d < r->drifts + r->drift_count; d++)
            *d->address = (char *)*d->address + d->bytes;
        for (const recorded_launch *launch = r->launches; launch < r->launches + r->launch_count; launch++)
            TRY(launch->is_product ? q->backend->matmul(q->stream, &launch->product)
                                   : q->backend->map(q->stream, &launch->map));
        q->launches += r->launch_count;
    }
    return TL_OK;
}

/* Does the first turn, and all the others if it can be replayed. */
static tl_status record_and_replay(const loop *l, int64_t *done) {
    LOCK(q, queue_of(l->device));
    launch_tape *r = scope_alloc(1, sizeof(launch_tape));
    if (!r) return TL_ERR_MEMORY;
    TRY(queue_follow_stream(q));
    TRY(run_everything(q));
    int64_t launches = q->launches;
    q->recording = r;
    tl_status status = l->turn(l->context, 0);
    if (status == TL_OK) status = run_everything(q);
    q->recording = NULL;
    bool is_whole = status == TL_OK && r->launch_count == q->launches - launches && r->launch_count <= MOST_LAUNCHES &&
                    r->temporary_count <= MOST_TEMPORARIES;
    *done = is_whole ? l->turns : 1;
    if (takes_path("any: a loop replays its launches", is_whole)) status = replay(q, r, l);
    for (int i = 0; i < min64(r->temporary_count, MOST_TEMPORARIES); i++) storage_release(r->temporaries[i]);
    return status;
}

/* An address must tell which matrix it belongs to. */
static bool can_replay(const loop *l) {
    for (int64_t i = 0; i < l->moving.count; i++) {
        const tl_tensor *t = l->moving.items[i];
        if (!given(t)) continue;
        if (!is_contiguous(t) || t->storage->hidden.channels ||
            t->storage->bytes != (size_t)(numel(t) * itemsize(t->dtype)))
            return false;
    }
    return l->turns >= FEWEST_TURNS && queue_of(l->device)->backend && !profiling && !tl_get_setting(TL_SETTING_SYNC);
}

tl_status exec_loop(const loop *l) {
    int64_t done = 0;
    if (can_replay(l)) TRY(record_and_replay(l, &done));
    for (; done < l->turns; done++) {
        TRY(l->turn(l->context, done));
        TRY(exec_catch_up(l->device));
    }
    return TL_OK;
}
