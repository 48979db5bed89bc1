/* Pooling of channels-last images of T by OP, ADAPTIVE or not. A thread writes LANES channels of one pixel: of y, or if
 * BACKWARD of x, for which it visits the windows that hold the pixel, so that no two threads add to one element. */
#include "prelude.cuh"

enum { AVERAGE, MAXIMUM };

typedef signed_index_t coordinate;
typedef math_of<T> math;
typedef pack<T, LANES> channels;
typedef pack<int64_t, LANES> places;

/* begin, begin + step and so on, below end. */
struct range {
    coordinate begin, end, step;
};

/* The inputs in window `out` along dimension d. */
INLINE range inputs_of(const window_shape &shape, int d, coordinate out) {
    coordinate size = shape.in[d], outputs = shape.out[d], step = shape.dilation[d];
    if (ADAPTIVE) return {out * size / outputs, ((out + 1) * size + outputs - 1) / outputs, 1};
    coordinate begin = out * (coordinate)shape.stride[d] - (coordinate)shape.padding[d];
    coordinate end = min(begin + ((coordinate)shape.kernel[d] - 1) * step + 1, size);
    if (begin < 0) begin = step == 1 ? 0 : begin + (step - 1 - begin) / step * step;
    return {begin, end, step};
}

/* The windows whose span includes input `in` along dimension d. */
INLINE range outputs_of(const window_shape &shape, int d, coordinate in) {
    coordinate size = shape.in[d], outputs = shape.out[d], stride = shape.stride[d];
    if (ADAPTIVE) return {in * outputs / size, ((in + 1) * outputs + size - 1) / size, 1};
    if (outputs == 1 && size == 1) return {0, 1, 1};
    coordinate padded = in + (coordinate)shape.padding[d];
    coordinate span = ((coordinate)shape.kernel[d] - 1) * (coordinate)shape.dilation[d] + 1;
    return {padded < span ? 0 : (padded - span) / stride + 1, min(padded / stride + 1, outputs), 1};
}

/* What the sum of a window is divided by. */
INLINE math divisor_of(const pool_job &job, const coordinate (&out)[3]) {
    if (job.fixed_divisor) return job.fixed_divisor;
    const window_shape &shape = job.window;
    coordinate count = 1;
    UNROLLED for (int d = 0; d < 3; d++) {
        range inputs = inputs_of(shape, d, out[d]);
        if (!ADAPTIVE && job.count_padding) {
            inputs.begin = out[d] * (coordinate)shape.stride[d] - (coordinate)shape.padding[d];
            inputs.end = min(inputs.begin + (coordinate)shape.kernel[d], (coordinate)(shape.in[d] + shape.padding[d]));
        }
        count *= inputs.end - inputs.begin;
    }
    return count > 0 ? count : 1;
}

INLINE coordinate flatten(const int64_t (&size)[3], const coordinate (&at)[3]) {
    return (at[0] * (coordinate)size[1] + at[1]) * (coordinate)size[2] + at[2];
}

template <class Visit> INLINE void for_each_in(const range (&box)[3], Visit visit) {
    ROLLED for (coordinate d = box[0].begin; d < box[0].end; d += box[0].step)
        ROLLED for (coordinate h = box[1].begin; h < box[1].end; h += box[1].step)
            ROLLED for (coordinate w = box[2].begin; w < box[2].end; w += box[2].step) {
        coordinate at[3] = {d, h, w};
        visit(at);
    }
}

/* The thread's own pixel, and where its channels lie in any pixel of the other array. */
struct task {
    index_t image, pack_number, packs;
    coordinate at[3];

    INLINE index_t offset(const int64_t (&size)[3], coordinate pixel) const {
        return (image * (index_t)(size[0] * size[1] * size[2]) + pixel) * packs + pack_number;
    }
};

INLINE void forward(const pool_job &job, const task &mine, math (&results)[LANES]) {
    range box[3];
    UNROLLED for (int d = 0; d < 3; d++) box[d] = inputs_of(job.window, d, mine.at[d]);
    coordinate best[LANES], corner[3] = {box[0].begin, box[1].begin, box[2].begin};
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        results[lane] = OP == MAXIMUM ? lowest<math>() : 0;
        best[lane] = flatten(job.window.in, corner);
    }
    for_each_in(box, [&](const coordinate(&in)[3]) {
        coordinate pixel = flatten(job.window.in, in);
        channels loaded = ((const channels *)job.x)[mine.offset(job.window.in, pixel)];
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            math value = widen(loaded[lane]);
            if (OP == AVERAGE)
                results[lane] += value;
            else if (value > results[lane] || value != value) {
                results[lane] = value;
                best[lane] = pixel;
            }
        }
    });
    if (OP == AVERAGE) {
        math count = divisor_of(job, mine.at);
        UNROLLED for (int lane = 0; lane < LANES; lane++) results[lane] /= count;
    } else if (job.positions) {
        places found;
        UNROLLED for (int lane = 0; lane < LANES; lane++) found.set(lane, best[lane]);
        ((places *)job.positions)[thread_number()] = found;
    }
}

INLINE void backward(const pool_job &job, const task &mine, math (&results)[LANES]) {
    range box[3];
    UNROLLED for (int d = 0; d < 3; d++) box[d] = outputs_of(job.window, d, mine.at[d]);
    coordinate pixel = flatten(job.window.in, mine.at);
    UNROLLED for (int lane = 0; lane < LANES; lane++) results[lane] = 0;
    for_each_in(box, [&](const coordinate(&out)[3]) {
        index_t offset = mine.offset(job.window.out, flatten(job.window.out, out));
        channels gradient = ((const channels *)job.y)[offset];
        if (OP == AVERAGE) {
            math count = divisor_of(job, out);
            UNROLLED for (int lane = 0; lane < LANES; lane++) results[lane] += widen(gradient[lane]) / count;
            return;
        }
        places best = ((const places *)job.positions)[offset];
        UNROLLED for (int lane = 0; lane < LANES; lane++) if (best[lane] == pixel) results[lane] +=
            widen(gradient[lane]);
    });
}

ENTRY(THREADS)(pool_job job) {
    wait_for_earlier_kernels();
    task mine = {thread_number()};
    if (mine.image >= job.count) return;
    mine.packs = job.sizes[3].value;
    mine.pack_number = split_off(mine.image, job.sizes[3]);
    UNROLLED for (int d = 2; d >= 0; d--) mine.at[d] = split_off(mine.image, job.sizes[d]);

    math results[LANES];
    if (BACKWARD)
        backward(job, mine, results);
    else
        forward(job, mine, results);
    channels rounded;
    UNROLLED for (int lane = 0; lane < LANES; lane++) rounded.set(lane, cast<T>(results[lane]));
    ((channels *)(BACKWARD ? job.x : job.y))[thread_number()] = rounded;
}
