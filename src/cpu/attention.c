/* Attention, a band of queries at a time, so that only the band's scores exist. All arithmetic is in float32. */
#include <math.h>

#include "core/error.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/gemm_tasks.h"
#include "cpu/softmax_loops.h"

enum { BAND = 8 * TILE_ROWS, FEWEST_QUERIES = 12, PADDING = SOFTMAX_UNIT };
enum { WANTED_TASKS = 64, WANTED_GRADIENT_TASKS = 16, KEYS_AT_ONCE = 512 /* which stay in the second cache */ };

bool cpu_has_attention(tl_stream *stream, const attention_args *args) {
    (void)stream;
    if (args->dtype == TL_FLOAT64 || args->value_width != args->width) return false;
    return args->form == ATTENTION_FORWARD || (args->queries >= FEWEST_QUERIES && args->group == 1);
}

typedef struct {
    const attention_args *args;
    const gemm_loops *loops;
    bool backward;
    bool is_thin;                    /* there are too few queries to repay copying the keys and values */
    int64_t together;                /* of thin heads that share their keys, those that one task takes */
    int64_t parts;                   /* tasks for each head, which take its bands in turn */
    int64_t head_stride, key_stride; /* between the rows of buffers that run along a head, and along the keys */
    int64_t floats_each;             /* thread */
    float *workspace;
    float *partials; /* of a backward pass in parts: for each task, its key_grad and value_grad */
} plan;

/* One head, and one thread's buffers for it. Those from turned_value on serve only the backward pass. */
typedef struct {
    const plan *p;
    int64_t batch, head;
    float *key, *value, *turned_key, *query, *result, *weights, *bias;
    float *turned_value, *grad, *slopes, *key_grad, *value_grad;
} worker;

static int64_t lay_out(worker *w, float *memory) {
    const plan *p = w->p;
    int64_t copied = p->is_thin ? 0 : p->args->keys, rows = p->is_thin ? p->together * p->args->queries : BAND;
    int64_t all = copied * p->head_stride, band = rows * p->head_stride, scores = rows * p->key_stride;
    int64_t panels = round_up(copied, p->loops->panel) * p->args->width;
    float **buffers[] = {&w->key,  &w->value,        &w->turned_key, &w->query,  &w->result,   &w->weights,
                         &w->bias, &w->turned_value, &w->grad,       &w->slopes, &w->key_grad, &w->value_grad};
    int64_t floats[] = {all, all, panels, band, band, scores, p->key_stride, panels, band, scores, all, all}, used = 0;
    for (int i = 0; i < COUNT_OF(buffers) && (p->backward || buffers[i] != &w->turned_value); used += floats[i++])
        *buffers[i] = memory ? memory + used : NULL;
    return used;
}

static void *row_of(const worker *w, int which, int64_t row) {
    const attention_args *a = w->p->args;
    const int64_t *stride = a->operands[which].stride,
                  head = which == KEY || which == VALUE ? w->head / a->group : w->head;
    return advance(a->operands[which].data, w->batch * stride[0] + head * stride[1] + row * stride[2],
                   itemsize(which == SEED                         ? TL_BOOL
                            : which == MASK || which == MASK_GRAD ? a->mask_dtype
                                                                  : a->dtype));
}

static void read_rows(const worker *w, int which, int64_t first, int64_t rows, float *to) {
    const attention_args *a = w->p->args;
    w->p->loops->copy(
        &(rectangle){to, row_of(w, which, first), w->p->head_stride, a->operands[which].stride[2], rows, a->width},
        a->dtype);
}

static void write_rows(const worker *w, int which, int64_t first, int64_t rows, const float *from) {
    const attention_args *a = w->p->args;
    rectangle r = {row_of(w, which, first), from, a->operands[which].stride[2], w->p->head_stride, rows, a->width};
    (is_half(a->dtype) ? w->p->loops->narrow : w->p->loops->copy)(&r, a->dtype);
}

/* The transpose of (keys, width), in the micro-kernel's panels. */
static void turn(const plan *p, float *to, const float *from) {
    int64_t panel = p->loops->panel, width = p->args->width;
    for (int64_t first = 0; first < p->args->keys; first += panel)
        p->loops->transpose(&(rectangle){to + first * width, from + first * p->head_stride, panel, p->head_stride,
                                         min64(panel, p->args->keys - first), width});
}

/* (rows, width) by turned (width, keys) */
static void against_keys(const plan *p, float *c, const float *a, const float *turned, int64_t rows, int64_t keys) {
    int64_t panel = p->loops->panel, width = p->args->width;
    keys = round_up(keys, p->loops->lanes); /* whole vectors are quicker, and those beyond are overwritten */
    for (int64_t j = 0; j < keys; j += KEYS_AT_ONCE)
        p->loops->multiply(&(block_product){rows, min64(KEYS_AT_ONCE, keys - j), width, a, turned + j * width, NULL,
                                            c + j, .a_row = p->head_stride, .a_step = 1, .b_panel = width * panel,
                                            .b_step = panel, .c_row = p->key_stride},
                           &(lookahead){0});
}

/* (rows, keys) by (keys, width) */
static void mix(const plan *p, float *c, const float *a, const float *b, int64_t rows, int64_t keys) {
    for (int64_t j = 0; j < keys; j += KEYS_AT_ONCE)
        p->loops->multiply(&(block_product){rows, p->args->width, min64(KEYS_AT_ONCE, keys - j), a + j,
                                            b + j * p->head_stride, j ? c : NULL, c, .a_row = p->key_stride,
                                            .a_step = 1, .b_panel = p->loops->panel, .b_step = p->head_stride,
                                            .addend_row = p->head_stride, .c_row = p->head_stride},
                           &(lookahead){0});
}

/* Adds the transpose of (rows, keys) by (rows, width) to c. */
static void mix_back(const plan *p, float *c, const float *a, const float *b, int64_t rows, int64_t keys) {
    p->loops->multiply(&(block_product){keys, p->args->width, rows, a, b, c, c, .a_row = 1, .a_step = p->key_stride,
                                        .b_panel = p->loops->panel, .b_step = p->head_stride,
                                        .addend_row = p->head_stride, .c_row = p->head_stride},
                       &(lookahead){0});
}

static void apply_mask(const worker *w, float *scores, int64_t query, int64_t keys) {
    const attention_args *a = w->p->args;
    const uint8_t *entries = row_of(w, MASK, query);
    int64_t distinct = a->operands[MASK].stride[3] ? keys : 1;
    float *bias = w->bias;
    if (a->mask_dtype == TL_BOOL && distinct == keys) {
        softmax_loops()->hide(scores, entries, keys);
        return;
    }
    if (a->mask_dtype == TL_BOOL)
        bias[0] = entries[0] ? 0 : -INFINITY;
    else
        w->p->loops->copy(&(rectangle){bias, entries, 0, 0, 1, distinct}, a->mask_dtype);
    for (int64_t j = distinct; j < keys; j++) bias[j] = bias[0];
    w->p->loops->add(&(rectangle){scores, bias, 0, 0, 1, keys});
}

/* The keys up to the last that any of some queries sees, which leaves out padding and what is causally hidden. */
static int64_t keys_seen(const worker *w, int64_t first, int64_t rows) {
    const attention_args *a = w->p->args;
    int64_t all = a->causal ? min64(first + rows, a->keys) : a->keys, keys = 1;
    if (!a->masked || a->mask_dtype != TL_BOOL || a->operands[MASK].stride[3] == 0) return all;
    for (int64_t i = a->operands[MASK].stride[2] ? rows - 1 : 0; i >= 0; i--) {
        const uint8_t *seen = row_of(w, MASK, first + i);
        int64_t end = all;
        while (end > keys && !seen[end - 1]) end--;
        keys = end;
    }
    if (keys < all) note_path("cpu: attention leaves out hidden keys");
    return keys;
}

/* Turns one query's scores into weights. */
static void weigh(const worker *w, float *row, int64_t query, int64_t keys) {
    const attention_args *a = w->p->args;
    int64_t seen = a->causal ? min64(query + 1, keys) : keys, padded = round_up(seen, PADDING);
    if (a->masked) apply_mask(w, row, query, seen);
    for (int64_t j = seen; j < padded; j++) row[j] = -INFINITY; /* whole vectors are quicker */
    softmax_loops()->weigh(row, padded);
    if (padded < keys) memset(row + padded, 0, (round_up(keys, PADDING) - padded) * sizeof *row);
}

/* Applies the dropout to one query's weights, or to their gradient. */
static void drop(const worker *w, float *row, int64_t query, int64_t keys) {
    double dropout = w->p->args->dropout;
    if (dropout != 0) softmax_loops()->drop(row, row_of(w, SEED, query), keys, (float)(1 / (1 - dropout)));
}

static void read_queries(const worker *w, int64_t first, int64_t rows, float *to) {
    read_rows(w, QUERY, first, rows, to);
    softmax_loops()->rescale(to, to, rows * w->p->head_stride, 0, (float)w->p->args->scale, 0);
}

/* The softmax of a band's scores. It is worked out afresh for the gradient, which costs less than reading it would. */
static void find_weights(const worker *w, int64_t first, int64_t rows, int64_t keys) {
    read_queries(w, first, rows, w->query);
    against_keys(w->p, w->weights, w->query, w->turned_key, rows, keys);
    for (int64_t i = 0; i < rows; i++) {
        weigh(w, w->weights + i * w->p->key_stride, first + i, keys);
        if (!w->p->backward) drop(w, w->weights + i * w->p->key_stride, first + i, keys);
    }
}

/* A mask's gradient is that of the scores, and 0 for the keys that were left out. */
static void write_mask_grad(const worker *w, int64_t query, const float *slopes, int64_t keys) {
    const attention_args *a = w->p->args;
    char *row = row_of(w, MASK_GRAD, query);
    w->p->loops->narrow(&(rectangle){row, slopes, 0, 0, 1, keys}, a->mask_dtype);
    memset(row + keys * itemsize(a->mask_dtype), 0, (a->keys - keys) * itemsize(a->mask_dtype));
}

static void band_backward(const worker *w, int64_t first, int64_t rows, int64_t keys) {
    const plan *p = w->p;
    read_rows(w, OUTPUT_GRAD, first, rows, w->grad);
    against_keys(p, w->slopes, w->grad, w->turned_value, rows, keys);
    for (int64_t i = 0, padded = round_up(keys, PADDING); i < rows; i++) {
        float *slopes = w->slopes + i * p->key_stride, *weights = w->weights + i * p->key_stride;
        for (int64_t j = keys; j < padded; j++) slopes[j] = 0;
        drop(w, slopes, first + i, keys);
        softmax_loops()->pull_back(slopes, weights, padded);
        drop(w, weights, first + i, keys);
        if (takes_path("cpu: attention finds its mask's gradient", p->args->mask_grad))
            write_mask_grad(w, first + i, slopes, keys);
    }
    mix_back(p, w->value_grad, w->weights, w->grad, rows, keys);
    mix_back(p, w->key_grad, w->slopes, w->query, rows, keys);
    mix(p, w->result, w->slopes, w->key, rows, keys);
    softmax_loops()->rescale(w->result, w->result, rows * p->head_stride, 0, (float)p->args->scale, 0);
}

static int64_t partial_floats(const plan *p) { return 2 * p->args->keys * p->head_stride; }

/* The gradient of the values follows that of the keys. */
static void write_key_grads(const worker *w, const float *both) {
    write_rows(w, KEY_GRAD, 0, w->p->args->keys, both);
    write_rows(w, VALUE_GRAD, 0, w->p->args->keys, both + partial_floats(w->p) / 2);
}

static void join_parts(void *context, int64_t head, int thread) {
    (void)thread;
    const plan *p = context;
    int64_t each = partial_floats(p);
    float *first = p->partials + head * p->parts * each;
    p->loops->add(&(rectangle){first, first + each, 0, each, p->parts - 1, each});
    write_key_grads(&(worker){.p = p, .batch = head / p->args->heads, .head = head % p->args->heads}, first);
}

static void run_head(void *context, int64_t task, int thread) {
    const plan *p = context;
    const attention_args *a = p->args;
    worker w = {.p = p, .batch = task / p->parts / a->heads, .head = task / p->parts % a->heads};
    lay_out(&w, p->workspace + thread * p->floats_each);
    read_rows(&w, KEY, 0, a->keys, w.key);
    read_rows(&w, VALUE, 0, a->keys, w.value);
    turn(p, w.turned_key, w.key);
    if (p->backward) {
        turn(p, w.turned_value, w.value);
        if (p->parts > 1) w.key_grad = p->partials + task * partial_floats(p);
        w.value_grad = w.key_grad + partial_floats(p) / 2;
        memset(w.key_grad, 0, partial_floats(p) * sizeof(float));
    }
    for (int64_t first = task % p->parts * BAND; first < a->queries; first += p->parts * BAND) {
        int64_t rows = min64(BAND, a->queries - first), keys = keys_seen(&w, first, rows);
        find_weights(&w, first, rows, keys);
        if (p->backward)
            band_backward(&w, first, rows, keys);
        else
            mix(p, w.result, w.weights, w.value, rows, keys);
        write_rows(&w, p->backward ? QUERY_GRAD : OUTPUT, first, rows, w.result);
    }
    if (p->backward && p->parts == 1) write_key_grads(&w, w.key_grad);
}

/* As in generation, the keys and values are read once, where they lie. */
static void run_thin_heads(void *context, int64_t task, int thread) {
    const plan *p = context;
    const attention_args *a = p->args;
    int64_t first = task * p->together % a->heads, rows = p->together * a->queries;
    int64_t keys = a->causal ? min64(a->queries, a->keys) : a->keys, band = a->queries * p->head_stride;
    worker w = {.p = p, .batch = task * p->together / a->heads};
    lay_out(&w, p->workspace + thread * p->floats_each);
    for (w.head = first; w.head < first + p->together; w.head++)
        read_queries(&w, 0, a->queries, w.query + (w.head - first) * band);
    w.head = first;
    p->loops->multiply_by_dots(&(block_product){rows, keys, a->width, w.query, row_of(&w, KEY, 0), NULL, w.weights,
                                                .a_row = p->head_stride, .b_panel = a->operands[KEY].stride[2],
                                                .c_row = p->key_stride, .b_dtype = a->dtype},
                               NULL);
    for (int64_t i = 0; i < rows; i++) {
        w.head = first + i / a->queries;
        weigh(&w, w.weights + i * p->key_stride, i % a->queries, keys);
        drop(&w, w.weights + i * p->key_stride, i % a->queries, keys);
    }
    p->loops->multiply_by_rows(&(block_product){rows, a->width, keys, w.weights, row_of(&w, VALUE, 0), NULL, w.result,
                                                .a_row = p->key_stride, .b_step = a->operands[VALUE].stride[2],
                                                .c_row = p->head_stride, .b_dtype = a->dtype},
                               NULL);
    for (w.head = first; w.head < first + p->together; w.head++)
        write_rows(&w, OUTPUT, 0, a->queries, w.result + (w.head - first) * band);
}

tl_status cpu_attention(tl_stream *stream, const attention_args *args) {
    int64_t heads = args->batch * args->heads;
    int threads =
        threads_for((double)(heads * max64(args->queries, FEWEST_QUERIES)) * (double)(args->keys * args->width) / 8);
    plan p = {.args = args,
              .loops = gemm_float32(),
              .backward = args->form == ATTENTION_BACKWARD,
              .is_thin = args->queries < FEWEST_QUERIES,
              .together = heads / args->group >= 2LL * threads && args->group * args->queries <= BAND ? args->group : 1,
              .parts = 1,
              .head_stride = round_up(args->width, PADDING),
              .key_stride = round_up(args->keys, PADDING) | PADDING};
    if (!p.backward && heads < 4LL * threads)
        p.parts = min64(ceil_div(WANTED_TASKS, heads), ceil_div(args->queries, 2 * BAND));
    if (p.backward) /* whatever the threads, since the parts' sums are rounded */
        p.parts = max64(1, min64(WANTED_GRADIENT_TASKS / heads, args->queries / (8 * (int64_t)BAND)));
    bool joins = takes_path("cpu: attention's gradient in parts of a head", p.backward && p.parts > 1);
    note_path(p.is_thin     ? "cpu: attention of few queries"
              : p.parts > 1 ? "cpu: attention in parts of a head"
                            : "cpu: attention by heads");
    p.floats_each = lay_out(&(worker){.p = &p}, NULL);
    block memory;
    int64_t own = threads * p.floats_each;
    TRY(cpu_allocate(stream, (own + (joins ? heads * p.parts * partial_floats(&p) : 0)) * sizeof(float), &memory));
    p.workspace = memset(memory.data, 0, own * sizeof(float)); /* stray subnormals would be slow */
    p.partials = p.workspace + own;
    parallel_for(p.is_thin ? heads / p.together : heads * p.parts, threads, p.is_thin ? run_thin_heads : run_head, &p);
    if (joins) parallel_for(heads, threads, join_parts, &p);
    cpu_release(memory);
    return TL_OK;
}
