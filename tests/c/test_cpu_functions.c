/* The scalar functions, against the C library in double and against recorded values. */
#include <float.h>

#include "programs.h"

static void apply(int fn, tl_dtype dtype, int64_t count, void *out, void *a, void *b) {
    map_args map = {.ndim = 1, .size = {count}};
    int x = add_load(&map, add_dense(&map, a, dtype)), y = b ? add_load(&map, add_dense(&map, b, dtype)) : 0;
    add_store(&map, add_dense(&map, out, dtype), add_step(&map, fn, dtype, dtype, x, y, 0));
    CHECK_OK(cpu_map(NULL, &map));
}

static double real_result(int fn, double a, double b) {
    double out;
    apply(fn, TL_FLOAT64, 1, &out, &a, &b);
    return out;
}

static int64_t integer_result(int fn, int64_t a, int64_t b) {
    int64_t out;
    apply(fn, TL_INT64, 1, &out, &a, &b);
    return out;
}

static double ulps_between(float got, double exact) {
    float rounded = (float)exact;
    if (!isfinite(rounded) || !isfinite(got) || exact == 0)
        return float_bits(got) == float_bits(rounded) || (isnan(got) && isnan(rounded)) ? 0 : INFINITY;
    return fabs(got - exact) / ldexp(1, ilogb(fmax(fabs(exact), FLT_MIN)) - 23);
}

/* Every magnitude, the range where the functions bend, and the edges. Then again, one place further along. */
static void check_float32(int fn, double (*exact)(double), double most_ulps) {
    enum { COUNT = 100003 };
    static const float edges[] = {0,         1,       INFINITY, NAN,    FLT_MIN, 0x1p-149F, FLT_MAX,        88.72283F,
                                  88.72284F, 103.97F, 104,      0.625F, 4,       10,        0x1.fffffep-1F, 0x1p20F};
    static float in[COUNT], out[COUNT], moved[COUNT];
    for (int i = 0; i < COUNT; i++) {
        double reach = i % 3 == 1 ? 1.2 : i % 2 ? 6 : 110;
        in[i] = i % 3 ? (float)random_real(-reach, reach) : float_from_bits((uint32_t)random_bits());
        if (i < 2 * COUNT_OF(edges)) in[i] = i % 2 ? -edges[i / 2] : edges[i / 2];
    }
    apply(fn, TL_FLOAT32, COUNT, out, in, NULL);
    apply(fn, TL_FLOAT32, COUNT - 1, moved + 1, in + 1, NULL);
    for (int i = 0; i < COUNT; i++) {
        bool steady = i == 0 || float_bits(moved[i]) == float_bits(out[i]) || (isnan(moved[i]) && isnan(out[i]));
        double ulps = ulps_between(out[i], exact(in[i]));
        if (ulps <= most_ulps && steady) continue;
        CHECK_THAT(false, "%s(%.9g) is %.9g, off by %.2f ulp", scalar_fn_table[fn].name, in[i], out[i], ulps);
        return;
    }
}

static void check_float64(int fn, double (*library)(double), double most_ulps) {
    enum { COUNT = 30001 };
    static const double edges[] = {0,      1,     INFINITY, NAN,   DBL_MIN, 0x1p-1074,     DBL_MAX, 709.78,
                                   709.79, 710.4, 745.1,    745.2, M_PI,    1000 * M_PI_2, 0x1p20};
    static double in[COUNT], out[COUNT];
    for (int i = 0; i < COUNT; i++) {
        in[i] = i % 3 ? random_real(-750, 750) / (i % 2 ? 1 : 300) : (scalar){.integer = (int64_t)random_bits()}.real;
        if (i < 2 * COUNT_OF(edges)) in[i] = i % 2 ? -edges[i / 2] : edges[i / 2];
    }
    apply(fn, TL_FLOAT64, COUNT, out, in, NULL);
    for (int i = 0; i < COUNT; i++) {
        double expected = library(in[i]);
        if (!CHECK_NEAR(out[i], expected, most_ulps * (nextafter(fabs(expected), INFINITY) - fabs(expected)))) return;
        CHECK(expected != 0 || !signbit(out[i]) == !signbit(expected));
    }
}

/* Every pair of special values, then ordinary ones. */
static void check_float32_pairs(int fn, double (*exact)(double, double), double most_ulps) {
    static const float edges[] = {0, 1, 2, 3, 0.5F, 2.5F, 10, 0x1p-149F, 0x1p24F - 1, FLT_MAX, INFINITY, NAN};
    enum { SIDE = 2 * COUNT_OF(edges), COUNT = 20000 };
    static float x[COUNT], y[COUNT], out[COUNT];
    for (int i = 0; i < COUNT; i++) {
        int a = i % SIDE, b = i / SIDE;
        x[i] = b < SIDE ? (a % 2 ? -edges[a / 2] : edges[a / 2]) : (float)random_real(0, 20);
        y[i] = b < SIDE ? (b % 2 ? -edges[b / 2] : edges[b / 2]) : (float)random_real(-40, 40);
    }
    apply(fn, TL_FLOAT32, COUNT, out, x, y);
    for (int i = 0; i < COUNT; i++)
        CHECK_THAT(ulps_between(out[i], exact(x[i], y[i])) <= most_ulps, "%s(%g, %g) is %g", scalar_fn_table[fn].name,
                   x[i], y[i], out[i]);
}

static float single_result(int fn, float a, float b) {
    float out;
    apply(fn, TL_FLOAT32, 1, &out, &a, &b);
    return out;
}

static void test_whole_powers_are_exact(void) {
    for (int k = -149; k < 128; k++)
        CHECK(single_result(FN_exp2, (float)k, 0) == ldexpf(1, k) && single_result(FN_log2, ldexpf(1, k), 0) == k);
    for (int k = 0; k <= 10; k++) CHECK(single_result(FN_log10, (float)pow(10, k), 0) == k);
}

/* In place, with poles and an order that the vector loop leaves to float64. */
static void test_float32_polygamma(void) {
    enum { COUNT = 3001 };
    static float x[COUNT], order[COUNT], out[COUNT];
    for (int i = 0; i < COUNT; i++) {
        out[i] = x[i] = i % 7 ? (float)random_real(-30, 30) : ldexpf(i % 2 ? 1 : -1, (int)random_int(-40, 40));
        order[i] = (float)(i % 3);
    }
    apply(FN_polygamma, TL_FLOAT32, COUNT, out, out, order);
    for (int i = 0; i < COUNT; i++)
        CHECK_THAT(ulps_between(out[i], real_result(FN_polygamma, x[i], order[i])) <= 1, "polygamma(%g, %g) is %g",
                   order[i], x[i], out[i]);
}

static void test_float32_normal_share(void) {
    for (int i = -8000; i <= 8000; i++) {
        float x = (float)i / 1000;
        if (!CHECK_NEAR(single_result(FN_normal_share, x, 0), erfc(-x * M_SQRT1_2) / 2, 0x1p-23)) return;
    }
    CHECK(single_result(FN_normal_share, -INFINITY, 0) == 0 && single_result(FN_normal_share, INFINITY, 0) == 1);
    CHECK(isnan(single_result(FN_normal_share, NAN, 0)));
}

/* The order 2 is left to float64. */
static void test_float32_scaled_bessel_i(void) {
    for (int i = 0; i < 9000; i++) {
        float x = i % 4 ? (float)random_real(-20, 20) : ldexpf(1, (int)random_int(-40, 127)), order = (float)(i % 3);
        float got = single_result(FN_scaled_i, x, order);
        CHECK_THAT(ulps_between(got, real_result(FN_scaled_i, x, order)) <= 8, "order %g at %g is %g", order, x, got);
    }
    CHECK(single_result(FN_scaled_i, INFINITY, 0) == 0 && isnan(single_result(FN_scaled_i, NAN, 1)));
}

static double ndtri64(double p) { return real_result(FN_ndtri, p, 0); }
static double remainder64(double a, double b) { return real_result(FN_remainder, a, b); }
static double floor_divide64(double a, double b) { return real_result(FN_floor_divide, a, b); }
static double sigmoid(double x) { return x < -88.722835 ? 0 : 1 / (1 + exp(-x)); } /* float32's exp overflows there */
static double erfinv64(double x) { return real_result(FN_erfinv, x, 0); }

static void test_erfinv_undoes_erf(void) {
    for (int i = 0; i < 2000; i++) {
        double small = ldexp(random_real(0.5, 1), (int)-random_int(0, 50));
        CHECK_NEAR(erf(erfinv64(-small)), -small, 1e-15 * small);
        CHECK_NEAR(erfc(erfinv64(1 - small)), 1 - (1 - small), 3e-14 * small);
    }
    CHECK(erfinv64(-1) == -INFINITY && isnan(erfinv64(1.5)));
}

/* The finite values were recorded from PyTorch, but for those of order 1, which are pi^2 / 2 plus a few terms. */
static void test_polygamma(void) {
    static const double cases[][3] = {
        {0, 0.0, -INFINITY},
        {0, -0.0, INFINITY},
        {0, -1, NAN},
        {0, -2.5, 1.1031566406452433},
        {0, 1e-8, -100000000.57721564},
        {0, 0.5, -1.9635100260214229},
        {0, 30, 3.384438132685525},
        {0, -3000.3, 10.289134871894294},
        {0, INFINITY, INFINITY},
        {0, -INFINITY, NAN},
        {1, 0, INFINITY},
        {1, 0.5, M_PI * M_PI / 2},
        {1, -2.5, M_PI * M_PI / 2 + 4 + 4.0 / 9 + 4.0 / 25},
        {1, INFINITY, 0},
        {2, -1, -INFINITY},
        {2, -2.3, 68.71379252927028},
        {2, 30, -0.0011487652037285997},
        {2, -3000.3, 68.83754360334333},
        {3, -1, INFINITY},
        {3, 0.1, 60004.512876790235},
        {20, 0.5, -5.10216531273943e+24},
        {20, 30, -4.786085204571764e-13},
        {2, NAN, NAN},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        CHECK_NEAR(real_result(FN_polygamma, cases[i][1], cases[i][0]), cases[i][2], 1e-13 * fabs(cases[i][2]));
}

static void test_division_rounds_and_never_traps(void) {
    static const int functions[] = {FN_floor_divide, FN_remainder, FN_trunc_divide, FN_fmod};
    static const int cases[][6] = {{7, 2, 3, 1, 3, 1},
                                   {-7, 2, -4, 1, -3, -1},
                                   {7, -2, -4, -1, -3, 1},
                                   {-7, -2, 3, -1, 3, -1},
                                   {6, -3, -2, 0, -2, 0}};
    for (int k = 0; k < COUNT_OF(functions); k++) {
        for (int i = 0; i < COUNT_OF(cases); i++) {
            CHECK(integer_result(functions[k], cases[i][0], cases[i][1]) == cases[i][2 + k]);
            CHECK(real_result(functions[k], cases[i][0], cases[i][1]) == cases[i][2 + k]);
        }
        CHECK(integer_result(functions[k], 5, 0) == 0);
        CHECK(integer_result(functions[k], INT64_MIN, -1) == (k % 2 ? 0 : INT64_MIN));
    }
    CHECK(real_result(FN_floor_divide, 1, 0.1) == 9 && real_result(FN_floor_divide, -1, INFINITY) == -1);
    CHECK(integer_result(FN_pow, -3, 5) == -243 && integer_result(FN_gcd, -12, 18) == 6);
    CHECK(integer_result(FN_left_shift, 1, 64) == 0 && integer_result(FN_right_shift, -8, 99) == -1);
}

static void test_float64_angles(void) {
    static const double edges[] = {0, 0x1p-1074, 0.3, 1, 2.5, DBL_MAX, INFINITY, NAN};
    enum { SIDE = 2 * COUNT_OF(edges) };
    for (int i = 0; i < SIDE * SIDE; i++) {
        double y = (i % 2 ? -1 : 1) * edges[i % SIDE / 2], x = (i / SIDE % 2 ? -1 : 1) * edges[i / SIDE / 2];
        double got = real_result(FN_atan2, y, x), expected = atan2(y, x);
        CHECK_NEAR(got, expected, 0x1p-51 * fabs(expected));
        CHECK(isnan(got) || !signbit(got) == !signbit(expected));
    }
}

/* Up to 2^50 they go as doubles. The hard ones lie next to a multiple of the divisor. */
static void test_many_integers_divide_exactly(void) {
    enum { COUNT = 1024 };
    static const int functions[] = {FN_floor_divide, FN_remainder, FN_trunc_divide, FN_fmod};
    static int64_t a[COUNT], b[COUNT], out[4][COUNT];
    for (int bits = 2; bits < 56; bits++) {
        for (int i = 0; i < COUNT; i++) {
            b[i] = random_int(1, 1LL << random_int(0, bits - 1)) * (i % 2 ? 1 : -1);
            a[i] = random_int(2 - (1LL << bits), (1LL << bits) - 2);
            if (i % 3) a[i] = a[i] / b[i] * b[i] + random_int(-1, 1);
        }
        for (int k = 0; k < 4; k++) apply(functions[k], TL_INT64, COUNT, out[k], a, b);
        for (int i = 0; i < COUNT; i++) {
            int64_t quotient = a[i] / b[i], rest = a[i] % b[i], below = rest != 0 && (rest < 0) != (b[i] < 0);
            CHECK(out[0][i] == quotient - below && out[1][i] == rest + below * b[i]);
            CHECK(out[2][i] == quotient && out[3][i] == rest);
        }
    }
}

int main(void) {
    check_float32(FN_exp, exp, 1.5);
    check_float32(FN_expm1, expm1, 2);
    check_float32(FN_log, log, 1.5);
    check_float32(FN_log1p, log1p, 1.5);
    check_float32(FN_tanh, tanh, 2);
    check_float32(FN_erf, erf, 2);
    check_float32(FN_erfinv, erfinv64, 4);
    check_float32(FN_sin, sin, 2);
    check_float32(FN_cos, cos, 2);
    check_float32(FN_sigmoid, sigmoid, 3);
    check_float32(FN_sqrt, sqrt, 0.5);
    check_float32(FN_round, rint, 0);
    check_float32(FN_floor, floor, 0);
    check_float32(FN_exp2, exp2, 1.5);
    check_float32(FN_log2, log2, 2);
    check_float32(FN_log10, log10, 2);
    check_float32(FN_tan, tan, 4);
    check_float32(FN_asin, asin, 3);
    check_float32(FN_acos, acos, 2);
    check_float32(FN_atan, atan, 2);
    check_float32(FN_sinh, sinh, 2);
    check_float32(FN_cosh, cosh, 2);
    check_float32(FN_atanh, atanh, 2);
    check_float32(FN_erfc, erfc, 4);
    check_float32(FN_lgamma, lgamma, 2);
    check_float32(FN_ndtri, ndtri64, 5);
    check_float64(FN_exp, exp, 1);
    check_float64(FN_log, log, 1);
    check_float64(FN_expm1, expm1, 2);
    check_float64(FN_log1p, log1p, 2);
    check_float64(FN_tanh, tanh, 3);
    check_float64(FN_sin, sin, 2);
    check_float64(FN_cos, cos, 2);
    check_float64(FN_tan, tan, 4);
    check_float64(FN_asin, asin, 3);
    check_float64(FN_acos, acos, 3);
    check_float64(FN_atan, atan, 2);
    check_float64(FN_sinh, sinh, 3);
    check_float64(FN_cosh, cosh, 2);
    check_float64(FN_erf, erf, 2);
    check_float64(FN_round, rint, 0.1);
    check_float64(FN_floor, floor, 0.1);
    check_float32_pairs(FN_pow, pow, 0.501);
    check_float32_pairs(FN_atan2, atan2, 3);
    check_float32_pairs(FN_fmod, fmod, 0);
    check_float32_pairs(FN_remainder, remainder64, 0.5);
    check_float32_pairs(FN_floor_divide, floor_divide64, 0.5);
    test_float64_angles();
    test_many_integers_divide_exactly();
    test_whole_powers_are_exact();
    test_float32_polygamma();
    test_float32_normal_share();
    test_float32_scaled_bessel_i();
    test_erfinv_undoes_erf();
    test_polygamma();
    test_division_rounds_and_never_traps();
    return check_status();
}
