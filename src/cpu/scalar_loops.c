/* The loops of the functions that vectors do not help. The table leaves out the others, so they are never compiled. */
#include "cpu/map_loops.h"
#include "cpu/scalar_functions.h"

/* These fill the gaps that the vector forms leave. */
#define sin_double sin
#define cos_double cos
#define tan_double tan
#define sinh_double sinh
#define cosh_double cosh

#define NONE 0
#define ELEMENT(array) ((const real *)(array)->data)[(array)->step ? i : 0]
#define LOOP(name, type, formula)                                                                                      \
    static inline void name(int64_t count, void *out, const tile_array *x, const tile_array *y, const tile_array *z) { \
        typedef type real;                                                                                             \
        for (int64_t i = 0; i < count; i++) {                                                                          \
            __attribute__((unused)) real a = ELEMENT(x), b = ELEMENT(y), c = ELEMENT(z);                               \
            ((real *)out)[i] = (real)(formula);                                                                        \
        }                                                                                                              \
    }

#define FN(name, arity, result, floating, integer) \
    LOOP(name##_int64, int64_t, integer) LOOP(name##_float32, float, floating) LOOP(name##_float64, double, floating)
#include "core/scalar.def"
#undef FN

const tile_loop scalar_loops[FN_COUNT][LOOP_TYPES] = {
#define FN(name, arity, result, floating, integer)                                            \
    {HAS_VECTOR_INT64(FN_##name) || RESULT_##result == RESULT_FLOATING ? NULL : name##_int64, \
     HAS_VECTOR_FLOAT32(FN_##name) ? NULL : name##_float32,                                   \
     HAS_VECTOR_FLOAT64(FN_##name) && !LEAVES_WIDE_GAPS(FN_##name) ? NULL : name##_float64},
#include "core/scalar.def"
#undef FN
};
