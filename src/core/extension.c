#include "tallow/extension.h"

#include "core/tensor.h"
#include "core/threads.h"

static tl_registration *first;

/* The list only grows, so it needs no lock. */
void tl_register(tl_registration *registration) {
    registration->next = NULL;
    tl_registration **end = &first, *found = NULL;
    while (!__atomic_compare_exchange_n(end, &found, registration, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
        end = &found->next;
        found = NULL;
    }
}

const tl_registration *tl_next_registration(const tl_registration *previous) {
    return __atomic_load_n(previous ? &previous->next : &first, __ATOMIC_ACQUIRE);
}

void tl_parallel_for(int64_t count, task_fn run, void *context) { parallel_for(count, tl_num_threads(), run, context); }

bool tl_storage_is_shared(const tl_tensor *t) { return t && given(t) && storage_views(t->storage) > 1; }
