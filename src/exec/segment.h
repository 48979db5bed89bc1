/* Sums, maxima and dot products of rows that are picked by index, for real dtypes. core/segment.h says what they
 * compute. The lists are int64 vectors, and `weights` has the table's math dtype or is TL_NONE. */
#ifndef TALLOW_EXEC_SEGMENT_H
#define TALLOW_EXEC_SEGMENT_H

#include "core/tensor.h"

tl_tensor *exec_segment_sum(tl_tensor *table, tl_tensor *indices, tl_tensor *starts, tl_tensor *weights,
                            int64_t skipped);
tl_tensor *exec_segment_maxima(tl_tensor *table, tl_tensor *indices, tl_tensor *starts, int64_t skipped);
tl_tensor *exec_row_dots(tl_tensor *table, tl_tensor *indices, tl_tensor *others, tl_tensor *owners, int64_t skipped);

#endif
