/* Fourier transforms against their definition, in arrays of exactly the right size. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>

#include "check.h"
#include "core/fft.h"
#include "cpu/cpu.h"
#include "cpu/isa.h"

static double real_at(const void *array, tl_dtype dtype, int64_t i) {
    return scalar_load((const char *)array + i * itemsize(dtype), dtype).real;
}

static double complex pair_at(const void *array, tl_dtype dtype, int64_t i) {
    return real_at(array, dtype, 2 * i) + I * real_at(array, dtype, 2 * i + 1);
}

/* One entry of one array's transform. A half spectrum's inner columns count twice, and the result is the real part. */
static double complex by_definition(const fft_args *a, int64_t array, int64_t row, int64_t column) {
    const int64_t rows = a->rank == 2 ? a->size[0] : 1, length = a->size[a->rank - 1];
    const int64_t width = a->kind == FFT_TO_REAL ? length / 2 + 1 : length;
    const double sign = a->kind == FFT_FORWARD || a->kind == FFT_FROM_REAL ? -1 : 1;
    double complex sum = 0;
    for (int64_t i = 0; i < rows * width; i++) {
        int64_t r = i / width, c = i % width, at = array * rows * width + i;
        double turns = (double)(r * row % rows) / (double)rows + (double)(c * column % length) / (double)length;
        double complex x = a->kind == FFT_FROM_REAL ? real_at(a->in, a->dtype, at) : pair_at(a->in, a->dtype, at);
        sum += x * cexp(sign * 2 * M_PI * I * turns) * (a->kind == FFT_TO_REAL && c > 0 && 2 * c < length ? 2 : 1);
    }
    return a->kind == FFT_TO_REAL ? creal(sum) : sum;
}

static void check_transform(fft_kind kind, tl_dtype dtype, int64_t batch, int64_t rows, int64_t length) {
    const int64_t lines = batch * rows, bytes = itemsize(dtype), spectrum = spectrum_length(kind, length);
    const int64_t reals_in = lines * (kind == FFT_FROM_REAL ? length : 2 * spectrum);
    char *in = malloc(reals_in * bytes), *out = malloc(lines * (kind == FFT_TO_REAL ? length : 2 * spectrum) * bytes);
    for (int64_t i = 0; i < reals_in; i++) scalar_store(in + i * bytes, dtype, (scalar){.real = random_real(-1, 1)});
    fft_args args = {kind, dtype, rows > 1 ? 2 : 1, batch, {rows > 1 ? rows : length, length}, in, out};
    const int64_t width = kind == FFT_TO_REAL ? length : spectrum;
    double worst = CHECK_OK(cpu_fft(NULL, &args)) ? 0 : NAN;
    for (int trial = 0; trial < 4 && !isnan(worst); trial++) {
        int64_t i = trial ? random_int(0, lines * width - 1) : lines * width - 1;
        double complex got = kind == FFT_TO_REAL ? real_at(out, dtype, i) : pair_at(out, dtype, i);
        double error = cabs(got - by_definition(&args, i / width / rows, i / width % rows, i % width));
        if (!(error <= worst)) worst = error;
    }
    CHECK_THAT(worst < (dtype == TL_FLOAT32 ? 2e-6 : 1e-13) * sqrt((double)(rows * length)),
               "kind %d of %s (%d, %d, %d) is off by %g", kind, tl_dtype_name(dtype), (int)batch, (int)rows,
               (int)length, worst);
    free(in);
    free(out);
}

int main(void) {
    if (cpu_isa_check() != TL_OK) return 77;
    static const int64_t long_lengths[] = {256, 510, 512, 514, 1009, 2 * 17 * 17, 4096, 3 * 5 * 7 * 11 * 2, 40000};
    for (int i = 0; i < 8; i++) {
        fft_kind kind = (fft_kind)(i % 4);
        tl_dtype dtype = i < 4 ? TL_FLOAT32 : TL_FLOAT64;
        for (int length = 1; length <= 64; length++) {
            check_transform(kind, dtype, random_int(1, 40), 1, length);
            check_transform(kind, dtype, random_int(1, 3), random_int(2, 60), length);
        }
        for (size_t k = 0; k < sizeof long_lengths / sizeof *long_lengths; k++) {
            check_transform(kind, dtype, 1, 1, long_lengths[k]);
            check_transform(kind, dtype, 19, 1, long_lengths[k]);
        }
    }
    return check_status();
}
