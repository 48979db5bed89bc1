/* Fits a parabola to measurements by least squares, and finds the period of what is left over with an FFT. */
#include <stdio.h>

#include <tallow/tallow.h>

enum { SAMPLES = 256, CYCLES = 40 };

int main(void) {
    tl_scope scope = tl_scope_begin(NULL); /* it owns every tensor below */

    /* 2 - 3 t + 5 t^2, with a hum on top. */
    tl_options doubles = {.dtype = TL_FLOAT64};
    tl_tensor *t = tl_div(tl_arange(tl_real(0), tl_real(SAMPLES), tl_real(1), doubles), tl_real(SAMPLES));
    tl_tensor *powers = tl_vander(t, 3), *truth = tl_from_data((double[]){2, -3, 5}, TL_INTS(3), doubles);
    tl_tensor *hum = tl_mul(tl_cos(tl_mul(t, tl_real(2 * 3.141592653589793 * CYCLES))), tl_real(0.1));
    tl_tensor *measured = tl_add(tl_mv(powers, truth), hum);

    /* A failure anywhere passes through the later calls, so that one check is enough. */
    tl_tensors fit = tl_lstsq(powers, measured, 1e-12, "gelsy");
    tl_tensor *solution = fit.items ? fit.items[0] : NULL;
    tl_tensor *spectrum = tl_rfft(tl_sub(measured, tl_mv(powers, solution)), TL_ABSENT, 0, NULL);
    double c[3];
    int64_t loudest;
    if (tl_read(solution, c, sizeof c) != TL_OK ||
        tl_item_integer(tl_argmax(tl_abs(spectrum), 0, false), &loudest) != TL_OK) {
        fprintf(stderr, "%s\n", tl_last_error());
        return 1;
    }
    printf("%.1f %+.1f t %+.1f t^2, and a hum of %d cycles\n", c[0], c[1], c[2], (int)loudest);
    return tl_scope_end(scope) != TL_OK;
}
