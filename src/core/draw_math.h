/* Samples that are drawn by rejection. Each is a function of its parameters and of a key, from which it makes as many
 * random numbers as it needs, so a map can draw them in any order. Parameters that are out of range give NaN.
 * special_math.h includes this, and so it is compiled as C and as CUDA. */
#ifndef TALLOW_CORE_DRAW_MATH_H
#define TALLOW_CORE_DRAW_MATH_H

#define MOST_COUNTED 1e12 /* beyond it the test of a count would drown in the rounding of its logarithms */
#define SMALL_MEAN 20

/* The finaliser of Steele, Lea and Flood's SplitMix, with Stafford's constants. */
static inline uint64_t scrambled(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* A key is a whole number below 2^53. */
static inline uint64_t stream_of(double key) { return scrambled((uint64_t)(int64_t)key); }

/* In (0, 1). */
static inline double next_uniform(uint64_t *stream) {
    return ((double)(int64_t)(scrambled(*stream += 0x9e3779b97f4a7c15) >> 12) + 0.5) * 0x1p-52;
}

enum { DRAW_LOGARITHM = 1, DRAW_SINGLE = 2 }; /* the sample's logarithm is wanted; float32's digits are enough */

static inline double next_logarithm(uint64_t *stream, int flags) {
    double u = next_uniform(stream);
    return flags & DRAW_SINGLE ? logf((float)u) : log(u);
}

static inline double next_gaussian(uint64_t *stream, int flags) {
    double square = -2 * next_logarithm(stream, flags), angle = M_PI * (next_uniform(stream) - 0.5);
    return flags & DRAW_SINGLE ? sqrtf((float)square) * sinf((float)angle) : sqrt(square) * sin(angle);
}

/* Marsaglia and Tsang's method: d (1 + x / sqrt(9 d))^3 for a Gaussian x, where d is a - 1/3. Below 1, a sample for
 * a + 1 is scaled by u^(1/a). That can underflow, which its logarithm does not. */
static inline double draw_gamma(double a, double key, int flags) {
    if (!(a >= 0 && a < INFINITY)) return a > 0 ? a : NAN;
    uint64_t stream = stream_of(key);
    double d = a + (a < 1) - 1.0 / 3, spread = 1 / sqrt(9 * d), cube;
    for (;;) {
        double x = next_gaussian(&stream, flags), root = 1 + spread * x, log_u = next_logarithm(&stream, flags);
        cube = root * root * root;
        double log_cube = flags & DRAW_SINGLE && d < 16 ? logf((float)cube) : log(cube); /* d multiplies its error */
        if (root > 0 && log_u < x * x / 2 + d * (1 - cube + log_cube)) break;
    }
    if (a >= 1) return flags & DRAW_LOGARITHM ? log(d * cube) : d * cube;
    double log_scale = (next_logarithm(&stream, flags) - 0x1p-60) / a; /* a float32 logarithm may be 0, and so may a */
    if (flags & DRAW_LOGARITHM) return log(d * cube) + log_scale;
    return d * cube * (flags & DRAW_SINGLE ? expf((float)log_scale) : exp(log_scale));
}

/* Counts. The chance of k + 1 is that of k times (rise - k fall) / (k + 1). */

/* Takes the chances from a uniform number in turn, beginning with that of 0. */
static inline double count_by_search(double chance, double rise, double fall, uint64_t stream) {
    double k = 0, u = next_uniform(&stream);
    for (; u > chance && chance > NEGLIGIBLE; k++) {
        u -= chance;
        chance *= (rise - k * fall) / (k + 1);
    }
    return k;
}

/* log(k!) less a constant, by Stirling's series. */
static inline double log_factorial(double k) {
    double added = 1;
    while (k < 8) added *= ++k;
    double r = 1 / k, sum = (k + 0.5) * log(k) - k + (1.0 / 12 - (1.0 / 360 - r * r / 1260) * r * r) * r;
    return added > 1 ? sum - log(added) : sum;
}

/* The logarithm of the chance of k, less a constant. A Poisson count has infinitely many trials. */
static inline double log_chance(double k, double slope, double trials) {
    return k * slope - log_factorial(k) - (trials < INFINITY ? log_factorial(trials - k) : 0);
}

/* Stadlober's ratio of uniforms: floor(mean + 1/2 + width (v - 1/2) / u) passes if u^2 is no more than its chance over
 * that of the mode. */
static inline double count_by_ratio(double mean, double p, double slope, double trials, uint64_t stream) {
    double width = 1.7155277699214135 * sqrt(mean * (1 - p) + 0.5) + 0.8989161620588988;
    double peak = log_chance(floor(mean + p), slope, trials);
    for (;;) {
        double u = next_uniform(&stream), k = floor(mean + 0.5 + width * (next_uniform(&stream) - 0.5) / u);
        if (k >= 0 && k <= trials && 2 * log(u) <= log_chance(k, slope, trials) - peak) return k;
    }
}

static inline double draw_poisson(double rate, double key) {
    if (!(rate >= 0 && rate <= MOST_COUNTED)) return NAN;
    if (rate < SMALL_MEAN) return count_by_search(exp(-rate), rate, 0, stream_of(key));
    return count_by_ratio(rate, 0, log(rate), INFINITY, stream_of(key));
}

/* It counts the rarer outcome. */
static inline double draw_binomial(double count, double probability, double key) {
    if (!(count >= 0 && count <= MOST_COUNTED && probability >= 0 && probability <= 1)) return NAN;
    double n = floor(count), p = fmin(probability, 1 - probability), odds = p / (1 - p);
    double rarer = n * p < SMALL_MEAN ? fmin(count_by_search(exp(n * log1p(-p)), n * odds, odds, stream_of(key)), n)
                                      : count_by_ratio(n * p, p, log(odds), n, stream_of(key));
    return probability > 0.5 ? n - rarer : rarer;
}

#endif
