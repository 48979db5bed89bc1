/* Where results that are slow to make are kept: tables in memory, and files on disk. */
#ifndef TALLOW_CUDA_CACHE_H
#define TALLOW_CUDA_CACHE_H

#include "tallow/base.h"

uint64_t hash_bytes(const void *data, size_t bytes, uint64_t seed);

/* Maps keys of plain bytes, whose padding must be zeroed, to values that never move or leave. Zeroed, it is empty. */
typedef struct {
    struct table_entry **slots;
    size_t capacity, count;
} table;

/* NULL if there is none. */
void *table_find(const table *in, const void *key, size_t key_bytes);

/* Copies a new key and its value. Gives the copy of the value, or NULL and a failure. */
void *table_add(table *to, const void *key, size_t key_bytes, const void *value, size_t value_bytes);

/* The disk's keys are texts. It never fails: a file that is missing, damaged or cannot be written is only a miss.
 * disk_read gives NULL, or the contents and a closing zero, for the caller to free. */
char *disk_read(const char *key);
void disk_write(const char *key, const void *data, size_t bytes);

#endif
