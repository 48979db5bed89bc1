#include "exec/stored.h"

#include <math.h>

#include "exec/map.h"

#define IN(dtype, fn, ...) exec_map(FN_##fn, dtype, dtype, TL_TENSORS(__VA_ARGS__))
#define BITS(fn, a, b) IN(TL_INT64, fn, a, tl_integer(b))
#define TEST(dtype, fn, ...) exec_map(FN_##fn, dtype, TL_BOOL, TL_TENSORS(__VA_ARGS__))

/* `last` is the code that all larger magnitudes take: e4m3fn's largest number, and e5m2's infinity. */
typedef struct {
    int fraction_bits, bias, last;
} float8_format;

enum { FLOAT8_NAN = 0x7f, FLOAT8_SIGN = 0x80 };

static float8_format format_of(tl_dtype dtype) {
    return dtype == TL_FLOAT8_E4M3FN ? (float8_format){3, 7, 0x7e} : (float8_format){2, 15, 0x7c};
}

static tl_tensor *converted(tl_tensor *t, tl_dtype dtype) {
    return t ? exec_map(FN_copy, t->dtype, dtype, TL_TENSORS(t)) : NULL;
}

/* For a new tensor, and a dtype of the same size. */
static tl_tensor *reinterpreted(tl_tensor *t, tl_dtype dtype) {
    if (t) t->dtype = dtype;
    return t;
}

/* The code is moved to where a float16 has its fields, and the exponent's bias is made up for. */
static tl_tensor *float8_values(tl_tensor *code, float8_format f) {
    tl_tensor *magnitude = BITS(bitwise_and, code, FLOAT8_SIGN - 1);
    tl_tensor *sign = BITS(mul, BITS(bitwise_and, code, FLOAT8_SIGN), 1 << 8);
    tl_tensor *bits = IN(TL_INT64, add, sign, BITS(mul, magnitude, 1 << (10 - f.fraction_bits)));
    bits = IN(TL_INT64, where, TEST(TL_INT64, eq, magnitude, tl_integer(FLOAT8_NAN)), tl_integer(0x7e00), bits);
    return IN(TL_FLOAT32, mul, reinterpreted(converted(bits, TL_INT16), TL_FLOAT16), tl_real(ldexp(1, 15 - f.bias)));
}

/* Rounds to nearest, ties to even. */
static tl_tensor *float8_codes(tl_tensor *x, float8_format f) {
    int dropped = 23 - f.fraction_bits;
    tl_tensor *size = IN(TL_FLOAT32, abs, x), *bits = reinterpreted(IN(TL_FLOAT32, abs, x), TL_INT32);
    tl_tensor *odd = BITS(bitwise_and, BITS(right_shift, bits, dropped), 1);
    tl_tensor *normal = BITS(add, IN(TL_INT64, add, bits, odd), (1 << (dropped - 1)) - 1 - ((127 - f.bias) << 23));
    tl_tensor *subnormal =
        IN(TL_FLOAT32, round, IN(TL_FLOAT32, mul, size, tl_real(ldexp(1, f.bias - 1 + f.fraction_bits))));
    tl_tensor *code = IN(TL_INT64, where, TEST(TL_FLOAT32, lt, size, tl_real(ldexp(1, 1 - f.bias))), subnormal,
                         BITS(minimum, BITS(right_shift, normal, dropped), f.last));
    code = IN(TL_INT64, where, TEST(TL_FLOAT32, ne, x, x), tl_integer(FLOAT8_NAN), code);
    return IN(TL_INT64, add, code, BITS(mul, TEST(TL_FLOAT32, signbit, x), FLOAT8_SIGN));
}

/* t in a dtype with arithmetic, on its way to `goal`. A uint64 keeps its bits, unless the goal is a float. */
static tl_tensor *decoded(tl_tensor *t, tl_dtype goal) {
    if (!t || has_arithmetic(t->dtype)) return t;
    if (is_complex(t->dtype)) return check_arithmetic(t->dtype), NULL;
    tl_tensor *bits = as_bits(t);
    if (is_floating(t->dtype)) return float8_values(bits, format_of(t->dtype));
    if (t->dtype != TL_UINT64) return BITS(bitwise_and, bits, t->dtype == TL_UINT16 ? UINT16_MAX : UINT32_MAX);
    if (!is_floating(goal)) return bits;
    tl_tensor *high = BITS(bitwise_and, BITS(right_shift, bits, 32), UINT32_MAX);
    return IN(TL_FLOAT64, fma, high, tl_real(0x1p32), BITS(bitwise_and, bits, UINT32_MAX));
}

/* Integers whose low bits are those of x in `dtype`. */
static tl_tensor *encoded(tl_tensor *x, tl_dtype dtype) {
    if (!x || is_floating(dtype)) return x ? float8_codes(x, format_of(dtype)) : NULL;
    if (dtype != TL_UINT64 || !is_floating(x->dtype)) return converted(x, TL_INT64);
    tl_tensor *fits = TEST(TL_FLOAT64, lt, x, tl_real(0x1p63));
    return converted(IN(TL_FLOAT64, where, fits, x, IN(TL_FLOAT64, sub, x, tl_real(0x1p64))), TL_INT64);
}

tl_status stored_copy(tl_tensor *to, tl_tensor *from) {
    from = decoded(from, to->dtype);
    return has_arithmetic(to->dtype) ? exec_copy(to, from) : exec_copy(as_bits(to), encoded(from, to->dtype));
}

static tl_tensor *stored_as(tl_tensor *t, tl_dtype dtype) {
    if (!t || t->dtype == dtype) return t;
    tl_tensor *y = exec_empty_like(t, sizes(t), dtype);
    return exec_copy(y, t) == TL_OK ? y : NULL;
}

tl_tensor *stored_map(scalar_fn fn, tl_dtype common, tl_dtype result, tl_tensors inputs) {
    bool compares = scalar_fn_table[fn].result == RESULT_BOOL;
    if (!compares && fn != FN_copy && fn != FN_abs && fn != FN_where && check_arithmetic(common) != TL_OK) return NULL;
    tl_tensor *values[3] = {0};
    for (int i = 0; i < inputs.count; i++) {
        values[i] = decoded(inputs.items[i], fn == FN_copy ? result : common);
        if (common == TL_UINT64 && (fn == FN_lt || fn == FN_le)) values[i] = BITS(bitwise_xor, values[i], INT64_MIN);
    }
    if (fn == FN_copy || (fn == FN_abs && common == TL_UINT64))
        return stored_as(converted(values[0], tl_dtype_of(values[0])), result);
    tl_dtype wide = has_arithmetic(common) ? common : is_floating(common) ? TL_FLOAT32 : TL_INT64;
    return stored_as(exec_map(fn, wide, compares ? TL_BOOL : wide, (tl_tensors){inputs.count, values}), result);
}
