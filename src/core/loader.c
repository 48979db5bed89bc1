#include "core/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

void *open_under(const char *list, const char *const *subfolders, library_opener open, void *context) {
    while (list && *list) {
        int length = (int)strcspn(list, ":");
        for (const char *const *subfolder = subfolders; length > 0 && *subfolder; subfolder++) {
            char folder[PATH_MAX];
            snprintf(folder, sizeof folder, "%.*s/%s", length, list, *subfolder);
            void *handle = open(folder, context);
            if (handle) return handle;
        }
        list += length + (list[length] == ':');
    }
    return NULL;
}

const char *bind_symbols(void *handle, const symbol *symbols, void *table) {
    for (const symbol *wanted = symbols; wanted->name; wanted++) {
        void *address = dlsym(handle, wanted->name);
        if (!address) return wanted->name;
        memcpy((char *)table + wanted->offset, (const void *)&address, sizeof address);
    }
    return NULL;
}

const char *library_holding(const void *function) {
    Dl_info where;
    return dladdr(function, &where) ? where.dli_fname : NULL;
}
