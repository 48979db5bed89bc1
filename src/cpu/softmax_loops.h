/* The inner loops of softmax and attention, over rows of float32. A result may be written over its operand. */
#ifndef TALLOW_CPU_SOFTMAX_LOOPS_H
#define TALLOW_CPU_SOFTMAX_LOOPS_H

#include "cpu/isa.h"

enum { SOFTMAX_UNIT = 16 };

typedef struct {
    /* The largest element. A NaN is passed over here, and shows in the total. */
    float (*peak)(const float *x, int64_t count);
    /* Writes exp(x - shift) unless y is NULL, and gives the sum. */
    float (*exponentials)(float *y, const float *x, int64_t count, float shift);
    /* y = (x - before) factor - after */
    void (*rescale)(float *y, const float *x, int64_t count, float before, float factor, float after);
    /* Adds minus infinity to the scores that are not seen. */
    void (*hide)(float *scores, const uint8_t *seen, int64_t count);
    /* The softmax, or zeros if all are minus infinity. The count is a multiple of the unit. */
    void (*weigh)(float *scores, int64_t count);
    /* Multiplies by `scale` where `kept`, and else by 0. */
    void (*drop)(float *x, const uint8_t *kept, int64_t count, float scale);
    /* slopes = weights (slopes - the sum of weights times slopes), for such a count */
    void (*pull_back)(float *slopes, const float *weights, int64_t count);
} softmax_loop_table;

ISA_TABLE(softmax_loop_table, softmax_loops)

#endif
