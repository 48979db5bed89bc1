/* The helpers of scalar.def that are the same on every device. This file is compiled as C for the CPU and is part of
 * every CUDA kernel's source, so it includes nothing: its reader supplies int64_t, uint64_t and the double functions of
 * math.h. */
#ifndef TALLOW_CORE_SCALAR_MATH_H
#define TALLOW_CORE_SCALAR_MATH_H

static inline int64_t wrap_add(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }
static inline int64_t wrap_sub(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }
static inline int64_t wrap_mul(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }

static inline int64_t int_divide(int64_t a, int64_t b) { return b == 0 ? 0 : b == -1 ? wrap_sub(0, a) : a / b; }
static inline int64_t int_fmod(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }
static inline int64_t int_left_shift(int64_t a, int64_t b) { return b < 0 || b > 63 ? 0 : (int64_t)((uint64_t)a << b); }

static inline int64_t int_floor_divide(int64_t a, int64_t b) {
    return int_divide(a, b) - (int_fmod(a, b) != 0 && (a < 0) != (b < 0));
}

static inline int64_t int_remainder(int64_t a, int64_t b) {
    int64_t rest = int_fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline int64_t int_pow(int64_t base, int64_t exponent) {
    if (exponent < 0) return base == 1 ? 1 : base != -1 ? 0 : exponent & 1 ? -1 : 1;
    int64_t power = 1;
    for (; exponent; exponent >>= 1, base = wrap_mul(base, base))
        if (exponent & 1) power = wrap_mul(power, base);
    return power;
}

static inline int64_t int_gcd(int64_t a, int64_t b) {
    while (b != 0) {
        int64_t rest = int_fmod(a, b);
        a = b;
        b = rest;
    }
    return a < 0 ? wrap_sub(0, a) : a;
}

/* Moves the result of fmod to the divisor's side of zero. */
static inline double with_sign_of(double rest, double b) { return rest * copysign(1.0, b) < 0 ? rest + b : rest; }

/* floor(a / b) without the error of a rounded quotient, given rest = fmod(a, b). */
static inline double floor_quotient(double a, double b, double rest) {
    double whole = rint((a - rest) / b), quotient = rest * copysign(1.0, b) < 0 ? whole - 1 : whole;
    return b == 0 ? a / b : quotient == 0 ? copysign(0.0, a) * copysign(1.0, b) : quotient;
}

/* The Euler-Maclaurin tail: the sum of B(2k) / (2k)! s (s + 1) ... (s + 2k - 2) / x^(2k - 1), for large x. */
static inline double bernoulli_tail(double s, double x) {
    const double weights[] = {1.0 / 12,           -1.0 / 720,     1.0 / 30240,
                              -1.0 / 1209600,     1.0 / 47900160, -691.0 / 1307674368000.0,
                              1.0 / 74724249600.0};
    double sum = 0, term = s / x, shrink = 1 / (x * x);
    for (int k = 0; k < 7; k++) {
        sum += weights[k] * term;
        term *= (s + 2 * k + 1) * (s + 2 * k + 2) * shrink;
    }
    return sum;
}

static inline double inverse_power(double x, double s) {
    return s == 1 ? 1 / x : s == 2 ? 1 / (x * x) : s == 3 ? 1 / (x * x * x) : pow(x, -s);
}

/* The sum of (x + k)^-s over k = 0, 1, ..., for s > 1 and a positive x, which is stepped up to where the asymptotic
 * series holds. */
static inline double power_sum(double s, double x) {
    double sum = 0;
    for (int k = 0; k < 200 && x < 12 + s; k++) sum += inverse_power(x++, s);
    return sum + inverse_power(x, s) * (0.5 + bernoulli_tail(s, x)) + inverse_power(x, s - 1) / (s - 1);
}

static inline double stepped_up(double z) { return z < 12 ? z + 12 : z; }

/* For a positive z, digamma less log(stepped_up(z)), or if n is 1 trigamma. The steps up to where the asymptotic series
 * holds are summed as one fraction. It has no branch, so that a loop over it can vectorise. */
static inline __attribute__((always_inline)) double polygamma_sums(double z, double n) {
    const double bernoulli[] = {1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6};
    const double over_order[] = {1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760, 1.0 / 12};
    double above = 0, below = 1, tail = 0, r = 1 / stepped_up(z), middle = 2 * z + 11;
    for (int k = 0; k < 6; k++) {
        double pair = (z + k) * (z + (11 - k)), term = n == 0 ? pair : pair * pair;
        above = above * term + below * (n == 0 ? middle : middle * middle - 2 * pair);
        below *= term;
    }
    for (int k = 6; k >= 0; k--) tail = (tail + (n == 0 ? over_order[k] : bernoulli[k])) * (r * r);
    double steps = z < 12 ? above / below : 0;
    return n == 0 ? -(r / 2 + tail) - steps : steps + r * (1 + r / 2 + tail);
}

/* Digamma or trigamma, away from the poles. */
static inline double low_polygamma(double x, int n) {
    const double pi = 3.14159265358979323846;
    double z = x < 0 ? 1 - x : x, value = n ? polygamma_sums(z, 1) : polygamma_sums(z, 0) + log(stepped_up(z));
    if (!(x < 0)) return value;
    double cotangent = pi / tan(pi * (x - rint(x)));
    return n ? pi * pi + cotangent * cotangent - value : value - cotangent;
}

/* The derivative of order n + 1 of lgamma. */
static inline double polygamma(double x, int n) {
    double s = n + 1.0, sign = n % 2 ? 1 : -1, scale = n < 2 ? sign : sign * tgamma(s), fraction = x - floor(x);
    if (x == 0 && n == 0) return -1 / x;
    if (x <= 0 && fraction == 0) return n == 0 ? fraction / fraction : scale / fraction; /* a pole */
    if (n < 2) return low_polygamma(x, n);
    if (!(x <= 0)) return scale * power_sum(s, x);
    /* The negative terms are those from 1 - fraction up to 1 - x, mirrored. */
    return scale * (power_sum(s, fraction) + sign * (power_sum(s, ceil(x) - x) - power_sum(s, 1 - x)));
}

#endif
