/* Which passes can share a launch. batch.h has the three ways. */
#ifndef TALLOW_EXEC_COMPANY_H
#define TALLOW_EXEC_COMPANY_H

#include "exec/batch.h"

typedef struct {
    int count;
    fused_pass *const *items;
} held_passes;

typedef struct {
    matmul_args args;
    tl_storage *result, *inputs[3];
} held_product;

static inline map_args *side_of_pass(fused_pass *pass, int side) {
    return side == FRONT ? &pass->args.front : &pass->args.back;
}

#define FOR_EACH_OPERAND(side, k, pass)              \
    for (int side = FRONT; (side) <= BACK; (side)++) \
        for (int k = 0; (k) < side_of_pass(pass, side)->operand_count; (k)++)

/* Whether a later pass might join this one. */
bool could_have_company(const fused_pass *pass);

/* A map that is the next phase is given the rows and columns of the others. */
bool is_next_phase(held_passes held, fused_pass *next);
bool is_next_item(held_passes held, fused_pass *next);

/* Fills in the links of phases that have their addresses, and whose instructions have been retired. */
void link_phases(held_passes held);

/* The operand through which a pass reads the product, if it can be its epilogue; else -1. */
int epilogue_operand(const held_product *product, fused_pass *next);

#endif
