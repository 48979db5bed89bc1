#include "core/dtype.h"

#include <stdatomic.h>

#include "core/error.h"

const dtype_row dtype_table[TL_DTYPE_COUNT] = {
#define DTYPE_ROW(constant, name, bytes, kind) [constant] = {#name, bytes, KIND_##kind},
    [TL_DTYPE_AUTO] = {"auto", 0, KIND_BOOLEAN}, TL_DTYPES(DTYPE_ROW)
#undef DTYPE_ROW
};

static _Atomic tl_dtype default_dtype = TL_FLOAT32;

static const dtype_row *row(tl_dtype dtype) {
    return &dtype_table[(unsigned)dtype < TL_DTYPE_COUNT ? dtype : TL_DTYPE_AUTO];
}

const char *tl_dtype_name(tl_dtype dtype) { return row(dtype)->name; }
size_t tl_dtype_size(tl_dtype dtype) { return row(dtype)->bytes; }
bool tl_dtype_is_floating(tl_dtype dtype) { return row(dtype)->kind == KIND_FLOATING; }
bool tl_dtype_is_complex(tl_dtype dtype) { return row(dtype)->kind == KIND_COMPLEX; }
bool tl_dtype_is_signed(tl_dtype dtype) { return row(dtype)->kind >= KIND_SIGNED; }
tl_dtype tl_default_dtype(void) { return default_dtype; }

tl_status tl_set_default_dtype(tl_dtype dtype) {
    if (!has_arithmetic(dtype) || !is_floating(dtype))
        return tl_fail(TL_ERR_TYPE, "the default dtype must be floating point, not %s", tl_dtype_name(dtype));
    default_dtype = dtype;
    return TL_OK;
}

int dtype_category(tl_dtype dtype) {
    static const int categories[] = {
        [KIND_BOOLEAN] = 0, [KIND_UNSIGNED] = 1, [KIND_SIGNED] = 1, [KIND_FLOATING] = 2, [KIND_COMPLEX] = 3};
    return categories[row(dtype)->kind];
}

bool tl_can_cast(tl_dtype from, tl_dtype to) { return dtype_category(from) <= dtype_category(to); }

tl_dtype tl_promote_types(tl_dtype a, tl_dtype b) {
    tl_dtype low = a < b ? a : b, high = a < b ? b : a;
    if (low == TL_UINT8 && high == TL_INT8) return TL_INT16;
    if (row(low)->kind == KIND_SIGNED && row(high)->kind == KIND_UNSIGNED)
        return high == TL_UINT64 ? TL_FLOAT64 : high == TL_UINT32 || low == TL_INT64 ? TL_INT64 : TL_INT32;
    if (low != high && tl_dtype_is_floating(low) && (high == TL_FLOAT8_E4M3FN || high == TL_FLOAT8_E5M2))
        return has_arithmetic(low) ? low : TL_FLOAT16;
    if (low == TL_FLOAT16 && high == TL_BFLOAT16) return TL_FLOAT32;
    if (tl_dtype_is_complex(high)) return complex_dtype(tl_promote_types(real_dtype(low), real_dtype(high)));
    return dtype_category(low) > dtype_category(high) ? low : high;
}

scalar scalar_load(const void *element, tl_dtype dtype) {
    switch (dtype) {
    case TL_BOOL: return (scalar){.integer = *(const uint8_t *)element != 0};
    case TL_UINT8: return (scalar){.integer = *(const uint8_t *)element};
    case TL_INT8: return (scalar){.integer = *(const int8_t *)element};
    case TL_INT16: return (scalar){.integer = *(const int16_t *)element};
    case TL_INT32: return (scalar){.integer = *(const int32_t *)element};
    case TL_FLOAT16: return (scalar){.real = float16_to_float(*(const uint16_t *)element)};
    case TL_BFLOAT16: return (scalar){.real = bfloat16_to_float(*(const uint16_t *)element)};
    case TL_FLOAT32: return (scalar){.real = *(const float *)element};
    case TL_FLOAT64: return (scalar){.real = *(const double *)element};
    default: return (scalar){.integer = *(const int64_t *)element};
    }
}

void scalar_store(void *element, tl_dtype dtype, scalar value) {
    switch (dtype) {
    case TL_BOOL: *(uint8_t *)element = value.integer != 0; break;
    case TL_UINT8:
    case TL_INT8: *(uint8_t *)element = (uint8_t)value.integer; break;
    case TL_INT16: *(int16_t *)element = (int16_t)value.integer; break;
    case TL_INT32: *(int32_t *)element = (int32_t)value.integer; break;
    case TL_FLOAT16: *(uint16_t *)element = float_to_float16((float)value.real); break;
    case TL_BFLOAT16: *(uint16_t *)element = float_to_bfloat16((float)value.real); break;
    case TL_FLOAT32: *(float *)element = (float)value.real; break;
    case TL_FLOAT64: *(double *)element = value.real; break;
    default: *(int64_t *)element = value.integer; break;
    }
}

scalar scalar_cast(scalar value, tl_dtype from, tl_dtype to) {
    if (is_floating(from) && !is_floating(to))
        value.integer = to == TL_BOOL ? value.real != 0 : real_to_int64(value.real);
    if (!is_floating(from) && is_floating(to))
        value.real = to == TL_FLOAT64 ? (double)value.integer : (float)value.integer;
    union {
        int64_t i64;
        int32_t i32;
        uint16_t u16;
        double f64;
        float f32;
    } element;
    scalar_store(&element, to, value);
    return scalar_load(&element, to);
}
