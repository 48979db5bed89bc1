/* For the tests of the CPU's primitives: builds programs, and operands with random values and strides. */
#ifndef TALLOW_TESTS_PROGRAMS_H
#define TALLOW_TESTS_PROGRAMS_H

#include <stdlib.h>

#include "check.h"
#include "core/error.h"
#include "core/integer.h"
#include "cpu/cpu.h"

static inline int add_step(map_args *map, int fn, tl_dtype math, tl_dtype dtype, int a, int b, int c) {
    map->code.steps[map->code.count] =
        (step){(uint8_t)fn, (uint8_t)math, (uint8_t)dtype, {(uint8_t)a, (uint8_t)b, (uint8_t)c}};
    return map->code.count++;
}

static inline tl_dtype dtype_of(const map_args *map, int number) { return map->code.steps[number].dtype; }

static inline int add_load(map_args *map, int number) {
    tl_dtype dtype = map->operands[number].dtype;
    return add_step(map, STEP_LOAD, math_dtype(dtype), dtype, number, 0, 0);
}

static inline void add_store(map_args *map, int number, int value) {
    add_step(map, STEP_STORE, math_dtype(dtype_of(map, value)), dtype_of(map, value), number, value, 0);
}

static inline int add_constant(map_args *map, tl_dtype dtype, scalar value) {
    map->constants[map->constant_count] = value;
    return add_step(map, STEP_CONSTANT, dtype, dtype, map->constant_count++, 0, 0);
}

static inline int add_dense(map_args *map, void *data, tl_dtype dtype) {
    operand *made = &map->operands[map->operand_count];
    *made = (operand){.data = data, .dtype = dtype};
    for (int d = 0; d < map->ndim; d++) made->stride[d] = product(map->size + d + 1, map->ndim - d - 1);
    return map->operand_count++;
}

static inline tl_dtype random_dtype(void) { return (tl_dtype)random_int(TL_BOOL, TL_FLOAT64); }

static inline scalar random_value(tl_dtype dtype) {
    static const double special[] = {0.0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, 1e-40, 3e9, -1e19, 65520, 0.5};
    if (is_floating(dtype))
        return (scalar){.real =
                            random_int(0, 9) ? random_real(-300, 300) : special[random_int(0, COUNT_OF(special) - 1)]};
    return (scalar){.integer = random_int(0, 3) ? random_int(-1, 1) : (int64_t)random_bits() >> random_int(0, 63)};
}

static inline void *element(const operand *of, int64_t offset) {
    return (char *)of->data + offset * itemsize(of->dtype);
}

static inline int64_t offset_at(const operand *of, int ndim, const int64_t *size, int64_t position) {
    int64_t offset = 0;
    for (int d = ndim - 1; d >= 0; position /= size[d--]) offset += position % size[d] * of->stride[d];
    return offset;
}

/* The elements from the first to the last. */
static inline int64_t extent(const operand *of, int ndim, const int64_t *size) {
    return offset_at(of, ndim, size, product(size, ndim) - 1) + 1;
}

/* Random values in memory of the exact size, to be freed: dense, or with dimensions swapped, spaced or broadcast. */
static inline operand random_operand(tl_dtype dtype, int ndim, const int64_t *size, bool may_broadcast) {
    operand made = {.dtype = dtype};
    bool plain = random_int(0, 2) == 0;
    int64_t stride = 1, turn = plain || random_int(0, 1) ? 0 : random_int(0, ndim - 1);
    for (int k = ndim - 1; k >= 0; k--) {
        int64_t d = (k + turn) % ndim;
        if (!plain && may_broadcast && random_int(0, 2) == 0) continue;
        made.stride[d] = stride += plain || random_int(0, 3) ? 0 : random_int(1, 2);
        stride *= size[d];
    }
    int64_t count = extent(&made, ndim, size);
    made.data = malloc(count * itemsize(dtype));
    for (int64_t i = 0; i < count; i++) scalar_store(element(&made, i), dtype, random_value(dtype));
    return made;
}

static inline operand clone_operand(operand of, int64_t count) {
    of.data = memcpy(malloc(count * itemsize(of.dtype)), of.data, count * itemsize(of.dtype));
    return of;
}

/* Equal bits, but that any NaN is as good as another. */
static inline bool same_value(scalar a, scalar b, tl_dtype dtype) {
    return a.integer == b.integer || (is_floating(dtype) && isnan(a.real) && isnan(b.real));
}

static inline bool same_elements(const operand *a, const operand *b, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (!same_value(scalar_load(element(a, i), a->dtype), scalar_load(element(b, i), b->dtype), a->dtype))
            return false;
    return true;
}

#endif
