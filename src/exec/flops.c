#include "exec/flops.h"

#include <stdlib.h>

#include "core/recurrence.h"
#include "tallow/profile.h"

atomic_int counting_flops;

static _Thread_local struct {
    bool on;
    int64_t count, capacity;
    tl_flop_record *records;
} counted;

tl_status tl_count_flops(bool on) {
    if (on && counted.on) return tl_fail(TL_ERR_ARGUMENT, "this thread is counting its operations already");
    counting_flops += on - counted.on;
    counted.on = on;
    free(counted.records);
    counted.records = NULL;
    counted.count = counted.capacity = 0;
    return TL_OK;
}

void tl_take_flops(void (*visit)(const tl_flop_record *, void *), void *context) {
    for (int64_t i = 0; i < counted.count; i++) visit(&counted.records[i], context);
    counted.count = 0;
}

static tl_flop_record of_matmul(const matmul_args *m, bool has_bias) {
    return (tl_flop_record){has_bias ? "addmm" : m->batch > 1 ? "bmm" : "mm", 2 * m->batch * m->m * m->n * m->k, 0};
}

int64_t conv_products(const conv_args *c) {
    int64_t taps = product(c->window.kernel, 3) * (c->in_channels / c->groups);
    return c->batch * product(c->window.out, 3) * c->out_channels * taps;
}

static tl_flop_record of_conv(const conv_args *c) {
    return (tl_flop_record){this_call.node ? "convolution_backward" : "convolution", 2 * conv_products(c), 0};
}

/* Two products forward, and five backward, where the scores are worked out again. */
static tl_flop_record of_attention(const attention_args *a) {
    int64_t scores = 2 * a->batch * a->heads * a->queries * a->keys;
    if (a->form == ATTENTION_FORWARD)
        return (tl_flop_record){"_scaled_dot_product_flash_attention", scores * (a->width + a->value_width), 0};
    const char *kind = a->form == ATTENTION_BACKWARD ? "_scaled_dot_product_flash_attention_backward" : NULL;
    return (tl_flop_record){kind, scores * (3 * a->width + 2 * a->value_width), 0};
}

/* A packed batch counts as if it were padded. */
static tl_flop_record of_recurrence(const recurrence_args *r) {
    return (tl_flop_record){"mm", 2 * r->steps * r->ways * r->batch * GATES_OF(r->cell) * r->width * r->width, 0};
}

void count_flops(const instruction *it) {
    tl_flop_record record = {0};
    if (it->kind == DO_matmul) record = of_matmul(it->primitive.args, it->use_count == 4);
    if (it->kind == DO_conv) record = of_conv(it->primitive.args);
    if (it->kind == DO_attention) record = of_attention(it->primitive.args);
    if (it->kind == DO_recurrence) record = of_recurrence(it->primitive.args);
    if (!counted.on || !record.kind) return;
    if (counted.count == counted.capacity) {
        int64_t capacity = 2 * counted.capacity + 64;
        tl_flop_record *grown = realloc(counted.records, capacity * sizeof record);
        if (!grown) {
            fail_no_memory(capacity * sizeof record);
            return;
        }
        counted.records = grown;
        counted.capacity = capacity;
    }
    record.node = this_call.node;
    counted.records[counted.count++] = record;
}
