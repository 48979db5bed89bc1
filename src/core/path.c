#include "core/path.h"

#include <string.h>

#include "tallow/profile.h"

enum { MOST_PATHS = 512 };

atomic_bool noting_paths;
static const char *_Atomic noted[MOST_PATHS];

void keep_path(const char *name) {
    for (int i = 0; i < MOST_PATHS; i++) {
        const char *found = noted[i];
        if (!found && atomic_compare_exchange_strong(&noted[i], &found, name)) return;
        if (found == name || strcmp(found, name) == 0) return;
    }
}

void tl_record_paths(bool on) {
    for (int i = 0; on && i < MOST_PATHS; i++) noted[i] = NULL;
    noting_paths = on;
}

const char *tl_recorded_path(int64_t index) {
    const char *name = index >= 0 && index < MOST_PATHS ? noted[index] : NULL;
    return name ? name : "";
}
