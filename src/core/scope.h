/* The thread's stack of things that open scopes own. */
#ifndef TALLOW_CORE_SCOPE_H
#define TALLOW_CORE_SCOPE_H

#include "tallow/base.h"

/* Returns the mark that closes it. */
int64_t scope_open(void);

/* Frees what the scope owns. Unless it is NULL, `kept` goes to the enclosing scope or the caller, and is returned. */
tl_tensor *scope_close(int64_t mark, tl_tensor *kept);

/* Gives a reference to the open scope, or leaves it with the caller if there is none. Returns t, or NULL on failure. */
tl_tensor *scope_adopt(tl_tensor *t);

/* Frees a tensor that has just been adopted, by the open scope or by the caller. */
void scope_disown(tl_tensor *t);

/* The same as scope_adopt for a list from malloc and a reference to each of its tensors. */
tl_tensors scope_adopt_list(tl_tensors list);

/* Zeroed memory that lasts until the open scope closes. */
void *scope_alloc(int64_t count, size_t bytes_each);

#endif
