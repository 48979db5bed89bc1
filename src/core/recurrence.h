/* The primitive behind recurrent layers: all the steps of a sweep through some sequences, or of its gradient. This file
 * is compiled as C and by NVRTC, so it includes nothing: its reader supplies the integer types and bool. */
#ifndef TALLOW_CORE_RECURRENCE_H
#define TALLOW_CORE_RECURRENCE_H

typedef enum { CELL_TANH, CELL_RELU, CELL_GRU, CELL_LSTM } cell_type;

/* For each unit of a cell, its gates, and the values that a step keeps for its gradient. */
#define GATES_OF(cell) ((cell) == CELL_LSTM ? 4 : (cell) == CELL_GRU ? 3 : 1)
#define NOTES_OF(cell) ((cell) >= CELL_GRU ? MOST_NOTES : 1)
enum { MOST_NOTES = 5 };

/* A sweep's arrays. All are dense, and those that span the sequences have the rows of step 0, then those of step 1, and
 * so on. Each step multiplies its rows of SWEEP_FACTORS by the weight, whichever way time runs. */
enum {
    SWEEP_WEIGHT,  /* (gates, width, width) */
    SWEEP_BIAS,    /* (gates, width), or NULL */
    SWEEP_GATES,   /* (rows, gates, width): the input's share. Its gradient is written for a GRU alone. */
    SWEEP_FACTORS, /* written: the hidden state before the step, or the gradient of its share of the gates */
    SWEEP_OUTPUT,  /* (rows, width): written, or its gradient is read */
    SWEEP_NOTES,   /* (rows, notes, width): written unless NULL, or read. From here on they have the math dtype. */
    SWEEP_HIDDEN,  /* (batch, width): the state or its gradient, updated in place */
    SWEEP_CELL,    /* likewise, or NULL unless it is an LSTM */
    SWEEP_ARRAYS
};

enum { MAX_WAYS = 2 };

/* A second way is a sweep of its own, from the last step to the first. On the CPU the dtype has 32 or 64 bits. */
typedef struct recurrence_args {
    int dtype, cell, ways;
    bool backward;
    int64_t steps, batch, width;
    const int64_t *starts; /* the first row of each step, and their count; NULL if each step has the whole batch */
    void *arrays[MAX_WAYS][SWEEP_ARRAYS];
} recurrence_args;

/* The sequences that take part in a step are the first `count`. The others keep their state. */
typedef struct {
    int64_t start, count;
} step_rows;

/* A sweep takes one more turn than it has steps. A turn ends the step that the turn before it began, with the product
 * of that step's factors, and then begins the next by writing its factors. These are the rows that it begins. */
static inline step_rows rows_begun(const recurrence_args *args, int way, int64_t turn) {
    step_rows rows = {0, 0};
    if (turn < 0 || turn >= args->steps) return rows;
    int64_t time = (way == 1) != args->backward ? args->steps - 1 - turn : turn;
    rows.start = args->starts ? args->starts[time] : time * args->batch;
    rows.count = args->starts ? args->starts[time + 1] - rows.start : args->batch;
    return rows;
}

#endif
