#include "exec/batch.h"

#include <stdlib.h>

#include "core/path.h"
#include "exec/aside.h"
#include "exec/company.h"
#include "exec/profile.h"

enum { LONG_PASS = 1 << 16, MOST_STORAGES = 4 + 4 * MAX_LISTED * MAX_LISTED_OPERANDS };
_Static_assert(MOST_STORAGES >= 4 * MAX_PHASES * MAX_OPERANDS, "phases touch no more storages than a list");

typedef enum { ALONE, PHASES, LIST, PRODUCT } batch_kind;

typedef struct batch {
    batch_kind kind;
    int count;
    fused_pass *passes[MAX_LISTED + 1]; /* the one after the last is being built */
    const reduce_args *args[MAX_LISTED + 1];
    held_product product;
    int storage_count;
    tl_storage *storages[MOST_STORAGES]; /* which stay alive until the launch */
    const char *op;
    char description[DESCRIPTION_BYTES];
    bool has_failed;
} batch;

static batch *batch_of(queue *q) {
    if (!q->batch && !(q->batch = calloc(1, sizeof(batch)))) fail_no_memory(sizeof(batch));
    return q->batch;
}

fused_pass *batch_next(queue *q) {
    batch *b = batch_of(q);
    if (!b) return NULL;
    if (!b->passes[b->count] && !(b->passes[b->count] = malloc(sizeof(fused_pass)))) fail_no_memory(sizeof(fused_pass));
    return b->passes[b->count];
}

static bool is_empty(const batch *b) { return b->count == 0 && b->kind != PRODUCT; }

static tl_status call_backend(queue *q, const batch *b) {
    const reduce_args *first = b->args[0];
    pass_list passes = {b->count, b->args};
    switch (b->kind) {
    case PHASES: note_path("any: row phases"); return q->backend->phases(q->stream, passes);
    case LIST: note_path("any: one program over a list"); return q->backend->list(q->stream, passes);
    case PRODUCT: return q->backend->matmul(q->stream, &b->product.args);
    default:
        return first->reduction_count ? q->backend->reduce(q->stream, first)
                                      : q->backend->map(q->stream, &first->front);
    }
}

static const char *company_of(const batch *b) {
    if (b->kind == PRODUCT) return b->count ? " with an epilogue" : "";
    return b->kind == ALONE ? "" : format_text(b->kind == LIST ? " over %d tensors" : " in %d phases", b->count);
}

static tl_status launch_batch(queue *q, const batch *b) {
    int64_t elements = 0;
    for (int i = 0; i < b->count; i++) elements += product(b->args[i]->front.size, b->args[i]->front.ndim);
    if (q->device.type == TL_CPU && elements >= LONG_PASS) expect_long_wait();
    q->launches++;
    if (!profiling) return call_backend(q, b);
    launch_record record = profile_launch_begins(q);
    tl_status status = call_backend(q, b);
    profile_launch_ends(q, record, b->op, b->description, company_of(b));
    return status;
}

/* Its instructions were retired before the launch, so its results learn here how that went. */
static void tell_result(const queue *q, tl_storage *result, tl_status status) {
    if (status != TL_OK) mark_failed(result);
    if (q->stream->log) result->last_launch = q->stream->log->latest;
}

tl_status batch_flush(queue *q) {
    batch *b = q->batch;
    if (!b || is_empty(b)) return TL_OK;
    if (b->kind == PHASES) link_phases((held_passes){b->count, b->passes});
    tl_status status = launch_batch(q, b);
    if (status != TL_OK) error_blame(b->op);
    if (b->kind == PRODUCT) tell_result(q, b->product.result, status);
    for (int i = 0; i < b->count; i++) {
        FOR_EACH_OPERAND(side, k, b->passes[i]) {
            const operand_home *home = &b->passes[i]->homes[side][k];
            if (home->written) tell_result(q, home->storage, status);
        }
    }
    for (int i = 0; i < b->storage_count; i++) {
        b->storages[i]->in_batch = false;
        queue_let_go(q, b->storages[i]);
    }
    fused_pass *next = b->passes[b->count];
    b->passes[b->count] = b->passes[0];
    b->passes[0] = next;
    b->count = b->storage_count = 0;
    b->kind = ALONE;
    return status;
}

bool batch_has_failed(queue *q) {
    bool has_failed = q->batch && q->batch->has_failed;
    if (has_failed) q->batch->has_failed = false;
    return has_failed;
}

static tl_status make_way(queue *q) {
    tl_status status = batch_flush(q);
    if (status != TL_OK) q->batch->has_failed = true;
    return status;
}

static void hold(batch *b, tl_storage *storage) {
    if (!storage || storage->in_batch) return;
    storage->in_batch = true;
    storage->pending++;
    b->storages[b->storage_count++] = storage;
}

/* The way in which a pass can join the batch, or ALONE. */
static batch_kind way_to_join(const queue *q, batch *b, fused_pass *next) {
    held_passes held = {b->count, b->passes};
    b->args[b->count] = &next->args;
    if (b->kind == PRODUCT) {
        int result = b->count == 0 ? epilogue_operand(&b->product, next) : -1;
        return result >= 0 && q->backend->has_epilogue(&b->product.args, &next->args.front, result) ? PRODUCT : ALONE;
    }
    if (b->kind != LIST && b->count < MAX_PHASES && is_next_phase(held, next) &&
        q->backend->has_phases(q->stream, (pass_list){b->count + 1, b->args}))
        return PHASES;
    return b->kind != PHASES && b->count < MAX_LISTED && is_next_item(held, next) ? LIST : ALONE;
}

static tl_status find_addresses(queue *q, fused_pass *pass) {
    FOR_EACH_OPERAND(side, k, pass) {
        const operand_home *home = &pass->homes[side][k];
        operand *o = &side_of_pass(pass, side)->operands[k];
        o->data = NULL;
        if (!home->storage) continue;
        rejoin_before_use(q, home->storage, home->written);
        TRY(ensure_memory(q, home->storage));
        o->data = (char *)home->storage->data + home->offset * itemsize(o->dtype);
    }
    return TL_OK;
}

static void hand_over_memory(fused_pass *pass) {
    FOR_EACH_OPERAND(side, k, pass) {
        tl_storage *heir = pass->homes[side][k].heir, *donor = pass->homes[side][k].storage;
        if (!heir) continue;
        heir->memory = donor->memory;
        heir->data = donor->data;
        heir->stream = donor->stream;
        donor->memory = (block){0};
        donor->data = NULL;
        pass->homes[side][k].storage = heir;
    }
}

static void describe(batch *b, instruction *const *instructions, int count) {
    b->op = instructions[count - 1]->op;
    if (profiling) describe_launch(b->description, instructions, count);
}

tl_status batch_add(queue *q, instruction *const *instructions, int count, bool is_last) {
    batch *b = q->batch;
    fused_pass *next = b->passes[b->count];
    batch_kind kind = is_empty(b) ? ALONE : way_to_join(q, b, next);
    if (kind == ALONE) TRY(make_way(q));
    TRY(find_addresses(q, next));
    if (kind == PRODUCT) b->product.args.epilogue = &next->args.front;
    if (kind == ALONE) describe(b, instructions, count);
    b->kind = kind;
    b->args[b->count++] = &next->args;
    if (kind == ALONE && (is_last || !could_have_company(next))) {
        tl_status status = launch_batch(q, b);
        b->count = 0;
        if (status == TL_OK) hand_over_memory(next);
        return status;
    }
    FOR_EACH_OPERAND(side, k, next) hold(b, next->homes[side][k].storage);
    hand_over_memory(next);
    FOR_EACH_OPERAND(side, k, next) hold(b, next->homes[side][k].storage);
    return TL_OK;
}

static tl_status launch_primitive(queue *q, const instruction *it) {
    if (it->primitive.heavy) expect_long_wait();
    q->launches++;
    if (!profiling) return instruction_table[it->kind].launch(q->backend, stream_for(q, it), it->primitive.args);
    char description[DESCRIPTION_BYTES];
    describe_launch(description, (instruction *const *)&it, 1);
    launch_record record = profile_launch_begins(q);
    tl_status status = instruction_table[it->kind].launch(q->backend, q->stream, it->primitive.args);
    profile_launch_ends(q, record, it->op, description, "");
    return status;
}

tl_status batch_add_primitive(queue *q, instruction *it, bool is_last) {
    TRY(make_way(q));
    for (const use *u = it->uses; u < it->uses + it->use_count; u++) {
        if (!u->address) continue;
        rejoin_before_use(q, u->storage, u->writes);
        TRY(ensure_memory(q, u->storage));
        *u->address = (char *)u->storage->data + u->offset * itemsize(u->dtype);
    }
    if (is_last || it->urgency != WAITING) return launch_primitive(q, it);
    batch *b = batch_of(q);
    if (!b) return TL_ERR_MEMORY;
    b->kind = PRODUCT;
    b->product = (held_product){*(const matmul_args *)it->primitive.args, it->uses[it->use_count - 1].storage, {NULL}};
    for (int i = 0; i < it->use_count - 1; i++) b->product.inputs[i] = it->uses[i].storage;
    for (int i = 0; i < it->use_count; i++) hold(b, it->uses[i].storage);
    describe(b, &it, 1);
    return TL_OK;
}
