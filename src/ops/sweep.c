/* The input's product is taken for all steps at once, so a step is one matrix product and one fused cell. The gradient
 * is one node that walks back the same way, and leaves the weights' gradients to one product each at the end. */
#include "ops/sweep.h"

/* One part of a state, or of its gradient, on its way through steps of different sizes. Sequences join with their rows
 * of `initial`, and leave theirs in `finished`, which fills from the back because the last rows leave first. */
typedef struct {
    tl_tensor *initial, *now, **finished;
    int64_t first, end;
} carry;

static tl_status carry_begin(carry *c, tl_tensor *initial, int steps) {
    *c = (carry){initial, tl_narrow(initial, 0, 0, 0), new_list(steps + 1), steps + 1, steps + 1};
    return c->now && c->finished ? TL_OK : tl_last_status();
}

static tl_tensor *carry_resize(carry *c, int64_t rows) {
    NEED(c->now);
    int64_t had = c->now->size[0];
    if (rows < had) {
        c->finished[--c->first] = tl_narrow(c->now, 0, rows, had - rows);
        c->now = tl_narrow(c->now, 0, 0, rows);
    } else if (rows > had) {
        tl_tensor *joining = tl_narrow(c->initial, 0, had, rows - had);
        c->now = had ? tl_cat(TL_TENSORS(c->now, joining), 0) : joining;
    }
    return c->now;
}

static tl_tensor *carry_end(carry *c) {
    c->finished[--c->first] = c->now;
    return tl_cat((tl_tensors){c->end - c->first, c->finished + c->first}, 0);
}

/* Forward */

static tl_status split_gates(tl_tensor *product, int gates, tl_tensor **each) {
    RETURNS(tl_status);
    tl_tensors parts = tl_chunk(product, gates, 1);
    NEED(parts.items);
    for (int gate = 0; gate < gates; gate++) each[gate] = widened(parts.items[gate]);
    return TL_OK;
}

/* A scope of its own, so that the cell's temporaries are dead by the time that it runs. */
tl_tensors advance(const cell_kind *cell, tl_tensor *const *operands, tl_tensor *from_input, cell_state before,
                   bool with_notes) {
    OP_RETURNING(tl_tensors, "recurrent_cell", from_input);
    tl_tensor *input[MAX_GATES], *hidden[MAX_GATES], **results = new_list(MAX_STATES + MAX_NOTES);
    NEED(results);
    CHECK(split_gates(from_input, cell->gates, input));
    CHECK(split_gates(tl_linear(before.parts[0], operands[HIDDEN_WEIGHT], operands[HIDDEN_BIAS]), cell->gates, hidden));
    cell_state after = cell->forward(input, hidden, before, results + cell->states);
    for (int i = 0; i < cell->states; i++) results[i] = tl_cast(after.parts[i], from_input->dtype);
    if (given(operands[PROJECTION])) results[0] = tl_linear(results[0], operands[PROJECTION], TL_NONE);
    return RESULT(((tl_tensors){cell->states + (with_notes ? cell->notes : 0), results}));
}

/* The tape is the operands, then the hidden state before each step, then the notes of each step. */
static int64_t hidden_place(int t) { return OPERANDS + (int64_t)t; }
static int64_t notes_place(const schedule *plan, int t) {
    return hidden_place(plan->steps) + (int64_t)t * plan->cell->notes;
}

/* The sweep as ordinary ops. `tape` may be NULL. */
static tl_tensors unroll(const schedule *plan, tl_tensor *const *operands, tl_tensor **tape) {
    RETURNS(tl_tensors);
    const cell_kind *cell = plan->cell;
    tl_tensor *from_input = tl_linear(operands[X], operands[INPUT_WEIGHT], operands[INPUT_BIAS]);
    tl_tensors inputs = tl_split_with_sizes(from_input, (tl_ints){plan->steps, plan->rows}, 0);
    tl_tensor **outputs = new_list(plan->steps), **results = new_list(1 + MAX_STATES);
    NEED(inputs.items && outputs && results);
    carry state[MAX_STATES];
    for (int i = 0; i < cell->states; i++) CHECK(carry_begin(&state[i], operands[STATE + i], plan->steps));
    for (int done = 0; done < plan->steps; done++) {
        int t = plan->reverse ? plan->steps - 1 - done : done;
        cell_state before = {0};
        for (int i = 0; i < cell->states; i++) before.parts[i] = carry_resize(&state[i], plan->rows[t]);
        tl_tensors after = advance(cell, operands, inputs.items[t], before, tape != NULL);
        NEED(after.items);
        for (int i = 0; i < cell->states; i++) state[i].now = after.items[i];
        outputs[t] = after.items[0];
        if (!tape) continue;
        tape[hidden_place(t)] = before.parts[0];
        for (int i = 0; i < cell->notes; i++) tape[notes_place(plan, t) + i] = after.items[cell->states + i];
    }
    NEED(results[0] = tl_cat((tl_tensors){plan->steps, outputs}, 0));
    for (int i = 0; i < cell->states; i++) NEED(results[1 + i] = carry_end(&state[i]));
    return (tl_tensors){1 + cell->states, results};
}

/* Backward */

/* The gradients of the two products, for some or all of the rows. They are one tensor unless the cell's sides differ.
 */
typedef struct {
    tl_tensor *input, *hidden;
} product_grads;

static tl_status write_gates(tl_tensor *product, int gates, tl_tensor *const *each) {
    RETURNS(tl_status);
    tl_tensors parts = tl_chunk(product, gates, 1);
    NEED(parts.items);
    for (int gate = 0; gate < gates; gate++) CHECK(exec_copy(parts.items[gate], each[gate]));
    return TL_OK;
}

/* Fills in one step's rows of the products' gradients, and returns the gradient of the state before it. */
static tl_tensors retreat(const backward *b, int t, tl_tensor *from_output, cell_state grad, product_grads rows) {
    OP_RETURNING(tl_tensors, "recurrent_cell", OPTIONAL(from_output), rows.input, rows.hidden);
    const schedule *plan = b->attrs;
    const cell_kind *cell = plan->cell;
    tl_tensor *notes[MAX_NOTES], **results = new_list(MAX_STATES);
    NEED(results);
    for (int i = 0; i < cell->notes; i++) notes[i] = saved(b, (int)notes_place(plan, t) + i);
    for (int i = 0; i < cell->states; i++) grad.parts[i] = widened(grad.parts[i]);
    if (given(from_output)) grad.parts[0] = tl_add(grad.parts[0], from_output);
    gate_grads gates;
    cell_state before = cell->backward(grad, notes, &gates);
    CHECK(write_gates(rows.input, cell->gates, gates.input));
    if (cell->sides_differ) CHECK(write_gates(rows.hidden, cell->gates, gates.hidden));
    results[0] = tl_mm(rows.hidden, saved(b, HIDDEN_WEIGHT));
    if (given(before.parts[0])) results[0] = tl_add(results[0], before.parts[0]);
    results[1] = before.parts[1];
    return RESULT(((tl_tensors){cell->states, results}));
}

/* Walks the steps in the opposite order, to fill in `all` and the gradient of the initial state. */
static tl_status walk_back(const backward *b, product_grads all, tl_tensor **d) {
    RETURNS(tl_status);
    const schedule *plan = b->attrs;
    int states = plan->cell->states;
    carry grads[MAX_STATES];
    for (int i = 0; i < states; i++) {
        tl_tensor *last = b->grads[1 + i];
        if (!given(last)) last = tl_zeros_like(saved(b, STATE + i), (tl_options){0}, TL_CONTIGUOUS_FORMAT);
        CHECK(carry_begin(&grads[i], last, plan->steps));
    }
    int64_t rows_done = 0;
    for (int done = 0; done < plan->steps; done++) {
        int t = plan->reverse ? done : plan->steps - 1 - done;
        int64_t rows = plan->rows[t], start = plan->reverse ? rows_done : all.input->size[0] - rows_done - rows;
        cell_state grad = {0};
        for (int i = 0; i < states; i++) grad.parts[i] = carry_resize(&grads[i], rows);
        tl_tensor *from_output = given(b->grads[0]) ? tl_narrow(b->grads[0], 0, start, rows) : TL_NONE;
        product_grads part = {tl_narrow(all.input, 0, start, rows), tl_narrow(all.hidden, 0, start, rows)};
        tl_tensors before = retreat(b, t, from_output, grad, part);
        NEED(before.items);
        for (int i = 0; i < states; i++) grads[i].now = before.items[i];
        rows_done += rows;
    }
    for (int i = 0; i < states; i++)
        if (b->needs[STATE + i]) d[STATE + i] = carry_end(&grads[i]);
    return TL_OK;
}

static tl_tensor *hidden_states_before(const backward *b) {
    const schedule *plan = b->attrs;
    tl_tensor **each = new_list(plan->steps);
    NEED(each);
    for (int t = 0; t < plan->steps; t++) each[t] = saved(b, (int)hidden_place(t));
    return tl_cat((tl_tensors){plan->steps, each}, 0);
}

static void taped_grad(const backward *b, tl_tensor **d) {
    const schedule *plan = b->attrs;
    tl_tensor *x = saved(b, X), *weight = saved(b, INPUT_WEIGHT);
    if (!x || !weight) return;
    tl_ints size = SHAPE(x->size[0], weight->size[0]);
    product_grads all = {.input = tl_empty(size, options_of(x))};
    all.hidden = plan->cell->sides_differ ? tl_empty(size, options_of(x)) : all.input;
    if (!all.input || !all.hidden || walk_back(b, all, d) != TL_OK) return;
    if (b->needs[X]) d[X] = tl_mm(all.input, weight);
    if (b->needs[INPUT_WEIGHT]) d[INPUT_WEIGHT] = tl_mm(tl_t(all.input), x);
    if (b->needs[HIDDEN_WEIGHT]) d[HIDDEN_WEIGHT] = tl_mm(tl_t(all.hidden), hidden_states_before(b));
    d[INPUT_BIAS] = all.input;
    d[HIDDEN_BIAS] = all.hidden;
}

/* The tape has no history, so a gradient that will be differentiated again comes from a second, recorded, forward. It
 * starts from fresh views, or an operand that another one was made from would be counted twice. */
static void recorded_grad(const backward *b, tl_tensor **d) {
    tl_tensor *operands[OPERANDS], *wanted[OPERANDS], *outputs[1 + MAX_STATES], *seeds[1 + MAX_STATES];
    int wanted_count = 0, seed_count = 0;
    for (int i = 0; i < OPERANDS; i++) {
        if (!(operands[i] = saved(b, i))) return;
        if (b->needs[i]) wanted[wanted_count++] = operands[i] = tl_view(operands[i], sizes(operands[i]));
    }
    tl_tensors results = unroll(b->attrs, operands, NULL);
    if (!results.items) return;
    for (int i = 0; i < results.count; i++) {
        outputs[seed_count] = results.items[i];
        seeds[seed_count] = b->grads[i];
        seed_count += given(b->grads[i]);
    }
    tl_tensors grads = tl_gradients((tl_tensors){seed_count, outputs}, (tl_tensors){seed_count, seeds},
                                    (tl_tensors){wanted_count, wanted}, (tl_backward_options){true, true});
    for (int i = 0, taken = 0; grads.items && i < OPERANDS; i++)
        if (b->needs[i]) d[i] = grads.items[taken++];
}

static void sweep_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    (void)g;
    NO_AUTOCAST;
    (tl_grad_enabled() ? recorded_grad : taped_grad)(b, d);
}

static tl_tensors unroll_unrecorded(const schedule *plan, tl_tensor *const *operands, tl_tensor **tape) {
    NO_GRAD;
    return unroll(plan, operands, tape);
}

tl_tensors sweep(const schedule *plan, tl_tensor *const *operands) {
    OP_RETURNING(tl_tensors, "recurrent", NO_TENSORS);
    tl_tensors inputs = {OPERANDS, operands};
    if (!is_recorded(inputs) || given(operands[PROJECTION])) return RESULT(unroll(plan, operands, NULL));
    int64_t length = notes_place(plan, plan->steps);
    tl_tensor **tape = new_list(length);
    NEED(tape);
    for (int i = 0; i < OPERANDS; i++) tape[i] = operands[i];
    tl_tensors results = unroll_unrecorded(plan, operands, tape);
    NEED(results.items);
    CHECK(record_node(results, &(recipe){sweep_grad, inputs, {length, tape}, plan, schedule_bytes(plan->steps)}));
    return RESULT(results);
}
