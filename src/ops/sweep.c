/* The input's product is taken for all steps at once, and one primitive then takes the steps. The gradient goes back
 * the same way, and leaves the weights' gradients to one product each at the end.
 *
 * The primitive knows no projection. It carries the hidden state from before that, and its weight is the product of
 * the two. The initial state, which is a projected one, comes in with the input of each sequence's first step. */
#include "ops/sweep.h"

#include "core/path.h"
#include "exec/sequence.h"
#include "ops/composed.h"

/* What the node saves for each way, after all the operands. */
enum { HIDDEN_BEFORE, NOTES, UNPROJECTED, TAPE_LENGTH };

/* For use after NO_AUTOCAST, which undoes it. Rounding to TF32 would not make small products any faster. */
static void follow_recurrent_precision(tl_tensor *const *operands) {
    enum { WORTH_ROUNDING = 1 << 22 };
    double work =
        (double)operands[X]->size[0] * (double)(numel(operands[INPUT_WEIGHT]) + numel(operands[HIDDEN_WEIGHT]));
    autocast_resume((autocast_state){.exact_products = work < WORTH_ROUNDING, .recurrent_products = true});
}

static int64_t width_of(const schedule *plan, tl_tensor *const *operands) {
    return operands[HIDDEN_WEIGHT]->size[0] / plan->cell->gates;
}

static tl_tensor *integers_on(const tl_tensor *x, const int64_t *values, int64_t count) {
    return values ? tl_from_data(values, SHAPE(count), (tl_options){.dtype = TL_INT64, .device = x->device}) : NULL;
}

/* For each sequence, the row that a way starts from, and that the other ends on. */
static tl_tensor *first_rows(const schedule *plan, int way, const tl_tensor *x) {
    int64_t batch = plan->rows[0];
    if (way == 0) return counting(batch, x->device);
    int64_t *rows = scope_alloc(batch, sizeof(int64_t)), start = x->size[0];
    for (int64_t t = plan->steps - 1, sequence = 0; rows && t >= 0; t--)
        for (start -= plan->rows[t]; sequence < plan->rows[t]; sequence++) rows[sequence] = start + sequence;
    return integers_on(x, rows, batch);
}

static tl_tensor *starts_of(const schedule *plan, const tl_tensor *x) {
    if (plan->rows[plan->steps - 1] == plan->rows[0]) return TL_NONE;
    int64_t *starts = scope_alloc(plan->steps + 1, sizeof(int64_t));
    for (int t = 0; starts && t <= plan->steps; t++) starts[t] = t ? starts[t - 1] + plan->rows[t - 1] : 0;
    return integers_on(x, starts, plan->steps + 1);
}

static tl_tensor *rows_for(const tl_tensor *x, int64_t width, tl_dtype dtype) {
    return exec_empty(SHAPE(x->size[0], width), dtype, x->device);
}

/* A copy of `values`, or for TL_NONE zeros. */
static tl_tensor *new_filled(tl_tensor *values, tl_ints size, tl_dtype dtype, tl_device device) {
    tl_tensor *t = exec_empty(size, dtype, device);
    return exec_copy(t, given(values) ? values : whole(0)) == TL_OK ? t : NULL;
}

/* Fills in the arrays that are alike for a sweep and for its gradient. */
static void start_arrays(const schedule *plan, tl_tensor *const *operands, tl_tensor *const *state,
                         tl_tensor **arrays) {
    const tl_tensor *x = operands[X];
    bool projects = given(operands[PROJECTION]);
    tl_dtype dtype = sweep_dtype(x->device, x->dtype);
    tl_ints size = SHAPE(plan->rows[0], width_of(plan, operands));
    for (int i = 0; i < SWEEP_ARRAYS; i++) arrays[i] = TL_NONE;
    arrays[SWEEP_WEIGHT] = tl_cast(operands[HIDDEN_WEIGHT], dtype);
    if (projects) arrays[SWEEP_WEIGHT] = tl_mm(arrays[SWEEP_WEIGHT], tl_cast(operands[PROJECTION], dtype));
    for (int i = 0; i < plan->cell->states; i++)
        arrays[SWEEP_HIDDEN + i] =
            new_filled(i == 0 && projects ? TL_NONE : state[i], size, math_dtype(dtype), x->device);
}

static tl_status take_steps(const schedule *plan, tl_tensor *const *operands, bool back,
                            tl_tensor *arrays[][SWEEP_ARRAYS]) {
    const tl_tensor *x = operands[X];
    recurrence_args how = {
        sweep_dtype(x->device, x->dtype), plan->cell->type, plan->ways, back, plan->steps, plan->rows[0],
        .width = width_of(plan, operands)};
    return exec_recurrence(how, starts_of(plan, x), arrays);
}

/* Forward */

static void start_forward(const schedule *plan, int way, tl_tensor *const *operands, bool noting, tl_tensor **arrays) {
    tl_tensor *x = operands[X];
    tl_dtype dtype = sweep_dtype(x->device, x->dtype);
    int64_t width = width_of(plan, operands);
    start_arrays(plan, operands, operands + STATE, arrays);
    tl_tensor *gates = tl_cast(tl_linear(x, operands[INPUT_WEIGHT], operands[INPUT_BIAS]), dtype);
    if (takes_path("any: sweep with its projection in the weight", given(operands[PROJECTION]))) {
        tl_tensor *opening = tl_linear(operands[STATE], operands[HIDDEN_WEIGHT], TL_NONE);
        gates = tl_index_add_(gates, 0, first_rows(plan, way, x), tl_cast(opening, dtype), whole(1));
    }
    arrays[SWEEP_GATES] = gates;
    if (given(operands[HIDDEN_BIAS])) arrays[SWEEP_BIAS] = tl_cast(operands[HIDDEN_BIAS], dtype);
    arrays[SWEEP_FACTORS] = rows_for(x, width, dtype);
    arrays[SWEEP_OUTPUT] = rows_for(x, width, dtype);
    if (noting) arrays[SWEEP_NOTES] = rows_for(x, NOTES_OF(plan->cell->type) * width, math_dtype(dtype));
}

static void finish_forward(const schedule *plan, int way, tl_tensor *const *operands, tl_tensor *const *arrays,
                           tl_tensor **tape, tl_tensor **results) {
    tape[HIDDEN_BEFORE] = tl_cast(arrays[SWEEP_FACTORS], operands[X]->dtype);
    tape[NOTES] = arrays[SWEEP_NOTES];
    tape[UNPROJECTED] = TL_NONE;
    results[0] = tl_cast(arrays[SWEEP_OUTPUT], operands[STATE]->dtype);
    for (int i = 0; i < plan->cell->states; i++)
        results[1 + i] = tl_cast(arrays[SWEEP_HIDDEN + i], operands[STATE + i]->dtype);
    if (!given(operands[PROJECTION])) return;
    tape[UNPROJECTED] = results[0];
    results[0] = tl_linear(results[0], operands[PROJECTION], TL_NONE);
    results[1] = tl_index_select(results[0], 0, first_rows(plan, !way, operands[X]));
}

static tl_status sweep_forward(const schedule *plan, tl_tensor *const *operands, bool noting, tl_tensor **tapes,
                               tl_tensor **results) {
    NO_GRAD;
    tl_tensor *arrays[MAX_WAYS][SWEEP_ARRAYS];
    for (int way = 0; way < plan->ways; way++) start_forward(plan, way, operands + way * OPERANDS, noting, arrays[way]);
    TRY(take_steps(plan, operands, false, arrays));
    for (int way = 0; way < plan->ways; way++)
        finish_forward(plan, way, operands + way * OPERANDS, arrays[way], tapes + way * TAPE_LENGTH,
                       results + way * (1 + plan->cell->states));
    return TL_OK;
}

/* Backward */

/* Gives the gradient of the output, which with a projection takes in that of the final hidden state. */
static tl_tensor *start_backward(const schedule *plan, int way, tl_tensor *const *operands, tl_tensor *const *tape,
                                 tl_tensor *const *grads, tl_tensor **arrays) {
    tl_tensor *x = operands[X], *g = grads[0];
    bool projects = given(operands[PROJECTION]);
    tl_dtype dtype = sweep_dtype(x->device, x->dtype);
    start_arrays(plan, operands, grads + 1, arrays);
    if (!given(g) || projects) g = new_filled(g, SHAPE(x->size[0], operands[STATE]->size[1]), x->dtype, x->device);
    if (projects && given(grads[1])) g = tl_index_add_(g, 0, first_rows(plan, !way, x), grads[1], whole(1));
    arrays[SWEEP_OUTPUT] = tl_cast(projects ? tl_mm(g, operands[PROJECTION]) : g, dtype);
    arrays[SWEEP_NOTES] = tape[NOTES];
    arrays[SWEEP_FACTORS] = rows_for(x, operands[HIDDEN_WEIGHT]->size[0], dtype);
    if (plan->cell->type == CELL_GRU) arrays[SWEEP_GATES] = rows_for(x, operands[HIDDEN_WEIGHT]->size[0], dtype);
    return g;
}

static void finish_backward(const schedule *plan, int way, tl_tensor *const *operands, tl_tensor *const *tape,
                            tl_tensor *const *arrays, tl_tensor *g, const bool *needs, tl_tensor **d) {
    tl_tensor *x = operands[X], *before = tape[HIDDEN_BEFORE], *hidden_side = tl_cast(arrays[SWEEP_FACTORS], x->dtype);
    tl_tensor *input_side = given(arrays[SWEEP_GATES]) ? tl_cast(arrays[SWEEP_GATES], x->dtype) : hidden_side;
    for (int i = 0; i < MAX_STATES; i++) d[STATE + i] = arrays[SWEEP_HIDDEN + i];
    if (given(operands[PROJECTION])) {
        tl_tensor *first = first_rows(plan, way, x), *of_before = tl_mm(hidden_side, operands[HIDDEN_WEIGHT]);
        d[STATE] = tl_index_select(of_before, 0, first);
        d[PROJECTION] = tl_add(tl_mm(tl_t(g), tape[UNPROJECTED]), tl_mm(tl_t(of_before), before));
        before = tl_index_copy_(tl_linear(before, operands[PROJECTION], TL_NONE), 0, first, operands[STATE]);
    }
    if (needs[X]) d[X] = tl_mm(input_side, operands[INPUT_WEIGHT]);
    if (needs[INPUT_WEIGHT]) d[INPUT_WEIGHT] = tl_mm(tl_t(input_side), x);
    if (needs[HIDDEN_WEIGHT]) d[HIDDEN_WEIGHT] = tl_mm(tl_t(hidden_side), before);
    d[INPUT_BIAS] = input_side;
    d[HIDDEN_BIAS] = hidden_side;
}

static void taped_grad(const backward *b, tl_tensor **d) {
    const schedule *plan = b->attrs;
    tl_tensor *kept[MAX_WAYS * (OPERANDS + TAPE_LENGTH)], **tapes = kept + plan->ways * OPERANDS;
    tl_tensor *arrays[MAX_WAYS][SWEEP_ARRAYS], *g[MAX_WAYS];
    for (int i = 0; i < COUNT_OF(kept); i++)
        if (!(kept[i] = i < b->node->saved_count ? saved(b, i) : TL_NONE)) return;
    follow_recurrent_precision(kept);
    for (int way = 0; way < plan->ways; way++)
        g[way] = start_backward(plan, way, kept + way * OPERANDS, tapes + way * TAPE_LENGTH,
                                b->grads + way * (1 + plan->cell->states), arrays[way]);
    if (take_steps(plan, kept, true, arrays) != TL_OK) return;
    for (int way = 0; way < plan->ways; way++)
        finish_backward(plan, way, kept + way * OPERANDS, tapes + way * TAPE_LENGTH, arrays[way], g[way],
                        b->needs + way * OPERANDS, d + way * OPERANDS);
}

/* As ordinary ops */

static tl_status unroll_way(const schedule *plan, int way, tl_tensor *const *operands, tl_tensor **results) {
    RETURNS(tl_status);
    const cell_kind *cell = plan->cell;
    tl_tensor *from_input = tl_linear(operands[X], operands[INPUT_WEIGHT], operands[INPUT_BIAS]);
    tl_tensors inputs = tl_split_with_sizes(from_input, (tl_ints){plan->steps, plan->rows}, 0);
    tl_tensor **outputs = new_list(plan->steps), **state = results + 1;
    NEED(inputs.items && outputs);
    for (int i = 0; i < cell->states; i++) state[i] = operands[STATE + i];
    for (int done = 0; done < plan->steps; done++) {
        int t = way ? plan->steps - 1 - done : done;
        int64_t active = plan->rows[t], idle = plan->rows[0] - active;
        cell_state before = {0};
        for (int i = 0; i < cell->states; i++) before.parts[i] = idle ? tl_narrow(state[i], 0, 0, active) : state[i];
        tl_tensors after = advance(cell, operands, inputs.items[t], before);
        NEED(after.items);
        outputs[t] = after.items[0];
        for (int i = 0; i < cell->states; i++)
            state[i] =
                idle ? tl_cat(TL_TENSORS(after.items[i], tl_narrow(state[i], 0, active, idle)), 0) : after.items[i];
    }
    NEED(results[0] = tl_cat((tl_tensors){plan->steps, outputs}, 0));
    return TL_OK;
}

static tl_status unroll(const void *attrs, tl_tensor *const *operands, tl_tensor **results) {
    const schedule *plan = attrs;
    for (int way = 0; way < plan->ways; way++)
        TRY(unroll_way(plan, way, operands + way * OPERANDS, results + way * (1 + plan->cell->states)));
    return TL_OK;
}

/* Arranging the weight is not worth it for one step. And on the CPU, a projection in the weight may add more
 * multiplications to a step than its ops would cost. */
static bool unrolls_faster(const schedule *plan, tl_tensor *const *operands) {
    enum { COST_OF_OPS = 1 << 21 };
    const tl_tensor *x = operands[X];
    int64_t width = width_of(plan, operands), narrow = operands[STATE]->size[1];
    double added = (double)(x->size[0] + narrow) * (double)width * (double)(4 * width - 5 * narrow);
    return plan->steps == 1 || (x->device.type == TL_CPU && added > (double)plan->steps * COST_OF_OPS);
}

static void sweep_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    (void)g;
    NO_AUTOCAST;
    if (is_recording())
        composed_grad(b, unroll, d);
    else
        taped_grad(b, d);
}

tl_tensors sweep(const schedule *plan, tl_tensor *const *operands) {
    OP_RETURNING(tl_tensors, "recurrent", NO_TENSORS);
    NO_AUTOCAST;
    tl_tensor *kept[MAX_WAYS * (OPERANDS + TAPE_LENGTH)], *results[MAX_WAYS * (1 + MAX_STATES)];
    tl_tensors inputs = {(int64_t)plan->ways * OPERANDS, operands};
    tl_tensors outputs = {(int64_t)plan->ways * (1 + plan->cell->states), results};
    bool is_empty = numel(operands[STATE]) == 0 || numel(operands[HIDDEN_WEIGHT]) == 0;
    if (takes_path("any: sweep as ordinary ops", is_empty || has_tangents(inputs) || unrolls_faster(plan, operands))) {
        CHECK(unroll(plan, operands, results));
        return RESULT(outputs);
    }
    follow_recurrent_precision(operands);
    for (int i = 0; i < inputs.count; i++) kept[i] = operands[i];
    CHECK(sweep_forward(plan, operands, is_recorded(inputs), kept + inputs.count, results));
    tl_tensors tape = {inputs.count + (int64_t)plan->ways * TAPE_LENGTH, kept};
    CHECK(record_node(outputs, &(node_spec){sweep_grad, inputs, tape, plan, schedule_bytes(plan->steps)}));
    return RESULT(outputs);
}
