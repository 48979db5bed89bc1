/* Strided operands over one shape, whose first dimensions number rows and whose others number columns. */
#pragma once
#include "prelude.cuh"

/* The host's layout_words writes this. */
template <int ROW_DIMS, int COLUMN_DIMS, int OPERANDS, int CONSTANTS = 0> struct layout {
    divisor size[ROW_DIMS + COLUMN_DIMS];
    struct {
        void *data;
        uint64_t stride[ROW_DIMS + COLUMN_DIMS];
    } operands[OPERANDS > 0 ? OPERANDS : 1];
    uint64_t constants[CONSTANTS > 0 ? CONSTANTS : 1];

    /* The divisions are the same for every operand, so the compiler does them once. */
    template <int FIRST, int COUNT> INLINE index_t offset(int operand, index_t position) const {
        const uint64_t *stride = operands[operand].stride;
        index_t sum = 0;
        UNROLLED for (int d = FIRST + COUNT - 1; d > FIRST; d--) sum +=
            split_off(position, size[d]) * (index_t)stride[d];
        return COUNT > 0 ? sum + position * (index_t)stride[FIRST] : 0;
    }

    INLINE index_t offset(int operand, index_t row, index_t column) const {
        return offset<0, ROW_DIMS>(operand, row) + offset<ROW_DIMS, COLUMN_DIMS>(operand, column);
    }

    template <class T> INLINE T *element(int operand, index_t row, index_t column) const {
        return (T *)operands[operand].data + offset(operand, row, column);
    }

    template <class T> INLINE T constant(int number) const {
        return reinterpret<T>((unsigned_of<sizeof(T)>)constants[number]);
    }
};
