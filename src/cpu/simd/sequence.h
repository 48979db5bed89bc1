/* The loops of cpu/sequence_loops.h. The file that includes this defines `real`. */
#ifndef TALLOW_CPU_SIMD_SEQUENCE_H
#define TALLOW_CPU_SIMD_SEQUENCE_H

#include "cpu/scalar_functions.h"
#include "cpu/sequence_loops.h"

ALWAYS_INLINE real cell_sigmoid(real x) { return 1 / (1 + m_exp(-x)); }
ALWAYS_INLINE real cell_tanh(real x) { return m_tanh(x); }

#include "core/cell_math.h"

ALWAYS_INLINE void cells_of(cell_type type, bool backward, const unit_run *run) {
    const int64_t count = run->count, apart = run->apart;
    real *input = run->input, *share = run->share, *notes = run->notes, *output = run->output;
    real *hidden = run->hidden, *cell = run->cell;
    if (backward) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            cell_backward(type, apart, output[i], notes + i, input + i, share + i, hidden + i, cell + i);
    } else {
#pragma omp simd
        for (int64_t i = 0; i < count; i++) {
            cell_forward(type, apart, input + i, share + i, notes + i, hidden + i, cell + i);
            output[i] = hidden[i];
        }
    }
}

static void cells(cell_type type, bool backward, const unit_run *run) {
    switch (type) {
    case CELL_TANH: cells_of(CELL_TANH, backward, run); break;
    case CELL_RELU: cells_of(CELL_RELU, backward, run); break;
    case CELL_GRU: cells_of(CELL_GRU, backward, run); break;
    case CELL_LSTM: cells_of(CELL_LSTM, backward, run); break;
    }
}

/* A gap is cut off where it no longer counts, before it could give a subnormal number, which is slow. */
ALWAYS_INLINE real either_path(real a, real b) {
    real gap = a == b ? 0 : m_fabs(a - b);
    return (a > b ? a : b) + m_log(1 + m_exp(gap > 40 ? -40 : -gap));
}

/* `values` has the first `count` places of a row of a table, in the order of the way. */
static void keep(const alignment_args *args, void *table, int way, int64_t row, const real *values, int64_t count) {
    real *to = (real *)table + (way * args->steps * args->batch + row) * args->places;
    if (way)
        for (int64_t i = 0; i < count; i++) to[count - 1 - i] = values[i];
    else
        memcpy(to, values, count * sizeof(real));
    for (int64_t i = count; i < args->places; i++) to[i] = -INFINITY;
}

static void align(const alignment_args *args, int way, int64_t sequence, int64_t *classes, void *room) {
    const int64_t steps = args->lengths[sequence], length = args->lengths[args->batch + sequence];
    real *blanks = room, *labels = blanks + length + 2, *to_blanks = labels + length + 1;
    real *to_labels = to_blanks + length + 1, *may_skip = to_labels + length;
    for (int64_t i = 0; i <= length; i++) blanks[i] = i ? -INFINITY : 0, labels[i - 1] = -INFINITY;
    for (int64_t i = 0; i < length; i++) {
        classes[i] = label_at(args, way, sequence, i);
        may_skip[i] = (real)(i == 0 || classes[i] != classes[i - 1]);
    }
    for (int64_t turn = 0; turn < args->steps; turn++) {
        int64_t row = in_way(way, turn, steps) * args->batch + sequence;
        int64_t label_count = turn < steps ? length : 0, blank_count = turn < steps ? length + 1 : 0;
        const real *scores = (const real *)args->scores + row * args->classes, blank_score = scores[args->blank];
#pragma omp simd
        for (int64_t i = 0; i < blank_count; i++) to_blanks[i] = either_path(blanks[i], labels[i - 1]);
#pragma omp simd
        for (int64_t i = 0; i < label_count; i++) {
            real skipping = to_blanks[i], staying = blanks[i];
            to_labels[i] = either_path(labels[i], may_skip[i] != 0 ? skipping : staying);
        }
        for (int64_t i = 0; i < blank_count; i++) blanks[i] = to_blanks[i] + blank_score;
        for (int64_t i = 0; i < label_count; i++) labels[i] = to_labels[i] + scores[classes[i]];
        if (!args->on_blanks) continue;
        keep(args, args->on_blanks, way, row, way ? to_blanks : blanks, blank_count);
        keep(args, args->on_labels, way, row, way ? to_labels : labels, label_count);
    }
    real *ends = (real *)args->ends + 2 * sequence;
    if (way == 0) ends[0] = blanks[length], ends[1] = labels[length - 1];
}

#endif
