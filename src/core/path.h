/* A path is one of the ways to do a job, picked by a size, dtype, alignment, layout or library. Code names the one that
 * it takes, as "cpu: ...", "cuda: ..." or for both "any: ...", for tl_record_paths to list. Each name in the source
 * needs a row in tests/python/path_table, which proves that a test reaches it. */
#ifndef TALLOW_CORE_PATH_H
#define TALLOW_CORE_PATH_H

#include <stdatomic.h>
#include <stdbool.h>

extern atomic_bool noting_paths;
void keep_path(const char *name);

/* The name is a string literal. Any thread may call this. */
static inline void note_path(const char *name) {
    if (__builtin_expect(atomic_load_explicit(&noting_paths, memory_order_relaxed), 0)) keep_path(name);
}

/* Gives `taken`, and notes the path if it is. */
static inline bool takes_path(const char *name, bool taken) {
    if (taken) note_path(name);
    return taken;
}

#endif
