/* Finding values among others, and counting them. */
#include "ops/reduce.h"

/* How many elements of each sorted row come before each value, by settling one bit of the answer at a time. */
static tl_tensor *bisect(tl_tensor *rows, tl_tensor *values, bool right) {
    NEED(rows && values);
    int64_t length = rows->size[rows->ndim - 1];
    tl_tensor *count = tl_zeros(sizes(values), (tl_options){.dtype = TL_INT64, .device = rows->device});
    for (int bit = length ? 63 - __builtin_clzll(length) : -1; bit >= 0; bit--) {
        tl_tensor *further = tl_minimum(tl_add(count, whole((int64_t)1 << bit)), whole(length));
        tl_tensor *last = tl_gather(rows, -1, tl_sub(further, whole(1)));
        count = tl_where((right ? tl_le : tl_lt)(last, values), further, count);
    }
    return tl_where(tl_isnan(values), whole(length), count);
}

tl_tensor *tl_searchsorted(tl_tensor *sequence, tl_tensor *values, bool right, tl_tensor *sorter) {
    OP("searchsorted", sequence, values, OPTIONAL(sorter));
    NO_GRAD;
    int leading = sequence->ndim - 1;
    REQUIRE(leading == 0 || (leading > 0 && values->ndim == sequence->ndim &&
                             same_ints((tl_ints){leading, sequence->size}, (tl_ints){leading, values->size})),
            TL_ERR_SHAPE, "the sequence %s must be a vector, or match the values %s in all but the last dimension",
            shape_str(sequence), shape_str(values));
    REQUIRE(!given(sorter) || (sorter->dtype == TL_INT64 && same_shape(sorter, sequence)), TL_ERR_ARGUMENT,
            "the sorter must be int64 and have the sequence's shape %s", shape_str(sequence));
    tl_dtype dtype = common_dtype(TL_TENSORS(sequence, values));
    if (given(sorter)) sequence = tl_gather(sequence, -1, sorter);
    if (values->is_number)
        values = tl_full(SCALAR_SHAPE, values, (tl_options){.dtype = dtype, .device = tl_device_of(sequence)});
    tl_tensor *wanted = tl_cast(leading ? values : tl_reshape(values, SHAPE(-1)), dtype);
    return RESULT(unlinked(tl_view(bisect(tl_cast(sequence, dtype), wanted, right), tl_sizes(values))));
}
