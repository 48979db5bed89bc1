/* Triangular systems of one matrix, on the calling thread. */
#ifndef TALLOW_CPU_TRIANGULAR_H
#define TALLOW_CPU_TRIANGULAR_H

#include "core/backend.h"

/* Both are column-major. The factor is `upper` once it has been `transposed`. */
typedef struct {
    tl_dtype dtype;
    int64_t rows, columns, stride; /* of the right side; and between the columns of either */
    void *right;
    const void *factor;
    bool upper, transposed, unit_diagonal;
} triangular_system;

/* Overwrites `count` columns of the right side from `first` on. Their bits do not depend on those two. It needs
 * lapack_open, and false means that memory ran out. */
bool solve_columns(const triangular_system *system, int64_t first, int64_t count);

#endif
