/* Each box that is kept strikes out the later ones of its group, in a loop that the compiler vectorises. */
#include "cpu/cpu.h"

#include "core/suppression.h"

#define DEFINE_STRIKE_OUT(T)                                                                        \
    static void strike_out_##T(const suppression_args *args, int64_t i, int64_t end) {              \
        const T *left = args->edges, *top = left + args->count;                                     \
        const T *right = top + args->count, *bottom = right + args->count;                          \
        T x1 = left[i], y1 = top[i], x2 = right[i], y2 = bottom[i], threshold = (T)args->threshold; \
        unsigned char *restrict kept = (unsigned char *)args->kept;                                 \
        for (int64_t j = i + 1; j < end; j++) {                                                     \
            T across = (right[j] < x2 ? right[j] : x2) - (left[j] > x1 ? left[j] : x1);             \
            T down = (bottom[j] < y2 ? bottom[j] : y2) - (top[j] > y1 ? top[j] : y1);               \
            T shared = (across > 0 ? across : 0) * (down > 0 ? down : 0);                           \
            T both = (x2 - x1) * (y2 - y1) + (right[j] - left[j]) * (bottom[j] - top[j]);           \
            kept[j] &= !(shared / (both - shared) > threshold);                                     \
        }                                                                                           \
    }
DEFINE_STRIKE_OUT(float)
DEFINE_STRIKE_OUT(double)

tl_status cpu_suppress(tl_stream *stream, const suppression_args *args) {
    (void)stream;
    memset(args->kept, true, (size_t)args->count);
    for (int64_t i = 0, end = 0; i < args->count; i++) {
        while (end < args->count && (!args->groups || args->groups[end] == args->groups[i])) end++;
        if (args->kept[i]) (args->dtype == TL_FLOAT32 ? strike_out_float : strike_out_double)(args, i, end);
    }
    return TL_OK;
}
