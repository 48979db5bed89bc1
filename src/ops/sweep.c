/* The input's product is taken for all steps at once, so a step is one matrix product and one fused cell. Steps update
 * the state in place and write their rows of a few tensors that span the sequence, so a step leaves nothing else
 * behind. The gradient is one node that walks back the same way, and leaves the weights' gradients to one product each
 * at the end. */
#include "ops/sweep.h"
#include "exec/loop.h"

/* What the node saves after the operands, with a row for each of the input's: the hidden state before the step, the one
 * after it before its projection, and the cell's notes. */
enum { HIDDEN_BEFORE = OPERANDS, UNPROJECTED, NOTES, TAPE_LENGTH = NOTES + MAX_NOTES };

/* The rows of one step. The sequences that take part are the first `count` of the state; the others keep theirs. */
typedef struct {
    int64_t start, count;
} stretch;

static stretch next_stretch(const schedule *plan, int done, bool from_end, int64_t total, stretch last) {
    int64_t count = plan->rows[from_end ? plan->steps - 1 - done : done];
    if (from_end) return (stretch){(done ? last.start : total) - count, count};
    return (stretch){last.start + last.count, count};
}

static tl_tensor *rows_of(tl_tensor *t, stretch at) {
    NEED(t);
    return tensor_view(t, SHAPE(at.count, t->size[1]), t->stride, t->offset + at.start * t->stride[0]);
}

static tl_tensor *active_rows(tl_tensor *state, stretch at) { return rows_of(state, (stretch){0, at.count}); }

static tl_tensor *gate_of(tl_tensor *product, int gate, int gates) {
    NEED(product);
    int64_t width = product->size[1] / gates;
    return tl_narrow(product, 1, gate * width, width);
}

static tl_tensor *rows_for(const tl_tensor *x, int64_t width, tl_dtype dtype) {
    return exec_empty(SHAPE(x->size[0], width), dtype, x->device);
}

/* Forward */

/* The state after one step, in the dtypes of the one before. It fills in the tape from UNPROJECTED on. */
static cell_state step_values(const cell_kind *cell, tl_tensor *const *operands, tl_tensor *from_input,
                              cell_state before, tl_tensor **tape) {
    tl_dtype dtype = operands[HIDDEN_WEIGHT]->dtype;
    tl_tensor *input[MAX_GATES], *hidden[MAX_GATES];
    tl_tensor *from_hidden = tl_linear(tl_cast(before.parts[0], dtype), operands[HIDDEN_WEIGHT], operands[HIDDEN_BIAS]);
    for (int gate = 0; gate < cell->gates; gate++) {
        input[gate] = widened(gate_of(from_input, gate, cell->gates));
        hidden[gate] = widened(gate_of(from_hidden, gate, cell->gates));
    }
    cell_state after = cell->forward(input, hidden, before, tape + NOTES);
    for (int i = 0; i < cell->states; i++) after.parts[i] = tl_cast(after.parts[i], tl_dtype_of(before.parts[i]));
    tape[UNPROJECTED] = after.parts[0];
    return after;
}

static tl_tensor *projected(tl_tensor *hidden, tl_tensor *const *operands) {
    return given(operands[PROJECTION]) ? tl_linear(hidden, operands[PROJECTION], TL_NONE) : hidden;
}

tl_tensors advance(const cell_kind *cell, tl_tensor *const *operands, tl_tensor *from_input, cell_state before) {
    OP_RETURNING(tl_tensors, "recurrent_cell", from_input);
    tl_tensor *unused[TAPE_LENGTH];
    cell_state after = step_values(cell, operands, from_input, before, unused);
    after.parts[0] = projected(after.parts[0], operands);
    return RESULT(((tl_tensors){cell->states, after.parts}));
}

/* A scope of its own, so that the cell's temporaries are dead by the time that it runs. */
static tl_status step_forward(const cell_kind *cell, tl_tensor *const *tape, tl_tensor *from_input, stretch at,
                              tl_tensor *const *results) {
    OP_RETURNING(tl_status, "recurrent_cell", from_input);
    cell_state state = {0};
    for (int i = 0; i < cell->states; i++) state.parts[i] = active_rows(results[1 + i], at);
    tl_tensor *noted[TAPE_LENGTH] = {[HIDDEN_BEFORE] = state.parts[0]};
    cell_state after = step_values(cell, tape, rows_of(from_input, at), state, noted);
    for (int i = HIDDEN_BEFORE; i < TAPE_LENGTH; i++)
        if (given(tape[i])) CHECK(exec_copy(rows_of(tape[i], at), noted[i]));
    after.parts[0] = projected(after.parts[0], tape);
    CHECK(exec_copy(rows_of(results[0], at), after.parts[0]));
    for (int i = 0; i < cell->states; i++) CHECK(exec_copy(state.parts[i], after.parts[i]));
    return RESULT(TL_OK);
}

static tl_status walk_forward(const schedule *plan, tl_tensor *const *tape, tl_tensor **results) {
    RETURNS(tl_status);
    NO_GRAD;
    const tl_tensor *x = tape[X];
    tl_tensor *from_input = tl_linear(tape[X], tape[INPUT_WEIGHT], tape[INPUT_BIAS]);
    results[0] = rows_for(x, tape[STATE]->size[1], tape[STATE]->dtype);
    for (int i = 0; i < plan->cell->states; i++) results[1 + i] = tl_clone(tape[STATE + i], TL_CONTIGUOUS_FORMAT);
    stretch at = {0};
    for (int done = 0; done < plan->steps; done++) {
        at = next_stretch(plan, done, plan->reverse, x->size[0], at);
        CHECK(step_forward(plan->cell, tape, from_input, at, results) || exec_catch_up(x->device));
    }
    return TL_OK;
}

/* Backward */

/* The gradients of the products, for all the rows, and of the state between two steps. */
typedef struct {
    tl_tensor *input, *hidden; /* one tensor unless the cell's sides differ */
    tl_tensor *projection;
    cell_state state;
} sweep_grads;

static tl_status write_gates(tl_tensor *product, int gates, tl_tensor *const *each) {
    for (int gate = 0; gate < gates; gate++) TRY(exec_copy(gate_of(product, gate, gates), each[gate]));
    return TL_OK;
}

/* Fills in one step's rows of the products' gradients, and takes the state's gradient to before the step. */
static tl_status step_back(const cell_kind *cell, tl_tensor *const *tape, tl_tensor *output_grad, stretch at,
                           const sweep_grads *all) {
    OP_RETURNING(tl_status, "recurrent_cell", OPTIONAL(output_grad));
    tl_tensor *notes[MAX_NOTES];
    cell_state state = {0};
    for (int i = 0; i < cell->notes; i++) notes[i] = rows_of(tape[NOTES + i], at);
    for (int i = 0; i < cell->states; i++) state.parts[i] = active_rows(all->state.parts[i], at);
    cell_state grad = state;
    if (given(output_grad)) grad.parts[0] = tl_add(grad.parts[0], rows_of(output_grad, at));
    if (given(tape[PROJECTION])) {
        CHECK(exec_copy(rows_of(all->projection, at), grad.parts[0]));
        grad.parts[0] = widened(tl_mm(rows_of(all->projection, at), tape[PROJECTION]));
    }
    gate_grads gates;
    cell_state before = cell->backward(grad, notes, &gates);
    CHECK(write_gates(rows_of(all->input, at), cell->gates, gates.input));
    if (cell->sides_differ) CHECK(write_gates(rows_of(all->hidden, at), cell->gates, gates.hidden));
    if (cell->states > 1) CHECK(exec_copy(state.parts[1], before.parts[1]));
    tl_tensor *hidden = tl_mm(rows_of(all->hidden, at), tape[HIDDEN_WEIGHT]);
    return RESULT(exec_copy(state.parts[0], given(before.parts[0]) ? tl_add(hidden, before.parts[0]) : hidden));
}

static tl_status walk_back(const backward *b, tl_tensor *const *tape, sweep_grads *all) {
    RETURNS(tl_status);
    const schedule *plan = b->attrs;
    const tl_tensor *x = tape[X];
    all->input = rows_for(x, tape[INPUT_WEIGHT]->size[0], x->dtype);
    all->hidden = plan->cell->sides_differ ? rows_for(x, tape[INPUT_WEIGHT]->size[0], x->dtype) : all->input;
    all->projection = given(tape[PROJECTION]) ? rows_for(x, tape[STATE]->size[1], x->dtype) : TL_NONE;
    for (int i = 0; i < plan->cell->states; i++) {
        all->state.parts[i] = exec_empty(sizes(tape[STATE + i]), math_dtype(x->dtype), x->device);
        CHECK(exec_copy(all->state.parts[i], given(b->grads[1 + i]) ? b->grads[1 + i] : whole(0)));
    }
    stretch at = {0};
    for (int done = 0; done < plan->steps; done++) {
        at = next_stretch(plan, done, !plan->reverse, x->size[0], at);
        CHECK(step_back(plan->cell, tape, b->grads[0], at, all) || exec_catch_up(x->device));
    }
    return TL_OK;
}

static void taped_grad(const backward *b, tl_tensor **d) {
    tl_tensor *tape[TAPE_LENGTH];
    for (int i = 0; i < TAPE_LENGTH; i++)
        if (!(tape[i] = saved(b, i))) return;
    sweep_grads all = {0};
    if (walk_back(b, tape, &all) != TL_OK) return;
    if (b->needs[X]) d[X] = tl_mm(all.input, tape[INPUT_WEIGHT]);
    if (b->needs[INPUT_WEIGHT]) d[INPUT_WEIGHT] = tl_mm(tl_t(all.input), tape[X]);
    if (b->needs[HIDDEN_WEIGHT]) d[HIDDEN_WEIGHT] = tl_mm(tl_t(all.hidden), tape[HIDDEN_BEFORE]);
    if (b->needs[PROJECTION]) d[PROJECTION] = tl_mm(tl_t(all.projection), tape[UNPROJECTED]);
    d[INPUT_BIAS] = all.input;
    d[HIDDEN_BIAS] = all.hidden;
    for (int i = 0; i < MAX_STATES; i++) d[STATE + i] = all.state.parts[i];
}

/* The sweep as ordinary ops, which write nothing in place. */
static tl_status unroll(const schedule *plan, tl_tensor *const *operands, tl_tensor **results) {
    RETURNS(tl_status);
    const cell_kind *cell = plan->cell;
    tl_tensor *from_input = tl_linear(operands[X], operands[INPUT_WEIGHT], operands[INPUT_BIAS]);
    tl_tensors inputs = tl_split_with_sizes(from_input, (tl_ints){plan->steps, plan->rows}, 0);
    tl_tensor **outputs = new_list(plan->steps), **state = results + 1;
    NEED(inputs.items && outputs);
    for (int i = 0; i < cell->states; i++) state[i] = operands[STATE + i];
    for (int done = 0; done < plan->steps; done++) {
        int t = plan->reverse ? plan->steps - 1 - done : done;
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

/* The tape has no history, so a gradient that will be differentiated again comes from a second, recorded, forward. It
 * starts from fresh views, or an operand that another one was made from would be counted twice. */
static void recorded_grad(const backward *b, tl_tensor **d) {
    tl_tensor *operands[OPERANDS], *wanted[OPERANDS], *outputs[1 + MAX_STATES], *seeds[1 + MAX_STATES];
    int wanted_count = 0, seed_count = 0;
    for (int i = 0; i < OPERANDS; i++) {
        if (!(operands[i] = saved(b, i))) return;
        if (b->needs[i]) wanted[wanted_count++] = operands[i] = tl_view(operands[i], sizes(operands[i]));
    }
    if (unroll(b->attrs, operands, outputs) != TL_OK) return;
    for (int i = 0; i < b->node->output_count; i++) {
        outputs[seed_count] = outputs[i];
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

tl_tensors sweep(const schedule *plan, tl_tensor *const *operands) {
    OP_RETURNING(tl_tensors, "recurrent", NO_TENSORS);
    const cell_kind *cell = plan->cell;
    const tl_tensor *x = operands[X];
    tl_tensors inputs = {OPERANDS, operands};
    tl_tensor *tape[TAPE_LENGTH], *results[1 + MAX_STATES];
    for (int i = 0; i < TAPE_LENGTH; i++) tape[i] = i < OPERANDS ? operands[i] : TL_NONE;
    if (is_recorded(inputs)) {
        int64_t width = operands[HIDDEN_WEIGHT]->size[0] / cell->gates;
        tape[HIDDEN_BEFORE] = rows_for(x, operands[STATE]->size[1], x->dtype);
        if (given(operands[PROJECTION])) tape[UNPROJECTED] = rows_for(x, width, x->dtype);
        for (int i = 0; i < cell->notes; i++) tape[NOTES + i] = rows_for(x, width, math_dtype(x->dtype));
    }
    CHECK(walk_forward(plan, tape, results));
    tl_tensors outputs = {1 + cell->states, results};
    CHECK(record_node(outputs, &(recipe){sweep_grad, inputs, {TAPE_LENGTH, tape}, plan, schedule_bytes(plan->steps)}));
    return RESULT(outputs);
}
