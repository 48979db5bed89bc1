#include "cpu/row_loops.h"

#define ROW_LOOPS(name, type)                                                                   \
    static void add_##name(void *sum, const weighted_row *rows, int row_count, int64_t count) { \
        typedef type real;                                                                      \
        real w[ROWS_AT_ONCE], *to = sum;                                                        \
        const real *x[ROWS_AT_ONCE];                                                            \
        for (int r = 0; r < row_count; r++) {                                                   \
            w[r] = rows[r].weight ? *(const real *)rows[r].weight : 1;                          \
            x[r] = rows[r].values;                                                              \
        }                                                                                       \
        if (row_count == ROWS_AT_ONCE) {                                                        \
            _Pragma("omp simd") for (int64_t i = 0; i < count; i++) to[i] =                     \
                to[i] + w[0] * x[0][i] + w[1] * x[1][i] + w[2] * x[2][i] + w[3] * x[3][i];      \
            return;                                                                             \
        }                                                                                       \
        for (int r = 0; r < row_count; r++) {                                                   \
            _Pragma("omp simd") for (int64_t i = 0; i < count; i++) to[i] += w[r] * x[r][i];    \
        }                                                                                       \
    }                                                                                           \
    static void dot_##name(void *result, const void *a, const void *b, int64_t count) {         \
        typedef type real;                                                                      \
        real sum = 0;                                                                           \
        _Pragma("omp simd reduction(+ : sum)") for (int64_t i = 0; i < count; i++) sum +=       \
            ((const real *)a)[i] * ((const real *)b)[i];                                        \
        *(real *)result = sum;                                                                  \
    }

#define COMPETE(name, type)                                                                                    \
    static void compete_##name(void *best, int64_t *winners, const void *row, int64_t number, int64_t count) { \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++) {                                              \
            type held = ((type *)best)[i], x = ((const type *)row)[i];                                         \
            bool wins = (winners[i] < 0) | (!(x <= held) & (held == held));                                    \
            ((type *)best)[i] = wins ? x : held;                                                               \
            winners[i] = wins ? number : winners[i];                                                           \
        }                                                                                                      \
    }

COMPETE(float32, float)
COMPETE(float64, double)
ROW_LOOPS(int64, uint64_t)
ROW_LOOPS(float32, float)
ROW_LOOPS(float64, double)

const row_loop_table ISA_NAME(row_loops) = {{add_int64, add_float32, add_float64},
                                            {dot_int64, dot_float32, dot_float64},
                                            {NULL, compete_float32, compete_float64}};
