/* Memory for the small records that every op makes and drops. Each thread keeps a few of each size for reuse. */
#ifndef TALLOW_CORE_SMALL_H
#define TALLOW_CORE_SMALL_H

#include <stddef.h>

/* As malloc, but it reports its failure. Any thread may free the result, and must give the same size. */
void *small_new(size_t bytes);
void small_free(void *memory, size_t bytes);

#endif
