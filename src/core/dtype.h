/* What each dtype is, and how single elements are read, written and rounded. */
#ifndef TALLOW_CORE_DTYPE_H
#define TALLOW_CORE_DTYPE_H

#include <string.h>

#include "tallow/base.h"

typedef enum { KIND_BOOLEAN, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOATING, KIND_COMPLEX } dtype_kind;

typedef struct {
    const char *name;
    uint8_t bytes, kind;
} dtype_row;

extern const dtype_row dtype_table[TL_DTYPE_COUNT];

static inline int64_t itemsize(tl_dtype dtype) { return dtype_table[dtype].bytes; }
static inline bool is_floating(tl_dtype dtype) { return dtype_table[dtype].kind == KIND_FLOATING; }
static inline bool is_complex(tl_dtype dtype) { return dtype_table[dtype].kind == KIND_COMPLEX; }
static inline bool is_inexact(tl_dtype dtype) { return dtype_table[dtype].kind >= KIND_FLOATING; } /* or complex */
static inline bool is_integer(tl_dtype dtype) { return dtype >= TL_UINT8 && dtype <= TL_INT64; }
static inline bool is_half(tl_dtype dtype) { return dtype == TL_FLOAT16 || dtype == TL_BFLOAT16; }
static inline bool has_arithmetic(tl_dtype dtype) { return dtype >= TL_BOOL && dtype <= TL_FLOAT64; }

/* The type that kernels and formulas compute in: int64 for bool and the integers, float32 for the narrow floats. */
static inline tl_dtype math_dtype(tl_dtype dtype) {
    if (dtype >= TL_COMPLEX64) return dtype == TL_COMPLEX32 ? TL_COMPLEX64 : dtype;
    return dtype <= TL_INT64 ? TL_INT64 : dtype == TL_FLOAT64 ? TL_FLOAT64 : TL_FLOAT32;
}

/* The dtype of a complex dtype's parts; any other is its own. */
static inline tl_dtype real_dtype(tl_dtype dtype) {
    if (dtype < TL_COMPLEX64) return dtype;
    return dtype == TL_COMPLEX32 ? TL_FLOAT16 : dtype == TL_COMPLEX64 ? TL_FLOAT32 : TL_FLOAT64;
}

/* The complex dtype that holds a floating or complex one. */
static inline tl_dtype complex_dtype(tl_dtype dtype) {
    tl_dtype part = real_dtype(dtype);
    return part == TL_FLOAT16 ? TL_COMPLEX32 : part == TL_FLOAT64 ? TL_COMPLEX128 : TL_COMPLEX64;
}

/* 0 for bool, 1 for integers, 2 for floats, 3 for complex numbers: promotion never goes down this ladder. */
int dtype_category(tl_dtype dtype);

/* One number: `real` if its dtype is floating, else `integer`. */
typedef union {
    double real;
    int64_t integer;
} scalar;

/* These three take only dtypes that have arithmetic. scalar_cast rounds or wraps as a kernel would. */
scalar scalar_load(const void *element, tl_dtype dtype);
void scalar_store(void *element, tl_dtype dtype, scalar value);
scalar scalar_cast(scalar value, tl_dtype from, tl_dtype to);

static inline float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The conversions round to nearest, ties to even, and have no branches that stop a loop from vectorising. */

static inline float bfloat16_to_float(uint16_t bits) { return float_from_bits((uint32_t)bits << 16); }

/* Its bits, in the low half. */
static inline uint32_t rounded_to_bfloat16(float value) {
    uint32_t bits = float_bits(value);
    return value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static inline uint16_t float_to_bfloat16(float value) { return (uint16_t)rounded_to_bfloat16(value); }

static inline float float16_to_float(uint16_t bits) {
    uint32_t magnitude = bits & 0x7fff, sign = (uint32_t)(bits & 0x8000) << 16;
    uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
    uint32_t subnormal = float_bits((float)(int32_t)magnitude * 0x1p-24F);
    return float_from_bits(sign | (magnitude < 0x400 ? subnormal : normal));
}

static inline uint16_t float_to_float16(float value) {
    uint32_t magnitude = float_bits(value) & 0x7fffffff, sign = float_bits(value) >> 16 & 0x8000;
    uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    /* Floats from 0.5 to 1 are 2^-24 apart, as float16's subnormals are, so this addition does their rounding. */
    uint32_t subnormal = float_bits(float_from_bits(magnitude) + 0.5F) - float_bits(0.5F);
    uint32_t too_large = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
    return (uint16_t)(sign | (magnitude >= 143U << 23 ? too_large : magnitude < 113U << 23 ? subnormal : normal));
}

/* Truncates. NaN and values out of range give INT64_MIN, where a bare cast would be undefined. */
static inline int64_t real_to_int64(double value) {
    return value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : INT64_MIN;
}

#endif
