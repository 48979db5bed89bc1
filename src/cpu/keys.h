/* Each value becomes an unsigned key in the wanted order, so one sort and one selection serve every dtype. */
#ifndef TALLOW_CPU_KEYS_H
#define TALLOW_CPU_KEYS_H

#include "core/dtype.h"

enum { KEY_BATCH = 256 };

/* Makes the keys of a row's elements from `start` on, up to a batch of them, and says how many. */
int64_t make_keys(uint64_t *keys, const void *row, tl_dtype dtype, int64_t start, int64_t length, bool descending);

#endif
