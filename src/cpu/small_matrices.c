#include "cpu/small_matrices.h"

#include <float.h>
#include <tgmath.h>

#include "core/decomposition.h"

#define TEAM 1
#define MEMBER 0
#define WAIT() ((void)0)
#define WAIT_FOR_ANY(flag) (flag)

#define EPSILON _Generic((R)0, float : FLT_EPSILON, double : DBL_EPSILON)
#define CONJ(x) _Generic((T)0, float _Complex : conjf(x), double _Complex : (conj)(x), default : (x))
#define RE(x) (__real__(x))
#define IM(x) (__imag__(x))
#define ABS(x) fabs(x)

#define R float
#define T float
#define TYPED(name) name##_float32
#include "core/small_matrices.h"
#undef T
#undef TYPED

#define T float _Complex
#define TYPED(name) name##_complex64
#include "core/small_matrices.h"
#undef R
#undef T
#undef TYPED

#define R double
#define T double
#define TYPED(name) name##_float64
#include "core/small_matrices.h"
#undef T
#undef TYPED

#define T double _Complex
#define TYPED(name) name##_complex128
#include "core/small_matrices.h"

#define FOR_DTYPE(name)                               \
    (args->dtype == TL_FLOAT32     ? name##_float32   \
     : args->dtype == TL_FLOAT64   ? name##_float64   \
     : args->dtype == TL_COMPLEX64 ? name##_complex64 \
                                   : name##_complex128)

void decompose_small(const decomposition_args *args, int64_t first, int64_t last, void *scratch) {
    for (int64_t index = first; index < last; index++) {
        if (goes_by_columns(args))
            FOR_DTYPE(decompose_columns)(args, index, 0, args->columns);
        else
            FOR_DTYPE(decompose_matrix)(args, index, scratch);
    }
}
