/* One unit of a recurrent cell and its gradient, for both devices. This file is compiled as C and by NVRTC, so it
 * includes nothing: its reader supplies recurrence.h, the type `real`, ALWAYS_INLINE, cell_sigmoid and cell_tanh.
 *
 * A unit's gates and notes lie `apart` elements from each other. */
#ifndef TALLOW_CORE_CELL_MATH_H
#define TALLOW_CORE_CELL_MATH_H

/* Takes the input's and the hidden state's shares of the gates. */
ALWAYS_INLINE void cell_forward(int type, int64_t apart, const real *input, const real *share, real *notes,
                                real *hidden, real *cell) {
    real first = input[0] + share[0];
    if (type == CELL_LSTM) {
        real in = cell_sigmoid(first), forget = cell_sigmoid(input[apart] + share[apart]);
        real candidate = cell_tanh(input[2 * apart] + share[2 * apart]);
        real out = cell_sigmoid(input[3 * apart] + share[3 * apart]), old = *cell;
        real renewed = forget * old + in * candidate;
        notes[0] = in, notes[apart] = forget, notes[2 * apart] = candidate, notes[3 * apart] = out;
        notes[4 * apart] = old;
        *cell = renewed;
        *hidden = out * cell_tanh(renewed);
    } else if (type == CELL_GRU) {
        real reset = cell_sigmoid(first), update = cell_sigmoid(input[apart] + share[apart]);
        real recalled = share[2 * apart], candidate = cell_tanh(input[2 * apart] + reset * recalled);
        real gap = *hidden - candidate;
        notes[0] = reset, notes[apart] = update, notes[2 * apart] = candidate, notes[3 * apart] = recalled;
        notes[4 * apart] = gap;
        *hidden = candidate + update * gap;
    } else {
        *hidden = notes[0] = type == CELL_TANH ? cell_tanh(first) : first < 0 ? 0 : first;
    }
}

/* Gives the gradients of the two shares; the input's only for a GRU, since for the others they are equal. The state's
 * gradient is taken to before the step, but for what passes through the weight. */
ALWAYS_INLINE void cell_backward(int type, int64_t apart, real output, const real *notes, real *input, real *share,
                                 real *hidden, real *cell) {
    real g = *hidden + output;
    *hidden = 0;
    if (type == CELL_LSTM) {
        real in = notes[0], forget = notes[apart], candidate = notes[2 * apart], out = notes[3 * apart];
        real old = notes[4 * apart], squashed = cell_tanh(forget * old + in * candidate);
        real renewed = *cell + g * (out * (1 - squashed * squashed));
        share[0] = renewed * (candidate * in * (1 - in));
        share[apart] = renewed * (old * forget * (1 - forget));
        share[2 * apart] = renewed * (in * (1 - candidate * candidate));
        share[3 * apart] = g * (squashed * out * (1 - out));
        *cell = renewed * forget;
    } else if (type == CELL_GRU) {
        real reset = notes[0], update = notes[apart], candidate = notes[2 * apart], recalled = notes[3 * apart];
        real gap = notes[4 * apart], inner = g * ((1 - update) * (1 - candidate * candidate));
        input[0] = share[0] = inner * (recalled * reset * (1 - reset));
        input[apart] = share[apart] = g * (gap * update * (1 - update));
        input[2 * apart] = inner;
        share[2 * apart] = inner * reset;
        *hidden = g * update;
    } else {
        share[0] = type == CELL_TANH ? g * (1 - notes[0] * notes[0]) : notes[0] <= 0 ? 0 : g;
    }
}

#endif
