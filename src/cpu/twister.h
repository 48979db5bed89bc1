/* The CPU generator's stream, MT19937. */
#ifndef TALLOW_CPU_TWISTER_H
#define TALLOW_CPU_TWISTER_H

#include "core/generator.h"
#include "cpu/isa.h"

typedef struct {
    /* Writes the next `count` words. */
    void (*words)(generator_state *state, uint32_t *out, int64_t count);
    /* Takes two words for each result, the high one first, and writes 1 where their low 53 bits are below `limit`. */
    void (*below)(generator_state *state, uint8_t *out, int64_t count, int64_t limit);
} twister_loop_table;

ISA_TABLE(twister_loop_table, twister)

#endif
