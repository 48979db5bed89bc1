/* Finding libraries at run time, and the functions in them. */
#ifndef TALLOW_CORE_LOADER_H
#define TALLOW_CORE_LOADER_H

#include <stddef.h>

/* Gives a handle from dlopen if the library is in the folder, whose name ends in a slash, and else NULL. */
typedef void *(*library_opener)(const char *folder, void *context);

/* Tries each of the NULL-terminated `subfolders` of each folder in a list that is separated by colons, or is NULL. */
void *open_under(const char *list, const char *const *subfolders, library_opener open, void *context);

/* A function, and its place in a table of pointers. A list of them ends with a NULL name. */
typedef struct {
    const char *name;
    size_t offset;
} symbol;

/* Fills in the table from a library and those that it depends on. Gives the first name that they lack, or NULL. */
const char *bind_symbols(void *handle, const symbol *symbols, void *table);

/* The path of the library that a function lies in, or NULL. */
const char *library_holding(const void *function);

#endif
