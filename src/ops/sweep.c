/* The input's product is taken for all steps at once, so a step is one matrix product and one fused cell. Steps update
 * the state in place and write their rows of a few tensors that span the sequence, so a step leaves nothing else
 * behind, and its launches can be replayed for the others. The gradient is one node that walks back the same way, and
 * leaves the weights' gradients to one product each at the end. */
#include "ops/sweep.h"
#include "exec/loop.h"

/* What the node saves after the operands, with a row for each of the input's: the hidden state before the step, the one
 * after it before its projection, and the cell's notes. */
enum { HIDDEN_BEFORE = OPERANDS, UNPROJECTED, NOTES, TAPE_LENGTH = NOTES + MAX_NOTES };

/* The rows of one step. The sequences that take part are the first `count` of the state; the others keep theirs. */
typedef struct {
    int64_t start, count;
} stretch;

/* A walk through the steps, in one direction. Its `moving` tensors have a row for each of the input's. */
typedef struct walk {
    tl_status (*step)(const struct walk *w, stretch at);
    const cell_kind *cell;
    tl_tensor *const *tape;
    tl_tensor *const *moving;
    cell_state state; /* or its gradient; updated in place */
    stretch first;    /* of the run of equal steps that is under way */
    int64_t advance;  /* from one of those to the next, in rows */
} walk;

static tl_status take_step(void *context, int64_t index) {
    const walk *w = context;
    return w->step(w, (stretch){w->first.start + index * w->advance, w->first.count});
}

/* Each run of steps of one size is a loop. `moving` is joined by the tape's own tensors. */
static tl_status walk_steps(walk *w, const schedule *plan, bool from_end, tl_tensors moving) {
    enum { MOST_MOVING = 4 };
    tl_tensor *all[MOST_MOVING + TAPE_LENGTH];
    int count = 0;
    for (int i = 0; i < moving.count; i++) all[count++] = moving.items[i];
    for (int i = HIDDEN_BEFORE; i < TAPE_LENGTH; i++) all[count++] = w->tape[i];
    for (int i = 0; i < count; i++)
        if (!all[i]) return tl_last_status();
    w->moving = moving.items;
    int64_t border = from_end ? w->tape[X]->size[0] : 0; /* between the rows that are done and the rest */
    for (int done = 0, turns; done < plan->steps; done += turns) {
        const int64_t *rows = plan->rows + (from_end ? plan->steps - 1 - done : done);
        for (turns = 1; done + turns < plan->steps && rows[from_end ? -turns : turns] == *rows;) turns++;
        w->advance = from_end ? -*rows : *rows;
        w->first = (stretch){from_end ? border - *rows : border, *rows};
        TRY(exec_loop(&(loop){take_step, w, turns, w->advance, {count, all}, w->tape[X]->device}));
        border += turns * w->advance;
    }
    return TL_OK;
}

static tl_tensor *rows_of(tl_tensor *t, stretch at) {
    RETURNS(tl_tensor *);
    NEED(t);
    return tensor_view(t, SHAPE(at.count, t->size[1]), t->stride, t->offset + at.start * t->stride[0]);
}

static tl_tensor *active_rows(tl_tensor *state, stretch at) { return rows_of(state, (stretch){0, at.count}); }

static tl_tensor *gate_of(tl_tensor *product, int gate, int gates) {
    RETURNS(tl_tensor *);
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

enum { FROM_INPUT, OUTPUTS };

/* A scope of its own, so that the cell's temporaries are dead by the time that it runs. */
static tl_status step_forward(const walk *w, stretch at) {
    OP_RETURNING(tl_status, "recurrent_cell", NO_TENSORS);
    cell_state state = {0};
    for (int i = 0; i < w->cell->states; i++) state.parts[i] = active_rows(w->state.parts[i], at);
    tl_tensor *noted[TAPE_LENGTH] = {[HIDDEN_BEFORE] = state.parts[0]};
    cell_state after = step_values(w->cell, w->tape, rows_of(w->moving[FROM_INPUT], at), state, noted);
    for (int i = HIDDEN_BEFORE; i < TAPE_LENGTH; i++)
        if (given(w->tape[i])) CHECK(exec_copy(rows_of(w->tape[i], at), noted[i]));
    after.parts[0] = projected(after.parts[0], w->tape);
    CHECK(exec_copy(rows_of(w->moving[OUTPUTS], at), after.parts[0]));
    for (int i = 0; i < w->cell->states; i++) CHECK(exec_copy(state.parts[i], after.parts[i]));
    return RESULT(TL_OK);
}

static tl_status walk_forward(const schedule *plan, tl_tensor *const *tape, tl_tensor **results) {
    NO_GRAD;
    walk w = {step_forward, plan->cell, .tape = tape};
    results[0] = rows_for(tape[X], tape[STATE]->size[1], tape[STATE]->dtype);
    for (int i = 0; i < plan->cell->states; i++)
        results[1 + i] = w.state.parts[i] = tl_clone(tape[STATE + i], TL_CONTIGUOUS_FORMAT);
    tl_tensor *from_input = tl_linear(tape[X], tape[INPUT_WEIGHT], tape[INPUT_BIAS]);
    return walk_steps(&w, plan, plan->reverse, TL_TENSORS(from_input, results[0]));
}

/* Backward */

/* The gradients of the output and of the products. The two sides are one tensor unless the cell's sides differ. */
enum { OF_OUTPUT, OF_INPUT_SIDE, OF_HIDDEN_SIDE, OF_PROJECTION };

static tl_status write_gates(tl_tensor *product, int gates, tl_tensor *const *each) {
    for (int gate = 0; gate < gates; gate++) TRY(exec_copy(gate_of(product, gate, gates), each[gate]));
    return TL_OK;
}

/* Fills in one step's rows of the products' gradients, and takes the state's gradient to before the step. */
static tl_status step_back(const walk *w, stretch at) {
    OP_RETURNING(tl_status, "recurrent_cell", NO_TENSORS);
    const cell_kind *cell = w->cell;
    tl_tensor *notes[MAX_NOTES], *hidden_side = rows_of(w->moving[OF_HIDDEN_SIDE], at);
    cell_state state = {0};
    for (int i = 0; i < cell->notes; i++) notes[i] = rows_of(w->tape[NOTES + i], at);
    for (int i = 0; i < cell->states; i++) state.parts[i] = active_rows(w->state.parts[i], at);
    cell_state grad = state;
    if (given(w->moving[OF_OUTPUT])) grad.parts[0] = tl_add(grad.parts[0], rows_of(w->moving[OF_OUTPUT], at));
    if (given(w->tape[PROJECTION])) {
        tl_tensor *of_projection = rows_of(w->moving[OF_PROJECTION], at);
        CHECK(exec_copy(of_projection, grad.parts[0]));
        grad.parts[0] = widened(tl_mm(of_projection, w->tape[PROJECTION]));
    }
    gate_grads gates;
    cell_state before = cell->backward(grad, notes, &gates);
    CHECK(write_gates(rows_of(w->moving[OF_INPUT_SIDE], at), cell->gates, gates.input));
    if (cell->sides_differ) CHECK(write_gates(hidden_side, cell->gates, gates.hidden));
    if (cell->states > 1) CHECK(exec_copy(state.parts[1], before.parts[1]));
    tl_tensor *hidden = tl_mm(hidden_side, w->tape[HIDDEN_WEIGHT]);
    return RESULT(exec_copy(state.parts[0], given(before.parts[0]) ? tl_add(hidden, before.parts[0]) : hidden));
}

static void taped_grad(const backward *b, tl_tensor **d) {
    const schedule *plan = b->attrs;
    tl_tensor *tape[TAPE_LENGTH];
    for (int i = 0; i < TAPE_LENGTH; i++)
        if (!(tape[i] = saved(b, i))) return;
    tl_tensor *x = tape[X];
    walk w = {step_back, plan->cell, .tape = tape};
    for (int i = 0; i < plan->cell->states; i++) {
        w.state.parts[i] = exec_empty(sizes(tape[STATE + i]), math_dtype(x->dtype), x->device);
        if (exec_copy(w.state.parts[i], given(b->grads[1 + i]) ? b->grads[1 + i] : whole(0)) != TL_OK) return;
    }
    tl_tensor *of_output = given(b->grads[0]) ? tl_clone(b->grads[0], TL_CONTIGUOUS_FORMAT) : TL_NONE;
    tl_tensor *input_side = rows_for(x, tape[INPUT_WEIGHT]->size[0], x->dtype);
    tl_tensor *hidden_side = plan->cell->sides_differ ? rows_for(x, tape[INPUT_WEIGHT]->size[0], x->dtype) : input_side;
    tl_tensor *of_projection = given(tape[PROJECTION]) ? rows_for(x, tape[STATE]->size[1], x->dtype) : TL_NONE;
    if (walk_steps(&w, plan, !plan->reverse, TL_TENSORS(of_output, input_side, hidden_side, of_projection)) != TL_OK)
        return;
    if (b->needs[X]) d[X] = tl_mm(input_side, tape[INPUT_WEIGHT]);
    if (b->needs[INPUT_WEIGHT]) d[INPUT_WEIGHT] = tl_mm(tl_t(input_side), x);
    if (b->needs[HIDDEN_WEIGHT]) d[HIDDEN_WEIGHT] = tl_mm(tl_t(hidden_side), tape[HIDDEN_BEFORE]);
    if (b->needs[PROJECTION]) d[PROJECTION] = tl_mm(tl_t(of_projection), tape[UNPROJECTED]);
    d[INPUT_BIAS] = input_side;
    d[HIDDEN_BIAS] = hidden_side;
    for (int i = 0; i < MAX_STATES; i++) d[STATE + i] = w.state.parts[i];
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
    NO_GRAD;
    resume_recording(&(recording){true, was_recording_.forward});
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
    tl_tensors grads =
        tl_gradients((tl_tensors){seed_count, outputs}, (tl_tensors){seed_count, seeds},
                     (tl_tensors){wanted_count, wanted}, (tl_backward_options){true, was_recording_.backward});
    for (int i = 0, taken = 0; grads.items && i < OPERANDS; i++)
        if (b->needs[i]) d[i] = grads.items[taken++];
}

static void sweep_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    (void)g;
    NO_AUTOCAST;
    (is_recording() ? recorded_grad : taped_grad)(b, d);
}

tl_tensors sweep(const schedule *plan, tl_tensor *const *operands) {
    OP_RETURNING(tl_tensors, "recurrent", NO_TENSORS);
    const cell_kind *cell = plan->cell;
    const tl_tensor *x = operands[X];
    tl_tensors inputs = {OPERANDS, operands};
    tl_tensor *tape[TAPE_LENGTH], *results[1 + MAX_STATES];
    if (current_recording().forward && is_recorded(inputs)) { /* tangents pass through the steps themselves */
        CHECK(unroll(plan, operands, results));
        return RESULT(((tl_tensors){1 + cell->states, results}));
    }
    for (int i = 0; i < TAPE_LENGTH; i++) tape[i] = i < OPERANDS ? operands[i] : TL_NONE;
    if (is_recorded(inputs)) {
        int64_t width = operands[HIDDEN_WEIGHT]->size[0] / cell->gates;
        tape[HIDDEN_BEFORE] = rows_for(x, operands[STATE]->size[1], x->dtype);
        if (given(operands[PROJECTION])) tape[UNPROJECTED] = rows_for(x, width, x->dtype);
        for (int i = 0; i < cell->notes; i++) tape[NOTES + i] = rows_for(x, width, math_dtype(x->dtype));
    }
    CHECK(walk_forward(plan, tape, results));
    tl_tensors outputs = {1 + cell->states, results};
    CHECK(
        record_node(outputs, &(node_spec){sweep_grad, inputs, {TAPE_LENGTH, tape}, plan, schedule_bytes(plan->steps)}));
    return RESULT(outputs);
}
