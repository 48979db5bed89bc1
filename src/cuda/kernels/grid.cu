/* Samples images of T, which have DIMS dimensions, at a grid in one MODE. If it SPREADS, it adds to them instead. */
#include "grid_sampling.h"

typedef T real;
constexpr int GRID_POINTS = 1;
#define m_copysign copysign
#define m_fabs fabs
#define m_floor floor
#define m_rint rint
#include "grid_math.h"

#include "grid_job.h"

constexpr int TAPS = 1 << MODE * DIMS;

INLINE void take_point(const grid_job &job, index_t image, index_t point, index_t channel, index_t end) {
    axis_taps along[DIMS];
    UNROLLED for (int d = 0; d < DIMS; d++) {
        T coordinate = ((const T *)job.grid)[(image * (index_t)job.points + point) * DIMS + d];
        list_axis(&job.how, MODE, d, &coordinate, &along[d]);
    }
    signed_index_t offsets[TAPS];
    T weights[TAPS];
    UNROLLED for (int corner = 0; corner < TAPS; corner++) {
        index_t pixel = 0;
        bool inside = true;
        weights[corner] = 1;
        UNROLLED for (int d = DIMS - 1; d >= 0; d--) {
            int k = corner >> MODE * d & (1 << MODE) - 1;
            pixel = pixel * job.how.size[d] + along[d].places[k][0];
            inside &= along[d].places[k][0] >= 0;
            weights[corner] *= along[d].weights[k][0];
        }
        offsets[corner] = inside ? (signed_index_t)(pixel * (index_t)job.pixel_stride) : -1;
    }
    ROLLED for (; channel < end; channel++) {
        T *plane =
            (T *)job.images + (image * (index_t)(job.channels * job.pixels) + channel * (index_t)job.channel_stride);
        T &sample = ((T *)job.samples)[(image * (index_t)job.channels + channel) * (index_t)job.points + point];
        T value = SPREADS ? sample : 0;
        UNROLLED for (int k = 0; k < TAPS; k++) {
            if (!SPREADS) value = fma(weights[k], offsets[k] >= 0 ? plane[offsets[k]] : 0, value);
            if (SPREADS && offsets[k] >= 0) atomicAdd(plane + offsets[k], weights[k] * value);
        }
        if (!SPREADS) sample = value;
    }
}

ENTRY(THREADS)(grid_job job) {
    wait_for_earlier_kernels();
    index_t image = thread_number();
    if (image >= job.count) return;
    index_t point = split_off(image, job.point_step), first = split_off(image, job.groups) * job.channels_each;
    ROLLED for (; point < job.points; point += job.point_step.value)
        take_point(job, image, point, first, min(first + (index_t)job.channels_each, (index_t)job.channels));
}
