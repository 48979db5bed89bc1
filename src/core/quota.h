/* What the system lets this process have. */
#ifndef TALLOW_CORE_QUOTA_H
#define TALLOW_CORE_QUOTA_H

#include <stddef.h>

/* The most memory that one more block may have, and the limit that says so; SIZE_MAX if there is none. */
typedef struct {
    size_t bytes;
    const char *limit;
} allowance;

/* `held` is what the caller's cache would give back. */
allowance memory_allowance(size_t held);

#endif
