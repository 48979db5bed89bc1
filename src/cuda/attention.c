/* 16-bit attention. The formula is spelled out for cuDNN, which knows the pattern and fuses it. */
#include <math.h>

#include "core/path.h"
#include "cuda/graph.h"

/* cuDNN compiles each new shape for about two seconds. So small problems, and the shapes that come after the first few
 * of a program whose lengths keep changing, are left to the composed form. A shape's answer never changes. */
enum { LEAST_SCORES = 1 << 21, MOST_SHAPES = 12 };
enum { WIDEST_HEAD = 128, ALIGNED_ELEMENTS = 8, MOST_BATCHES = 65535, KEY_TILE = 128 };

/* Places in graph_memory. Those before STATISTICS are as in attention_args. */
enum { STATISTICS = ATTENTION_OPERANDS, DELTA, QUERY_SUMS, SCALE, MINUS_INFINITY, ONE, PLACE_COUNT };
_Static_assert((int)PLACE_COUNT <= (int)GRAPH_TENSORS, "graph_memory has room");

/* The key of a plan. */
typedef struct {
    int64_t backward, dtype, batch, heads, queries, keys, width, causal, masked;
    int64_t stride[ATTENTION_OPERANDS][3];
} problem;

static problem describe(const attention_args *args, bool backward) {
    problem p = {backward,   args->dtype, args->batch,  args->heads,  args->queries,
                 args->keys, args->width, args->causal, args->masked, {{0}}};
    for (int i = 0; i < ATTENTION_OPERANDS; i++) memcpy(p.stride[i], args->operands[i].stride, sizeof p.stride[i]);
    return p;
}

static unsigned half_type(const problem *p) { return p->dtype == TL_FLOAT16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16; }

static graph_tensor operand_of(const problem *p, int which) {
    bool for_keys = which == KEY || which == VALUE || which == KEY_GRAD || which == VALUE_GRAD;
    int64_t size[4] = {p->batch, p->heads, for_keys ? p->keys : p->queries, which == MASK ? p->keys : p->width};
    for (int i = 0; i < 3; i++)
        if (p->stride[which][i] == 0) size[i] = 1;
    graph_tensor t = packed(which + 1, half_type(p), size);
    for (int i = 0; i < 3; i++)
        if (size[i] > 1) t.stride[i] = p->stride[which][i];
    return t;
}

/* A float32 tensor with a row for each query, at a place, or with -1 an intermediate. */
static graph_tensor rows_at(const problem *p, int place, int64_t columns) {
    return packed(place + 1, CUDNN_DATA_FLOAT, (int64_t[]){p->batch, p->heads, p->queries, columns});
}

static graph_tensor number_at(int place) {
    graph_tensor t = packed(place + 1, CUDNN_DATA_FLOAT, (int64_t[]){1, 1, 1, 1});
    t.by_value = true;
    return t;
}

static graph_tensor with_type(graph_tensor t, unsigned type) { return t.type = type, t; }

/* x, combined with b unless that is NULL, as a new intermediate. */
static graph_tensor step_on(graph *g, unsigned mode, graph_tensor x, graph_tensor *b) {
    return graph_map(g, mode, &x, b, NULL, packed(0, CUDNN_DATA_FLOAT, x.size));
}

static graph_tensor scores_of(graph *g, const problem *p, graph_tensor *query, graph_tensor *turned_key,
                              graph_tensor *scale) {
    graph_tensor bias = operand_of(p, MASK);
    graph_tensor s =
        step_on(g, CUDNN_POINTWISE_MUL, graph_matmul(g, query, turned_key, rows_at(p, -1, p->keys)), scale);
    return p->masked ? step_on(g, CUDNN_POINTWISE_ADD, s, &bias) : s;
}

static graph_tensor causally(graph *g, const problem *p, graph_tensor s) {
    if (!p->causal) return s;
    graph_tensor row = graph_index(g, &s, 2), column = graph_index(g, &s, 3), lowest = number_at(MINUS_INFINITY);
    graph_tensor seen =
        graph_map(g, CUDNN_POINTWISE_CMP_GE, &row, &column, NULL, packed(0, CUDNN_DATA_BOOLEAN, s.size));
    return graph_map(g, CUDNN_POINTWISE_BINARY_SELECT, &s, &lowest, &seen, rows_at(p, -1, p->keys));
}

static void spell_forward(graph *g, const problem *p) {
    graph_tensor query = operand_of(p, QUERY), key = turned(operand_of(p, KEY)), value = operand_of(p, VALUE);
    graph_tensor scale = number_at(SCALE), s = causally(g, p, scores_of(g, p, &query, &key, &scale));
    graph_tensor peak = graph_reduce(g, CUDNN_REDUCE_TENSOR_MAX, &s, rows_at(p, -1, 1));
    graph_tensor e = step_on(g, CUDNN_POINTWISE_EXP, step_on(g, CUDNN_POINTWISE_SUB, s, &peak), NULL);
    graph_tensor total = graph_reduce(g, CUDNN_REDUCE_TENSOR_ADD, &e, rows_at(p, -1, 1));
    graph_tensor log_total = step_on(g, CUDNN_POINTWISE_LOG, total, NULL);
    graph_map(g, CUDNN_POINTWISE_ADD, &peak, &log_total, NULL, rows_at(p, STATISTICS, 1));
    graph_tensor weights = graph_map(g, CUDNN_POINTWISE_DIV, &e, &total, NULL, packed(0, half_type(p), e.size));
    graph_matmul(g, &weights, &value, operand_of(p, OUTPUT));
}

static graph_tensor transposed(graph *g, const problem *p, graph_tensor *x) {
    graph_tensor y = with_type(turned(*x), half_type(p));
    y.id = 0;
    return graph_reshape(g, x, y);
}

static void spell_backward(graph *g, const problem *p) {
    graph_tensor query = operand_of(p, QUERY), key = turned(operand_of(p, KEY)), value = turned(operand_of(p, VALUE));
    graph_tensor out = operand_of(p, OUTPUT), grad = operand_of(p, OUTPUT_GRAD), statistics = rows_at(p, STATISTICS, 1);
    graph_tensor scale = number_at(SCALE), one = number_at(ONE);
    graph_tensor products = graph_map(g, CUDNN_POINTWISE_MUL, &grad, &out, NULL, rows_at(p, -1, p->width));
    graph_tensor sums = graph_reduce(g, CUDNN_REDUCE_TENSOR_ADD, &products, rows_at(p, -1, 1));
    graph_tensor delta = graph_map(g, CUDNN_POINTWISE_MUL, &sums, &one, NULL, rows_at(p, DELTA, 1));

    graph_tensor s = step_on(g, CUDNN_POINTWISE_SUB, scores_of(g, p, &query, &key, &scale), &statistics);
    graph_tensor weights = step_on(g, CUDNN_POINTWISE_EXP, causally(g, p, s), NULL),
                 flipped = transposed(g, p, &weights);
    graph_matmul(g, &flipped, &grad, operand_of(p, VALUE_GRAD));

    graph_tensor slopes =
        step_on(g, CUDNN_POINTWISE_SUB, graph_matmul(g, &grad, &value, rows_at(p, -1, p->keys)), &delta);
    slopes = step_on(g, CUDNN_POINTWISE_MUL, step_on(g, CUDNN_POINTWISE_MUL, slopes, &weights), &scale);
    flipped = transposed(g, p, &slopes);
    graph_matmul(g, &flipped, &query, operand_of(p, KEY_GRAD));
    flipped = transposed(g, p, &key);
    graph_tensor wide = graph_matmul(g, &slopes, &flipped, rows_at(p, QUERY_SUMS, p->width));
    graph_map(g, CUDNN_POINTWISE_IDENTITY, &wide, NULL, NULL, operand_of(p, QUERY_GRAD));
}

static const graph_plan *plan_for(tl_stream *stream, const attention_args *args, bool backward) {
    gpu *device = gpu_of(stream);
    problem p = describe(args, backward);
    const graph_plan *known = table_find(&device->attention_plans, &p, sizeof p);
    if (known || (!backward && device->attention_shapes >= MOST_SHAPES) || cudnn_enter(stream) != TL_OK) return known;
    graph_plan made = {0};
    if (!cudnn_load(device, &p, sizeof p, &made)) {
        BUILDER parts = {0};
        graph g = {.parts = &parts};
        (backward ? spell_backward : spell_forward)(&g, &p);
        plan_wishes wishes = {.tensor_cores = true};
        if (parts.result == 0 && cudnn_choose(stream, g.operations, g.count, wishes, NULL, &made) != TL_OK) return NULL;
        if (made.native) cudnn_save(device, &p, sizeof p, &made);
    }
    device->attention_shapes += !backward;
    return table_add(&device->attention_plans, &p, sizeof p, &made, sizeof made);
}

static bool is_aligned(const attention_args *args) {
    uintptr_t starts = args->width;
    for (int i = 0; i < ATTENTION_OPERANDS; i++) {
        starts |= (uintptr_t)args->operands[i].data / 2;
        for (int d = 0; d < 3; d++) starts |= args->operands[i].stride[d];
    }
    return starts % ALIGNED_ELEMENTS == 0;
}

/* With one row of mask for all queries, cuDNN's gradients are silently wrong. It is given a copy with a row for each.
 */
static bool shares_mask_row(const attention_args *args) { return args->masked && args->operands[MASK].stride[2] == 0; }

/* Fills in the sizes of that copy, and gives the arguments with its strides. */
static attention_args with_mask_rows(const attention_args *args, int64_t size[4]) {
    attention_args changed = *args;
    int64_t *stride = changed.operands[MASK].stride;
    size[0] = stride[0] ? args->batch : 1, size[1] = stride[1] ? args->heads : 1;
    size[2] = args->queries, size[3] = args->keys;
    for (int d = 0; d < 3; d++) stride[d] = size[d] > 1 ? product(size + d + 1, 3 - d) : 0;
    changed.operands[MASK].data = NULL;
    return changed;
}

/* cuDNN makes plans for more than it gets right, so only the forms that are tested at size are offered to it. */
static bool is_tested_form(const gpu *device, const attention_args *args) {
    int64_t rows = args->batch * args->heads * max64(args->queries, args->keys);
    return is_half(args->dtype) && (device->info.major == 8 || device->info.major == 9) && is_aligned(args) &&
           args->width <= WIDEST_HEAD && args->queries > 1 && args->keys > 1 &&
           args->batch * args->heads <= MOST_BATCHES && rows * args->width <= INT32_MAX &&
           (!args->masked || rows * args->keys <= INT32_MAX) &&
           (!args->causal || (args->queries == args->keys && !args->masked));
}

/* cuDNN 9.10.0 and 9.10.1 get 16-bit attention wrong. Up to 9.15.0, backward counts keys past the last in its tile. */
static bool suits_release(const attention_args *args) {
    int release = library_version(TL_LIBRARY_CUDNN);
    if (release == 0 || release == 91000 || release == 91001) return false;
    return release > 91500 || !args->backward || args->keys % KEY_TILE == 0;
}

/* The gradient of the query is summed in an order that changes from run to run. */
bool cuda_has_attention(tl_stream *stream, const attention_args *asked) {
    attention_args offered = shares_mask_row(asked) ? with_mask_rows(asked, (int64_t[4]){0}) : *asked, *args = &offered;
    if (args->batch * args->heads * args->queries * args->keys < LEAST_SCORES ||
        (args->backward && tl_get_setting(TL_SETTING_DETERMINISTIC)) || !is_tested_form(gpu_of(stream), args) ||
        !suits_release(args))
        return false;
    for (int backward = 0; backward <= args->backward; backward++) {
        const graph_plan *plan = plan_for(stream, args, backward);
        if (!plan || !plan->native) return false;
    }
    return true;
}

typedef struct {
    void *data;
    size_t bytes;
} stretch;

static tl_status clear(tl_stream *stream, void *job) {
    const stretch *s = job;
    return DRIVER(cuMemsetD8Async, device_address(s->data), 0, s->bytes, stream->native);
}

static tl_status attend(tl_stream *stream, const attention_args *args) {
    const graph_plan *plan = plan_for(stream, args, args->backward);
    if (!plan || !plan->native) return tl_fail(TL_ERR_DEVICE, "cuDNN has no plan for attention with these strides");
    graph_memory memory = {.first_number = SCALE, .numbers = {(float)args->scale, -INFINITY, 1}};
    for (int i = 0; i < ATTENTION_OPERANDS; i++) memory.data[i] = args->operands[i].data;
    memory.data[STATISTICS] = args->statistics;
    memory.numbers_used = 1 | args->causal << 1 | args->backward << 2;
    SCRATCH delta = {0};
    SCRATCH sums = {0};
    if (args->backward) {
        size_t row_bytes = args->batch * args->heads * args->queries * sizeof(float);
        TRY(cuda_allocate(stream, row_bytes, &delta));
        TRY(cuda_allocate(stream, row_bytes * args->width, &sums));
        TRY(launch_soon(stream, clear, &(stretch){sums.data, row_bytes * args->width}, sizeof(stretch)));
        memory.data[DELTA] = delta.data;
        memory.data[QUERY_SUMS] = sums.data;
    }
    return cudnn_run(stream, plan, &memory);
}

tl_status cuda_attention(tl_stream *stream, const attention_args *args) {
    note_path("cuda: attention by cuDNN");
    if (!shares_mask_row(args)) return attend(stream, args);
    note_path("cuda: attention copies a shared mask row");
    uint8_t dtype = args->dtype, math = math_dtype(args->dtype);
    map_args copy = {
        .code = {2, {{STEP_LOAD, math, dtype, {0}}, {STEP_STORE, math, dtype, {1, 0}}}}, .ndim = 4, .operand_count = 2};
    attention_args changed = with_mask_rows(args, copy.size);
    SCRATCH rows = {0};
    TRY(cuda_allocate(stream, product(copy.size, 4) * itemsize(args->dtype), &rows));
    changed.operands[MASK].data = rows.data;
    for (int i = 0; i < 2; i++) {
        const attention_args *side = i == 0 ? args : &changed;
        const int64_t *stride = side->operands[MASK].stride;
        copy.operands[i] = (operand){side->operands[MASK].data, args->dtype, {stride[0], stride[1], stride[2], 1}};
    }
    TRY(cuda_map(stream, &copy));
    return attend(stream, &changed);
}
