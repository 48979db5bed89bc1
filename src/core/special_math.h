/* The special functions that no formula of other ops can give. They work in double.
 * Like scalar_math.h, this is compiled as C and as CUDA, though only for the kernels that need it.
 *
 * There are no fitted tables: each function is its own series, continued fraction or integral, run until it settles. */
#ifndef TALLOW_CORE_SPECIAL_MATH_H
#define TALLOW_CORE_SPECIAL_MATH_H

#ifdef __CUDACC_RTC__
#define INFINITY __longlong_as_double(0x7ff0000000000000)
#define NAN __longlong_as_double(0x7ff8000000000000)
#define M_PI 3.14159265358979323846
#else
#include <math.h>
#include <stdint.h>

#include "core/scalar_math.h"
#endif

/* The members of the families below, which are functions of a and b. */
enum {
    BESSEL_J, /* these four at a, of the whole order b >= 0 */
    BESSEL_Y,
    BESSEL_I_SCALED, /* times exp(-|a|) */
    BESSEL_K_SCALED, /* times exp(a) */
    AIRY,            /* Ai(a), or if b is 1 its derivative */
    GAMMA_LOWER,     /* the regularised incomplete gamma functions of shape a, at b */
    GAMMA_UPPER,
    GAMMA_DENSITY,
    CHEBYSHEV_T, /* the polynomials at a, of degree b */
    CHEBYSHEV_U,
    CHEBYSHEV_V,
    CHEBYSHEV_W,
    HERMITE_H,
    HERMITE_HE,
    LAGUERRE,
    LEGENDRE,
    NEXT_DERIVATIVE, /* added to a polynomial, once for each derivative of it */
    MOST_DERIVATIVES = 7,
    HIGHEST_DEGREE = 10000000,
};

#define NEGLIGIBLE 1e-17

#include "draw_math.h"

/* Bessel and Airy functions */

static inline double bessel_i_scaled(double x, int order) {
    double size = fabs(x), term = 1, sum = 1, sign = x < 0 && order % 2 ? -1 : 1;
    if (size > 20 + order * order) { /* the asymptotic series */
        for (int k = 1; k < 40 && fabs(term) > NEGLIGIBLE; k++)
            sum += term *= ((2 * k - 1.0) * (2 * k - 1) - 4.0 * order * order) / (8 * k * size);
        return sign * sum / sqrt(2 * M_PI * size);
    }
    for (int k = 1; term > NEGLIGIBLE * sum; k++) sum += term *= x * x / (4.0 * k * (k + order));
    for (int k = 1; k <= order; k++) sum *= size / (2 * k);
    return sign * sum * exp(-size);
}

/* The integral of exp(x - x cosh t) cosh(order t) over t > 0, which falls so fast that the trapezoid rule is exact. */
static inline double bessel_k_scaled(double x, double order) {
    if (!(x > 0) || x == INFINITY) return x < 0 ? NAN : 1 / fabs(x);
    double h = 0.6 / sqrt(x + 9), term = 1, sum = 0.5, step_sinh = sinh(h / 2), step_cosh = cosh(h / 2);
    double half = 0, half_cosh = 1, mirrored = 1, step_mirrored = exp(-2 * order * h); /* sinh(t / 2), and so on */
    for (int k = 1; term > NEGLIGIBLE * sum; k++) {
        double next = half * step_cosh + half_cosh * step_sinh;
        half_cosh = half_cosh * step_cosh + half * step_sinh;
        half = next;
        sum += term = exp(order * k * h - x * half * half * 2) * (1 + (mirrored *= step_mirrored)) / 2;
    }
    return sum * h;
}

/* Follows y'' = x y from 0, by Taylor series over steps of at most 1. */
static inline double airy_near(double x, int derivative) {
    double y = 0.35502805388781724, slope = -0.25881940379280680, steps = ceil(fabs(x)), h = x / steps;
    for (int i = 0; i < steps; i++) {
        double before = 0, term = y, next = slope * h, rise = 0;
        for (int k = 2; k < 36; k++) {
            double after = (i * term + before) * h * h * h / (k * (k - 1));
            before = term;
            term = next;
            next = after;
            y += term;
            rise += k * next;
        }
        slope += rise / h;
    }
    return derivative ? slope : y;
}

static inline double airy(double x, int derivative) {
    if (!(fabs(x) < INFINITY)) return NAN;
    double size = fabs(x), phase = 2 * size * sqrt(size) / 3, order = (1 + derivative) / 3.0;
    if (x > 1) return (derivative ? -x : sqrt(x)) / (M_PI * sqrt(3.0)) * bessel_k_scaled(phase, order) * exp(-phase);
    if (x > -10) return airy_near(x, derivative);
    double term = 1, even = 1, odd = 0; /* Hankel's expansion */
    for (int k = 1; k < 30; k++) {
        term *= (4 * order * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * phase) * (k % 2 ? 1 : -1);
        *(k % 2 ? &odd : &even) += term;
    }
    double angle = phase - M_PI / 4 - derivative * M_PI / 2;
    return (even * cos(angle) - odd * sin(angle)) * pow(size, derivative ? 0.25 : -0.25) / sqrt(M_PI);
}

static inline double bessel(double x, int order, int which) {
    if (which == BESSEL_J) return fabs(x) == INFINITY ? NAN : jn(order, x);
    return x == INFINITY ? NAN : yn(order, x);
}

static inline double scaled_bessel(double x, int order, int which) {
    return which == AIRY ? airy(x, order) : bessel_k_scaled(x, order);
}

/* Distributions */

/* A first guess that is good to 1%, then Newton's method: in the tails, on the logarithm. */
static inline double normal_quantile(double p) {
    if (!(p > 0 && p < 1)) return p == 0 ? -INFINITY : p == 1 ? INFINITY : NAN;
    double tail = fmin(p, 1 - p), w = -log(4 * tail * (1 - tail)), t = 2 / (M_PI * 0.147) - w / 2;
    double y = sqrt(fmax(sqrt(t * t + w / 0.147) - t, 0.0));
    for (int i = 0; i < 4; i++) {
        double slope = 2 / sqrt(M_PI) * exp(-y * y), rest = erfc(y);
        if (rest == 0 || slope == 0) break;
        y += (tail > 0.25 ? 1 - 2 * tail - erf(y) : log(rest / (2 * tail))) * (tail > 0.25 ? 1 / slope : rest / slope);
    }
    return (p < 0.5 ? -y : y) * sqrt(2.0);
}

/* exp(x^2) erfc(x). Before erfc underflows, Laplace's continued fraction takes over. */
static inline double scaled_erfc(double x) {
    if (!(x > 10)) return exp(x * x) * erfc(x);
    double fraction = x;
    for (int k = 12; k > 0; k--) fraction = x + k / 2.0 / fraction;
    return 1 / sqrt(M_PI) / fraction;
}

static inline double hurwitz_zeta(double s, double q) {
    if (s <= 1) return s == 1 ? INFINITY : NAN;
    if (q <= 0 && q == floor(q)) return INFINITY;
    if (s == INFINITY) return q > 0 ? pow(q, -s) : NAN;
    if (!(q <= 0)) return power_sum(s, q);
    return power_sum(s, q - floor(q)) + pow(-1.0, s) * (power_sum(s, ceil(q) - q) - power_sum(s, 1 - q));
}

/* x / a - 1 - log(x / a), without cancellation. */
static inline double log_shortfall(double a, double x) {
    double e = (x - a) / a, sum = 0;
    if (fabs(e) > 0.1) return e - log(x / a);
    for (int k = 18; k > 1; k--) sum = 1.0 / k - e * sum;
    return e * e * sum;
}

/* x^a exp(-x) / gamma(a). For large a the logarithms would cancel, and Stirling's series takes their place. */
static inline double gamma_weight(double a, double x) {
    if (a < 50) return exp(a * log(x) - x) / tgamma(a);
    double stirling = (1.0 / 12 - (1.0 / 360 - 1 / (1260 * a * a)) / (a * a)) / a;
    return sqrt(a / (2 * M_PI)) * exp(-a * log_shortfall(a, x) - stirling);
}

/* The upper function over gamma_weight, for x > a + 1: Legendre's continued fraction, by Lentz's method. */
static inline double gamma_fraction(double a, double x) {
    double b = x + 1 - a, c = INFINITY, d = 1 / b, value = d, change = 0;
    for (int k = 1; k < 100000 && fabs(change - 1) > 3e-16; k++) {
        b += 2;
        c = b + k * (a - k) / c;
        d = 1 / (b + k * (a - k) * d);
        value *= change = c * d;
    }
    return value;
}

/* Beyond this shape the series and the fraction are long, and the start of Temme's uniform expansion is enough. */
#define LARGE_SHAPE 1e6

static inline double incomplete_gamma(double a, double x, int upper) {
    if (a < 0 || x < 0 || (a == 0 && !(x > 0)) || (a == INFINITY && x == INFINITY)) return NAN;
    if (a == 0 || x == INFINITY) return !upper;
    if (x == 0 || a == INFINITY) return upper;
    if (a > LARGE_SHAPE) {
        double e = (x - a) / a, eta = copysign(sqrt(2 * log_shortfall(a, x)), e), side = upper ? 1 : -1;
        double first = fabs(e) < 1e-4 ? eta / 12 - 1.0 / 3 : 1 / e - 1 / eta;
        return erfc(side * eta * sqrt(a / 2)) / 2 + side * gamma_weight(a, x) / a * first;
    }
    if (x > a + 1) {
        double rest = gamma_weight(a, x) * gamma_fraction(a, x);
        return upper ? rest : 1 - rest;
    }
    double term = 1, sum = 1;
    for (int k = 1; term > NEGLIGIBLE * sum; k++) sum += term *= x / (a + k);
    sum *= gamma_weight(a, x) / a;
    return upper ? 1 - sum : sum;
}

static inline double gamma_distribution(double a, double x, int which) {
    if (which != GAMMA_DENSITY) return incomplete_gamma(a, x, which == GAMMA_UPPER);
    return x == 0 ? pow(x, a - 1) : x == INFINITY ? 0 : gamma_weight(a, x) / x;
}

/* The step of a central difference by a shape, which is good to ten digits. */
static inline double shape_step(double a) { return 1e-5 * sqrt(fmax(a, 1.0)); }

/* dx/da, where x is to keep its quantile in the gamma distribution. */
static inline double gamma_slope(double a, double x) {
    if (x == 0) return 0;
    if (a > LARGE_SHAPE) return (x == a ? 1 : x * log1p((x - a) / a) / (x - a)) + 1 / (6 * a);
    double factor = polygamma(a, 0) - log(x);
    if (x > a + 1) {
        double h = shape_step(a), rise = (gamma_fraction(a + h, x) - gamma_fraction(a - h, x)) / (2 * h);
        return x * (rise - factor * gamma_fraction(a, x));
    }
    double term = x / a, total = term, sum = term * (factor = polygamma(a + 1, 0) - log(x));
    for (int k = 1; term > NEGLIGIBLE * total; k++) {
        total += term *= x / (a + k);
        sum += term * (factor += 1 / (a + k));
    }
    return sum;
}

/* The incomplete beta function over x^a (1 - x)^b / (a beta(a, b)), for x below the mean or so. */
static inline double beta_fraction(double x, double a, double b) {
    double c = 1, d = 1 / (1 - (a + b) * x / (a + 1)), value = d, change = 0;
    for (int k = 2; k < 100000 && (k % 2 || fabs(change - 1) > 3e-16); k++) {
        int m = k / 2;
        double part = (k % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + k - 1) * (a + k));
        c = 1 + part / c;
        d = 1 / (1 + part * d);
        value *= change = c * d;
    }
    return value;
}

/* The same in the beta distribution. */
static inline double beta_slope(double x, double a, double b) {
    if (!(x > 0 && x < 1 && a > 0 && b > 0)) return x == 0 || x == 1 ? 0 : NAN;
    double h = shape_step(a), y = 1 - x, factor = log(x) + polygamma(a + b, 0);
    if (x < (a + 1) / (a + b + 2)) {
        double rise = (beta_fraction(x, a + h, b) - beta_fraction(x, a - h, b)) / (2 * h);
        return -x * y / a * (beta_fraction(x, a, b) * (factor - polygamma(a + 1, 0)) + rise);
    }
    double rise = (beta_fraction(y, b, a + h) - beta_fraction(y, b, a - h)) / (2 * h);
    return x * y / b * (beta_fraction(y, b, a) * (factor - polygamma(a, 0)) + rise);
}

/* Orthogonal polynomials. Each is p(k + 1) = (scale x + shift) p(k) - back p(k - 1), from p(0) = 1 and p(-1) = 0. */

typedef struct {
    double scale, shift, back;
} polynomial_step;

static inline polynomial_step polynomial_step_of(int family, double k) {
    polynomial_step by = {2, 0, 1};
    if (family == CHEBYSHEV_T && k == 0) by.scale = 1;
    if (family == CHEBYSHEV_V && k == 0) by.shift = -1;
    if (family == CHEBYSHEV_W && k == 0) by.shift = 1;
    if (family == HERMITE_H) by.back = 2 * k;
    if (family == HERMITE_HE) {
        by.scale = 1;
        by.back = k;
    }
    if (family == LAGUERRE) {
        by.scale = -1 / (k + 1);
        by.shift = (2 * k + 1) / (k + 1);
        by.back = k / (k + 1);
    }
    if (family == LEGENDRE) {
        by.scale = (2 * k + 1) / (k + 1);
        by.back = k / (k + 1);
    }
    return by;
}

/* A degree is rounded towards zero. Of a negative one, or NaN, the polynomial is 0. */
static inline double orthogonal_polynomial(double x, double degree, int which) {
    int family = which % NEXT_DERIVATIVE, derivative = which / NEXT_DERIVATIVE;
    double now[MOST_DERIVATIVES + 1] = {1}, before[MOST_DERIVATIVES + 1] = {0};
    if (!(degree > -1 && degree <= HIGHEST_DEGREE)) return 0;
    for (int k = 0; k < (int)degree && now[derivative] == now[derivative]; k++) {
        polynomial_step by = polynomial_step_of(family, k);
        for (int j = derivative; j >= 0; j--) {
            double next = (by.scale * x + by.shift) * now[j] - by.back * before[j];
            before[j] = now[j];
            now[j] = j ? next + j * by.scale * now[j - 1] : next;
        }
    }
    return now[derivative];
}

#endif
