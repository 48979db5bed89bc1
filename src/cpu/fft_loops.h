/* The inner loops of Fourier transforms. Complex numbers in memory are pairs of reals. */
#ifndef TALLOW_CPU_FFT_LOOPS_H
#define TALLOW_CPU_FFT_LOOPS_H

#include "core/fft.h"
#include "cpu/isa.h"

/* A length with a larger prime factor takes Bluestein's method. */
enum { LARGEST_RADIX = 47 };

/* The factor that a length is divided by first, or 0 if it has none that is small enough. */
static inline int64_t first_radix(int64_t length) {
    if (length % 2 == 0) return length % 8 == 0 && length % 32 != 16 ? 8 : length % 4 == 0 ? 4 : 2;
    for (int64_t radix = 3; radix <= LARGEST_RADIX; radix += 2)
        if (length % radix == 0) return radix;
    return 0;
}

/* Transforms along the middle dimension of (outer, length, inner). */
typedef struct {
    fft_kind kind;
    int64_t outer, length, inner; /* inner is 1 if either side is real */
    const void *in;
    void *out;
} fft_lines;

/* Lines that one kernel can do, each in a lane of its own. A real line is taken as a complex one of half the length. */
typedef struct {
    fft_lines lines;
    int64_t points;         /* the length of the complex transform */
    const void *roots;      /* exp(-2 pi i k / points) */
    const int64_t *order;   /* where each entry lies when the butterflies are done; `points` is the last one's own */
    const void *half_roots; /* for real lines, exp(-2 pi i k / length) up to a quarter turn */
    const void *twiddles;   /* if not NULL, (length, inner) factors for the results, which then go out transposed */
} fft_pass;

typedef struct {
    int lanes;
    /* Does up to `lanes` neighbouring lines from (outer, inner) on, in an aligned buffer of 2 (points + 1) vectors. */
    void (*transform)(const fft_pass *pass, int64_t outer, int64_t inner, int64_t count, void *buffer);
    /* Turns the transform of a long real line's pairs into its spectrum, or back. `to` may be `from`. */
    void (*untangle)(void *to, const void *from, int64_t points, const void *half_roots, bool back);
    /* Copy line number `line` to a complex row of `padded` entries, and back, times the factors unless those are NULL.
     * They conjugate for an inverse, so that the row is always transformed forward. */
    void (*stage)(void *row, int64_t padded, const fft_lines *lines, int64_t line, const void *factors);
    void (*unstage)(void *row, const fft_lines *lines, int64_t line, const void *factors);
    void (*multiply)(void *row, const void *factors, int64_t count);
} fft_loops;

ISA_TABLE(fft_loops, fft_float32)
ISA_TABLE(fft_loops, fft_float64)

#endif
