/* cpu_pool, forward and backward, against plain loops in doubles. */
#include "arrays.h"
#include "cpu/cpu.h"

enum { MOST_PLACES = 4096 };

static tl_status run(const void *args) { return cpu_pool(NULL, args); }

static bool in_adaptive_window(const window *w, int64_t out, int64_t place) {
    for (int dim = 2; dim >= 0; out /= w->out[dim], place /= w->in[dim], dim--) {
        int64_t i = out % w->out[dim], at = place % w->in[dim];
        if ((at + 1) * w->out[dim] <= i * w->in[dim] || at * w->out[dim] >= (i + 1) * w->in[dim]) return false;
    }
    return true;
}

/* Lists the places that an output covers, in order, and says what their average divides by. */
static int64_t list_places(const pool_args *p, int64_t out, int64_t *places, double *divisor) {
    const window *w = &p->window;
    window padded = *w;
    for (int dim = 0; dim < 3; dim++) {
        padded.in[dim] += 2 * w->padding[dim];
        padded.padding[dim] = 0;
    }
    int64_t count = 0, with_padding = 0;
    for (int64_t i = 0; i < product(p->how.adaptive ? w->in : w->kernel, 3); i++) {
        int64_t place = !p->how.adaptive ? tap_place(w, out, i) : in_adaptive_window(w, out, i) ? i : -1;
        if (place >= 0) places[count++] = place;
        with_padding += p->how.adaptive ? place >= 0 : tap_place(&padded, out, i) >= 0;
    }
    *divisor = (double)(p->how.divisor ? p->how.divisor : p->how.count_padding ? with_padding : count);
    return count;
}

static void pool_plainly(const pool_args *p, double *x, double *y, int64_t *positions) {
    int64_t outputs = product(p->window.out, 3), channels = p->channels, places[MOST_PLACES];
    for (int64_t pixel = 0; pixel < p->batch * outputs; pixel++) {
        double divisor, *image = x + pixel / outputs * product(p->window.in, 3) * channels;
        int64_t count = list_places(p, pixel % outputs, places, &divisor);
        for (int64_t c = 0, at = pixel * channels; c < channels; c++, at++) {
            for (int64_t i = 0; i < count; i++) {
                double *element = &image[places[i] * channels + c];
                if (p->backward) {
                    *element += p->how.maximum ? (positions[at] == places[i] ? y[at] : 0) : y[at] / divisor;
                } else if (!p->how.maximum) {
                    y[at] += *element;
                } else if (i == 0 || *element > y[at] || isnan(*element)) {
                    y[at] = *element;
                    positions[at] = places[i];
                }
            }
            if (!p->backward && !p->how.maximum) y[at] /= divisor;
        }
    }
}

/* The last window may hang over the padding, as it does in ceil mode. Every window meets the image. */
static void random_window(window *w, bool dilated, bool adaptive) {
    int dims = (int)random_int(1, 3);
    for (int dim = 0; dim < 3; dim++) {
        bool used = dim >= 3 - dims;
        w->kernel[dim] = used ? random_int(1, 4) : 1;
        w->stride[dim] = used ? random_int(1, 3) : 1;
        w->dilation[dim] = used && dilated ? random_size(3) : 1;
        w->padding[dim] = random_int(0, w->kernel[dim] / 2);
        int64_t reach = (w->kernel[dim] - 1) * w->dilation[dim] + 1;
        w->in[dim] = used ? reach + random_size(dims == 3 ? 5 : dims == 2 ? 40 : 200) - 1 : 1;
        int64_t room = w->in[dim] + 2 * w->padding[dim] - reach + random_int(0, 1) * (w->stride[dim] - 1);
        w->out[dim] = min64(room, w->in[dim] + w->padding[dim] - 1) / w->stride[dim] + 1;
        if (adaptive) w->out[dim] = used ? random_size(9) : 1;
    }
}

static void check_pooling(pool_args p, int number) {
    array x = random_array(p.dtype, p.batch * product(p.window.in, 3) * p.channels);
    array y = random_array(p.dtype, p.batch * product(p.window.out, 3) * p.channels);
    int64_t *positions = calloc(y.count, sizeof *positions), *expected = calloc(y.count, sizeof *expected);
    const double awkward[] = {NAN, -INFINITY, -INFINITY, 1, 1};
    for (int64_t i = 0; p.how.maximum && is_floating(p.dtype) && i < x.count / 4; i++)
        array_set(&x, random_int(0, x.count - 1), awkward[random_int(0, 4)]);
    p.x = x.data;
    p.y = y.data;
    p.positions = p.how.maximum && random_int(0, 2) ? positions : NULL;
    char what[100];
    snprintf(what, sizeof what, "pooling %d", number);
    array_clear(&y);
    pool_plainly(&p, x.values, y.values, expected);
    run_twice(run, &p, &y, what);
    array_matches(&y, 1, what);
    if (p.positions) CHECK_THAT(memcmp(positions, expected, y.count * sizeof *expected) == 0, "positions of %s", what);

    if (is_floating(p.dtype)) {
        snprintf(what, sizeof what, "the gradient of pooling %d", number);
        p.backward = true;
        p.positions = p.how.maximum ? expected : NULL;
        for (int64_t i = 0; i < y.count; i++) array_set(&y, i, random_real(-1, 1));
        array_clear(&x);
        pool_plainly(&p, x.values, y.values, expected);
        run_twice(run, &p, &x, what);
        array_matches(&x, 16, what);
    }
    array_free(&x);
    array_free(&y);
    free(positions);
    free(expected);
}

static void test_random_shapes(void) {
    for (int done = 0; done < 600;) {
        pool_args p = {.batch = random_size(6), .channels = random_int(0, 2) ? random_size(100) : 1};
        p.dtype = random_int(0, 9) ? random_floating() : (tl_dtype)random_int(TL_UINT8, TL_INT64);
        p.how = (pooling){.maximum = random_int(0, 1), .adaptive = random_int(0, 3) == 0};
        if (!p.how.maximum && !p.how.adaptive) {
            p.how.count_padding = random_int(0, 1);
            p.how.divisor = random_int(0, 3) ? 0 : random_int(1, 7);
        }
        random_window(&p.window, p.how.maximum, p.how.adaptive);
        int64_t places = product(p.window.in, 3);
        if (places > MOST_PLACES || p.batch * places * p.channels > (done % 20 ? 10000 : 200000)) continue;
        check_pooling(p, done++);
    }
}

static void test_integers_that_float64_cannot_hold_are_refused(void) {
    int64_t x = INT64_MAX - 1, y = 0;
    window one = {{1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {0, 0, 0}, {1, 1, 1}};
    pool_args p = {.how.maximum = true, .dtype = TL_INT64, .batch = 1, .channels = 1, .window = one, .x = &x, .y = &y};
    CHECK(cpu_pool(NULL, &p) == TL_ERR_UNSUPPORTED);
}

int main(void) {
    test_random_shapes();
    test_integers_that_float64_cannot_hold_are_refused();
    return check_status();
}
