/* What the recurrence's kernels share: the turn of one unit of one sequence. The host defines CELL, WIDTH, BACKWARD,
 * PITCH and PACKED. A turn's product takes FACTORS values from each unit, and gives each SUMS. */
#pragma once
#include "recurrence.h"
#include "recurrence_job.h"

typedef math_of<T> real;

/* The quick division is good to 2 ulp. It has no branch, so the gates overlap. */
INLINE float cell_sigmoid(float x) { return __fdividef(1, 1 + expf(-x)); }
INLINE double cell_sigmoid(double x) { return 1 / (1 + exp(-x)); }
INLINE real cell_tanh(real x) { return tanh(x); }

#define ALWAYS_INLINE INLINE
#include "cell_math.h"

constexpr int GATES = GATES_OF(CELL), NOTES = NOTES_OF(CELL);
constexpr int FACTORS = BACKWARD ? GATES : 1, SUMS = BACKWARD ? 1 : GATES;

/* What a turn reads. None of it depends on earlier turns, so it can be asked for early. A row is -1 if there is none. */
struct turn_inputs {
    int64_t ended, begun;
    T given[SUMS]; /* the input's share of the gates, or the output's gradient */
    real notes[MOST_NOTES];
};

struct unit {
    const recurrence_args &args;
    int way, index;
    int64_t sequence;
    real hidden, cell, bias[SUMS];

    template <class Element> INLINE Element *at(int array, int64_t row, int each) const {
        return (Element *)args.arrays[way][array] + row * (each * WIDTH) + index;
    }

    INLINE void load_state() {
        hidden = *at<real>(SWEEP_HIDDEN, sequence, 1);
        if (CELL == CELL_LSTM) cell = *at<real>(SWEEP_CELL, sequence, 1);
        if (BACKWARD || !args.arrays[way][SWEEP_BIAS]) return;
        UNROLLED for (int i = 0; i < SUMS; i++) bias[i] = widen(*at<T>(SWEEP_BIAS, i, 1));
    }

    INLINE void store_state() const {
        *at<real>(SWEEP_HIDDEN, sequence, 1) = hidden;
        if (CELL == CELL_LSTM) *at<real>(SWEEP_CELL, sequence, 1) = cell;
    }

    /* Sequences of one length have a short form of their own, as a narrow turn is only a few hundred instructions. */
    INLINE int64_t row_begun(int turn) const {
        if constexpr (PACKED) {
            step_rows rows = rows_begun(&args, way, turn);
            return sequence < rows.count ? rows.start + sequence : -1;
        }
        uint32_t steps = args.steps, time = way != BACKWARD ? steps - 1 - turn : turn;
        return time < steps ? time * args.batch + sequence : -1;
    }

    /* For no row it reads the first, so that no branch comes between the loads and their use. */
    INLINE turn_inputs fetch(int turn) const {
        turn_inputs in = {row_begun(turn - 1), row_begun(turn)};
        int64_t row = max(BACKWARD ? in.begun : in.ended, (int64_t)0);
        const T *given = at<T>(BACKWARD ? SWEEP_OUTPUT : SWEEP_GATES, row, SUMS);
        UNROLLED for (int i = 0; i < SUMS; i++) in.given[i] = given[i * WIDTH];
        UNROLLED for (int i = 0; i < BACKWARD * NOTES; i++) in.notes[i] = at<real>(SWEEP_NOTES, row, NOTES)[i * WIDTH];
        return in;
    }

    template <class Element, int COUNT> INLINE void store(int array, int64_t row, const real *values) const {
        UNROLLED for (int i = 0; i < COUNT; i++) at<Element>(array, row, COUNT)[i * WIDTH] = cast<Element>(values[i]);
    }

    INLINE void end_step(const turn_inputs &in, const real (&sums)[SUMS]) {
        if constexpr (BACKWARD) {
            hidden += sums[0];
        } else {
            real input[MOST_NOTES], share[MOST_NOTES], notes[MOST_NOTES];
            UNROLLED for (int i = 0; i < SUMS; i++) input[i] = widen(in.given[i]), share[i] = sums[i] + bias[i];
            cell_forward(CELL, 1, input, share, notes, &hidden, &cell);
            store<T, 1>(SWEEP_OUTPUT, in.ended, &hidden);
            if (args.arrays[way][SWEEP_NOTES]) store<real, NOTES>(SWEEP_NOTES, in.ended, notes);
        }
    }

    /* `feed` is told the place and the value of each factor of the next product. */
    template <class Feed> INLINE void take_turn(const turn_inputs &in, const real (&sums)[SUMS], Feed feed) {
        if (in.ended >= 0) end_step(in, sums);
        if (in.begun < 0) return;
        real input[MOST_NOTES], factors[MOST_NOTES] = {hidden};
        if (BACKWARD) cell_backward(CELL, 1, widen(in.given[0]), in.notes, input, factors, &hidden, &cell);
        UNROLLED for (int i = 0; i < FACTORS; i++) feed(i * WIDTH + index, cast<T>(factors[i]));
        store<T, FACTORS>(SWEEP_FACTORS, in.begun, factors);
        if (BACKWARD && CELL == CELL_GRU) store<T, GATES>(SWEEP_GATES, in.begun, input);
    }
};

INLINE T *feed_of(const recurrence_job &job, int way, int64_t turn, int64_t sequence) {
    return (T *)job.feeds[way] + ((turn & 1) * job.args.batch + sequence) * PITCH;
}
