/* New tensors. In the _like forms, what the options leave open is as in the model. */
#ifndef TALLOW_CREATE_H
#define TALLOW_CREATE_H

#include "tallow/base.h"

TL_API tl_tensor *tl_empty(tl_ints size, tl_options options);
TL_API tl_tensor *tl_empty_strided(tl_ints size, tl_ints stride, tl_options options);
TL_API tl_tensor *tl_zeros(tl_ints size, tl_options options);
TL_API tl_tensor *tl_ones(tl_ints size, tl_options options);

/* `value` is a number or a tensor with no dimensions, and gives the dtype unless the options do. */
TL_API tl_tensor *tl_full(tl_ints size, tl_tensor *value, tl_options options);

TL_API tl_tensor *tl_empty_like(tl_tensor *model, tl_options options, tl_memory_format format);
TL_API tl_tensor *tl_zeros_like(tl_tensor *model, tl_options options, tl_memory_format format);
TL_API tl_tensor *tl_ones_like(tl_tensor *model, tl_options options, tl_memory_format format);
TL_API tl_tensor *tl_full_like(tl_tensor *model, tl_tensor *value, tl_options options, tl_memory_format format);

/* `options` with the model's dtype and device where it has none. */
TL_API tl_options tl_options_like(const tl_tensor *model, tl_options options);

/* The bounds are numbers or tensors with no dimensions. The dtype is int64 if all three are integers. */
TL_API tl_tensor *tl_arange(tl_tensor *start, tl_tensor *end, tl_tensor *spacing, tl_options options);

/* The same with the end included, in the default dtype. */
TL_API tl_tensor *tl_range(tl_tensor *start, tl_tensor *end, tl_tensor *spacing, tl_options options);

/* `count` numbers from start to end, both included; tl_logspace gives `base` to those powers. */
TL_API tl_tensor *tl_linspace(tl_tensor *start, tl_tensor *end, int64_t count, tl_options options);
TL_API tl_tensor *tl_logspace(tl_tensor *start, tl_tensor *end, int64_t count, double base, tl_options options);

TL_API tl_tensor *tl_eye(int64_t rows, int64_t columns, tl_options options);

/* alpha - beta cos(angle) over one turn. With both at 0.5 it is Hann's window. */
TL_API tl_tensor *tl_hamming_window(int64_t length, bool periodic, double alpha, double beta, tl_options options);

#endif
