/* Recurrent layers: their checks, and how sweeps are stacked. */
#include "ops/sweep.h"

enum { MAX_STEPS_IN_SEQUENCE = 1 << 27 };

/* A list of tensors in the autocast dtype. */
static tl_tensors all_lowered(tl_tensors list) {
    RETURNS(tl_tensors);
    tl_tensor **items = new_list(list.count + 1);
    NEED(items && op_accepts(list));
    for (int64_t i = 0; i < list.count; i++) NEED(items[i] = autocast_lower(list.items[i]));
    return (tl_tensors){list.count, items};
}

static tl_status check_operand(const tl_tensor *t, const char *role, tl_ints size, const tl_tensor *x) {
    RETURNS(tl_status);
    if (!given(t)) return TL_OK;
    REQUIRE(same_ints(sizes(t), size), TL_ERR_SHAPE, "expected %s of shape %s, got %s", role, ints_str(size),
            shape_str(t));
    REQUIRE(t->dtype == x->dtype, TL_ERR_DTYPE, "the input is %s, but %s is %s", dtype_str(x), role, dtype_str(t));
    return TL_OK;
}

/* Checks the weights against each other and the input, and gives the width of each part of the state. */
static tl_status check_weights(const cell_kind *cell, tl_tensor *const *operands, int64_t *widths) {
    RETURNS(tl_status);
    const tl_tensor *x = operands[X], *input = operands[INPUT_WEIGHT], *hidden = operands[HIDDEN_WEIGHT];
    REQUIRE(input->ndim == 2 && hidden->ndim == 2, TL_ERR_SHAPE, "the weights must be matrices, got %s and %s",
            shape_str(input), shape_str(hidden));
    REQUIRE(is_floating(x->dtype), TL_ERR_DTYPE, "the input must be floating point, got %s", dtype_str(x));
    REQUIRE(x->size[1] == input->size[1], TL_ERR_SHAPE,
            "the input has %" PRId64 " features, but input_size is %" PRId64, x->size[1], input->size[1]);
    widths[1] = hidden->size[0] / cell->gates;
    widths[0] = given(operands[PROJECTION]) ? hidden->size[1] : widths[1];
    int64_t gates = widths[1] * cell->gates;
    CHECK(check_operand(input, "the input's weight", SHAPE(gates, x->size[1]), x));
    CHECK(check_operand(hidden, "the hidden state's weight", SHAPE(gates, widths[0]), x));
    CHECK(check_operand(operands[INPUT_BIAS], "a bias", SHAPE(gates), x));
    CHECK(check_operand(operands[HIDDEN_BIAS], "a bias", SHAPE(gates), x));
    return check_operand(operands[PROJECTION], "the projection", SHAPE(widths[0], widths[1]), x);
}

static tl_status check_state_count(const cell_kind *cell, tl_tensors state) {
    RETURNS(tl_status);
    REQUIRE(state.count == 0 || state.count == cell->states, TL_ERR_ARGUMENT,
            "the state of %s is %d tensors, got %" PRId64, cell->name, cell->states, state.count);
    return TL_OK;
}

/* Part i of the state: `part` after checking it, or for TL_NONE zeros in the dtype that the input came in. Under
 * autocast on the CPU, a part that is carried from step to step outside the products keeps its dtype. */
static tl_tensor *initial_state(const cell_kind *cell, int i, tl_tensor *part, tl_ints size, tl_tensor *const *operands,
                                tl_dtype input_dtype) {
    RETURNS(tl_tensor *);
    const tl_tensor *x = operands[X];
    if (!given(part)) part = tl_zeros(size, (tl_options){.dtype = input_dtype, .device = x->device});
    tl_tensor *lowered = autocast_lower(part);
    NEED(lowered);
    CHECK(check_operand(lowered, i ? "a cell state" : "a hidden state", size, x));
    bool carried = cell->gates > 1 && (i > 0 || !given(operands[PROJECTION]));
    return carried && x->device.type == TL_CPU ? part : lowered;
}

tl_tensors tl_recurrent_cell(const char *cell, tl_tensor *x, tl_tensors state, tl_tensor *input_weight,
                             tl_tensor *hidden_weight, tl_tensor *input_bias, tl_tensor *hidden_bias) {
    OP_RETURNING(tl_tensors, "recurrent_cell", x, input_weight, hidden_weight, OPTIONAL(input_bias),
                 OPTIONAL(hidden_bias));
    const cell_kind *kind = find_cell(cell);
    NEED(kind && op_accepts(state));
    CHECK(check_state_count(kind, state));
    tl_tensor *operands[STATE] = {x, input_weight, hidden_weight, input_bias, hidden_bias, TL_NONE};
    for (int i = 0; i < STATE; i++) NEED(operands[i] = autocast_lower(operands[i]));
    tl_dtype input_dtype = x->dtype;
    x = operands[X];
    REQUIRE(x->ndim == 2, TL_ERR_SHAPE, "expected an input of (batch, features), got %s", shape_str(x));
    int64_t widths[MAX_STATES];
    CHECK(check_weights(kind, operands, widths));
    cell_state before = {0};
    for (int i = 0; i < MAX_STATES && i < kind->states; i++) {
        tl_tensor *part = state.count ? state.items[i] : TL_NONE;
        NEED(before.parts[i] = initial_state(kind, i, part, SHAPE(x->size[0], widths[i]), operands, input_dtype));
    }
    return RESULT(advance(kind, operands, tl_linear(x, operands[INPUT_WEIGHT], operands[INPUT_BIAS]), before));
}

static tl_status check_batch_sizes(tl_ints batch_sizes, int64_t rows) {
    RETURNS(tl_status);
    int64_t left = rows;
    for (int t = 0; t < batch_sizes.count && left >= 0; t++) {
        int64_t size = batch_sizes.items[t];
        left = size < 0 || size > batch_sizes.items[max64(t - 1, 0)] ? -1 : left - size;
    }
    REQUIRE(left == 0, TL_ERR_SHAPE, "the batch sizes must not rise, and must add up to the input's %" PRId64 " rows",
            rows);
    return TL_OK;
}

static schedule *new_schedule(const cell_kind *cell, const tl_tensor *x, tl_ints batch_sizes) {
    RETURNS(schedule *);
    bool packed = batch_sizes.items != NULL;
    REQUIRE(x->ndim == (packed ? 2 : 3), TL_ERR_SHAPE, "expected an input of %s, got %s",
            packed ? "(rows, features)" : "(steps, batch, features)", shape_str(x));
    int64_t steps = packed ? batch_sizes.count : x->size[0];
    REQUIRE(steps > 0 && steps <= MAX_STEPS_IN_SEQUENCE, TL_ERR_SHAPE,
            "the sequence length must be from 1 to %d, got %" PRId64, MAX_STEPS_IN_SEQUENCE, steps);
    if (packed) CHECK(check_batch_sizes(batch_sizes, x->size[0]));
    schedule *plan = scope_alloc(1, schedule_bytes((int)steps));
    NEED(plan);
    plan->cell = cell;
    plan->steps = (int)steps;
    for (int t = 0; t < steps; t++) plan->rows[t] = packed ? batch_sizes.items[t] : x->size[1];
    return plan;
}

/* What all the sweeps of a call share. */
typedef struct {
    schedule *plan;
    tl_tensors state, weights;
    tl_dtype input_dtype;
    int64_t sweeps;
    bool has_biases, projects;
    tl_tensor **finals[MAX_STATES]; /* each part of the state that each sweep ended with */
} stack;

/* Fills in the OPERANDS of one sweep. */
static tl_status find_operands(const stack *all, int64_t index, tl_tensor *x, tl_tensor **operands) {
    RETURNS(tl_status);
    const cell_kind *cell = all->plan->cell;
    int64_t each = all->weights.count / all->sweeps, widths[MAX_STATES];
    tl_tensor *const *weights = all->weights.items + index * each;
    operands[X] = x, operands[INPUT_WEIGHT] = weights[0], operands[HIDDEN_WEIGHT] = weights[1];
    for (int i = INPUT_BIAS; i < OPERANDS; i++) operands[i] = TL_NONE;
    for (int i = 0; all->has_biases && i < 2; i++) operands[INPUT_BIAS + i] = weights[2 + i];
    if (all->projects) operands[PROJECTION] = weights[each - 1];
    CHECK(check_weights(cell, operands, widths));
    for (int i = 0; i < MAX_STATES && i < cell->states; i++) {
        tl_tensor *part = all->state.count ? all->state.items[i] : TL_NONE;
        part =
            initial_state(cell, i, part, SHAPE(all->sweeps, all->plan->rows[0], widths[i]), operands, all->input_dtype);
        NEED(operands[STATE + i] = tl_select(part, 0, index));
    }
    return TL_OK;
}

static tl_tensor *run_layer(const stack *all, int64_t layer, tl_tensor *x) {
    RETURNS(tl_tensor *);
    NEED(x = autocast_lower(x));
    int64_t ways = all->plan->ways, each = 1 + all->plan->cell->states;
    tl_tensor *operands[MAX_WAYS * OPERANDS];
    for (int64_t way = 0; way < ways; way++) {
        CHECK(find_operands(all, layer * ways + way, x, operands + way * OPERANDS));
        CHECK(check_operand(operands[way * OPERANDS + HIDDEN_WEIGHT], "the second direction's weight",
                            sizes(operands[HIDDEN_WEIGHT]), x));
    }
    tl_tensors results = sweep(all->plan, operands);
    NEED(results.items);
    for (int64_t i = 0; i < results.count; i++)
        if (i % each) all->finals[i % each - 1][layer * ways + i / each] = results.items[i];
    return ways == 1 ? results.items[0] : tl_cat(TL_TENSORS(results.items[0], results.items[each]), 1);
}

tl_tensors tl_recurrent(const char *cell, tl_tensor *x, tl_ints batch_sizes, tl_tensors state, tl_tensors weights,
                        bool has_biases, int64_t layers, double dropout, bool bidirectional) {
    OP_RETURNING(tl_tensors, "recurrent", x);
    const cell_kind *kind = find_cell(cell);
    NEED(kind && op_accepts(state));
    stack all = {new_schedule(kind, x, batch_sizes), state, all_lowered(weights), x->dtype, .has_biases = has_biases};
    NEED(all.plan && all.weights.items);
    CHECK(check_state_count(kind, state));
    REQUIRE(layers > 0 && layers <= weights.count, TL_ERR_ARGUMENT,
            "%" PRId64 " weights cannot make %" PRId64 " layers", weights.count, layers);
    all.plan->ways = bidirectional ? 2 : 1;
    all.sweeps = all.plan->ways * layers;
    int64_t plain = all.sweeps * (has_biases ? 4 : 2);
    all.projects = kind->states == 2 && weights.count == plain + all.sweeps;
    REQUIRE(all.projects || weights.count == plain, TL_ERR_ARGUMENT, "expected %" PRId64 " weights, got %" PRId64,
            plain, weights.count);
    for (int i = 0; i < MAX_STATES; i++) NEED(all.finals[i] = new_list(all.sweeps));

    tl_tensor *y = tl_flatten(x, 0, -2), **results = new_list(1 + MAX_STATES);
    for (int64_t layer = 0; layer < layers; layer++) {
        if (layer > 0 && dropout != 0) y = tl_dropout(y, dropout, true);
        y = run_layer(&all, layer, y);
    }
    NEED(y && results);
    results[0] = x->ndim == 2 ? y : unlinked(tl_view(y, SHAPE(x->size[0], x->size[1], y->size[1])));
    for (int i = 0; i < kind->states; i++) results[1 + i] = tl_stack((tl_tensors){all.sweeps, all.finals[i]}, 0);
    return RESULT(((tl_tensors){1 + kind->states, results}));
}
