/* The three forms of cpu_conv against one plain loop in doubles. */
#include "arrays.h"
#include "cpu/cpu.h"

static tl_status run(const void *args) { return cpu_conv(NULL, args); }

static void convolve_plainly(const conv_args *c, double *x, double *w, double *y) {
    const window *win = &c->window;
    int64_t places = product(win->in, 3), outputs = product(win->out, 3), taps = product(win->kernel, 3);
    int64_t ins = c->in_channels / c->groups, outs = c->out_channels / c->groups;
    for (int64_t pixel = 0; pixel < c->batch * outputs; pixel++) {
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t place = tap_place(win, pixel % outputs, tap);
            for (int64_t o = 0; place >= 0 && o < c->out_channels; o++) {
                double *xs = x + (pixel / outputs * places + place) * c->in_channels + o / outs * ins;
                double *ws = w + (o * taps + tap) * ins, *out = y + pixel * c->out_channels + o;
                for (int64_t i = 0; i < ins; i++) {
                    if (c->form == CONV_FORWARD) *out += xs[i] * ws[i];
                    if (c->form == CONV_INPUT_GRAD) xs[i] += *out * ws[i];
                    if (c->form == CONV_WEIGHT_GRAD) ws[i] += *out * xs[i];
                }
            }
        }
    }
}

static void check_form(conv_args c, const char *name, int number) {
    int64_t pixels = c.batch * product(c.window.out, 3), taps = product(c.window.kernel, 3);
    array x = random_array(c.dtype, c.batch * product(c.window.in, 3) * c.in_channels);
    array w = random_array(c.dtype, c.out_channels * taps * c.in_channels / c.groups);
    array y = random_array(c.dtype, pixels * c.out_channels);
    array *results[] = {[CONV_FORWARD] = &y, [CONV_INPUT_GRAD] = &x, [CONV_WEIGHT_GRAD] = &w},
          *result = results[c.form];
    c.x = x.data;
    c.w = w.data;
    c.y = y.data;
    array_clear(result);
    convolve_plainly(&c, x.values, w.values, y.values);
    char what[100];
    snprintf(what, sizeof what, "form %d of %s convolution %d", c.form, name, number);
    run_twice(run, &c, result, what);
    array_matches(result, ceil_div(pixels * w.count, result->count), what);
    array_free(&x);
    array_free(&w);
    array_free(&y);
}

static void check_all_forms(conv_args c, const char *name, int number) {
    for (c.form = CONV_FORWARD; c.form <= CONV_WEIGHT_GRAD; c.form++) check_form(c, name, number);
}

/* `in` may go beyond the last window, as in a transposed convolution with output padding. */
static bool random_window(window *w) {
    int dims = (int)random_int(1, 3);
    for (int dim = 0; dim < 3; dim++) {
        bool used = dim >= 3 - dims;
        w->out[dim] = used ? random_size(dims == 1 ? 200 : 20) : 1;
        w->kernel[dim] = used ? random_size(5) : 1;
        w->stride[dim] = used ? random_size(4) : 1;
        w->dilation[dim] = used ? random_size(3) : 1;
        w->padding[dim] = used ? random_size(5) - 1 : 0;
        int64_t reach = (w->out[dim] - 1) * w->stride[dim] + (w->kernel[dim] - 1) * w->dilation[dim] + 1;
        w->in[dim] = reach - 2 * w->padding[dim] + random_int(0, max64(w->stride[dim], w->dilation[dim]) - 1);
        if (w->in[dim] < 1) return false;
    }
    return true;
}

static void test_random_shapes(bool depthwise) {
    for (int done = 0; done < (depthwise ? 150 : 300);) {
        conv_args c = {.dtype = random_floating(), .batch = random_size(4)};
        int64_t width = random_int(0, 1) ? 1 : 1 << random_int(1, 4);
        c.groups = depthwise ? 1 + random_size(150 / width) : random_int(0, 2) ? 1 : random_size(6);
        c.in_channels = c.groups * (depthwise ? width : random_size(150));
        c.out_channels = c.groups * (depthwise ? width : random_size(150));
        if (depthwise && width == 1) c.out_channels *= random_size(3);
        if (!random_window(&c.window)) continue;
        int64_t weights = c.out_channels * product(c.window.kernel, 3) * c.in_channels / c.groups;
        int64_t inputs = c.batch * product(c.window.in, 3) * c.in_channels;
        if (c.batch * product(c.window.out, 3) * weights > 500000 || inputs + weights > 20000) continue;
        check_all_forms(c, depthwise ? "depthwise" : "random", done++);
    }
}

static conv_args planar(int64_t batch, int64_t ins, int64_t outs, int64_t height, int64_t width, int64_t kernel,
                        int64_t padding) {
    int64_t change = 2 * padding - kernel + 1;
    window w = {{1, height, width},    {1, height + change, width + change},
                {1, kernel, kernel},   {1, 1, 1},
                {0, padding, padding}, {1, 1, 1}};
    return (conv_args){
        .dtype = TL_FLOAT32, .batch = batch, .in_channels = ins, .out_channels = outs, .groups = 1, .window = w};
}

/* Terms of one sign are the worst case: added one by one in float32, these would be out by a part in a thousand. */
static void test_a_weight_gradient_of_many_equal_terms_is_accurate(void) {
    for (int64_t groups = 1; groups <= 2; groups++) {
        conv_args c = planar(1, 2, 2, 700, 700, 1, 0);
        const int64_t pixels = 700L * 700;
        float *tenths = malloc(2 * pixels * sizeof(float)), w[4];
        for (int64_t i = 0; i < 2 * pixels; i++) tenths[i] = 0.1F;
        c.form = CONV_WEIGHT_GRAD;
        c.groups = groups;
        c.x = c.y = tenths;
        c.w = w;
        CHECK_OK(cpu_conv(NULL, &c));
        double expected = (double)pixels * 0.1F * 0.1F;
        CHECK_NEAR(w[0], expected, 5e-6 * expected);
        free(tenths);
    }
}

static void test_long_sums(void) {
    check_all_forms(planar(5, 3, 5, 90, 90, 3, 1), "long", 0);
    check_all_forms(planar(2, 70, 20, 40, 40, 1, 0), "long", 1);
    conv_args depthwise = planar(1, 2, 2, 380, 380, 2, 0);
    depthwise.groups = 2;
    check_all_forms(depthwise, "long", 2);
}

/* These are split where there is AMX. */
static void test_many_channels(void) {
    conv_args c = planar(2, 70, 67, 14, 19, 2, 1);
    check_all_forms(c, "wide", 0);
    c.dtype = TL_BFLOAT16;
    check_all_forms(c, "wide", 1);
}

/* Wide 3x3 convolutions go by Winograd's method. */
static void test_three_by_three(void) {
    for (int done = 0; done < 12;) {
        conv_args c = planar(random_size(4), 16 * random_size(7), 16 * random_size(7), random_int(6, 30),
                             random_int(6, 30), 3, random_int(0, 3));
        if (c.batch * product(c.window.out, 3) * c.in_channels * c.out_channels > 1000000) continue;
        check_all_forms(c, "3x3", done++);
    }
    check_all_forms(planar(2, 16, 16, 47, 48, 3, 1), "3x3 of many tiles", 0);
    check_all_forms(planar(4, 80, 80, 13, 15, 3, 1), "3x3 of many blocks", 0);
    conv_args grouped = planar(2, 32, 64, 48, 44, 3, 1);
    grouped.groups = 2;
    check_all_forms(grouped, "grouped 3x3", 0);
}

static void test_an_infinity_stays_in_its_windows(void) {
    conv_args c = planar(1, 32, 32, 16, 16, 3, 1);
    array x = random_array(c.dtype, 16L * 16 * 32), w = random_array(c.dtype, 32L * 9 * 32),
          y = random_array(c.dtype, x.count);
    array_set(&x, (5L * 16 + 6) * 32, INFINITY);
    c.x = x.data;
    c.w = w.data;
    c.y = y.data;
    array_clear(&y);
    convolve_plainly(&c, x.values, w.values, y.values);
    CHECK_OK(cpu_conv(NULL, &c));
    array_matches(&y, 9L * 32, "a convolution with an infinity");
    array_free(&x);
    array_free(&w);
    array_free(&y);
}

int main(void) {
    setenv("TALLOW_AMX_FLOAT32", "1", true);
    test_three_by_three();
    test_an_infinity_stays_in_its_windows();
    test_random_shapes(false);
    test_random_shapes(true);
    test_long_sums();
    test_many_channels();
    test_a_weight_gradient_of_many_equal_terms_is_accurate();
    return check_status();
}
