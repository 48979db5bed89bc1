#include "ops/cell.h"

#include <string.h>

static const cell_kind cells[] = {
    {"RNN_TANH", CELL_TANH, GATES_OF(CELL_TANH), .states = 1},
    {"RNN_RELU", CELL_RELU, GATES_OF(CELL_RELU), .states = 1},
    {"GRU", CELL_GRU, GATES_OF(CELL_GRU), .states = 1},
    {"LSTM", CELL_LSTM, GATES_OF(CELL_LSTM), .states = 2},
};

const cell_kind *find_cell(const char *name) {
    for (size_t i = 0; name && i < sizeof cells / sizeof *cells; i++)
        if (strcmp(name, cells[i].name) == 0) return &cells[i];
    tl_fail(TL_ERR_VALUE, "the cell must be RNN_TANH, RNN_RELU, GRU or LSTM, got %s", name ? name : "none");
    return NULL;
}

static cell_state gru_step(tl_tensor *const *input, tl_tensor *const *hidden, cell_state before) {
    tl_tensor *reset = tl_sigmoid(tl_add(input[0], hidden[0])), *update = tl_sigmoid(tl_add(input[1], hidden[1]));
    tl_tensor *candidate = tl_tanh(tl_add(input[2], tl_mul(reset, hidden[2])));
    return (cell_state){{tl_add(candidate, tl_mul(update, tl_sub(before.parts[0], candidate)))}};
}

static cell_state lstm_step(tl_tensor *const *input, tl_tensor *const *hidden, cell_state before) {
    tl_tensor *in = tl_sigmoid(tl_add(input[0], hidden[0])), *forget = tl_sigmoid(tl_add(input[1], hidden[1]));
    tl_tensor *candidate = tl_tanh(tl_add(input[2], hidden[2])), *out = tl_sigmoid(tl_add(input[3], hidden[3]));
    tl_tensor *cell = tl_add(tl_mul(forget, before.parts[1]), tl_mul(in, candidate));
    return (cell_state){{tl_mul(out, tl_tanh(cell)), cell}};
}

static tl_tensor *gate_of(tl_tensor *product, int gate, int gates) {
    RETURNS(tl_tensor *);
    NEED(product);
    int64_t width = product->size[1] / gates;
    return widened(tl_narrow(product, 1, gate * width, width));
}

tl_tensors advance(const cell_kind *cell, tl_tensor *const *operands, tl_tensor *from_input, cell_state before) {
    OP_RETURNING(tl_tensors, "recurrent_cell", from_input);
    tl_tensor *weight = operands[HIDDEN_WEIGHT], *input[MAX_GATES] = {0}, *hidden[MAX_GATES] = {0};
    tl_tensor *from_hidden = tl_linear(tl_cast(before.parts[0], weight->dtype), weight, operands[HIDDEN_BIAS]);
    for (int gate = 0; gate < cell->gates; gate++) {
        input[gate] = gate_of(from_input, gate, cell->gates);
        hidden[gate] = gate_of(from_hidden, gate, cell->gates);
    }
    cell_state after = {0};
    if (cell->gates == 1)
        after.parts[0] = (cell->type == CELL_TANH ? tl_tanh : tl_relu)(tl_add(input[0], hidden[0]));
    else
        after = (cell->type == CELL_GRU ? gru_step : lstm_step)(input, hidden, before);
    for (int i = 0; i < cell->states; i++) after.parts[i] = tl_cast(after.parts[i], tl_dtype_of(before.parts[i]));
    if (given(operands[PROJECTION])) after.parts[0] = tl_linear(after.parts[0], operands[PROJECTION], TL_NONE);
    return RESULT(((tl_tensors){cell->states, after.parts}));
}
