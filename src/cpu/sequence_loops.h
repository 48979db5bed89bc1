/* The inner loops of the primitives that go through time. A `void *` points to reals of the table's precision. */
#ifndef TALLOW_CPU_SEQUENCE_LOOPS_H
#define TALLOW_CPU_SEQUENCE_LOOPS_H

#include "cpu/isa.h"

#include "core/alignment.h"
#include "core/recurrence.h"

/* Neighbouring units of one sequence. The names are those of core/cell_math.h. */
typedef struct {
    int64_t count, apart;
    void *input, *share, *notes, *output, *hidden, *cell;
} unit_run;

typedef struct {
    void (*cells)(cell_type type, bool backward, const unit_run *run);

    /* One way through one sequence. `room` is for ALIGNMENT_ROWS rows of places, and `classes` for one. */
    void (*align)(const alignment_args *args, int way, int64_t sequence, int64_t *classes, void *room);
} sequence_loops;

enum { ALIGNMENT_ROWS = 5 };

/* Float64 has the one table for all instruction sets, which keeps the build short. */
ISA_TABLE(sequence_loops, sequence_float32)
extern const sequence_loops sequence_float64;

static inline const sequence_loops *sequence_loops_for(tl_dtype dtype) {
    return dtype == TL_FLOAT64 ? &sequence_float64 : sequence_float32();
}

#endif
