/* Recurrent layers. `cell` is "RNN_TANH", "RNN_RELU", "GRU" or "LSTM".
 *
 * A state is a list: the hidden state, and for an LSTM then the cell state. An empty list stands for zeros. */
#ifndef TALLOW_RECURRENT_H
#define TALLOW_RECURRENT_H

#include "tallow/base.h"

/* Runs stacked layers over x, and returns the last layer's output followed by the final state.
 *
 * x is (steps, batch, features) if `batch_sizes` is absent. Otherwise it is packed, (rows, features), with
 * batch_sizes[t] rows for step t, never more than for the step before; the output is then packed too. A state's tensors
 * are (layers * directions, batch, width).
 *
 * `weights` has, for each direction of each layer: the input's weight, the hidden state's weight, their two biases if
 * `has_biases`, and for an LSTM that projects its hidden state, the projection. `dropout` acts between layers. */
TL_API tl_tensors tl_recurrent(const char *cell, tl_tensor *x, tl_ints batch_sizes, tl_tensors state,
                               tl_tensors weights, bool has_biases, int64_t layers, double dropout, bool bidirectional);

/* One step: returns the next state. x is (batch, features) and a state's tensors are (batch, width). The biases may be
 * TL_NONE. */
TL_API tl_tensors tl_recurrent_cell(const char *cell, tl_tensor *x, tl_tensors state, tl_tensor *input_weight,
                                    tl_tensor *hidden_weight, tl_tensor *input_bias, tl_tensor *hidden_bias);

#endif
