/* Resizing along one dimension: which old places each new one is a weighted sum of, and with what weights.
 * This is compiled as C and as CUDA, and its reader supplies int64_t and the functions of math.h. */
#ifndef TALLOW_CORE_RESIZE_MATH_H
#define TALLOW_CORE_RESIZE_MATH_H

enum { NEAREST_FILTER, NEAREST_EXACT_FILTER, LINEAR_FILTER, CUBIC_FILTER, LANCZOS_FILTER, AREA_FILTER };

typedef struct {
    int filter, align_corners, antialias;
    int single;     /* places are worked out in float32, as PyTorch does for all but float64 images */
    int transposed; /* the gradient, which goes from `out` places to `in` */
    int64_t in, out;
    double scale; /* old places to a new one */
} resizing;

typedef struct {
    int64_t first, count;
} tap_span;

/* Places from `first` to `end`, which may lie past the edge. There they repeat it, or with antialiasing drop out. */
typedef struct {
    int64_t first, end;
    double centre;
} stencil;

static inline double as_worked_out(const resizing *r, double value) { return r->single ? (float)value : value; }

/* How far from its centre a sample reads. An antialiasing filter widens as the image shrinks. */
static inline double filter_stretch(const resizing *r) { return r->antialias ? fmax(r->scale, 1.0) : 1; }
static inline double filter_reach(const resizing *r) { return (r->filter - NEAREST_EXACT_FILTER) * filter_stretch(r); }

static inline tap_span area_span(const resizing *r, int64_t i) {
    tap_span span = {i * r->in / r->out, 0};
    span.count = ((i + 1) * r->in + r->out - 1) / r->out - span.first;
    return span;
}

static inline stencil stencil_of(const resizing *r, int64_t i) {
    double start = as_worked_out(r, r->scale * (double)i), middle = as_worked_out(r, r->scale * ((double)i + 0.5));
    stencil s = {(int64_t)(r->filter == NEAREST_FILTER ? start : middle), 0, 0};
    s.end = s.first + 1;
    if (r->filter == AREA_FILTER) {
        s.first = area_span(r, i).first;
        s.end = s.first + area_span(r, i).count;
    } else if (r->filter >= LINEAR_FILTER) {
        s.centre = r->align_corners && !r->antialias ? start : as_worked_out(r, middle - 0.5);
        if (r->filter == LINEAR_FILTER && !r->antialias) s.centre = fmax(s.centre, 0.0);
        s.first = (int64_t)floor(s.centre - filter_reach(r)) + 1;
        s.end = s.first + (int64_t)ceil(2 * filter_reach(r));
    }
    return s;
}

static inline int64_t held_inside(const resizing *r, int64_t place) {
    return place < 0 ? 0 : place < r->in ? place : r->in - 1;
}

static inline double sine_ratio(double x) {
    double angle = 3.14159265358979323846 * x;
    return x == 0 ? 1 : sin(angle) / angle;
}

static inline double filter_at(const resizing *r, stencil s, int64_t place) {
    double x = fabs((double)place - s.centre) / filter_stretch(r), a = r->antialias ? -0.5 : -0.75;
    if (r->filter == LINEAR_FILTER) return x < 1 ? 1 - x : 0;
    if (r->filter == LANCZOS_FILTER) return x < 3 ? sine_ratio(x) * sine_ratio(x / 3) : 0;
    if (r->filter != CUBIC_FILTER) return 1;
    return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

/* The sum of the filter over the places that stand for those from `first` to `last`, which are inside. */
static inline double filter_sum(const resizing *r, stencil s, int64_t first, int64_t last) {
    if (first < s.first || (first == 0 && !r->antialias)) first = s.first;
    if (last >= s.end || (last == r->in - 1 && !r->antialias)) last = s.end - 1;
    double sum = 0;
    for (int64_t place = first; place <= last; place++) sum += filter_at(r, s, place);
    return sum;
}

/* An area is summed and then divided by its count, which keeps a constant exact. */
static inline int divides_sums(const resizing *r) { return r->filter == AREA_FILTER && !r->transposed; }

static inline double weight_scale(const resizing *r, stencil s) {
    if (r->filter == AREA_FILTER) return divides_sums(r) ? 1 : 1 / (double)(s.end - s.first);
    double total = r->antialias ? filter_sum(r, s, 0, r->in - 1) : 0;
    return total != 0 ? 1 / total : 1;
}

/* How many new places have their last old one, or else their first, before `place`. */
static inline int64_t count_before(const resizing *r, int64_t place, int by_last) {
    int64_t low = 0, high = r->out;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        stencil s = stencil_of(r, middle);
        if (held_inside(r, by_last ? s.end - 1 : s.first) < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The places that place i of the result reads. Both their ends rise with i. */
static inline tap_span span_of_taps(const resizing *r, int64_t i) {
    stencil s = stencil_of(r, r->transposed ? 0 : i);
    tap_span span = {r->transposed ? count_before(r, i, 1) : held_inside(r, s.first), 0};
    span.count = (r->transposed ? count_before(r, i + 1, 0) : held_inside(r, s.end - 1) + 1) - span.first;
    return span;
}

/* Writes their weights, `stride` apart, as doubles or else as floats. */
static inline void write_weights(const resizing *r, int64_t i, tap_span span, void *to, int64_t stride, int doubles) {
    stencil s = stencil_of(r, r->transposed ? span.first : i);
    double scale = weight_scale(r, s);
    for (int64_t k = 0; k < span.count; k++) {
        if (r->transposed && k > 0) scale = weight_scale(r, s = stencil_of(r, span.first + k));
        int64_t place = r->transposed ? i : span.first + k;
        double weight = filter_sum(r, s, place, place) * scale;
        if (doubles)
            ((double *)to)[k * stride] = weight;
        else
            ((float *)to)[k * stride] = (float)weight;
    }
}

#endif
