#include "ops/cell.h"

#include <string.h>

/* The gradient g, taken back through a function whose result was y. */
static tl_tensor *through_sigmoid(tl_tensor *g, tl_tensor *y) { return tl_mul(g, tl_mul(y, tl_sub(num(1), y))); }
static tl_tensor *through_tanh(tl_tensor *g, tl_tensor *y) { return tl_mul(g, tl_sub(num(1), tl_mul(y, y))); }

static cell_state tanh_forward(tl_tensor *const *input, tl_tensor *const *hidden, cell_state before,
                               tl_tensor **notes) {
    (void)before;
    notes[0] = tl_tanh(tl_add(input[0], hidden[0]));
    return (cell_state){{notes[0]}};
}

static cell_state tanh_backward(cell_state grad, tl_tensor *const *notes, gate_grads *gates) {
    gates->input[0] = through_tanh(grad.parts[0], notes[0]);
    return (cell_state){{TL_NONE}};
}

static cell_state relu_forward(tl_tensor *const *input, tl_tensor *const *hidden, cell_state before,
                               tl_tensor **notes) {
    (void)before;
    notes[0] = tl_relu(tl_add(input[0], hidden[0]));
    return (cell_state){{notes[0]}};
}

static cell_state relu_backward(cell_state grad, tl_tensor *const *notes, gate_grads *gates) {
    gates->input[0] = tl_where(tl_le(notes[0], num(0)), num(0), grad.parts[0]);
    return (cell_state){{TL_NONE}};
}

/* A GRU's gates, then its other notes: the hidden side of NEW, and the old state minus the new candidate. */
enum { RESET, UPDATE, NEW, GRU_GATES, NEW_HIDDEN = GRU_GATES, GAP, GRU_NOTES };

static cell_state gru_forward(tl_tensor *const *input, tl_tensor *const *hidden, cell_state before, tl_tensor **notes) {
    notes[RESET] = tl_sigmoid(tl_add(input[RESET], hidden[RESET]));
    notes[UPDATE] = tl_sigmoid(tl_add(input[UPDATE], hidden[UPDATE]));
    notes[NEW] = tl_tanh(tl_add(input[NEW], tl_mul(notes[RESET], hidden[NEW])));
    notes[NEW_HIDDEN] = hidden[NEW];
    notes[GAP] = tl_sub(before.parts[0], notes[NEW]);
    return (cell_state){{tl_add(notes[NEW], tl_mul(notes[UPDATE], notes[GAP]))}};
}

static cell_state gru_backward(cell_state grad, tl_tensor *const *notes, gate_grads *gates) {
    tl_tensor *g = grad.parts[0], *kept = tl_mul(g, notes[UPDATE]);
    tl_tensor *candidate = through_tanh(tl_sub(g, kept), notes[NEW]);
    gates->input[RESET] = gates->hidden[RESET] = through_sigmoid(tl_mul(candidate, notes[NEW_HIDDEN]), notes[RESET]);
    gates->input[UPDATE] = gates->hidden[UPDATE] = through_sigmoid(tl_mul(g, notes[GAP]), notes[UPDATE]);
    gates->input[NEW] = candidate;
    gates->hidden[NEW] = tl_mul(candidate, notes[RESET]);
    return (cell_state){{kept}};
}

/* An LSTM's gates, then its other notes: the cell state before, and the tanh of the one after. */
enum { IN, FORGET, CANDIDATE, OUT, LSTM_GATES, OLD_CELL = LSTM_GATES, SQUASHED, LSTM_NOTES };

static cell_state lstm_forward(tl_tensor *const *input, tl_tensor *const *hidden, cell_state before,
                               tl_tensor **notes) {
    for (int gate = 0; gate < LSTM_GATES; gate++)
        notes[gate] = (gate == CANDIDATE ? tl_tanh : tl_sigmoid)(tl_add(input[gate], hidden[gate]));
    notes[OLD_CELL] = before.parts[1];
    tl_tensor *cell = tl_add(tl_mul(notes[FORGET], notes[OLD_CELL]), tl_mul(notes[IN], notes[CANDIDATE]));
    notes[SQUASHED] = tl_tanh(cell);
    return (cell_state){{tl_mul(notes[OUT], notes[SQUASHED]), cell}};
}

static cell_state lstm_backward(cell_state grad, tl_tensor *const *notes, gate_grads *gates) {
    tl_tensor *g = grad.parts[0];
    tl_tensor *cell = tl_add(grad.parts[1], through_tanh(tl_mul(g, notes[OUT]), notes[SQUASHED]));
    gates->input[IN] = through_sigmoid(tl_mul(cell, notes[CANDIDATE]), notes[IN]);
    gates->input[FORGET] = through_sigmoid(tl_mul(cell, notes[OLD_CELL]), notes[FORGET]);
    gates->input[CANDIDATE] = through_tanh(tl_mul(cell, notes[IN]), notes[CANDIDATE]);
    gates->input[OUT] = through_sigmoid(tl_mul(g, notes[SQUASHED]), notes[OUT]);
    return (cell_state){{TL_NONE, tl_mul(cell, notes[FORGET])}};
}

static const cell_kind cells[] = {
    {"RNN_TANH", .gates = 1, .states = 1, .notes = 1, .forward = tanh_forward, .backward = tanh_backward},
    {"RNN_RELU", .gates = 1, .states = 1, .notes = 1, .forward = relu_forward, .backward = relu_backward},
    {"GRU", .gates = GRU_GATES, .states = 1, .notes = GRU_NOTES, .sides_differ = true, .forward = gru_forward,
     .backward = gru_backward},
    {"LSTM", .gates = LSTM_GATES, .states = 2, .notes = LSTM_NOTES, .forward = lstm_forward, .backward = lstm_backward},
};

const cell_kind *find_cell(const char *name) {
    for (size_t i = 0; name && i < sizeof cells / sizeof *cells; i++)
        if (strcmp(name, cells[i].name) == 0) return &cells[i];
    tl_fail(TL_ERR_VALUE, "the cell must be RNN_TANH, RNN_RELU, GRU or LSTM, got %s", name ? name : "none");
    return NULL;
}
